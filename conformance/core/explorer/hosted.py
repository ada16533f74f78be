"""Search an instance in the worker that hosts it."""

import copy
import functools
import os
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates.worker.environments import AIDS, seed_global_generators
from flightspec.conformance.core.candidates.worker.spaces import (
    SAMPLE,
    cast,
    draw,
    has_own_sample,
    is_sample,
    kind_of_space,
)
from flightspec.conformance.core.explorer.lines import LineMarks
from flightspec.conformance.core.explorer.outcome import search_for
from flightspec.conformance.core.explorer.player import Target
from flightspec.conformance.core.explorer.search import Settings
from flightspec.conformance.core.explorer.snapshots import Snapshots
from flightspec.conformance.core.spaces import ActionSpace

Json = dict[str, Any]


def explore(env: Any, request: Json, send: Callable[[Json], None]) -> Json:
    """Search, and `send` the count of steps as it goes. `remote.py` writes the request."""
    lines = LineMarks(env.outermost)
    as_given = _caster(env.action_space) if request["cast"] else int
    target = _target(env, request, as_given)
    target.comparisons = lines.comparisons
    target.snapshots = Snapshots(env.outermost) if request["snapshots"] else None
    breaches = env.invariant_watch.screen(target, as_given) if env.invariant_watch else {}
    if request["journal_from"] is not None:
        _keep_journal(target, request["journal_from"], send)
    seed_global_generators(None, 0)  # for a candidate that draws from them
    with Path(os.devnull).open("w") as null, redirect_stdout(null), redirect_stderr(null):
        outcome = search_for(target, Settings(**request["settings"]), lambda n: send({"steps": n}))
    outcome["varied"][:0] = breaches.values()
    return {**outcome, "lines": lines.by_file(bytes.fromhex(outcome["ran"]))}


def _target(env: Any, request: Json, as_given: Callable[[Any], Any]) -> Target:
    outermost, aid = env.outermost, AIDS.get(request["aid"])
    step = outermost.step

    def reset(seed: int | None) -> Any:
        if aid and seed is not None:
            aid(env.innermost, seed)
        return outermost.reset() if seed is None else outermost.reset(seed=seed)

    target = Target(reset, lambda action: step(as_given(action)), ActionSpace(request["space"]))
    if request["masks"]:
        target.masks = lambda: env.action_masks()
    if request["contains"]:
        target.contains = lambda observation: env.observation_space.contains(observation)
    return target


def _caster(space: Any) -> Callable[[Any], Any]:
    """What `worker.cast` does for one space, made quick for the usual kinds."""
    if has_own_sample(space):
        drawn = functools.lru_cache(1024)(functools.partial(draw, space))
        return lambda action: (
            copy.deepcopy(drawn(action[SAMPLE])) if is_sample(action) else cast(action, space)
        )
    match kind_of_space(space):
        case "Discrete":
            scalar: Callable[[Any], Any] = np.dtype(space.dtype).type
            return scalar
        case "Box" | "MultiBinary" | "MultiDiscrete":
            return functools.partial(np.array, dtype=space.dtype)
    return functools.partial(cast, space=space)


def _keep_journal(target: Target, first: int, send: Callable[[Json], None]) -> None:
    """From step `first` on, send each call before it is made, so that a crash can be traced."""
    reset, step, resumed = target.reset, target.step, target.resumed
    unsent: Json = {}
    steps = 0

    def tell() -> None:
        nonlocal unsent
        if steps >= first:
            send(unsent)
            unsent = {"actions": []}

    def told_reset(seed: int | None) -> Any:
        unsent.update(seed=seed, actions=[], resumed=False)
        tell()
        return reset(seed)

    def told_step(action: Any) -> Any:
        nonlocal steps
        steps += 1
        unsent["actions"].append(action)
        tell()
        return step(action)

    def told_resumed(seed: int, actions: list[Any]) -> None:
        unsent.update(seed=seed, actions=actions.copy(), resumed=True)
        resumed(seed, actions)

    target.reset, target.step, target.resumed = told_reset, told_step, told_resumed
