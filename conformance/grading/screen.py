"""The board, on the terminal."""

from rich.table import Table
from rich.text import Text

from flightspec.conformance.grading.agents import report as agents_report
from flightspec.conformance.grading.outputs import one_line, row_of, score_columns
from flightspec.conformance.grading.results import ROSTER_LISTS, Grades
from flightspec.conformance.output.terminal import console, say

WORDS = ("submission", "status", "team", "level")
STYLES = {"graded": "", "baseline": "dim", "not-gradable": "dim", "grader-error": "bold red"}
WIDEST_NAME = 40
COMMON_FAILURES = 5


def show_board(grades: Grades, with_messages: bool = True) -> None:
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
    if with_messages:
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


def _show_messages(grades: Grades) -> None:
    lines = [
        f"{one_line(result.submission)}: {one_line(text)}"
        for result in grades.board()
        for text in (result.message, *result.review, *result.flags)
        if text
    ]
    if lines:
        say("\n" + "\n".join(lines))


def _show_common_failures(grades: Grades) -> None:
    rows = [row for row in grades.pass_rates()[:COMMON_FAILURES] if row["failed"]]
    if rows:
        say("\nRules failed most often")
    for row in rows:
        say(f"{row['failed']:4}  {row['rule']}")
