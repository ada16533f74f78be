"""Read an instructor's TOML file: a rubric, or the points for agents."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from flightspec.conformance.grading.results import sha256
from flightspec.spec import InputError
from flightspec.spec.support.files import decode, read_file

T = TypeVar("T")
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
