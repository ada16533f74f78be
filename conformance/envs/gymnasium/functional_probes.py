"""Present a functional environment, written as gymnax's are, as an ordinary one.

This runs in the worker, in one namespace with the other probes. It imports JAX only for such a
candidate.
"""

import copy
import dataclasses
import functools
import importlib.util
import inspect
import math
import pickle
import secrets
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

if "__file__" in globals():
    from flightspec.conformance.common.probes import global_generators, required_parameters
    from flightspec.conformance.core.batches.probes.batch import parameters_of
    from flightspec.conformance.core.candidates.worker.messages import attempt

if TYPE_CHECKING:
    arguments: dict[str, Any] = {}  # the user's `--set`, which the worker supplies

MUTABLE_STATE = "mutable-state"
"""What a functional candidate lacks, by which the judge knows it."""
STEP_RESULTS = {
    5: ("observation", "state", "reward", "done", "info"),
    6: ("observation", "state", "reward", "terminated", "truncated", "info"),
}
Outputs = dict[str, Any]


def adapt_functions(target: Any) -> Any:
    """A class of ordinary environments in place of a functional one. Others are left alone."""
    if not (_is_functional(target) if inspect.isclass(target) else _builds_functions(target)):
        return target
    return as_ordinary(target)


def as_ordinary(factory: Any) -> type:
    """A class with Gymnasium's `reset` and `step`, which plays what `factory` builds."""
    return type("FunctionalEnv", (FunctionalEnv,), {"factory": staticmethod(factory)})


def _is_functional(env: Any) -> bool:
    """Whether its `step` takes a key, a state and one agent's action."""
    names = required_parameters(getattr(env, "step", None))
    return len(names) in (3, 4) and names[2] != "actions"


def _builds_functions(factory: Any) -> bool:
    is_registered = getattr(factory, "func", factory).__module__ == "gymnasium.envs.registration"
    if is_registered or not importlib.util.find_spec("jax"):
        return False
    try:
        env, _ = _build_with_fewest(factory, arguments)
    except Exception:  # a play will meet it again, and report it
        return False
    with suppress(Exception):
        env.close()
    return _is_functional(env)


def _build(factory: Any, kwargs: Mapping[str, Any]) -> tuple[Any, Any]:
    """The environment and its params, which a factory may return beside it."""
    if isinstance(env := factory(**kwargs), tuple) and len(env) == 2:
        return env
    params = getattr(env, "default_params", None)
    return env, params() if inspect.isroutine(params) else params


def _build_with_fewest(factory: Any, settings: Mapping[str, Any]) -> tuple[Any, Any]:
    """Build it without the settings that may be fields of its params, if it can do without."""
    named = parameters_of(factory)
    with suppress(TypeError):
        return _build(factory, {name: settings[name] for name in settings if name in named})
    return _build(factory, settings)


def _configure(factory: Any, settings: Mapping[str, Any]) -> tuple[Any, Any]:
    """Give each setting to the params if it is a field of theirs, and else to the constructor."""
    env, params = _build_with_fewest(factory, settings)
    if params is None and len(required_parameters(env.step)) == 4:
        advice = "Give it default_params, or name a function that returns (env, params)."
        raise TypeError(f"its step() needs params. {advice}")
    fields, named = _fields_of(params), {*parameters_of(factory), *parameters_of(type(env))}
    if kwargs := {k: value for k, value in settings.items() if k in named or k not in fields}:
        try:
            env, params = _build(factory, kwargs)
        except TypeError as error:
            raise TypeError(f"{error}. Its params are: {', '.join(fields) or 'none'}.") from None
    changes = {k: _like(old, settings[k]) for k, old in _fields_of(params).items() if k in settings}
    if not changes:
        return env, params
    if dataclasses.is_dataclass(type(params)):
        return env, dataclasses.replace(params, **changes)
    return env, {**params, **changes} if isinstance(params, Mapping) else params._replace(**changes)


