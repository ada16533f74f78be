"""Answer the judge's calls, one a line, until its pipe closes."""

import ast
import builtins
import faulthandler
import gc
import importlib
import importlib.util
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from .environments import find_mask, find_time_limit
from .instance import LARGE_BYTES, HostedObject, timed
from .messages import Message, attempt, decode, encode
from .spaces import cast, describe_reward_space, describe_space, has_own_sample
from .targets import declared_lacks, find_target, import_file

PROTOCOL = 1
COVERAGE_SETTINGS = ("COVERAGE_PROCESS_CONFIG", "COVERAGE_PROCESS_START")
ADAPTERS = ("adapt", "adapt_functions")
"""Probes that put a class of the usual kind in place of a target of another, such as a batch."""
PUBLIC_NAME = "flightspec.conformance.core.candidates.worker"
"""The name under which the explorer's modules import this package."""


def load_modules(sources: Mapping[str, str]) -> ModuleType:
    """Run modules of flightspec's, by name and in order, where only they can import each other."""
    private = __name__.rpartition(".")[0]
    ours = [name for name in sys.modules if name.startswith(f"{private}.")]
    loaded = {name.replace(private, PUBLIC_NAME): sys.modules[name] for name in ours}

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
                reply = self.instances[call["on"]].step(call, sent)
                yield reply
                if "halt" in reply:
                    return
        elif call["op"] == "reset":
            yield self.instances[call["on"]].reset(call)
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
        self.instances[call["on"]] = HostedObject(env, self.probes)
        self.instances[call["on"]].env.seconds = seconds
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
