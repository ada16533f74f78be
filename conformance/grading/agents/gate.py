"""Hold a team's own environment to the competition's gate."""

from dataclasses import replace

from flightspec.conformance.core.candidates import ErrorKind, WorkerClient
from flightspec.conformance.core.candidates.remote import RemoteObject, UserCodeError
from flightspec.conformance.episodes.agent_files import AgentFiles
from flightspec.conformance.episodes.competition import Competition
from flightspec.conformance.episodes.task import Task
from flightspec.conformance.grading.agents.team import refuse_to_blame
from flightspec.conformance.grading.results import Mark, Remark, Result, Stopped
from flightspec.conformance.grading.workspace import Workspace, status_of

BLOCKED = Remark("the gate stops at the first difference")


def pass_gate(
    agent: AgentFiles, competition: Competition, task: Task, workspace: Workspace, result: Result
) -> None:
    """Marks the gate's rules in `result`, and raises `Stopped` if one is broken."""
    rules = competition.rules["gate"]["rules"]
    broken, remark = _play(agent, competition, task, workspace) or ("", None)
    for name, words in rules.items():
        rule = task.spec.rules[f"{task.spec.name}.{name}"]
        mark = Mark(rule.id, rule.level, rule.topic, words["statement"], "passed")
        if name == broken:
            mark = replace(mark, status="failed", hint=words["hint"], remark=remark)
        elif broken:
            mark = replace(mark, status="blocked", remark=BLOCKED)
        result.marks.append(mark)
    for mark in result.marks:
        if mark.status == "failed" and remark:
            why = f"{remark.text.rstrip('.')}. {mark.hint}"
            raise Stopped("gate-failed", f"{agent.environment} does not pass {mark.rule}. {why}")


def _play(
    agent: AgentFiles, competition: Competition, task: Task, workspace: Workspace
) -> tuple[str, Remark] | None:
    """The broken rule and its evidence, which is no secret: the code has seen no scored seed."""
    assert agent.environment is not None
    candidate, built = workspace.candidate(agent.environment, agent.folder), False
    with WorkerClient(candidate, task.spec.name, competition.gate_probes) as client:
        team = RemoteObject(client, "env")
        try:
            team.make(competition.team_arguments(task))
            built = True
            failure = competition.find_gate_failure(team, task)
        except UserCodeError as raised:
            error = replace(raised.error, loading=not built)
            refuse_to_blame(error.missing_module, competition)
            lead = "The environment" if built else f"Loading {agent.environment}"
            remark = workspace.redactor.redact_error(lead, error)
            if not built or error.kind not in (ErrorKind.RAISED, ErrorKind.BAD_RESULT):
                raise Stopped(status_of(error), remark) from None
            return next(iter(competition.rules["gate"]["rules"])), remark
    return (failure.rule, Remark(failure.evidence, failure.details)) if failure else None
