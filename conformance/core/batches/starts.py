"""What an episode's start looks like, learnt from the candidate's own seeded resets.

A port may draw its autoresets from any stream, so they cannot always be compared with a `reset`.
But a value that is the same at every start, such as a clock, must be the same after an autoreset.
And values that differ at every start tell whether two episodes are one draw.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.core.comparer import Mismatch
from flightspec.conformance.core.differences import Difference
from flightspec.conformance.core.trace import Frame

SAMPLES = (12, 60, 400)
"""How many starts are drawn. The larger numbers are drawn only while a suspicion stands."""
SEED_STRIDE = 7919
Answer = TypeVar("Answer")
Field = tuple[str, str]
"""An array in a frame: the part that holds it, and its name in a message."""
Leaves = dict[Field, NDArray[Any]]


class Starts:
    """The starts of one configuration."""

    def __init__(
        self, reset: Callable[[Iterable[int]], list[Frame]], info_keys: Collection[str] | None
    ) -> None:
        """`reset` gives a lane's first frame for each seed. `info_keys` are the published ones."""
        self._reset, self._info_keys = reset, info_keys or ()
        self.samples: list[Leaves] = []
        self.fixed: dict[Field, NDArray[np.bool_]] = {}
        """For each array, the elements that are the same in all samples."""
        self.unique: dict[Field, NDArray[np.bool_]] = {}
        """The elements that are the same in no two."""

    def confirmed(self, suspicion: Callable[[], Answer]) -> Answer | None:
        """The answer, if it stands however many starts are drawn."""
        for count in SAMPLES:
            self._draw(count)
            if not (answer := suspicion()):
                return None
        return answer

    def oddities(self, frame: Frame) -> Iterator[Mismatch]:
        """Each number in which a frame is as no start is. Ask within `confirmed`."""
        for (part, path), values, fixed in self._comparable(frame, self.fixed):
            usual = self.samples[0][part, path]
            for at in map(tuple, np.argwhere(fixed & ~_close(values, usual))):
                name = path + "".join(f"[{index}]" for index in at)
                difference = Difference(name, values[at].item(), usual[at].item())
                yield Mismatch(frame.event, part, difference, frame)

    def same_draw(self, one: Frame, other: Frame) -> bool:
        """Whether two frames share most of what tells starts apart. Ask within `confirmed`."""
        theirs = {path: values for path, values, _ in self._comparable(other, self.unique)}
        shared = [
            (values == theirs[path])[unique]
            for path, values, unique in self._comparable(one, self.unique)
            if path in theirs
        ]
        total = sum(part.size for part in shared)
        return total > 0 and bool(2 * sum(part.sum() for part in shared) >= total)

    def is_same_draw(self, one: Frame, other: Frame) -> bool:
        return bool(self.confirmed(lambda: self.same_draw(one, other)))

    def tells_apart(self) -> bool:
        """Whether the few starts that are always drawn all differ."""
        self._draw(SAMPLES[0])
        return any(part.any() for part in self.unique.values())

    def _comparable(
        self, frame: Frame, chosen: Mapping[Field, NDArray[np.bool_]]
    ) -> Iterator[tuple[Field, NDArray[Any], NDArray[np.bool_]]]:
        for path, values in self._leaves(frame).items():
            if path in chosen and values.shape == chosen[path].shape:
                yield path, values, chosen[path]

    def _leaves(self, frame: Frame) -> Leaves:
        parts = [("observation", "observation", frame.observation), ("mask", "mask", frame.mask)]
        parts += [(f"info.{key}", f"info[{key!r}]", frame.info.get(key)) for key in self._info_keys]
        return {
            (part, path): values
            for part, name, value in parts
            for path, values in _flatten(value, name)
        }

    def _draw(self, count: int) -> None:
        """Draw that many samples, however slow that is, since fewer would prove less."""
        if len(self.samples) >= count:
            return
        seeds = (SEED_STRIDE * (number + 1) for number in range(len(self.samples), count))
        self.samples += map(self._leaves, self._reset(seeds))
        self.fixed, self.unique = {}, {}
        for path, first in self.samples[0].items():
            if all(path in s and s[path].shape == first.shape for s in self.samples):
                rows = np.sort([sample[path] for sample in self.samples], axis=0)
                self.fixed[path] = np.asarray(rows[0] == rows[-1])
                self.unique[path] = np.asarray((rows[1:] > rows[:-1]).all(axis=0))


def _close(values: NDArray[Any], usual: NDArray[Any]) -> NDArray[np.bool_]:
    return np.asarray(np.abs(np.subtract(values, usual, dtype=float)) <= 1e-6 * (1 + np.abs(usual)))


def _flatten(value: Any, path: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """The numbers in a value, as arrays."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _flatten(item, f"{path}[{key!r}]")
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _flatten(item, f"{path}[{index}]")
    elif (array := np.asarray(value)).dtype.kind in "biuf":
        yield path, array
