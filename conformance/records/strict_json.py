"""JSON that every reader would take the same way: no NaN, no repeated key, no endless nesting."""

import json
import math
from typing import Any

from flightspec.spec.records import LIMITS
from flightspec.spec.support.validation import whole_if_it_is, with_unique_keys

TOO_DEEP = f"it is nested deeper than the limit of {LIMITS['nesting']} levels"


class StrictDecoder:
    """Notes a fault and reads on, so that the next value can still be found. 480.0 reads as 480."""

    def __init__(self) -> None:
        self._problem: str | None = None
        self._decoder = json.JSONDecoder(
            object_pairs_hook=self._object, parse_float=self._number, parse_constant=self._number
        )

    def read(self, text: str, start: int) -> tuple[Any, int, str | None]:
        """The value that starts at a place in the text, where it ends, and its fault if any."""
        self._problem = None
        value, end = self._decoder.raw_decode(text, start)
        return value, end, TOO_DEEP if _too_deep(value) else self._problem

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        try:
            return with_unique_keys(pairs)
        except ValueError as error:
            self._problem = str(error)
            return dict(pairs)

    def _number(self, text: str) -> Any:
        number = float(text)
        if not math.isfinite(number):
            self._problem = f"it holds {text:.30}, which is not a finite number"
        return whole_if_it_is(number)


def _too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(LIMITS["nesting"]):
        parts = (part.values() if type(part) is dict else part for part in level)
        if not (level := [item for part in parts for item in part if type(item) in (dict, list)]):
            return False
    return True
