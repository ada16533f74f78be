import json

import numpy as np
import pytest
from scipy import stats

from flightspec.conformance.comparison import compare, load_pin, save_pin
from flightspec.conformance.comparison.paired import contrast
from flightspec.conformance.comparison.text import comparison_lines, regression_lines
from flightspec.conformance.episodes.task import RETURN, Measure
from flightspec.conformance.plugins.choice import make_task
from flightspec.reference import routing
from flightspec.reference.routing.learner import save_weights
from flightspec.reference.routing.learner.features import FEATURES
from flightspec.spec import InputError, Tolerance, load, schema
from flightspec.spec.support.validation import schema_problem
from tests.records.helpers import VIA_DENVER, changed

FINE = Tolerance(1e-12)


@pytest.mark.parametrize("pinned", load("routing").file("worlds.json"), ids=lambda w: w["name"])
def test_routings_published_runs(pinned):
    result = compare(config=pinned["config"])
    assert result.seeds == list(range(42, 106))
    for run in result.runs:
        published = pinned["results"][run.policy]
        assert run.reasons == published["reasons"]
        assert run.means["on_time"] * 64 == published["on_time"]
        assert run.means["return"] == pytest.approx(published["mean_reward"], abs=1e-12)
    assert schema_problem(json.loads(json.dumps(result.to_json())), schema("comparison")) is None


def test_flight4ds_pinned_run_is_what_the_reference_does():
    pin = load_pin(load("flight4d").folder / "worlds.json")
    assert (list(pin.policies), pin.seeds) == (["idle", "random"], list(range(42, 106)))
    assert [regression.moved for regression in pin.check(compare(**pin.arguments()))] == [[], []]


def test_the_exact_expectation():
    nonstop, lookahead = compare(["nonstop", "lookahead"], [1], config=VIA_DENVER).runs
    assert nonstop.expected["arrived"] == pytest.approx(0.9)
    assert lookahead.expected["on_time"] == pytest.approx(0.8 * 0.8)


@pytest.mark.parametrize("count", [2, 9, 64])
def test_the_statistics_are_scipys(count):
    first, second = np.random.default_rng(count).normal(size=(2, count))
    interval = stats.ttest_rel(first, second).confidence_interval(0.95)
    assert contrast(RETURN, first, second, FINE).interval == pytest.approx(tuple(interval))
    found = contrast(Measure("ok", yes_no=True), 1.0 * (first > -0.5), 1.0 * (second > 0.5), FINE)
    assert found.p_value == pytest.approx(
        stats.binomtest(found.wins, found.wins + found.losses).pvalue
    )


@pytest.mark.parametrize(
    ("measure", "first", "second", "counts", "verdict"),
    [
        (RETURN, [1, 2], [1, 2 + 1e-14], (0, 2, 0), "identical"),
        (RETURN, [1], [2], (0, 0, 1), "unclear"),
        (RETURN, [1, 2], [2, 3], (0, 0, 2), "unclear"),
        (RETURN, [0.1, 0.2], [0.4, 0.5], (0, 0, 2), "unclear"),
        (RETURN, [1] * 6, [2] * 6, (0, 0, 6), "worse"),
        (RETURN, [1, 2, 3], [2, 3, 4.1], (0, 0, 3), "worse"),
        (Measure("cost", False), [1, 2, 3], [2, 3, 4.1], (3, 0, 0), "better"),
        (Measure("ok", yes_no=True), [0] * 5, [1] * 5, (0, 0, 5), "unclear"),
        (Measure("ok", yes_no=True), [0] * 6, [1] * 6, (0, 0, 6), "worse"),
    ],
)
def test_verdicts(measure, first, second, counts, verdict):
    found = contrast(measure, first, second, FINE)
    assert ((found.wins, found.ties, found.losses), found.verdict) == (counts, verdict)
    assert found.interval is None or found.interval[0] < found.interval[1]


@pytest.mark.parametrize("seeds", [[42], range(64)])
def test_identical_results_read_as_identical(seeds):
    result = compare(["nonstop", "lookahead"], seeds)
    assert "identical results in every world" in comparison_lines(result)[-1]
    json.dumps(result.to_json(), allow_nan=False)


