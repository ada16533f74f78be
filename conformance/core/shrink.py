"""Shrink a failing script, within a budget of calls. A shorter script never changes a status."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice, product
from typing import Any

from flightspec.conformance.core.batches.player import BatchPlayer
from flightspec.conformance.core.batches.script import BatchScript, is_batch_script
from flightspec.conformance.core.batches.simplifiers import batch_simplifiers
from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.findings import Checks
from flightspec.conformance.core.script import (
    MOST_CALLS,
    SAMPLED,
    Make,
    Reset,
    Restart,
    Script,
    Step,
    halves,
)
from flightspec.conformance.core.session import RunStopped, Session
from flightspec.conformance.core.statuses import ENDS_RUN
from flightspec.conformance.core.verdicts import Evidence, Verdict

SIMPLEST_ACTION = 0
CALLS_PER_ATTEMPT = 10  # what making instances and judging a trace cost, counted in calls
CALLS_TO_BUILD_A_LANE = 2
FEW_CALLS = 3_000
"""The most calls for one failure, unless a search was made, whose ways are long and winding."""
FREE_ATTEMPTS = 6  # so that a script is shrunk however long it is
MOST_ATTEMPTS = 128  # of dropping episodes, since a script may hold hundreds
WINDOWS = (6, 4, 3, 2, 1)
MOST_SHORTENED = 150
"""The most steps of an episode from which every few in a row are left out in turn."""
CONFIRMING_CALLS, MOST_CONFIRMATIONS = 400, 30
ENOUGH_FAILURES = 8
MISSES = 25
"""A rerun repeats a script until so many failures are expected, as the estimate may be double."""
FEW_REPEATS = 200
PROCESSES = 12
"""How often a script that changes process is repeated, since two processes may agree by chance."""
BY_CHANCE = "This comes by chance, in {} of {} plays, so the rerun plays the script {:,} times."
NOT_REPEATABLE = (
    "A fresh process did not repeat this, so it may depend on chance or on what ran earlier."
)
Simplifier = Callable[[Evidence], Iterable[Script]]
"""Proposes scripts that are simpler than a failure's in one respect, the boldest first."""


class Replayer:
    """Tells whether a script breaks a rule, and how it might be simpler."""

    def __init__(self, session: Session, checks: Checks[Any]) -> None:
        self.session, self.checks = session, checks

    def failure(self, rule: str, script: Script) -> Evidence | None:
        """Play a script, and judge it by one rule alone."""
        evaluator = RuleEvaluator(self.checks, [rule])
        if is_batch_script(script):
            self._batches.forget()
            evaluator.judge_batch(
                partial(self._batches.play, BatchScript.of(script)), earliest=True
            )
            if evaluator.tallies()["api.responsive"].failure():
                raise RunStopped
        else:
            evaluator.judge(self.session.run(script, judged=False))
        return evaluator.tallies()[rule].failure()

    def simplifiers(self, script: Script) -> Sequence[Simplifier]:
        """The ways in which to simplify a script of this kind, in order."""
        if is_batch_script(script):
            return batch_simplifiers(self.session)
        with_defaults = partial(_with_defaults, self.session.complete({}))
        ways = (_without_episodes, with_defaults, _with_simplest_actions, _without_calls)
        episodes, defaults, actions, calls = (partial(_repeatable, each) for each in ways)
        if self.session.reach.budget or not self.session.model.is_discrete:
            start: list[Simplifier] = [_with_its_seed_alone, episodes, defaults, _without_loops]
            return [*start, calls, _without_windows, _with_shortcuts, actions]
        return [episodes, defaults, actions, calls]

    def size(self, script: Script) -> int:
        """The cost of playing a script, in calls."""
        if is_batch_script(script):
            batch = BatchScript.of(script)
            return batch.num_envs * (len(batch.moves) + CALLS_TO_BUILD_A_LANE)
        return len(script)

    @cached_property
    def _batches(self) -> BatchPlayer:
        return BatchPlayer(self.session, has_failed=True)


def shrink_failures(replayer: Replayer, verdicts: list[Verdict]) -> list[Verdict]:
    """Give each failure the shortest script found that shows it in a fresh process."""
    failed = {
        verdict.rule.name: verdict.evidence
        for verdict in verdicts
        if verdict.evidence
        and verdict.evidence.script
        and verdict.rule.name not in ENDS_RUN
        and not verdict.evidence.discrepancy
    }
    if not failed:
        return verdicts
    session = replayer.session
    budget = shrink_budget(session, len(failed))
    with suppress(RunStopped):
        session.client.warm_up()
        shrunk = {rule: shrink(replayer, rule, failed[rule], budget) for rule in failed}
        session.client.stop_process()
        for rule, found in failed.items():
            failed[rule] = reliable(replayer, rule, shrunk[rule], found)
    return [replace(v, evidence=failed.get(v.rule.name, v.evidence)) for v in verdicts]


