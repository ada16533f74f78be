"""The plays are dealt to two shards, each with processes of the candidate's to itself.

Shards share nothing, so the verdicts are the same whether they run side by side or in turn.
"""

import gc
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

from flightspec.conformance.checks.capabilities import detect_capabilities
from flightspec.conformance.checks.vector import is_vector
from flightspec.conformance.core.background import BackgroundCall
from flightspec.conformance.core.candidates import Candidate, WorkerClient
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.search import search
from flightspec.conformance.core.session import Play, RunStopped, Session, serves, weight_of
from flightspec.conformance.core.statuses import ENDS_PLAY, Statuses
from flightspec.conformance.core.tallies import Tally
from flightspec.conformance.plugins.registry import get_plugin, load_plugin
from flightspec.conformance.rules import probes as common_probes
from flightspec.conformance.rules.vector.probes.files import VECTOR_PROBES
from flightspec.spec import LEVELS, Spec
from flightspec.spec.support.progress import Progress

COMMON_PROBES = Path(common_probes.__file__)
EXAMPLE_WEIGHT = 0.3
SHARD_WEIGHT = 8
"""What a second shard costs to start, in the unit of plays' weights."""
Round = int | str
"""A name for one pass through the plays, from which its chance comes."""


@dataclass(frozen=True)
class Shard:
    """What to play. It is plain data, so that another process can take it."""

    spec: str
    """The plug-in, as `--spec` would name it."""
    candidate: Candidate
    precision: str = "float64"
    rules: set[str] | None = None
    """The names of the rules to judge, if not all."""
    plays: Sequence[tuple[Round, Play]] = ()
    examples: int = 0
    """How many scripts Hypothesis writes, from `seed`."""
    seed: int = 0
    stop_on: frozenset[str] = frozenset()
    """The ids of the rules whose failure ends the run at once."""
    as_handout: bool = False
    """Whether the plays that serve only `exact` are kept from the rules of lower levels."""


@dataclass
class ShardResult:
    tallies: dict[str, Tally] = field(default_factory=dict)
    steps: int = 0
    breakdowns: int = 0
    out_of_time: bool = False
    """Whether plays were shortened or left out, for a slow candidate."""
    stopped: bool = False
    """Whether the candidate could be played no further."""
    stopped_early: bool = False
    """Whether it was ended by a failure among `stop_on`."""

    def extend(self, later: "ShardResult") -> None:
        for rule, tally in later.tallies.items():
            self.tallies.setdefault(rule, Tally()).extend(tally)
        self.steps += later.steps
        self.breakdowns += later.breakdowns
        self.out_of_time |= later.out_of_time
        self.stopped |= later.stopped
        self.stopped_early |= later.stopped_early


class _FailureFound(Exception):
    pass


def split(whole: Shard) -> list[Shard]:
    """Two shards of about equal weight, or one if there is too little to share.

    Plays that cannot be sent to another process, such as a script's, stay in the first.
    """
    if whole.as_handout:
        return _split_by_level(replace(whole, as_handout=False))
    loads = [whole.examples * EXAMPLE_WEIGHT, 0.0]
    if loads[0] + sum(weight_of(play) for _, play in whole.plays) < 2 * SHARD_WEIGHT:
        return [whole]
    loads[1] += SHARD_WEIGHT / 2
    hands: tuple[list[int], list[int]] = ([], [])
    for place, (_, play) in sorted(enumerate(whole.plays), key=lambda p: -weight_of(p[1][1])):
        lighter = int(loads[1] < loads[0] and "<" not in play.__qualname__)
        loads[lighter] += weight_of(play)
        hands[lighter].append(place)
    first, second = ([whole.plays[place] for place in sorted(hand)] for hand in hands)
    return [replace(whole, plays=first), replace(whole, plays=second, examples=0)]


def is_handed_out(play: Play, spec: Spec) -> bool:
    """Whether a play serves a level below `exact`, and so is in every handout."""
    rules = (spec.rules | spec.advice).values()
    return serves(play, [rule.name for rule in rules if rule.level != LEVELS[-1]])


def _split_by_level(whole: Shard) -> list[Shard]:
    """The very shards that a student plays, and one more if any `exact` rule is judged."""
    spec = load_plugin(whole.spec).spec
    shared = [entry for entry in whole.plays if is_handed_out(entry[1], spec)]
    others = [entry for entry in whole.plays if entry not in shared]
    exact = {rule.name for rule in spec.rules.values() if rule.level == LEVELS[-1]}
    exact &= exact if whole.rules is None else whole.rules
    last = replace(whole, plays=others, rules=exact | {*ENDS_PLAY}, examples=0)
    return split(replace(whole, plays=shared)) + [last] * bool(exact and others)


@contextmanager
def open_session(shard: Shard) -> Iterator[Session]:
    plugin = replace(load_plugin(shard.spec), precision=shard.precision)
    probes = [path for path in (COMMON_PROBES, *VECTOR_PROBES, plugin.probes) if path]
    with WorkerClient(shard.candidate, plugin.name, probes) as client:
        yield Session(plugin, client, RuleEvaluator(plugin.all_checks, shard.rules))


def play_all(session: Session, whole: Shard, side_by_side: bool, progress: Progress) -> ShardResult:
    """The first shard runs here, on `session`. If it is stopped, the other does not count."""
    own, *others = split(whole)
    done, total = count(1), len(own.plays) + own.examples
    calls = [partial(play_shard, shard) for shard in others]
    with ExitStack() as stack:
        running = [stack.enter_context(BackgroundCall(call)) for call in calls if side_by_side]
        results: Sequence[Callable[[], ShardResult]] = [call.result for call in running] or calls

        def advance() -> None:
            progress(next(done), total)
            if whole.stop_on and any(c.done() and c.result().stopped_early for c in running):
                raise _FailureFound

        played = play_on(session, own, advance)
        if played.stopped or played.stopped_early:
            results = [call.result for call in running if played.stopped_early and call.done()]
        for result in results:
            played.extend(result())
    return played


def play_shard(shard: Shard) -> ShardResult:
    with open_session(shard) as session:
        return play_on(session, shard)


def play_on(
    session: Session, shard: Shard, advance: Callable[[], None] = lambda: None
) -> ShardResult:
    """`advance` is called after each play and each example."""
    plugin, result = get_plugin(session.model.name), ShardResult()

    def move_on() -> None:
        if shard.stop_on:
            spec = plugin.spec.for_vectors if (batched := is_vector(session)) else plugin.spec
            statuses = Statuses(spec, session.evaluator.tallies(), session.lacks, batched)
            verdicts = (statuses.of(spec.rules[id]) for id in shard.stop_on)
            if any(verdict.status == "failed" and verdict.decides for verdict in verdicts):
                raise _FailureFound
        advance()

    try:
        with _collecting_seldom():
            detect_capabilities(session, plugin)
            for done, (name, session.play) in enumerate(shard.plays):
                if not session.effort.begin_play(len(shard.plays) - done):
                    break
                # A generator for each play, so that what happens early moves nothing later.
                session.rng = random.Random(f"{name} {session.play.__name__}")
                session.play(session)
                move_on()
            session.play = None
            if shard.examples and plugin.search:
                search(session, plugin.search, shard.examples, shard.seed, move_on)
    except RunStopped:
        result.stopped = True
    except _FailureFound:
        result.stopped_early = True
    session.play = None
    result.tallies, result.steps = session.evaluator.tallies(), session.steps
    result.breakdowns, result.out_of_time = session.client.breakdowns, session.effort.cut_short
    return result


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Traces live for a whole batch, and looking them over for garbage takes 5% of a run."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
