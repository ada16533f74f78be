"""Points that an instructor adds or takes off, with the reason."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from flightspec.conformance.grading.results import Adjustment, Grades, Result
from flightspec.conformance.grading.students.names import id_key, name_key, name_keys
from flightspec.conformance.grading.students.roster import Enrolment, Roster
from flightspec.conformance.grading.students.tables import NOT_UTF8, read_number, read_table
from flightspec.spec import InputError
from flightspec.spec.support.words import did_you_mean

ADJUSTMENTS = "adjustments.csv"
COLUMNS = ("student", "points", "reason")


def read_adjustments(path: Path) -> list[Adjustment]:
    """Read a CSV file with the columns `student`, `points` and `reason`."""
    wanted = "the columns student, points and reason"
    table = read_table(path, lambda titles: titles >= set(COLUMNS), wanted)
    if table.is_garbled:
        raise InputError(f"{path} {NOT_UTF8}")
    adjustments = []
    for number, cells in table.body().items():
        student, text, reason = (cells[column].strip() for column in table.find(*COLUMNS))
        if cells[0].startswith("#") and read_number(text) is None:
            continue
        where = f"{path}, row {number}"
        if "".join(cells[len(table.header) :]).strip():
            raise InputError(f'{where} has more cells than the header. Put the reason in "quotes".')
        if not student:
            raise InputError(f"{where} names no student.")
        if (points := read_number(text)) is None:
            raise InputError(f"{where}: {text!r:.40} is not a number of points, such as 5 or -2.5.")
        adjustments.append(Adjustment(student, points, reason))
    return adjustments


def undo_adjustments(result: Result) -> None:
    if result.adjustments:
        result.score, result.unadjusted, result.adjustments = result.unadjusted, None, []


def apply_adjustments(
    grades: Grades,
    roster: Roster | None,
    matches: Mapping[Enrolment, Result],
    earlier: Iterable[Result],
) -> list[str]:
    """Apply `grades.adjustments`, and say why any could not be. No score goes below 0."""
    # A student named by a key that only the roster holds is still known in a run without it.
    applied_to = {each.student: row.submission for row in earlier for each in row.adjustments}
    problems = []
    for adjustment in grades.adjustments:
        rows = _rows_of(adjustment.student, grades.results)
        lines = roster.find(adjustment.student) if roster and not rows else []
        if len(lines) == 1 and lines[0] in matches:
            rows = [matches[lines[0]]]
        elif not rows and not lines:
            rows = [r for r in grades.results if r.submission == applied_to.get(adjustment.student)]
        if problem := _problem(adjustment.student, rows, lines, grades.results):
            problems.append(f"The adjustment for {adjustment.student!r} is not applied: {problem}")
        else:
            rows[0].adjustments = [*rows[0].adjustments, adjustment]
    for result in grades.results:
        if result.adjustments:
            change = sum(adjustment.points for adjustment in result.adjustments)
            result.unadjusted = result.score
            result.score = max(0.0, round((result.score or 0) + change, 2))
    return problems


def _problem(
    student: str, rows: list[Result], lines: list[Enrolment], results: Sequence[Result]
) -> str:
    if len(lines) > 1:
        return f"it could be for {' or '.join(line.student.label for line in lines)}."
    if lines and not rows:
        return "that student is on the roster, but has no graded work."
    if not rows:
        known = [name for r in results for name in (r.submission, r.student, r.student_id)]
        return f"no row has that name or id.{did_you_mean(student, known)}"
    if len(rows) > 1:
        return f"it could be for {' or '.join(row.submission for row in rows)}."
    if rows[0].max_score is None or rows[0].status == "grader-error":
        return f"{rows[0].submission} has no score."
    return ""


def _rows_of(student: str, results: Sequence[Result]) -> list[Result]:
    return (
        [result for result in results if result.submission == student]
        or [result for result in results if id_key(student) in map(id_key, _ids(result))]
        or [result for result in results if name_key(student) in _name_keys(result)]
    )


def _ids(result: Result) -> Iterator[str]:
    yield from (result.submission, result.student_id)
    for student in result.origin.students if result.origin else ():
        yield from (student.id, student.email)


def _name_keys(result: Result) -> set[str]:
    students = result.origin.students if result.origin else ()
    names = [Path(result.submission).stem, result.student, *(s.name for s in students)]
    return {key for name in names for key in name_keys(name)}
