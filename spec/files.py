"""Users' files, read and written with errors that name them."""

import json
import os
from pathlib import Path
from typing import Any

from flightspec.spec.errors import InputError

MAX_FILE_BYTES = 64 * 2**20


def read_file(path: Path) -> bytes:
    """A user's file, refused if it is larger than any that we read whole."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.")
    return data


def decode(data: bytes) -> str:
    """UTF-8, or the UTF-16 that Windows shells and spreadsheets write."""
    return data.decode(json.detect_encoding(data), errors="replace")


def write_file(path: str | os.PathLike[str], contents: str | bytes) -> None:
    """A kill leaves either the old file or the new one. Links and devices are written through."""
    path = Path(path)
    data = contents.encode(errors="backslashreplace") if isinstance(contents, str) else contents
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(data)
        else:
            partial = path.parent / f".{path.name}.partial"
            partial.write_bytes(data)
            partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_json(path: str | os.PathLike[str], data: Any) -> None:
    write_file(path, json.dumps(data, indent=2, allow_nan=False) + "\n")
