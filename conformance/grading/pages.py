"""The class overview, which is the instructor's, and each student's feedback."""

from functools import partial
from pathlib import Path

from flightspec.conformance.checks.rule_groups import RuleRow, by_topic
from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.feedback import SECRET, adjustment_lines
from flightspec.conformance.grading.losses import losses, points_by_topic, unseen_points
from flightspec.conformance.grading.results import ROSTER_LISTS, Grades, Mark, Result
from flightspec.conformance.output.html import render

COMMON_FAILURES = 15


def overview_page(grades: Grades, links: dict[str, str], passages: str = "") -> str:
    """`links` leads to each submission's page, and `passages` to any page of similar code."""
    broken = [row for row in grades.pass_rates() if row["failed"]]
    return render(
        Path(__file__).with_name("overview.html"),
        grades=grades,
        links=links,
        passages=passages,
        agents_board=partial(agents_report.board_html, grades),
        broken=broken,
        roster_lists=ROSTER_LISTS,
        most=COMMON_FAILURES,
        hashes=_hashes(grades),
    )


def feedback_page(grades: Grades, result: Result) -> str:
    """The template is handed nothing that this student may not see."""
    result = result.for_student()
    has_points = grades.kind == "envs"
    rows = [_row(mark) for mark in result.marks if mark.max_points or not has_points]
    return render(
        Path(__file__).with_name("feedback.html"),
        result=result,
        spec=grades.spec,
        agents_section=agents_report.feedback_html(grades, result)
        if grades.kind == "agents"
        else "",
        ranked=sum(other.rank is not None for other in grades.results),
        has_points=has_points,
        points=points_by_topic(result.marks) | unseen_points(result),
        losses=losses(result.marks),
        adjustments=adjustment_lines(result),
        topics=by_topic(rows),
        secrecy=SECRET[grades.kind] if grades.secret and result.sha256 else "",
        hashes={"submission": result.sha256} | _hashes(grades),
    )


def _hashes(grades: Grades) -> dict[str, str]:
    """The hash of a secret would let anyone test guesses at it."""
    return {n: digest for n, digest in grades.hashes.items() if n != "seeds" or not grades.secret}


def _row(mark: Mark) -> RuleRow:
    points = f"{round(mark.points, 2):g} of {round(mark.max_points, 2):g} points"
    why = mark.remark.text if mark.remark and mark.status != "failed" else ""
    remark = "; ".join(filter(None, [points if mark.max_points else "", why]))
    return RuleRow(mark.rule, mark.level, mark.topic, mark.statement, mark.status, remark)
