"""What the search adds to `check` and `diff`: faults in rare states, and an earned verdict."""

import inspect
import re
from collections import deque

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.summary import summary_lines
from flightspec.conformance.core.effort import SIZES, SearchOptions
from flightspec.conformance.core.script import Reset, Step
from flightspec.conformance.diff import diff
from flightspec.spec import InputError
from tests.faults.judging import lead_of
from tests.judge.commands import flightspec
from tests.search import envs

ENVS = "tests.search.envs"
BUDGET = 12_000
slow = pytest.mark.slow


def judge(name, arguments=None, **options):
    cheaply = {"side_by_side": False, "exitfirst": True, "budget": BUDGET}
    candidate = Candidate(name if ":" in name else f"{ENVS}:{name}", arguments=arguments or {})
    return check(candidate, "gymnasium", **cheaply | options)


def actions_of(verdict):
    return [call.action for call in verdict.evidence.script if isinstance(call, Step)]


@slow
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("WinIsNan", "reward.finite"),
        ("WinLeavesSpace", "observation.in-space"),
        ("WinByChance", "api.deterministic"),
        ("WinByHash", "api.same-in-any-process"),
        ("WinAfterWin", "api.reset-forgets"),
        ("StartAfterWin", "api.reset-forgets"),
        ("WinKillsTheProcess", "api.responsive"),
        ("HeldAction", "api.no-exceptions"),
    ],
)
def test_a_fault_in_a_rare_state_leads(name, rule):
    assert lead_of(rule, f"{ENVS}:{name}", "gymnasium", budget=BUDGET) == rule


@slow
def test_a_failure_is_shrunk_to_the_shortest_win():
    (failure,) = judge("WinRaises", rules=["api.no-exceptions"]).failures
    assert actions_of(failure) == list(envs.RUNGS)


@slow
def test_a_hang_in_a_rare_state_is_traced_to_its_step():
    candidate = Candidate(f"{ENVS}:WinHangs", timeout=2)
    report = check(candidate, "gymnasium", rules=["api.responsive"], budget=BUDGET)
    assert actions_of(report.failures[0])[-len(envs.RUNGS) :] == list(envs.RUNGS)


@slow
def test_a_crash_that_only_a_snapshot_brings_is_not_the_candidates():
    report = judge("CopyKillsTheProcess", rules=["api.responsive"], budget=3_000)
    assert (report.passed, report.reach.search_steps > 1_000) == (True, True)


@slow
def test_a_batch_is_searched_too():
    assert judge("batch_with_nan", rules=["reward.finite"], shrinking=False).failures


@slow
def test_an_endless_episode_is_played_for_thousands_of_steps():
    report = judge("Endless", {"prize": -1}, rules=["api.no-exceptions"], shrinking=False)
    assert "step 1500" in report.failures[0].evidence.summary


@slow
def test_a_verdict_says_that_no_episode_ended_and_that_its_search_was_small():
    verdict = summary_lines(judge("Endless", budget=400, rules=["reward.finite"]))[-1]
    assert re.match("PASS.* No episode ended. This was a small search, of .* steps", verdict)


@slow
def test_a_report_says_what_was_reached_and_which_lines_never_ran():
    report = judge("WithDeadCode")
    said, reached = "\n".join(summary_lines(report)), report.to_json()["reached"]
    line = inspect.getsourcelines(envs.WithDeadCode.win)[1] + 2
    assert report.passed
    assert (reached["returns"], reached["longest"], reached["budget"]) == ([0, 1], 60, BUDGET)
    assert min(reached["terminated"], reached["truncated"]) > 0
    assert f"never ran: tests/search/envs.py: {line} (win)\n" in said
    assert f"(repeat it with --budget {BUDGET})" in said


@slow
def test_a_policy_reaches_what_the_search_cannot():
    options = {"rules": ["reward.finite"], "budget": 500, "shrinking": False}
    assert judge("Blindfold", **options).passed
    assert judge("Blindfold", policy=f"{ENVS}:climb", **options).failures


