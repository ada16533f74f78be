"""Points that an instructor adds or takes off, with the reason."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from flightspec.conformance.grading.results import Adjustment, Result, Student
from flightspec.conformance.grading.students.matching import Matches
from flightspec.conformance.grading.students.roster import (
    Roster,
    either,
    id_key,
    name_key,
    name_keys,
)
from flightspec.spec import InputError
from flightspec.spec.support.tables import Row, Table, read_number
from flightspec.spec.support.words import did_you_mean

ADJUSTMENTS = "adjustments.csv"
COLUMNS = ("student", "points", "reason")


def read_adjustments(path: Path) -> dict[Adjustment, str]:
    """Each adjustment in a CSV file of `student`, `points` and `reason`, with its file and line."""
    wanted = "the columns student, points and reason"
    table = Table(path, lambda titles: titles >= set(COLUMNS), wanted)
    if len(table.find(*COLUMNS)) > len(COLUMNS):
        raise InputError(f"{path} must have each of {wanted} once.")
    adjustments: dict[Adjustment, str] = {}
    for row in table.rows:
        student, text, reason = (table.cell(row, title) for title in COLUMNS)
        points, where = read_number(text), table.where(row)
        if row.cells[0].startswith("#") and points is None:
            continue
        if not student:
            raise InputError(f"{where} names no student.")
        if points is None:
            raise InputError(f"{where}: {text!r:.40} is not a number of points, such as 5 or -2.5.")
        _require_one_reading(table, row)
        adjustment = Adjustment(student, points, reason)
        if adjustment in adjustments:
            raise InputError(f"{where} repeats {adjustments[adjustment]}. Make them one line.")
        adjustments[adjustment] = where
    return adjustments


def _require_one_reading(table: Table, row: Row) -> None:
    """Refuse a row that is valid CSV, but likely not what was meant."""
    _, points, reason = table.find(*COLUMNS)
    whole, rest = row.cells[points].strip(), row.cells[reason].strip()
    if table.separator == "," and reason == points + 1 and rest.isdigit() and "." not in whole:
        raise InputError(
            f"{table.where(row)} could mean {whole}.{rest} points, or {whole} with the reason "
            f"{rest!r}. Write the points with a decimal point, and the reason in words."
        )
    for line in row.text.splitlines()[1:]:
        cells = line.split(table.separator)
        if len(cells) > max(points, 1) and read_number(cells[points]) is not None:
            raise InputError(
                f"{table.where(row)} has a quotation mark that is not closed before the next "
                "adjustment. Close it, or write the reason on one line."
            )


class AdjustmentPlacer:
    """Finds the row that each adjustment is for, before any row is graded."""

    def __init__(
        self,
        rows: Sequence[Result],
        roster: Roster | None,
        matches: Matches,
        earlier: Sequence[Result],
    ) -> None:
        self.rows, self.roster, self.matches = {r.submission: r for r in rows}, roster, matches
        self._earlier = {each.student: r.submission for r in earlier for each in r.adjustments}
        self._members: dict[str, list[Student]] = defaultdict(list)
        for line, name in matches.rows.items():
            self._members[name].append(line.student)
        self.notes: list[str] = []

    def place(
        self, adjustments: Sequence[Adjustment], lines: Mapping[Adjustment, str], most: float | None
    ) -> dict[str, list[Adjustment]]:
        """The adjustments by the name of their row, for an assignment worth `most` points.

        `lines` says where those of a file are. One that is in doubt is refused, unless an earlier
        run stored it and it stays with the same row.
        """
        placed: dict[str, list[Adjustment]] = defaultdict(list)
        for each in adjustments:
            where = lines.get(each, "A stored adjustment")
            earlier = self._earlier.get(each.student)
            # What only a roster could settle stays settled in a run without it.
            is_settled = earlier in self.rows and not self.roster
            name = earlier if is_settled else self._find(each.student, where)
            if not name:
                continue
            for other in placed[name]:
                same_reason = name_key(other.reason) == name_key(each.reason)
                if other.points == each.points and same_reason and each in lines:
                    raise InputError(
                        f"{where} repeats {lines[other]}: both are for {name}. Make them one line."
                    )
            placed[name].append(each)
            if each in lines or name != earlier:
                self._require_whole_row(each.student, name, where)
                total = sum(adjustment.points for adjustment in placed[name])
                if most is not None and total > most:
                    raise InputError(
                        f"{where} adds {total:g} points to {name}, and the whole assignment is "
                        f"worth {most:g}. Give the points to add, on that scale."
                    )
        return placed

    def _find(self, student: str, where: str) -> str:
        """The name of the one row that `student` stands for. With none, a note says why."""
        if student in self.rows:
            return student
        lines = self.roster.find(student) if self.roster else []
        if len(lines) > 1:
            raise InputError(f"{where}: {student!r} could be {either(lines)} of the roster.")
        names = {name for name in self.rows if self._is_known_as(name, student)}
        names |= {self.matches.rows[line] for line in lines if line in self.matches.rows}
        names = {name for name in names if self.rows[name].status != "not-gradable"} or names
        others = [str(line) for line in lines if line not in self.matches.rows]
        if names and len(names) + len(others) > 1:
            choices = " or ".join([*sorted(names), *others])
            raise InputError(f"{where}: {student!r} could be for {choices}. Name the submission.")
        if not (names or lines) and self._earlier.get(student) in self.rows:
            return self._earlier[student]
        if not names:
            known = [n for r in self.rows.values() for n in (r.submission, r.student, r.student_id)]
            why = f"no row has that name or id.{did_you_mean(student, known)}"
            if lines:
                why = "that student is on the roster, but has no graded work."
            self.notes.append(f"{where}: the adjustment for {student!r} is not applied: {why}")
        return next(iter(names), "")

    def _is_known_as(self, name: str, text: str) -> bool:
        row = self.rows[name]
        return _is_called(name, text) or any(_is(s, text) for s in self._students(row))

    def _students(self, row: Result) -> list[Student]:
        """Everyone that a row is for. A group's number in a download is no student's id."""
        listed, given = self._members[row.submission], row.origin.students if row.origin else ()
        if self.roster and any(self.roster.groups_called(student.name) for student in given):
            return [*listed, *(Student(student.name) for student in given)]
        return [*listed, *given]

    def _require_whole_row(self, student: str, name: str, where: str) -> None:
        """Refuse a line that may be commented out, or meant for only one member of a group."""
        origin, roster = self.rows[name].origin, self.roster
        if student.startswith("#") and not (
            roster and any(student in line.row.cells for line in roster.find(student))
        ):
            raise InputError(f"{where} begins with #. Delete the line, or take the # away.")
        members = max(self._members[name], origin.students if origin else (), key=len)
        is_group = len(members) > 1 or name in self.matches.representatives
        is_member = any(_is(member, student) for member in members) or (
            roster and roster.find(student)
        )
        if is_group and is_member and not _is_called(name, student):
            raise InputError(
                f"{where} names one member of a group, who shares a score and a page with the "
                f"rest. To adjust them all, name {name!r}. To adjust one, use the course system."
            )


def _is_called(submission: str, text: str) -> bool:
    return id_key(text) == id_key(submission) or name_key(text) in name_keys(Path(submission).stem)


def _is(student: Student, text: str) -> bool:
    ids = filter(None, (student.id, student.email, student.username))
    return id_key(text) in map(id_key, ids) or name_key(text) in name_keys(student.name)


def undo_adjustments(result: Result) -> None:
    if result.adjustments:
        result.score, result.unadjusted, result.adjustments = result.unadjusted, None, []


def apply_adjustments(result: Result, adjustments: list[Adjustment]) -> str:
    """Add the points to the score, which stays at 0 or more. Returns anything to be said of it."""
    if result.max_score is None or result.status == "grader-error":
        return f"{result.submission} has no score, so its adjustment is not applied."
    change = sum(adjustment.points for adjustment in adjustments)
    result.adjustments, result.unadjusted = adjustments, result.score
    result.score = max(0.0, round((result.score or 0) + change, 2))
    if result.score > result.max_score:
        return f"{result.submission} is adjusted to {result.score:g} of {result.max_score:g}."
    return ""
