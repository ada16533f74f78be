"""The test of distributions finds what differs, says it, and raises no false alarm."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest

from flightspec.conformance.checks import Candidate
from flightspec.conformance.core.distributions import (
    MISSING,
    Quantity,
    compare_samples,
    unevenness,
)
from flightspec.conformance.diff import diff_in_distribution
from flightspec.conformance.diff.in_distribution import compare_surveyed
from flightspec.conformance.diff.leaves import flatten
from flightspec.conformance.diff.sides import open_side
from flightspec.conformance.diff.survey import plan_survey
from flightspec.conformance.plugins import load_plugin
from flightspec.conformance.testing import assert_same
from flightspec.spec import InputError
from tests.anyenv import chance
from tests.judge.commands import ROOT, flightspec
from tools import distribution_power as power

CHANCE = "tests.anyenv.chance"
SMALL = {"budget": 1000, "steps": 12}


def table(slack=0, **columns):
    return {"": {Quantity(k, "", slack, True): np.asarray(v, float) for k, v in columns.items()}}


def events(a, b):
    return [found.event for found in compare_samples(a, b).discrepancies]


def side(name, **arguments):
    return Candidate(f"{CHANCE}:{name}", arguments=arguments)


def lake(success_rate):
    return Candidate("FrozenLake-v1", arguments={"success_rate": success_rate})


def test_equal_distributions_keep_to_a_loose_bound():
    """At a bound of 0.05, more than 5 alarms in 40 would have a chance of 1.4%."""
    rng = np.random.default_rng(0)
    pairs = [(power.numbers(rng, 600), power.numbers(rng, 150)) for _ in range(40)]
    assert sum(power.differ(a, b, 0.05) for a, b in pairs) <= 5


def test_a_missing_end_is_named_with_both_shares_and_an_interval():
    rng = np.random.default_rng(0)
    a, b = (table(stock=rng.integers(top, size=4000)) for top in (21, 20))
    [found] = compare_samples(a, b).discrepancies
    assert (found.event, found.b.held, found.b.total) == ("stock is 20", 0, 4000)
    assert found.interval[0] < -1 / 21 < found.interval[1] < 0
    assert [bar.label for bar in found.bars if bar.marked] == ["20"]
    assert [sum(bar.a for bar in found.bars), sum(bar.b for bar in found.bars)] == pytest.approx(
        [1, 1]
    )


def test_a_dependence_is_found_where_each_quantity_is_alike():
    rng = np.random.default_rng(0)
    a, b = (power.numbers(rng, correlation=r) for r in (0, 0.3))
    assert [found.quantities for found in compare_samples(a, b).discrepancies] == [("x", "y")]


def test_an_agent_that_may_start_on_its_goal_is_found():
    x, y, goal_x, goal_y = cells = np.random.default_rng(0).integers(6, size=(4, 9000))
    apart = cells[:, 4000:][:, ((x != goal_x) | (y != goal_y))[4000:]]
    a, b = (table(**dict(zip("xyuv", rows, strict=True))) for rows in (apart, cells[:, :4000]))
    assert events(a, b) == ["x equals u and y equals v"]


def test_rounding_and_the_slack_are_no_difference():
    values = np.random.default_rng(0).choice([-0.1, 0.3, 1e6 / 3], (2, 3000))
    ours = table(x=values[0], y=values[1])
    assert events(ours, table(x=values[1].astype(np.float32), y=values[0].astype(np.float32))) == []
    assert events(table(0.01, x=values[0]), table(0.01, x=values[1] + 0.009)) == []
    assert events(table(0.01, x=values[0]), table(0.01, x=values[1] + 0.011)) != []


def test_a_missing_value_counts_and_an_episode_that_does_not_apply_does_not():
    ones = table(x=np.ones(200))
    assert events(ones, table(x=[1, np.nan] * 100)) == []
    assert events(ones, table(x=[1, MISSING] * 100)) == ["x is missing or not finite"]


def test_a_difference_as_large_as_a_pass_says_is_found():
    rng = np.random.default_rng(0)
    a = power.numbers(rng, 1000)
    reach = compare_samples(a, a).reach[""]
    wide = [power.numbers(rng, 1000, share=0.5 + reach.gap) for _ in range(10)]
    assert all(events(a, b) for b in wide)
    assert not events(a, power.numbers(rng, 1000, share=0.5 + reach.gap / 3))
    assert events(table(x=np.zeros(1000)), table(x=rng.random(1000) < reach.rare))


def test_an_uneven_pick_is_told_from_a_fair_one():
    rng, n = np.random.default_rng(0), Quantity("n")
    assert unevenness(n, rng.integers(2, 5, 2000), [2, 3, 4], 1e-8) is None
    found = unevenness(n, rng.choice([2, 3, 4], 2000, p=[0.43, 0.285, 0.285]), [2, 3, 4], 1e-8)
    assert (found.event, found.a.value) == ("n is 2", pytest.approx(1 / 3))


def test_any_value_has_leaves():
    value = {"a": [1, "no"], "b": np.eye(2)[:1], "c": None, "d": [[1], []], "e": 10**400}
    flatten(value, "info", leaves := {})
    assert leaves == {
        **{"info.a.length": 2, "info.a[0]": 1, "info.a[1] == 'no'": 1},
        **{"info.b.length": 1, "info.b[0][0]": 1, "info.b[0][1]": 0, "info.e": MISSING},
        **{"info.d.length": 2, "info.d[0].length": 1, "info.d[0][0]": 1, "info.d[1].length": 0},
    }
    flatten(np.zeros((500, 500, 3)) + np.arange(3), "observation", leaves := {})
    assert (len(leaves), leaves["observation[:, :, 2:3].mean()"]) == (46, 2)


@pytest.mark.slow
def test_one_sample_of_a_solution_serves_many_and_differences_come_by_topic():
    plugin = load_plugin("gymnasium")
    with open_side(side("Grid", size=3), plugin, plugin.name) as session:
        survey = plan_survey([session], budget=2400, steps=12)
        survey, ours = pickle.loads(pickle.dumps((survey, survey.sample(session, "ours"))))

    def topics(name, **arguments):
        with open_side(side(name, size=3, **arguments), plugin, plugin.name) as session:
            result = compare_surveyed(survey, ours, survey.sample(session, "theirs"))
        return list(dict.fromkeys(found.topic for found in result.discrepancies))

    assert topics("GridInAnotherOrder") == []
    assert topics("Grid", prize=2) == ["rewards"]
    assert topics("Grid", limit=11)[:1] == ["endings"]
    assert topics("GridWithBadSeeds") == ["starts"]
    assert "endings" in topics("GridThatCannotStep")


@pytest.mark.parametrize(("limit", "horizon"), [(600, 750), (None, 500)])
def test_an_episode_is_played_to_its_end_unless_it_seems_to_have_none(limit, horizon):
    plugin = load_plugin("gymnasium")
    with open_side(side("Wait", limit=limit), plugin, plugin.name) as session:
        groups = plan_survey([session], budget=24_000).groups
    assert [group.horizon for group in groups] == [0, 16, horizon]


def test_a_slow_side_gets_a_smaller_budget_and_a_note():
    plugin = load_plugin("gymnasium")
    with open_side(side("Wait", limit=8), plugin, plugin.name) as session:
        survey = plan_survey([replace(session, effort=replace(session.effort, share=0.1))])
    assert sum(group.steps for group in survey.groups) == 5600
    assert "5,600 steps" in survey.notes[0]


def test_what_could_tell_nothing_is_refused():
    with pytest.raises(InputError, match="could not be stepped: it raised ValueError"):
        diff_in_distribution(side("GridThatCannotStep"), side("GridThatCannotStep"), **SMALL)
    with pytest.raises(InputError, match="32 to 100,000 episodes"):
        diff_in_distribution(side("Grid"), side("Grid"), episodes=5)


def test_episodes_that_are_no_independent_draws_are_pointed_out():
    result = diff_in_distribution(side("Grid"), side("GridSeededWhenBuilt"), **SMALL)
    assert result.notes[0].startswith("B's episodes depend on those before them")


@pytest.mark.slow
def test_what_no_seed_decides_is_no_difference():
    clock = diff_in_distribution(side("GridWithAClock"), side("GridWithAClock"), **SMALL)
    assert (clock.same, "info.now" in clock.notes[0]) == (True, True)
    assert_same(chance.GridDrawnWhenBuilt, chance.GridDrawnWhenBuilt, in_distribution=True, **SMALL)


@pytest.mark.slow
def test_a_given_policy_is_played_on_both_sides():
    policy, sides = f"{CHANCE}:always_up", (side("Grid"), side("GridWithASecret"))
    result = diff_in_distribution(*sides, policy=policy, episodes=60, steps=4, budget=0)
    assert list(result.by_topic) == ["rewards"]
    assert result.discrepancies[0].group == "under the given policy"


@pytest.mark.slow
def test_the_command_goes_on_past_the_spaces_and_draws_both_distributions(tmp_path):
    line = ("diff", f"{CHANCE}:GridWithAFifthAction", f"{CHANCE}:Grid", "--set", "size=2")
    options = ("--in-distribution", "--set-b", "prize=2", "--episodes", "100", "--steps", "9")
    code, said = flightspec(tmp_path, *line, *options, "--html", "a.html", "--json", "a.json")
    report, page = json.loads((tmp_path / "a.json").read_text()), (tmp_path / "a.html").read_text()
    assert (code, list(report["topics"]), "95% interval" in said) == (1, ["rewards"], True)
    frozen = json.loads((ROOT / "tests" / "formats" / "distribution-v1.json").read_text())
    assert frozen.keys() <= report.keys()
    assert frozen["differences"][0].keys() <= report["differences"][0].keys()
    assert report["spaces"] == [{"field": "action_space.n", "a": 5, "b": 4}]
    assert page.count('class="portion') == 2 * sum(len(d["bars"]) for d in report["differences"])
    assert flightspec(tmp_path, *line, "--html", "b.html")[0] == 2
    assert flightspec(tmp_path, *line, "--in-distribution", "--html", "a.json")[0] == 2


@pytest.mark.slow
def test_the_mistakes_in_a_step_are_found_and_the_rewrites_pass():
    found = dict(power.try_steps(0))
    assert found == {case: case in power.CASES for case in found}
    assert len(found) == 6


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (side("Grid"), side("Grid", slip=0.25), "not the one usual"),
        (side("GridAsAPicture"), side("GridAsAPicture", slip=0.25), "not the one usual"),
        (lake(0.8), lake(0.75), "not the one usual"),
        (side("Wait", limit=1000), side("Wait", limit=999), "the number of steps is 999"),
        (side("Grid"), side("GridStartsOnItsGoal"), "observation[0] equals observation[2]"),
        (side("Grid"), side("GridWithoutItsLastCell"), "at the start"),
        (side("Shop"), side("Shop", most=19), "change in observation.stock is -20"),
        (side("Drift"), side("Drift", correlation=0.3), "the correlation of the noise"),
        (side("Grid"), side("GridInAnotherOrder"), "PASS:"),
        (side("Shop"), side("ShopInAnotherOrder"), "PASS:"),
        (side("Drift"), side("DriftInAnotherOrder"), "PASS:"),
    ],
)
def test_a_default_run_tells_a_small_mistake_from_a_rewrite(a, b, words):
    result = diff_in_distribution(a, b)
    assert (result.same, words in result.text()) == (words == "PASS:", True), result.text()
