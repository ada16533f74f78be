"""Refuse, before any work is done, an output that would be lost or would destroy something."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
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


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Refuse a second run that would write to `path`, under any name, while this one does."""
    from filelock import FileLock, Timeout  # it loads asyncio, which most commands do without

    real = Path(os.path.realpath(path))
    lock = FileLock(real.parent / f".{real.name}.lock", timeout=0)
    try:
        if real.is_file() or not path.exists():  # a device or a pipe has nothing to lose
            real.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing {path}. Wait for it to end, or write to another file."
        ) from None
    except (OSError, NotImplementedError):
        pass  # no lock can be had in this folder, and the write itself will say if it fails
    try:
        yield
    finally:
        if lock.is_locked:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()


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
