"""Which agents the episodes can tell apart.

Two agents played the same episodes. If they were equally good, either might have had the other's
result in any episode. So their results are swapped in random episodes, many times, and a lead
counts only if chance seldom gives one as large. This is a paired permutation test.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.episodes.competition import Column

SHUFFLES = 1000
CONFIDENCE = 0.95
_AT_ONCE = 100  # shuffles, to bound the memory of a long seed list or a large class


def surely_ahead(
    agents: Sequence[Mapping[str, Sequence[float]]], columns: Sequence[Column]
) -> NDArray[np.bool_]:
    """A matrix whose [a, b] says that agent a leads agent b by more than chance would give.

    Each of the `agents`, best first, has for each figure its part in every episode.
    """
    values = np.array([[agent[c.name] for c in columns] for agent in agents], dtype=float)
    count, _, episodes = values.shape
    # In each figure's own steps, of which fewer are better.
    steps = [c.step * episodes if c.step else 1 for c in columns]
    signs = [-1 if c.higher_is_better else 1 for c in columns]
    values *= np.divide(signs, steps)[:, None]
    rng = np.random.default_rng(0)
    as_large = np.ones((count, count))  # the episodes as they fell count as one shuffle
    for _ in range(SHUFFLES // _AT_ONCE):
        as_large += _count_leads_as_large(values, rng.random((episodes, _AT_ONCE)) < 0.5)
    # Where few episodes differ, the chance that none of them is swapped is known exactly.
    differing = np.array([(values != agent).any(axis=1).sum(axis=1) for agent in values])
    chance = np.maximum(as_large / (SHUFFLES + 1), 0.5**differing)
    ahead: NDArray[np.bool_] = np.triu(chance <= (1 - CONFIDENCE) / 2, 1)
    return ahead


def _count_leads_as_large(
    values: NDArray[np.float64], swaps: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """For each agent and each later one, how many shuffles give at least the true lead."""
    count, figures, _ = values.shape
    totals, swapped = values.sum(axis=2), values @ swaps
    # With these weights, the sign of a sum of signs is that of the first figure that differs.
    weights = 2.0 ** np.arange(figures)[::-1]
    counts = np.zeros((count, count))
    for a in range(count - 1):
        first, later = totals[a, :, None], totals[a + 1 :, :, None]
        moved = swapped[a + 1 :] - swapped[a]
        lead = np.rint(later) - np.rint(first)
        by_chance = np.rint(later - moved) - np.rint(first + moved)
        counts[a, a + 1 :] = (weights @ np.sign(by_chance - lead) >= 0).sum(axis=1)
    return counts
