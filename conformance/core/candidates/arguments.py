"""Constructor arguments as they are typed on a command line."""

import ast
from collections.abc import Iterable
from typing import Any

from flightspec.spec import InputError

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def read_arguments(pairs: Iterable[str] | None) -> dict[str, Any]:
    """Each `NAME=VALUE`, with its value as a Python literal or, failing that, as text."""
    arguments: dict[str, Any] = {}
    for pair in pairs or ():
        name, equals, text = (part.strip() for part in pair.partition("="))
        name = name.replace("-", "_")
        if not equals or not name.isidentifier():
            raise InputError(f"--set takes NAME=VALUE, not {pair!r}.")
        if name in arguments:
            raise InputError(f"{name} is set twice.")
        try:
            arguments[name] = ast.literal_eval(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            arguments[name] = _WORDS.get(text.lower(), text)
    return arguments
