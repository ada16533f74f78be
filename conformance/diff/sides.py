"""Open the sides of a diff, see which code each has loaded, and have A lead with its plays."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flightspec.conformance.checks.first_contact import fit_session, guess_other_spec
from flightspec.conformance.checks.shards import Shard, open_session
from flightspec.conformance.core.candidates import Candidate, WorkerError
from flightspec.conformance.core.effort import SearchOptions
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.script import Get, Invoke, Make, Reset, Restart, Script
from flightspec.conformance.core.session import (
    Play,
    RunStopped,
    Session,
    StepCount,
    run_plays,
)
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.plugins.choice import GENERAL_SPEC
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import source_of
from flightspec.spec import InputError
from flightspec.spec.support.words import short_path


@contextmanager
def open_sides(
    sides: Sequence[Candidate], plugin: Plugin, spec: str, search: SearchOptions | None = None
) -> Iterator[tuple[list[Session], list[str]]]:
    """Open a session on each side, and say where each was imported from."""
    with ExitStack() as stack:
        sessions = [stack.enter_context(open_side(side, plugin, spec, search)) for side in sides]
        yield sessions, _origins_of(sessions)


@contextmanager
def open_side(
    candidate: Candidate, plugin: Plugin, spec: str, search: SearchOptions | None = None
) -> Iterator[Session]:
    """Open a session in which nothing is judged. `spec` is the name that a program is told."""
    shard = Shard(source_of(plugin.name), candidate, search=search or SearchOptions())
    with open_session(shard) as session:
        session.client.announce(spec)
        try:
            session.client.start()
        except WorkerError as error:
            raise InputError(failure_message(f"Loading {candidate.name}", error)) from None
        with stopping_for(session):
            if failure := session.run([Make("env")]).events[-1].failure:
                raise InputError(failure_message(candidate.name, failure))
            guess_other_spec(session)
            session = fit_session(session, plugin)
        # The general spec's `state` probe only serves a rule, and steers no play.
        session = replace(session, watches_state=plugin.name != GENERAL_SPEC)
        yield replace(session, aid=None, reach=Reach(), steps=StepCount())


def failure_message(who: str, error: WorkerError) -> str:
    """Say what went wrong in a side, with its traceback."""
    return f"{who} {error.message}\n{error.details}".strip()


@contextmanager
def stopping_for(session: Session) -> Iterator[None]:
    """Turn a hang, or repeated crashes, into an error that names the side."""
    try:
        yield
    except RunStopped as stopped:
        lead = f"{session.client.candidate.name} can be played no further"
        message = failure_message(f"{lead}: it", stopped.error) if stopped.error else f"{lead}."
        raise InputError(message) from None


def lead(session: Session, plays: Sequence[Play], seed: int, take: Callable[[Trace], None]) -> int:
    """Run the plays on one side, give `take` what can be compared, and count those episodes."""
    counts = []

    def on_trace(trace: Trace, only: Collection[str] | None) -> None:
        if (kept := _comparable(trace)).episodes:
            counts.append(len(kept.episodes))
            take(kept)

    with stopping_for(session):
        run_plays(replace(session, on_trace=on_trace), [(seed, play) for play in plays])
    return sum(counts)


def _comparable(trace: Trace) -> Trace:
    """A trace without its probes, its queries, and the episodes that no seed decides."""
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


class Origin(NamedTuple):
    """Where a side's code was imported from."""

    file: str
    """The one that best stands for the side."""
    version: str | None
    files: list[str]
    """Those of all the modules that it has imported."""

    def __str__(self) -> str:
        shown = short_path(self.file)
        return f"{shown}, version {self.version}" if self.version else str(shown)


def _origins_of(sessions: Sequence[Session]) -> list[str]:
    """Each side's file and version, in words. A program's is empty.

    Raises `InputError` if the folders that were given to one side change nothing.
    """
    sides = [session.client.candidate for session in sessions]
    origins = [_origin(session) for session in sessions]
    for side, origin in zip(sides, origins, strict=True):
        folders = [Path(folder).resolve() for folder in side.path]
        if side.path_first and origin and not any(map(Path(origin.file).is_relative_to, folders)):
            raise InputError(
                f"Nothing of {side.name} is in {side.path[0]}: it was imported from {origin}. "
                "Give the folder that holds the package or module."
            )
    calls = {(side.name, side.python, repr(side.arguments)) for side in sides}
    if len(calls) < len(sides) and any(side.path_first for side in sides):
        first, second = origins
        if first and second and first.files == second.files:
            raise InputError(
                f"Both sides were imported from {first}, so {sides[0].name} would be compared "
                "with itself. Give one side the folder of the other release."
            )
    return [str(origin or "") for origin in origins]


def _origin(session: Session) -> Origin | None:
    side = session.client.candidate
    own = [str(Path(folder).resolve()) for folder in side.path] if side.path_first else []
    script: Script = [Make("env"), Get("env", "origin", [own])]
    trace = replace(session, probes_batches=True).run(script, judged=False)
    return next((Origin(*event.value) for event in trace.probes("origin") if event.value), None)
