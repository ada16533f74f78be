"""The agents' part of every output. Each function reads only what a gradebook stores."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import dropwhile
from operator import not_
from pathlib import Path
from textwrap import fill
from typing import Any

from markupsafe import Markup

from flightspec.conformance.episodes.competition import Column, Figures
from flightspec.conformance.grading.agents.standings import CONFIDENCE
from flightspec.conformance.grading.results import Grades, Result
from flightspec.conformance.output.html import artist_for
from flightspec.conformance.output.terminal import columns as aligned
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec.support.words import counted

TEMPLATE = Path(__file__).with_name("sections.html")
WIDTH = 100
WIDEST_NAME = 40
RANGE_NOTE = (
    "A rank's range spans the teams that these episodes cannot tell from it, "
    f"at {CONFIDENCE:.0%} confidence."
)
Texts = dict[str, str]


@dataclass(frozen=True)
class BoardTable:
    """A table in which each row is about one submission or baseline."""

    title: str
    note: str
    headings: list[str]
    rows: list[tuple[Result, list[str]]]


def score_columns(grades: Grades, on_screen: bool = False) -> tuple[str, ...]:
    """The columns that follow a submission's name and status. A file's new ones come last."""
    figures = [column.name for column in figures_of(grades).columns()]
    has_points = any(result.max_score is not None for result in grades.results)
    if on_screen:
        ranges = ["range"] if _has_ranges(grades) else []
        score = ["score"] if has_points else []
        given = ["seeds"] if any(r.details.get("given_seeds") for r in grades.results) else []
        return ("rank", *ranges, *figures, *score, *given, "team")
    points = ["score", "max_score"] if has_points else []
    return ("rank", *figures, "team", "best_rank", "worst_rank", *points)


def cells(result: Result) -> dict[str, Any]:
    """Those of a result's cells that are not its own fields."""
    if result.figures is None:
        return {}
    ranks = {name: result.details.get(name) for name in ("best_rank", "worst_rank")}
    figures = texts(result.figures.columns(), asdict(result.figures))
    seeds = "given" if result.details.get("given_seeds") else ""
    return {**figures, **ranks, "range": rank_range(result), "seeds": seeds}


def tables(grades: Grades) -> dict[str, tuple[Sequence[str], list[dict[str, Any]]]]:
    """Further CSV files, by name: their columns and rows."""
    names = [column.name for column in figures_of(grades).columns()]
    who = ("submission", "status", "team")
    public = [
        vars(result)
        | {"rank": result.details.get("public_rank"), **figures}
        | {f"{name}_change": text.lstrip("+") for name, text in change.items()}
        for result, figures, change in public_rows(grades)
    ]
    disturbed = [
        vars(result) | {"actions": actions, **figures}
        for result, actions, figures in post_mortem_rows(grades)
    ]
    files = {
        "public-board.csv": ([*who, "rank", *names, *(f"{n}_change" for n in names)], public),
        "post-mortem.csv": ([*who, "actions", *names], disturbed),
    }
    return {name: table for name, table in files.items() if table[1]}


def screen_lines(grades: Grades) -> list[str]:
    """What the terminal says under the board."""
    notes = [*_terms(grades), *_class_notes(grades)]
    lines = [line for note in notes for line in fill(note, WIDTH).splitlines()]
    for table in further_tables(grades):
        lines += ["", *_table_lines(table, lambda result: result.submission[:WIDEST_NAME])]
    return lines


def board_html(grades: Grades, name: Any, status: Any) -> Markup:
    """`name` and `status` are the overview's macros for those cells of a result."""
    macros = artist_for(TEMPLATE)
    board = macros.board(
        grades.board(),
        figures_of(grades).columns(),
        cells,
        name,
        status,
        [*_terms(grades), order_note(grades)],
        list(_class_notes(grades)),
        _has_ranges(grades),
    )
    further = (macros.table(table, name) for table in further_tables(grades))
    return Markup("").join([board, *further])


def feedback_lines(grades: Grades, result: Result) -> Iterator[str]:
    return dropwhile(not_, _feedback_lines(grades, result))


