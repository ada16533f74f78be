"""Shrink a failing script, within a budget of calls. A shorter script never changes a status."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from flightspec.conformance.core.evaluator import RuleEvaluator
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


def shrink_failures(session: Session, verdicts: list[Verdict]) -> list[Verdict]:
    """Give each failure the shortest script found that shows it in a fresh process."""
    failed = {
        verdict.rule.name: verdict.evidence
        for verdict in verdicts
        if verdict.evidence and verdict.rule.name not in ENDS_RUN
    }
    if not failed:
        return verdicts
    budget = min(SHRINK_CALLS_PER_RULE, SHRINK_CALLS // len(failed))
    with suppress(RunStopped):
        session.client.warm_up()
        deadline = time.monotonic() + (
            SHRINK_SECONDS if session.effort.deadline < math.inf else math.inf
        )
        shrunk = {
            rule: shrink(session, found.script, partial(_breaking, session, rule), budget, deadline)
            for rule, found in failed.items()
        }
        session.client.stop_process()
        for rule, found in failed.items():
            unrepeated = replace(found, details=f"{found.details}\n{NOT_REPEATABLE}".strip())
            failed[rule] = replay_rule(session, rule, shrunk[rule]) or unrepeated
    return [replace(v, evidence=failed.get(v.rule.name, v.evidence)) for v in verdicts]


def _breaking(session: Session, rule: str, script: Script) -> Script | None:
    evidence = replay_rule(session, rule, script)
    return evidence.script if evidence else None


def replay_rule(session: Session, rule: str, script: Script) -> Evidence | None:
    """Play a script, and judge it by one rule alone."""
    evaluator = RuleEvaluator(session.evaluator.checks, [rule])
    evaluator.judge(session.run(script, judged=False))
    return evaluator.tallies()[rule].failure()


def shrink(
    session: Session,
    script: Script,
    fails: Callable[[Script], Script | None],
    budget: int = SHRINK_CALLS_PER_RULE,
    deadline: float = math.inf,
) -> Script:
    """Try simpler scripts, the boldest first, and keep each that still fails.

    `fails` plays one, and returns it as far as its failure. The search ends after `budget` calls,
    or at `deadline` by `time.monotonic`.
    """
    if any(isinstance(call, Restart) for call in script):
        return script  # each attempt would cost a new process
    for simplify in (_without_episodes, _with_defaults, _with_simplest_actions, _without_calls) * 2:
        attempts, done = list(simplify(session, script)), 0
        while done < len(attempts) and budget > 0 and time.monotonic() < deadline:
            budget -= len(attempts[done]) + CALLS_PER_ATTEMPT
            repeatable = _is_seeded(attempts[done]) or not _is_seeded(script)
            if repeatable and (simpler := fails(attempts[done])):
                script = simpler
                attempts = list(simplify(session, script))
            else:
                done += 1
    return script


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


def _without_episodes(session: Session, script: Script) -> Iterator[Script]:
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


def _with_defaults(session: Session, script: Script) -> Iterator[Script]:
    defaults = session.complete({})
    makes = [call for call in script if isinstance(call, Make)]
    names = [n for n, v in defaults.items() if any(m.kwargs.get(n, v) != v for m in makes)]
    for part in halves(len(names)):
        yield [
            replace(c, kwargs=c.kwargs | {n: defaults[n] for n in names[part] if n in c.kwargs})
            if isinstance(c, Make)
            else c
            for c in script
        ]


def _with_simplest_actions(session: Session, script: Script) -> Iterator[Script]:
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


def _without_calls(session: Session, script: Script) -> Iterator[Script]:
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
