"""Copy the state of an environment that is plain Python, to go back to it without a replay."""

import io
import pickle
from enum import Enum
from functools import cache
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from gymnasium import Space
from gymnasium.envs.registration import EnvSpec

from flightspec.conformance.core.candidates.worker.environments import layers_of

PLAIN = frozenset((int, float, bool, str, bytes, type(None), tuple, list, dict, set))
UNCHANGING = (type, FunctionType, BuiltinFunctionType, ModuleType, Enum, Space, EnvSpec)
"""A snapshot refers to these, and does not copy them."""
COPIED_PACKAGES = ("builtins", "collections", "functools", "numpy", "random")


class Snapshots:
    """Swaps the attributes of an environment and its wrappers for copies, and back again.

    No code of the candidate's copies anything, and its own attributes are only set aside.
    """

    def __init__(self, env: Any) -> None:
        self._layers = list(layers_of(env))
        self._shared = {id(layer): layer for layer in self._layers}
        self._own: list[dict[str, Any]] = []

    def take(self) -> bytes | None:
        """None if the state holds anything that may not survive a copy."""
        pickler = _Pickler(state := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        pickler.shared = self._shared
        try:
            pickler.dump([vars(layer) for layer in self._layers])
        except Exception:
            return None
        return state.getvalue()

    def restore(self, state: bytes) -> None:
        unpickler = _Unpickler(io.BytesIO(state))
        unpickler.shared = self._shared
        self._own = self._own or [vars(layer) for layer in self._layers]
        self._swap_in(unpickler.load())

    def put_back(self) -> None:
        """Give it its own attributes again, as it needs them for a true reset."""
        self._swap_in(self._own)
        self._own = []

    def _swap_in(self, attributes: list[dict[str, Any]]) -> None:
        for layer, each in zip(self._layers, attributes, strict=False):
            object.__setattr__(layer, "__dict__", each)


class _Pickler(pickle.Pickler):
    shared: dict[int, Any]

    def persistent_id(self, value: Any) -> int | None:
        kind: type = type(value)
        if kind in PLAIN:
            return None
        if id(value) in self.shared or _is_unchanging(kind):
            self.shared[id(value)] = value
            return id(value)
        if not _is_copied_as_data(kind):
            raise pickle.PicklingError(kind)
        return None


class _Unpickler(pickle.Unpickler):
    shared: dict[int, Any]

    def persistent_load(self, key: int) -> Any:
        return self.shared[key]


@cache
def _is_unchanging(kind: type) -> bool:
    return issubclass(kind, UNCHANGING) or kind.__name__ == "cython_function_or_method"


@cache
def _is_copied_as_data(kind: type) -> bool:
    hooks = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__del__")
    is_ordinary = all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in hooks)
    return is_ordinary or kind.__module__.partition(".")[0] in COPIED_PACKAGES
