"""The one episode loop."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from flightspec.conformance.episodes.engines import Engine
from flightspec.conformance.episodes.recorder import Recorder
from flightspec.conformance.episodes.starts import checked_seeds
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Record
from flightspec.reference.actions import read_action
from flightspec.spec import InputError
from flightspec.spec.records import COMPARISON

SEEDS = range(COMPARISON["first_seed"], COMPARISON["first_seed"] + COMPARISON["worlds"])


def play_episode(
    engine: Engine,
    start: Json,
    actions: Sequence[int] = (),
    policy: PolicyAdapter | None = None,
    on_step: Callable[[Json], None] = lambda step: None,
    label: str = "",
) -> Recorder:
    """Play from `start`: first `actions`, and then any `policy`, as far as the episode's end.

    `on_step` gets each step's record as it is taken. With a `label`, an error says where it arose.
    """
    task, where = engine.task, "at the start"
    try:
        recorder = Recorder(task, start, engine.reset(start))
        for action, frame in zip(actions, engine.steps(actions), strict=False):
            on_step(recorder.add(action, frame))
        if policy is not None and not recorder.frame.ended:
            policy.begin(start.get("seed", 0))
        while policy is not None and not recorder.frame.ended:
            if len(recorder.steps) >= task.step_limit:
                raise InputError(
                    "The environment has not ended the episode, though none can be longer."
                )
            where = f"step {len(recorder.steps) + 1}"
            action = read_action(policy.act(recorder.frame), task.n_actions)
            on_step(recorder.add(action, next(engine.steps([action]))))
    except InputError as error:
        if label:
            error.args = (f"{label}, {where}: {error}",)
        raise
    return recorder


def play_worlds(
    engine: Engine, policy: PolicyAdapter, name: str, seeds: Iterable[int]
) -> Iterator[Record]:
    """The record of one episode for each seed. `name` is the policy's, for the records."""
    for seed in checked_seeds(seeds):
        label = f"Policy {name}, seed {seed}"
        yield play_episode(engine, {"seed": seed}, policy=policy, label=label).record(name)
