"""Common checks of spaces, and of each observation, mask, reward and info against them."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.candidates.values import kind_of, plain
from flightspec.conformance.core.differences import first_difference, show
from flightspec.conformance.core.findings import (
    HELD,
    Checks,
    Finding,
    cached_on_argument,
    require,
    unless,
)
from flightspec.conformance.core.slips import is_mask, misspellings
from flightspec.conformance.core.trace import Episode, Frame, Instance, Trace, Unreadable
from flightspec.spec import Spec

checks: Checks[Any] = Checks()
_FLOAT32 = np.dtype(np.float32)


def _frames(trace: Trace) -> Iterator[Frame]:
    return (frame for episode in trace.episodes for frame in episode.frames)


@checks.trace("api.action-space")
def action_space(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        space = {"start": 0} | instance.space("action_space")
        expected = {"type": "Discrete", "n": instance.n_actions, "start": 0}
        yield unless(first_difference(space, expected, "action_space"), instance.made)


@cached_on_argument
def space_bounds(instance: Instance) -> tuple[Any, Any, int]:
    """The observation space's lowest and highest values, and its length."""
    match instance.space("observation_space"):
        case {"shape": [int(length)], "low": low, "high": high}:
            try:
                lows, highs = (np.broadcast_to(np.float32(x), length) for x in (low, high))
            except (TypeError, ValueError):
                raise Unreadable("observation.space") from None
            return lows, highs, length
    raise Unreadable("observation.space")


