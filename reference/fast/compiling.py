"""How the kernel is compiled, and when a copy on disk may stand in for it."""

import hashlib
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from flightspec.reference.flight4d import constants
from flightspec.reference.flight4d.constants import SPEC

Function = TypeVar("Function", bound=Callable[..., Any])

# The kernel allocates nothing, so it needs no reference counts (`_nrt`). There is no `fastmath`,
# since each operation must round as it does in the reference.
OPTIONS = {"error_model": "numpy", "_nrt": False}
SPEC_FILES = ("constants.toml", "formulas.toml", "clearances.toml", "spaces.toml")


def compiled(function: Function) -> Function:
    """Mark a function that compiled code calls."""
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    # Numba notices changes only in the function's own file. It names the cache after the
    # function, so a name that holds the fingerprint covers the other files and the spec.
    function.__qualname__ += f"_{fingerprint()}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS)(function))
    except RuntimeError:
        warnings.warn(
            "Numba has no folder that it can write to, so the fast engine is compiled at every "
            "start. Set NUMBA_CACHE_DIR to a writable folder.",
            stacklevel=1,
        )
        return cast(Function, numba.njit(nogil=True, **OPTIONS)(function))


@cache
def fingerprint() -> str:
    """A digest of everything that is compiled in: the spec's numbers, and the source."""
    digest = hashlib.sha256(repr([SPEC.file(name) for name in SPEC_FILES]).encode())
    digest.update(repr([formula.expanded for formula in SPEC.formulas.values()]).encode())
    for path in [Path(constants.__file__), *sorted(Path(__file__).parent.glob("*.py"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
