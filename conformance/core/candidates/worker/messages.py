"""Put a candidate's values and exceptions into messages, and read the judge's."""

import binascii
import functools
import importlib
import json
import os
import traceback
from collections import UserDict
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

Message = dict[str, Any]
SEQUENCES = (tuple, list)
ATOMS = (int, float, str, type(None), np.generic)
OUR_FILES = (
    f"{Path(__file__).parent}{os.sep}",
    "<probes>",
    "<frozen importlib",
    importlib.__file__,
)
"""How the file of a frame begins, if that frame is not the candidate's."""


def tag(value: Any) -> Any:
    """Describe a value that JSON has no form for."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        data = binascii.b2a_base64(value.tobytes(), newline=False).decode()
        return {"$packed": (data, dtype_code(value.dtype), *value.shape)}
    if type(value) is UserDict:
        return value.data
    if isinstance(value, np.float32 | np.float16):
        return {"$type": "scalar", "dtype": value.dtype.str, "data": value.item()}
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if (converted := as_numpy(value)) is not value:
        return converted
    return {"$type": "object", "name": type(value).__name__}


@functools.cache
def dtype_code(dtype: np.dtype[Any]) -> str:
    return dtype.str


def as_numpy(value: Any) -> Any:
    """Another library's array, such as JAX's or PyTorch's, as NumPy's array or scalar."""
    if isinstance(value, np.ndarray | np.generic) or not hasattr(type(value), "__array__"):
        return value
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    return array[()] if array.dtype.kind in "biuf" else value


def untag(value: Message) -> Any:
    if "$packed" in value:
        data, dtype, *shape = value["$packed"]
        return np.ndarray(shape, dtype, bytearray(binascii.a2b_base64(data)))
    if value.get("$type") not in ("array", "scalar"):
        return value
    array = np.array(value["data"], dtype=value["dtype"])
    return array.reshape(value["shape"]) if value["$type"] == "array" else array[()]


to_json = json.JSONEncoder(default=tag, separators=(",", ":")).encode
decode = json.JSONDecoder(object_hook=untag).decode


def encode(value: Any) -> str:
    try:
        return to_json(value)
    except TypeError:
        return to_json(with_text_keys(value))


def with_text_keys(value: Any) -> Any:
    """The value with keys that JSON can write. An object's text may be its address, so it goes."""
    if isinstance(value, Mapping):
        kept = (key for key in value if isinstance(key, (*ATOMS, tuple, bytes, Enum)))
        return {str(key): with_text_keys(value[key]) for key in kept}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return with_text_keys(value.tolist())
    return list(map(with_text_keys, value)) if isinstance(value, SEQUENCES) else value


def is_candidates(file: str) -> bool:
    return not file.startswith(OUR_FILES)


def describe_error(error: BaseException) -> Message:
    """The exception with the candidate's own frames only."""
    summary = traceback.TracebackException.from_exception(error, lookup_lines=False)
    summary.stack[:] = [frame for frame in summary.stack if is_candidates(frame.filename)]
    frames = [[frame.filename, frame.lineno] for frame in summary.stack[-50:]]
    if isinstance(error, SyntaxError):
        frames.append([error.filename, error.lineno])
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    return {
        "type": type(error).__name__,
        "bases": [kind.__name__ for kind in type(error).__mro__[1:]],
        "message": str(summary)[:2000],
        "traceback": "".join(summary.format())[-8000:],
        "frames": frames,
        "module": missing
        if isinstance(missing, str) and missing.replace(".", "_").isidentifier()
        else "",
    }


def attempt(action: Callable[..., Any], *args: Any) -> Message:
    try:
        return {"value": action(*args)}
    except BaseException as error:  # SystemExit is the candidate's mistake too
        return {"error": describe_error(error)}
