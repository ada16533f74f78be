"""What the instructor says of the class, and what follows from it for each row of a run."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.grading.lateness import days_after, describe_deadline, read_deadline
from flightspec.conformance.grading.regrading import Plan
from flightspec.conformance.grading.results import Grades, Result
from flightspec.conformance.grading.saved import ResultFolder
from flightspec.conformance.grading.students.adjustments import (
    ADJUSTMENTS,
    AdjustmentPlacer,
    apply_adjustments,
    read_adjustments,
)
from flightspec.conformance.grading.students.matching import Matches, match_roster
from flightspec.conformance.grading.students.roster import Roster
from flightspec.conformance.grading.students.upload import (
    UPLOAD,
    GradeColumn,
    feedback_prefix,
    upload_files,
    write_feedback,
)
from flightspec.conformance.grading.submissions import Submission
from flightspec.spec import InputError

LATE = "Handed in late."
DAYS_UNKNOWN = (
    "The download does not say by how much, so nothing is taken off. Give its days_late in "
    f"{ADJUSTMENTS}."
)


class ClassFiles:
    """The instructor's roster, groups, adjustments and deadline."""

    def __init__(
        self,
        out: Path,
        roster: str | Path | None,
        column: str | None,
        groups: str | Path | None,
        adjustments: str | Path | None,
        due: str | None,
    ) -> None:
        if (column or groups) and not roster:
            raise InputError(f"--{'column' if column else 'groups'} needs a --roster.")
        self.roster = (
            Roster(Path(roster), column, Path(groups) if groups else None) if roster else None
        )
        usual = out / ADJUSTMENTS
        path = Path(adjustments) if adjustments else usual
        if usual.exists() and path.resolve() != usual.resolve():
            raise InputError(f"There are adjustments in both {path} and {usual}. Keep one file.")
        self.adjustments = read_adjustments(path) if adjustments or usual.exists() else None
        self.due = read_deadline(due) if due else None


