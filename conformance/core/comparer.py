"""The one comparer of frames, episodes and traces."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import takewhile, zip_longest
from typing import Any, NamedTuple

import numpy as np

from flightspec.conformance.core.differences import (
    EXACT,
    LAST_BITS,
    MISSING,
    Difference,
    first_difference,
)
from flightspec.conformance.core.digests import digested, is_digested
from flightspec.conformance.core.script import Make, Step
from flightspec.conformance.core.trace import Episode, Event, Frame, Instance, Trace, frame_of
from flightspec.spec import Tolerance

PARTS = ("state", "mask", "info", "terminated", "truncated", "observation", "reward")
"""The parts of a frame, with the likelier causes of a difference before their effects."""


class Mismatch(NamedTuple):
    """The first difference between two runs of the same calls."""

    event: Event
    """Where it shows, in the run whose value is the difference's `actual`."""
    part: str
    """One of `PARTS`, `info.KEY` or `errors`."""
    difference: Difference
    frame: Frame | None = None
    """None if the call gave no frame."""
    twin: Frame | None = None
    """The frame that it differs from."""


@dataclass(frozen=True)
class Comparer:
    """Which parts of two frames must agree, and how closely. A part that one hides is left out."""

    parts: Sequence[str] = PARTS
    """In the order in which they are compared."""
    info_keys: Collection[str] | None = ()
    """None compares every key that either frame has."""
    tolerance: Tolerance = EXACT
    observation_tolerance: Tolerance | None = None
    """Takes the place of `tolerance` for observations and spaces."""
    symmetric: bool = False
    """Whether neither side is the expected one. Then a reward of any type counts as a float."""
    ignored_info: Collection[str] = ()
    """Patterns for keys that are left out, where every key is compared."""
    required_info: Collection[str] = ()
    """If there are any, other keys are compared only where both frames have them."""

    def only(self, *parts: str) -> "Comparer":
        return replace(self, parts=parts)

    def without(self, *parts: str) -> "Comparer":
        return replace(self, parts=[part for part in self.parts if part not in parts])

    def frames(self, mine: Frame, twin: Frame) -> Mismatch | None:
        """The first part in which two frames differ."""
        pair = mine, twin
        if is_digested(mine.event) != is_digested(twin.event):
            pair = digested(mine), digested(twin)
        for part in self.parts:
            within = self._tolerance_of(part)
            for name, field, ours, theirs in self._values(part, *pair):
                if found := first_difference(ours, theirs, field, within, self.symmetric):
                    return Mismatch(mine.event, name, found, mine, twin)
        return None

    def episodes(self, mine: Sequence[Frame], twin: Sequence[Frame]) -> Mismatch | None:
        """The first frame that differs, as far as both took the same actions."""
        return next(filter(None, (self.frames(*pair) for pair in in_step(mine, twin))), None)

    def traces(
        self, mine: Trace, twin: Trace, unseeded: bool = True
    ) -> Iterator[tuple[Episode | None, Mismatch | None]]:
        """Each episode that was compared in two runs of one script, and how it differs.

        A difference in where the script stopped is the last. Without `unseeded`, only the
        episodes that have a seed of their own are compared.
        """
        for done, (episode, other) in enumerate(zip_longest(mine.episodes, twin.episodes)):
            if episode is None or other is None:
                ours_next, theirs_next = (_start_of(trace, done) for trace in (mine, twin))
                outcomes = Difference("the call", _outcome(ours_next), _outcome(theirs_next))
                yield episode, Mismatch(ours_next, "errors", outcomes)
                return
            if unseeded or episode.seed is not None:
                differs = self.episodes(episode.frames, other.frames)
                yield episode, differs or _failed_step(episode, other)

    def _tolerance_of(self, part: str) -> Tolerance:
        if part == "observation" and self.observation_tolerance:
            return self.observation_tolerance
        return self.tolerance

    def _values(self, part: str, mine: Frame, twin: Frame) -> Iterator[tuple[str, str, Any, Any]]:
        """What is to be compared of one part: its name, its name in a message, and both values."""
        ours, theirs = getattr(mine, part), getattr(twin, part)
        if part == "info" and self.info_keys is None:
            yield from self._whole_infos(*_without_clock_readings(mine, twin))
        elif part == "info":
            if mine.has_info and twin.has_info:
                for key in self.info_keys or ():
                    pair = ours.get(key, MISSING), theirs.get(key, MISSING)
                    if pair[0] is not pair[1]:  # as most counts and flags are
                        yield f"info.{key}", f"info[{key!r}]", *pair
        elif part == "reward" and self.symmetric:
            yield part, part, np.asarray(ours, float), np.asarray(theirs, float)
        elif not (ours is theirs or _hides(mine, part) or _hides(twin, part)):
            yield part, part, ours, theirs

    def _whole_infos(self, ours: Any, theirs: Any) -> Iterator[tuple[str, str, Any, Any]]:
        if required := self.required_info:
            ours, theirs = _shared(ours, theirs, required), _shared(theirs, ours, required)
        for key in ours | theirs:
            if not any(fnmatchcase(key, pattern) for pattern in self.ignored_info):
                yield f"info.{key}", f"info.{key}", ours.get(key, MISSING), theirs.get(key, MISSING)

    def spaces(self, mine: Instance, twin: Instance) -> dict[str, Difference]:
        """How each space differs, by name. What one side does not show is left out."""
        names, differing = ["action_space"], {}
        if "observation" in self.parts:
            names.append("observation_space")
        within = self._tolerance_of("observation")
        for name in names:
            spaces = mine.space(name), twin.space(name)
            if all(space.get("type") not in (None, "NoneType") for space in spaces):
                shared = [key for key in spaces[0] if key in spaces[1]]
                ours, theirs = ({key: _in_full(space, key) for key in shared} for space in spaces)
                found = first_difference(ours, theirs, name, within, both_ways=True)
                if found := found or _reordered_keys(ours, theirs, name):
                    differing[name] = found
        return differing


