"""Decide whether an output may replace what is there, and keep out a second writer."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from flightspec.spec.errors import InputError
from flightspec.spec.support.files import TextStream, is_stream, read_head, writing_to

FilePath = str | os.PathLike[str]
_HEAD_SIZE = 2**17  # a page names its kind after its style sheet


def _json(name: str) -> str:
    return rf'\{{\s*"format":\s*"flightspec\.{name}\.v\d+"'


def _page(name: str) -> str:
    return rf'(?s)<!doctype html>.*?<p class="brand">flightspec <span>{name}</span>'


class Kind(Enum):
    """What flightspec writes: its name in messages, and how every release has begun such a file."""

    RECORDS = "records", _json("record")
    LAB_EXPORT = "an export for the lab", r'\{\s*"version": "flight-routing[^{]*by flightspec'
    TRACE = "an action trace", r"id,action\ns\d{7,}_t00,"
    PIN = "a pinned run", _json("run")
    SAVED_OUTPUTS = "saved outputs", _json("outputs")
    SCRIPT = "a saved script", _json("script")
    REPRODUCER = "a reproducer", r"# Reproduces a failure\. Run it from the folder"
    WEIGHTS = "trained weights", _json("weights")
    # A network that a user wrote has our format, but does not open with its digest.
    NETWORK = "a built network", r'\{"digest":"\w{64}","format":"flightspec\.network\.'
    HISTORY = "a manifest of flight history", _json("history")
    CHECK_REPORT = "a report of `check`", _json("checks?")
    DIFF_REPORT = "a report of `diff`", _json("(diff|distribution)")
    VERIFY_REPORT = "a report of `verify`", _json("verification")
    COMPARE_REPORT = "a report of `compare`", _json("comparison")
    CALIBRATE_REPORT = "a report of `calibrate`", _json("calibration")
    CHECK_PAGE = "a page of `check`", _page("check")
    DIFF_PAGE = "a page of `diff`", _page("diff")
    VERIFY_PAGE = "a page of `verify`", _page("verify")
    COMPARE_PAGE = "a page of `compare`", _page("compare")
    REPLAY_PAGE = "a page of `replay`", _page("replay")
    HANDOUT_PAGE = "a handout's page", _page("handout")
    GRADES = "a gradebook", _json("grades")
    AUTOGRADER = "an autograder", r"(?s)zip of\n(?=.*^autograder\.json$)(?=.*^run_autograder$)"

    def __init__(self, title: str, opening: str) -> None:
        self.title, self.opening = title, opening


def protect(
    *outputs: tuple[FilePath | None, Kind | str | None],
    inputs: Iterable[FilePath | None] = (),
    force: bool = False,
    remedy: str = "Write somewhere else, or add --force (in Python, force=True) to replace it.",
) -> None:
    """Raise `InputError` unless each output can be written without loss. Call it before the work.

    An output replaces only an empty file or an earlier output of its own kind.

    Args:
        outputs: Each is a path, or None if it was not asked for, and a kind. Where the content
            cannot tell the kind, that is a suffix such as `.gif`. A kind of None replaces nothing.
        inputs: The files that the command reads, which not even `force` replaces.
        force: Whether to replace a file of any kind.
        remedy: What a refusal tells the user to do.
    """
    taken = {os.path.realpath(path) for path in inputs if path}
    for path, kind in ((Path(path), kind) for path, kind in outputs if path is not None):
        with writing_to(path):
            if is_stream(path):
                continue
            if os.path.realpath(path) in taken:
                raise InputError(f"This command already uses {path}. Write to another file.")
            taken.add(os.path.realpath(path))
            _require_writable(path)
            if force or not path.exists() or _is_empty(path):
                continue
            held = kind_of(path)
        if (held or path.suffix.lower()) != kind:
            what = f"holds {held.title}" if held else "is not an earlier output of this command"
            raise InputError(f"{path} {what}, and would be lost. {remedy}")


def kind_of(path: Path) -> Kind | None:
    """Which of our outputs the file is, if it is one."""
    opening = opening_of(path) if path.is_file() else ""
    return next((kind for kind in Kind if re.match(kind.opening, opening, re.MULTILINE)), None)


def opening_of(path: Path, size: int = _HEAD_SIZE) -> str:
    """The start of a file's text, even if it is gzipped and cut short. Of a zip, its names."""
    if read_head(path).startswith(b"PK"):
        names = []
        with suppress(BadZipFile, NotImplementedError, ValueError), ZipFile(path) as packed:
            names = packed.namelist()
        return "\n".join(["zip of", *names])
    with path.open("rb") as file:
        return TextStream(file).read(size).lstrip()


def _is_empty(path: Path) -> bool:
    """Whether the file has no text at all, gzipped or not."""
    with path.open("rb") as file:
        text = TextStream(file)
        return not text.read(1) and not text.damage


def _require_writable(path: Path) -> None:
    nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if nearest != path and not nearest.is_dir():
        raise InputError(f"Cannot write {path}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"Cannot write {path}: Permission denied.")


@contextmanager
def sole_writer(
    path: Path,
    lock_file: Path | None = None,
    announce: Callable[[str], None] = lambda message: None,
    patience: float | None = 0,
) -> Iterator[None]:
    """Keep other runs from writing to the file or folder `path`, under any name, meanwhile.

    Args:
        path: What is written.
        lock_file: The lock. By default, a hidden file beside `path`, which goes when the run ends.
        announce: Is told when this run has to wait for another.
        patience: The seconds to wait before this run is refused, or None to wait for ever.
    """
    import filelock  # it loads asyncio, which most commands do without

    def take(lock: filelock.BaseFileLock, advice: str = "") -> filelock.BaseFileLock:
        busy = f"Another run is writing to {path}."
        with suppress(filelock.Timeout):
            lock.acquire(blocking=False)
            return lock
        announce(f"{busy} Waiting for it to end.{advice}")
        with suppress(filelock.Timeout):
            lock.acquire(-1 if patience is None else patience, poll_interval=0.005)
            return lock
        raise InputError(f"{busy} Wait for it to end, or write somewhere else.{advice}")

    if is_stream(path):
        yield
        return
    real = Path(os.path.realpath(path))
    name = lock_file or real.with_name(f".{real.name}.lock")
    with writing_to(path):
        name.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = take(filelock.FileLock(name))
        except (OSError, NotImplementedError):  # the file system has no locks, so a file is one
            marker = f"{name}-held"
            lock = take(filelock.SoftFileLock(marker), f" If it was killed, delete {marker}.")
    try:
        yield
    finally:
        if lock_file is None:
            with suppress(OSError):
                name.unlink()
        lock.release()
