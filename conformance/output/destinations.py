"""Refuse, before any work is done, an output that would be lost or would destroy something."""

import os
from collections.abc import Iterable
from pathlib import Path

from flightspec.spec import InputError
from flightspec.spec.support.files import read_head

_NEVER_OURS = (".py", ".ipynb", ".js")
_RECORDS = (b"flightspec.record.", b"flight-routing.trace.", b"\x1f\x8b")


def protect(
    inputs: Iterable[Path | str | None],
    outputs: Iterable[Path | None] = (),
    reports: Iterable[Path | None] = (),
) -> None:
    """`--json run*.jsonl` names a file of records, so a report never replaces one."""
    reports = list(reports)
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, (*outputs, *reports)):
        if os.path.realpath(path) in taken:
            raise InputError(f"This command already uses {path}. Write to another file.")
        taken.add(os.path.realpath(path))
        try:
            _require_writable(path)
            if path.is_file() and (held := _what_it_holds(path, path in reports)):
                raise InputError(
                    f"{path} holds {held}, which would be lost. Write to another file."
                )
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def _require_writable(path: Path) -> None:
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if nearest != path and not nearest.is_dir():
        raise InputError(f"Cannot write {path}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {path}: Permission denied.")


def _what_it_holds(path: Path, is_report: bool) -> str | None:
    if path.suffix.lower() in _NEVER_OURS:
        return "code"
    head = read_head(path) if is_report else b""
    return "records" if any(mark in head for mark in _RECORDS) else None
