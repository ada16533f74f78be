"""Find what was handed in, and read each submission into an archive that can travel."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from flightspec.conformance.core.archives import MAX_BYTES, TOO_BIG, is_clutter, pack
from flightspec.conformance.core.archives import files_in as files_in
from flightspec.conformance.grading.hashes import sha256
from flightspec.spec import InputError

MAX_STEM = 100


@dataclass(frozen=True)
class SubmissionArchive:
    name: str
    data: bytes
    is_zip: bool
    """A folder travels as a zip."""


def by_name(name: str) -> tuple[str, str]:
    return name.casefold(), name


def list_entries(folder: Path, leave_out: Collection[Path] = ()) -> list[Path]:
    """Every file and folder directly inside, but for clutter and the instructor's own."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: by_name(path.name))
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    return [path for path in paths if not is_clutter(path.name) and path not in leave_out]


def read_archive(path: Path, private: Collection[Path]) -> SubmissionArchive:
    """Raises `InputError` for what may not be handed in, and `OSError` if we cannot read it."""
    real = Path(os.path.realpath(path))
    if real in private:
        raise InputError("This is a link to one of the instructor's files.")
    if real.is_dir():
        # It keeps its name, since it may be a package that imports itself by that name.
        inside = re.sub(r"\W", "_", path.name[:MAX_STEM])
        return SubmissionArchive(path.name, pack(real, private, inside=f"{inside}/"), is_zip=True)
    if not real.is_file():
        raise InputError("This is neither a file nor a folder.")
    if real.stat().st_size > MAX_BYTES:
        raise InputError(f"The file is {TOO_BIG}.")
    return SubmissionArchive(path.name, real.read_bytes(), is_zip=path.suffix.lower() == ".zip")


def file_stem(name: str) -> str:
    """What a submission's output files are called: its own name, if that is safe in any shell."""
    plain = re.sub(r"[^A-Za-z0-9_.-]|^[.-]", "_", name[:MAX_STEM])
    return plain if plain == name else f"{plain}-{sha256(os.fsencode(name))[:8]}"
