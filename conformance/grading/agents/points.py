"""Turn the board into points, as an instructor's file says."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from flightspec.conformance.episodes.competition import Column, Competition
from flightspec.conformance.grading.instructor_files import read_toml, require_known_keys
from flightspec.conformance.grading.lateness import LatePolicy, read_late_policy
from flightspec.conformance.grading.results import Grades, Result
from flightspec.spec import InputError

VERSION = 1
MOST_POINTS = 1e6
UNSCORED = ("grader-error", "not-gradable")
EXAMPLE = "[[award]] and then lines such as `points = 10` and `rank = 3`"


@dataclass(frozen=True)
class Award:
    """Points for a graded agent that meets every condition given."""

    points: float
    rank: int | None = None
    beats: str | None = None
    """The name of a baseline."""
    thresholds: dict[Column, float] = field(default_factory=dict)

    @property
    def condition(self) -> str:
        parts = []
        if self.rank:
            parts.append("rank 1" if self.rank == 1 else f"rank {self.rank} or better")
        if self.beats:
            parts.append(f"ahead of the baseline {self.beats}")
        for column, limit in self.thresholds.items():
            parts += [
                f"{column.label} at {'least' if column.higher_is_better else 'most'} {limit:g}"
            ]
        return ", ".join(parts) or "can be graded"

    def is_met(self, result: Result, rank: int | None, baselines: list[Result]) -> bool:
        figures = result.figures
        if result.status != "graded" or figures is None or rank is None:
            return False
        rivals = [b.figures for b in baselines if b.submission == self.beats]
        # A figure is held to its threshold as the board prints it.
        shown = {c: float(c.text(getattr(figures, c.name))) for c in self.thresholds}
        return (
            rank <= (self.rank or rank)
            and all(rival and figures.standing() < rival.standing() for rival in rivals)
            and all(
                shown[c] >= limit if c.higher_is_better else shown[c] <= limit
                for c, limit in self.thresholds.items()
            )
        )


@dataclass(frozen=True)
class Points:
    awards: tuple[Award, ...]
    use_best_rank: bool
    """Whether a team counts as having the best rank that its episodes leave possible."""
    late: LatePolicy | None
    sha256: str

    @property
    def most(self) -> float:
        return round(sum(award.points for award in self.awards), 2)


def award_points(grades: Grades, points: Points | None) -> None:
    """Give each result its score, or take away an earlier run's if there are no `points`."""
    for result in grades.results:
        result.score, result.level = None, ""
        result.details.pop("awards", None)
        if points is None or result.status in UNSCORED:
            continue
        rank = result.details.get("best_rank", result.rank) if points.use_best_rank else result.rank
        earned = [a.points * a.is_met(result, rank, grades.baselines) for a in points.awards]
        result.score = round(sum(earned), 2)
        result.details["awards"] = [
            {"condition": award.condition, "points": got, "max_points": award.points}
            | {"beats": award.beats}
            for award, got in zip(points.awards, earned, strict=True)
        ]


def read_points(path: str | Path, competition: Competition, baselines: Sequence[str]) -> Points:
    """The awards in a TOML file. They may name the competition's figures, and the `baselines`."""
    return read_toml(path, partial(_read, competition, baselines))


def _read(
    competition: Competition, baselines: Sequence[str], entries: dict[str, Any], digest: str
) -> Points:
    entries = _folded(entries)
    require_known_keys(entries, ["version", "use_best_rank", "award", "late"])
    if entries.get("version", VERSION) != VERSION:
        raise InputError(f"Its version is {entries['version']!r:.20}. Write `version = {VERSION}`.")
    if not isinstance(use_best_rank := entries.get("use_best_rank", False), bool):
        raise InputError("`use_best_rank` is true or false, without quotes.")
    tables = entries.get("award")
    tables = [tables] if isinstance(tables, dict) else tables
    if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
        raise InputError(f"It has no awards. Write {EXAMPLE}.")
    awards = []
    for number, table in enumerate(tables, start=1):
        try:
            awards.append(_read_award(_folded(table), competition, baselines))
        except InputError as error:
            raise InputError(f"award {number}: {error}") from None
    return Points(tuple(awards), use_best_rank, read_late_policy(entries), digest)


def _read_award(
    entries: dict[str, Any], competition: Competition, baselines: Sequence[str]
) -> Award:
    columns = {column.name: column for column in competition.figures.columns()}
    if misplaced := entries.keys() & {"version", "use_best_rank"}:
        raise InputError(f"Move `{misplaced.pop()}` above the first [[award]].")
    require_known_keys(entries, ["points", "rank", "beats", *columns])
    beats = str(entries.pop("beats")).strip().lower() if "beats" in entries else None
    if beats is not None and beats not in baselines:
        advice = "Add one of your own with --baseline NAME=POLICY."
        raise InputError(f"`beats` is one of {', '.join(baselines)}, not {beats!r:.60}. {advice}")
    for key, value in entries.items():
        if type(value) not in (int, float) or not 0 <= value <= 1e15:
            raise InputError(f"`{key}` is a number from 0, without quotes, not {value!r:.60}.")
    if not 0 < entries.get("points", 0) <= MOST_POINTS:
        raise InputError(f"It needs `points`, above 0 and at most {MOST_POINTS:,.0f}.")
    rank = entries.get("rank")
    if rank is not None and (rank < 1 or rank != int(rank)):
        raise InputError(f"`rank` is a whole number from 1, not {rank}.")
    thresholds = {column: entries[name] for name, column in columns.items() if name in entries}
    return Award(float(entries["points"]), rank and int(rank), beats, thresholds)


def _folded(entries: dict[str, Any]) -> dict[str, Any]:
    folded = {key.lower().replace("-", "_").replace(" ", "_"): v for key, v in entries.items()}
    if len(folded) < len(entries):
        raise InputError("One key is given twice, in two spellings.")
    return folded
