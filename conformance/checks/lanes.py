"""The plays come in two lanes, each with processes of the candidate's to itself.

Lanes share nothing, so the verdicts are the same whether they run side by side or in turn.
"""

import gc
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from flightspec.conformance.candidates import Candidate, Connection
from flightspec.conformance.checks.environment import Environment, Play, environment_named
from flightspec.conformance.checks.greeting import greet
from flightspec.conformance.checks.ledger import Ledger
from flightspec.conformance.checks.plays import COMMON_PLAYS, EXTRA_PROCESSES, change_process
from flightspec.conformance.checks.search import search
from flightspec.conformance.checks.stage import RunStopped, Stage
from flightspec.conformance.checks.tallies import Tally

COMMON_PROBES = Path(__file__).with_name("probes.py")
Round = int | str
"""A name for one pass through the plays, from which its chance comes."""


@dataclass(frozen=True)
class Lane:
    """What to play. It is plain data, so that another process can take it."""

    spec: str
    candidate: Candidate
    rules: set[str] | None = None
    """The names of the rules to judge, if not all."""
    plays: Sequence[tuple[Round, Play]] = ()
    examples: int = 0
    """How many scripts Hypothesis writes, from `seed`."""
    seed: int = 0


@dataclass
class Played:
    tallies: dict[str, Tally] = field(default_factory=dict)
    steps: int = 0
    finished_episodes: int = 0
    crashes: int = 0
    stopped: bool = False

    def extend(self, later: "Played") -> None:
        for rule, tally in later.tallies.items():
            self.tallies.setdefault(rule, Tally()).extend(tally)
        self.steps += later.steps
        self.finished_episodes += later.finished_episodes
        self.crashes += later.crashes
        self.stopped |= later.stopped


def share_out(
    environment: Environment, rounds: Sequence[Round]
) -> tuple[list[tuple[Round, Play]], list[tuple[Round, Play]]]:
    """Each lane's plays."""
    own_first, own_second = environment.plays
    first = [(name, play) for name in rounds for play in (*COMMON_PLAYS, *own_first)]
    second = [(name, play) for name in rounds for play in own_second]
    return first, [*second, (rounds[0], change_process)]


@contextmanager
def open_stage(lane: Lane) -> Iterator[Stage]:
    environment = environment_named(lane.spec)
    probes = [path for path in (COMMON_PROBES, environment.probes) if path]
    with Connection(lane.candidate, lane.spec, probes) as connection:
        yield Stage(connection, Ledger(environment, lane.rules))


def play_lane(lane: Lane) -> Played:
    with open_stage(lane) as stage:
        return play_on(stage, lane)


def play_on(stage: Stage, lane: Lane, advance: Callable[[], None] = lambda: None) -> Played:
    """`advance` is called after each play and each example."""
    stopped = True
    with suppress(RunStopped), _collecting_seldom():
        greet(stage)
        for name, play in lane.plays:
            if play is change_process:
                stage.connection.warm_up(EXTRA_PROCESSES)
            # A generator for each play, so that what one candidate does early moves nothing later.
            stage.rng = random.Random(f"{name} {play.__name__}")
            play(stage)
            advance()
        if lane.examples:
            search(stage, lane.examples, lane.seed, advance)
        stopped = False
    ledger = stage.ledger
    return Played(ledger.tallies(), stage.steps, ledger.finished_episodes, stage.crashes, stopped)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Traces live for a whole batch, and looking them over for garbage takes 5% of a run."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