def _fields_of(value: Any) -> dict[str, Any]:
    """The fields of a dataclass, a named tuple or a mapping."""
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value) if isinstance(value, Mapping) else getattr(value, "_asdict", dict)()


def _like(default: Any, literal: Any) -> Any:
    """A literal as an array or a float, where the default is one."""
    import jax.numpy as jnp

    if hasattr(default, "dtype"):
        return jnp.asarray(literal, jnp.result_type(default, np.asarray(literal)))
    return float(literal) if type(default) is float and type(literal) is int else literal


def _as_gymnasium_space(space: Any) -> Any:
    """Gymnasium's form of one of gymnax's spaces. Any other is left as it is."""
    from gymnasium import spaces

    kinds = {kind.__name__ for kind in type(space).__mro__}
    if isinstance(space, spaces.Space):
        return space
    if "Discrete" in kinds:
        return spaces.Discrete(int(space.n))
    if "Box" in kinds:
        shape = np.ravel(space.shape).astype(int).tolist()
        low, high = (np.broadcast_to(bound, shape).copy() for bound in (space.low, space.high))
        return spaces.Box(low, high, shape, np.dtype(space.dtype).type)
    if "Dict" in kinds:
        return spaces.Dict({key: _as_gymnasium_space(part) for key, part in space.spaces.items()})
    return spaces.Tuple(map(_as_gymnasium_space, space.spaces)) if "Tuple" in kinds else space


def _in_types_of(space: Any, value: Any) -> Any:
    """An observation in its space's types, where that loses nothing. gymnax's spaces take any."""
    if isinstance(value, np.ndarray | np.generic) and getattr(space, "dtype", None):
        if value.dtype != space.dtype and np.array_equal(value.astype(space.dtype), value):
            value = value.astype(space.dtype)
        return np.asarray(value) if hasattr(space, "low") else value
    parts = getattr(space, "spaces", None)
    if isinstance(parts, Mapping) and (fields := _fields_of(value)):
        return {key: _in_types_of(parts.get(key), field) for key, field in fields.items()}
    if isinstance(parts, tuple) and isinstance(value, tuple | list) and len(value) == len(parts):
        return tuple(map(_in_types_of, parts, value))
    return value


class Functions:
    """The candidate's `reset` and `step` under its params, with their results named.

    Each takes `count`, a seed and the number of the call, in place of a key.
    """

    def __init__(self, env: Any, params: Any) -> None:
        self.env, self.params = env, params
        owners = [
            next((kind for kind in type(env).__mro__ if name in vars(kind)), object)
            for name in ("step_env", "step")
        ]
        self.wraps_step_env = owners[1] is not object and issubclass(*owners)
        """Whether `step` is a base class's, which calls `step_env` and then resets."""

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call one of its functions, with the params if it takes them."""
        takes_params = len(parameters_of(function)) > len(args)
        return function(*args, self.params) if takes_params else function(*args)

    def reset(self, count: Any) -> Outputs:
        returned = self.call(self.env.reset, _key(count))
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TypeError("it must return (obs, state)")
        return {"observation": returned[0], "state": returned[1]}

    def step(self, count: Any, state: Any, action: Any) -> Outputs:
        """The observation is the episode's own, even where `step` has begun the next one."""
        import jax

        returned = self.call(self.env.step, key := _key(count), state, action)
        if not isinstance(returned, tuple | list) or len(returned) not in STEP_RESULTS:
            raise TypeError(
                "it must return (obs, state, reward, terminated, truncated, info), "
                "or (obs, state, reward, done, info)"
            )
        outputs = dict(zip(STEP_RESULTS[len(returned)], returned, strict=True))
        info = outputs["info"] = _fields_of(outputs["info"])
        outputs |= {flag: info.pop(flag) for flag in ("terminated", "truncated") if flag in info}
        if "final_observation" in info:
            outputs["observation"] = info.pop("final_observation")
        elif self.wraps_step_env:  # gymnax 0.0.x, whose `step` gives it this key
            key = jax.random.split(key)[0]
            outputs["observation"] = self.call(self.env.step_env, key, state, action)[0]
        return outputs


