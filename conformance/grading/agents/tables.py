"""The boards of an agents' run as text, ready for a terminal, a page or a CSV file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from flightspec.conformance.episodes.competition import Column, Figures
from flightspec.conformance.grading.results import Grades, Result
from flightspec.conformance.plugins.registry import get_plugin

Texts = dict[str, str]


@dataclass(frozen=True)
class BoardTable:
    """A table in which each row is about one submission or baseline."""

    title: str
    note: str
    headings: list[str]
    rows: list[tuple[Result, list[str]]]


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
