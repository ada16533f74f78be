"""Turn whatever an environment returns into a row of numbers, and the numbers into coarse bins."""

import zlib
from collections.abc import Mapping
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.core.candidates.worker.messages import as_numpy

MOST_NUMBERS = 320
"""The most numbers that are read of one array or list. A larger array is read in blocks."""
MOST_KEYS = 32
DEEPEST = 6
BINS_IN_RANGE = 6
EXACT_RANGE = 40
"""Whole numbers that range no further than this get a bin each."""
BINS = 256
Table = NDArray[np.float64]
_NUMBERS = frozenset((int, float, bool, np.float64, np.float32, np.int64, np.int32, np.bool_))


def read(value: Any, numbers: list[Any], form: list[Any], depth: int = 0) -> None:
    """Add a value's numbers to `numbers`, and its types, shapes and keys to `form`."""
    kind = type(value)
    if kind is np.ndarray and value.dtype.kind in "biuf":
        form.append((value.dtype, value.shape))
        numbers += value.ravel().tolist() if value.size <= MOST_NUMBERS else _blocks(value)
        return
    form.append(kind)
    if kind in _NUMBERS or isinstance(value, np.integer | np.floating):
        numbers.append(value)
    elif isinstance(value, str):
        numbers += len(value), zlib.crc32(value.encode(errors="replace")) % EXACT_RANGE
    elif isinstance(value, Mapping) and depth < DEEPEST:
        form += islice(value, MOST_KEYS)
        for part in islice(value.values(), MOST_KEYS):
            read(part, numbers, form, depth + 1)
    elif isinstance(value, tuple | list) and depth < DEEPEST:
        numbers.append(len(value))
        for part in value[:MOST_NUMBERS]:
            read(part, numbers, form, depth + 1)
    elif (converted := as_numpy(value)) is not value:
        read(converted, numbers, form, depth)


def _blocks(array: NDArray[Any]) -> list[float]:
    """A large array's least and greatest number, and the mean of each block of a coarse grid."""
    long_axes = [axis for axis, size in enumerate(array.shape) if size > 4]
    sums, parts = array, int(64 ** (1 / max(len(long_axes), 1)))
    for axis in long_axes:
        starts = np.arange(0, array.shape[axis], -(-array.shape[axis] // parts))
        sums = np.add.reduceat(sums, starts, axis, np.float32)
    means = sums.ravel()[:MOST_NUMBERS] * (sums.size / array.size)
    return [array.min(), array.max(), *means.tolist()]


def numbers_in(info: Any) -> dict[Any, list[Any]]:
    """The numbers under each key of an info that holds a few."""
    found: dict[Any, list[Any]] = {}
    for key in islice(info, MOST_KEYS) if isinstance(info, Mapping) else ():
        read(info[key], found.setdefault(key, []), [])
    return {key: numbers for key, numbers in found.items() if 0 < len(numbers) <= MOST_KEYS}


class Bins:
    """Coarse bins for each column of a table, sized by how far a sample of rows ranges.

    Bins widen with the distance from the sample, so that a column has at most `BINS`.
    """

    def __init__(self, sample: Table) -> None:
        sample = np.where(np.isfinite(sample), sample, 0)
        span = np.ptp(sample, axis=0)
        self.whole = (sample == sample.round()).all(axis=0)
        exact = self.whole & (span <= EXACT_RANGE)
        self.origin = np.where(self.whole, np.median(sample, 0).round(), np.median(sample, 0))
        self.width = np.where(exact, 1, span / BINS_IN_RANGE)
        self.width[self.width == 0] = 1
        self.deviation = np.where(span > 0, sample.std(axis=0), 1)
        self._scale = 1 / (self.width * EXACT_RANGE)
        self._weights = np.sqrt(np.arange(2, len(span) + 2))

    def fingerprints(self, table: Table) -> list[float]:
        """One number for each row of the first columns, which tells nearly any two rows apart."""
        sums = (table * self._weights[: table.shape[1]]).sum(axis=1)
        return list(np.where(np.isnan(sums), 0, sums).tolist())

    def of(self, table: Table) -> NDArray[np.uint8]:
        bins = np.arcsinh((table - self.origin) * self._scale) * EXACT_RANGE + (BINS + 1) / 2
        return np.asarray(np.fmin(np.fmax(bins, 0), BINS - 1), np.uint8)
