import json

import numpy as np
import pytest
from scipy import stats

from flightspec.conformance.comparison import compare
from flightspec.conformance.comparison.page import compare_page
from flightspec.conformance.comparison.paired import sign_test, yes_no_interval
from flightspec.conformance.comparison.text import comparison_lines
from tests.records.helpers import VIA_DENVER


def tables(worlds):
    return [(above, below) for above in range(worlds + 1) for below in range(worlds + 1 - above)]


@pytest.mark.parametrize("worlds", [2, 3, 12])
def test_it_has_width_stays_in_range_and_agrees_with_the_exact_test(worlds):
    for above, below in tables(worlds):
        low, high = yes_no_interval(above, below, worlds)
        assert -1 <= low <= (above - below) / worlds <= high <= 1
        assert high - low > 0.1
        assert (not low <= 0 <= high) == (sign_test(above, below) < 0.05)


@pytest.mark.parametrize("shares", [(0.02, 0.01), (0.3, 0.3), (0.6, 0.05), (0.95, 0.0)])
def test_it_covers_the_true_difference(shares):
    worlds, covered = 10, 0.0
    for above, below in tables(worlds):
        low, high = yes_no_interval(above, below, worlds)
        counts = [above, below, worlds - above - below]
        chance = stats.multinomial.pmf(counts, worlds, [*shares, 1 - sum(shares)])
        covered += chance * (low <= shares[0] - shares[1] <= high)
    assert covered >= 0.95


@pytest.mark.parametrize(("above", "below", "worlds"), [(10, 2, 64), (62, 0, 64), (3, 5, 20)])
def test_its_lower_end_is_the_quantile_that_defines_it(above, below, worlds):
    draw, differ = np.random.default_rng(0).beta, above + below
    lean = 2 * draw(above, below + 1, 200_000) - 1
    least, most = (draw(differ + k, worlds - differ + 1 - k, lean.size) for k in (0, 1))
    quantile = np.quantile(lean * np.where(lean > 0, least, most), 0.025)
    assert yes_no_interval(above, below, worlds)[0] == pytest.approx(quantile, abs=0.003)


@pytest.mark.parametrize("worlds", [3, 64])
def test_terminal_json_and_page_give_one_interval(worlds, monkeypatch):
    monkeypatch.setattr("flightspec.conformance.timelines.player.PACKED_BYTES", 0)
    result = compare(["nonstop", "greedy"], range(42, 42 + worlds), config=VIA_DENVER)
    [pair] = json.loads(json.dumps(result.to_json()))["pairs"]
    low, high = pair["contrasts"]["arrived"]["interval"]
    assert -1 <= low < high <= 1
    for text in ("\n".join(comparison_lines(result)), compare_page(result)):
        assert f"{low:+.1%} to {high:+.1%}" in text
        assert f"{worlds} worlds, seeds 42 to {41 + worlds}" in text