def _feedback_lines(grades: Grades, result: Result) -> Iterator[str]:
    own = _in_full(grades, result)
    if own.rank and (ranked := _ranked(grades)) > 1:
        yield f"Rank {own.rank} of {ranked}."
    if result.score is not None:
        yield f"Score: {result.score:g} of {result.max_score:g}."
    for award in own.details.get("awards", ()):
        yield f"  {award['points']:g} of {award['max_points']:g} points: {award['condition']}"
    yield from (fill(note, WIDTH) for note in _own_notes(grades, own))
    for table in _own_tables(grades, own):
        yield from ["", *_table_lines(table, partial(_own_name, own))]
    for note in _failed_episodes(own):
        yield from ["", fill(note, WIDTH)]


def feedback_html(grades: Grades, result: Result) -> Markup:
    own, macros = _in_full(grades, result), artist_for(TEMPLATE)
    tables = [macros.table(table, partial(_own_name, own)) for table in _own_tables(grades, own)]
    notes = [*_own_notes(grades, own), *_failed_episodes(own)]
    awards = macros.awards(own.details.get("awards", ()))
    return Markup("").join([*tables[:1], macros.notes(notes), awards, *tables[1:]])


def leaderboard(result: Result) -> list[dict[str, Any]]:
    """Gradescope's entries. It sorts by one column, so the first holds the whole order."""
    if result.figures is None:
        return []
    combined = result.details.get("combined")
    entries = [] if combined is None else [{"name": "standing", "value": combined, "order": "asc"}]
    for column in result.figures.columns():
        value = round(getattr(result.figures, column.name), 4)
        order = "desc" if column.higher_is_better else "asc"
        entries.append({"name": column.name, "value": value, "order": order})
    if result.details.get("given_seeds"):
        entries.append({"name": "seeds", "value": "given"})
    return entries


def _ranked(grades: Grades) -> int:
    return sum(result.rank is not None for result in grades.results)


def _has_ranges(grades: Grades) -> bool:
    return _ranked(grades) > 1 and any(map(rank_range, grades.results))


def _terms(grades: Grades) -> Iterator[str]:
    """What was played, unless it is the usual."""
    if settings := grades.details.get("settings"):
        listed = ", ".join(f"{name}={value!s:.16}" for name, value in settings.items())
        yield f"Scored on {counted(grades.details['episodes'], 'episode')}, with {listed}."
    yield from grades.details.get("remarks", ())


def _class_notes(grades: Grades) -> Iterator[str]:
    """For the instructor alone, since they name students."""
    if _has_ranges(grades):
        yield RANGE_NOTE
    elif _ranked(grades) > 1:
        yield "Some results are from an earlier release. Grade the class again for ranks' ranges."
    pairs = [
        f"{result.submission} and {below}"
        for result in grades.board()
        if (below := result.details.get("level_with", {}).get("next"))
    ]
    if pairs:
        yield f"Neighbours that cannot be told apart: {'; '.join(pairs)}."


def _in_full(grades: Grades, result: Result) -> Result:
    """The result with its details, of which only what concerns this student is shown."""
    return next((r for r in grades.results if r.submission == result.submission), result)


def _own_notes(grades: Grades, own: Result) -> Iterator[str]:
    best, worst = own.details.get("best_rank"), own.details.get("worst_rank")
    if best != worst:
        yield f"These episodes cannot tell your rank from any between {best} and {worst}."
    level = own.details.get("level_with", {}).get("baselines", ())
    beaten = {award.get("beats") for award in own.details.get("awards", ()) if award["points"]}
    if narrowly := [name for name in level if name in beaten]:
        yield (
            f"You are ahead of the baseline {' and '.join(narrowly)} on the board, which earns the "
            "points for that. The lead is narrow, so other seeds might not repeat it."
        )
    if others := [name for name in level if name not in beaten]:
        yield f"These episodes cannot tell you from the baseline {' or '.join(others)}."
    if loaded := own.details.get("loaded"):
        yield loaded
    if own.figures:
        yield from _terms(grades)


def _own_tables(grades: Grades, own: Result) -> Iterator[BoardTable]:
    few = replace(grades, results=[own])
    for table in (totals(few), *further_tables(few)):
        if any(result is own for result, _ in table.rows):
            yield replace(table, rows=sorted(table.rows, key=lambda row: row[0] is not own))


