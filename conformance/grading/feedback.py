"""A student's feedback: where the points went, as plain text and as a page."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from flightspec.conformance.checks.rule_groups import RuleRow, by_topic
from flightspec.conformance.core.points import crash_cost
from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.results import Grades, Mark, Remark, Result, points_of
from flightspec.conformance.grading.submissions import file_stem
from flightspec.conformance.output.html import render
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.spec.support.words import counted, listed

MOST_LISTED = 12
NEVER_AROSE = "the situation never arose, so the rule was not seen to hold"
NEVER_RAN = ("refused", "not-gradable", "grader-error")
SECRET = {
    "agents": "The seeds are secret, so your code's own messages are left out. To see them, run "
    "your submission yourself on the public seeds.",
    "envs": "Your work was also run on secret seeds. What happened only on those is not told in "
    "full.",
}


@dataclass
class Loss:
    """One thing to mend: a failure with the rules that it blocks, or rules that were not judged."""

    cause: Mark | None = None
    unjudged: list[Mark] = field(default_factory=list)
    reason: str = ""
    """Why they were not judged, where there is no cause to show."""

    @property
    def held(self) -> float:
        """The points of the rules that were not judged."""
        return round(sum(mark.max_points for mark in self.unjudged), 2)

    @property
    def earned(self) -> float:
        """What they earn all the same, for the situations that did arise."""
        return points_of(self.unjudged)[0]

    @property
    def cost(self) -> float:
        own = self.cause.max_points if self.cause else 0
        return round(own + sum(mark.max_points for mark in self.unjudged), 2)


def losses(marks: Sequence[Mark]) -> list[Loss]:
    """What there is to mend, the costliest first. A blocked rule counts under its first cause."""
    failures = {mark.rule: Loss(mark) for mark in marks if mark.status == "failed"}
    others: dict[tuple[str, str], list[Mark]] = defaultdict(list)
    for mark in marks:
        if cause := next((rule for rule in mark.blocked_by if rule in failures), None):
            failures[cause].unjudged.append(mark)
        elif mark.status in ("blocked", "skipped"):
            others[mark.status, mark.remark.text if mark.remark else ""].append(mark)
        elif mark.status == "unexercised" and mark.max_points and not mark.points:
            others[mark.status, NEVER_AROSE].append(mark)
    rest = [Loss(None, group, reason) for (_, reason), group in others.items()]
    return sorted([*failures.values(), *rest], key=lambda loss: -loss.cost)


def _points_by_topic(result: Result) -> dict[str, tuple[float, float]]:
    """The points earned and on offer in each topic that has any, and then in the hidden rules."""
    topics: dict[str, list[Mark]] = defaultdict(list)
    for mark in result.marks:
        if mark.max_points:
            topics[mark.topic].append(mark)
    return {topic: points_of(marks) for topic, marks in topics.items()} | result.details


def _crash_notice(result: Result) -> str:
    """What its crashes cost, if anything."""
    crashes = result.worst_crashes
    if crashes.share_run == 1:
        return ""
    counts = [] if result.status == "graded" else result.crash_counts()  # else its message has them
    return " ".join([*counts, crash_cost(crashes)])


def _secrecy_notice(grades: Grades, result: Result) -> str:
    """For work that ran on secret seeds."""
    ran = result.secret_crashes.resets if grades.kind == "envs" else result.status not in NEVER_RAN
    return SECRET[grades.kind] if grades.secret and (ran or result.status == "graded") else ""


def feedback_path(result: Result, suffix: str = ".txt") -> str:
    return f"feedback/{file_stem(result.submission)}{suffix}"


def feedback_text(grades: Grades, result: Result) -> str:
    """One student's feedback as text. `result` is one that `for_student` gave."""
    is_agent = grades.kind == "agents"
    blocks = [
        "\n".join(_heading(result)),
        "\n".join(agents_report.feedback_lines(grades, result) if is_agent else _points(result)),
        "\n".join(map(str, result.adjustments)),
        *(f"Note: {flag}" for flag in result.flags),
        *(remark_text(r) for r in result.remarks if r.details or r.text != result.message),
        *(_loss_text(loss, has_points=not is_agent) for loss in losses(result.marks)),
        _secrecy_notice(grades, result),
        "\n".join(_appeal_lines(grades, result)),
    ]
    return escape_control_chars("\n\n".join(filter(None, blocks))) + "\n"


