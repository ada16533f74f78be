"""The paired difference of two policies on the same worlds, from which their luck cancels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

import numpy as np
from scipy.special import bdtr, betainc, betaincinv, stdtrit  # scipy.stats takes a second to import

from flightspec.conformance.core.differences import agree, first_difference
from flightspec.conformance.episodes.task import RETURN, Json, Measure, Task
from flightspec.spec import Tolerance
from flightspec.spec.records import COMPARISON

CONFIDENCE: float = COMPARISON["confidence"]
_TAIL = (1 - CONFIDENCE) / 2
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(128)
_BISECTIONS = 32


@dataclass(frozen=True)
class Contrast:
    """The first policy minus the second, on one measure. A win is a world where it did better."""

    measure: Measure
    difference: float
    interval: tuple[float, float] | None
    """The confidence interval, unless there is one world, or a number differs alike in all."""
    wins: int
    ties: int
    losses: int
    p_value: float | None
    """The exact sign test, for a yes/no outcome or a difference that is the same in every world."""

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
    differs_otherwise: bool = False
    """Whether some episode differs in what no measure shows, such as why it ended."""

    @property
    def identical(self) -> bool:
        return self.all_tied and not self.differs_otherwise

    @property
    def all_tied(self) -> bool:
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
    differs = any(
        first_difference(theirs, without_terms(mine), tolerance=task.tolerance)
        for mine, theirs in zip(*results, strict=True)
    )
    shown = [(seeds[i], first[i], second[i]) for i in widest if gaps[i]]
    return Pair(*names, contrasts, shown, differs)


def without_terms(result: Json) -> Json:
    """A result as it is compared and pinned: not every implementation shows a reward's terms."""
    return {name: value for name, value in result.items() if name != "terms"}


def contrast(
    measure: Measure, first: Sequence[float], second: Sequence[float], tolerance: Tolerance
) -> Contrast:
    differences = _differences(first, second, tolerance)
    above, below = sum(d > 0 for d in differences), sum(d < 0 for d in differences)
    wins, losses = (above, below) if measure.higher_is_better else (below, above)
    worlds, interval, p_value = len(differences), None, None
    if measure.yes_no:
        interval = yes_no_interval(above, below, worlds) if worlds > 1 else None
        p_value = sign_test(wins, losses)
    elif not agree(max(differences), min(differences), tolerance):
        interval = student_interval(differences)
    elif wins or losses:  # with no spread to go by, Student's interval would have no width
        p_value = sign_test(wins, losses)
    ties = worlds - wins - losses
    return Contrast(measure, fmean(differences), interval, wins, ties, losses, p_value)


def _differences(
    first: Sequence[float], second: Sequence[float], tolerance: Tolerance
) -> list[float]:
    """Each world's difference, which is 0 within the tolerance."""
    differences = np.where(agree(first, second, tolerance), 0.0, np.subtract(first, second))
    return [float(difference) for difference in differences]


def student_interval(differences: Sequence[float]) -> tuple[float, float]:
    """Student's interval for the mean of two or more paired differences."""
    count = len(differences)
    error = float(np.std(differences, ddof=1)) / math.sqrt(count)
    margin = float(stdtrit(count - 1, 1 - _TAIL)) * error
    return fmean(differences) - margin, fmean(differences) + margin


def sign_test(wins: int, losses: int) -> float:
    """Exact and two-sided: if neither is better, each world on which they differ is a fair coin.

    On a yes/no outcome, this is McNemar's exact test.
    """
    if wins == losses:
        return 1.0
    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))


def yes_no_interval(above: int, below: int, worlds: int) -> tuple[float, float]:
    """The melded interval for a difference of paired proportions (Fay and Lumbard, 2021).

    In `above` of the `worlds` only the first policy has a yes, and in `below` only the second.
    It lies within -1 and 1, and leaves out 0 exactly when `sign_test` is significant.
    """
    return _lower_end(above, below, worlds), 0.0 - _lower_end(below, above, worlds)


def _lower_end(above: int, below: int, worlds: int) -> float:
    """A quantile of T (2B - 1), where T and B have Clopper and Pearson's beta distributions.

    T is the share of worlds that differ, and B the share of those that are `above`.
    """
    differ = above + below
    positive = above > below and sign_test(above, below) < 2 * _TAIL
    a, b = (differ, worlds - differ + 1) if positive else (differ + 1, worlds - differ)
    if not above:  # B is 0
        return -float(betaincinv(a, b, 1 - _TAIL)) if b else -1.0
    shares = betaincinv(a, b, (_NODES + 1) / 2) if b else np.ones_like(_NODES)
    low, high = (0.0, 1.0) if positive else (-1.0, 0.0)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        tail = betainc(above, below + 1, np.clip((1 + middle / shares) / 2, 0, 1)) @ _WEIGHTS / 2
        low, high = (middle, high) if tail < _TAIL else (low, middle)
    return (low + high) / 2
