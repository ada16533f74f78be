"""Points from verdicts. Nothing here runs a student's code, so saved verdicts can be rescored."""

from dataclasses import replace

from flightspec.conformance.core.points import earned_shares, essential_cost
from flightspec.conformance.grading.envs.rubric import Rubric
from flightspec.conformance.grading.feedback import losses
from flightspec.conformance.grading.results import MOSTLY_BLOCKED, Result
from flightspec.spec.support.words import listed

SCORING = 2
"""Under 1, up to release 0.2.0, avoided rules earned their points and crashes were not counted."""
SUSPECT_GAP = 0.25
"""How much less of the work must run on secret seeds than on public ones, for a flag."""
FITTED_TO_PUBLIC = "It crashes far more often on the secret seeds than on the public ones."


def is_scored_earlier(result: Result) -> bool:
    """Whether an earlier release judged it, whose verdicts are not enough for today's score."""
    return bool(result.marks) and result.scoring < SCORING


def can_score(result: Result, rubric: Rubric) -> bool:
    """Whether it has today's verdict on every rule with points."""
    judged = {mark.rule for mark in result.marks}
    has_all = all(rule in judged for rule, points in rubric.worth.items() if points)
    return has_all and not is_scored_earlier(result)


def score(result: Result, rubric: Rubric) -> None:
    """Give the result's marks their points, and the result its score, message and flags."""
    rules = {  # as a handout has them, so that a hidden rule changes no visible point
        id: replace(rule, points=0 if id in rubric.hidden else rubric.worth.get(id, 0))
        for id, rule in rubric.spec.rules.items()
    }
    statuses = {rules[mark.rule]: mark.status for mark in result.marks if mark.rule in rules}
    credit = {mark.rule: mark.credit for mark in result.marks}
    shares = earned_shares(statuses, result.worst_crashes, credit)
    result.marks = [
        replace(
            mark,
            points=rubric.worth.get(mark.rule, 0.0) * shares.get(mark.rule, 0.0),
            max_points=rubric.worth.get(mark.rule, 0.0),
            hidden=mark.rule in rubric.hidden,
        )
        for mark in result.marks
    ]
    result.score = round(sum(mark.points for mark in result.marks), 2)
    if result.status == "graded":
        result.message = f"{_summary(result)} {essential_cost(statuses)}".strip()
    result.flags = [flag for flag in result.flags if flag not in (MOSTLY_BLOCKED, FITTED_TO_PUBLIC)]
    if result.crashes.share_run - result.secret_crashes.share_run > SUSPECT_GAP:
        result.flags.append(FITTED_TO_PUBLIC)
    if _is_mostly_blocked(result):
        result.flags.append(MOSTLY_BLOCKED)


def _is_mostly_blocked(result: Result) -> bool:
    """Whether most of its loss is for rules that it may keep. What never ran is not among them."""
    lost = sum(mark.max_points - mark.points for mark in result.marks)
    blocked = sum(m.max_points for m in result.marks if m.status == "blocked" and not m.unreached)
    ran = result.status == "graded" and not result.worst_crashes
    return ran and round(2 * blocked - lost, 6) > 0


def _summary(result: Result) -> str:
    failed = [loss.cause for loss in losses(result.for_student().marks) if loss.cause]
    names = [mark.rule for mark in failed if mark.max_points]
    sentences = [f"It fails {listed(names, 1)}."] if names else []
    return " ".join([*sentences, *result.crash_counts()])
