"""Pieces of messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence naming the closest known word, to append to a message; empty if none is close."""
    close = get_close_matches(word, list(known), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def listed(items: Sequence[object], most: int) -> str:
    """The first `most` items, as in `3, 5, 8 and 12 more`."""
    first = ", ".join(map(str, items[:most]))
    return f"{first} and {len(items) - most:,} more" if len(items) > most else first


def counted(count: float, noun: str) -> str:
    """`1 rule`, or `1,200 rules`."""
    number = f"{count:,}" if isinstance(count, int) else f"{count:g}"
    return f"{number} {noun}" if count == 1 else f"{number} {noun}s"


def short_path(file: str | Path) -> Path:
    """A path as a message shows it: from the current folder, if it lies in that."""
    path = Path(file)
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
