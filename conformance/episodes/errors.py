"""The two ways in which a record fails: it is not one, or it is not true."""

from typing import Any

from flightspec.conformance.core.compare import EXACT, MISSING, Difference, first_difference
from flightspec.spec import InputError, Tolerance


class NotARecord(InputError):
    """Nothing can be said about whether it is true."""


class SchemaError(NotARecord):
    """Its schema can say more."""


class ReplayMismatch(Exception):
    """The first claim that a replay does not bear out. Steps count from 1, and the reset is 0."""

    def __init__(self, difference: Difference, step: int | None = None, message: str = "") -> None:
        self.difference, self.step, self.message = difference, step, message


def require_same(
    claimed: Any, true: Any, field: str, tolerance: Tolerance = EXACT, step: int | None = None
) -> None:
    """A claim must have what is true, and nothing more."""
    if found := first_difference(claimed, true, field, tolerance) or _extra(claimed, true, field):
        raise ReplayMismatch(found, step)


def _extra(claimed: Any, true: Any, field: str) -> Difference | None:
    """The first key that only the claim has, given that it has all the true ones."""
    if isinstance(true, dict):
        prefix = f"{field}." if field else ""
        if len(claimed) > len(true):
            key = next(key for key in claimed if key not in true)
            return Difference(f"{prefix}{key:.60}", claimed[key], MISSING)
        parts = [(claimed[k], v, prefix + k) for k, v in true.items() if type(v) in (dict, list)]
    elif isinstance(true, list):
        parts = [(claimed[i], v, f"{field}[{i}]") for i, v in enumerate(true) if type(v) is dict]
    else:
        return None
    return next(filter(None, (_extra(*part) for part in parts)), None)
