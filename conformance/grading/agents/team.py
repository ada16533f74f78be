"""A team's policy in a confined process, and what its failures mean for a grade."""

import importlib.util
from dataclasses import replace

from flightspec.conformance.core.candidates import ErrorKind, WorkerError
from flightspec.conformance.core.candidates.client import MAX_BREAKDOWNS
from flightspec.conformance.core.candidates.remote import UserCodeError
from flightspec.conformance.episodes.agent_files import AgentFiles
from flightspec.conformance.episodes.competition import Competition
from flightspec.conformance.episodes.policies import SB3_ADVICE, SB3_MODULES
from flightspec.conformance.episodes.remote_policy import (
    BadAnswer,
    SubmittedPolicy,
    Unusable,
    entry_point_of,
)
from flightspec.conformance.episodes.task import Json, Task, Transition
from flightspec.conformance.grading.agents.episodes import PolicyError
from flightspec.conformance.grading.results import Remark, Stopped
from flightspec.conformance.grading.workspace import OUR_FAULT, Workspace, status_of

# A team cannot hand these in. Any other missing module may be a file that it forgot.
LIBRARIES = (
    *("flax", "gym", "jax", "keras", "matplotlib", "numba", "onnxruntime", "optax", "pandas"),
    *("sbx", "scipy", "shimmy", "sklearn", "tensorboard", "tensorflow", "tqdm", "wandb"),
)


def refuse_to_blame(missing: str, competition: Competition | None = None) -> None:
    """Raises `Stopped` if the `missing` package is the instructor's to provide."""
    if competition and missing in competition.rules.get("course_packages", ()):
        advice = f"the course's package `{missing}` was not found. Add its folder with --path"
        raise Stopped("grader-error", f"{OUR_FAULT}: {advice}.")
    if missing in (*SB3_MODULES, *LIBRARIES) and importlib.util.find_spec(missing) is None:
        advice = SB3_ADVICE if missing in SB3_MODULES else "Install it beside flightspec"
        raise Stopped("grader-error", f"{OUR_FAULT}: {missing} is not installed. {advice}.")


class TeamPolicy(SubmittedPolicy):
    """Raises `PolicyError` where one episode is lost, and `Stopped` where all are.

    Use it as a context manager.
    """

    def __init__(self, agent: AgentFiles, task: Task, workspace: Workspace) -> None:
        super().__init__(agent, task, workspace.candidate(entry_point_of(agent), agent.folder))
        self.redactor, self._loaded = workspace.redactor, False

    def __enter__(self) -> "TeamPolicy":
        return self

    def __exit__(self, *details: object) -> None:
        self.client.stop_process()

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
