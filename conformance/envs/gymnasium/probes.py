"""Probes for any Gymnasium environment. They run in the worker, and import none of ours."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np


def state(env: Any) -> dict[str, str] | None:
    """The innermost part of the latest observation that its space does not contain, if any."""
    with warnings.catch_warnings(action="ignore"):
        return _outside(env.returned["observation"], env.observation_space, "observation")


def _outside(value: Any, space: Any, path: str) -> dict[str, str] | None:
    if space.contains(value):
        return None
    parts, inner = getattr(space, "spaces", None), []
    if isinstance(parts, Mapping) and isinstance(value, Mapping) and parts.keys() == value.keys():
        inner = [(value[key], part, f"{path}[{key!r}]") for key, part in parts.items()]
    elif type(space).__name__ == "Tuple" and isinstance(value, tuple) and len(value) == len(space):
        inner = [(value[index], part, f"{path}[{index}]") for index, part in enumerate(space)]
    if found := next(filter(None, (_outside(*part) for part in inner)), None):
        return found
    if not isinstance(value, np.ndarray):
        shown = f"a dict of {list(value)}" if isinstance(value, Mapping) else repr(value)
        return {"path": path, "value": shown[:200], "space": repr(space)[:200]}
    if (
        hasattr(space, "low")
        and value.shape == space.shape
        and np.can_cast(value.dtype, space.dtype)
    ):
        at = tuple(np.argwhere(~((value >= space.low) & (value <= space.high)))[0].tolist())
        bounds = f"[{space.low[at].item()}, {space.high[at].item()}]"
        path += "".join(f"[{index}]" for index in at)
        return {"path": path, "value": str(value[at].item()), "space": bounds}
    shown = f"an array of {value.dtype} with shape {value.shape}"
    shown += f", {value.tolist()}" if value.size < 10 else ""
    return {"path": path, "value": shown, "space": repr(space)[:200]}


def has_mask_method(env: Any) -> bool:
    return callable(getattr(env, "action_masks", None))


def is_nondeterministic(env: Any) -> bool:
    """Whether its registration says that no seed decides its episodes."""
    return bool(getattr(getattr(env.innermost, "spec", None), "nondeterministic", False))


def space_classes(env: Any) -> dict[str, list[str]]:
    """The module and name of each class along the bases of the two spaces."""
    return {
        name: [f"{k.__module__}.{k.__name__}" for k in type(getattr(env, name, None)).__mro__]
        for name in ("action_space", "observation_space")
    }
