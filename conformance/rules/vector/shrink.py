"""Shrink a failing trial to the fewest lanes and steps, within a budget."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

from flightspec.conformance.core.shrink import NOT_REPEATABLE
from flightspec.conformance.core.shrink import halves as halves
from flightspec.conformance.core.verdicts import Evidence, Verdict
from flightspec.conformance.rules.vector.judge import CHECKS, VectorJudge
from flightspec.conformance.rules.vector.runs import Outcome
from flightspec.conformance.rules.vector.trial import Trial, TrialMove, read_trial

LANE_STEPS, LANE_STEPS_A_RULE = 24_000, 8_000
STEPS_A_LANE_BUILT = 4
MOST_PAIRS, MOST_CUTS = 12, 16


def shrink_trials(judge: VectorJudge, verdicts: list[Verdict]) -> list[Verdict]:
    """Give each of these failures of batches the smallest trial found that shows it."""
    failed = {v.rule.name: v.evidence for v in verdicts if v.evidence}
    judge.allow_time()
    judge.player.convicted = True
    for rule, evidence in failed.items():
        if not judge.session.client.breakdowns:
            budget = min(LANE_STEPS_A_RULE, LANE_STEPS // len(failed))
            failed[rule] = _shrink(judge, rule, evidence, budget)
    return [replace(v, evidence=failed.get(v.rule.name, v.evidence)) for v in verdicts]


def _shrink(judge: VectorJudge, rule: str, evidence: Evidence, budget: int) -> Evidence:
    session, name = judge.session, rule.partition(".")[2]
    checks = [check for check, rules in CHECKS.items() if name in rules]

    def attempt(trial: Trial) -> Outcome | None:
        nonlocal budget
        before = session.steps
        broken = [o for o in judge.outcomes(trial, checks) if o.rule == rule and o.message]
        budget -= session.steps - before + STEPS_A_LANE_BUILT * trial.num_envs
        judge.player.forget()
        return min(broken, key=lambda outcome: outcome.move, default=None)

    if (failure := attempt(read_trial(evidence.script))) is None:
        return replace(evidence, details=f"{evidence.details}\n{NOT_REPEATABLE}".strip())
    for simplify in (_fewer_lanes, _with_defaults, _fewer_moves, _more_idle) * 2:
        done = 0
        while budget > 0 and judge.player.has_time() and not session.client.breakdowns:
            assert failure.trial is not None
            trial = failure.trial.until(failure.move)
            if (simpler := next(islice(simplify(judge, trial), done, None), None)) is None:
                break
            if found := attempt(simpler):
                failure, done = found, 0 if simplify is _fewer_lanes else done
            else:
                done += 1
    assert failure.trial is not None
    return judge.describe(attempt(failure.trial.until(failure.move)) or failure)


def _fewer_lanes(judge: VectorJudge, trial: Trial) -> Iterator[Trial]:
    """One lane, two, a half, and all but one. Lanes that are apart keep their seeds in a list."""
    count = trial.num_envs
    some = sorted({*range(count)[:3], *range(count)[-3:]})
    choices = [*combinations(some, 1), *islice(combinations(some, 2), MOST_PAIRS)]
    choices += [tuple(part) for part in (range(count // 2), range(count // 2, count))]
    choices += [tuple(range(count - 1)), tuple(range(1, count))]
    for lanes in dict.fromkeys(choices):
        if 0 < len(lanes) < count:
            yield (fewer := trial.with_lanes(lanes))
            apart = lanes[-1] - lanes[0] >= len(lanes)
            if apart and judge.player.takes_lists and not isinstance(trial.seed, list):
                yield replace(fewer, seed=[trial.seed_of(lane) for lane in lanes])


def _with_defaults(judge: VectorJudge, trial: Trial) -> Iterator[Trial]:
    """Only if the actions keep their meaning."""
    model, defaults = judge.session.model, judge.session.complete({})
    sizes = {model.count_actions(model.configure(c)) for c in (defaults, trial.config)}
    if trial.config != defaults and len(sizes) == 1 and not trial.options:
        yield replace(trial, config=defaults)


def _fewer_moves(judge: VectorJudge, trial: Trial) -> Iterator[Trial]:
    for part in islice(halves(len(trial.moves)), 1, MOST_CUTS):
        yield replace(trial, moves=trial.moves[: part.start] + trial.moves[part.stop :])


def _more_idle(judge: VectorJudge, trial: Trial) -> Iterator[Trial]:
    plain = {"step": trial.idle, "reset": False}
    busy = [
        (lane, at)
        for lane in range(trial.num_envs)
        for at, move in enumerate(trial.moves)
        if move.values[lane] != plain[move.kind]
    ]
    for part in halves(len(busy)):
        moves = [TrialMove(kind, list(values)) for kind, values in trial.moves]
        for lane, at in busy[part]:
            moves[at].values[lane] = plain[moves[at].kind]
        yield replace(trial, moves=tuple(moves))
