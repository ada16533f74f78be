"""Keep memory flat on large observations: all but the latest are replaced by their digests."""

import zlib
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.core.candidates.values import encode_received
from flightspec.conformance.core.trace import Event, Frame, frame_of

WHOLE_BYTES = 48 * 2**20
"""How much of the latest replies is kept whole."""
SMALL_BYTES = 4_000
"""A reply of up to this size is always kept whole."""
MOST_ITEMS = 256
BLOCKS = 16
DIGESTED = "digested"
"""The key that marks a reply whose large values are gone."""


class RecentReplies:
    """The large replies that are still whole, in all the traces of a session."""

    def __init__(self) -> None:
        self._events: deque[tuple[Event, int]] = deque()
        self._size = 0

    def add(self, event: Event, size: int) -> None:
        """Keep an event whose reply took `size` bytes, and digest the oldest to make room."""
        if size <= SMALL_BYTES:
            return
        self._events.append((event, size))
        self._size += size
        while self._size > WHOLE_BYTES and len(self._events) > 2:
            oldest, freed = self._events.popleft()
            self._size -= freed
            _digest_event(oldest)


def _digest_event(event: Event) -> None:
    """Change the reply in place, as a copy of the trace may share it."""
    if is_digested(event) or not isinstance(event.value, list):
        return
    event.reply.update({"value": list(map(digest, event.value)), DIGESTED: True})
    if frame := frame_of(event):
        frame.observation = event.value[0]
        frame.info = event.value[-1] if frame.has_info else frame.info


def is_digested(event: Event) -> bool:
    return DIGESTED in event.reply


def digested(frame: Frame) -> Frame:
    """The frame as it can be compared with one whose large values are gone."""
    if is_digested(frame.event):
        return frame
    return replace(frame, observation=digest(frame.observation), info=digest(frame.info))


def digest(value: Any) -> Any:
    """The value, with a small dict in place of each large part.

    Floats that agree within a tolerance give digests that do. Other digests are checksums.
    """
    if isinstance(value, list) and len(value) > MOST_ITEMS:
        with suppress(ValueError):
            if (numbers := np.array(value)).dtype.kind in "biuf":
                value = numbers
    if isinstance(value, np.ndarray):
        return value if value.size <= MOST_ITEMS else _digest_array(value)
    if isinstance(value, str | list | dict) and len(value) > MOST_ITEMS:
        return {"length": len(value), "checksum": checksum(value)}
    if isinstance(value, dict):
        return {key: digest(item) for key, item in value.items()}
    return list(map(digest, value)) if isinstance(value, list) else value


def checksum(value: Any) -> int:
    """A number that tells nearly any two values of a reply apart."""
    return zlib.crc32(encode_received(value).encode())


def _digest_array(array: NDArray[Any]) -> dict[str, Any]:
    if array.dtype.kind != "f":
        small = array.dtype == np.uint8 or 0 <= array.min() <= array.max() <= 255
        data = np.ascontiguousarray(array, np.uint8 if small else np.int64)
        return {"shape": list(array.shape), "checksum": zlib.crc32(data.data)}
    flat = array.ravel()
    starts = np.arange(BLOCKS) * len(flat) // BLOCKS
    with np.errstate(all="ignore"):  # weights, so that a value that moves changes its block
        means = np.add.reduceat(np.abs(flat) * np.linspace(0.5, 1, len(flat)), starts)
    return {
        "shape": list(array.shape),
        "least_of_block": np.minimum.reduceat(flat, starts),
        "greatest_of_block": np.maximum.reduceat(flat, starts),
        "mean_of_block": means / np.diff(starts, append=len(flat)),
    }
