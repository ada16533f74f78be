"""Flatten a frame of any spaces into named numbers, its leaves."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from flightspec.conformance.core.distributions import MISSING, Array
from flightspec.conformance.core.session import Adapter
from flightspec.conformance.core.trace import Frame

Leaves = dict[str, float]
TOPICS = {"observation": "observations", "reward": "rewards", "info": "info", "mask": "masks"}
"""The topic of each part of a frame."""
LARGE_ARRAY, BLOCKS = 256, 64
LONGEST_TEXT = 60
NUMBERS, LARGEST = (float, int, np.generic), 1e38


@dataclass(frozen=True)
class InfoKeys:
    """The keys of `info` that are compared."""

    published: Collection[str] = ()
    """If there are any, no other is compared."""
    ignored: Collection[str] = ()
    """Patterns, such as `time*`."""

    def __contains__(self, key: str) -> bool:
        if self.published and key not in self.published:
            return False
        return not any(fnmatchcase(key, pattern) for pattern in self.ignored)


@dataclass
class Flattener(Adapter):
    """Gives each frame its leaves as its state, and frees the values of the frame before it."""

    info: InfoKeys
    observed: bool

    def complete(self, frame: Frame) -> None:
        leaves: Leaves = {}
        if self.observed:
            flatten(frame.observation, "observation", leaves)
        if frame.action is not None:
            flatten(frame.reward, "reward", leaves)
        for key, value in frame.info.items():
            if key in self.info and (key != "action_mask" or frame.mask is None):
                flatten(value, f"info.{key}", leaves)
        if frame.mask is not None:
            flatten(frame.mask, "mask", leaves)
        frame.state = leaves
        if episode := frame.event.episode:
            before = episode.previous.frames[-1:] if episode.previous else []
            for earlier in episode.frames[-2:-1] or before:
                earlier.observation, earlier.info, earlier.event.reply = None, {}, {}


def flatten(value: Any, name: str, leaves: Leaves) -> None:
    """Add the leaves of a value that is called `name`. None has no leaves."""
    if isinstance(value, NUMBERS):
        leaves[name] = MISSING if type(value) is int and abs(value) > LARGEST else float(value)
    elif isinstance(value, np.ndarray):
        _flatten_array(value, name, leaves)
    elif isinstance(value, dict):
        for key, item in value.items():
            flatten(item, f"{name}.{key}", leaves)
    elif isinstance(value, list):
        with suppress(TypeError, ValueError, OverflowError):  # ragged, or not of numbers
            if (array := np.array(value)).dtype.kind in "biuf":
                return _flatten_array(array, name, leaves)
        leaves[f"{name}.length"] = len(value)
        for index, item in enumerate(value[:LARGE_ARRAY]):
            flatten(item, f"{name}[{index}]", leaves)
    elif value is not None:
        text = str(value)
        leaves[f"{name} == {text[:LONGEST_TEXT]!r}"] = 1
        if name.startswith("observation"):
            leaves[f"{name}.length"] = len(text)
            leaves |= {f"{name}.count({char!r})": n for char, n in Counter(text).items()}
    return None


def leaves_of(value: Any, name: str) -> Leaves:
    """The leaves of a value that is called `name`."""
    leaves: Leaves = {}
    flatten(value, name, leaves)
    return leaves


def _flatten_array(array: Array, name: str, leaves: Leaves) -> None:
    if array.ndim:
        leaves[f"{name}.length"] = len(array)
    if array.size <= LARGE_ARRAY:
        leaves.update(zip(_names(name, array.shape), array.ravel().tolist(), strict=True))
    else:
        leaves.update(_block_means(array, name))


@lru_cache(maxsize=1024)
def _names(name: str, shape: tuple[int, ...]) -> list[str]:
    return [name + "".join(f"[{index}]" for index in at) for at in np.ndindex(shape)]


def _block_means(array: Array, name: str) -> Iterator[tuple[str, float]]:
    """The means of bands along each axis, such as an image's rows, columns and colours."""
    for axis, length in enumerate(array.shape):
        edges = np.linspace(0, length, min(length, BLOCKS // array.ndim) + 1).astype(int)
        for start, stop in pairwise(edges.tolist()):
            band = array[(slice(None),) * axis + (slice(start, stop),)]
            yield f"{name}[{':, ' * axis}{start}:{stop}].mean()", float(band.mean())


def topic_of(leaf: str) -> str:
    return next(topic for part, topic in TOPICS.items() if leaf.startswith(part))


def as_rows(frames: list[Leaves], names: list[str]) -> Array:
    """A row a frame, and a column a name. What counts a text is 0 where the text is absent."""
    absent = {name: 0 if " == " in name or ".count(" in name else MISSING for name in names}
    rows = np.array([[*map(leaves.get, absent, absent.values())] for leaves in frames], float)
    return np.where(np.abs(rows) <= LARGEST, rows, MISSING).reshape(len(frames), len(names))
