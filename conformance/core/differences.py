"""Find and show where a value first differs from the one expected."""

from collections import UserDict
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightspec.conformance.core.candidates.values import ATOMS, plain
from flightspec.spec import Tolerance

EXACT = Tolerance()
LAST_BITS = Tolerance(1e-14, 1e-13)
"""What a sum in another order may change in a float64."""
_LAST_BITS_OF_FLOAT32 = Tolerance(1e-9, 3e-7)
LONG_ARRAY = 256
_NOT_PLAIN = (np.ndarray, np.generic, tuple, UserDict)


class _Missing(Enum):
    MISSING = "missing"

    def __repr__(self) -> str:
        return self.value


MISSING = _Missing.MISSING


@dataclass(frozen=True)
class Difference:
    field: str
    actual: Any
    expected: Any
    tolerance: Tolerance = EXACT

    def __str__(self) -> str:
        actual, expected = show_apart(self.actual, self.expected)
        inexact = self.tolerance.absolute and isinstance(self.expected, float)
        inexact = inexact and isinstance(self.actual, float) and not self.actual.is_integer()
        margin = f" ± {self.tolerance.absolute:g}" if inexact else ""
        return f"{self.field} is {actual}, expected {expected}{margin}"


def agree(actual: ArrayLike, expected: ArrayLike, tolerance: Tolerance) -> NDArray[np.bool_]:
    """Element by element. NaN agrees with nothing."""
    if tolerance is EXACT:
        return np.asarray(np.equal(actual, expected))
    margin = tolerance.absolute + tolerance.relative * np.abs(expected)
    return np.asarray(np.abs(np.subtract(actual, expected)) <= margin)


def first_difference(
    actual: Any,
    expected: Any,
    field: str = "",
    tolerance: Tolerance = EXACT,
    both_ways: bool = False,
) -> Difference | None:
    """Compare nested values, of which `field` names the whole. NaN equals NaN.

    Extra keys in `actual` are ignored, and `tolerance` applies where a float is expected, unless
    the comparison goes `both_ways`.
    """
    if type(actual) in ATOMS and type(actual) is type(expected) and actual == expected:
        return None
    if tolerance is LAST_BITS and hasattr(expected, "dtype") and expected.dtype == np.float32:
        tolerance = _LAST_BITS_OF_FLOAT32
    if isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray):
        alike = actual.shape == expected.shape and actual.dtype == expected.dtype
        if alike and actual.tobytes() == expected.tobytes():
            return None
        if alike and actual.size > LONG_ARRAY:
            return _first_in_arrays(actual, expected, field, tolerance)
    if isinstance(actual, _NOT_PLAIN):
        actual = plain(actual)
    if isinstance(expected, _NOT_PLAIN):
        expected = plain(expected)

    if isinstance(actual, dict) and isinstance(expected, dict):
        prefix = f"{field}." if field else ""
        keys = expected | actual if both_ways else expected
        parts = [
            (actual.get(key, MISSING), expected.get(key, MISSING), prefix + key) for key in keys
        ]
    elif isinstance(actual, list) and isinstance(expected, list):
        if len(actual) != len(expected):
            return Difference(f"the length of {field}", len(actual), len(expected))
        pairs = enumerate(zip(actual, expected, strict=True))
        parts = [(mine, theirs, f"{field}[{index}]") for index, (mine, theirs) in pairs]
    else:
        same = _same_leaf(actual, expected, tolerance)
        same = same or (both_ways and _same_leaf(expected, actual, tolerance))
        return None if same else Difference(field, actual, expected, tolerance)
    for mine, theirs, name in parts:
        if found := first_difference(mine, theirs, name, tolerance, both_ways):
            return found
    return None


def _first_in_arrays(
    actual: NDArray[Any], expected: NDArray[Any], field: str, tolerance: Tolerance
) -> Difference | None:
    """Images are too large to walk in Python."""
    same = actual == expected
    if expected.dtype.kind == "f":
        with np.errstate(invalid="ignore"):
            same |= agree(actual, expected, tolerance) | (np.isnan(actual) & np.isnan(expected))
    if same.all():
        return None
    at = np.unravel_index(same.argmin(), same.shape)
    place = field + "".join(f"[{index}]" for index in at)
    return Difference(place, actual[at].item(), expected[at].item(), tolerance)


def _same_leaf(actual: Any, expected: Any, tolerance: Tolerance) -> bool:
    if isinstance(actual, bool) != isinstance(expected, bool):
        return False
    if actual == expected or (actual != actual and expected != expected):
        return True
    if not isinstance(actual, int | float) or not isinstance(expected, float):
        return False
    margin = tolerance.absolute + tolerance.relative * abs(expected)
    return bool(expected - margin <= actual <= expected + margin)


def show(value: Any, digits: int = 7) -> str:
    value = plain(value)
    text = f"{value + 0.0:.{digits}g}" if isinstance(value, float) else repr(value)
    return text if len(text) <= 120 else f"{text[:117]}..."


def show_apart(actual: Any, expected: Any) -> tuple[str, str]:
    """Both values, with enough digits to tell them apart."""
    for digits in (7, 11, 17):
        shown = show(actual, digits), show(expected, digits)
        if shown[0] != shown[1]:
            break
    return shown
