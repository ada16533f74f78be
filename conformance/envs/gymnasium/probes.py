"""Probes for any Gymnasium environment. They run in the worker, and import none of ours."""

import copy
import functools
import io
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

target: Callable[..., Any]  # the worker supplies these two
arguments: dict[str, Any]

WINDOWLESS = re.compile("(rgb_array|depth_array|rgbd_tuple|ansi|ascii)(_list)?")
MISSING_GRAPHICS = {"DependencyNotInstalled", "mujoco", "glfw", "OpenGL", "pyglet"}
"""The classes and packages of the errors that a machine gives which cannot draw."""
CLOCKS = r"^(\w*time|perf_counter|monotonic|(utc)?now|today|get_ticks)(_ns)?$"
"""The names of the built-in functions that read a clock."""
UNITS = r"(\b|_)([mun]s|[fs]ps|(milli|micro|nano)\w*)(\b|_)"
TIMES = (
    "time|timing|clock|elapsed|duration|latency|second|stamp|wall|perf|profil|throughput|per_s|date"
)
TIMES += rf"|start|finish|(\b|_)(d?t|secs?|now|at|cpu|took|speed|rate|hz)(\b|_)|{UNITS}"
STATISTICS = ("obs_rms", "return_rms", "discounted_reward", "accumulated_reward")
NORMALIZING_MODULES = [
    f"gymnasium.wrappers.{package}stateful_{part}"
    for package in ("", "vector.")
    for part in ("observation", "reward")
]
READINGS: dict[int, dict[tuple[str, ...], str]] = {}
"""By instance, the latest reading at each place in `info`. Empty until one shows a time."""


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
    shown, within, cause = repr(value), repr(space), _why_outside(value, space)
    if cause in ("bounds", "not-a-number") and isinstance(value, np.ndarray):
        at = tuple(np.argwhere(~((value >= space.low) & (value <= space.high)))[0].tolist())
        path += "".join(f"[{index}]" for index in at)
        shown, within = str(value[at].item()), f"[{space.low[at].item()}, {space.high[at].item()}]"
    elif isinstance(value, np.ndarray):
        shown = f"an array of {value.dtype} with shape {value.shape}"
        shown += f", {value.tolist()}" if value.size < 10 else ""
    elif isinstance(value, Mapping):
        shown = f"a dict of {list(value)}"
    return {"path": path, "value": shown[:200], "space": within[:200], "cause": cause}


def _why_outside(value: Any, space: Any) -> str:
    """The cause, among those for which the rule has a hint, that a space refuses a value."""
    if not space.contains.__module__.startswith("gymnasium.spaces."):
        return ""
    if not isinstance(value, np.ndarray | np.generic | int | float) or space.shape is None:
        return "structure"
    if np.shape(value) != space.shape:
        return "structure"
    if not hasattr(space, "low"):
        return "count" if np.asarray(value).dtype.kind in "iu" else "dtype"
    if not isinstance(value, np.ndarray) or not np.can_cast(value.dtype, space.dtype):
        return "dtype"
    return "not-a-number" if np.isnan(value).any() else "bounds"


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


def inspections(env: Any) -> list[str]:
    """Those of the probes `rendered` and `goal_rewards` that suit an instance that was reset."""
    seen = env.returned.get("observation")
    has_goals = isinstance(seen, Mapping) and {"achieved_goal", "desired_goal"} <= seen.keys()
    suits = {
        "rendered": WINDOWLESS.fullmatch(_render_mode(env.outermost)),
        "goal_rewards": has_goals and callable(getattr(env, "compute_reward", None)),
    }
    return [probe for probe in suits if suits[probe]]


def _render_mode(env: Any) -> str:
    return str(getattr(env, "render_mode", None) or arguments.get("render_mode"))  # noqa: F821


def rendered(env: Any) -> list[Any]:
    """The render mode, and what `render` returns."""
    return [_render_mode(env.outermost), _describe_frame(env.outermost.render())]


def declared_render_modes(env: Any) -> list[str]:
    """The modes that open no window, of an instance that was made with none."""
    declared = env.metadata.get("render_modes") if _render_mode(env.outermost) == "None" else None
    return [mode for mode in declared or () if WINDOWLESS.fullmatch(mode)]


