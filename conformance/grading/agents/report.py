"""The agents' part of every output. Each function reads only what a gradebook stores."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill
from typing import Any

from markupsafe import Markup

from flightspec.conformance.episodes.competition import Column
from flightspec.conformance.grading.results import Grades, Result
from flightspec.conformance.output.html import artist_for
from flightspec.conformance.plugins.registry import get_plugin

TEMPLATE = Path(__file__).with_name("sections.html")


def _figures(grades: Grades) -> list[Column]:
    return get_plugin(grades.spec["name"]).require_competition().figures.columns()


def score_columns(grades: Grades, on_screen: bool = False) -> tuple[str, ...]:
    """The columns that follow a submission's name and status."""
    return ("rank", *(column.name for column in _figures(grades)), "team")


def cells(result: Result) -> dict[str, Any]:
    """Those of a result's cells that are not its own fields."""
    figures = result.figures
    return {c.name: c.text(getattr(figures, c.name)) for c in figures.columns()} if figures else {}


def tables(grades: Grades) -> dict[str, tuple[Sequence[str], list[dict[str, Any]]]]:
    """Further CSV files, by name: their columns and rows."""
    return {}


def screen_lines(grades: Grades) -> list[str]:
    """What the terminal says under the board."""
    return []


def feedback_lines(grades: Grades, result: Result) -> Iterator[str]:
    if result.figures is None:
        return
    ranked, columns = sum(other.rank is not None for other in grades.results), _figures(grades)
    if ranked > 1:
        yield f"Rank {result.rank} of {ranked}."
    yield "Lower is better, compared from left to right."
    yield f"{'':18}" + "".join(f"  {column.label}" for column in columns)
    for row in (result, *grades.baselines):
        if texts := cells(row):
            name = "yours" if row is result else f"{row.submission} baseline"
            yield f"{name:19}"[:19] + " ".join(
                f"{texts[c.name]:>{len(c.name) + 1}}" for c in columns
            )
    if result.failed_episodes:
        numbers = ", ".join(map(str, result.failed_episodes))
        yield fill(f"Failed episodes, by their place in the seed list: {numbers}.", 100)


def feedback_html(grades: Grades, result: Result) -> Markup:
    return Markup(artist_for(TEMPLATE).totals(result, grades.baselines, _figures(grades), cells))


def board_html(grades: Grades, name: Any, status: Any) -> Markup:
    """`name` and `status` are the overview's macros for those cells of a result."""
    return Markup(artist_for(TEMPLATE).board(grades.board(), _figures(grades), cells, name, status))


def leaderboard(result: Result) -> list[dict[str, Any]]:
    """Gradescope's entries."""
    return [{"name": name, "value": float(n), "order": "asc"} for name, n in cells(result).items()]
