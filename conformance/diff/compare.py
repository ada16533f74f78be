"""Where two traces of one script differ."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.compare import MISSING, Difference, first_difference
from flightspec.conformance.core.script import Make, Step
from flightspec.conformance.core.trace import Episode, Event, Frame, Instance, Trace, frame_of
from flightspec.spec import Tolerance

SPACES = ("action_space", "observation_space")
FLOAT32_STEP = float(np.finfo(np.float32).eps)


class Mismatch(NamedTuple):
    """The first difference in one episode. Its `actual` is A's value, and its `expected` B's."""

    event: Event
    """In A's trace."""
    part: str
    """`observation`, `reward`, `info.KEY` and so on."""
    difference: Difference


@dataclass(frozen=True)
class Comparer:
    tolerance: float = 1e-6
    ignore_info: tuple[str, ...] = ()
    """Keys of `info`, or patterns for them."""
    observations: bool = True
    unseeded: bool = True
    """Whether to compare unseeded episodes, which follow from Gymnasium's generator."""

    def spaces(self, a: Instance, b: Instance) -> Difference | None:
        """A side that shows no space, or not some detail of one, is not held to it."""
        for name in SPACES[: 1 + self.observations]:
            ours, theirs = a.space(name), b.space(name)
            if {ours.get("type"), theirs.get("type")}.isdisjoint({None, "NoneType"}):
                shared = [key for key in ours if key in theirs]
                ours, theirs = (
                    {key: _in_full(space, key) for key in shared} for space in (ours, theirs)
                )
                if found := first_difference(
                    ours, theirs, name, self._of_observations, both_ways=True
                ):
                    return found
        return None

    def episodes(self, a: Trace, b: Trace) -> Iterator[Mismatch | None]:
        """For each of A's episodes, as far as B's script went."""
        for ours, theirs in zip(a.made, b.made, strict=False):
            if found := self.spaces(ours, theirs):
                yield Mismatch(ours.made, "spaces", found)
                return
        for episode, twin in zip_longest(a.episodes, b.episodes):
            if episode is None or twin is None:
                yield self._stopped(a, b)
                return
            yield self._episode(episode, twin) if self.covers(episode) else None

    def covers(self, episode: Episode) -> bool:
        return self.unseeded or episode.seed is not None

    @property
    def _of_observations(self) -> Tolerance:
        """Two nearly equal numbers may round to neighbouring float32 values."""
        return Tolerance(self.tolerance, FLOAT32_STEP if self.tolerance else 0)

    def _episode(self, ours: Episode, theirs: Episode) -> Mismatch | None:
        for a, b in zip(_events(ours), _events(theirs), strict=False):
            frames = frame_of(a), frame_of(b)
            if frames[0] and frames[1]:
                if found := self._frames(frames[0], frames[1]):
                    return found
            elif (outcomes := (_outcome(a), _outcome(b)))[0] != outcomes[1]:
                return Mismatch(a, "errors", Difference("the call", *outcomes))
        return None

    def _frames(self, a: Frame, b: Frame) -> Mismatch | None:
        tolerance = Tolerance(self.tolerance)
        parts: list[tuple[str, Any, Any, Tolerance]] = [
            ("terminated", a.terminated, b.terminated, tolerance),
            ("truncated", a.truncated, b.truncated, tolerance),
        ]
        if self.observations:
            parts.insert(0, ("observation", a.observation, b.observation, self._of_observations))
        parts.append(
            ("reward", np.asarray(a.reward, float), np.asarray(b.reward, float), tolerance)
        )
        infos, required = (a.info, b.info), a.event.trace.model.spec.info_schema.get("required")
        if required:  # a spec leaves any other key to the implementation
            infos = _shared(a.info, b.info, required), _shared(b.info, a.info, required)
        for key in infos[0] | infos[1]:
            if not any(fnmatchcase(key, pattern) for pattern in self.ignore_info):
                parts.append(
                    (
                        f"info.{key}",
                        infos[0].get(key, MISSING),
                        infos[1].get(key, MISSING),
                        tolerance,
                    )
                )
        if a.mask is not None and b.mask is not None:
            parts.append(("mask", a.mask, b.mask, tolerance))
        for part, ours, theirs, within in parts:
            if found := first_difference(ours, theirs, part, within, both_ways=True):
                return Mismatch(a.event, part, found)
        return None

    def _stopped(self, a: Trace, b: Trace) -> Mismatch:
        """One side's script was stopped by a constructor, a reset or its process."""
        done = min(len(a.episodes), len(b.episodes))
        ours, theirs = (_next_start(trace, done) for trace in (a, b))
        return Mismatch(ours, "errors", Difference("the call", _outcome(ours), _outcome(theirs)))


def _shared(value: Any, other: Any, required: Collection[str] = ()) -> Any:
    """`value` without the keys, at any depth, that `other` lacks."""
    if isinstance(value, dict) and isinstance(other, dict):
        return {
            k: _shared(v, other.get(k)) for k, v in value.items() if k in other or k in required
        }
    if isinstance(value, list) and isinstance(other, list) and len(value) == len(other):
        return list(map(_shared, value, other))
    return value


def _in_full(space: dict[str, Any], key: str) -> Any:
    """A program may give one bound for a whole `Box`."""
    if key in ("low", "high") and "shape" in space and np.ndim(space[key]) == 0:
        return np.full(space["shape"], space[key], float)
    return space[key]


def _events(episode: Episode) -> list[Event]:
    """Its frames' events, and any step after them that gave no frame."""
    events = [frame.event for frame in episode.frames]
    later = events[-1].trace.events[events[-1].index + 1 :]
    return events + [e for e in later if e.episode is episode and isinstance(e.call, Step)][:1]


def _next_start(trace: Trace, done: int) -> Event:
    return trace.episodes[done].frames[0].event if done < len(trace.episodes) else trace.events[-1]


def _outcome(event: Event) -> str:
    """Only the kind of an error counts, as its wording may fairly differ."""
    if event.breakdown:
        return event.breakdown.kind.value
    if event.error is not None:
        return f"raised {WorkerError.from_reply(event.error).exception}"
    if event.reset_itself:
        return "reset the environment"
    return "returned" if frame_of(event) or isinstance(event.call, Make) else "returned nonsense"
