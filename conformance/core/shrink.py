"""Shrink a failing script, within a budget of calls. A shorter script never changes a status."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from flightspec.conformance.core.evaluator import RuleEvaluator
from flightspec.conformance.core.findings import Checks
from flightspec.conformance.core.script import SAMPLED, Make, Reset, Restart, Script, Step
from flightspec.conformance.core.session import RunStopped, Session
from flightspec.conformance.core.statuses import ENDS_RUN
from flightspec.conformance.core.verdicts import Evidence, Verdict

SIMPLEST_ACTION = 0
CALLS_PER_ATTEMPT = 10  # what making instances and judging a trace cost, counted in calls
SHRINK_CALLS = 12_000
SHRINK_CALLS_PER_RULE = 3_000
SHRINK_SECONDS = 10  # only where the plays had a deadline too
MOST_ATTEMPTS = 128  # of dropping episodes, since a script may hold hundreds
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
        evaluator.judge(self.session.run(script, judged=False))
        return evaluator.tallies()[rule].failure()

    def simplifiers(self, script: Script) -> Sequence[Simplifier]:
        """The ways in which to simplify a script of this kind, in order."""
        if any(isinstance(call, Restart) for call in script):
            return []  # each attempt would cost a new process
        with_defaults = partial(_with_defaults, self.session.complete({}))
        ways = (_without_episodes, with_defaults, _with_simplest_actions, _without_calls)
        return [partial(_repeatable, simplify) for simplify in ways]

    def size(self, script: Script) -> int:
        """The cost of playing a script, in calls."""
        return len(script)


def shrink_failures(replayer: Replayer, verdicts: list[Verdict]) -> list[Verdict]:
    """Give each failure the shortest script found that shows it in a fresh process."""
    failed = {
        verdict.rule.name: verdict.evidence
        for verdict in verdicts
        if verdict.evidence
        and verdict.rule.name not in ENDS_RUN
        and not verdict.evidence.discrepancy
    }
    if not failed:
        return verdicts
    client, budget = (
        replayer.session.client,
        min(SHRINK_CALLS_PER_RULE, SHRINK_CALLS // len(failed)),
    )
    with suppress(RunStopped):
        client.warm_up()
        deadline = replayer.session.effort.renewed(SHRINK_SECONDS).deadline
        shrunk = {rule: shrink(replayer, rule, failed[rule], budget, deadline) for rule in failed}
        client.stop_process()
        for rule, found in failed.items():
            unrepeated = replace(found, details=f"{found.details}\n{NOT_REPEATABLE}".strip())
            failed[rule] = replayer.failure(rule, shrunk[rule].script) or unrepeated
    return [replace(v, evidence=failed.get(v.rule.name, v.evidence)) for v in verdicts]


def shrink(
    replayer: Replayer,
    rule: str,
    failure: Evidence,
    budget: int = SHRINK_CALLS_PER_RULE,
    deadline: float = math.inf,
) -> Evidence:
    """Try simpler scripts, and keep each that still breaks the rule.

    The search ends after `budget` calls, or at `deadline` by `time.monotonic`.
    """
    for simplify in [*replayer.simplifiers(failure.script)] * 2:
        attempts, passed = iter(simplify(failure)), 0
        while budget > 0 and time.monotonic() < deadline and (script := next(attempts, None)):
            budget -= replayer.size(script) + CALLS_PER_ATTEMPT
            if simpler := replayer.failure(rule, script):
                failure = simpler
                attempts = islice(simplify(failure), passed, None)
            else:
                passed += 1
    return failure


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


def halves(length: int) -> Iterator[slice]:
    """All of a list, then its halves, its quarters, and so on down to each item."""
    size = length
    while size:
        yield from (slice(start, start + size) for start in range(0, length, size))
        size = 0 if size == 1 else (size + 1) // 2


def _without_episodes(script: Script) -> Iterator[Script]:
    """Drop runs of episodes, with any instance that is then never used."""
    resets = [index for index, call in enumerate(script) if isinstance(call, Reset)]
    for part in islice(halves(len(resets)), MOST_ATTEMPTS):
        dropped, silenced, kept = set(resets[part]), set(), []
        for index, call in enumerate(script):
            if index in dropped:
                silenced.add(call.on)
            elif isinstance(call, Make | Reset):
                silenced.discard(call.on)
            if not (call.on in silenced and isinstance(call, Reset | Step)):
                kept.append(call)
        if len(dropped) < len(resets):
            yield _without_idle_instances(kept)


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
    """Simplify by step number, in every episode at once, so that twins stay twins."""
    numbers = _step_numbers(script)
    busy = sorted({n for n, c in zip(numbers, script, strict=True) if _is_busy(c)})
    for part in halves(len(busy)):
        chosen = set(busy[part])
        yield [
            replace(call, action=SIMPLEST_ACTION)
            if isinstance(call, Step) and n in chosen
            else call
            for n, call in zip(numbers, script, strict=True)
        ]


def _without_calls(script: Script) -> Iterator[Script]:
    """Drop method calls and probes, then steps."""
    extras = [i for i, call in enumerate(script[:-1]) if not isinstance(call, Make | Reset | Step)]
    for part in halves(len(extras)):
        yield [call for index, call in enumerate(script) if index not in extras[part]]
    numbers = _step_numbers(script)
    for part in halves(max(numbers, default=0)):
        gone = range(part.start + 1, part.stop + 1)
        yield [call for n, call in zip(numbers, script, strict=True) if n not in gone]


def _is_busy(call: object) -> bool:
    return isinstance(call, Step) and call.form != SAMPLED and call.action != SIMPLEST_ACTION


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
