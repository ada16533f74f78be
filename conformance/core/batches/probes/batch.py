"""Drive a Gymnasium `VectorEnv` and a Stable-Baselines3 `VecEnv` in one way."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

if "__file__" in globals():
    from flightspec.conformance.core.batches.probes.lanes import (
        AUTORESET_MODES,
        SAME_STEP,
        BatchError,
        has_lanes,
        layout_of,
        split_by_layout,
        stack_by_layout,
    )


def parameters_of(factory: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(factory).parameters
    except (TypeError, ValueError):
        return {}


def size_argument(factory: Any) -> str:
    """Stable-Baselines3's own helpers call it `n_envs`."""
    names = parameters_of(factory)
    return "n_envs" if "n_envs" in names and "num_envs" not in names else "num_envs"


def as_plain_data(value: Any) -> Any:
    """A copy in dicts, lists, tuples and numeric arrays, as far as it can be."""
    if isinstance(value, np.ndarray):
        return value.copy() if value.dtype.kind in "biuf" else as_plain_data(value.tolist())
    if isinstance(value, Mapping):
        return {key: as_plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [as_plain_data(item) for item in value]
        if hasattr(value, "_fields"):
            return type(value)(*items)
        return items if isinstance(value, list) else tuple(items)
    if hasattr(type(value), "__array__") and not isinstance(value, np.generic):
        return np.array(value.detach().cpu() if hasattr(value, "detach") else value)[()]
    return value


class BatchDriver:
    """One vector environment. `reset` and `step` give what it returned, by name and uncopied."""

    def __init__(
        self, factory: Callable[..., Any], kwargs: Mapping[str, Any], count: int, mode: str | None
    ) -> None:
        """`mode` is the autoreset mode to ask for, if not the default."""
        self.env = _construct_batch(factory, {**kwargs, size_argument(factory): count}, mode)
        self.count, self.innermost = count, getattr(self.env, "unwrapped", self.env)
        self.is_vec_env = hasattr(self.env, "step_wait") and not hasattr(
            self.env, "single_action_space"
        )
        self.in_subprocesses = hasattr(self.innermost, "processes")
        self.declared_mode = SAME_STEP if self.is_vec_env else declared_mode(self.env)
        prefix = "" if self.is_vec_env else "single_"
        self.action_space = getattr(self.env, f"{prefix}action_space", None)
        self.observation_space = getattr(self.env, f"{prefix}observation_space", None)
        self.action_layout = layout_of(self.action_space)
        self.observation_layout = layout_of(self.observation_space)
        self._methods: dict[str, Callable[..., Any] | None] = {}
        self._unwrapped: dict[str, Any] = {}
        if self.innermost is not self.env and not self.is_vec_env:
            self.innermost.step = partial(_noting_reward, self.innermost.step, self._unwrapped)

    def reset(self, seed: Any, options: Any = None, lanes: Any = None) -> dict[str, Any]:
        """`lanes` is a mask of those to reset, if not all."""
        if lanes is not None:
            options = {**(options or {}), "reset_mask": np.array(lanes, bool)}
        if self.is_vec_env:
            if seed is not None:
                self.env.seed(seed)
            if options:
                self.env.set_options(options)
            seen = self.env.reset()
            returned = {"observation": seen, "info": as_plain_data(self._reset_infos())}
        else:
            given = {k: v for k, v in (("seed", seed), ("options", options)) if v is not None}
            returned = _by_name(self.env.reset(**given), "reset", "observation", "info")
        return returned | {"mask": self._masks()}

    def stack(self, actions: Sequence[Any]) -> Any:
        return stack_by_layout(actions, self.action_layout)

    def step(self, actions: Any) -> dict[str, Any]:
        if self.is_vec_env:
            before = [(info, repr(info) if info else "") for info in self._reset_infos()]
            names = ["observation", "reward", "done", "info"]
            returned = _by_name(self.env.step(actions), "step", *names)
            returned["reset_infos"] = [
                None if info is old and (repr(info) if info else "") == was else as_plain_data(info)
                for info, (old, was) in zip(self._reset_infos(), before, strict=True)
            ]
        else:
            names = ["observation", "reward", "terminated", "truncated", "info"]
            returned = _by_name(self.env.step(actions), "step", *names) | self._unwrapped
        return returned | {"mask": self._masks()}

    def copy_of(self, returned: Mapping[str, Any]) -> dict[str, Any]:
        """Plain data, in which a dense `final_obs` of a nested space is one value a lane."""
        copied: dict[str, Any] = as_plain_data(returned)
        final = copied["info"].get("final_obs") if isinstance(copied["info"], dict) else None
        if isinstance(final, dict | tuple) and "parts" in (self.observation_layout or {}):
            rows = split_by_layout(final, self.observation_layout, self.count, "final_obs")
            copied["info"]["final_obs"] = rows
        return copied

    def method(self, name: str) -> Callable[..., Any] | None:
        """The batch's own method of that name, or else one that calls each lane's."""
        if name not in self._methods:
            self._methods[name] = self._find_method(name)
        return self._methods[name]

    def close(self) -> None:
        with suppress(Exception):
            self.env.close()

    def _masks(self) -> Any:
        return method() if (method := self.method("action_masks")) else None

    def _reset_infos(self) -> list[Any]:
        infos: Any = getattr(self.innermost, "reset_infos", None)
        return list(infos) if has_lanes(infos, self.count) else [{}] * self.count

    def _find_method(self, name: str) -> Callable[..., Any] | None:
        for holder in (self.env, self.innermost):
            if callable(own := getattr(holder, name, None)):
                return own  # type: ignore[no-any-return]
        call = getattr(self.innermost, "env_method" if self.is_vec_env else "call", None)
        if call is None:
            return None
        try:  # an error in a subprocess would end it, so Gymnasium's own lanes are asked first
            found = all(call("has_wrapper_attr", name))
        except Exception:
            found = not self.in_subprocesses and _answers(call, name)
        return (lambda *args: call(name, *args)) if found else None


def _noting_reward(step: Callable[[Any], Any], notes: dict[str, Any], actions: Any) -> Any:
    """Keep a batch's rewards as they are before its wrappers shift or clip them."""
    returned = step(actions)
    with suppress(LookupError, TypeError):
        notes["unwrapped_reward"] = as_plain_data(returned[1])
    return returned


def _answers(call: Callable[..., Any], name: str) -> bool:
    try:
        return call(name) is not None
    except (AttributeError, LookupError) as error:
        return getattr(error, "name", None) not in (None, name)  # it wants a reset first
    except Exception as error:
        return not isinstance(error, NotImplementedError)


def _construct_batch(factory: Callable[..., Any], kwargs: dict[str, Any], mode: str | None) -> Any:
    if mode is None:
        return factory(**kwargs)
    try:
        import gymnasium

        return factory(**kwargs, autoreset_mode=gymnasium.vector.AutoresetMode(mode))
    except Exception:
        return factory(**kwargs, autoreset_mode=mode)


def declared_mode(env: Any) -> str | None:
    declared = (getattr(env, "metadata", None) or {}).get("autoreset_mode")
    word = str(getattr(declared, "value", declared)).lower().replace("_", "").replace("-", "")
    return next((mode for mode in AUTORESET_MODES if mode.lower() == word), None)


def _by_name(returned: Any, call: str, *names: str) -> dict[str, Any]:
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        raise BatchError(f"{call}() did not return ({', '.join(names)})")
    return dict(zip(names, returned, strict=True))