def rendered_in(env: Any, mode: str) -> list[Any] | None:
    """As `rendered`, for a new instance in that mode. None if none can be had here."""
    try:
        other = target(**arguments | {"render_mode": mode})  # noqa: F821
    except Exception:  # a factory need not pass the mode on
        return None
    try:
        other.reset(seed=1)
        made_so = getattr(other, "render_mode", None) == mode
        return [mode, _describe_frame(other.render())] if made_so else None
    except Exception as error:
        names = {type(error).__name__, type(error).__module__.partition(".")[0]}
        if isinstance(error, ImportError) or names & MISSING_GRAPHICS:
            return None
        raise


def _describe_frame(frame: Any) -> Any:
    if isinstance(frame, list | tuple):
        return {"type": type(frame).__name__, "items": list(map(_describe_frame, frame[-2:]))}
    if isinstance(frame, np.ndarray):
        return {"type": "array", "dtype": str(frame.dtype), "shape": frame.shape}
    return {"type": "str" if isinstance(frame, str | io.StringIO) else type(frame).__name__}


def goal_rewards(env: Any) -> dict[str, Any]:
    """What `compute_reward` gives for the latest goals and for reached ones: singly, and at once.

    The batch is longer than any axis of a goal, so that a wrong axis cannot give the right shape.
    """
    seen, info = env.returned["observation"], env.returned["info"]
    achieved, desired = np.asarray(seen["achieved_goal"]), np.asarray(seen["desired_goal"])
    count = max((1, *achieved.shape)) + 1
    goals = np.array([desired, *[achieved] * (count - 1)])
    singly = [env.compute_reward(achieved.copy(), goal.copy(), info) for goal in goals[:2]]
    try:
        batch = env.compute_reward(np.array([achieved] * count), goals, np.array([info] * count))
    except Exception as error:
        batch = f"{type(error).__name__}: {error}"
    return {"singly": singly, "count": count, "batch": batch}


def around_transition(move: Callable[[Any], Any], reply: dict[str, Any], env: Any) -> Any:
    """Make a reset or step, and list in `reply` the places in its info that read a clock.

    Such a value is named like a time, and was set in a call that read a clock. Watching for that
    slows a call down, so it begins once a time has been seen, and the first is taken on trust.
    """
    for name in NORMALIZING_MODULES:
        if name in sys.modules:
            _forget_statistics_when_seeded(name)
    result, has_read = _watching_clocks(move, env) if READINGS else (move(env), True)
    info = result[-1] if isinstance(result, tuple | list) and result else None
    if times := dict(_times_in(info)):
        latest = READINGS.setdefault(id(env), {})
        latest |= {at: repr(value) for at, value in times.items() if has_read or _is_date(value)}
        reply["clock_readings"] = [at for at, v in times.items() if latest.get(at) == repr(v)]
    return result


def _watching_clocks(move: Callable[[Any], Any], env: Any) -> tuple[Any, bool]:
    """What a call returns, and whether it read a clock."""
    usual = sys.getprofile()

    def watch(frame: Any, event: str, function: Any) -> None:
        if event == "c_call" and _matches(CLOCKS, function.__name__):
            sys.setprofile(usual)

    sys.setprofile(watch)
    try:
        return move(env), sys.getprofile() is not watch
    finally:
        sys.setprofile(usual)


def _times_in(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """The values in an info that are named like times. A whole number needs a unit, or is large."""
    if isinstance(value, Mapping) and len(path) < 8:
        for key, item in value.items():
            yield from _times_in(item, (*path, str(key)))
    elif _matches(TIMES, name := " ".join(path)):
        is_count = isinstance(value, int | np.integer | np.bool_) and value < 1e6
        if not is_count or _matches(UNITS, name):
            yield path, value


@functools.lru_cache(maxsize=4096)
def _matches(pattern: str, name: str) -> bool:
    return bool(re.search(pattern, re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _is_date(value: Any) -> bool:
    """Whether it is within a day of now, as a stamp that the constructor took is."""
    return isinstance(value, float) and abs(value - time.time()) < 24 * 3600


@functools.cache
def _forget_statistics_when_seeded(module: str) -> None:
    """Gymnasium's normalizing wrappers are meant to learn across episodes, which no seed undoes."""
    members = vars(sys.modules[module])
    kind = members.get("NormalizeObservation") or members["NormalizeReward"]
    reset = kind.reset

    def forgetting(env: Any, *, seed: Any = None, options: Any = None) -> Any:
        own = vars(env)
        if "_first_statistics" not in own:
            own["_first_statistics"] = copy.deepcopy({k: own[k] for k in STATISTICS if k in own})
        if seed is not None:
            own.update(copy.deepcopy(own["_first_statistics"]))
        return reset(env, seed=seed, options=options)

    kind.reset = forgetting
