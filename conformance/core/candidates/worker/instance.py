"""Reset and step one object of the candidate's, and watch what it does besides answering."""

import functools
import inspect
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .environments import AIDS
from .messages import ATOMS, SEQUENCES, Message, as_numpy, attempt, describe_error
from .spaces import cast, is_sample, written

DEEPEST = 16
LARGE_BYTES, WATCHED_BYTES = 2**12, 2**25
"""Of a larger array only a checksum is kept, and so much of an episode is watched for writes."""
FLAGS = (int, np.bool_, np.integer)
RESETS: list[Any] = []
"""The objects whose `reset` has run since the last call of ours began."""
HandedOut = list[tuple[str, Any, Any]]
"""The name, the value and a snapshot of each thing that one reset or step returned."""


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
        self.handed_out: deque[HandedOut] = deque()

    def __getattribute__(self, name: str) -> Any:
        own = object.__getattribute__(self, "__dict__")  # `__getattr__` costs an exception a look
        if name in own:
            return own[name]
        env = own["outermost"]
        if env is not own["innermost"] and hasattr(env, "get_wrapper_attr"):
            return env.get_wrapper_attr(name)
        return getattr(env, name)


class HostedObject:
    """One object of the candidate's, and the values that it has handed out."""

    def __init__(self, env: Any, probes: dict[str, Any]) -> None:
        self.env = Unwrapping(env)
        self.outermost, self.innermost = env, self.env.innermost
        self.handed_out = self.env.handed_out
        self.probes = probes
        watch = probes.get("watch_invariants")
        self.invariant_watch = self.env.invariant_watch = watch(env) if watch else None
        self.absences: dict[str, Message] = {}

    def reset(self, call: Message) -> Message:
        arguments = {key: call[key] for key in ("seed", "options") if call.get(key) is not None}
        if "seed" in arguments:
            for aid in AIDS.keys() & call["watch"]:
                attempt(AIDS[aid], self.innermost, call["seed"])
        return self.transition(call, lambda env: env.reset(**arguments))

    def step(self, call: Message, sent: Any) -> Message:
        action, drawn = sent, None
        if call.get("cast"):
            try:
                action = cast(sent, space := self.env.action_space)
            except Exception as error:
                return {"error": describe_error(error), "halt": True}
            drawn = written(action, space) if is_sample(sent) else None
        given = snapshot(action)
        reply = self.transition(call, lambda env: env.step(action), action)
        if drawn is not None:
            reply["drawn"] = drawn
        if given is not None and snapshot(action) != given:
            reply["action_changed"] = True
        return reply

    def transition(self, call: Message, move: Callable[..., Any], action: Any = None) -> Message:
        """Make a reset or a step, and read the mask and state after it if they are watched."""
        reply, stepping = Message(), call["op"] == "step"
        note_resets(self.innermost.__class__)
        RESETS.clear()
        if around := self.probes.get("around_transition"):  # it may add facts to the reply
            move = functools.partial(around, move, reply)
        outcome, self.env.seconds = timed(attempt, move, self.outermost)
        reply |= outcome
        result = reply.get("value")
        if "error" in reply or (stepping and not isinstance(result, SEQUENCES)):
            return reply | {"halt": True}
        parts = result if isinstance(result, SEQUENCES) and result else (result, None)
        if stepping and not (len(parts) in (4, 5) and all(map(is_false, parts[2:-1]))):
            reply["halt"] = True
            if any(self.innermost is other for other in RESETS):
                return reply | {"reset_itself": True}
        returned = self.env.returned = {"observation": parts[0], "info": parts[-1]}
        if self.invariant_watch:
            reply["invariants"] = attempt(self.invariant_watch.report, result, action)
        if "state" in call["watch"] and "state" in self.probes:
            reply["state"] = self.state()
        if "mask" in call["watch"]:
            reply["mask"] = attempt(lambda: self.env.action_masks())
            returned["mask"] = reply["mask"].get("value")
        if overwritten := self.overwritten(returned, "halt" in reply or not stepping):
            reply["overwritten"] = overwritten
        return reply

    def state(self) -> Message:
        """Run the `state` probe. A hidden state raises at every step, and is described once."""
        try:
            return {"value": self.probes["state"](self.env)}
        except AttributeError as error:
            if (text := repr(error)) not in self.absences:
                self.absences[text] = describe_error(error)
            return {"error": self.absences[text]}
        except BaseException as error:
            return {"error": describe_error(error)}

    def overwritten(self, returned: Message, look_back_fully: bool) -> list[str]:
        """Name the values returned earlier that have changed since. Then remember the new ones."""
        earlier: Iterable[HandedOut] = self.handed_out
        if self.handed_out and not look_back_fully:
            earlier = [self.handed_out[-1]]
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


@functools.cache
def note_resets(kind: Any) -> None:
    """Patch the class, since an attribute on the object would spoil its copies and pickles."""
    if inspect.isfunction(reset := inspect.getattr_static(kind, "reset", None)):

        @functools.wraps(reset)
        def noted(env: Any, *args: Any, **kwargs: Any) -> Any:
            RESETS.append(env)
            return reset(env, *args, **kwargs)

        kind.reset = noted
