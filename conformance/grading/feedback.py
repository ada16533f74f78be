"""A student's feedback, as plain text."""

import textwrap
from collections.abc import Iterator

from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.losses import Loss, losses, points_by_topic, unseen_points
from flightspec.conformance.grading.results import Grades, Mark, Remark, Result
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.spec.support.words import counted

MOST_LISTED = 12
SECRET = {
    "agents": "The seeds are secret, so your code's own messages are left out. To see them, run "
    "your submission yourself on the public seeds.",
    "envs": "Your work was also run on secret seeds. What happened only on those is not told in "
    "full.",
}


def feedback_text(grades: Grades, result: Result) -> str:
    """`result` is one that `for_student` gave."""
    is_agent = grades.kind == "agents"
    blocks = [
        "\n".join(_heading(result)),
        "\n".join(agents_report.feedback_lines(grades, result) if is_agent else _points(result)),
        "\n".join(adjustment_lines(result)),
        *(f"Note: {flag}" for flag in result.flags),
        *(remark_text(r) for r in result.remarks if r.details or r.text != result.message),
        *(_loss_text(loss, has_points=not is_agent) for loss in losses(result.marks)),
        SECRET[grades.kind] if grades.secret and result.sha256 else "",
        "\n".join(_hashes(grades, result)),
    ]
    return escape_control_chars("\n\n".join(filter(None, blocks))) + "\n"


def adjustment_lines(result: Result) -> list[str]:
    return [
        f"The score includes {each.points:+g} from the instructor. {each.reason}".strip()
        for each in result.adjustments
    ]


def _heading(result: Result) -> Iterator[str]:
    yield f"{result.submission}: {result.status}"
    if result.team:
        yield f"Team: {result.team}"
    if result.message:
        yield result.message


def _points(result: Result) -> Iterator[str]:
    if result.score is None or result.max_score is None:
        return
    level = f" Level reached: {result.level}." if result.level else ""
    yield f"Score: {result.score:g} of {result.max_score:g}.{level}"
    for topic, (earned, most) in (points_by_topic(result.marks) | unseen_points(result)).items():
        yield f"  {topic:13}{earned:g} of {most:g} points"


def _out_of(marks: list[Mark]) -> str:
    earned, most = sum(mark.points for mark in marks), sum(mark.max_points for mark in marks)
    return f"{round(earned, 2):g} of {round(most, 2):g} points"


def remark_text(remark: Remark) -> str:
    return f"{remark.text}\n{textwrap.indent(remark.details, '  ')}".strip()


def mark_text(mark: Mark) -> str:
    points = f", {_out_of([mark])}" if mark.max_points else ""
    return f"{mark.status.upper()} {mark.rule} ({mark.level}{points})\n{_explanation(mark)}"


def _explanation(mark: Mark) -> str:
    lines = [mark.statement, remark_text(mark.remark) if mark.remark else ""]
    lines += [f"hint: {mark.hint}"] if mark.hint else []
    return textwrap.indent("\n".join(filter(None, lines)), "  ")


def _loss_text(loss: Loss, has_points: bool) -> str:
    cause, unjudged = loss.cause, loss.unjudged
    if cause and not unjudged:
        return mark_text(cause)
    names = ", ".join(mark.rule.partition(".")[2] for mark in unjudged[:MOST_LISTED])
    names += f" and {len(unjudged) - MOST_LISTED} more" * (len(unjudged) > MOST_LISTED)
    listed = textwrap.indent(textwrap.fill(names, 98, break_on_hyphens=False), "  ")
    points = f" ({_out_of(unjudged)})" if has_points else ""
    if cause is None:
        return f"{unjudged[0].status.upper()} because {loss.reason}{points}\n{listed}"
    rules = counted(len(unjudged), "rule")
    if has_points and not cause.max_points:
        first = f"  To be judged, this must hold first:\n{_explanation(cause)}"
        return f"BLOCKED {rules}{points}\n{listed}\n{first}"
    return f"{mark_text(cause)}\n  BLOCKED by this: {rules}{points}\n{listed}"


def _hashes(grades: Grades, result: Result) -> Iterator[str]:
    """The hash of a secret would let anyone test guesses at it."""
    yield "For an appeal, quote:"
    yield f"  spec        {grades.spec['name']} {grades.spec['version']}"
    for name, digest in ({"submission": result.sha256} | grades.hashes).items():
        if digest and not (name == "seeds" and grades.secret):
            yield f"  {name:12}{digest}"
