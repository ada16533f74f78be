"""Read an instructor's own files: the TOML of a rubric or of points, a salt, and seeds."""

import re
import tomllib
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from flightspec.conformance.grading.results import sha256
from flightspec.spec import InputError
from flightspec.spec.support.files import decode, read_file, read_head
from flightspec.spec.support.words import did_you_mean

T = TypeVar("T")
MAX_SEEDS = 10_000
ADVICE = 'Put text and rule ids in straight "quotes". Write points as 7 or 7.5.'


def read_toml(path: str | Path, build: Callable[[dict[str, Any], str], T]) -> T:
    """What `build` makes of the file's entries and its hash. Each error names the file."""
    data = read_file(path)
    text = decode(data, path).replace("\xa0", " ")  # as pasted from a web page
    lines = re.split(r"\r\n?|\n", text)
    try:
        return build(tomllib.loads("\n".join(lines)), sha256(data))
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+)", str(error))
        line = f"\n  {lines[int(found[1]) - 1].strip():.100}" if found else ""
        raise InputError(f"{path}: it is not TOML: {error}{line}\n{ADVICE}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None


def require_known_keys(entries: dict[str, Any], known: Collection[str]) -> None:
    """Refuse the first key of a table that is not among the `known` ones."""
    for key in entries:
        if key not in known:
            hint = did_you_mean(key[:60], known) or f" The keys here are {', '.join(known)}."
            raise InputError(f"There is no key {key!r:.60}.{hint}")


def read_salt(path: str | Path) -> str:
    # A salt may be random bytes, and must go on giving the same seeds.
    lines = decode(read_file(path), errors="replace").strip().splitlines()
    if len(lines) != 1:
        raise InputError(f"{path} must hold the salt on one line, and has {len(lines)} lines.")
    return lines[0]


def read_seeds(path: str | Path) -> tuple[int, ...]:
    """One whole number a line, with `#` comments."""
    if read_head(path).startswith(b"PK\x03\x04"):
        raise InputError(f"{path} is a spreadsheet workbook. Save it as CSV or text.")
    lines: dict[int, int] = {}
    for number, line in enumerate(decode(read_file(path), path).splitlines(), start=1):
        cell = line.partition("#")[0].strip().strip("\"',; \t")
        if not cell or (not lines and cell.lower() in ("seed", "seeds")):
            continue
        if not (whole := re.fullmatch(r"([0-9]{1,19})(\.0)?", cell)):
            raise InputError(f"{path}, line {number}: {cell!r:.60} is not one whole number from 0.")
        if (first := lines.setdefault(int(whole[1]), number)) != number:
            raise InputError(f"{path}: lines {first} and {number} hold the same seed.")
        if len(lines) > MAX_SEEDS:
            raise InputError(f"{path} has more than the limit of {MAX_SEEDS:,} seeds.")
    if not lines:
        raise InputError(f"{path} has no seeds. Write one whole number a line.")
    return tuple(lines)
