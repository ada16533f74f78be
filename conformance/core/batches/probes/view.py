"""Recognise a vector environment, present one lane as a single environment, and play batches."""

import functools
import inspect
import multiprocessing
import pickle
import sys
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

if "__file__" in globals():
    from flightspec.conformance.core.batches.probes.batch import (
        BatchDriver,
        as_plain_data,
        parameters_of,
        size_argument,
    )
    from flightspec.conformance.core.batches.probes.lanes import (
        DISABLED,
        NEXT_STEP,
        SAME_STEP,
        LaneResult,
        has_lanes,
        layout_of,
        read_lanes,
    )
    from flightspec.conformance.core.candidates.worker.environments import find_mask
    from flightspec.conformance.core.candidates.worker.spaces import cast

if TYPE_CHECKING:
    arguments: dict[str, Any] = {}  # the user's `--set`, which the worker supplies

SINGLE_ENV = "single-env"
"""What a vector candidate lacks, by which the judge knows it."""
WATCHED_CALLS = 3
LIBRARIES = ("numpy", "gymnasium", "stable_baselines3")
_REPEATED: dict[str, Any] = {}


def adapt(target: Any) -> Any:
    """A class of single environments in place of a vector one. Anything else is left alone."""
    # A lane that is a process would else import these anew, where the fork server starts it.
    if sys.platform != "win32":
        multiprocessing.set_forkserver_preload([name for name in LIBRARIES if name in sys.modules])
    if (found := _vector_factory(target)) is None:
        return target
    factory, kind = found
    parameters = parameters_of(factory)
    open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    if size_argument(factory) not in parameters and not open_ended:
        raise ImportError(
            "it is a vector environment that takes no num_envs. Name a function that builds one, "
            "such as `def make(num_envs, **kwargs)`."
        )
    lacks = ["python", SINGLE_ENV, *getattr(target, "flightspec_lacks", ())]
    if hasattr(kind, "step_wait") and hasattr(kind, "env_method"):  # `done` hides the second
        lacks.append("both-flags")
    if not open_ended and parameters.keys() <= {size_argument(factory), "autoreset_mode"}:
        lacks.append("arguments")
    members = {"factory": staticmethod(factory), "flightspec_lacks": lacks}
    return type("OneLane", (OneLane,), members)


def _is_vector_class(kind: Any) -> bool:
    bases = {base.__name__ for base in getattr(kind, "__mro__", ())}
    return not bases.isdisjoint({"VectorEnv", "VecEnv"})


def _is_batch(env: Any) -> bool:
    return _is_vector_class(type(env)) or hasattr(env, "single_action_space")


def _vector_factory(target: Any) -> tuple[Any, Any] | None:
    """What builds the batches that `target` means, if it means any, and their class if known."""
    spec = target.args[0] if isinstance(target, functools.partial) and target.args else None
    if hasattr(spec, "vector_entry_point") and target.func.__name__ == "make":
        return _registered_vector_factory(spec)
    if _is_vector_class(target):
        return target, target
    parameters = parameters_of(target)
    named = size_argument(target) in parameters
    if inspect.isclass(target):
        may_be = named and all(base.__name__ != "Env" for base in target.__mro__)
    else:
        may_be = named or any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    if not may_be:
        return None
    try:
        env = target(**{**arguments, size_argument(target): 1})
    except Exception:  # a play will meet it again, and report it
        return (target, None) if named else None
    with suppress(Exception):
        env.close()
    return (target, type(env)) if _is_batch(env) else None


def _registered_vector_factory(spec: Any) -> tuple[Any, Any] | None:
    """An id's `entry_point` decides, whatever `vector_entry_point` it has beside that."""
    from gymnasium.envs.registration import load_env_creator

    entry = spec.entry_point
    try:
        creator = load_env_creator(entry) if isinstance(entry, str) else entry
    except Exception:  # the constructor will meet it again, and report it
        return None
    factory = functools.partial(creator, **spec.kwargs)
    if _is_vector_class(creator):
        return factory, creator
    return _vector_factory(factory) if size_argument(creator) in parameters_of(creator) else None