def _key(count: Any) -> Any:
    import jax

    return jax.random.fold_in(jax.random.PRNGKey(count[0]), count[1])


def _without_key_type(leaf: Any) -> Any:
    import jax

    is_key = hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(leaf) if is_key else leaf


def _packed(function: Callable[..., Outputs], *args: Any) -> tuple[Any, Callable[[], Outputs]]:
    """Under `jit`: the state, and a function that gives the other outputs as NumPy's.

    They leave as one buffer, since each buffer costs more than the arithmetic of most steps.
    """
    import jax
    import jax.numpy as jnp

    outputs = function(*args)
    state = outputs.pop("state")
    leaves, tree = jax.tree.flatten(outputs)
    arrays = [jnp.asarray(_without_key_type(leaf)) for leaf in leaves]
    starts = np.cumsum([0, *(math.prod(a.shape) * a.dtype.itemsize for a in arrays)]).tolist()
    layout = [(a.shape, a.dtype, start) for a, start in zip(arrays, starts, strict=False)]

    def unpack(packed: Any) -> Any:
        data = np.array(packed)
        return tree.unflatten([np.ndarray(shape, kind, data, at)[()] for shape, kind, at in layout])

    packed = jnp.concatenate([array.ravel().view(jnp.uint8) for array in arrays])
    return state, jax.tree_util.Partial(unpack, packed)


class Runner:
    """Runs the functions of one configuration eagerly, under `jit`, or under `vmap`."""

    def __init__(self, env: Any, params: Any) -> None:
        import jax

        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.functions = Functions(env, params)
        # Tracing leaves its tracers on an impure object, so it gets a copy.
        traced = attempt(copy.deepcopy, self.functions).get("value", self.functions)
        by_name = {"reset": traced.reset, "step": traced.step}
        self._jitted = {k: jax.jit(functools.partial(_packed, f)) for k, f in by_name.items()}
        self._mapped = {k: jax.jit(jax.vmap(f)) for k, f in by_name.items()}
        spaces = (getattr(env, name, None) for name in ("action_space", "observation_space"))
        self.action_space, self.observation_space = (
            _as_gymnasium_space(self.functions.call(space) if callable(space) else space)
            for space in spaces
        )
        self.play = self.jitted if "value" in attempt(self._compile) else self.eager
        """How episodes are played. If `jit` fails, that breaks one rule, and the rest is judged."""

    def _compile(self) -> None:
        """Compile while the constructor's longer timeout lasts. A first step may change types."""
        count = np.zeros(2, np.uint32)
        state = self.jitted("reset", count)["state"]
        for _ in range(2):
            state = self.jitted("step", count, state, self.action_space.sample())["state"]

    def jitted(self, name: str, *args: Any) -> Outputs:
        state, unpack = self._jitted[name](*args)
        return {"state": state, **unpack()}

    def eager(self, name: str, *args: Any, copied: bool = True) -> Outputs:
        import jax

        args = copy.deepcopy(args) if copied else args
        with jax.disable_jit():
            actions = jax.tree.map(jax.numpy.asarray, args[2:])
            outputs = getattr(self.functions, name)(*args[:2], *actions)
        state = outputs.pop("state")
        return {"state": state, **jax.tree.map(_as_numpy_leaf, outputs)}

    def mapped(self, name: str, args: tuple[Any, ...], other: tuple[Any, ...]) -> Outputs:
        """The outputs for `args`, in a batch between two lanes of `other`."""
        import jax

        batch = jax.tree.map(lambda *lanes: jax.numpy.stack(lanes), other, args, other)
        outputs: Outputs = jax.tree.map(lambda lanes: lanes[1], self._mapped[name](*batch))
        return outputs


def _as_numpy_leaf(leaf: Any) -> Any:
    return np.array(_without_key_type(leaf))[()]


RUNNERS: dict[tuple[Any, str], Runner] = {}
"""By factory and settings. Instances share one, as each would take seconds to compile."""