@checks.trace("observation.space")
def observation_space(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        space, expected = (
            instance.space("observation_space"),
            {"type": "Box", "dtype": "float32"},
        )
        yield unless(first_difference(space, expected, "observation_space"), instance.made)
        room = instance.n_actions * ("mask-tail" in trace.model.spec.traits)
        try:
            fits = space_bounds(instance)[2] >= room
        except Unreadable:
            fits = False
        message = f"observation_space has shape {space.get('shape')}: not one row"
        if room:
            message += f" with room for {room} mask values"
        yield require(fits, instance.made, message)


def _as_returned(frame: Frame) -> Any:
    """The observation before any list in its place was made an array, wherever in the reply."""
    raw = frame.event.value
    parts = raw if isinstance(raw, list) else [raw]
    for part in parts:
        if part is frame.observation:
            return part
    return parts[0]


@checks.trace("observation.in-space")
def observation_in_space(trace: Trace) -> Iterator[Finding]:
    for episode in trace.episodes:
        low, high, length = space_bounds(episode.instance)
        expected = _FLOAT32, (length,)
        for frame in episode.frames:
            seen = _as_returned(frame)
            if not (isinstance(seen, np.ndarray) and (seen.dtype, seen.shape) == expected):
                wanted = f"float32 with shape ({length},)"
                yield require(False, frame.event, f"it is {kind_of(seen)}, expected {wanted}")
                return
        values = episode.observations
        yield Finding(len(values))
        inside = np.isfinite(values) & (low <= values) & (values <= high)
        if not inside.all():
            step, index = np.argwhere(~inside)[0]
            message = f"observation[{index}] is {show(values[step, index])}, outside "
            bounds = f"[{low[index]:g}, {high[index]:g}]"
            yield require(False, episode.frames[step].event, message + bounds)
            return


@checks.trace("observation.mask-tail")
def mask_is_the_tail(trace: Trace) -> Iterator[Finding]:
    for episode in trace.episodes:
        if all(frame.mask is not None for frame in episode.frames):
            if watched(episode.frames[0].event.reply, "mask") is None:
                raise Unreadable("mask.well-formed")  # the mask was read from the tail itself
            yield _tail_finding(episode)


def _tail_finding(episode: Episode) -> Finding:
    masks, seen = episode.masks, episode.observations
    start = seen.shape[1] - masks.shape[1]
    if start < 0:
        raise Unreadable("observation.space")
    if (wrong := seen[:, start:] != masks).any():
        step, action = np.argwhere(wrong)[0]
        message = (
            f"observation[{start + action}] is {show(seen[step, start + action])}, "
            f"but action_masks()[{action}] is {masks[step, action]}"
        )
        for offset in range(start):
            if np.array_equal(seen[:, offset : offset + masks.shape[1]], masks):
                message = f"the mask starts at index {offset}, and {start - offset} more values "
                message += "follow it: move the mask to the end"
        return require(False, episode.frames[step].event, message)
    return Finding(len(masks))


@checks.trace("mask.well-formed")
def mask_well_formed(trace: Trace) -> Iterator[Finding]:
    for episode in trace.episodes:
        for frame in episode.frames:
            if is_mask(watched(frame.event.reply, "mask"), episode.instance.n_actions):
                yield HELD
            elif getattr(frame.event.call, "ask_mask", False):
                asked = frame.event.reply.get("mask")
                asked = asked if isinstance(asked, dict) else {}
                yield raised_nothing(frame.event, asked.get("error"), "action_masks()")
                wanted = f"bool with shape ({episode.instance.n_actions},)"
                got = f"action_masks() returned {kind_of(asked.get('value'))}"
                yield require(False, frame.event, f"{got}, expected an array of {wanted}")
                return


@checks.trace("reward.finite")
def reward_finite(trace: Trace) -> Iterator[Finding]:
    for frame in _frames(trace):
        if frame.action is not None:
            several = type(frame.reward) is np.ndarray
            finite = np.isfinite(frame.reward).all() if several else abs(frame.reward) < math.inf
            yield HELD if finite else require(False, frame.event, f"the reward is {frame.reward}")


@checks.trace("info.schema")
def info_schema(trace: Trace) -> Iterator[Finding]:
    spec = trace.model.spec
    for frame in _frames(trace):
        if frame.has_info:
            for right, wrong in _respelt_keys(frame, spec).items():
                yield require(
                    False, frame.event, f"info has the key {wrong!r} in place of {right!r}"
                )
            problem = info_problem(frame.info, spec)
            yield require(False, frame.event, problem) if problem else HELD


def _respelt_keys(frame: Frame, spec: Spec) -> dict[str, str]:
    """The candidate's spelling of each key that was put right as the frame was read."""
    returned = frame.event.value
    if returned[-1] is frame.info:
        return {}
    given = next(part for part in reversed(returned) if isinstance(part, dict))
    return misspellings(given, spec.info_schema)


def info_problem(info: Mapping[str, Any], spec: Spec) -> str | None:
    """How an info dict breaks its schema. Validating is slow, so each shape is validated once."""
    validator, keys, words, valid_shapes = _info_validator(spec)
    shape = tuple([_shape(info.get(key, ...), words) for key in keys])
    if shape not in valid_shapes:
        from jsonschema.exceptions import best_match

        error = best_match(validator.iter_errors(plain(info)))
        if error is not None:
            place = f"info{''.join(f'[{key!r}]' for key in error.absolute_path)}"
            if error.validator == "required" and isinstance(error.schema, dict):
                given: Any = error.instance
                for right, wrong in misspellings(given, error.schema).items():
                    return f"{place} has the key {wrong!r} in place of {right!r}"
                missing = [repr(key) for key in error.schema["required"] if key not in given]
                return f"{place} lacks {', '.join(missing)}"
            return f"{place}: {error.message[:200]}"
        valid_shapes.add(shape)
    return None


@cache
def _info_validator(spec: Spec) -> tuple[Any, list[str], set[str], set[object]]:
    """A validator for which 3.0 is no integer and NaN no number, as in Python's own types."""
    import jsonschema  # slow to import, and only a check needs it

    base, schema = jsonschema.Draft202012Validator, spec.info_schema
    types = base.TYPE_CHECKER.redefine_many(
        {
            "integer": lambda _, value: type(value) is int,
            "number": lambda _, value: type(value) in (int, float) and abs(value) < math.inf,
        }
    )
    strict = jsonschema.validators.extend(base, type_checker=types)  # type: ignore[no-untyped-call]
    words = set(re.findall(r'"([^"]*)"', json.dumps(schema)))  # every enum's words among them
    return strict(schema), list(schema["properties"]), words, set()


def _shape(value: Any, words: set[str]) -> object:
    """What a schema could tell about a value, short of the size of its numbers."""
    kind = type(value)
    if kind is int:
        return (value > 0) - (value < 0)
    if kind is str:
        return value if value in words else kind
    if kind is dict:
        return (*value, *[_shape(item, words) for item in value.values()])
    if kind is list:
        return frozenset([_shape(item, words) for item in value])
    if kind is np.ndarray:
        return value.dtype, value.ndim, value.ndim == 1 and math.isfinite(sum(value.tolist()))
    if kind is float or isinstance(value, np.floating):
        return kind, 0 <= value < math.inf, -math.inf < value <= 0
    return kind