def _heading(result: Result) -> Iterator[str]:
    yield f"{result.submission}: {result.status}"
    if result.team:
        yield f"Team: {result.team}"
    if result.message:
        yield result.message
    if notice := _crash_notice(result):
        yield notice


def _points(result: Result) -> Iterator[str]:
    if result.score is None or result.max_score is None:
        return
    level = f" Level reached: {result.level}." if result.level else ""
    yield f"Score: {result.score:g} of {result.max_score:g}.{level}"
    for topic, (earned, most) in _points_by_topic(result).items():
        yield f"  {topic:13}{earned:g} of {most:g} points"


def _out_of(marks: list[Mark]) -> str:
    earned, most = points_of(marks)
    return f"{earned:g} of {most:g} points"


def remark_text(remark: Remark) -> str:
    return f"{remark.text}\n{textwrap.indent(remark.details, '  ')}".strip()


def mark_text(mark: Mark) -> str:
    facts = ", ".join(filter(None, [mark.level, _out_of([mark]) if mark.max_points else ""]))
    return f"{mark.status.upper()} {mark.rule} ({facts})\n{_explanation(mark)}"


def _explanation(mark: Mark) -> str:
    lines = [mark.statement, remark_text(mark.remark) if mark.remark else ""]
    lines += [f"hint: {mark.hint}"] if mark.hint else []
    return textwrap.indent("\n".join(filter(None, lines)), "  ")


def _loss_text(loss: Loss, has_points: bool) -> str:
    cause, unjudged = loss.cause, loss.unjudged
    if cause and not unjudged:
        return mark_text(cause)
    names = listed([mark.rule.partition(".")[2] for mark in unjudged], MOST_LISTED)
    names = textwrap.indent(textwrap.fill(names, 98, break_on_hyphens=False), "  ")
    points = f" ({_out_of(unjudged)})" if has_points else ""
    if cause is None:
        return f"{unjudged[0].status.upper()} because {loss.reason}{points}\n{names}"
    rules = counted(len(unjudged), "rule")
    if has_points and not cause.max_points:
        first = f"  To be judged, this must hold first:\n{_explanation(cause)}"
        return f"BLOCKED {rules}{points}\n{names}\n{first}"
    return f"{mark_text(cause)}\n  BLOCKED by this: {rules}{points}\n{names}"


def _appeal_lines(grades: Grades, result: Result) -> Iterator[str]:
    yield "For an appeal, quote:"
    yield f"  spec        {grades.spec['name']} {grades.spec['version']}"
    for name, digest in ({"submission": result.sha256} | public_hashes(grades)).items():
        if digest:
            yield f"  {name:12}{digest}"


def feedback_page(grades: Grades, result: Result) -> str:
    """One student's page. The template is handed nothing that this student may not see."""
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
        points=_points_by_topic(result),
        losses=losses(result.marks),
        topics=by_topic(rows),
        secrecy=_secrecy_notice(grades, result),
        crash_notice=_crash_notice(result),
        hashes={"submission": result.sha256} | public_hashes(grades),
    )


def public_hashes(grades: Grades) -> dict[str, str]:
    """The hashes that may be shown. That of a secret would let anyone test guesses at it."""
    return {n: digest for n, digest in grades.hashes.items() if n != "seeds" or not grades.secret}


def _row(mark: Mark) -> RuleRow:
    why = mark.remark.text if mark.remark and mark.status != "failed" else ""
    remark = "; ".join(filter(None, [_out_of([mark]) if mark.max_points else "", why]))
    return RuleRow(mark.rule, mark.level, mark.topic, mark.statement, mark.status, remark)
