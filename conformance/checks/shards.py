"""The plays are dealt to two shards, each with processes of the candidate's to itself.

Shards share nothing, so the verdicts are the same whether they run side by side or in turn.
"""

import gc
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

from flightspec.conformance.checks.first_contact import (
    fit_session,
    guess_other_spec,
    other_spec_hint,
)
from flightspec.conformance.common import probes as common_probes
from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.background import ProcessPool
from flightspec.conformance.core.batches.probes import VECTOR_PROBES
from flightspec.conformance.core.batches.statuses import VectorStatuses
from flightspec.conformance.core.candidates import Candidate, WorkerClient, WorkerError
from flightspec.conformance.core.crashes import Crashes
from flightspec.conformance.core.effort import SearchOptions
from flightspec.conformance.core.evaluator import RuleEvaluator, Tally
from flightspec.conformance.core.findings import Finding, Violation
from flightspec.conformance.core.invariants import InvariantJudge, worker_probes
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.script import Restart
from flightspec.conformance.core.search import search
from flightspec.conformance.core.session import (
    Play,
    Round,
    RunStopped,
    Session,
    run_plays,
    serves,
    weight_of,
)
from flightspec.conformance.core.statuses import ENDS_PLAY, Statuses
from flightspec.conformance.core.trace import Event, Trace
from flightspec.conformance.plugins.registry import blaming_plugins, get_plugin, load_plugin
from flightspec.spec import LEVELS, InputError, Spec
from flightspec.spec.support.progress import Progress

COMMON_PROBES = Path(common_probes.__file__)
EXAMPLE_WEIGHT = 0.3
SHARD_WEIGHT = 8
"""What a second shard costs to start, in the unit of plays' weights."""


@dataclass(frozen=True)
class Shard:
    """What to play. It is plain data, so that another process can take it."""

    spec: str
    """The plug-in, as `--spec` would name it."""
    candidate: Candidate
    precision: str = "float64"
    invariants: tuple[Invariant, ...] = ()
    rules: set[str] | None = None
    """The names of the rules to judge, if not all."""
    plays: Sequence[tuple[Round, Play]] = ()
    examples: int = 0
    """How many scripts Hypothesis writes, from `seed`."""
    seed: int = 0
    search: SearchOptions = field(default_factory=SearchOptions)
    stop_on: frozenset[str] = frozenset()
    """The ids of the rules whose failure ends the run at once."""
    as_handout: bool = False
    """Whether the plays that serve only `exact` are kept from the rules of lower levels."""
    spec_was_named: bool = True
    """If not, a candidate that seems to implement another spec is refused at once."""
    may_split: bool = True
    """False for a run that is never side by side, to which a second shard only adds a process."""


@dataclass
class ShardResult:
    """What playing a shard has shown. It is plain data too."""

    tallies: dict[str, Tally] = field(default_factory=dict)
    steps: int = 0
    breakdowns: int = 0
    reach: Reach = field(default_factory=Reach)
    stopped: bool = False
    """Whether the candidate could be played no further."""
    stopped_early: bool = False
    """Whether it was ended by a failure among `stop_on`."""
    crashes: Crashes = field(default_factory=Crashes)
    further_crashes: Crashes = field(default_factory=Crashes)
    """Those of the rounds after the public one."""
    notes: list[str] = field(default_factory=list)
    """What the report should say of how the candidate was played."""

    def extend(self, later: "ShardResult") -> None:
        for rule, tally in later.tallies.items():
            self.tallies.setdefault(rule, Tally()).extend(tally)
        self.steps += later.steps
        self.crashes += later.crashes
        self.further_crashes += later.further_crashes
        self.breakdowns += later.breakdowns
        self.reach.extend(later.reach)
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
    weight = loads[0] + sum(weight_of(play) for _, play in whole.plays)
    if weight < 2 * SHARD_WEIGHT or not whole.may_split:
        return [whole]
    loads[1] += SHARD_WEIGHT / 2
    hands: tuple[list[int], list[int]] = ([], [])
    for place, (_, play) in sorted(enumerate(whole.plays), key=lambda p: -weight_of(p[1][1])):
        lighter = int(loads[1] < loads[0] and _can_be_sent(play))
        loads[lighter] += weight_of(play)
        hands[lighter].append(place)
    first, second = ([whole.plays[place] for place in sorted(hand)] for hand in hands)
    return [replace(whole, plays=first), replace(whole, plays=second, examples=0)]


def _can_be_sent(play: Play) -> bool:
    try:
        return bool(pickle.dumps(play))
    except (AttributeError, TypeError, pickle.PicklingError):
        return False


def is_handed_out(play: Play, spec: Spec) -> bool:
    """Whether a play serves a level below `exact`, and so is in every handout."""
    rules = (spec.rules | spec.advice).values()
    lower = [rule.name for rule in rules if rule.level != LEVELS[-1]]
    return getattr(play, "handed_out", True) and serves(play, lower)


