"""Two policies met the same worlds, so each world's luck cancels out of their difference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np
from scipy.special import bdtr, stdtrit  # scipy.stats takes a second to import

from flightspec.conformance.core.compare import agree
from flightspec.conformance.episodes.task import RETURN, Json, Measure, Task
from flightspec.spec import Tolerance
from flightspec.spec.records import COMPARISON

CONFIDENCE: float = COMPARISON["confidence"]


@dataclass(frozen=True)
class Contrast:
    """The first policy minus the second, on one measure. A win is a world where it did better."""

    measure: Measure
    difference: float
    interval: tuple[float, float] | None
    """Student's paired interval. One world gives none."""
    wins: int
    ties: int
    losses: int
    p_value: float | None
    """For a yes/no outcome, McNemar's exact two-sided test."""

    @property
    def verdict(self) -> Literal["identical", "better", "worse", "unclear"]:
        if not self.wins and not self.losses:
            return "identical"
        if self.p_value is not None:
            significant = self.p_value < 1 - CONFIDENCE
        else:
            significant = (
                self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]
            )
        is_better = (self.difference > 0) == self.measure.higher_is_better
        return "unclear" if not significant else "better" if is_better else "worse"

    def to_json(self) -> Json:
        names = ("difference", "interval", "wins", "ties", "losses", "p_value", "verdict")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Pair:
    first: str
    second: str
    contrasts: dict[str, Contrast]
    widest: list[tuple[int, float, float]]
    """The worlds whose returns differ most: the seed, and each policy's return."""

    @property
    def identical(self) -> bool:
        return all(contrast.verdict == "identical" for contrast in self.contrasts.values())

    def to_json(self) -> Json:
        return {
            "first": self.first,
            "second": self.second,
            "identical": self.identical,
            "contrasts": {name: contrast.to_json() for name, contrast in self.contrasts.items()},
            "widest": [{"seed": s, "first": a, "second": b} for s, a, b in self.widest],
        }


def pair_up(
    names: tuple[str, str],
    results: tuple[Sequence[Json], Sequence[Json]],
    seeds: Sequence[int],
    task: Task,
) -> Pair:
    def column(measure: Measure) -> tuple[list[float], list[float]]:
        first, second = ([float(result[measure.name]) for result in side] for side in results)
        return first, second

    contrasts = {m.name: contrast(m, *column(m), task.tolerance) for m in task.measures}
    first, second = column(RETURN)
    gaps = np.abs(_differences(first, second, task.tolerance))
    widest = np.argsort(-gaps, kind="stable")[: COMPARISON["worlds_shown"]]
    return Pair(*names, contrasts, [(seeds[i], first[i], second[i]) for i in widest if gaps[i]])


def contrast(
    measure: Measure, first: Sequence[float], second: Sequence[float], tolerance: Tolerance
) -> Contrast:
    differences = _differences(first, second, tolerance)
    above, below = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    wins, losses = (above, below) if measure.higher_is_better else (below, above)
    p_value = _exact_test(wins, losses) if measure.yes_no else None
    ties = len(differences) - wins - losses
    return Contrast(
        measure, fmean(differences), _interval(differences), wins, ties, losses, p_value
    )


def _differences(
    first: Sequence[float], second: Sequence[float], tolerance: Tolerance
) -> list[float]:
    """Rounding is no difference."""
    differences = np.where(agree(first, second, tolerance), 0.0, np.subtract(first, second))
    return [float(difference) for difference in differences]


def _interval(differences: Sequence[float]) -> tuple[float, float] | None:
    if (count := len(differences)) < 2:
        return None
    error = float(np.std(differences, ddof=1)) / math.sqrt(count)
    margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2)) * error
    return fmean(differences) - margin, fmean(differences) + margin


def _exact_test(wins: int, losses: int) -> float:
    """If neither is better, each world on which they disagree is a fair coin."""
    return (
        1.0 if wins == losses else min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
    )
