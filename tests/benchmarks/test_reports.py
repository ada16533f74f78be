import pytest

from flightspec.conformance.comparison import compare
from flightspec.conformance.comparison.page import compare_page
from tests.reports.helpers import unpacked


@pytest.mark.parametrize("spec", ["flight4d", "routing"])
def test_a_page_of_64_worlds(benchmark, spec):
    html = benchmark.pedantic(compare_page, [compare(spec=spec)], rounds=1)
    benchmark.extra_info.update(target="under 3 MB", measured=f"{len(html.encode()) / 1e6:.2f} MB")
    assert len(unpacked(html)) == 64
