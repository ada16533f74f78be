"""Folders into zips, so that they can travel, and untrusted zips into folders."""

import errno
import io
import os
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from flightspec.spec import InputError

MAX_BYTES = 256 * 2**20
MAX_FILES = 10_000
MAX_DOWNLOAD_FILES = 200_000
DOWNLOAD_GROWTH = 20  # times its own size
TOO_BIG = f"past the limit of {MAX_BYTES // 2**20} MiB or {MAX_FILES:,} files"
CLUTTER = {
    *("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini", ".git", "node_modules"),
    *("__pycache__", ".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".ruff_cache"),
}
_BAD_NAME = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL)
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError)
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
MAX_DEPTH = 50
WINDOWS = os.name == "nt"


def is_clutter(name: str) -> bool:
    """Left behind by an operating system or a tool."""
    return name in CLUTTER or name.startswith(("._", "~$", ".~lock."))


def pack(
    folder: Path, leave_out: Collection[Path] = (), inside: str = "", follow_links: bool = False
) -> bytes:
    """A zip whose bytes depend only on the files' names and contents."""
    paths = walk(folder, leave_out, follow_links)
    files = ((inside + path.relative_to(folder).as_posix(), path) for path in paths)
    return pack_files(files, f"The folder {folder.name}")


def pack_files(files: Iterable[tuple[str, Path]], called: str) -> bytes:
    """A zip of these files, each under the name beside it. An error says `called` of the whole."""
    packed, size = io.BytesIO(), 0
    with zipfile.ZipFile(packed, "w") as archive:
        for number, (name, path) in enumerate(files, start=1):
            size += path.stat().st_size
            if size > MAX_BYTES or number > MAX_FILES:
                raise InputError(f"{called} is {TOO_BIG}.")
            entry = zipfile.ZipInfo(os.fsencode(name).decode(errors="replace"))
            entry.create_system = 3  # as on Unix, wherever it is packed
            archive.writestr(entry, path.read_bytes())
    return packed.getvalue()


def zip_files(files: dict[str, bytes]) -> bytes:
    """A compressed zip of these contents, by name, in which scripts are executable."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the mode counts
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def walk(
    folder: Path, leave_out: Collection[Path], follow_links: bool, depth: int = 0
) -> Iterator[Path]:
    """List a folder's files in order, without clutter and without the real paths to `leave_out`."""
    if depth > MAX_DEPTH:
        raise InputError(f"Folders are nested more than {MAX_DEPTH} deep.")
    for path in sorted(folder.iterdir()):
        if is_clutter(path.name) or (path / "pyvenv.cfg").exists():
            continue
        if path.is_symlink() and not follow_links:
            raise InputError(f"{path.name!r} is a link. Hand in the file itself.")
        if Path(os.path.realpath(path)) in leave_out:
            continue
        if path.is_dir():
            yield from walk(path, leave_out, follow_links, depth + 1)
        elif path.is_file():
            yield path


def unpack(data: bytes, into: Path) -> None:
    """Raises `InputError`, before writing anything, for a zip that is not safe to unpack."""
    _unpack(io.BytesIO(data), into, MAX_BYTES, MAX_FILES, is_submission=True)


def unpack_submission(data: bytes, into: Path, recognises: Callable[[Path], bool]) -> None:
    """Unpack a zip, and then any zip in it, until `recognises` says that the files are the work.

    Course sites put each student's zip in a folder, and students zip their zips.
    """
    unpack(data, into)
    for _ in range(2):
        zips = files_in(into, ".zip")
        if len(zips) == 1 and not recognises(into):
            data = zips[0].read_bytes()
            shutil.rmtree(into)
            unpack(data, into)


def unpack_download(path: Path, into: Path) -> None:
    """Unpack a whole class's zip. One student's link must not stop it, and becomes a plain file."""
    try:
        most = max(MAX_BYTES, DOWNLOAD_GROWTH * path.stat().st_size)
        _unpack(path, into, most, MAX_DOWNLOAD_FILES, is_submission=False)
    except OSError as error:
        raise InputError(f"Cannot unpack {path}: {error.strerror}.") from None


def _unpack(
    file: Path | io.BytesIO, into: Path, most_bytes: int, most_files: int, is_submission: bool
) -> None:
    into.mkdir(parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            # zipfile reads no more of an entry than it declares.
            if len(entries) > most_files or sum(e.file_size for e in entries) > most_bytes:
                limit = f"{most_bytes // 2**20} MiB or {most_files:,} files"
                raise InputError(f"The zip unpacks past the limit of {limit}.")
            for entry, parts in [(entry, _safe_parts(entry, is_submission)) for entry in entries]:
                is_file = parts and not entry.filename.endswith(("/", "\\"))
                if is_file and not any(map(is_clutter, parts)):
                    _extract(archive, entry, into.joinpath(*parts))
    except InputError:
        raise
    except (*_DAMAGED, ValueError) as error:
        raise InputError(f"This is not a zip that can be read ({error}). Zip it again.") from None


def _name_of(entry: zipfile.ZipInfo) -> str:
    """An entry's name. Many programs write UTF-8 without the flag that says so."""
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            return entry.filename.encode("cp437").decode()
    return entry.filename


def _safe_parts(entry: zipfile.ZipInfo, is_submission: bool) -> tuple[str, ...]:
    path, name = PureWindowsPath(_name_of(entry)), f"{entry.filename!r:.200}"
    parts = tuple(part for part in re.split(r"[/\\]", _name_of(entry)) if part not in ("", "."))
    has_drive = any(PureWindowsPath(part).drive for part in parts)
    # In a whole class's zip, `Q: notes.txt` is only one student's odd name.
    if path.root or ".." in parts or (has_drive and is_submission):
        raise InputError(f"The zip's entry {name} would escape its folder.")
    if len(parts) > MAX_DEPTH:
        raise InputError(f"Folders are nested more than {MAX_DEPTH} deep.")
    if is_submission and stat.S_ISLNK(entry.external_attr >> 16):
        raise InputError(f"The zip's entry {name} is a link. Zip the file itself.")
    if entry.flag_bits & _ENCRYPTED:
        raise InputError("The zip has a password. Zip it again without one.")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile unpacks the other kinds without a bound on memory.
        raise InputError("The zip has an unusual compression. Zip it again with plain Deflate.")
    return tuple(map(_for_windows, parts)) if WINDOWS else parts


def _for_windows(name: str) -> str:
    """The name with what Windows forbids in one spelt out, as `%3F` for `?`."""
    device = r"^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))."
    forbidden = rf'[<>:"|?*\x00-\x1f]|[. ]$|{device}'
    return re.sub(forbidden, lambda found: f"%{ord(found[0]):02X}", name, flags=re.IGNORECASE)


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
    except OSError as error:
        if error.errno not in _BAD_NAME:
            raise  # such as a full disk, which is not the student's doing
        name = f"{entry.filename!r:.200}"
        raise InputError(f"The zip's entry {name} cannot be a file: {error.strerror}.") from None


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """The files with one of these endings, in any letter case, shallowest first."""
    found = [path for path in folder.rglob("*") if path.name.lower().endswith(suffixes)]
    return sorted(filter(Path.is_file, found), key=lambda path: (len(path.parts), path))
