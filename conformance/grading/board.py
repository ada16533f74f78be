"""The board of a class, which is the instructor's: its cells, the terminal's table and the page."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from rich.table import Table
from rich.text import Text

from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.feedback import feedback_path, feedback_text, public_hashes
from flightspec.conformance.grading.results import ROSTER_LISTS, Grades, Result
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.output.html import render
from flightspec.conformance.output.terminal import console, escape_control_chars, say
from flightspec.spec.support.words import counted

WORDS = ("submission", "status", "team", "level")
STYLES = {"graded": "", "baseline": "dim", "not-gradable": "dim", "grader-error": "bold red"}
WIDEST_NAME = 40
MAX_CELL = 500
FAILURES_ON_SCREEN = 5
FAILURES_ON_PAGE = 15


def score_columns(grades: Grades, on_screen: bool = False) -> tuple[str, ...]:
    """The columns that follow a submission's name and status."""
    if grades.kind == "agents":
        return agents_report.score_columns(grades, on_screen)
    is_level_empty = on_screen and not any(result.level for result in grades.results)
    return ("score", "max_score") if is_level_empty else ("score", "max_score", "level")


def row_of(result: Result) -> dict[str, Any]:
    """A result's cells, by column. One that it lacks is empty."""
    flags = " ".join([*result.instructor_notes, *result.review, *result.flags])
    cells: dict[str, Any] = {"flags": flags, "feedback": feedback_path(result)}
    if result.origin:
        cells |= {"submitted": result.origin.submitted, "late": "yes" if result.origin.late else ""}
    if result.adjustments:
        cells["adjustment"] = sum(adjustment.points for adjustment in result.adjustments)
    return vars(result) | agents_report.cells(result) | cells


def one_line(value: Any) -> str:
    """A cell's text, with nothing in it that a terminal would obey."""
    text = "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    text = escape_control_chars(text[:MAX_CELL]).replace("\n", "\\n").replace("\t", "\\t")
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def show_board(grades: Grades) -> None:
    columns = ("submission", "status", *score_columns(grades, on_screen=True))
    table = Table(box=None, pad_edge=False)
    for name in columns:
        table.add_column(
            name, justify="left" if name in WORDS else "right", no_wrap=True, max_width=WIDEST_NAME
        )
    for result in grades.board():
        row = row_of(result)
        cells = [Text(one_line(row.get(name))) for name in columns]
        table.add_row(*cells, style=STYLES.get(result.status, "yellow"))
    screen = console()
    screen.width = max(screen.width, 4 * WIDEST_NAME)  # a narrow window must not cut a figure short
    screen.print(table)
    if not grades.single:  # whose feedback has said it all
        if grades.kind == "agents" and (lines := agents_report.screen_lines(grades)):
            say("\n" + "\n".join(map(one_line, lines)))
        _show_messages(grades)
        _show_common_failures(grades)


def show_changes(grades: Grades) -> None:
    """Whose score this run changed, and where the class and its roster differ."""
    if grades.moves:
        say("\nScores that moved")
    for name, before, after in grades.moves:
        say(f"  {one_line(name)}: {one_line(before) or 'none'} -> {one_line(after) or 'none'}")
    for key, heading in ROSTER_LISTS.items():
        if names := grades.roster.get(key):
            say("\n  ".join([f"\n{heading} ({len(names)})", *map(one_line, names)]), "yellow")


def show_dry_run(grades: Grades) -> None:
    """Print the feedback on one submission, and then what it leaves out for the instructor."""
    result = grades.results[0]
    say(feedback_text(grades, shown := result.for_student()))
    notes = [text for text in (result.message, *result.flags) if text != shown.message]
    notes = [*(text for text in notes if text not in shown.flags), *result.instructor_notes]
    for text in (*notes, *result.review):
        say(f"For the instructor: {one_line(text)}", "yellow")


def _show_messages(grades: Grades) -> None:
    lines = [
        f"{one_line(result.submission)}: {one_line(text)}"
        for result in grades.board()
        for text in (result.message, *result.instructor_notes, *result.review, *result.flags)
        if text
    ]
    if lines:
        say("\n" + "\n".join(lines))


def _show_common_failures(grades: Grades) -> None:
    rows = [row for row in grades.pass_rates()[:FAILURES_ON_SCREEN] if row["failed"]]
    if rows:
        say("\nRules failed most often")
    for row in rows:
        say(f"{row['failed']:4}  {row['rule']}")


def conclusion_of(grades: Grades) -> Conclusion:
    """The last line of `grade`. Only the grader's own failure fails the run of a class."""
    rows = [*grades.results, *grades.baselines]
    if faults := sum(row.status == "grader-error" and row.score is None for row in rows):
        finding = f"the grader failed on {faults} of the board's {counted(len(rows), 'row')}."
        return Conclusion(False, finding, next_step="Mend the cause, and run this again.")
    if grades.single:
        row = grades.results[0]
        if row.status != "graded":
            finding = f"{row.submission} was not graded in full ({row.status})."
            return Conclusion(False, finding, next_step="Its feedback says why.")
        score = "" if row.score is None else f", with a score of {row.score:g}"
        finding = f"{row.submission} is graded{score}."
        return Conclusion(None, finding, next_step="Its feedback has the details.")
    counts = Counter(row.status for row in grades.results)
    tally = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    next_step = "The feedback is ready to hand back."
    if flagged := sum(bool(row_of(row)["flags"]) for row in grades.results):
        next_step = f"Read the flags on {counted(flagged, 'row')} before you hand anything back."
    finding = f"of {counted(len(grades.results), 'submission')}, {tally or 'none graded'}."
    return Conclusion(None, finding, next_step=next_step)


def overview_page(grades: Grades, links: dict[str, str], passages: str = "") -> str:
    """The class's page. `links` lead to the feedback, and `passages` to any similar code."""
    broken = [row for row in grades.pass_rates() if row["failed"]]
    return render(
        Path(__file__).with_name("overview.html"),
        grades=grades,
        conclusion=conclusion_of(grades),
        links=links,
        passages=passages,
        agents_board=partial(agents_report.board_html, grades),
        broken=broken,
        roster_lists=ROSTER_LISTS,
        most=FAILURES_ON_PAGE,
        hashes=public_hashes(grades),
    )
