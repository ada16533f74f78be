"""Write what the course system imports: the roster with its grades, and the feedback files."""

import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from flightspec.conformance.core.archives import zip_files
from flightspec.conformance.grading.feedback import feedback_path
from flightspec.conformance.grading.results import Result
from flightspec.conformance.grading.saved import ResultFolder
from flightspec.conformance.grading.students.matching import Matches
from flightspec.conformance.grading.students.roster import Enrolment, Roster
from flightspec.conformance.grading.submissions import file_stem
from flightspec.spec import InputError
from flightspec.spec.support.files import read_file
from flightspec.spec.support.tables import read_number
from flightspec.spec.support.words import counted

UPLOAD = "upload"
FEEDBACK = f"{UPLOAD}/feedback"
OUR_COMMENT = re.compile(r"(<p>)?Score: \S+ of \S+ See the feedback file\.(</p>)?")
"""A worksheet that was exported after an import holds it, with a score that may have moved."""


class GradeColumn:
    """The roster's column for this assignment, and what runs into `out` have written there."""

    def __init__(self, roster: Roster, matches: Matches, out: ResultFolder) -> None:
        self.roster, self.matches, self.out = roster, matches, out

    def require_safe(self, earlier: Sequence[Result], kept: Sequence[Result]) -> None:
        """Refuse to replace grades that are not ours, or to move `kept` rows to another column."""
        roster, before = self.roster, {row.submission: row for row in earlier}
        runs = self.out.columns
        last_title = runs[-1]["column"] if runs else roster.title
        if kept and _stem(last_title) != _stem(roster.title):
            raise InputError(
                f"{self.out.path} keeps {counted(len(kept), 'row')} whose grades went to the "
                f"column {last_title!r}, not {roster.title!r}. For another assignment, name "
                "another --out. Otherwise, grade the whole class, with --prune."
            )
        for line, name in self.matches.rows.items():
            ours = [
                r["grades"].get(line.student.label) for r in runs if r["column"] == roster.title
            ]
            if name in before:
                ours.append(self._scaled(line, before[name]))
            cell = roster.grade(line)
            is_others = (
                cell and not roster.is_excused(line) and read_number(cell) not in {*ours} - {None}
            )
            if is_others and not roster.column_was_named:
                raise InputError(
                    f"{roster.table.where(line.row)} has the grade {cell!r:.20} in the column "
                    f"{roster.title!r}, and flightspec did not write it. To replace the grades "
                    f'there, add --column "{roster.title}". If that is another assignment, create '
                    "this one in the course system, and export again."
                )

    def describe(self, out_of: float | None) -> str:
        """Where the grades go, and on what scale."""
        roster = self.roster
        if out_of is None:
            return "Ranks are not points, so the roster has no grades. Add --points."
        lead = f"Grades go in the column {roster.title!r} of {roster.path.name}"
        maxima = {
            read_number(roster.maximum(line)) for line in self.matches.rows or roster.enrolments
        }
        scales = [f"scaled from {out_of:g} to {most:g}" for most in sorted(filter(None, maxima))]
        if not all(maxima):
            scales.append(f"out of {out_of:g} where it states no maximum")
        return f"{lead}, {', or '.join(scales)}."

    def write(self, results: Mapping[str, Result]) -> None:
        """Write the roster. The cell of a student who is excused or has no score stays."""
        roster, grades = self.roster, {}
        for line, name in self.matches.rows.items():
            grade = self._scaled(line, results[name])
            if grade is not None and not roster.is_excused(line):
                self._fill(line, grade, results[name])
                grades[line.student.label] = grade
        self.out.log({"column": roster.title, "grades": grades})
        self.out.write(f"{UPLOAD}/{roster.path.name}", roster.table.to_bytes())

    def _scaled(self, line: Enrolment, result: Result) -> float | None:
        if result.score is None or not result.max_score:
            return None
        most = read_number(self.roster.maximum(line)) or result.max_score
        return round(result.score * most / result.max_score, 2)

    def _fill(self, line: Enrolment, grade: float, result: Result) -> None:
        roster, cells, text = self.roster, line.row.cells, f"{grade:.10g}"
        has_decimal_comma = re.search(r",\d+$", roster.maximum(line))
        cells[roster.column] = text.replace(".", ",") if has_decimal_comma else text
        for column in roster.table.find("feedbackcomments"):
            comment = cells[column].strip()
            if not comment or OUR_COMMENT.fullmatch(comment):  # the instructor's own comment stays
                score = f"{result.score:g} of {result.max_score:g}"
                cells[column] = f"Score: {score}. See the feedback file."


def _stem(title: str) -> str:
    """What stays of a column's title when its maximum changes, or the system takes it in."""
    return re.split(r" *(?:\[Total Pts|<|\(\d+\)$)", title)[0].casefold()


def feedback_prefix(roster: Roster, line: Enrolment, result: Result) -> str:
    """How the name of a student's feedback must begin, for the course system to deliver it."""
    origin, student = result.origin, line.student
    if origin and origin.system == "moodle":
        # Moodle takes the second part for a participant, so a group's number must never be there.
        if participant := re.search(r"\d+$", roster.table.cell(line.row, "identifier")):
            name = re.sub(r"[^\w '-]|_", " ", student.name or "Participant")
            return f"{name}_{participant[0]}_assignsubmission_file_"
        if roster.groups_called(origin.students[0].name):
            origin = None
    if origin and origin.feedback_prefix:
        return origin.feedback_prefix
    return f"{file_stem(student.id or result.submission)}_"


def upload_files(results: Mapping[str, Result], out: ResultFolder) -> list[str]:
    """The files that `write_feedback` may replace or delete."""
    new = [f"{FEEDBACK}/{prefix}feedback{_suffix(result)}" for prefix, result in results.items()]
    return [f"{FEEDBACK}.zip", *new, *(n for n in out.digests if n.startswith(f"{FEEDBACK}/"))]


def write_feedback(results: Mapping[str, Result], out: ResultFolder) -> None:
    """Write each row's feedback under its prefix, in `upload/feedback` and as a zip."""
    for name in upload_files({}, out):
        out.remove(name)
    files = {
        f"{prefix}feedback{_suffix(result)}": _feedback_file(result, out.path)
        for prefix, result in results.items()
        if result.status != "grader-error" or result.score is not None
    }
    for name, data in files.items():
        out.write(f"{FEEDBACK}/{name}", data)
    out.write(f"{FEEDBACK}.zip", zip_files(files))


def _suffix(result: Result) -> str:
    """The feedback's suffix. Canvas names it as the student's file, so it must be that kind."""
    if result.origin and result.origin.system == "canvas":
        return result.origin.feedback_suffix or ".txt"
    return ".html"


def _feedback_file(result: Result, out: Path) -> bytes:
    suffix, page = _suffix(result), read_file(out / feedback_path(result, ".html"))
    text = read_file(out / feedback_path(result)).decode()
    if suffix in (".html", ".htm"):
        return page
    if suffix == ".zip":
        return zip_files({"feedback.html": page})
    if suffix == ".ipynb":
        cell = {"cell_type": "raw", "metadata": {}, "source": text}
        notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}
        return json.dumps(notebook).encode()
    # As comments, it is valid Python, YAML and TOML, and no spreadsheet takes it for a formula.
    return textwrap.indent(text, "# ").encode()
