"""The one error for a wrong call or unreadable input."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave us is wrong. Commands print the message and exit with 2."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence naming the closest known word, to append to a message; empty if none is close."""
    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
