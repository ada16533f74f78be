"""Match a class's rows with its roster, and write what the course system imports."""

import io
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.grading.outputs import feedback_path
from flightspec.conformance.grading.results import Grades, Result, Student
from flightspec.conformance.grading.students.roster import Enrolment, Roster
from flightspec.conformance.grading.students.tables import read_number
from flightspec.conformance.grading.submissions import file_stem
from flightspec.spec.support.files import read_file, write_file

UPLOAD = "upload"
OUR_COMMENT = re.compile(r"(<p>)?Score: \S+ of \S+ See the feedback file\.(</p>)?")
"""A worksheet that was exported after an import holds it, with a score that may have moved."""


def match_roster(roster: Roster, grades: Grades) -> dict[Enrolment, Result]:
    """Each student's row. Names the rows, and lists in `grades.roster` whoever has no match."""
    claims: dict[Enrolment, list[Result]] = defaultdict(list)
    in_doubt: set[Enrolment] = set()
    unknown, ambiguous = [], []
    for result in grades.results:
        owners = list(roster.owners(result))
        for lines in owners:
            if len(lines) == 1:
                claims[lines[0]].append(result)
            elif lines:
                in_doubt.update(lines)
                ambiguous.append(f"{result.submission} could be {_either(lines)}")
        if not (owners and all(owners)):
            unknown.append(result.submission)
        elif all(len(lines) == 1 for lines in owners):
            _name(result, [lines[0] for lines in owners], roster)

    matches = {}
    for line, results in claims.items():
        work = [result for result in results if result.status != "not-gradable"] or results[:1]
        if len(work) == 1:
            matches[line] = work[0]
        else:
            both = " and ".join(result.submission for result in work)
            ambiguous.append(f"{line.student.label} has {both}")
    absent = [line for line in roster.enrolments if line not in claims and line not in in_doubt]
    missing = [line.student.label for line in absent]
    grades.roster.update(missing=missing, unknown=unknown, ambiguous=ambiguous)
    return matches


def _either(lines: list[Enrolment]) -> str:
    return " or ".join(line.student.label for line in lines)


def _name(result: Result, lines: list[Enrolment], roster: Roster) -> None:
    students: list[Student] = [line.student for line in lines]
    result.student = "; ".join(student.name for student in students if student.name) or (
        result.student
    )
    if not (result.origin and result.student_id):
        result.student_id = "; ".join(student.id for student in students)
    if result.origin and any(_is_late(roster.cell(line.cells, "status")) for line in lines):
        result.origin = replace(result.origin, late=True)


def _is_late(status: str) -> bool:
    """Moodle says so in its worksheet, and not in its download."""
    return bool(re.search(r"\blate\b", status))


def write_upload(roster: Roster, matches: Mapping[Enrolment, Result], out: Path) -> None:
    """Write the roster with its grades, and each student's feedback, to `out/upload`.

    The cell of a student who is excused or has no score stays as it was.
    """
    pages = {}
    for line, result in matches.items():
        if result.score is not None and result.max_score and not roster.is_excused(line):
            _fill(roster, line, result.score, result.max_score)
        if result.status != "grader-error":
            prefix = result.origin.feedback_prefix if result.origin else ""
            prefix = prefix or f"{file_stem(line.student.id or result.submission)}_"
            pages[f"{prefix}feedback.html"] = read_file(out / feedback_path(result, ".html"))
    write_file(out / UPLOAD / roster.path.name, roster.table.to_bytes())
    shutil.rmtree(out / UPLOAD / "feedback", ignore_errors=True)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, page in pages.items():
            write_file(out / UPLOAD / "feedback" / name, page)
            archive.writestr(zipfile.ZipInfo(name), page, zipfile.ZIP_DEFLATED)
    write_file(out / UPLOAD / "feedback.zip", packed.getvalue())


def _fill(roster: Roster, line: Enrolment, score: float, out_of: float) -> None:
    written = roster.maximum(line)
    grade = f"{round(score * (read_number(written) or out_of) / out_of, 2):.10g}"
    line.cells[roster.column] = grade.replace(".", ",") if "," in written else grade
    for column in roster.table.find("feedbackcomments"):
        comment = line.cells[column].strip()
        if not comment or OUR_COMMENT.fullmatch(comment):  # the instructor's own comment stays
            line.cells[column] = f"Score: {score:g} of {out_of:g}. See the feedback file."
