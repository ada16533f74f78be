"""The plays come in two shards, each with processes of the candidate's to itself.

Shards share nothing, so the verdicts are the same whether they run side by side or in turn.
"""

import gc
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from flightspec.conformance.checks.capabilities import detect_capabilities
from flightspec.conformance.core.candidates import Candidate, WorkerClient
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.search import search
from flightspec.conformance.core.session import Play, RunStopped, Session
from flightspec.conformance.core.tallies import Tally
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import get_plugin, load_plugin
from flightspec.conformance.rules import probes as common_probes
from flightspec.conformance.rules.plays import COMMON_PLAYS, EXTRA_PROCESSES, change_process

COMMON_PROBES = Path(common_probes.__file__)
Round = int | str
"""A name for one pass through the plays, from which its chance comes."""


@dataclass(frozen=True)
class Shard:
    """What to play. It is plain data, so that another process can take it."""

    spec: str
    """The plug-in, as `--spec` would name it."""
    candidate: Candidate
    rules: set[str] | None = None
    """The names of the rules to judge, if not all."""
    plays: Sequence[tuple[Round, Play]] = ()
    examples: int = 0
    """How many scripts Hypothesis writes, from `seed`."""
    seed: int = 0


@dataclass
class ShardResult:
    tallies: dict[str, Tally] = field(default_factory=dict)
    steps: int = 0
    finished_episodes: int = 0
    crashes: int = 0
    stopped: bool = False

    def extend(self, later: "ShardResult") -> None:
        for rule, tally in later.tallies.items():
            self.tallies.setdefault(rule, Tally()).extend(tally)
        self.steps += later.steps
        self.finished_episodes += later.finished_episodes
        self.crashes += later.crashes
        self.stopped |= later.stopped


def share_out(
    plugin: Plugin, rounds: Sequence[Round]
) -> tuple[list[tuple[Round, Play]], list[tuple[Round, Play]]]:
    """Each shard's plays."""
    own_first, own_second = plugin.plays[::2], plugin.plays[1::2]
    first = [(name, play) for name in rounds for play in (*COMMON_PLAYS, *own_first)]
    second = [(name, play) for name in rounds for play in own_second]
    return first, [*second, (rounds[0], change_process)]


@contextmanager
def open_session(shard: Shard) -> Iterator[Session]:
    plugin = load_plugin(shard.spec)
    probes = [path for path in (COMMON_PROBES, plugin.probes) if path]
    with WorkerClient(shard.candidate, plugin.name, probes) as client:
        yield Session(plugin, client, RuleEvaluator(plugin.all_checks, shard.rules))


def play_shard(shard: Shard) -> ShardResult:
    with open_session(shard) as session:
        return play_on(session, shard)


def play_on(
    session: Session, shard: Shard, advance: Callable[[], None] = lambda: None
) -> ShardResult:
    """`advance` is called after each play and each example."""
    stopped, plugin = True, get_plugin(session.model.name)
    with suppress(RunStopped), _collecting_seldom():
        detect_capabilities(session, plugin)
        for name, play in shard.plays:
            if play is change_process:
                session.client.warm_up(EXTRA_PROCESSES)
            # A generator for each play, so that what one candidate does early moves nothing later.
            session.rng = random.Random(f"{name} {play.__name__}")
            play(session)
            advance()
        if shard.examples and plugin.search:
            search(session, plugin.search, shard.examples, shard.seed, advance)
        stopped = False
    evaluator = session.evaluator
    return ShardResult(
        evaluator.tallies(),
        session.steps,
        evaluator.finished_episodes,
        session.client.breakdowns,
        stopped,
    )


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Traces live for a whole batch, and looking them over for garbage takes 5% of a run."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