class Attribution:
    """Whose each row of a run is, and where its grade will go.

    It is settled before any code runs, and raises `InputError` for whatever is in doubt.
    """

    def __init__(self, files: ClassFiles, plan: Plan, out: ResultFolder) -> None:
        self.files, self.out, roster = files, out, files.roster
        earlier = plan.earlier.results if plan.earlier else []
        before = {row.submission: row for row in earlier}
        rows = [*map(replace, plan.kept)]
        rows += [_blank_row(each, before.get(each.name)) for each in plan.submissions]
        self._rows = {row.submission: row for row in rows}
        self._review = {each.name: each.notes for each in plan.submissions}
        self._matches = match_roster(roster, rows) if roster else Matches()
        self._column = GradeColumn(roster, self._matches, out) if roster else None
        most = plan.config.assignment.max_score

        self.adjustments = [*files.adjustments] if files.adjustments else []
        if files.adjustments is None and plan.earlier:
            self.adjustments = plan.earlier.adjustments
        placer = AdjustmentPlacer(rows, roster, self._matches, earlier)
        for each, where in (files.adjustments or {}).items():
            if each.days_late is not None and not plan.config.assignment.late:
                raise InputError(f"{where} gives days_late, but there is no [late] policy.")
        self._adjustments = placer.place(self.adjustments, files.adjustments or {}, most)

        self.notes = placer.notes
        """What to tell the instructor before the grading starts."""
        if self._column:
            self._column.require_safe(earlier, plan.kept)
            self.notes += [self._column.describe(most), *self._notes_on_lines()]
        elif _anonymous(rows):
            self.notes.append(f"The feedback to re-upload goes in {out.path / UPLOAD}.")
        elif (out.path / UPLOAD).exists():
            stale = out.path / UPLOAD
            self.notes.append(f"{stale} is from an earlier run. Add --roster to write it anew.")

        stored_due = plan.earlier.details.get("due") if plan.earlier else None
        self._due = files.due or (read_deadline(stored_due) if stored_due else None)
        self._late = plan.config.assignment.late
        times = [row.origin.submitted for row in rows if row.origin]
        if self._due:
            self.notes.append(describe_deadline(self._due, times))
        elif self._late and any(times):
            raise InputError('The late policy needs the deadline. Add --due "2026-03-01 23:59".')
        if self._late and len(rows) > 1 and not any(row.origin for row in rows):
            advice = f"Give the days_late of late work in {ADJUSTMENTS}."
            self.notes.append(f"No submission comes with a time, for the late policy. {advice}")

    def _notes_on_lines(self) -> list[str]:
        notes = [
            f"{line.student.label} is excused on the roster, so that cell stays."
            for line in self._matches.rows
            if self.files.roster and self.files.roster.is_excused(line)
        ]
        if groups := self._matches.representatives:
            listed = "".join(f"\n  {name}: {line}" for name, line in groups.items())
            notes.append(
                "These are named after no student, as Canvas names a group's work. Each grade goes "
                "to the member whose id it has, and on import Canvas gives it to the rest. To fill "
                f"in every member here, add --groups with the group set's CSV file.{listed}"
            )
        return notes

    def identify(self, result: Result) -> None:
        """Give a graded row its students, and flag it if it is late."""
        row, due = self._rows[result.submission], self._due
        result.student, result.student_id, result.origin = row.student, row.student_id, row.origin
        result.review += self._review.get(result.submission, ())
        if result.origin and result.origin.submitted and due:
            days = days_after(due, result.origin.submitted)
            result.origin = replace(result.origin, late=days > 0, days_late=days)
        if result.origin and result.origin.late:
            result.review.append(LATE)

    def adjust(self, grades: Grades) -> list[str]:
        """Apply the late policy and the adjustments, and list who has no match.

        Returns things to say.
        """
        grades.roster.update(self._matches.lists)
        if self._due:
            grades.details["due"] = self._due.isoformat()
        notes = []
        for result in grades.results:
            own = self._adjustments.get(result.submission, [])
            notes.append(apply_adjustments(result, own, self._late))
            is_settled = any(each.days_late is not None or each.score is not None for each in own)
            origin = result.origin
            if self._late and origin and origin.late and not (origin.days_late or is_settled):
                result.review.append(DAYS_UNKNOWN)
        return [note for note in notes if note]

    def upload_files(self) -> list[str]:
        """The files that `write_upload` may replace or delete."""
        roster, by_prefix = self.files.roster, self._by_prefix(self._rows)
        names = upload_files(by_prefix, self.out) if roster or by_prefix else []
        return [f"{UPLOAD}/{roster.path.name}", *names] if roster else names

    def write_upload(self, grades: Grades) -> None:
        """Write what the course system imports, once the feedback is written."""
        results = {row.submission: row for row in grades.results}
        if self._column:
            self._column.write(results)
        if (by_prefix := self._by_prefix(results)) or self._column:
            write_feedback(by_prefix, self.out)

    def _by_prefix(self, rows: Mapping[str, Result]) -> Mapping[str, Result]:
        """The rows whose feedback is uploaded, by the prefix of its name."""
        if not (roster := self.files.roster):
            return _anonymous(rows.values())
        matched = self._matches.rows.items()
        return {feedback_prefix(roster, line, rows[name]): rows[name] for line, name in matched}


def _anonymous(rows: Collection[Result]) -> Mapping[str, Result]:
    """The rows whose feedback Canvas delivers with no roster, by the prefix of its name."""
    return {r.origin.feedback_prefix: r for r in rows if r.origin and r.origin.is_anonymous}


def _blank_row(submission: Submission, earlier: Result | None) -> Result:
    """A row with all that is known before grading: whose it is, and whether it is work at all."""
    row = Result(submission.name, "graded" if submission.is_work else "not-gradable")
    origin = submission.origin
    if earlier and earlier.origin:
        if origin is None or origin.system == "github":  # which do not show their student
            origin = earlier.origin
        elif origin.system != "canvas" and origin.submitted == earlier.origin.submitted:
            # For a run without the deadline or the worksheet that showed it.
            origin = replace(origin, late=earlier.origin.late, days_late=earlier.origin.days_late)
    if origin is None:
        is_file = submission.files[""].is_file()
        row.student = Path(submission.name).stem if is_file else submission.name
        return row
    row.origin = origin
    row.student = "; ".join(student.name or student.id for student in origin.students)
    row.student_id = "; ".join(student.id or student.email for student in origin.students)
    return row
