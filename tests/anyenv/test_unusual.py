"""An unusual environment gets no false alarm, and what excuses it hides no fault."""

from dataclasses import replace
from pathlib import Path

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.plan import CheckOptions, plan_check
from flightspec.conformance.checks.shards import open_session, play_shard, statuses_of
from flightspec.conformance.common import plays
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.conformance.diff import diff
from flightspec.conformance.envs.gymnasium.inspection import render_and_relabel
from flightspec.spec import InputError
from tests.faults.judging import lead_of
from tests.judge.commands import flightspec

pytestmark = pytest.mark.slow
UNUSUAL = "tests.anyenv.unusual"
BRIEF = {"episodes": 4, "steps": 6, "budget": 0}


def judge(name, *chosen, **arguments):
    """Every verdict and piece of advice by its rule's name, after only a few plays."""
    candidate = Candidate(name if ":" in name else f"{UNUSUAL}:{name}", arguments=arguments)
    whole = plan_check(candidate, "gymnasium", CheckOptions()).whole
    shard = replace(whole, plays=[(0, play) for play in chosen or [plays.repeat]])
    with open_session(shard) as session:
        session, played = play_shard(session, shard)
    statuses = statuses_of(session, played.tallies, False)
    return {verdict.rule.name: verdict for verdict in (*statuses.all(False), *statuses.advice())}


def broken(verdicts):
    return [name for name, verdict in verdicts.items() if verdict.status == "failed"]


@pytest.mark.parametrize(
    "name", ["MaskInObservation", "Heading", "TakesObjects", "NumPyKeys", "HugeDiscrete"]
)
def test_unusual_spaces_are_played(name):
    verdicts = judge(name, plays.repeat, plays.inspect_python)
    assert set(broken(verdicts)) <= ({"api.check-env"} if "Mask" in name else set())
    assert verdicts["api.deterministic"].status == "passed"


def test_a_value_under_a_numpy_key_is_compared():
    assert "observation.7[0]" in judge("ChanceUnderANumPyKey")["api.deterministic"].evidence.message


def test_a_space_without_sample_is_named():
    assert broken(judge("CannotBeSampled")) == ["api.spaces"]


@pytest.mark.parametrize(("name", "kind"), [("Heading", list), ("TakesObjects", dict)])
def test_a_script_keeps_a_drawn_action_by_value_if_it_can(name, kind):
    step = Step("env", {"$sample": 5}, "as the space samples it")
    plan = plan_check(f"{UNUSUAL}:{name}", "gymnasium", CheckOptions())
    with open_session(plan.whole) as session:
        first = session.run([Make("env"), Reset("env", 1), step])
        again = session.run(first.script)
    assert type(first.script[-1].action) is kind
    assert first.episodes[0].frames[1].reward == again.episodes[0].frames[1].reward


@pytest.mark.parametrize("name", ["Sensor-v0", "sensor_by_factory"])
def test_determinism_is_not_asked_of_a_nondeterministic_registration(name):
    report = check(
        f"{UNUSUAL}:{name}", "gymnasium", rules=["api.seed-zero"], side_by_side=False, budget=0
    )
    assert "determinism" in report.lacks
    assert not report.failures
    assert report["gymnasium.api.seed-zero"].status == "skipped"


def test_a_nondeterministic_registration_excuses_nothing_else():
    assert broken(judge("SensorOutOfRange-v0")) == ["observation.in-space"]
    assert "api.deterministic" in broken(judge("Sensor"))


@pytest.mark.parametrize(
    ("name", "mode", "words"),
    [
        ("PaintsPastTheWall", "rgb_array", "render() raised IndexError"),
        ("PaintsAlpha", "rgb_array", "with shape (4, 6, 4), expected"),
        ("PaintsFloats", "rgb_array", "an array of float64"),
        ("PaintsNothing", "rgb_array", "returned None"),
        ("Painted", "rgb_array_list", "expected a list of frames"),
    ],
)
def test_a_wrong_frame_fails(name, mode, words):
    verdicts = judge(name, render_and_relabel, render_mode=mode)
    assert broken(verdicts) == ["api.render"]
    assert words in verdicts["api.render"].evidence.message


@pytest.mark.parametrize(
    ("mode", "status"), [("rgb_array", "passed"), ("ansi", "passed"), ("human", "unexercised")]
)
def test_only_modes_without_a_window_are_rendered(mode, status):
    assert judge("Painted", render_and_relabel, render_mode=mode)["api.render"].status == status


def test_a_mode_that_is_only_declared_gets_advice():
    assert broken(judge("Painted", render_and_relabel)) == []
    assert broken(judge("PaintsAlpha", render_and_relabel)) == ["api.render-modes"]


@pytest.mark.parametrize(
    ("name", "rule", "message", "hint"),
    [
        ("Reach", None, "", ""),
        ("ReachSumsTheBatch", "reward.goal", "for a batch of 3 goals", "axis=-1"),
        ("ReachPaysABonus", "reward.goal", "step() paid", "from the goals"),
        ("Unpaid", "reward.varies", "is 0", "computed and returned"),
    ],
)
def test_advice_on_rewards(name, rule, message, hint):
    assert_only(judge(name, render_and_relabel, plays.repeat), rule, message, hint)


def test_equal_rewards_get_no_advice_if_episodes_differ_in_length():
    assert broken(judge("PaidForTime", plays.reuse, render_and_relabel)) == []