@pytest.mark.parametrize("budget", [-1, 1.5, "many", 10**12])
def test_a_budget_is_a_count_of_steps(budget):
    with pytest.raises(InputError, match="The budget is a whole number"):
        judge("Ladder", budget=budget)


@pytest.mark.parametrize("seconds", [1e-6, 0.002, 0.02, 5])
def test_a_printed_budget_repeats_its_run_on_any_machine(seconds):
    effort = SearchOptions().effort_for(seconds, 0)
    assert effort in [size for _, size in SIZES]
    assert SearchOptions(effort.budget).effort_for(seconds * 100, 0) == effort
    assert SearchOptions(thorough=True).effort_for(seconds, 0).budget == 10 * effort.budget


@slow
def test_diff_finds_a_prize_that_only_a_win_shows():
    sides = (Candidate(f"{ENVS}:Ladder", arguments={"prize": prize}) for prize in (1.0, 100.0))
    assert not diff(*sides, budget=BUDGET).same


@slow
def test_saved_outputs_hold_the_win(tmp_path):
    ladder = f"{ENVS}:Ladder"
    assert (
        flightspec(tmp_path, "diff", ladder, "--save", "old.jsonl.gz", "--budget", BUDGET)[0] == 0
    )
    code, said = flightspec(tmp_path, "diff", f"{ENVS}:WinIsNan", "--against", "old.jsonl.gz")
    assert (code, "reward" in said) == (1, True)


def shortest_win(env, seed):
    """The fewest steps that win DoorKey, by a search of every state in turn."""
    ways, seen = deque([[]]), set()
    while ways:
        way = ways.popleft()
        for action in (0, 1, 2, 3, 5):
            env.reset(seed=seed)
            actions = [*way, action]
            if [env.step(each)[2] for each in actions][-1]:
                return len(actions)
            world = env.unwrapped
            state = (*world.agent_pos, world.agent_dir, world.grid.encode().tobytes())
            if state not in seen:
                seen.add(state)
                ways.append(actions)
    return None


@slow
def test_a_win_of_door_key_is_found_and_shrunk_to_within_twice_the_shortest():
    pytest.importorskip("minigrid")
    (failure,) = judge("door_key_with_nan", rules=["reward.finite"], budget=None).failures
    (seed,) = {call.seed for call in failure.evidence.script if isinstance(call, Reset)}
    assert len(actions_of(failure)) <= 2 * shortest_win(envs.door_key_with_nan(), seed)


@slow
@pytest.mark.parametrize(
    ("name", "arguments", "rule"),
    [
        ("StarvingCrashes", {}, "api.no-exceptions"),
        ("WinLeavesSpace", {"width": 15}, "observation.in-space"),
        ("RetryUsesHash", {}, "api.same-in-any-process"),
        ("SlowAndHashed", {"wait": 0.2}, "api.same-in-any-process"),
    ],
)
def test_what_the_last_release_passed_fails(shared, name, arguments, rule):
    candidate = Candidate(f"{shared}/inputs/environments.py:{name}", arguments=arguments)
    assert lead_of(rule, candidate, "gymnasium", budget=BUDGET) == rule


@slow
def test_episodes_that_differ_only_in_their_late_end_differ(shared):
    sides = (f"{shared}/inputs/environments.py:{name}" for name in ("Cave", "Shorter"))
    assert not diff(*sides, episodes=1, budget=8_000).same


@slow
def test_the_rerun_of_a_failure_by_chance_fails(shared, tmp_path):
    name = f"{shared}/inputs/environments.py:RaisesByChance"
    options = ("--spec", "gymnasium", "--rule", "api.no-exceptions", "--budget", 2_000)
    rerun = re.search("rerun: +flightspec (.*)", flightspec(tmp_path, "check", name, *options)[1])
    assert flightspec(tmp_path, *rerun[1].split())[0] == 1
