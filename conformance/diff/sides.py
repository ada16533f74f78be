"""One side of a diff: an implementation that plays, or the saved outputs of one."""

import gzip
import json
import random
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from flightspec.conformance.checks.capabilities import detect_capabilities
from flightspec.conformance.checks.shards import Shard, open_session
from flightspec.conformance.core.candidates import Candidate, WorkerError
from flightspec.conformance.core.candidates.values import decode, encode_received
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.findings import Checks
from flightspec.conformance.core.model import EnvModel
from flightspec.conformance.core.script import (
    Get,
    Invoke,
    Make,
    Reset,
    Restart,
    Script,
    read_calls,
    script_to_json,
)
from flightspec.conformance.core.session import Play, RunStopped, Session
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import source_of
from flightspec.conformance.rules.plays import wander
from flightspec.spec import InputError, schema
from flightspec.spec.loader import format_of
from flightspec.spec.support.files import is_gzip_name, replacing
from flightspec.spec.support.validation import schema_problem

FORMAT = format_of("outputs")
MAX_LINE_BYTES = 512 * 2**20
EPISODES_A_SCRIPT = 4


@contextmanager
def open_side(candidate: Candidate, plugin: Plugin, spec: str) -> Iterator[Session]:
    """A session in which nothing is judged. `spec` is the name that a program is told."""
    with open_session(Shard(source_of(plugin.name), candidate, rules=set())) as session:
        session.client.announce(spec)
        try:
            session.client.start()
        except WorkerError as error:
            raise InputError(
                f"Loading {candidate.name} {error.message}\n{error.details}".strip()
            ) from None
        with stopping_for(session):
            if not (first := session.run([Make("env")], judged=False)).made:
                raise failure_of(first, candidate.name)
            detect_capabilities(session, plugin)
        session.aid = None
        yield session


def failure_of(trace: Trace, name: str) -> InputError:
    """For a trace that ends in an exception or a breakdown."""
    last = trace.events[-1]
    error = last.breakdown or WorkerError.from_reply(last.error or {})
    return InputError(f"{name} {error.message}\n{error.details}".strip())


@contextmanager
def stopping_for(session: Session) -> Iterator[None]:
    try:
        yield
    except RunStopped as stopped:
        why = f": it {stopped.error.message}\n{stopped.error.details}" if stopped.error else "."
        raise InputError(
            f"{session.client.candidate.name} can be played no further{why}".strip()
        ) from None


class _Collector(RuleEvaluator):
    """Hands each trace of a play on, in place of judging it."""

    def __init__(self, take: Callable[[Trace], None]) -> None:
        super().__init__(Checks())
        self.take = take

    def judge(self, trace: Trace, only: Collection[str] | None = None) -> None:
        if (kept := _comparable(trace)).episodes:
            self.take(kept)


def _comparable(trace: Trace) -> Trace:
    """Without probes, queries, and episodes that no seed decides."""
    kept, unseeded = Trace(trace.model), set()
    for event in trace.events:
        call = event.call
        if isinstance(call, Get) or (isinstance(call, Invoke) and not call.args):
            continue
        if isinstance(call, Reset):
            unseeded.discard(call.on)
            if event.episode and event.episode.lineage[0].seed is None:
                unseeded.add(call.on)
        if event.breakdown:
            kept.record_breakdown(call, event.breakdown)
        elif isinstance(call, Restart) or call.on not in unseeded or not event.episode:
            kept.record(call, event.reply)
    return kept


def random_episodes(episodes: int, steps: int, first_seed: int) -> Play:
    """Seeded episodes of random actions. The last of each script carries on unseeded."""

    def play(session: Session) -> None:
        effort = session.effort
        effort.longest = min(steps, effort.longest) if effort.cut_short else steps
        for first in range(0, episodes, EPISODES_A_SCRIPT):
            with session.script() as run:
                env = run.make()
                for number in range(first, min(first + EPISODES_A_SCRIPT, episodes)):
                    env.reset(
                        None if (number + 1) % EPISODES_A_SCRIPT == 0 else first_seed + number
                    )
                    wander(env, session.rng, steps)
            if not effort.has_time():
                return

    return play


def lead(
    session: Session, plays: Collection[Play], seed: int, take: Callable[[Trace], None]
) -> None:
    """Run the plays on one side, and give `take` each trace."""
    session.evaluator = _Collector(take)
    with stopping_for(session):
        for done, session.play in enumerate(plays):
            if session.effort.begin_play(len(plays) - done):
                session.rng = random.Random(f"{seed} {session.play.__name__}")
                session.play(session)
    session.play = None


@dataclass(frozen=True)
class SavedSide:
    """The file that `--save` wrote. It is read a script at a time."""

    path: Path
    spec: str
    directed: bool
    impl: str
    lacks: list[str]

    @classmethod
    def read(cls, path: Path) -> "SavedSide":
        header = next(_lines(path), None)
        if problem := schema_problem(header, schema("outputs")):
            raise InputError(f"{path} is not a file of `flightspec diff --save`: {problem}.")
        assert header is not None
        return cls(path, *(header[key] for key in ("spec", "directed", "impl", "lacks")))

    def traces(self, model: EnvModel) -> Iterator[Trace]:
        lines = _lines(self.path)
        next(lines)
        for number, line in enumerate(lines, start=2):
            trace = Trace(model)
            try:
                _validate_calls(line["calls"])
                script: Script = read_calls(line["calls"], model.spec, self.path)
                for call, reply in zip(script, line["replies"], strict=True):
                    trace.record(call, dict(reply))
            except (LookupError, TypeError, ValueError):
                raise InputError(f"{self.path}, line {number} is damaged.") from None
            yield trace

    @contextmanager
    def writing(self) -> Iterator[Callable[[Trace], None]]:
        """Yields a function that adds a trace. The file is replaced once all are written."""
        header = {"format": FORMAT} | {k: v for k, v in vars(self).items() if k != "path"}
        with replacing(self.path) as draft, _opener(self.path)(draft, "wt") as file:

            def write(trace: Trace) -> None:
                answered = [event for event in trace.events if not event.breakdown]
                calls = script_to_json([event.call for event in answered])
                replies = [{k: v for k, v in e.reply.items() if k != "state"} for e in answered]
                file.write(encode_received({"calls": calls, "replies": replies}) + "\n")

            file.write(json.dumps(header) + "\n")
            yield write


def _validate_calls(calls: list[dict[str, Any]]) -> None:
    """Of steps that differ only in their action, one is enough. All would double a diff's time."""
    for call in {repr(call | {"action": None}): call for call in calls}.values():
        if problem := schema_problem(call, schema("script")["$defs"]["call"]):
            raise ValueError(problem)


def _opener(path: Path) -> Callable[[Path, str], Any]:
    if is_gzip_name(path):
        return partial(gzip.open, compresslevel=3, encoding="utf-8")
    return partial(open, encoding="utf-8")


def _lines(path: Path) -> Iterator[Any]:
    try:
        with _opener(path)(path, "rt") as file:
            while line := file.readline(MAX_LINE_BYTES):
                if line.strip():
                    yield decode(line)
    except (
        gzip.BadGzipFile,
        zlib.error,
        EOFError,
        ValueError,
        TypeError,
        LookupError,
        RecursionError,
    ):
        raise InputError(f"{path} is damaged, or not a file of `flightspec diff --save`.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
