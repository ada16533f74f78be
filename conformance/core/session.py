"""Play scripts on a candidate. A play steers a `RemoteEnv`, and so writes a script as it goes."""

import random
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any

from flightspec.conformance.core.candidates import WorkerClient, WorkerError
from flightspec.conformance.core.candidates.client import MAX_BREAKDOWNS, Replies
from flightspec.conformance.core.digests import RecentReplies
from flightspec.conformance.core.effort import Effort, SearchOptions
from flightspec.conformance.core.model import Config, EnvModel
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.script import (
    SAMPLED,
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
from flightspec.conformance.core.statuses import ENDS_RUN
from flightspec.conformance.core.trace import Episode, Event, Frame, Instance, Trace, frame_of
from flightspec.spec import InputError
from flightspec.spec.loader import SINGLE_ENV
from flightspec.spec.support.progress import Progress, unwatched


class ScriptStopped(Exception):
    """The script cannot go on. Its trace so far is still judged."""


class RunStopped(Exception):
    """The candidate hung, flooded or kept crashing, so nothing more is asked of it."""

    def __init__(self, error: WorkerError | None = None) -> None:
        self.error = error


class Adapter:
    """Fits a plug-in's plays to one candidate. This one changes nothing."""

    def rewrite(self, instance: Instance, call: Reset, play: "Play | None") -> Reset:
        """The reset that `play` sends in place of `call`. The script keeps what is returned."""
        return call

    def complete(self, frame: Frame) -> None:
        """Fill in what the candidate does not show, before any play or check reads the frame."""

    def inspect(self, session: "Session", episodes: Sequence[Episode]) -> None:
        """Play any scripts of the plug-in's own on the episodes that the explorer found."""


@dataclass(frozen=True)
class Offers:
    """The autoreset modes, partial resets and ways of seeding that a vector environment has."""

    modes: tuple[str, ...] = ("NextStep",)
    """Its default comes first."""
    partial_modes: frozenset[str] = frozenset()
    """The modes in which it resets only some lanes, if asked."""
    takes_lists: bool = False
    in_subprocesses: bool = False

    @property
    def default_mode(self) -> str:
        return self.modes[0]

    def first_of(self, *modes: str) -> str | None:
        return next((mode for mode in modes if mode in self.modes), None)


@dataclass
class StepCount:
    """The steps that a candidate has taken, in all the sessions that share it."""

    total: int = 0


def ignore_trace(trace: Trace, only: Collection[str] | None) -> None:
    """Take a trace that nobody judges."""


@dataclass(frozen=True)
class Session:
    """A candidate, and the way in which it is played.

    Whoever learns something of the candidate, or needs it played another way, makes a changed
    copy with `dataclasses.replace`. The copies share the candidate's process.
    """

    model: EnvModel
    client: WorkerClient
    on_trace: Callable[[Trace, Collection[str] | None], None] = ignore_trace
    """Takes each finished trace, and the names of the rules that judge it, if not all."""
    on_frame: Callable[[Frame], None] | None = None
    """Takes each frame as it arrives, while its large values are still whole."""
    found_lacking: frozenset[str] = frozenset()
    """The optional features that it turned out to lack, beyond those that it declares."""
    refused: frozenset[str] = frozenset()
    """Constructor arguments that the candidate does not take. Scripts leave them out."""
    aid: str | None = None
    """Which generators the worker seeds, for a candidate whose `reset` ignores its seed."""
    adapter: Adapter = field(default_factory=Adapter)
    has_mask_method: bool = False
    """Whether it has `action_masks`, under a spec that does not demand one."""
    watches_state: bool = True
    """Whether the `state` probe runs after each reset and step."""
    probes_batches: bool = False
    """Whether probes run on a vector environment, whose Python surface is otherwise not judged."""
    offers: Offers = field(default_factory=Offers)
    effort: Effort = field(default_factory=Effort)
    search: SearchOptions = field(default_factory=SearchOptions)
    recent: RecentReplies | None = None
    """If given, only the latest large replies are kept whole."""
    progress: Progress = unwatched
    """Is told how far the explorer has come."""
    play: "Play | None" = None
    """The play that is running."""
    round: "Round" = 0
    rng: random.Random = field(default_factory=lambda: random.Random(0))
    """The source of all of a play's chance."""
    steps: StepCount = field(default_factory=StepCount)
    reach: Reach = field(default_factory=Reach)

    @property
    def lacks(self) -> set[str]:
        """The optional features that the candidate does not have."""
        return self.client.lacks | self.found_lacking

    @property
    def is_vector(self) -> bool:
        """Whether the candidate, once it has been started, is a vector environment."""
        in_python = self.client.candidate.target is not None
        return in_python and {SINGLE_ENV, "python"} <= self.client.lacks

    @property
    def runs_probes(self) -> bool:
        return "python" not in self.client.lacks or (self.probes_batches and self.is_vector)

    @contextmanager
    def script(
        self, judged: bool = True, only: Collection[str] | None = None
    ) -> Iterator["ScriptRun"]:
        """One script. If a constructor or reset fails, or the process does, the block is left.

        `only` names the rules that judge it, where others would take too long or be misled. If
        all of them are advice, even a crash in it fails nothing.
        """
        advice = (rule.name for rule in self.model.spec.advice.values())
        optional = only is not None and set(only).issubset(advice)
        breakdowns = self.client.breakdowns
        run = ScriptRun(self)
        try:
            yield run
        except ScriptStopped:
            pass
        except RunStopped:
            if not optional:
                raise
        finally:
            if optional:
                self.client.breakdowns = breakdowns
            if judged:
                self.reach.add(run.trace)
                self.on_trace(run.trace, only if optional else only and [*only, *ENDS_RUN])

    def run(self, script: Script, judged: bool = True) -> Trace:
        """Play a whole script. Steps after an episode's end are left out."""
        with self.script(judged) as run:
            run.play(script)
        return run.trace

    def complete(self, kwargs: Config) -> Config:
        """Every argument spelt out, so that a wrong default breaks only the rule on defaults."""
        defaults = self.model.configure(kwargs)
        whole = {name: defaults[name] for name in self.model.arguments if name in defaults}
        whole |= kwargs
        return {name: value for name, value in whole.items() if name not in self.refused}


Play = Callable[[Session], None]
"""Plays some scripts that bring about the situations of some rules."""
Round = int | str
"""A name for one pass through the plays, from which its chance comes."""


def run_plays(
    session: Session,
    plays: Sequence[tuple[Round, Play]],
    after_each: Callable[[], None] = lambda: None,
) -> None:
    """Run the plays in turn, each with its round's chance."""
    for round_, function in plays:
        # A generator for each play, so that what happens early moves nothing later.
        rng = random.Random(f"{round_} {function.__name__}")
        function(replace(session, play=function, round=round_, rng=rng))
        after_each()


def play(*rules: str, weight: float = 1, handed_out: bool = True) -> Callable[[Play], Play]:
    """Describe a play, so that a run of a few rules can leave it out and two cores share evenly.

    `rules` are patterns for the names of the rules that it serves; without any, it serves all.
    `weight` is about how many tenths of a second it takes. `handed_out` is false for a play that
    needs the reference, though it serves some rule below `exact` too.
    """

    def describe(function: Play) -> Play:
        vars(function).update(rules=rules, weight=weight, handed_out=handed_out)
        return function

    return describe


def serves(function: Play, names: Collection[str]) -> bool:
    patterns = getattr(function, "rules", ()) or ("*",)
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


def weight_of(function: Play) -> float:
    return float(getattr(function, "weight", 1))


class ScriptRun:
    """One script as it is played."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.trace = Trace(session.model, is_public=session.round == 0)

    def make(self, name: str = "env", /, **kwargs: Any) -> "RemoteEnv":
        return self.make_with(name, self.session.complete(kwargs))

    def make_with(self, name: str, kwargs: Config) -> "RemoteEnv":
        """Make an instance with these arguments and no others."""
        self.play([Make(name, kwargs)])
        return RemoteEnv(self, name)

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
        if self.session.model.is_discrete:
            steps = [step for step in steps if step.action < instance.n_actions]
        elif instance.running and (mask := instance.episodes[-1].frames[-1].mask) is not None:
            if len(steps) > 1:
                for step in steps:
                    self._step([step])
                return
            if not instance.action_space.allows(steps[0].action, mask):
                return  # nothing says what a masked action does
        if steps and instance.running:
            first, actions = steps[0], [step.sent for step in steps]
            cast = first.form == SAMPLED
            self._record(
                steps, self.session.client.step(first.on, actions, self._watch(first), cast)
            )

    def _send(self, call: Call) -> None:
        client = self.session.client
        match call:
            case Make(kwargs=kwargs):
                try:
                    self.session.model.configure(kwargs)
                except InputError:  # leaving out a refused argument broke a joint limit
                    raise ScriptStopped from None
                self._record([call], client.make(call.on, kwargs))
            case Reset():
                instance = self.trace.instances[call.on]
                call = self.session.adapter.rewrite(instance, call, self.session.play)
                aid = [self.session.aid] if self.session.aid and not call.unaided else []
                watch = self._watch(call) + aid
                self._record([call], client.reset(call.on, call.seed, call.options, watch))
            case Invoke() | Get() if self.trace.instances[call.on].broken:
                pass  # its answer could be compared with no frame
            case Invoke(method=method, args=args):
                self._record([call], client.call(call.on, method, args))
            case Get(probe=probe, args=args) if self.session.runs_probes:
                self._record([call], client.probe(call.on, probe, args))
            case Restart():
                client.stop_process()
                self.trace.record(call, {})

    def _watch(self, call: Reset | Step) -> list[str]:
        has_masks = self.session.model.has_masks or self.session.has_mask_method
        watch = ["state"] if self.session.watches_state else []
        return [*watch, "mask"] if call.ask_mask and has_masks else watch

    def _record(self, calls: Sequence[Call], replies: Replies) -> None:
        failed, answered = False, 0
        try:
            for reply in replies:
                call, answered = calls[answered], answered + 1
                if isinstance(call, Step) and "drawn" in reply:  # so that no rerun need draw it
                    call = replace(call, action=reply.pop("drawn"))
                if not failed:
                    failed = not self._take_in(self.trace.record(call, reply))
        except WorkerError as breakdown:
            self._break_down(calls[answered], breakdown)
        if failed and not isinstance(calls[0], Step):  # a failed step ends only its episode
            raise ScriptStopped

    def _take_in(self, event: Event) -> bool:
        """Whether the call gave what later calls need."""
        if self.session.recent:
            self.session.recent.add(event, self.session.client.reply_size)
        if not isinstance(event.call, (Reset, Step)):
            return not isinstance(event.call, Make) or event.error is None
        self.session.steps.total += isinstance(event.call, Step)
        if frame := frame_of(event):
            self.session.adapter.complete(frame)
            if self.session.on_frame:
                self.session.on_frame(frame)
        return frame is not None

    def _break_down(self, call: Call, breakdown: WorkerError) -> None:
        self.trace.record_breakdown(call, breakdown)
        if not breakdown.died or self.session.client.breakdowns >= MAX_BREAKDOWNS:
            raise RunStopped(breakdown) from None
        raise ScriptStopped from None


class RemoteEnv:
    """One instance of the candidate, as a play drives it."""

    def __init__(self, run: ScriptRun, name: str) -> None:
        self.run, self.name = run, name
        self.instance = run.trace.instances[name]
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
        limit = self.run.session.model.step_limit(self.config)
        return self.instance.running and self.steps_taken <= limit

    def reset(
        self, seed: int | None = None, ask_mask: bool = True, options: Config | None = None
    ) -> Frame:
        self.run.play([Reset(self.name, seed, ask_mask, options)])
        return self.frame

    def step(self, *actions: Any, form: Form = "int", ask_mask: bool = True) -> Frame:
        """Take the actions in turn, as far as the episode's end, and return the last frame."""
        if self.run.session.model.is_discrete:
            self.run.play([Step(self.name, int(action), form, ask_mask) for action in actions])
        else:
            self.run.play([Step(self.name, action, SAMPLED, ask_mask) for action in actions])
        return self.frame

    def call(self, method: str, *args: Any) -> None:
        self.run.play([Invoke(self.name, method, args)])

    def get(self, probe: str, *args: Any) -> None:
        self.run.play([Get(self.name, probe, args)])
