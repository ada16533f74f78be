"""Grade one submission. This is the function that runs on every core or cluster worker."""

import importlib.metadata
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from flightspec.conformance.core.archives import unpack_submission
from flightspec.conformance.core.candidates import ErrorKind, WorkerError
from flightspec.conformance.core.candidates.confined import (
    Confinement,
    PrivateCopy,
    scratch_folder,
    setup_problem,
)
from flightspec.conformance.grading.lateness import LatePolicy
from flightspec.conformance.grading.notebooks import Notebook, convert_notebooks
from flightspec.conformance.grading.redactor import Redactor
from flightspec.conformance.grading.results import (
    Grades,
    Kind,
    Remark,
    Result,
    Status,
    Stopped,
    sha256,
)
from flightspec.conformance.grading.submissions import SubmissionArchive
from flightspec.spec import NAMES, InputError, Spec, load

_STATUS_OF_ERROR: dict[ErrorKind, Status] = {
    ErrorKind.TIMED_OUT: "timed-out",
    ErrorKind.OUT_OF_TIME: "timed-out",
    ErrorKind.TOO_MUCH_OUTPUT: "over-limit",
    ErrorKind.OUT_OF_MEMORY: "over-limit",
    ErrorKind.TOO_MANY_FILES: "over-limit",
    ErrorKind.TOO_MANY_PROCESSES: "over-limit",
}
OUR_FAULT = "The grader failed, which says nothing about the submission"


@dataclass
class GradedSubmission:
    result: Result
    files: dict[str, bytes] = field(default_factory=dict)
    """For appeals, by their path in the output folder."""


class Assignment(Protocol):
    """What is asked of the class. It is pickled to the workers, so it holds no paths."""

    kind: Kind
    spec: Spec
    secret: bool
    hashes: dict[str, str]
    judged: tuple[object, ...] | None
    """All that a verdict takes from a rubric, of which the rest only gives points."""
    max_score: float | None
    late: LatePolicy | None
    private_files: tuple[str, ...]
    """The files that it was made from, such as the salt, which no submission may see."""

    def baselines(self) -> dict[str, Callable[[], GradedSubmission]]: ...

    def is_one_submission(self, folder: Path) -> bool: ...

    def recognises(self, files: Path) -> bool:
        """Whether these unpacked files are a submission, and not just its wrapping."""

    def grade(self, workspace: "Workspace", outcome: GradedSubmission) -> None:
        """Fill in the outcome. May raise `Stopped`, or `InputError` to refuse the submission."""

    def conclude(self, grades: Grades) -> None:
        """Fill in ranks, flags and points. Some results may have been concluded before."""


def judging_hashes(kind: Kind, hashes: Mapping[str, str]) -> dict[str, str]:
    """The hashes on which verdicts and figures depend, without those that only give points."""
    points = "rubric" if kind == "envs" else "points"
    return {name: digest for name, digest in hashes.items() if name != points}


@dataclass(frozen=True)
class GradingConfig:
    """Everything but the submission that its result depends on."""

    assignment: Assignment
    confinement: Confinement
    course: tuple[bytes, ...]
    """The course's own folders, zipped."""
    release: str

    def facts(self) -> dict[str, Any]:
        """How a gradebook states these terms."""
        course = {"course": sha256(b"".join(self.course))} if self.course else {}
        return {
            "kind": self.assignment.kind,
            "spec": self.assignment.spec.stamp,
            "secret": self.assignment.secret,
            "sandboxed": self.confinement.sandboxed,
            "hashes": self.assignment.hashes | course,
        }


@dataclass(kw_only=True)
class Workspace(PrivateCopy):
    """The private copy of one submission, with what its grading needs to know of it."""

    redactor: Redactor = field(init=False)
    was_zip: bool
    notebooks: dict[Path, Notebook] = field(default_factory=dict)
    """By the path of the module that was made of each."""


def status_of(error: WorkerError) -> Status:
    if error.loading and error.kind is ErrorKind.RAISED:
        return "unloadable"
    return _STATUS_OF_ERROR.get(error.kind, "crashed")


def release() -> str:
    """Names the flightspec that runs here, and so the grades that it gives."""
    specs = sha256("".join(load(name).digest for name in NAMES))[:8]
    return f"{importlib.metadata.version('flightspec')}+{specs}"


def grade_archive(config: GradingConfig, archive: SubmissionArchive) -> GradedSubmission:
    """Grade a submission in a private copy. Whatever goes wrong becomes its status."""
    outcome = GradedSubmission(Result(archive.name, sha256=sha256(archive.data)))
    try:
        if release() != config.release:
            mismatch = f"a worker has flightspec {release()}, not {config.release}."
            return _grader_error(outcome.result, Remark(f"{OUR_FAULT}: {mismatch}"))
        with scratch_folder() as home:
            workspace = Workspace(home, config.confinement, was_zip=archive.is_zip)
            with noting_stops(outcome.result):
                _unpack_into(workspace, config, archive)
                config.assignment.grade(workspace, outcome)
        # Before any code is blamed, see that this machine can run code at all.
        blames_code = workspace.given is not None and outcome.result.status != "graded"
        if blames_code and (why := setup_problem(config.confinement)):
            return _grader_error(outcome.result, Remark(f"{OUR_FAULT}: {why}"))
    except Exception as error:
        return our_fault(outcome.result, error)
    return outcome


@contextmanager
def noting_stops(result: Result) -> Iterator[None]:
    """Give a result the status of a `Stopped` in the block. An `InputError` refuses the work."""
    try:
        yield
    except (Stopped, InputError) as error:
        stopped = error if isinstance(error, Stopped) else Stopped("refused", str(error))
        result.status, result.message = stopped.status, stopped.remark.text
        result.remarks.append(stopped.remark)
        if stopped.note:
            result.instructor_notes.append(stopped.note)


def our_fault(result: Result, error: BaseException) -> GradedSubmission:
    """The outcome of an error of ours, whose text only the instructor gets: it may hold a seed."""
    story = "".join(traceback.format_exception(error))
    cause = error.strerror if isinstance(error, OSError) else None
    remark = Remark(f"{OUR_FAULT}: {cause or type(error).__name__}.", withheld=story)
    return _grader_error(result, remark)


def _grader_error(result: Result, remark: Remark) -> GradedSubmission:
    """An outcome with nothing of a result but whose it is."""
    blank = Result(result.submission, "grader-error", remark.text, result.sha256, team=result.team)
    blank.remarks.append(remark)
    return GradedSubmission(blank)


def _unpack_into(workspace: Workspace, config: GradingConfig, archive: SubmissionArchive) -> None:
    files = workspace.files
    if archive.is_zip:
        unpack_submission(archive.data, files, config.assignment.recognises)
    else:
        files.mkdir()
        name = Path(archive.file_name or archive.name)
        (files / f"{name.stem}{name.suffix.lower()}").write_bytes(archive.data)
    workspace.add_course(config.course)
    workspace.notebooks = convert_notebooks(files)
    others = [*workspace.course, workspace.home]
    workspace.redactor = Redactor(files, others, config.assignment.secret, workspace.notebooks)
