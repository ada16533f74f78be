"""A team may change its environment's observation and reward, and nothing else."""

from flightspec.conformance.checks.run import check
from flightspec.conformance.grading.agents.team import Team, refuse_to_blame
from flightspec.conformance.grading.desk import Desk
from flightspec.conformance.grading.marking import breakdown_in, mark_rules
from flightspec.conformance.grading.results import EARNING, Result, Stopped
from flightspec.conformance.grading.seeds import COMPETITION
from flightspec.reference.flight4d.constants import SPEC


def gate_rules() -> list[str]:
    gate = COMPETITION["gate"]
    rules = SPEC.rules.values()
    return [r.id for r in rules if r.level == gate["level"] or r.topic in gate["topics"]]


def pass_gate(team: Team, desk: Desk, result: Result) -> None:
    """Raises `Stopped`, naming the first rule, unless the team's environment keeps them all."""
    assert team.environment is not None
    candidate = desk.candidate(team.environment, team.folder)
    report = check(candidate, SPEC.name, rules=gate_rules(), seeded_only=True, side_by_side=False)
    for verdict in report.failures:
        refuse_to_blame(verdict.evidence.message if verdict.evidence else "")
    result.marks = mark_rules(report, desk.narrator, worth={})
    if stopped := breakdown_in(report, candidate, desk.narrator):
        raise stopped
    unmet = [mark for mark in result.marks if mark.status not in EARNING]
    if unmet:
        first = min(unmet, key=lambda mark: mark.status != "failed")
        advice = first.hint or (
            first.remark.text if first.status != "failed" and first.remark else ""
        )
        message = f"{team.environment} does not pass {first.rule}: {first.statement} {advice}"
        raise Stopped("gate-failed", message.strip())
