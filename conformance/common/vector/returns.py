"""Checks of a batch's spaces, and of the form of what it returns."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from flightspec.conformance.core.batches.player import PlayedBatch
from flightspec.conformance.core.batches.probes.lanes import Layout, has_lanes, is_info_mask
from flightspec.conformance.core.batches.trace import held
from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.differences import first_difference, show
from flightspec.conformance.core.findings import BatchStopped, Checks, Finding
from flightspec.conformance.core.trace import Frame

checks: Checks[Any] = Checks()


class Statistic(NamedTuple):
    """An episode's length or return, as the info of its last frame gives it."""

    name: str
    last: Frame
    problem: str
    """Empty if it is right."""


@checks.batch("vector.no-exceptions", "vector.spaces", "vector.returns", "vector.info-masks")
def check_shapes(batch: PlayedBatch) -> Iterator[Finding]:
    """Hold the batch's spaces, and each value that it returned, to its number of lanes."""
    count, layout = batch.script.num_envs, batch.facts["observation_space"]["single"]
    any_reward = "any-reward" in batch.player.session.model.spec.traits
    yield held("vector.no-exceptions", len(batch.calls))
    yield batch.require("vector.spaces", next(_space_problems(batch), None))
    for call in batch.calls:
        returned = call.returned
        problems = {
            "vector.spaces": _value_problems(returned["observation"], layout, count, "observation"),
            "vector.returns": _row_problems(returned, count, any_reward),
            "vector.info-masks": _info_problems(returned["info"], count, "info"),
        }
        for rule, found in problems.items():
            yield batch.require(rule, next(found, None), call.event)


@checks.batch("vector.fresh-buffers", "vector.deterministic")
def check_buffers(batch: PlayedBatch) -> Iterator[Finding]:
    """Play the script again to watch the buffers, which also shows whether it repeats."""
    again = batch.player.play_anew(batch.script, watching=True)
    for call in again.calls:
        names = list(dict.fromkeys(call.returned.get("overwritten", ())))
        who, problem = "step()" if "reward" in call.returned else "reset()", None
        if names:
            problem = f"{who} wrote into the {' and '.join(names)} that an earlier call returned"
        elif call.returned.get("actions_changed"):
            problem = "step() wrote into the caller's actions"
        yield batch.require("vector.fresh-buffers", problem, call.event)
    differences = list(map(batch.compare.episodes, again.lanes, batch.lanes))
    findings = [batch.agrees("vector.deterministic", d, "the first time") for d in differences]
    if any(differences):  # any variation would differ too
        raise BatchStopped(*findings)
    yield from findings


@checks.batch("vector.episode-statistics")
def check_statistics(batch: PlayedBatch) -> Iterator[Finding]:
    """Hold the length and return in an ended lane's info to those of its episode.

    A wrapper may repeat actions or clip rewards outside the count, so a figure is judged only if
    it is right in each lane's first episode.
    """
    firsts, later = list[Statistic](), list[Statistic]()
    for episodes in batch.episodes:
        for number, episode in enumerate(episodes):
            if episode[-1].ended:
                (later if number else firsts).extend(_statistics(batch, episode))
    trusted = {each.name for each in firsts} - {each.name for each in firsts if each.problem}
    for name, last, problem in later:
        if name in trusted:
            yield batch.require("vector.episode-statistics", problem, last)


def _statistics(batch: PlayedBatch, episode: list[Frame]) -> Iterator[Statistic]:
    last = episode[-1]
    shown = batch.call_of(last).lanes[last.lane].info
    info = last.info | (shown or {})  # a same-step autoreset has one for each episode
    holders = {"info": info} | {f"info[{k!r}]": v for k, v in info.items() if isinstance(v, dict)}
    facts = {
        ("l", "length", "episode_length"): ("length", len(episode) - 1),
        ("r", "return", "episode_return"): ("return", np.sum([np.sum(f.reward) for f in episode])),
    }
    for (path, holder), (keys, (what, true)) in product(holders.items(), facts.items()):
        for key in keys:
            if isinstance(value := holder.get(key), int | float | np.number):
                name = f"{path}[{key!r}]"
                problem = (
                    f"lane {last.lane}'s {name} is {show(value)}, but its {what} is {show(true)}"
                )
                yield Statistic(name, last, "" if np.isclose(value, true, 1e-4, 1e-4) else problem)


def _space_problems(batch: PlayedBatch) -> Iterator[str]:
    facts, count = batch.facts, batch.script.num_envs
    if facts["num_envs"] != count:
        yield f"num_envs is {facts['num_envs']!r} in a batch of {count}"
    for name in ("action_space", "observation_space"):
        space, single = facts[name], name if facts["is_vec_env"] else f"single_{name}"
        if space["single"] is None:
            if name == "action_space" or "observation" not in batch.player.session.lacks:
                yield f"the batch has no {single}"
        elif found := first_difference(space["single"], space["alone"], single):
            yield f"{found}, as in a batch of one"
        elif space["batched"] is None:
            yield f"the batch has no {name}"
        elif not facts["is_vec_env"] and space["repeated"] is not None:
            shapes = _shapes(space["batched"]), _shapes(space["repeated"])
            if shapes[0] != shapes[1]:
                yield f"{name} has shape {shapes[0]}, but {count} of {single} have {shapes[1]}"


def _shapes(layout: Layout) -> Any:
    parts = layout.get("parts")
    if isinstance(parts, dict):
        return {key: _shapes(part) for key, part in parts.items()}
    return tuple(layout.get("shape", ())) if parts is None else [_shapes(part) for part in parts]


def _value_problems(value: Any, layout: Layout | None, count: int, name: str) -> Iterator[str]:
    layout = layout or {}
    parts = layout.get("parts", ())
    for key in parts if isinstance(parts, dict) else range(len(parts)):
        yield from _value_problems(value[key], parts[key], count, f"{name}[{key!r}]")
    if "shape" in layout:
        shape, dtype = (count, *layout["shape"]), layout["dtype"]
        fits = isinstance(value, np.ndarray) and value.shape == shape
        if not fits or not np.can_cast(value.dtype, dtype):
            yield f"{name} is {kind_of(value)}, but its space has {dtype} with shape {shape}"


def _row_problems(returned: Mapping[str, Any], count: int, any_reward: bool) -> Iterator[str]:
    kinds = {"reward": "biuf" if any_reward else "iuf"}
    for name in ("reward", "terminated", "truncated", "done"):
        if name in returned:
            value = returned[name]
            fits = isinstance(value, np.ndarray) and value.dtype.kind in kinds.get(name, "b")
            if not fits or not (value.ndim == 1 or (name == "reward" and any_reward)):
                wanted = f"{'numbers' if name in kinds else 'bool'} with shape ({count},)"
                yield f"{name} is {kind_of(value)}, expected an array of {wanted}"


def _info_problems(info: Any, count: int, name: str) -> Iterator[str]:
    if not isinstance(info, Mapping):
        return
    for key, value in info.items():
        path = f"{name}[{key!r}]"
        if is_info_mask(key, info):
            if not (
                isinstance(value, np.ndarray) and (value.dtype, value.shape) == ("?", (count,))
            ):
                yield f"{path} is {kind_of(value)}, expected an array of bool with shape ({count},)"
        elif isinstance(value, Mapping):
            yield from _info_problems(value, count, path)
        elif not has_lanes(value, count):
            yield f"{path} is {kind_of(value)}, expected an entry for each of {count} lanes"
