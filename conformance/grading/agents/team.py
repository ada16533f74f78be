"""A team's policy and environment in confined processes, and what their failures mean."""

import importlib.util
from contextlib import suppress
from dataclasses import replace

from flightspec.conformance.core.candidates import ErrorKind, WorkerClient, WorkerError
from flightspec.conformance.core.candidates.client import MAX_BREAKDOWNS
from flightspec.conformance.core.candidates.remote import BAD_RESET, BAD_STEP, UserCodeError
from flightspec.conformance.core.script import Make, Step
from flightspec.conformance.core.session import RunStopped, Session
from flightspec.conformance.episodes.competition import Competition
from flightspec.conformance.episodes.task import Json, Task, Transition
from flightspec.conformance.grading.results import Mark, Remark, Result, Stopped
from flightspec.conformance.grading.workspace import OUR_FAULT, Workspace, status_of
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.conformance.policies.agent_files import AgentFiles
from flightspec.conformance.policies.loader import SB3_ADVICE, SB3_MODULES
from flightspec.conformance.policies.remote import (
    BadAnswer,
    SubmittedPolicy,
    Unusable,
    entry_point_of,
)

# A team cannot hand these in. Any other missing module may be a file that it forgot.
LIBRARIES = (
    *("flax", "gym", "jax", "keras", "matplotlib", "numba", "onnxruntime", "optax", "pandas"),
    *("sbx", "scipy", "shimmy", "sklearn", "tensorboard", "tensorflow", "tqdm", "wandb"),
    *("IPython", "PIL", "cv2", "google", "google.colab", "imageio", "plotly", "pygame"),
    *("seaborn", "torch"),
)
BLOCKED = Remark("the gate stops at the first difference")


class PolicyError(Exception):
    """The policy's code failed. The episode counts as failed, and idles to its end."""

    def __init__(self, remark: Remark, cause: str) -> None:
        super().__init__(remark, cause)
        self.remark, self.cause = remark, cause


def refuse_to_blame(missing: str, competition: Competition | None = None) -> None:
    """Raises `Stopped` if the `missing` package is the instructor's to provide."""
    if competition and missing in competition.rules.get("course_packages", ()):
        advice = f"the course's package `{missing}` was not found. Add its folder with --path"
        raise Stopped("grader-error", f"{OUR_FAULT}: {advice}.")
    if missing in (*SB3_MODULES, *LIBRARIES) and importlib.util.find_spec(missing) is None:
        advice = SB3_ADVICE if missing in SB3_MODULES else "Install it beside flightspec"
        raise Stopped("grader-error", f"{OUR_FAULT}: {missing} is not installed. {advice}.")


class TeamPolicy(SubmittedPolicy):
    """A graded policy. It raises `PolicyError` if one episode is lost, and `Stopped` if all are."""

    def __init__(self, agent: AgentFiles, task: Task, workspace: Workspace) -> None:
        super().__init__(agent, task, workspace.candidate(entry_point_of(agent), agent.folder))
        self.redactor, self._loaded = workspace.redactor, False

    def load(self) -> Json:
        try:
            facts = super().load()
        except UserCodeError as failure:
            error = replace(failure.error, loading=True)
            refuse_to_blame(error.missing_module, self.competition)
            name = "the checkpoint" if self.agent.source == "." else self.agent.source
            remark = self.redactor.redact_error(f"Loading {name}", error)
            raise Stopped(status_of(error), remark) from None
        except Unusable as error:
            raise Stopped("unloadable", str(error)) from None
        self._loaded = True
        return facts

    def act(self, frame: Transition) -> int:
        if not self._loaded:
            self.load()
        try:
            return super().act(frame)
        except BadAnswer as bad:
            remark = self.redactor.redact(f"{self._when()} {bad.what}:", bad.value)
            if self.redactor.secret:
                remark = Remark(f"{self._when()} {bad.what}.", withheld=remark.withheld)
            raise Stopped("refused", remark) from None
        except UserCodeError as failure:
            error = failure.error
            refuse_to_blame(error.missing_module, self.competition)
            remark = self.redactor.redact_error(f"{self._when()} the code", error)
            if error.loading or error.kind not in (ErrorKind.RAISED, ErrorKind.BAD_RESULT):
                self._loaded = False
                if status_of(error) != "crashed" or self.client.breakdowns >= MAX_BREAKDOWNS:
                    raise Stopped(status_of(error), remark) from None
            raise PolicyError(remark, self._cause(error)) from None

    def _cause(self, error: WorkerError) -> str:
        """Equal for two errors of one kind in one place. It tells no more than a remark may."""
        if self.redactor.secret:
            return self.redactor.redact_error("", error).text
        return f"{error.kind} {error.exception} {error.frames[-1:]}"

    def _when(self) -> str:
        step = "" if self.redactor.secret else f" (seed {self.seed}), step {len(self.actions)}"
        return f"In episode {self.episode}{step},"


def pass_gate(
    agent: AgentFiles, competition: Competition, task: Task, workspace: Workspace, result: Result
) -> None:
    """Marks the gate's rules in `result`, and raises `Stopped` if one is broken."""
    rules = competition.rules["gate"]["rules"]
    broken, remark = _play_gate(agent, competition, task, workspace) or ("", None)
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


def _play_gate(
    agent: AgentFiles, competition: Competition, task: Task, workspace: Workspace
) -> tuple[str, Remark] | None:
    """The broken rule and its evidence, which is no secret: the code has seen no scored seed."""
    assert agent.environment is not None
    candidate = workspace.candidate(agent.environment, agent.folder)
    with WorkerClient(candidate, task.spec.name, competition.gate_probes) as client:
        session = Session(get_plugin(task.spec.name), client)
        with suppress(RunStopped), session.script() as run:
            team = run.make_with("env", competition.team_arguments(task))
            failure = competition.find_gate_failure(team)
            return (failure.rule, Remark(failure.evidence, failure.details)) if failure else None

    last = run.trace.events[-1]  # the call at which the script stopped
    bad_result = BAD_STEP if isinstance(last.call, Step) else BAD_RESET
    error = last.failure or WorkerError(ErrorKind.BAD_RESULT, bad_result)
    error = replace(error, loading=isinstance(last.call, Make))
    refuse_to_blame(error.missing_module, competition)
    lead = f"Loading {agent.environment}" if error.loading else "The environment"
    remark = workspace.redactor.redact_error(lead, error)
    if error.loading or error.kind not in (ErrorKind.RAISED, ErrorKind.BAD_RESULT):
        raise Stopped(status_of(error), remark)
    return next(iter(competition.rules["gate"]["rules"])), remark