class FunctionalEnv:
    """Holds the state and counts the keys, as a training loop would."""

    factory: Callable[..., Any]
    flightspec_lacks = (MUTABLE_STATE,)

    def __init__(self, **settings: Any) -> None:
        if (made := (self.factory, repr(settings))) not in RUNNERS:
            RUNNERS[made] = Runner(*_configure(self.factory, settings))
        self.runner = runner = RUNNERS[made]
        self.action_space, self.observation_space = runner.action_space, runner.observation_space
        self.metadata: dict[str, Any] = {}
        self._limit = _fields_of(runner.functions.params).get("max_steps_in_episode", math.inf)
        self._seed, self._calls = secrets.randbits(32), 0

    def __reduce__(self) -> Any:
        raise TypeError("a copy would have to be compiled again")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if seed is not None:
            self._seed, self._calls = seed % 2**32, 0
        self._steps = 0
        return self._advance("reset")["observation"], {}

    def step(self, action: Any) -> tuple[Any, ...]:
        outputs = self._advance("step", self._state, action)
        self._steps += 1
        done, info = bool(outputs.get("done")), outputs["info"]
        truncated = bool(outputs.get("truncated", done and self._steps >= self._limit))
        terminated = bool(outputs.get("terminated", done and not truncated))
        discount = info.get("discount")
        if isinstance(discount, np.floating) and float(discount) == (not (terminated or done)):
            del info["discount"]  # gymnax's way to repeat the flag
        return outputs["observation"], outputs["reward"], terminated, truncated, info

    def _advance(self, name: str, *args: Any) -> Outputs:
        self.latest = name, (np.array([self._seed, self._calls], np.uint32), *args)
        """The function that was called last, and its arguments."""
        outputs = self.runner.play(name, *self.latest[1])
        self._state, self._calls = outputs["state"], self._calls + 1
        outputs["observation"] = _in_types_of(self.observation_space, outputs["observation"])
        return outputs


def transformations(env: Any) -> dict[str, Any]:
    return call_in_each_way(env.innermost)


def call_in_each_way(env: FunctionalEnv) -> dict[str, Any]:
    """Make the latest call again: twice eagerly, with other calls between; jitted; and mapped."""
    runner, (name, args) = env.runner, env.latest

    def other_call() -> tuple[Any, ...]:
        other: tuple[Any, ...] = (args[0] ^ np.uint32(1),)
        state = runner.eager("reset", *other)["state"]
        if name == "step":
            runner.eager("step", *(other := (*other, state, args[2])))
        return other

    other_call()  # which also fills any cache
    given = copy.deepcopy(args)
    before = _fingerprints(runner.functions, given)
    eager = _leaves(runner.eager(name, *given, copied=False))
    after = _fingerprints(runner.functions, given)
    other = other_call()
    return {
        "function": name,
        "changed": [what for what in after if after[what] != before.get(what)],
        "eager": eager,
        "again": attempt(lambda: _leaves(runner.eager(name, *args))),
        "jit": attempt(lambda: _leaves(runner.jitted(name, *args))),
        "vmap": attempt(lambda: _leaves(runner.mapped(name, args, other))),
    }


def _leaves(outputs: Outputs) -> dict[str, Any]:
    """Each array of some outputs, by a name such as `state.time`."""
    from jax.tree_util import keystr, tree_leaves_with_path

    return {
        name + keystr(path): _as_numpy_leaf(leaf)
        for name in sorted(outputs, key=lambda name: name == "state")
        for path, leaf in tree_leaves_with_path(outputs[name])
    }


def _fingerprints(functions: Functions, args: tuple[Any, ...]) -> dict[str, int]:
    """A number for each thing that a pure function leaves as it was, by its name in words."""
    watched = {"the state that it was given": args[1:2], "its params": functions.params}
    watched |= {f"self.{k}": value for k, value in getattr(functions.env, "__dict__", {}).items()}
    found = {f"the global {name}": number for name, number in global_generators(None).items()}
    for what, value in watched.items():
        with suppress(Exception):
            found[what] = zlib.crc32(pickle.dumps(value))
    return found
