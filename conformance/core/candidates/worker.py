"""The process in which a Python candidate runs. docs/protocol.md describes what it speaks.

It imports nothing from flightspec, and reports facts, never verdicts. It is one file so that no
module of ours can shadow one of the candidate's.
"""

import ast
import binascii
import builtins
import copy
import faulthandler
import functools
import gc
import importlib
import importlib.util
import inspect
import json
import os
import random
import signal
import sys
import threading
import time
import traceback
import zlib
from collections import UserDict, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

PROTOCOL = 1
DEEPEST = 16
LARGE_BYTES, WATCHED_BYTES = 2**12, 2**25
"""Of a larger array only a checksum is kept, and so much of an episode is watched for writes."""
SPACES = (
    *("Box", "Discrete", "MultiBinary", "MultiDiscrete", "Text"),
    *("Dict", "Tuple", "Sequence", "OneOf", "Graph"),
)
INNER_SPACES = ("feature_space", "node_space", "edge_space")
Message = dict[str, Any]
FLAGS, SEQUENCES = (int, np.bool_, np.integer), (tuple, list)
ATOMS = (int, float, str, type(None), np.generic)
COVERAGE_SETTINGS = ("COVERAGE_PROCESS_CONFIG", "COVERAGE_PROCESS_START")
ADAPTERS = ("adapt", "adapt_functions")
"""Probes that put a class of the usual kind in place of a target of another, such as a batch."""
SAMPLE = "$sample"
"""The action `{SAMPLE: seed}` stands for what the space's own `sample` gives under that seed."""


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


def describe_error(error: BaseException) -> Message:
    """The exception with the candidate's own frames only."""
    summary = traceback.TracebackException.from_exception(error, lookup_lines=False)
    ours = (__file__, "<frozen importlib", importlib.__file__, "<probes>")
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(ours)]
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


