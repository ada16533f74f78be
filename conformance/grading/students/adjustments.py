"""Changes that an instructor makes to scores, each with its reason."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.grading.lateness import LatePolicy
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
from flightspec.spec.support.words import counted, did_you_mean

ADJUSTMENTS = "adjustments.csv"
CHANGES = ("points", "score", "dayslate")
EXAMPLES = {
    "points": "a number of points, such as 5 or -2.5",
    "score": "a score, such as 85",
    "dayslate": "a whole number of days, such as 0 or 2",
}


def read_adjustments(path: Path) -> dict[Adjustment, str]:
    """Each adjustment in a CSV file, with its file and line."""
    wanted = "the columns student, points and reason. `score` or `days_late` may stand for points"
    table = Table(
        path, lambda titles: {"student", "reason"} <= titles and bool(titles & {*CHANGES}), wanted
    )
    if any(len(table.find(title)) > 1 for title in ("student", "reason", *CHANGES)):
        raise InputError(f"{path} must have each of its columns once.")
    adjustments: dict[Adjustment, str] = {}
    for row in table.rows:
        student, where = table.cell(row, "student"), table.where(row)
        if row.cells[0].startswith("#") and read_number(table.cell(row, *CHANGES)) is None:
            continue
        if not student:
            raise InputError(f"{where} names no student.")
        points, score, days = _read_changes(table, row)
        _require_one_reading(table, row)
        days_late = None if days is None else int(days)
        adjustment = Adjustment(student, points or 0.0, table.cell(row, "reason"), score, days_late)
        if adjustment in adjustments:
            raise InputError(f"{where} repeats {adjustments[adjustment]}. Make them one line.")
        adjustments[adjustment] = where
    return adjustments


def _read_changes(table: Table, row: Row) -> list[float | None]:
    """The numbers under `CHANGES`, of which at least one is given."""
    given = [title for title in CHANGES if table.cell(row, title)]
    if not given:
        raise InputError(f"{table.where(row)} has no number of points, no score and no days_late.")
    for title in given:
        number = read_number(text := table.cell(row, title))
        if (
            number is None
            or (title != "points" and number < 0)
            or (title == "dayslate" and number % 1)
        ):
            advice = " To set a score, give it in a column `score`." if text[:1] == "=" else ""
            raise InputError(f"{table.where(row)}: {text!r:.40} is not {EXAMPLES[title]}.{advice}")
    return [read_number(table.cell(row, title)) for title in CHANGES]


def _require_one_reading(table: Table, row: Row) -> None:
    """Refuse a row that is valid CSV, but likely not what was meant."""
    numbers, (reason,) = table.find(*CHANGES), table.find("reason")
    rest = row.cells[reason].strip()
    whole = row.cells[reason - 1].strip() if reason - 1 in numbers else ""
    if table.separator == "," and whole and rest.isdigit() and "." not in whole:
        raise InputError(
            f"{table.where(row)} could mean {whole}.{rest} points, or {whole} with the reason "
            f"{rest!r}. Write the points with a decimal point, and the reason in words."
        )
    for line in row.text.splitlines()[1:]:
        cells = line.split(table.separator)
        if any(len(cells) > max(n, 1) and read_number(cells[n]) is not None for n in numbers):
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
                if _change(other) == _change(each) and same_reason and each in lines:
                    raise InputError(
                        f"{where} repeats {lines[other]}: both are for {name}. Make them one line."
                    )
            placed[name].append(each)
            if each in lines or name != earlier:
                self._require_whole_row(each.student, name, where)
                _require_one_outcome(placed[name], name, where, most)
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


def _change(adjustment: Adjustment) -> tuple[float | None, ...]:
    return adjustment.points, adjustment.score, adjustment.days_late


def _require_one_outcome(own: list[Adjustment], name: str, where: str, most: float | None) -> None:
    """Refuse a row's adjustments if they contradict each other, or are on another scale."""
    scores = [each.score for each in own if each.score is not None]
    days = [each.days_late for each in own if each.days_late is not None]
    if scores and (len(scores) > 1 or days or any(each.points for each in own)):
        raise InputError(
            f"{where}: the score of {name} is set, and is changed in another way too. "
            "A score that is set is final, so keep only that."
        )
    if len(days) > 1:
        raise InputError(f"{where} gives days_late for {name} a second time. Keep one.")
    total = sum(each.points for each in own)
    if most is not None and total > most:
        raise InputError(
            f"{where} adds {total:g} points to {name}, and the whole assignment is "
            f"worth {most:g}. Give the points to add, on that scale."
        )
    if most is not None and sum(scores) > 2 * most:
        raise InputError(
            f"{where} sets the score of {name} to {scores[0]:g}, and the whole assignment is "
            f"worth {most:g}. Give the score on that scale."
        )


def _is_called(submission: str, text: str) -> bool:
    return id_key(text) == id_key(submission) or name_key(text) in name_keys(Path(submission).stem)


def _is(student: Student, text: str) -> bool:
    ids = filter(None, (student.id, student.email, student.username))
    return id_key(text) in map(id_key, ids) or name_key(text) in name_keys(student.name)


def undo_adjustments(result: Result) -> None:
    if result.adjustments:
        result.score, result.unadjusted, result.adjustments = result.unadjusted, None, []


def apply_adjustments(result: Result, own: list[Adjustment], late: LatePolicy | None) -> str:
    """Set the score, or else charge lateness and add the points. Returns anything to be said."""
    scores = [each.score for each in own if each.score is not None]
    if result.max_score is None or (result.status == "grader-error" and not scores):
        return f"{result.submission} has no score, so its adjustment is not applied." if own else ""
    earned = result.score or 0
    if scores:
        own = [
            replace(e, points=round(scores[0] - earned, 2)) if e.score is not None else e
            for e in own
        ]
    elif late and earned and (days := _days_late(result, own)):
        reason = f"It was {counted(days, 'day')} late. {late}"
        own = [Adjustment("", -round(earned * late.share(days), 2), reason), *own]
    if not own:
        return ""
    result.adjustments, result.unadjusted = own, result.score
    result.score = max(0.0, round(earned + sum(each.points for each in own), 2))
    if result.score > result.max_score:
        return f"{result.submission} is adjusted to {result.score:g} of {result.max_score:g}."
    return ""


def _days_late(result: Result, own: list[Adjustment]) -> int | None:
    counted_as = (each.days_late for each in own if each.days_late is not None)
    return next(counted_as, result.origin.days_late if result.origin else None)
