"""A student's feedback, as plain text."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.results import EARNING, Grades, Mark, Remark, Result
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.spec import LEVELS

MOST_LISTED = 12
SECRET = (
    "The seeds are secret, so your code's own messages are left out. To see them, grade your "
    "submission yourself on the public seeds: flightspec grade {kind} YOUR_SUBMISSION"
)


def feedback_text(grades: Grades, result: Result) -> str:
    """`result` is one that `for_student` gave."""
    is_agent = grades.kind == "agents"
    blocks = [
        "\n".join(_heading(result)),
        "\n".join(agents_report.feedback_lines(grades, result) if is_agent else _points(result)),
        *(f"Note: {flag}" for flag in result.flags),
        *(remark_text(r) for r in result.remarks if r.details or r.text != result.message),
        *(mark_text(mark) for mark in result.marks if mark.status == "failed"),
        *_unjudged(result),
        SECRET.format(kind=grades.kind) if grades.secret and result.sha256 else "",
        "\n".join(_hashes(grades, result)),
    ]
    return escape_control_chars("\n\n".join(filter(None, blocks))) + "\n"


def _heading(result: Result) -> Iterator[str]:
    yield f"{result.submission}: {result.status}"
    if result.team:
        yield f"Team: {result.team}"
    if result.message:
        yield result.message


def _points(result: Result) -> Iterator[str]:
    if result.score is None or result.max_score is None:
        return
    yield f"Score: {result.score:g} of {result.max_score:g}. Level reached: {result.level}."
    for level in LEVELS:
        if marks := [mark for mark in result.marks if mark.level == level]:
            kept = f"{sum(mark.status in EARNING for mark in marks)} of {len(marks)} rules"
            yield f"  {level:12}{_out_of(marks)}, {kept}"
    unseen = round(result.max_score - sum(mark.max_points for mark in result.marks), 2)
    if result.marks and unseen > 0:
        earned = max(0, round(result.score - sum(mark.points for mark in result.marks), 2))
        yield f"  {'not shown':12}{earned:g} of {unseen:g} points"


def _out_of(marks: list[Mark]) -> str:
    earned, most = sum(mark.points for mark in marks), sum(mark.max_points for mark in marks)
    return f"{round(earned, 2):g} of {round(most, 2):g} points"


def remark_text(remark: Remark) -> str:
    return f"{remark.text}\n{textwrap.indent(remark.details, '  ')}".strip()


def mark_text(mark: Mark) -> str:
    points = f", {_out_of([mark])}" if mark.max_points else ""
    lines = [mark.statement, remark_text(mark.remark) if mark.remark else ""]
    lines += [f"hint: {mark.hint}"] if mark.hint else []
    body = textwrap.indent("\n".join(filter(None, lines)), "  ")
    return f"{mark.status.upper()} {mark.rule} ({mark.level}{points})\n{body}"


def _unjudged(result: Result) -> Iterator[str]:
    groups: dict[tuple[str, str], list[Mark]] = defaultdict(list)
    for mark in result.marks:
        if mark.status in ("blocked", "skipped") and mark.remark:
            groups[mark.status, mark.remark.text].append(mark)
    for (status, reason), marks in groups.items():
        points = f" ({_out_of(marks)})" if result.max_score else ""
        names = ", ".join(mark.rule.partition(".")[2] for mark in marks[:MOST_LISTED])
        names += f" and {len(marks) - MOST_LISTED} more" * (len(marks) > MOST_LISTED)
        listed = textwrap.indent(textwrap.fill(names, 98, break_on_hyphens=False), "  ")
        yield f"{status.upper()} because {reason}{points}\n{listed}"


def _hashes(grades: Grades, result: Result) -> Iterator[str]:
    """The hash of a secret would let anyone test guesses at it."""
    yield "For an appeal, quote:"
    yield f"  spec        {grades.spec['name']} {grades.spec['version']}"
    for name, digest in ({"submission": result.sha256} | grades.hashes).items():
        if digest and not (name == "seeds" and grades.secret):
            yield f"  {name:12}{digest}"
