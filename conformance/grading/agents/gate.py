"""A team may change its environment's observation and reward, and nothing else."""

from flightspec.conformance.checks.run import check
from flightspec.conformance.grading.agents.episodes import CONTEST
from flightspec.conformance.grading.agents.team import Team, refuse_to_blame
from flightspec.conformance.grading.marking import breakdown_in, mark_rules, missing_modules
from flightspec.conformance.grading.results import EARNING, Result, Stopped
from flightspec.conformance.grading.workspace import Workspace
from flightspec.reference.flight4d.constants import SPEC


def pass_gate(team: Team, workspace: Workspace, result: Result) -> None:
    """Raises `Stopped`, naming the first rule, unless the team's environment keeps them all."""
    assert team.environment is not None
    candidate = workspace.candidate(team.environment, team.folder)
    report = check(
        candidate, SPEC.name, rules=CONTEST.gate_rules(), seeded_only=True, side_by_side=False
    )
    for module in missing_modules(report):
        refuse_to_blame(module)
    result.marks = mark_rules(report, workspace.redactor, worth={})
    if stopped := breakdown_in(report, workspace.redactor):
        raise stopped
    unmet = [mark for mark in result.marks if mark.status not in EARNING]
    if unmet:
        first = min(unmet, key=lambda mark: mark.status != "failed")
        advice = first.hint or (
            first.remark.text if first.status != "failed" and first.remark else ""
        )
        message = f"{team.environment} does not pass {first.rule}: {first.statement} {advice}"
        raise Stopped("gate-failed", message.strip())
