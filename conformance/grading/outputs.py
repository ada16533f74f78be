"""Assemble the class's gradebook, and write it with the pages and tables that follow from it."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.board import one_line, overview_page, row_of, score_columns
from flightspec.conformance.grading.envs.assignment import Environments
from flightspec.conformance.grading.feedback import feedback_page, feedback_path, feedback_text
from flightspec.conformance.grading.regrading import Plan
from flightspec.conformance.grading.results import Grades, Result, ScoreChange
from flightspec.conformance.grading.saved import (
    ResultFolder,
    course_sources,
    feedback_files,
    load_sources,
)
from flightspec.conformance.grading.similarity import find_similar
from flightspec.conformance.grading.students.adjustments import undo_adjustments
from flightspec.conformance.grading.students.course import Attribution
from flightspec.conformance.grading.submissions import by_name, file_stem
from flightspec.conformance.grading.workspace import GradingConfig
from flightspec.spec import InputError
from flightspec.spec.support.destinations import Kind, kind_of, protect
from flightspec.spec.support.words import counted

RULE_COLUMNS = (
    *("rule", "level", "topic", "hidden", "pass_rate"),
    *("passed", "failed", "blocked", "skipped", "unexercised", "statement"),
)
STUDENT_COLUMNS = ("student", "student_id", "submitted", "late", "adjustment")
OPTIONAL_TABLES = ("public-board.csv", "post-mortem.csv")
SIMILARITY_PAGE = "similarity.html"
GRADEBOOK = "gradebook.json"
CLASS_FILES = (GRADEBOOK, "gradebook.csv", "board.csv", "rules.csv", "index.html")
MOST_NAMED = 20
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def protect_results(
    out: ResultFolder, plan: Plan, uploads: Iterable[str], inputs: Iterable[str | Path], force: bool
) -> None:
    """Refuse, before anything is graded, to replace or delete a file that is not as we left it."""
    is_agents = plan.config.assignment.kind == "agents"
    names = [*CLASS_FILES, *(OPTIONAL_TABLES if is_agents else [SIMILARITY_PAGE]), *uploads]
    if plan.earlier is None and kind_of(out.path / GRADEBOOK) is Kind.GRADES:
        names.remove(GRADEBOOK)  # the plan has decided to give it up
    stems = {file_stem(each.name) for each in plan.submissions}
    stems |= {file_stem(row.submission) for row in plan.dropped}
    for stem in sorted(stems):
        names += [*feedback_files(stem), f"records/{stem}.jsonl.gz"]
    names += [name for row in plan.kept for name in feedback_files(file_stem(row.submission))]
    names += [n for n in out.digests if n.startswith("scripts/") and Path(n).parent.name in stems]

    unlogged = set() if out.has_log else _files_of_earlier_release(out.path, plan)
    changed = [n for n in dict.fromkeys(names) if n not in unlogged and out.is_changed(n)]
    if not force and (edited := [name for name in changed if name in out.digests]):
        more = [f"and {len(edited) - MOST_NAMED} more"] if len(edited) > MOST_NAMED else []
        listed = "".join(f"\n  {name}" for name in [*edited[:MOST_NAMED], *more])
        raise InputError(
            f"Nothing was graded, since it would undo the changes made to these files in "
            f"{out.path}:{listed}\nMove them elsewhere, or add --force (in Python, force=True) to "
            "replace them. To change a score, use adjustments.csv."
        )
    new = [name for name in dict.fromkeys(names) if not (out.path / name).is_file()]
    protect(*((out.path / name, None) for name in (*changed, *new)), inputs=inputs, force=force)
    out.adopt(sorted(unlogged))


def _files_of_earlier_release(out: Path, plan: Plan) -> set[str]:
    """The files under the names that a run wrote here, finished or not, which kept no log."""
    stems = {path.stem for path in out.glob("saved/*.json")}
    patterns = []
    if kind_of(out / GRADEBOOK) is Kind.GRADES:
        rows = plan.earlier.results if plan.earlier else plan.dropped
        stems |= {file_stem(row.submission) for row in rows}
        patterns += [*CLASS_FILES, *OPTIONAL_TABLES, SIMILARITY_PAGE]
        patterns += ["upload/*", "upload/feedback/*[_ ]feedback.*"]
        patterns += [name for stem in stems for name in feedback_files(stem)]
    for stem in stems:
        patterns += [
            f"records/{stem}.jsonl.gz",
            f"scripts/{stem}/*.json",
            f"saved/sources/{stem}.json",
        ]
    paths = (path for pattern in patterns for path in out.glob(pattern))
    return {path.relative_to(out).as_posix() for path in paths if path.is_file()}


def write_gradebook(
    plan: Plan, graded: Iterable[Result], baselines: list[Result], attribution: Attribution
) -> tuple[Grades, list[str]]:
    """Write the outputs for this run's rows and the kept ones. Returns them, and things to say."""
    assignment, earlier, out = plan.config.assignment, plan.earlier, attribution.out
    before = {row.submission: row.score for row in earlier.results} if earlier else {}
    results = sorted([*plan.kept, *graded], key=lambda row: by_name(row.submission))
    for result in results:
        undo_adjustments(result)
        result.review, result.max_score = [], assignment.max_score
        if result.max_score is not None and result.status == "refused":
            has_levels = assignment.kind == "envs" and "solution" not in assignment.hashes
            result.score, result.level = 0.0, "none" if has_levels else ""
        attribution.identify(result)
    facts, adjustments = plan.config.facts(), attribution.adjustments
    grades = Grades(**facts, results=results, baselines=baselines, adjustments=adjustments)
    assignment.conclude(grades)

    notes = attribution.adjust(grades)
    if assignment.kind == "envs":
        notes += _flag_similar(grades, plan.config, out)
    for result in results:
        if (was := before.get(result.submission, result.score)) != result.score:
            grades.moves.append(ScoreChange(result.submission, was, result.score))
    write_outputs(grades, out)
    attribution.write_upload(grades)
    if plan.kept:
        notes.append(f"The gradebook keeps its {counted(len(plan.kept), 'other submission')}.")
    if plan.kept and earlier and earlier.spec != grades.spec:
        notes.append("Those were judged by an earlier edition of the spec.")
    return grades, notes