def shrink_budget(session: Session, shares: int) -> int:
    """The calls for one of so many `shares` of the shrinking."""
    calls = session.effort.shrink_calls // shares
    return calls if session.reach.budget or not session.model.is_discrete else min(calls, FEW_CALLS)


def shrink(replayer: Replayer, rule: str, failure: Evidence, budget: int = FEW_CALLS) -> Evidence:
    """Try simpler scripts for about `budget` calls, and keep each that still breaks the rule."""
    if Restart() in failure.script:  # each attempt costs a new process
        tries = [*_with_its_seed_alone(failure)] * (PROCESSES // 3)
        return next(filter(None, (replayer.failure(rule, each) for each in tries)), failure)
    free = FREE_ATTEMPTS
    for simplify in [*replayer.simplifiers(failure.script)] * 2:
        attempts, passed = iter(simplify(failure)), 0
        while budget > 0 and (script := next(attempts, None)):
            if (free := free - 1) < 0:
                budget -= replayer.size(script) + CALLS_PER_ATTEMPT
            if simpler := replayer.failure(rule, script):
                failure = simpler
                attempts = islice(simplify(failure), passed, None)
            else:
                passed += 1
    return failure


def reliable(replayer: Replayer, rule: str, shrunk: Evidence, found: Evidence) -> Evidence:
    """Evidence whose rerun fails for as long as the fault is there. Call it in a fresh process.

    That is the `shrunk` script if it fails alike each time. If chance has a part, it is that
    script or the longer one that was `found`, repeated often enough.
    """
    if Restart() in shrunk.script:
        return replace(shrunk, repeats=PROCESSES)
    session, play = replayer.session, partial(replayer.failure, rule, shrunk.script)
    times = CONFIRMING_CALLS // (replayer.size(shrunk.script) + CALLS_PER_ATTEMPT)
    if first := play():
        later = [play() for _ in range(session.effort.repeats(min(times + 2, MOST_CONFIRMATIONS)))]
        if not any(later):  # it may show only once in a process
            session.client.stop_process()
            later = [play()]
        if all(each and each.summary == first.summary for each in later):
            return first
    repeated = _repeated(replayer, rule, shrunk)
    if repeated.repeats > FEW_REPEATS and found.script != shrunk.script:
        session.client.stop_process()
        longer = _repeated(replayer, rule, found)
        return longer if longer.repeats < repeated.repeats else repeated
    return repeated


def _repeated(replayer: Replayer, rule: str, evidence: Evidence) -> Evidence:
    """Estimate the chance that a script breaks a rule, and set its repeats by that."""
    size, effort = replayer.size(evidence.script) + CALLS_PER_ATTEMPT, replayer.session.effort
    plays = failures = 0
    while failures < ENOUGH_FAILURES and plays < effort.repeats(effort.shrink_calls // size + 3):
        plays += 1
        failures += replayer.failure(rule, evidence.script) is not None
    most = max(MOST_CALLS // size, 1)
    repeats = min(math.ceil(MISSES * plays / max(failures, 0.5)), most)
    note = BY_CHANCE.format(failures, plays, repeats) if failures else NOT_REPEATABLE
    return replace(evidence, repeats=repeats, details=f"{evidence.details}\n{note}".strip())


def _repeatable(
    simplify: Callable[[Script], Iterable[Script]], failure: Evidence
) -> Iterable[Script]:
    """The simpler scripts, but for those that would leave a seeded failure to chance."""
    simpler = simplify(failure.script)
    return filter(_is_seeded, simpler) if _is_seeded(failure.script) else simpler


def _is_seeded(script: Script) -> bool:
    """Whether each instance's first reset has a seed."""
    unseeded: set[str] = set()
    for call in script:
        if isinstance(call, Make):
            unseeded.add(call.on)
        elif isinstance(call, Reset) and call.on in unseeded:
            if call.seed is None:
                return False
            unseeded.remove(call.on)
    return True


def _with_its_seed_alone(failure: Evidence) -> Iterator[Script]:
    """Keep only the episodes of the failure's seed: the last of them, and then all."""
    seeds: dict[str, int | None] = {}
    own, others = [], set()
    for index, call in enumerate(failure.script):
        if isinstance(call, Reset):
            seeds[call.on] = seeds.get(call.on) if call.seed is None else call.seed
            if seeds[call.on] != failure.seed:
                others.add(index)
            else:
                own.append(index)
    if failure.seed is not None and own:
        seeded = [i for i in own if getattr(failure.script[i], "seed", None) is not None]
        if Restart() not in failure.script and (earlier := {i for i in own if i < seeded[-1]}):
            yield _without_resets(failure.script, others | earlier)
        if others:
            yield _without_resets(failure.script, others)


def _without_episodes(script: Script) -> Iterator[Script]:
    """Drop runs of episodes."""
    resets = [index for index, call in enumerate(script) if isinstance(call, Reset)]
    for part in islice(halves(len(resets)), MOST_ATTEMPTS):
        if len(dropped := set(resets[part])) < len(resets):
            yield _without_resets(script, dropped)


def _without_resets(script: Script, dropped: Collection[int]) -> Script:
    """Drop the resets at some places with their steps, and any instance that is then never used."""
    silenced, kept = set(), []
    for index, call in enumerate(script):
        if index in dropped:
            silenced.add(call.on)
        elif isinstance(call, Make | Reset):
            silenced.discard(call.on)
        if not (call.on in silenced and isinstance(call, Reset | Step)):
            kept.append(call)
    return _without_idle_instances(kept)


def _without_idle_instances(script: Script) -> Script:
    kept: Script = []
    used: set[str] = set()
    for call in reversed(script):
        if not isinstance(call, Make):
            used.add(call.on)
        elif call.on in used:
            used.remove(call.on)
        else:
            continue
        kept.append(call)
    return kept[::-1]


def _with_defaults(defaults: dict[str, Any], script: Script) -> Iterator[Script]:
    """Put constructor arguments back to their defaults."""
    makes = [call for call in script if isinstance(call, Make)]
    names = [n for n, v in defaults.items() if any(m.kwargs.get(n, v) != v for m in makes)]
    for part in halves(len(names)):
        yield [
            replace(c, kwargs=c.kwargs | {n: defaults[n] for n in names[part] if n in c.kwargs})
            if isinstance(c, Make)
            else c
            for c in script
        ]


def _with_simplest_actions(script: Script) -> Iterator[Script]:
    """Simplify by step number, in every episode at once, so that twins stay twins.

    Where the spec does not number the actions, the script's commonest counts as the simplest.
    """
    sampled = [call.action for call in script if isinstance(call, Step) and call.form == SAMPLED]
    counts = Counter(map(repr, sampled))
    simplest = max(sampled, key=lambda action: counts[repr(action)], default=SIMPLEST_ACTION)
    steps = list(zip(_step_numbers(script), script, strict=True))
    busy = sorted({n for n, call in steps if isinstance(call, Step) and call.action != simplest})
    for part in islice(halves(len(busy)), MOST_ATTEMPTS // 4 if sampled else None):
        chosen = set(busy[part])
        yield [
            replace(call, action=simplest) if isinstance(call, Step) and n in chosen else call
            for n, call in steps
        ]


def _without_calls(script: Script) -> Iterator[Script]:
    """Drop method calls and probes, then steps."""
    extras = [i for i, call in enumerate(script[:-1]) if not isinstance(call, Make | Reset | Step)]
    for part in halves(len(extras)):
        yield [call for index, call in enumerate(script) if index not in extras[part]]
    numbers = _step_numbers(script)
    for part in halves(max(numbers, default=0)):
        yield _without_steps(script, range(part.start + 1, part.stop + 1))


def _without_steps(script: Script, gone: Collection[int]) -> Script:
    return [call for n, call in zip(_step_numbers(script), script, strict=True) if n not in gone]


def _without_loops(failure: Evidence) -> Iterator[Script]:
    """Drop the steps between two equal observations, the longest such loops first."""
    last = {seen: step for step, seen in enumerate(failure.checksums)}
    loops = [range(step + 1, last[seen] + 1) for step, seen in enumerate(failure.checksums)]
    for loop in sorted(filter(None, loops), key=len, reverse=True)[: MOST_ATTEMPTS // 4]:
        yield _without_steps(failure.script, loop)


def _without_windows(failure: Evidence) -> Iterator[Script]:
    """Drop every few steps in a row, wherever they begin."""
    longest = max(_step_numbers(failure.script), default=0)
    if longest > MOST_SHORTENED:
        return
    for size in WINDOWS:
        for first in range(1, longest - size + 2):
            yield _without_steps(failure.script, range(first, first + size))


def _with_shortcuts(failure: Evidence) -> Iterator[Script]:
    """Put one of the script's actions in place of a few in a row, as a turn for three others."""
    script, numbers = failure.script, _step_numbers(failure.script)
    actions = {repr(call.action): call.action for call in script if isinstance(call, Step)}
    if len(actions) > len(WINDOWS) * 2 or max(numbers, default=0) > MOST_SHORTENED:
        return
    for size in WINDOWS[1:-1]:
        for first, action in product(
            range(1, max(numbers, default=0) - size + 2), actions.values()
        ):
            changed = [
                replace(call, action=action) if isinstance(call, Step) and n == first else call
                for n, call in zip(numbers, script, strict=True)
            ]
            yield _without_steps(changed, range(first + 1, first + size))


def _step_numbers(script: Script) -> list[int]:
    """For each step, its number within its episode; 0 for the other calls."""
    taken: dict[str, int] = {}
    numbers = []
    for call in script:
        if isinstance(call, Reset):
            taken[call.on] = 0
        elif isinstance(call, Step):
            taken[call.on] = taken.get(call.on, 0) + 1
        numbers.append(taken[call.on] if isinstance(call, Step) else 0)
    return numbers
