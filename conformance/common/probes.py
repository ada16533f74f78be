"""Probes for every environment. They run in the worker, and import nothing from flightspec."""

import copy
import gc
import importlib
import inspect
import pickle
import random
import re
import sys
import warnings
import zlib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

cast: Callable[[Any, Any], Any]  # the worker supplies these three
import_file: Callable[[Any], Any]
target: Any


def global_generators(env: Any) -> dict[str, int]:
    """A fingerprint of each process-wide random generator."""
    legacy: Any = np.random.get_state()
    return {
        "random": zlib.crc32(repr(random.getstate()).encode()),
        "numpy.random": zlib.crc32(legacy[1].tobytes() + repr(legacy[2:]).encode()),
    }


def generator_states(env: Any) -> list[str]:
    """The state of each random generator that the environment holds."""
    states = []
    for value in vars(env.innermost).values():
        if isinstance(value, np.random.Generator):
            states.append(repr(value.bit_generator.state))
        elif isinstance(value, random.Random | np.random.RandomState):
            states.append(str(zlib.crc32(pickle.dumps(value))))
    return states


def registered_ids(env: Any, module: str) -> list[str]:
    """The ids that importing a module or a file registers. With none, Gymnasium's own."""
    from gymnasium import registry

    if module.partition(".")[0] in ("", "gymnasium"):
        return list(registry)
    before = dict(registry)
    load = import_file if module.endswith(".py") else importlib.import_module  # noqa: F821
    loaded = load(module)
    new = [id for id, spec in registry.items() if before.get(id) is not spec]
    return list(getattr(loaded, "registered_envs", new))  # gymnax has a registry of its own


def bases(env: Any) -> list[str]:
    return [f"{kind.__module__}.{kind.__name__}" for kind in type(env.innermost).__mro__]


def is_multi_agent(env: Any) -> bool:
    """Whether it has the interface of PettingZoo, or RLlib's for several agents."""
    names = {kind.__name__ for kind in type(env.outermost).__mro__}
    return not names.isdisjoint({"AECEnv", "ParallelEnv", "MultiAgentEnv"})


def is_func_env(env: Any) -> bool:
    return any(kind.__name__ == "FuncEnv" for kind in type(env.outermost).__mro__)


def takes_its_state(env: Any) -> bool:
    """Whether its `step` is handed the state, as those of gymnax, Brax and Jumanji are."""
    return "state" in required_parameters(getattr(env.outermost, "step", None))[:-1]


def required_parameters(function: Any) -> list[str]:
    """The names of the arguments that a function or method must be given, without `self`."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return [p.name for p in named if p.default is p.empty and p.name != "self"]


def origin(env: Any, folders: list[str]) -> list[Any]:
    """The file that stands for the candidate, its package's version, and all imported files.

    It is the first that lies in one of `folders`, or else that of the class or function named.
    """
    from importlib import metadata

    named = (target, getattr(target, "factory", None), type(env.innermost))  # noqa: F821
    names = [each.__module__ for each in named if hasattr(each, "__qualname__")]
    files = {
        name: getattr(sys.modules.get(name), "__file__", None) for name in [*names, *sys.modules]
    }
    paths = {name: Path(file).resolve() for name, file in files.items() if isinstance(file, str)}
    inside = (name for name, path in paths.items() if any(map(path.is_relative_to, folders)))
    name = next(inside, next(iter(paths)))
    package = name.partition(".")[0]
    # Only the metadata beside it, since the installed release may be another.
    root = paths.get(package, paths[name]).parent.parent
    beside = (each.version for each in metadata.distributions(name=package, path=[str(root)]))
    version = getattr(sys.modules.get(package), "__version__", None) or next(beside, None)
    return [str(paths[name]), version and str(version), sorted(map(str, paths.values()))]


def check_env(env: Any) -> None:
    from gymnasium.utils.env_checker import check_env as gymnasium_check_env

    step = env.innermost.step

    def step_with_plain_flags(action: Any) -> Any:
        """`check_env` tests `truncated is False`, which refuses a valid NumPy boolean."""
        observation, reward, terminated, truncated, info = step(action)
        return observation, reward, bool(terminated), bool(truncated), info

    env.innermost.step = step_with_plain_flags
    with warnings.catch_warnings(action="ignore"):
        gymnasium_check_env(env.innermost, skip_render_check=True)


def reset_with_options(env: Any) -> None:
    env.outermost.reset(seed=1, options=None)


def sample_twice(env: Any) -> list[str]:
    samples = []
    for _ in range(2):
        env.action_space.seed(1)
        samples.append(" ".join(_shown(env.action_space.sample()) for _ in range(24))[:200])
    return samples


def _shown(value: Any) -> str:
    """A value as text, without the addresses of objects."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", str(value))


def plain_pickle(env: Any) -> None:
    pickle.dumps(env.outermost)


def seconds_of_last_call(env: Any) -> tuple[float, float]:
    seconds: tuple[float, float] = env.seconds
    return seconds


def close(env: Any) -> None:
    env.outermost.close()


def allocated_blocks(env: Any) -> int:
    gc.collect()
    return sys.getallocatedblocks()


def generator_around_render(env: Any) -> list[str]:
    """The state of `np_random` before and after rendering in each mode that opens no window."""
    inner = env.innermost
    before = repr(inner.np_random.bit_generator.state)
    modes = [mode for mode in inner.metadata.get("render_modes", ()) if mode != "human"]
    if inner.render.__module__.startswith("flightspec."):
        return [before, before]  # our drawing takes a second to import, and has its own tests
    for mode in modes or [None]:
        with suppress(Exception):
            inner.render_mode = mode
        with suppress(Exception):
            inner.render()
    return [before, repr(inner.np_random.bit_generator.state)]


def overwrite_returned(env: Any) -> None:
    """Change all that the last reset or step returned, as a caller may who thinks it theirs."""
    for _, value, _ in env.handed_out[-1]:
        _overwrite(value)
    env.handed_out.clear()


def _overwrite(value: Any, depth: int = 0) -> None:
    if isinstance(value, np.ndarray) and value.flags.writeable and value.dtype.kind in "biuf":
        value[...] = ~value if value.dtype == bool else 77
    elif isinstance(value, MutableMapping | list | tuple) and depth < 8:
        for item in list(value.values() if isinstance(value, MutableMapping) else value):
            _overwrite(item, depth + 1)
        if not isinstance(value, tuple):
            value.clear()


def play_copy(env: Any, how: str, actions: list[Any]) -> list[Any]:
    """What a copy returns for some actions, as far as the episode's end, and then for a reset."""
    import cloudpickle  # what Gymnasium sends environments to its workers with

    source = env.outermost
    twin = (
        copy.deepcopy(source)
        if how == "deep copy"
        else cloudpickle.loads(cloudpickle.dumps(source))
    )
    returned, numbered = [], all(type(action) is int for action in actions)
    space = getattr(twin, "action_space", None)
    for action in actions:
        action = action if numbered else cast(action, space)  # noqa: F821
        returned.append(copy.deepcopy(twin.step(action)))
        if any(returned[-1][2:-1]):
            break
    return [*returned, twin.reset()]
