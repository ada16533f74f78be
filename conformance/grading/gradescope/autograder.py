"""What `run_autograder` runs: grade the one submission, and write Gradescope's results.json."""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from flightspec.conformance.core.archives import unpack
from flightspec.conformance.core.candidates.confined import Confinement
from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.agents.team import LIBRARIES
from flightspec.conformance.grading.feedback import feedback_text, mark_text
from flightspec.conformance.grading.gradescope.build import make_assignment
from flightspec.conformance.grading.results import Grades, Mark, Result, points_of
from flightspec.conformance.grading.run import Options, grade
from flightspec.conformance.output.terminal import escape_control_chars, say
from flightspec.spec import InputError
from flightspec.spec.support.files import write_json

NOBODY = (65534, 65534)
DIGITS = 9  # so that the tests add up to the score
MORE_TO_COME = "Rules that are not shown are left out here, and count once grades are published."


def read_settings(root: Path) -> tuple[dict[str, Any], Confinement]:
    """The autograder's settings, and the limits for student code."""
    settings = json.loads((root / "source" / "autograder.json").read_bytes())
    return settings, Confinement(**settings["limits"], user=NOBODY if os.getuid() == 0 else None)


def run(root: Path, submission: Path | None = None) -> Grades:
    """Grade the student's upload under `root`, or another `submission`."""
    source, (settings, limits) = root / "source", read_settings(root)
    files = {name: source / name for name in settings["files"]}
    assignment = make_assignment(
        settings["kind"], files, settings["published"], settings.get("terms")
    )
    with tempfile.TemporaryDirectory() as scratch:
        course = [Path(scratch, name) for name in settings["course"]]
        for folder in course:
            unpack((source / folder.name).read_bytes(), folder)
        private = [source, root / "results", root / "submission_metadata.json"]
        options = Options(course, limits=limits, jobs=1, private=private, single=True, announce=say)
        return grade(assignment, submission or root / "submission", Path(scratch, "out"), options)


def gradescope_results(grades: Grades) -> dict[str, Any]:
    (result,) = grades.results
    hidden = [mark for mark in result.marks if mark.hidden and mark.max_points]
    shown = (_without_hidden(result) if hidden else result).for_student()
    text = feedback_text(grades, shown)
    text = f"{MORE_TO_COME}\n\n{text}" if hidden else text
    shared = {"output": text, "output_format": "text", "test_output_format": "text"}
    shared |= {"test_name_format": "text", "stdout_visibility": "hidden"}
    if grades.kind == "agents":
        leaderboard = agents_report.leaderboard(result)
        return shared | {"tests": [_whole_test(result)], "leaderboard": leaderboard}
    tests = [_rule_test(mark) for mark in shown.marks if mark.max_points]
    if hidden:  # a score of our own would be a total with their points in it
        return shared | {"tests": [*tests, _hidden_test(hidden)]}
    return shared | {"score": result.score or 0, "tests": tests or [_whole_test(result)]}


def _without_hidden(result: Result) -> Result:
    """The result as if the hidden rules had no points. Its level would speak of them too."""
    marks = [mark for mark in result.marks if not mark.hidden]
    earned, most = points_of(marks)
    return replace(result, marks=marks, score=earned, max_score=most, level="")


def _hidden_test(hidden: list[Mark]) -> dict[str, Any]:
    earned, most = points_of(hidden, DIGITS)
    return {
        "name": "Rules that are not shown",
        "score": earned,
        "max_score": most,
        "status": "passed" if earned == most else "failed",
        "output": "",
        "visibility": "after_published",
    }


def _rule_test(mark: Mark) -> dict[str, Any]:
    return {
        "name": mark.rule,
        "score": round(mark.points, DIGITS),
        "max_score": round(mark.max_points, DIGITS),
        "status": "passed" if mark.points and not mark.credit else "failed",
        "output": escape_control_chars(mark_text(mark)),
        "visibility": "visible",
    }


def _whole_test(result: Result) -> dict[str, Any]:
    graded = result.status == "graded"
    return {
        "name": "Points" if result.score else "The submission can be graded",
        "score": int(graded) if result.score is None else result.score,
        "max_score": result.max_score or 1,
        "status": "passed" if graded else "failed",
        "output": escape_control_chars(result.message),
        "visibility": "visible",
    }


def main(root: Path) -> None:
    """Without a results file, Gradescope reports its own failure and gives the student no score."""
    results = root / "results" / "results.json"
    results.unlink(missing_ok=True)
    try:
        grades = run(root)
    except InputError as error:
        sys.exit(str(error))
    (result,) = grades.results
    for remark in (*result.remarks, *(mark.remark for mark in result.marks)):
        if remark and remark.withheld:
            say(remark.withheld)  # only staff see this output
    for mark in result.marks:
        if mark.hidden and mark.status == "failed":
            say(mark_text(mark))
    # A module that is no known library may be a file that the student can hand in at once.
    missing = result.details.get("missing_module", "").partition(".")[0]
    may_be_theirs = missing and missing not in LIBRARIES
    if result.status == "grader-error" and not may_be_theirs:
        sys.exit(escape_control_chars(" ".join([result.message, *result.instructor_notes])))
    write_json(results, gradescope_results(grades))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