def test_the_worlds_that_differ_most():
    result = compare(["nonstop", "lookahead"], config=VIA_DENVER)
    gaps = [
        abs(a["return"] - b["return"])
        for a, b in zip(*(r.results for r in result.runs), strict=True)
    ]
    assert [abs(a - b) for _, a, b in result.pairs[0].widest] == sorted(gaps)[:-4:-1]


def test_weights_are_a_policy_and_settle_the_spec(tmp_path):
    save_weights(np.zeros(len(FEATURES)), tmp_path / "W.JSON", {})
    assert compare([str(tmp_path / "W.JSON"), "greedy"], range(8)).pairs[0].identical


def test_low_support_flights_are_counted():
    data = routing.load_network("crossroads").data()
    thin = data["flights"][0]["pool"]
    data["pools"][thin]["low_support"] = True
    count = sum(thin in (f["pool"], f.get("planning_pool")) for f in data["flights"])
    remark = f"Flights with a low-support pool: {count} of {len(data['flights'])}."
    assert remark in make_task(config={"network": data}).remarks()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"policies": ["lookahed"], "spec": "routing"}, "Did you mean 'lookahead'"),
        ({"policies": ["idle", "nonstop"]}, "has no policy 'nonstop'"),
        ({"seeds": [1, 1]}, "no seed twice"),
        ({"seeds": [-1]}, "A seed is"),
        ({"config": {"n_flight": 3}}, "Did you mean 'n_flights'"),
    ],
)
def test_wrong_calls(arguments, cause):
    with pytest.raises(InputError, match=cause):
        compare(**arguments)


class TestPins:
    @pytest.fixture
    def path(self, tmp_path):
        save_pin(compare(["lookahead"], config=VIA_DENVER), tmp_path / "pin.json")
        return tmp_path / "pin.json"

    def edit(self, path, place, value):
        path.write_text(json.dumps(changed(json.loads(path.read_text()), place, value)))
        return load_pin(path)

    def test_the_first_world_that_moved_is_named(self, path):
        for world in (20, 7):
            pin = self.edit(path, ("policies", "lookahead", world, "result", "clock"), 1)
        [regression] = pin.check(compare(**pin.arguments()))
        moves = [(seed, found.field, found.expected) for seed, found in regression.moved]
        assert moves == [(49, "result.clock", 1), (62, "result.clock", 1)]
        assert regression.worse == []

    @pytest.mark.parametrize("place", [("result", "reason"), ("actions", 0)])
    def test_a_move_that_no_measure_shows_is_not_called_identical(self, path, place):
        pin = self.edit(path, ("policies", "lookahead", 0, *place), 7 if 0 in place else "horizon")
        [regression] = pin.check(compare(**pin.arguments()))
        said = "\n".join(regression_lines(regression, 64))
        assert ("moved in 1 of 64" in said, "identical" in said) == (True, False)
        assert regression.to_json()["pair"]["identical"] is False

    def test_a_new_name_stands_for_the_pinned_one(self, path):
        pin = load_pin(path)
        [regression] = pin.check(compare(**pin.arguments(["nonstop"])))
        assert regression.worse == ["return", "on_time"]
        with pytest.raises(InputError, match="and not nonstop"):
            pin.check(compare(**pin.arguments(["lookahead", "nonstop"])))

    @pytest.mark.parametrize("other", [{"config": {"deadline": 540}}, {"seeds": range(64)}])
    def test_another_task_is_a_wrong_call(self, path, other):
        pin = load_pin(path)
        with pytest.raises(InputError, match="pins another task"):
            pin.check(compare(**pin.arguments(**other)))

    def test_a_pin_never_chooses_code_to_run(self, path):
        path.write_text(path.read_text().replace('"lookahead"', '"some.module:Class"'))
        with pytest.raises(InputError, match="Name the policies"):
            load_pin(path).arguments()

    def test_a_pin_with_nan_is_refused(self, path):
        pin = self.edit(path, ("policies", "lookahead", 0, "result", "return"), float("nan"))
        with pytest.raises(InputError, match="not a finite number"):
            pin.check(compare(**pin.arguments()))
