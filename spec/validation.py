"""Read a user's JSON file, and explain where it breaks its schema."""

import json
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


def read_json_file(path: Path, schema: Any) -> Any:
    data = read_file(path)
    try:
        value = json.loads(data)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if problem := schema_problem(value, schema):
        raise InputError(f"{path}: {problem}.")
    return value


def schema_problem(value: Any, schema: Any) -> str | None:
    """Where and how a value breaks a schema, if it does."""
    import jsonschema  # slow to import, and most runs of the engines never need it

    error = jsonschema.exceptions.best_match(
        jsonschema.Draft202012Validator(schema).iter_errors(value)
    )
    if error is None:
        return None
    message = error.message if len(error.message) < 300 else f"…{error.message[-200:]}"
    return f"{error.json_path.removeprefix('$').removeprefix('.') or 'top level'}: {message}"
