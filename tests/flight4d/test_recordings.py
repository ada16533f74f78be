"""The reference, and the checks, against episodes recorded from the original."""

from itertools import chain

import numpy as np
import pytest

from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.flight4d.plugin import PLUGIN
from flightspec.reference import Flight4DEnv
from flightspec.reference.flight4d.actions import count_actions
from flightspec.spec import Tolerance

STATED = Tolerance(absolute=1e-6)


def seen(env, obs, info):
    flights = [flight.get_5_tuple() for flight in env.sim.flights]
    counters = {"hold_left": env.hold_left, "pulse_left": env.pulse_left}
    return {"obs": obs, "info": info, "flights": flights, "t_target": env.t_target, **counters}


def test_the_reference_replays_every_recording(recordings):
    assert len(recordings) == 270
    for episode in recordings:
        env = Flight4DEnv(**episode["kwargs"])
        start = env.reset(seed=episode["seed"])
        for _ in range(episode["resets"]):
            start = env.reset()
        assert not first_difference(seen(env, *start), episode["start"], "start", STATED)
        for step in episode["steps"]:
            obs, reward, terminated, truncated, info = env.step(step["action"])
            ours = {"reward": reward, "terminated": terminated, "truncated": truncated}
            ours |= seen(env, obs, info) | {"action": step["action"]}
            assert not first_difference(ours, step, f"seed {episode['seed']}", STATED)


def reply(frame, t_target, *results):
    """A recorded frame as the worker would send it. The exit times were not recorded."""
    obs, flights = np.float32(frame["obs"]), np.array(frame["flights"])
    info = {k: np.array(v) if isinstance(v, list) else v for k, v in frame["info"].items()}
    angle = np.radians(flights[:, 4])
    columns = [np.cos(angle), np.sin(angle), frame["hold_left"], frame["pulse_left"], t_target]
    exit_times = np.where(frame["left"], t_target + info["dt_exit"], np.nan)
    return {
        "value": [obs, *results, info],
        "mask": {"value": obs[-count_actions(len(flights)) :] > 0},
        "state": {"value": np.column_stack([flights, *columns, exit_times])},
    }


def as_trace(episode):
    """An aircraft has left once it has flown its distance to run, as the original has it."""
    trace, start = Trace(PLUGIN), episode["start"]
    t_target, origin = np.array(start["t_target"]), np.array(start["flights"])
    n_actions = count_actions(len(origin))
    box = {"type": "Box", "dtype": "float32", "shape": [len(start["obs"])], "low": -1, "high": 1}
    spaces = {"action_space": {"type": "Discrete", "n": n_actions}, "observation_space": box}
    trace.record(Make("env", episode["kwargs"]), {"value": spaces})
    seed = None if episode["resets"] else episode["seed"]
    trace.record(Reset("env", seed), reply(start | {"left": False}, t_target))
    for step in episode["steps"]:
        flown = np.hypot(*(np.array(step["flights"]) - origin)[:, :2].T)
        frame = step | {"left": flown >= t_target * origin[:, 3]}
        results = [step[key] for key in ("reward", "terminated", "truncated")]
        trace.record(Step("env", step["action"]), reply(frame, t_target, *results))
    return trace


def as_survey(episodes):
    """The seeded starts of the default traffic on one instance, for the rules on many starts."""
    usual = [episode for episode in episodes if not (episode["kwargs"] or episode["resets"])]
    trace = as_trace(usual[0] | {"steps": []})
    for episode in usual[1:]:
        start = episode["start"] | {"left": False}
        trace.record(Reset("env", episode["seed"]), reply(start, np.array(start["t_target"])))
    return trace


def judged(episodes, *more_traces):
    evaluator = RuleEvaluator(PLUGIN.all_checks)
    for trace in chain(map(as_trace, episodes), more_traces):
        evaluator.judge(trace)
    failures = {rule: tally.failure() for rule, tally in evaluator.tallies().items()}
    return evaluator, {rule: failure.message for rule, failure in failures.items() if failure}


def test_the_recordings_break_no_rule(recordings):
    evaluator, failures = judged(recordings, as_survey(recordings))
    assert failures == {}
    unshown = [rule for rule in PLUGIN.checks.of_episodes if not evaluator.tallies()[rule].count]
    assert unshown == []
    assert evaluator.tallies()["scenario.seed-for-seed"].count > 150


@pytest.mark.parametrize(
    ("key", "rule"), [("reward", "reward.lockstep"), ("obs", "observation.lockstep")]
)
def test_a_changed_recording_does_break_one(recordings, key, rule):
    first, *rest = recordings[0]["steps"]
    changed = first | {key: np.add(first[key], 1e-4).tolist()}
    assert rule in judged([recordings[0] | {"steps": [changed, *rest]}])[1]
