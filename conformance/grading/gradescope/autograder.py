"""What `run_autograder` runs: grade the one submission, and write Gradescope's results.json."""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from flightspec.conformance.core.archives import unpack
from flightspec.conformance.core.candidates.confined import Confinement
from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.feedback import feedback_text, mark_text
from flightspec.conformance.grading.gradescope.build import make_assignment
from flightspec.conformance.grading.results import EARNING, Grades, Mark, Result
from flightspec.conformance.grading.run import Options, grade
from flightspec.conformance.output.terminal import escape_control_chars, say
from flightspec.spec import InputError
from flightspec.spec.support.files import write_json

NOBODY = (65534, 65534)


def run(root: Path) -> Grades:
    source = root / "source"
    settings = json.loads((source / "autograder.json").read_bytes())
    files = {name: source / name for name in settings["files"]}
    assignment = make_assignment(
        settings["kind"], files, settings["published"], settings.get("terms")
    )
    limits = Confinement(**settings["limits"], user=NOBODY if os.getuid() == 0 else None)
    with tempfile.TemporaryDirectory() as scratch:
        course = [Path(scratch, name) for name in settings["course"]]
        for folder in course:
            unpack((source / folder.name).read_bytes(), folder)
        private = [source, root / "results"]
        options = Options(course, limits=limits, jobs=1, private=private, single=True, announce=say)
        return grade(assignment, root / "submission", Path(scratch, "out"), options)


def gradescope_results(grades: Grades) -> dict[str, Any]:
    (result,) = grades.results
    text = feedback_text(grades, result.for_student())
    shared = {"output": text, "output_format": "text", "test_output_format": "text"}
    shared |= {"test_name_format": "text", "stdout_visibility": "hidden"}
    if grades.kind == "envs":
        tests = [_rule_test(mark) for mark in result.marks if mark.max_points]
        return shared | {"score": result.score or 0, "tests": tests or [_whole_test(result)]}
    return shared | {
        "tests": [_whole_test(result)],
        "leaderboard": agents_report.leaderboard(result),
    }


def _rule_test(mark: Mark) -> dict[str, Any]:
    return {
        "name": mark.rule,
        "score": round(mark.points, 4),
        "max_score": round(mark.max_points, 4),
        "status": "passed" if mark.status in EARNING else "failed",
        "output": escape_control_chars(mark_text(mark)),
        "visibility": "hidden" if mark.hidden else "visible",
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
    if result.status == "grader-error":
        sys.exit(escape_control_chars(result.message))
    write_json(results, gradescope_results(grades))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