def assert_only(verdicts, rule, message, hint):
    assert broken(verdicts) == ([rule] if rule else [])
    if rule:
        assert message in verdicts[rule].evidence.message
        assert hint in verdicts[rule].hint


@pytest.mark.parametrize(
    ("name", "rule", "message", "hint"),
    [
        ("TwoCosts", "reward.scalar", "shape (2,)", "unsummed"),
        ("TwoAgents", "reward.scalar", "a sequence of 2 values", "PettingZoo"),
        ("TwoObjectives", None, "", ""),
        ("scalarized", None, "", ""),
        ("ThreeDeclared", "reward.shape", "its reward_space has shape (3,)", "declares"),
        ("NarrowlyDeclared", "reward.shape", "outside its reward_space", "Widen"),
        ("SummedAtFirst", "reward.shape", "an earlier one had shape ()", "a branch"),
        ("Timed", None, "", ""),
        ("with_statistics", None, "", ""),
        ("TimedWithChance", "info.deterministic", "info.luck", "unseeded draw"),
        ("ChanceNamedAsATime", "info.deterministic", "info.wait_time", "unseeded draw"),
        ("Rounded", "api.last-bits", "after the same seed", "rounding"),
        ("CountOverflows", "observation.in-space", "is 3", "`Discrete(3)` ends at 2"),
        ("ResetRaises", "api.no-exceptions", "reset() raised", "`reset` must work"),
    ],
)
def test_one_rule_names_the_cause(name, rule, message, hint):
    assert_only(judge(name), rule, message, hint)


def test_a_clock_hides_no_chance_under_a_name_like_its_own():
    assert broken(judge("with_statistics", kind="ChanceNamedAsATime")) == ["info.deterministic"]


def test_more_than_rounding_fails():
    assert "api.deterministic" in broken(judge("MoreThanRounded"))


def test_a_draw_from_a_global_generator_leads_the_hint():
    hint = judge("DrawsFromRandom", plays.repeat, plays.inspect_python)["api.deterministic"].hint
    assert hint.startswith("The likely cause: playing seeded or drew from the global random.")


def test_a_lambda_gets_advice():
    assert_only(judge("HoldsALambda", plays.render_and_close), "api.pickles", "lambda", "partial")


def test_a_multi_agent_environment_is_not_supported():
    with pytest.raises(InputError, match="not supported"):
        check(f"{UNUSUAL}:ParallelEnv", "gymnasium")


def test_the_default_spec_refuses_another_environment_in_one_line(tmp_path):
    code, said = flightspec(tmp_path, "check", "CartPole-v1")
    assert (code, len(said.splitlines()), "`--spec gymnasium`" in said) == (2, 1, True)


def test_diff_sees_the_order_of_keys():
    [space] = diff(f"{UNUSUAL}:KeysOneWay", f"{UNUSUAL}:KeysTheOtherWay", **BRIEF).spaces
    assert (space.actual, space.expected) == (["a", "b"], ["b", "a"])


def test_diff_leaves_out_the_clock_alone():
    assert diff(f"{UNUSUAL}:with_statistics", f"{UNUSUAL}:with_statistics", **BRIEF).same
    assert not diff(*[f"{UNUSUAL}:ChanceNamedAsATime"] * 2, **BRIEF).same


def test_diff_shows_each_sides_code_and_refuses_to_compare_it_with_itself(tmp_path):
    for folder, version in (("old", "1.0"), ("new", "2.0"), ("empty", None)):
        (tmp_path / folder).mkdir()
        if version:
            source = f"from tests.anyenv.envs import Walk\n__version__ = {version!r}\n"
            (tmp_path / folder / "mine.py").write_text(f"{source}class Env(Walk): pass")

    def side(*first):
        folders = tuple(tmp_path / name for name in (*first, "new"))
        return Candidate("mine:Env", path=folders, path_first=bool(first))

    lines = diff(side("old"), side(), **BRIEF).text().splitlines()
    assert lines[0].endswith(f"{Path('old', 'mine.py')}, version 1.0)")
    assert lines[1].endswith(f"{Path('new', 'mine.py')}, version 2.0)")
    with pytest.raises(InputError, match="compared with itself"):
        diff(side("empty"), side(), **BRIEF)
    with pytest.raises(InputError, match=r"Nothing of CartPole-v1 is in .*empty"):
        diff(replace(side("empty"), target="CartPole-v1"), "CartPole-v1", **BRIEF)


def test_a_lambda_gets_advice_under_flight4d_too():
    assert (
        lead_of("api.pickles", "tests.faults.flight4d_varieties:HoldsALambda", "flight4d")
        == "api.pickles"
    )


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("name", "arguments", "failed", "advised"),
    [
        ("MaskInObservation", {}, [], []),
        ("Rig-v0", {}, [], []),
        ("Portfolio", {}, [], []),
        ("GoalRewardUnbatched", {}, [], ["reward.goal"]),
        ("ScoreBarOverflows", {"render_mode": "rgb_array"}, ["api.render"], []),
    ],
)
def test_the_environments_that_were_once_misjudged(shared, name, arguments, failed, advised):
    candidate = Candidate(f"environments:{name}", path=(shared / "inputs",), arguments=arguments)
    report = check(candidate, "gymnasium", budget=5000, shrinking=False, side_by_side=False)
    assert [verdict.rule.name for verdict in report.failures] == failed
    assert set(advised) <= {verdict.rule.name for verdict in report.advice}
