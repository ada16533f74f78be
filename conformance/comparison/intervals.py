"""Intervals and tests for the difference between two policies on the same worlds."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy.special import bdtr, betainc, betaincinv, stdtrit  # scipy.stats takes a second to import

from flightspec.spec.records import COMPARISON

CONFIDENCE: float = COMPARISON["confidence"]
_TAIL = (1 - CONFIDENCE) / 2
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(128)
_BISECTIONS = 32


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