class OneLane:
    """A batch of one lane, as a single environment that shows only its outputs and methods."""

    factory: Callable[..., Any]
    reward_space = None
    mode: str | None = None
    """The mode to ask for. A same-step autoreset hides an episode's last mask, so it comes last."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs
        self._open()
        if self._driver.declared_mode == SAME_STEP and not self._driver.is_vec_env:
            self._leave_same_step()
        self.action_space = self._driver.action_space
        self.observation_space = self._driver.observation_space
        holders = (self._driver.innermost, *getattr(self._driver.innermost, "envs", ()))
        self.spec = next(filter(None, (getattr(each, "spec", None) for each in holders)), None)
        self._mask: Any = None
        self._mask_is_tail = False
        self._begun: LaneResult | None = None
        """The start of the episode that an autoreset has begun."""
        self._watched: WatchedBatch | None = None
        self._batches: dict[tuple[int, str | None], WatchedBatch] = {}
        """Those that are open, by size and mode."""

    def _open(self) -> None:
        self._driver = BatchDriver(self.factory, self._kwargs, 1, self.mode)
        self._close, self._spoilt = weakref.finalize(self, self._driver.close), False

    def _leave_same_step(self) -> None:
        for mode in (NEXT_STEP, DISABLED):
            with suppress(Exception):
                other = BatchDriver(self.factory, self._kwargs, 1, mode)
                other.close()
                if other.declared_mode == mode:
                    type(self).mode = mode
                    self._close()
                    self._open()
                    return

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if self._spoilt:
            self._close()
            self._open()
        lane, self._begun = self._begun, None
        if lane is None or lane.info is None or seed is not None or options:
            lane = self._read(self._driver.reset(seed, options))
        self._mask = lane.mask
        self._mask_is_tail = np.array_equal(self._tail(lane.observation), lane.mask)
        return lane.observation, lane.info

    def step(self, action: Any) -> tuple[Any, ...]:
        self._spoilt = self._driver.in_subprocesses  # which an exception ends
        lane = self._read(self._driver.step(self._driver.stack([action])))
        self._spoilt, self._begun = False, None
        seen, info, mask = lane.observation, lane.info, lane.mask
        if lane.ended and (self._driver.declared_mode or self.mode) == SAME_STEP:
            self._begun = lane
            seen = seen if lane.final_observation is None else lane.final_observation
            info = info if lane.final_info is None else lane.final_info
            mask = self._tail(seen) if self._mask_is_tail else self._mask
            mask = mask if (shown := find_mask(seen, info)) is None else shown
        self._mask = mask
        return seen, lane.reward, lane.terminated, lane.truncated, info

    def close(self) -> None:
        self._close()

    def __getattr__(self, name: str) -> Any:
        if name == "action_masks" and self._mask is not None:
            return lambda: self._mask
        method = None if name.startswith("_") or name == "unwrapped" else self._driver.method(name)
        if method is None:
            raise AttributeError(f"the vector environment and its lanes have no method {name!r}")

        def for_the_lane(*args: Any) -> Any:
            result = as_plain_data(method(*args))
            if args:  # a setting, which the episode that was begun has missed
                self._begun = None
            return result[0] if has_lanes(result, 1) else result

        return for_the_lane

    def _read(self, returned: Mapping[str, Any]) -> "LaneResult":
        return read_lanes(self._driver.copy_of(returned), self._driver.observation_layout, 1)[0]

    def _tail(self, seen: Any) -> Any:
        if np.ndim(self._mask) != 1 or getattr(seen, "ndim", 0) != 1:
            return None
        return seen[-len(self._mask) :].astype(np.asarray(self._mask).dtype)


def _contents(value: Any) -> Any:
    """Enough of a value to tell later whether it was written to."""
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        return value.tobytes()
    if isinstance(value, Mapping):
        return [(key, _contents(item)) for key, item in value.items()]
    if isinstance(value, np.ndarray | list | tuple):
        return [_contents(item) for item in getattr(value, "flat", value)]
    if isinstance(value, int | float | str | np.generic):
        return repr(value)
    return pickle.dumps(as_plain_data(value)) if hasattr(type(value), "__array__") else None


class WatchedBatch:
    """A batch, and the values that it has lately handed out."""

    def __init__(self, driver: "BatchDriver") -> None:
        self.driver, self.watching = driver, False
        self.handed_out: deque[list[tuple[str, Any, Any]]] = deque(maxlen=WATCHED_CALLS)
        self.close = weakref.finalize(self, driver.close)

    def report(self, returned: dict[str, Any]) -> dict[str, Any]:
        facts = self.driver.copy_of(returned)
        if self.watching:
            earlier = [entry for call in self.handed_out for entry in call]
            facts["overwritten"] = [name for name, now, was in earlier if _contents(now) != was]
            self.handed_out.append([(name, v, _contents(v)) for name, v in returned.items()])
        return facts


def vector_size(env: Any) -> Any:
    """Its `num_envs`, if what was taken for a single environment is a vector one."""
    return env.outermost.num_envs if _is_vector_class(type(env.outermost)) else None


def vector_open(
    env: Any, count: int, mode: str | None, watching: bool, reuse: bool
) -> dict[str, Any]:
    """Build a batch with the instance's arguments, or `reuse` one like it, and describe it."""
    lane = env.innermost
    while lane._batches and not reuse:
        lane._batches.popitem()[1].close()
    if (count, mode) not in lane._batches:
        built = BatchDriver(lane.factory, lane._kwargs, count, mode)
        lane._batches[count, mode] = WatchedBatch(built)
    batch = lane._watched = lane._batches[count, mode]
    batch.watching, driver = watching, batch.driver
    batch.handed_out.clear()
    facts = {
        "num_envs": getattr(driver.env, "num_envs", None),
        "is_vec_env": driver.is_vec_env,
        "in_subprocesses": driver.in_subprocesses,
        "declared_mode": driver.declared_mode,
        "names_mode": "autoreset_mode" in parameters_of(lane.factory),
    }
    for name in ("action_space", "observation_space"):
        single = getattr(driver, name)
        facts[name] = {
            "single": layout_of(single),
            "alone": layout_of(getattr(lane, name)),
            "batched": layout_of(getattr(driver.env, name, None)),
            "repeated": _repeated(single, count),
        }
    return facts


def _repeated(space: Any, count: int) -> Any:
    """The layout of Gymnasium's own batch of a space, which is slow to build."""
    from gymnasium import Space
    from gymnasium.vector.utils import batch_space

    if (key := repr((type(space), layout_of(space), count))) not in _REPEATED:
        _REPEATED[key] = layout_of(batch_space(space, count) if isinstance(space, Space) else None)
    return _REPEATED[key]


def vector_reset(env: Any, seed: Any, options: Any, lanes: Any) -> dict[str, Any]:
    batch: WatchedBatch = env.innermost._watched
    return batch.report(batch.driver.reset(seed, options, lanes))


def vector_step(env: Any, actions: list[Any]) -> dict[str, Any]:
    batch: WatchedBatch = env.innermost._watched
    stacked = batch.driver.stack([cast(action, batch.driver.action_space) for action in actions])
    given = _contents(stacked)
    facts = batch.report(batch.driver.step(stacked))
    return facts | {"actions_changed": _contents(stacked) != given}