def _flag_similar(grades: Grades, config: GradingConfig, out: ResultFolder) -> list[str]:
    """Flag the rows and write the page of passages. Returns what was not compared."""
    sources = load_sources(out.path, [result.submission for result in grades.results])
    given, own = [*course_sources(config.course)], None
    if isinstance(config.assignment, Environments) and (solution := config.assignment.solution):
        given, own = [*given, *solution.handed_out_sources()], solution.read_sources()
    found = find_similar(sources, grades.spec["name"], given, own)
    for result in grades.results:
        result.review += found.flags(result.submission)
    if found.matches:
        out.write(SIMILARITY_PAGE, found.page())
    else:
        out.remove(SIMILARITY_PAGE)
    return found.notes if len(grades.results) > 1 else []


def write_outputs(grades: Grades, out: ResultFolder) -> None:
    scores = ("submission", "status", *score_columns(grades))
    out.write(GRADEBOOK, json.dumps(grades.to_json(), indent=1) + "\n")
    for result in grades.results:
        out.write(feedback_path(result), feedback_text(grades, result.for_student()))
        out.write(feedback_path(result, ".html"), feedback_page(grades, result))
    links = {result.submission: feedback_path(result, ".html") for result in grades.results}
    passages = SIMILARITY_PAGE if (out.path / SIMILARITY_PAGE).exists() else ""
    out.write("index.html", overview_page(grades, links, passages))
    out.write("rules.csv", _csv(RULE_COLUMNS, grades.pass_rates()))
    out.write("board.csv", _csv(scores, map(row_of, grades.board())))
    columns = (*scores, "message", "flags", "feedback", "sha256", *STUDENT_COLUMNS)
    out.write("gradebook.csv", _csv(columns, map(row_of, grades.results)))
    if grades.kind == "agents":
        for name in OPTIONAL_TABLES:
            out.remove(name)
        for name, table in agents_report.tables(grades).items():
            out.write(name, _csv(*table))


def _csv(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> str:
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(columns)
    writer.writerows([_not_a_formula(one_line(row.get(name))) for name in columns] for row in rows)
    return f"\ufeff{table.getvalue()}"  # without the mark, Excel misreads UTF-8


def _not_a_formula(text: str) -> str:
    """Where the list separator is a semicolon, a spreadsheet starts a new cell after each."""
    if _NUMBER.fullmatch(text):
        return text
    cells = text.split(";")
    return ";".join(f"'{c}" if c.lstrip('" ').startswith(tuple("=+-@")) else c for c in cells)