def exactly(trace: Trace) -> Comparer:
    """The comparer of twins. Unpublished keys of `info` are left out: one may hold the time."""
    tolerance = LAST_BITS if "last-bits" in trace.model.spec.traits else EXACT
    return Comparer(info_keys=trace.model.info_keys, tolerance=tolerance)


def in_step(mine: Sequence[Frame], twin: Sequence[Frame]) -> Iterator[tuple[Frame, Frame]]:
    """Pair the frames of two runs, as far as both took the same actions."""
    return takewhile(lambda pair: pair[0].action == pair[1].action, zip(mine, twin, strict=False))


def _hides(frame: Frame, part: str) -> bool:
    return (part == "mask" and frame.mask is None) or (part == "state" and frame.inferred)


def _without_clock_readings(mine: Frame, twin: Frame) -> tuple[Any, Any]:
    """Both infos, less what each side that can tell has found to be a reading of the clock."""
    told = [frame.event.reply.get("clock_readings") for frame in (mine, twin)]
    lists = [places for places in told if isinstance(places, list)]
    ours, theirs = mine.info, twin.info
    for place in lists[0] if lists else []:
        if place in lists[-1]:
            ours, theirs = _blanked(ours, place), _blanked(theirs, place)
    return ours, theirs


def _blanked(value: Any, place: Sequence[str]) -> Any:
    """A copy with None at a path of keys, if it has that path."""
    if not place:
        return None
    if isinstance(value, dict) and place[0] in value:
        return value | {place[0]: _blanked(value[place[0]], place[1:])}
    return value


def _reordered_keys(mine: Any, twin: Any, name: str) -> Difference | None:
    """The first `Dict` in two otherwise equal spaces that flattens in another order."""
    if isinstance(mine, list) and isinstance(twin, list):
        mine, twin = dict(enumerate(mine)), dict(enumerate(twin))
    if not (isinstance(mine, dict) and isinstance(twin, dict)):
        return None
    if mine.get("type") == "Dict" and list(mine.get("spaces", ())) != list(twin.get("spaces", ())):
        field = f"the order of the keys of {name}"
        return Difference(field, list(mine["spaces"]), list(twin["spaces"]))
    inner = (_reordered_keys(mine[key], twin.get(key), f"{name}.{key}") for key in mine)
    return next(filter(None, inner), None)


def _shared(value: Any, other: Any, required: Collection[str] = ()) -> Any:
    """`value` without the keys, at any depth, that `other` lacks."""
    if isinstance(value, dict) and isinstance(other, dict):
        kept = [key for key in value if key in other or key in required]
        return {key: _shared(value[key], other.get(key)) for key in kept}
    if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        return list(map(_shared, value, other))
    return value


def _in_full(space: dict[str, Any], key: str) -> Any:
    """One detail of a space. A program may give one bound for a whole `Box`."""
    if key in ("low", "high") and "shape" in space and np.ndim(space[key]) == 0:
        return np.full(space["shape"], space[key], float)
    return space[key]


def _failed_step(mine: Episode, twin: Episode) -> Mismatch | None:
    """How the step after the last frame of both differs, if it gave a side no frame."""
    done = min(len(mine.frames), len(twin.frames))
    ours, theirs = _step_of(mine, done), _step_of(twin, done)
    if ours is None or theirs is None or _outcome(ours) == _outcome(theirs):
        return None
    return Mismatch(ours, "errors", Difference("the call", _outcome(ours), _outcome(theirs)))


def _step_of(episode: Episode, number: int) -> Event | None:
    """The event of a step that gave a frame, or of the one after the last frame."""
    if number < len(episode.frames):
        return episode.frames[number].event
    last = episode.frames[-1].event
    later = last.trace.events[last.index + 1 :]
    return next((e for e in later if e.episode is episode and isinstance(e.call, Step)), None)


def _start_of(trace: Trace, number: int) -> Event:
    """The reset of an episode, or the call that stopped the script before it."""
    if number < len(trace.episodes):
        return trace.episodes[number].frames[0].event
    return trace.events[-1]


def _outcome(event: Event) -> str:
    """What became of a call. Only the kind of an error counts, as its wording may fairly differ."""
    if event.breakdown:
        return event.breakdown.kind.value
    if error := event.failure:
        return f"raised {error.exception}"
    if event.reset_itself:
        return "reset the environment"
    return "returned" if frame_of(event) or isinstance(event.call, Make) else "returned nonsense"
