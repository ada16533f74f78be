"""The assignment to write an environment."""

from collections.abc import Callable
from pathlib import Path

from flightspec.conformance.checks.run import check
from flightspec.conformance.core.candidates.names import parse_code_name
from flightspec.conformance.core.script import script_text
from flightspec.conformance.core.verdicts import Report
from flightspec.conformance.grading.envs.entry import is_one_project, locate
from flightspec.conformance.grading.envs.rubric import read_rubric
from flightspec.conformance.grading.hashes import sha256
from flightspec.conformance.grading.marking import (
    breakdown_in,
    mark_rules,
    missing_modules,
    tell_failure,
)
from flightspec.conformance.grading.redactor import Redactor
from flightspec.conformance.grading.results import Kind, Mark, Stopped
from flightspec.conformance.grading.seeds import read_salt
from flightspec.conformance.grading.submissions import file_stem, files_in
from flightspec.conformance.grading.workspace import GradedSubmission, Workspace
from flightspec.conformance.plugins.registry import get_plugin

NOT_CODE = "Hand in a .py file, or a folder or .zip that holds one. Export a notebook as a script."


class Environments:
    """Each submission implements the rubric's spec, and earns the points of the rules it keeps."""

    kind: Kind = "envs"

    def __init__(
        self, rubric: str | Path | None = None, salt_file: str | Path | None = None
    ) -> None:
        self.rubric = read_rubric(rubric)
        self.spec = self.rubric.spec
        self.salt = read_salt(salt_file) if salt_file else None
        self.secret = self.salt is not None
        self.hashes = {"rubric": self.rubric.sha256, "seeds": sha256(self.salt or "")}
        self.max_score: float | None = round(sum(self.rubric.worth.values()), 2)
        self.entry_point = (
            self.rubric.entry_point
            or parse_code_name(get_plugin(self.spec.name).reference).attribute
        )

    def baselines(self) -> dict[str, Callable[[], GradedSubmission]]:
        return {}

    def is_one_submission(self, folder: Path) -> bool:
        return is_one_project(folder, self.entry_point)

    def recognises(self, files: Path) -> bool:
        return bool(files_in(files, ".py"))

    def grade(self, desk: Workspace, outcome: GradedSubmission) -> None:
        workspace = desk  # the argument keeps its released name
        if not self.recognises(workspace.files):
            raise Stopped("not-gradable", NOT_CODE)
        result, entry = outcome.result, locate(workspace.files, self.entry_point)
        result.flags += [entry.note] if entry.note else []
        candidate = workspace.candidate(
            entry.target, entry.folder, entry.path, hide_flightspec=True
        )
        report = check(
            candidate,
            self.spec.name,
            level=self.rubric.level,
            seeded_only=True,
            salt=self.salt,
            side_by_side=False,
        )

        result.marks = mark_rules(report, workspace.redactor, self.rubric.worth, self.rubric.hidden)
        result.score = round(sum(mark.points for mark in result.marks), 2)
        result.level = report.level or "none"
        result.message = _summary(result.for_student().marks)
        outcome.files = _scripts(report, file_stem(result.submission))
        stopped = breakdown_in(report, workspace.redactor) or _never_ran(report, workspace.redactor)
        if stopped:
            result.status, result.message = stopped.status, stopped.remark.text
            # Under secrecy the name of a missing package could spell a seed.
            for package in [] if workspace.course or self.secret else missing_modules(report)[:1]:
                # It may as well be a file that the student left out, so the grade stands.
                result.flags.append(f"If `{package}` is the course's, add its folder with --path.")


def _never_ran(report: Report, redactor: Redactor) -> Stopped | None:
    """Exceptions kept every rule from being seen to hold."""
    for verdict in [] if report.counts["passed"] else report.failures:
        if verdict.rule.name in ("api.constructs", "api.no-exceptions") and verdict.evidence:
            return Stopped("crashed", tell_failure(verdict.evidence, redactor))
    return None


def _summary(marks: list[Mark]) -> str:
    failed = [mark.rule for mark in marks if mark.status == "failed"]
    more = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
    return f"It fails {failed[0]}{more}." if failed else ""


def _scripts(report: Report, stem: str) -> dict[str, bytes]:
    """For each failure, the script that `flightspec check --script` runs to show it again."""
    scripts = {v.rule.id: v.evidence.script for v in report.failures if v.evidence}
    return {
        f"scripts/{stem}/{rule}.json": script_text(script, report.spec.name).encode()
        for rule, script in scripts.items()
        if script
    }