def _own_name(own: Result, result: Result) -> str:
    return "yours" if result is own else f"{result.submission} baseline"


def _failed_episodes(result: Result) -> Iterator[str]:
    """List them, except to code that was given the seeds, and could spell one by failing."""
    if result.failed_episodes and not result.details.get("given_seeds"):
        numbers = ", ".join(map(str, result.failed_episodes))
        yield f"Failed episodes, by their place in the seed list: {numbers}."


def _table_lines(table: BoardTable, name: Callable[[Result], str]) -> list[str]:
    rows = [["", *table.headings], *([name(result), *row] for result, row in table.rows)]
    words = (0, 1) if table.headings[0] == "actions" else (0,)
    return [*fill(f"{table.title}. {table.note}", WIDTH).splitlines(), *aligned(rows, words)]


def figures_of(grades: Grades) -> type[Figures]:
    return get_plugin(grades.spec["name"]).require_competition().figures


def texts(columns: Sequence[Column], values: Mapping[str, float], sign: str = "") -> Texts:
    return {column.name: column.text(values[column.name], sign) for column in columns}


def order_note(grades: Grades) -> str:
    directions = {"Higher" if c.higher_is_better else "Lower" for c in figures_of(grades).columns()}
    better = f"{directions.pop()} is better, compared" if len(directions) == 1 else "Compared"
    return f"{better} from left to right."


def rank_range(result: Result) -> str:
    """Such as `2-4`. Empty where it is not known."""
    best, worst = result.details.get("best_rank"), result.details.get("worst_rank")
    return "" if best is None else f"{best}" if best == worst else f"{best}-{worst}"


def public_rows(grades: Grades) -> list[tuple[Result, Texts, Texts]]:
    """Best first: each one's public figures, and their change from there to the board's."""
    kind, rows = figures_of(grades), []
    columns = kind.columns()
    scored = [result for result in grades.board() if "public" in result.details]
    for result in sorted(scored, key=lambda result: kind(**result.details["public"]).standing()):
        public, change = result.details["public"], {}
        if result.figures:
            scale = grades.details["public_episodes"] / grades.details["episodes"]
            now = {
                c.name: getattr(result.figures, c.name) * (1 if c.step else scale) for c in columns
            }
            change = texts(columns, {name: now[name] - public[name] for name in now}, "+z")
        rows.append((result, texts(columns, public), change))
    return rows


def post_mortem_rows(grades: Grades) -> list[tuple[Result, str, Texts]]:
    columns = figures_of(grades).columns()
    return [
        (result, actions, texts(columns, values))
        for result in grades.board()
        for actions, values in result.details.get("post_mortem", {}).items()
    ]


def totals(grades: Grades) -> BoardTable:
    columns = figures_of(grades).columns()
    rows = [(r, [*texts(columns, asdict(r.figures)).values()]) for r in grades.board() if r.figures]
    return BoardTable("Your totals", order_note(grades), [column.label for column in columns], rows)


def further_tables(grades: Grades) -> Iterator[BoardTable]:
    """The public board and the post-mortem, where the run had them."""
    labels = [column.label for column in figures_of(grades).columns()]
    if public := public_rows(grades):
        seeds = "secret seeds" if grades.secret else "board's seeds"
        note = f"In brackets is the change from these to the {seeds}"
        if (count := grades.details["public_episodes"]) != grades.details["episodes"]:
            note += f", whose sums are scaled to {count} episodes"
        note += ". The baselines' own change shows what the seeds alone do."
        rows = [
            (result, [str(result.details.get("public_rank", "")), *_with_change(figures, change)])
            for result, figures, change in public
        ]
        yield BoardTable("On the public seeds", note, ["rank", *labels], rows)
    if disturbed := post_mortem_rows(grades):
        note = "Under noise, each action is replaced at that chance by a uniform legal one."
        rows = [(result, [actions, *figures.values()]) for result, actions, figures in disturbed]
        yield BoardTable("Post-mortem", note, ["actions", *labels], rows)


def _with_change(figures: Texts, change: Texts) -> list[str]:
    return [f"{text} ({change[name]})" if change else text for name, text in figures.items()]
