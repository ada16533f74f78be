"""Where scripts are played. A play steers through an `Actor`, and so writes a script as it goes."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

from flightspec.conformance.candidates import Breakdown, Connection
from flightspec.conformance.checks.environment import Config
from flightspec.conformance.checks.ledger import Ledger
from flightspec.conformance.checks.script import (
    Call,
    Form,
    Get,
    Invoke,
    Make,
    Reset,
    Restart,
    Script,
    Step,
)
from flightspec.conformance.checks.trace import Event, Frame, Trace, frame_of
from flightspec.spec import InputError

MAX_CRASHES = 3


class ScriptStopped(Exception):
    """The script cannot go on. Its trace so far is still judged."""


class RunStopped(Exception):
    """The candidate hung, flooded or kept crashing, so nothing more is asked of it."""


class Stage:
    """A candidate, ready to be played. Every finished trace goes to the ledger."""

    def __init__(self, connection: Connection, ledger: Ledger) -> None:
        self.environment, self.connection, self.ledger = ledger.environment, connection, ledger
        self.rng = random.Random(0)
        """All of a play's chance comes from here."""
        self.refused: set[str] = set()
        """Constructor arguments that the candidate does not take. Scripts leave them out."""
        self.steps = 0
        self.crashes = 0

    @property
    def lacks(self) -> set[str]:
        return self.connection.lacks

    @contextmanager
    def script(self, judged: bool = True) -> Iterator["Take"]:
        """One script. If the candidate raises or breaks down, the block is left early."""
        take = Take(self)
        try:
            yield take
        except ScriptStopped:
            pass
        finally:
            if judged:
                self.ledger.judge(take.trace)

    def run(self, script: Script, judged: bool = True) -> Trace:
        """Play a whole script. Steps after an episode's end are left out."""
        with self.script(judged) as take:
            take.play(script)
        return take.trace

    def complete(self, kwargs: Config) -> Config:
        """Every argument spelt out, so that a wrong default breaks only the rule on defaults."""
        defaults = self.environment.configure(kwargs)
        whole = {name: defaults[name] for name in self.environment.arguments if name in defaults}
        whole |= kwargs
        return {name: value for name, value in whole.items() if name not in self.refused}


class Take:
    """One script as it is played."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.trace = Trace(stage.environment)

    def make(self, name: str = "env", /, **kwargs: Any) -> "Actor":
        return self.make_with(name, self.stage.complete(kwargs))

    def make_with(self, name: str, kwargs: Config) -> "Actor":
        """Make an instance with these arguments and no others."""
        self.play([Make(name, kwargs)])
        return Actor(self, name)

    def play(self, calls: Sequence[Call]) -> list[Event]:
        """Send calls, with each run of steps in one message."""
        start = len(self.trace.events)
        for key, group in groupby(calls, lambda c: isinstance(c, Step) and (c.on, c.ask_mask)):
            if key:
                self._step([call for call in group if isinstance(call, Step)])
            else:
                for call in group:
                    self._send(call)
        return self.trace.events[start:]

    def _step(self, steps: list[Step]) -> None:
        instance = self.trace.instances[steps[0].on]
        steps = [step for step in steps if step.action < instance.n_actions]
        if steps and instance.running:
            actions = [step.sent for step in steps]
            self._exchange(steps, {"op": "step", "actions": actions, "watch": _watch(steps[0])})

    def _send(self, call: Call) -> None:
        match call:
            case Make(kwargs=kwargs):
                try:
                    self.stage.environment.configure(kwargs)
                except InputError:  # leaving out a refused argument broke a joint limit
                    raise ScriptStopped from None
                self._exchange([call], {"op": "make", "kwargs": kwargs})
            case Reset(seed=seed):
                self._exchange([call], {"op": "reset", "seed": seed, "watch": _watch(call)})
            case Invoke(method=method, args=args):
                self._exchange([call], {"op": "call", "method": method, "args": args})
            case Get(probe=probe, args=args) if "python" not in self.stage.lacks:
                self._exchange([call], {"op": "get", "probe": probe, "args": args})
            case Restart():
                self.stage.connection.hang_up()
                self.trace.record(call, {})

    def _exchange(self, calls: Sequence[Call], message: dict[str, Any]) -> None:
        stopped, answered = False, 0
        try:
            for reply in self.stage.connection.ask(message | {"on": calls[0].on}):
                call, answered = calls[answered], answered + 1
                if not stopped:
                    event = self.trace.record(call, reply)
                    self.stage.steps += isinstance(call, Step)
                    stopped = _stops_script(event)
        except Breakdown as breakdown:
            self._break_down(calls[answered], breakdown)
        if stopped:
            raise ScriptStopped

    def _break_down(self, call: Call, breakdown: Breakdown) -> None:
        self.trace.record_breakdown(call, breakdown)
        self.stage.crashes += 1
        if breakdown.kind not in ("crashed", "exited") or self.stage.crashes >= MAX_CRASHES:
            raise RunStopped from None
        raise ScriptStopped from None


class Actor:
    """One instance of the candidate, as a play drives it."""

    def __init__(self, take: Take, name: str) -> None:
        self.take, self.name = take, name
        self.instance = take.trace.instances[name]
        self.config = self.instance.config

    @property
    def frame(self) -> Frame:
        return self.instance.episodes[-1].frames[-1]

    @property
    def steps_taken(self) -> int:
        return len(self.instance.episodes[-1].frames) - 1

    @property
    def running(self) -> bool:
        """False at the episode's end, or once it has outrun its limit without ending."""
        limit = self.take.stage.environment.step_limit(self.config)
        return self.instance.running and self.steps_taken <= limit

    def reset(self, seed: int | None = None, ask_mask: bool = True) -> Frame:
        self.take.play([Reset(self.name, seed, ask_mask)])
        return self.frame

    def step(self, *actions: int, form: Form = "int", ask_mask: bool = True) -> Frame:
        """Take the actions in turn, as far as the episode's end, and return the last frame."""
        self.take.play([Step(self.name, int(action), form, ask_mask) for action in actions])
        return self.frame

    def call(self, method: str, *args: Any) -> None:
        self.take.play([Invoke(self.name, method, args)])

    def get(self, probe: str, *args: Any) -> None:
        self.take.play([Get(self.name, probe, args)])


def _watch(call: Reset | Step) -> list[str]:
    return ["state", "mask"] if call.ask_mask else ["state"]


def _stops_script(event: Event) -> bool:
    if isinstance(event.call, Reset | Step):
        return frame_of(event) is None
    return isinstance(event.call, Make) and event.error is not None