def _split_by_level(whole: Shard) -> list[Shard]:
    """The very shards that a student plays, and one more if any `exact` rule is judged."""
    spec = load_plugin(whole.spec).spec
    shared = [entry for entry in whole.plays if is_handed_out(entry[1], spec)]
    others = [entry for entry in whole.plays if entry not in shared]
    exact = {rule.name for rule in spec.rules.values() if rule.level == LEVELS[-1]}
    exact &= exact if whole.rules is None else whole.rules
    last = replace(whole, plays=others, rules=exact | {*ENDS_PLAY}, examples=0)
    shards = split(replace(whole, plays=shared))
    return [*shards, last] if exact and others else shards


@contextmanager
def open_session(shard: Shard) -> Iterator[Session]:
    """Open a session on a shard's candidate, whose process starts with the first call."""
    plugin = replace(load_plugin(shard.spec), precision=shard.precision)
    plugin = plugin.with_invariants(shard.invariants)
    own = [plugin.probes] if isinstance(plugin.probes, Path) else plugin.probes or ()
    probes = [COMMON_PROBES, *VECTOR_PROBES, *own, *worker_probes(shard.invariants)]
    on_frame = InvariantJudge(shard.invariants).take_in if shard.invariants else None
    with WorkerClient(shard.candidate, plugin.name, probes) as client:
        yield Session(plugin, client, on_frame=on_frame, search=shard.search)


def statuses_of(session: Session, tallies: Mapping[str, Tally], behaviour_only: bool) -> Statuses:
    """The statuses under a candidate's spec."""
    if session.is_vector:
        return VectorStatuses(session, tallies)
    return Statuses(session.model.spec, tallies, session.lacks, behaviour_only)


def play_all(
    session: Session, whole: Shard, side_by_side: bool, progress: Progress
) -> tuple[Session, ShardResult]:
    """Play the first shard here and the others apart. Returns the session as it was fitted too.

    If the first is stopped, the others do not count.
    """
    own, *others = split(whole)
    done, total = count(1), len(own.plays) + own.examples
    calls = [partial(_play_apart, shard) for shard in others]
    with ProcessPool(len(calls) if side_by_side else 0) as pool:
        running = [pool.submit(call) for call in calls if side_by_side]
        results: Sequence[Callable[[], ShardResult]] = [call.result for call in running] or calls

        def advance(done: int, total: int) -> None:
            progress(done, total)
            if whole.stop_on and any(c.done() and c.result().stopped_early for c in running):
                raise _FailureFound

        session, played = play_shard(
            replace(session, progress=advance), own, lambda: advance(next(done), total)
        )
        if played.stopped or played.stopped_early:
            results = [call.result for call in running if played.stopped_early and call.done()]
        for result in results:
            played.extend(result())
    return session, played


@blaming_plugins()
def _play_apart(shard: Shard) -> ShardResult:
    with open_session(shard) as session:
        return play_shard(session, shard)[1]


def play_shard(
    session: Session, shard: Shard, advance: Callable[[], None] = lambda: None
) -> tuple[Session, ShardResult]:
    """Meet the candidate, and play one shard. `advance` is called after each play and example."""
    plugin, result = get_plugin(session.model.name).with_invariants(shard.invariants), ShardResult()
    evaluator = RuleEvaluator(plugin.all_checks, shard.rules)

    def judge(trace: Trace, only: Collection[str] | None) -> None:
        if only is None and trace.is_public:
            result.crashes += Crashes.of(trace)
        elif only is None:
            result.further_crashes += Crashes.of(trace)
        evaluator.judge(trace, only)

    session = replace(session, on_trace=judge, reach=Reach())

    def move_on() -> None:
        if shard.stop_on:
            statuses = statuses_of(session, evaluator.tallies(), behaviour_only=False)
            verdicts = (statuses.of(statuses.spec.rules[id]) for id in shard.stop_on)
            if any(verdict.status == "failed" and verdict.decides for verdict in verdicts):
                raise _FailureFound
        advance()

    try:
        with _collecting_seldom():
            evaluator.enter([loaded := _load(session)])
            if loaded.violation:
                raise RunStopped
            if likelier := guess_other_spec(session):
                hint = other_spec_hint(session, likelier)
                if not shard.spec_was_named:
                    raise InputError(hint)
                result.notes.append(hint)
            session = fit_session(session, plugin)
            run_plays(session, shard.plays, move_on)
            if shard.examples and plugin.search:
                search(session, plugin.search, shard.examples, shard.seed, move_on)
    except RunStopped:
        result.stopped = True
    except _FailureFound:
        result.stopped_early = True
    result.tallies, result.steps = evaluator.tallies(), session.steps.total
    result.breakdowns, result.reach = session.client.breakdowns, session.reach
    return session, result


def _load(session: Session) -> Finding:
    """Start the candidate's process, which judges `api.loads`."""
    try:
        session.client.start()
    except WorkerError as error:
        nothing = Event(Trace(session.model), 0, Restart(), {})
        who = f"loading {session.client.candidate.name}"
        return Finding(1, Violation.of_error(nothing, who, error), rule="api.loads")
    return Finding(rule="api.loads")


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Traces live for a whole batch, and looking them over for garbage takes 5% of a run."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
