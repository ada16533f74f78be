"""What the instructor says of the class, and what follows from it for each row of a run."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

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
SHOWN = "%Y-%m-%d %H:%M:%S %Z"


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
        if files.due:
            times = [row.origin.submitted for row in rows if row.origin]
            self.notes.append(describe_deadline(files.due, times))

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
        row, due = self._rows[result.submission], self.files.due
        result.student, result.student_id, result.origin = row.student, row.student_id, row.origin
        result.review += self._review.get(result.submission, ())
        if result.origin and result.origin.submitted and due:
            result.origin = replace(result.origin, late=is_late(result.origin.submitted, due))
        if result.origin and result.origin.late:
            result.review.append(LATE)

    def adjust(self, grades: Grades) -> list[str]:
        """Apply the adjustments, and list who has no match. Returns things to say."""
        grades.roster.update(self._matches.lists)
        notes = [
            apply_adjustments(result, self._adjustments[result.submission])
            for result in grades.results
            if result.submission in self._adjustments
        ]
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
        elif origin.submitted and origin.submitted == earlier.origin.submitted:
            origin = replace(origin, late=earlier.origin.late)  # for a run without --due
    if origin is None:
        is_file = submission.files[""].is_file()
        row.student = Path(submission.name).stem if is_file else submission.name
        return row
    row.origin = origin
    row.student = "; ".join(student.name or student.id for student in origin.students)
    row.student_id = "; ".join(student.id or student.email for student in origin.students)
    return row


def read_deadline(text: str) -> datetime:
    """The end of the day or minute in `text`, in this computer's zone unless it names an offset."""
    minute = text.strip() if ":" in text else f"{text.strip()} 23:59"
    second = re.sub(r"(?<=\d[ T])\d?\d:\d\d(?!:)", lambda time: f"{time[0]:0>5}:59", minute)
    try:
        due = datetime.fromisoformat(re.sub(r" (?=[Z+-])", "", second))
        return due if due.tzinfo else due.astimezone()
    except (ValueError, OverflowError, OSError):
        examples = '"2026-03-01 23:59" or "2026-03-01 23:59-08:00"'
        raise InputError(f"--due is written as {examples}, not {text!r}.") from None


def is_late(submitted: str, due: datetime) -> bool:
    """Whether a download's time is past the deadline. One with no zone is in the deadline's."""
    time = datetime.fromisoformat(submitted)
    return (time if time.tzinfo else time.replace(tzinfo=due.tzinfo)) > due


def describe_deadline(due: datetime, submitted: Iterable[str]) -> str:
    """The deadline in the user's zone, and in those of the download's times."""
    zones = {datetime.fromisoformat(time).tzinfo for time in submitted if time}
    if not zones:
        return "--due has no effect, since no submission comes with a time."
    others = sorted({f"{due.astimezone(zone or UTC):{SHOWN}}" for zone in zones})
    sentence = f"Work is due at {due:{SHOWN}}, which is {' or '.join(others)}."
    if None in zones:
        return f"{sentence} The download's times have no zone, and are read as {due:%Z}."
    return sentence
