"""Play episodes, by a policy or from a list of actions, and keep their records."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from flightspec.conformance.records.engines import Engine, Engines, Impl, ReferenceEngine
from flightspec.conformance.records.policies import open_policy
from flightspec.conformance.records.recorder import Recorder
from flightspec.conformance.records.starts import checked_seed, checked_seeds
from flightspec.conformance.records.task import Policy, Record, make_task
from flightspec.reference.actions import read_action
from flightspec.spec import InputError
from flightspec.spec.records import COMPARISON

SEEDS = range(COMPARISON["first_seed"], COMPARISON["first_seed"] + COMPARISON["worlds"])


def record(
    policy: str,
    seeds: Iterable[int] = SEEDS,
    *,
    spec: str | None = None,
    config: Mapping[str, Any] | None = None,
    impl: Impl = None,
    timeout: float | None = None,
) -> Iterator[Record]:
    """One record for each seed, as its episode ends. `timeout` is for one call of a user's code."""
    task = make_task(spec, config, [policy])
    with Engines(impl, timeout) as engines, open_policy(policy, task, timeout) as player:
        yield from play_worlds(engines.on(task), player, policy, seeds)


def record_actions(
    spec: str,
    config: Mapping[str, Any],
    seed: int,
    actions: Sequence[int],
    policy: str | None = None,
) -> Record:
    """The record of some actions on the reference. Those after the episode's end are left out."""
    task = make_task(spec, config)
    engine, start = ReferenceEngine(task), {"seed": checked_seed(seed)}
    recorder = Recorder(task, start, engine.reset(start))
    actions = [read_action(action, task.n_actions) for action in actions]
    for action, frame in zip(actions, engine.steps(actions), strict=False):
        recorder.add(action, frame)
    return recorder.record(policy)


def play_worlds(
    engine: Engine, policy: Policy, name: str, seeds: Iterable[int]
) -> Iterator[Record]:
    for seed in checked_seeds(seeds):
        yield _play(engine, policy, name, seed).record(name)


def _play(engine: Engine, policy: Policy, name: str, seed: int) -> Recorder:
    task, start, step = engine.task, {"seed": seed}, 0
    try:
        recorder = Recorder(task, start, engine.reset(start))
        policy.begin(seed)
        for step in range(1, task.step_limit + 1):  # noqa: B007 (the message names the step)
            action = read_action(policy.act(recorder.frame), task.n_actions)
            recorder.add(action, next(engine.steps([action])))
            if recorder.frame.ended:
                return recorder
        raise InputError("The environment has not ended the episode, though none can be longer.")
    except InputError as error:
        where = f"step {step}" if step else "at the start"
        raise type(error)(f"Policy {name}, seed {seed}, {where}: {error}") from None