def find_target(named: Message) -> Any:
    """Import the class, factory or Gymnasium id whose name the client has parsed."""
    target, where, name = named["text"], named["module"], named["attribute"]
    if not where and named["registered"]:
        return find_registered(name, "gymnasium")
    if not where or name == "py":
        raise ImportError(f"{target!r} names no class. Write pkg.Class or path/file.py:Class.")
    module = import_file(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    if factory := find_in_gymnax(name, where):
        return factory
    if named["registered"]:
        return find_registered(name, where)
    if not hasattr(module, name.partition(".")[0]):
        if name in getattr(sys.modules.get("gymnasium"), "registry", ()):  # an id with no version
            return find_registered(name, where)
        classes = [key for key, value in vars(module).items() if is_own_class(value)]
        raise ImportError(f"{where} has no {name!r}. Its classes: {', '.join(classes) or 'none'}.")
    found = functools.reduce(getattr, name.split("."), module)
    if not callable(found):
        raise ImportError(f"{target} is a {type(found).__name__}, not a class or a function.")
    return found


def is_own_class(value: Any) -> bool:
    return inspect.isclass(value) and value.__module__.split(".")[0] not in sys.stdlib_module_names


def find_registered(name: str, where: str) -> Any:
    """A factory for a registered id. If our own reference holds the id, that is refused."""
    gymnasium = importlib.import_module("gymnasium")
    spec = gymnasium.spec(name)
    if str(spec.entry_point).startswith("flightspec.") and where.split(".")[0] != "flightspec":
        raise ImportError(
            f"{name} leads to flightspec's own reference, and not to a class of {where}. "
            "Register yours even if the id is taken, or name the class."
        )
    if spec.entry_point is None:
        return functools.partial(gymnasium.make_vec, spec)
    return functools.partial(gymnasium.make, spec, disable_env_checker=True)


def find_in_gymnax(name: str, where: str) -> Any:
    """A factory for an id in gymnax's registry. Gymnasium's comes first, unless gymnax is named."""
    gymnax, is_named = sys.modules.get("gymnax"), where.partition(".")[0] == "gymnax"
    if gymnax is None or name.partition(".")[0].isidentifier():
        return None
    if name not in gymnax.registered_envs:
        if is_named:
            raise ImportError(f"gymnax has no {name}. It has {', '.join(gymnax.registered_envs)}.")
    elif is_named or name not in getattr(sys.modules.get("gymnasium"), "registry", ()):
        return functools.update_wrapper(functools.partial(gymnax.make, name), gymnax.make)
    return None


def import_file(file: str | Path) -> ModuleType:
    """Import a file as its author would: within its package, if it has one."""
    if not (path := Path(file)).is_file():
        raise ImportError(f"There is no file {path}.")
    root, parts = path.resolve().parent, [path.stem]
    sys.path.insert(0, str(root))
    while (root / "__init__.py").exists():
        root, parts = root.parent, [root.name, *parts]
    if len(parts) > 1:
        sys.path[0:1] = [str(root), sys.path[0]]
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    name = f"{path.stem}_candidate" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def declared_lacks(target: Any) -> list[str]:
    lacks = list(getattr(target, "flightspec_lacks", ()))
    if inspect.isfunction(target) and not inspect.signature(target).parameters:
        lacks.append("arguments")
    return lacks


def kind_of_space(space: Any) -> str:
    kinds = [kind.__name__ for kind in type(space).__mro__]
    return next((kind for kind in kinds if kind in SPACES), kinds[0])


def describe_space(space: Any) -> Message:
    """Enough to compare two spaces, and to build a standard one again."""
    names = ("n", "start", "shape", "low", "high", "nvec", "min_length", "max_length", "characters")
    facts = {name: getattr(space, name) for name in (*names, "stack") if hasattr(space, name)}
    if isinstance(parts := getattr(space, "spaces", None), Mapping):
        facts["spaces"] = {str(key): describe_space(part) for key, part in parts.items()}
    elif isinstance(parts, SEQUENCES):
        facts["spaces"] = [describe_space(part) for part in parts]
    for name in INNER_SPACES:
        if getattr(space, name, None) is not None:
            facts[name] = describe_space(getattr(space, name))
    return {"type": kind_of_space(space), **facts, "dtype": str(getattr(space, "dtype", None))}


def has_own_sample(space: Any) -> bool:
    """Whether a Gymnasium space, or a part of it, is sampled by code that is not Gymnasium's."""
    if not any(kind.__module__ == "gymnasium.spaces.space" for kind in type(space).__mro__):
        return False
    if not str(getattr(space.sample, "__module__", "")).startswith("gymnasium.spaces."):
        return True
    parts = getattr(space, "spaces", ())
    parts = [*(parts.values() if isinstance(parts, Mapping) else parts)]
    parts += [getattr(space, name, None) for name in INNER_SPACES]
    return any(map(has_own_sample, parts))


def draw(space: Any, seed: int) -> Any:
    """Sample a space under a seed, and leave its generator and the global ones as they were."""
    states, space = (random.getstate(), np.random.get_state()), copy.copy(space)
    with suppress(Exception):
        space = copy.deepcopy(space)
    try:
        seed_global_generators(None, seed)
        space.seed(seed)
        return space.sample()
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def written(action: Any, space: Any) -> Any:
    """An action as JSON, or None if `cast` would not give it back as it is."""
    try:
        value = json.loads(json.dumps(action, default=lambda array: array.tolist()))
        return value if repr(cast(value, space)) == repr(action) else None
    except Exception:
        return None


def find_mask(observation: Any, info: Any) -> Any:
    """The action mask in an info or, as RLlib and PettingZoo have it, in an observation."""
    for holder in (info, observation):
        if hasattr(holder, "keys") and "action_mask" in holder:
            return holder["action_mask"]
    return None


def is_sample(action: Any) -> bool:
    return type(action) is dict and SAMPLE in action


def cast(value: Any, space: Any) -> Any:
    """An action that came as JSON, in the types that `space.sample()` would give it."""
    if is_sample(value):
        return draw(space, value[SAMPLE])
    match kind_of_space(space):
        case "Discrete":
            return np.array(value, space.dtype)[()]
        case "Box" | "MultiBinary" | "MultiDiscrete":
            return np.array(value, space.dtype)
        case "Dict":
            return {key: cast(value[str(key)], part) for key, part in space.spaces.items()}
        case "Tuple":
            return tuple(map(cast, value, space.spaces))
        case "OneOf":
            return np.int64(value[0]), cast(value[1], space.spaces[value[0]])
        case "Sequence" if space.stack:
            return cast(value, space.stacked_feature_space)
        case "Sequence":
            return tuple(cast(item, space.feature_space) for item in value)
        case "Graph":
            kinds = (space.node_space.dtype, getattr(space.edge_space, "dtype", None), np.int32)
            parts = (v if v is None else np.array(v, k) for v, k in zip(value, kinds, strict=True))
            return importlib.import_module("gymnasium.spaces").GraphInstance(*parts)
        case _ if isinstance(value, list) and getattr(space, "dtype", None) is not None:
            return np.array(value, space.dtype)
    return value


class Unwrapping:
    """What probes see: attributes are looked up through any wrappers, outermost first."""

    def __init__(self, env: Any) -> None:
        self.outermost = env
        self.innermost = getattr(env, "unwrapped", env)
        self.returned: Message = {}
        """The observation and info of the latest reset or step."""
        self.seconds = (0.0, 0.0)
        """What the latest constructor, reset or step took: on the processor, and by the clock."""
        self.invariant_watch: Any = None
        self.handed_out: deque[list[tuple[str, Any, Any]]] = deque()
        """For each reset and step: the name, the value and a snapshot of what it returned."""

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")  # `__getattr__` costs an exception a look
        if name in own:
            return own[name]
        env = own["outermost"]
        if env is not own["innermost"] and hasattr(env, "get_wrapper_attr"):
            return env.get_wrapper_attr(name)
        return getattr(env, name)


def snapshot(value: Any, depth: int = 0) -> Any:
    """Enough of a value to tell later whether it was written to."""
    if isinstance(value, np.ndarray):
        return value.tobytes() if value.nbytes <= LARGE_BYTES else zlib.crc32(value.tobytes())
    if isinstance(value, (dict, tuple, list)) and depth < DEEPEST:
        items = value.values() if isinstance(value, dict) else value
        return [item if isinstance(item, ATOMS) else snapshot(item, depth + 1) for item in items]
    return None


def is_false(flag: Any) -> bool:
    return flag is False or (isinstance(flag := as_numpy(flag), FLAGS) and not flag)


def layers_of(env: Any) -> Iterator[Any]:
    """An environment's wrappers from the outermost, and then the environment itself."""
    while env is not getattr(env, "unwrapped", env):
        yield env
        env = getattr(env, "env", None)
    yield env


def find_time_limit(env: Any) -> int | None:
    """The steps after which a `TimeLimit` wrapper truncates, if there is one."""
    limits = (layer for layer in layers_of(env) if type(layer).__name__ == "TimeLimit")
    return next((int(layer._max_episode_steps) for layer in limits), None)


def describe_reward_space(env: Any) -> Message:
    """Its `reward_space`, if any. That is `binding` unless a wrapper may change the reward."""
    binding = True
    for layer in layers_of(env):
        if hasattr(space := getattr(layer, "reward_space", None), "contains"):
            return {"reward_space": describe_space(space) | {"binding": binding}}
        binding &= type(layer).__name__ in ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker")
    return {}


def seed_own_generators(env: Any, seed: int) -> None:
    """Do what a `reset` that ignores its seed has left out."""
    env.np_random = np.random.default_rng(seed)
    for name, value in list(vars(env).items()):
        if isinstance(value, np.random.Generator) and value is not env.np_random:
            setattr(env, name, np.random.default_rng(seed))
        elif isinstance(value, random.Random | np.random.RandomState):
            value.seed(seed % 2**32)


def seed_global_generators(env: Any, seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


AIDS = {"own-generators": seed_own_generators, "global-generators": seed_global_generators}
RESETS: list[Any] = []
"""The objects whose `reset` has run since the last call of ours began."""


@functools.cache
def note_resets(kind: Any) -> None:
    """Patch the class, since an attribute on the object would spoil its copies and pickles."""
    if inspect.isfunction(reset := inspect.getattr_static(kind, "reset", None)):

        @functools.wraps(reset)
        def noted(env: Any, *args: Any, **kwargs: Any) -> Any:
            RESETS.append(env)
            return reset(env, *args, **kwargs)

        kind.reset = noted


class HostedObject:
    """One object of the candidate's, and the values that it has handed out."""

    def __init__(self, env: Any) -> None:
        self.env = Unwrapping(env)
        self.outermost, self.innermost = env, self.env.innermost
        self.handed_out = self.env.handed_out
        self.absences: dict[str, Message] = {}

    def state(self, probe: Callable[[Any], Any]) -> Message:
        """Run the `state` probe. A hidden state raises at every step, and is described once."""
        try:
            return {"value": probe(self.env)}
        except AttributeError as error:
            if (text := repr(error)) not in self.absences:
                self.absences[text] = describe_error(error)
            return {"error": self.absences[text]}
        except BaseException as error:
            return {"error": describe_error(error)}

    def overwritten(self, returned: dict[str, Any], look_back_fully: bool) -> list[str]:
        """Which values returned earlier have changed since. Then remember the new ones."""
        earlier = self.handed_out if look_back_fully else islice(reversed(self.handed_out), 1)
        changed = {name for call in earlier for name, now, was in call if snapshot(now) != was}
        if look_back_fully:
            self.handed_out.clear()
        self.handed_out.append([(name, now, snapshot(now)) for name, now in returned.items()])
        return sorted(changed)

    def forget(self, reply_bytes: int) -> None:
        """Let go of the oldest values, if replies of this size would take too much memory."""
        while len(self.handed_out) > WATCHED_BYTES // reply_bytes + 2:
            self.handed_out.popleft()


def timed(call: Callable[..., Any], *args: Any) -> tuple[Any, tuple[float, float]]:
    """What a call returns, and its seconds on the processor and by the clock."""
    busy, passed = time.process_time(), time.perf_counter()
    return call(*args), (time.process_time() - busy, time.perf_counter() - passed)


def load_modules(sources: Mapping[str, str]) -> ModuleType:
    """Run modules of flightspec's, by name and in order, where only they can import each other."""
    loaded = {"flightspec.conformance.core.candidates.worker": sys.modules[__name__]}

    def import_ours(name: str, *rest: Any, **named: Any) -> Any:
        return loaded.get(name) or __import__(name, *rest, **named)

    for name, source in sources.items():
        module = loaded[name] = sys.modules[f"_{name}"] = ModuleType(f"_{name}")
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_ours}
        exec(compile(source, "<probes>", "exec"), vars(module))
    return module


class Host:
    """Answers the judge's calls."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self.write = write
        self.target: Any = None
        self.arguments: Message = {}
        self.probes: dict[str, Any] = {
            "__name__": "builtins",  # or a class that `type` builds would have no module
            "cast": cast,
            "find_mask": find_mask,
            "attempt": attempt,
            "import_file": import_file,
        }
        self.instances: dict[str, HostedObject] = {}

    def send(self, reply: Message, on: str | None = None) -> None:
        encoded = attempt(encode, reply)
        text = encoded["value"] if "value" in encoded else encode(encoded | {"halt": True})
        if len(text) > LARGE_BYTES and on in self.instances:
            self.instances[on].forget(len(text))
        self.write(text)

    def answer(self, call: Message) -> Iterator[Message]:
        if call["op"] == "step":
            for sent in call["actions"]:
                reply = self.step(call, sent)
                yield reply
                if "halt" in reply:
                    return
        elif call["op"] == "reset":
            yield self.reset(call)
        else:
            yield attempt(getattr(self, call["op"]), call)

    def start(self, call: Message) -> Message:
        for source in call["probes"]:
            exec(compile(source, "<probes>", "exec"), self.probes)
        sys.path[:0] = call["path"]
        self.arguments = self.probes["arguments"] = ast.literal_eval(call["arguments"])
        self.target = find_target(call["target"])
        for adapt in filter(None, map(self.probes.get, ADAPTERS)):
            self.target = adapt(self.target)
        self.probes["target"] = self.target
        gc.freeze()  # what is loaded stays, so no collection need look through it again
        return {"protocol": PROTOCOL, "lacks": declared_lacks(self.target)}

    def make(self, call: Message) -> Message:
        kwargs = {k: tuple(v) if isinstance(v, list) else v for k, v in call["kwargs"].items()}
        target = find_target(call["target"]) if "target" in call else self.target
        env, seconds = timed(lambda: target(**kwargs | self.arguments))
        self.instances[call["on"]] = HostedObject(env)
        self.instances[call["on"]].env.seconds = seconds
        if watch := self.probes.get("watch_invariants"):
            self.instances[call["on"]].env.invariant_watch = watch(env)
        spaces = ("action_space", "observation_space")
        facts = {name: describe_space(getattr(env, name, None)) for name in spaces}
        if has_own_sample(getattr(env, "action_space", None)):
            facts["action_space"]["own_sample"] = True
        return facts | describe_reward_space(env) | {"time_limit": find_time_limit(env)}

    def call(self, call: Message) -> Any:
        return getattr(self.instances[call["on"]].env, call["method"])(*call["args"])

    def get(self, call: Message) -> Any:
        return self.probes[call["probe"]](self.instances[call["on"]].env, *call["args"])

    def explore(self, call: Message) -> Any:
        """Run the explorer, whose source comes with the call. It sends replies as it goes."""
        explore, env = load_modules(call["sources"]).explore, self.instances[call["on"]].env
        return explore(env, call["request"], lambda news: self.send({"value": news, "more": True}))

    def reset(self, call: Message) -> Message:
        arguments = {key: call[key] for key in ("seed", "options") if call.get(key) is not None}
        if "seed" in arguments:
            for aid in AIDS.keys() & call["watch"]:
                attempt(AIDS[aid], self.instances[call["on"]].innermost, call["seed"])
        return self.transition(call, lambda env: env.reset(**arguments))

    def step(self, call: Message, sent: Any) -> Message:
        action, reply = sent, Message()
        if call.get("cast"):
            try:
                action = cast(sent, space := self.instances[call["on"]].env.action_space)
            except Exception as error:
                return {"error": describe_error(error), "halt": True}
            if is_sample(sent) and (drawn := written(action, space)) is not None:
                reply["drawn"] = drawn
        given = snapshot(action)
        reply |= self.transition(call, lambda env: env.step(action), action)
        if given is not None and snapshot(action) != given:
            reply["action_changed"] = True
        return reply

    def transition(self, call: Message, move: Callable[..., Any], action: Any = None) -> Message:
        """A reset or a step, with the mask and state after it if they are watched."""
        instance, stepping = self.instances[call["on"]], call["op"] == "step"
        env = instance.innermost
        note_resets(env.__class__)
        RESETS.clear()
        reply = Message()
        if around := self.probes.get("around_transition"):  # it may add facts to the reply
            move = functools.partial(around, move, reply)
        outcome, instance.env.seconds = timed(attempt, move, instance.outermost)
        reply |= outcome
        result = reply.get("value")
        if "error" in reply or (stepping and not isinstance(result, SEQUENCES)):
            return reply | {"halt": True}
        parts = result if isinstance(result, SEQUENCES) and result else (result, None)
        if stepping and not (len(parts) in (4, 5) and all(map(is_false, parts[2:-1]))):
            reply["halt"] = True
            if any(env is other for other in RESETS):
                return reply | {"reset_itself": True}
        returned = instance.env.returned = {"observation": parts[0], "info": parts[-1]}
        if watch := instance.env.invariant_watch:
            reply["invariants"] = attempt(watch.report, result, action)
        if "state" in call["watch"] and "state" in self.probes:
            reply["state"] = instance.state(self.probes["state"])
        if "mask" in call["watch"]:
            reply["mask"] = attempt(lambda: instance.env.action_masks())
            returned["mask"] = reply["mask"].get("value")
        if overwritten := instance.overwritten(returned, "halt" in reply or not stepping):
            reply["overwritten"] = overwritten
        return reply


def end_with_the_judge(judge: int) -> None:
    """Kill this process group when the judge is gone, even if the candidate loops for ever."""
    while os.getppid() == judge:
        time.sleep(0.5)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)


def start_coverage() -> Any:
    """The coverage.py that measures this process, if the judge's environment asks for one."""
    if any(map(os.environ.get, COVERAGE_SETTINGS)) and importlib.util.find_spec("coverage"):
        coverage = importlib.import_module("coverage")
        return coverage.process_startup() or coverage.Coverage.current()
    return None


def main() -> None:
    # The protocol keeps the real stdin and stdout. The candidate prints to stderr.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable(all_threads=False)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        threading.Thread(target=end_with_the_judge, args=[os.getppid()], daemon=True).start()

    def write(text: str) -> None:
        replies.write(text.encode() + b"\n")
        replies.flush()  # at once, so that a hang or a crash is pinned to the next step

    host, measured = Host(write), start_coverage()
    for line in requests:
        call = decode(line.decode())
        for reply in host.answer(call):
            host.send(reply, call.get("on"))
    if measured:
        measured.save()
    os._exit(0)  # without waiting for the candidate's threads


if __name__ == "__main__":
    main()
