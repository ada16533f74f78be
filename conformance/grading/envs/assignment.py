"""The assignment to write an environment."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.checks.run import check
from flightspec.conformance.core.archives import files_in
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import parse_code_name
from flightspec.conformance.core.candidates.confined import Confined
from flightspec.conformance.core.script import script_text
from flightspec.conformance.core.verdicts import Report
from flightspec.conformance.grading.envs.entry import (
    IF_A_CLASS,
    Location,
    SeveralClasses,
    is_one_project,
    locate,
)
from flightspec.conformance.grading.envs.marks import (
    breakdown_in,
    lacks_the_class,
    mark_rules,
    merge_rounds,
    missing_modules,
    never_ran,
)
from flightspec.conformance.grading.envs.rubric import (
    EARLIER_DEFAULT_SHA256,
    VERSION_1_DEFAULT_SHA256,
    Rubric,
    read_rubric,
    version_1_default,
)
from flightspec.conformance.grading.envs.scoring import SCORING, can_score, score
from flightspec.conformance.grading.hiding import existing_files, reference_modules
from flightspec.conformance.grading.instructor_files import read_salt
from flightspec.conformance.grading.results import Grades, Kind, Remark, Result, Stopped, sha256
from flightspec.conformance.grading.saved import pack_sources
from flightspec.conformance.grading.submissions import file_stem
from flightspec.conformance.grading.workspace import GradedSubmission, Workspace
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec import InputError

NOT_CODE = "Hand in a .py file or a notebook, or a folder or .zip that holds one."
MOST_STAND_INS = 20
WAITS = (
    "It needs the module `{}`, which the grader lacks, so it could not be judged. "
    "If that is a file of yours, hand it in too."
)
TO_PROVIDE = (
    "Install `{}` beside flightspec, or add its folder with --path if it is the course's, and "
    "grade again. If the student left it out, set the score with an adjustment."
)


class Environments:
    """Each submission implements the rubric's spec, and earns the points of the rules it keeps.

    Args:
        rubric: The rubric's file. By default, a faithful reading of the page earns 100.
        salt_file: A file with one line of secret text, which adds a round on secret seeds.
    """

    kind: Kind = "envs"

    def __init__(
        self, rubric: str | Path | None = None, salt_file: str | Path | None = None
    ) -> None:
        self._by_default = rubric is None
        self.salt = read_salt(salt_file) if salt_file else None
        self.secret = self.salt is not None
        self._use(read_rubric(rubric))
        solution = self.rubric.solution
        self.solution = solution.with_salt(self.salt) if solution and self.salt else solution
        own = self.solution.private_files if self.solution else ()
        self.private_files = existing_files(rubric, salt_file, *own)

    def _use(self, rubric: Rubric) -> None:
        self.rubric: Rubric = rubric
        self.spec = rubric.spec
        self.hashes = {"rubric": rubric.sha256, "seeds": sha256(self.salt or "")}
        if rubric.solution:
            self.hashes["solution"] = rubric.solution.digest
        self.late = rubric.late
        self.max_score: float | None = round(sum(rubric.worth.values()), 2)
        self.entry_point = (
            rubric.entry_point or parse_code_name(get_plugin(self.spec.name).reference).attribute
        )
        self.judged: tuple[object, ...] | None = (
            self.spec.name,
            self.spec.digest,
            self.entry_point,
            rubric.level,
            SCORING,
        )

    def baselines(self) -> dict[str, Callable[[], GradedSubmission]]:
        return {}

    def is_one_submission(self, folder: Path) -> bool:
        return is_one_project(folder, self.entry_point)

    def recognises(self, files: Path) -> bool:
        return bool(files_in(files, ".py", ".ipynb"))

    def grade(self, workspace: Workspace, outcome: GradedSubmission) -> None:
        result = outcome.result
        outcome.files = pack_sources(result.submission, workspace.files, workspace.notebooks)
        entry = self._locate(workspace, result)
        path = (*entry.path, *(self.solution.lay_out(workspace.home) if self.solution else ()))
        candidate = workspace.candidate(entry.target, entry.folder, path, reference_modules())
        # The public seeds come first and alone, so that what they show cannot spell a secret.
        candidate, report = self._judge_without_libraries(candidate, result)
        unredacted = workspace.redactor.without_secrecy()
        result.marks, result.crashes = mark_rules(report, unredacted), report.crashes
        if self.solution:
            self.solution.annotate(result, report)
        outcome.files |= self._scripts(report, result)
        if stopped := breakdown_in(report, unredacted) or never_ran(report, unredacted):
            if not entry.defined and lacks_the_class(report):
                stopped = self._say_no_class(result)
        elif self.secret:
            report = self._judge(candidate, self.salt)
            result.marks = merge_rounds(result.marks, mark_rules(report, workspace.redactor))
            result.secret_crashes = report.further_crashes
            outcome.files = self._scripts(report, result) | outcome.files
            stopped = breakdown_in(report, workspace.redactor)
        if stopped:
            result.status, result.message = stopped.status, stopped.remark.text
        result.level, result.scoring = report.level or "none", SCORING
        if self.solution:  # it has no levels
            result.level, result.marks = "", [replace(mark, level="") for mark in result.marks]
        score(result, self.rubric)

    def conclude(self, grades: Grades) -> None:
        """Score every row under this rubric, whichever one its verdicts were saved under."""
        grades.details["entry_point"] = self.entry_point
        for result in grades.results:
            if can_score(result, self.rubric):
                score(result, self.rubric)

    def is_rubric_of(self, earlier: Grades) -> bool:
        """Whether a class was graded under this rubric, or under this default's last weights."""
        alike = [self.rubric.sha256, *([EARLIER_DEFAULT_SHA256] if self._by_default else [])]
        return earlier.hashes["rubric"] in alike

    def can_join(self, earlier: Grades, kept: Sequence[Result]) -> bool:
        """Whether the `kept` rows of an earlier run have this rubric, or can be rescored by it."""
        return self.is_rubric_of(earlier) or (
            earlier.details.get("entry_point") == self.entry_point
            and all(can_score(result, self.rubric) for result in kept if result.marks)
        )

    def for_late_work(self, earlier: Grades) -> "Environments":
        """With no rubric, work that joins a class is graded by the default that the class had."""
        if not (self._by_default and earlier.hashes["rubric"] == VERSION_1_DEFAULT_SHA256):
            return self
        as_then = copy.copy(self)
        as_then._use(version_1_default())
        return as_then

    def _judge_without_libraries(
        self, candidate: Confined, result: Result
    ) -> tuple[Confined, Report]:
        """Judge on the public seeds, with a stand-in for each module that it imports and we lack.

        Raises `Stopped` if it really uses one, so that the row waits with no score.
        """
        while missing := missing_modules(report := self._judge(candidate)):
            module = missing[0]
            if module in candidate.stand_ins or len(candidate.stand_ins) >= MOST_STAND_INS:
                result.details["missing_module"] = module
                raise Stopped("grader-error", WAITS.format(module), TO_PROVIDE.format(module))
            candidate = replace(candidate, stand_ins=(*candidate.stand_ins, module))
        if names := ", ".join(candidate.stand_ins):
            result.remarks.append(Remark(f"The grader lacks {names}, and graded it without."))
        return candidate, report

    def _scripts(self, report: Report, result: Result) -> dict[str, bytes]:
        """For each failure, the script that `flightspec check --script` runs to show it again."""
        folder, level = f"scripts/{file_stem(result.submission)}", self.rubric.level
        return {
            f"{folder}/{v.rule.id}.json": script_text(
                script, self.spec.name, v.evidence.repeats, level
            ).encode()
            for v in report.failures
            if v.evidence and (script := v.evidence.script)
        }

    def _judge(self, candidate: Candidate, salt: str | None = None) -> Report:
        try:
            if self.solution:
                return self.solution.judge(candidate, salt)
            return check(
                candidate,
                self.spec.name,
                level=self.rubric.level,
                seeded_only=True,
                salt=salt,
                shrinking=salt is None,
                side_by_side=False,
                as_handout=True,
            )
        except InputError as error:  # the arguments are ours, so this must refuse no student
            raise RuntimeError(str(error)) from error

    def _locate(self, workspace: Workspace, result: Result) -> Location:
        files, notebooks = workspace.files, workspace.notebooks
        if not files_in(files, ".py"):
            if problem := next((notebook.problem for notebook in notebooks.values()), None):
                raise InputError(problem)
            if len(zips := files_in(files, ".zip")) > 1:
                both = f"{zips[0].name} and {zips[1].name}"
                raise Stopped("refused", f"There is {both}. Hand in one zip.", IF_A_CLASS)
            raise Stopped("not-gradable", NOT_CODE)
        try:
            entry = locate(files, self.entry_point, notebooks)
        except InputError as error:
            problems = [notebook.problem for notebook in notebooks.values() if notebook.problem]
            note = IF_A_CLASS if isinstance(error, SeveralClasses) else ""
            raise Stopped("refused", " ".join([str(error), *problems]), note) from None
        result.flags += entry.notes
        return entry

    def _say_no_class(self, result: Result) -> Stopped:
        remark = Remark(
            f"Your file defines no class {parse_code_name(self.entry_point).attribute}."
        )
        result.marks = [
            replace(mark, remark=remark) if mark.status == "failed" else mark
            for mark in result.marks
        ]
        return Stopped("unloadable", remark)
