"""Learn where a solution gives its rewards and endings, to judge work whose steps go elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from flightspec.conformance.core.trace import Episode
from flightspec.conformance.diff.leaves import Leaves
from flightspec.conformance.solutions.census import (
    Situation,
    as_text,
    is_small,
    observed,
    reward_situation,
)

MOST_OBSERVATIONS, FEWEST_VISITS = 2000, 5
MOST_TERMINATIONS, MOSTLY = 200, 0.9
TERMINATION, NO_TERMINATION = (Situation("endings", f"{a} termination") for a in ("a", "no"))


@dataclass(frozen=True)
class Places:
    """What the observation alone decides in a solution."""

    settled: dict[str, list[Situation]] = field(default_factory=dict)
    """By observation, the reward or ending of every step that leads to it."""
    bounds: dict[str, list[float]] = field(default_factory=dict)
    """The range of each number while an episode goes on, if leaving those is what terminates it."""


class Arrivals:
    """What came with each observation that the steps of some episodes led to."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Counter[Situation]] = defaultdict(Counter)
        self.bounds: dict[str, list[float]] = {}
        self.terminal: dict[str, Leaves] = {}

    def add(self, episodes: Sequence[Episode]) -> None:
        for frame in (frame for each in filter(is_small, episodes) for frame in each.frames[1:]):
            if len(self.outcomes) < MOST_OBSERVATIONS:
                ending = TERMINATION if frame.terminated else NO_TERMINATION
                self.outcomes[as_text(frame.observation)].update([ending, reward_situation(frame)])
            if not frame.terminated:
                for leaf, value in observed(frame).items():
                    low, high = self.bounds.get(leaf, (value, value))
                    self.bounds[leaf] = [min(low, value), max(high, value)]
            elif len(self.terminal) < MOST_TERMINATIONS:
                self.terminal[as_text(frame.observation)] = observed(frame)

    def places(self) -> Places:
        """Take these for a solution's. Where it has many observations, only their bounds tell."""
        if len(self.outcomes) >= MOST_OBSERVATIONS:
            inside = len(self._ended_inside(self.bounds))
            is_bounded = inside < (1 - MOSTLY) * len(self.terminal)
            return Places(bounds=self.bounds if is_bounded else {})
        varying = {
            topic
            for counts in self.outcomes.values()
            for topic, kinds in Counter(each.topic for each in counts).items()
            if kinds > 1
        }
        settled = {
            seen: [s for s, n in counts.items() if n >= FEWEST_VISITS and s.topic not in varying]
            for seen, counts in self.outcomes.items()
        }
        return Places(settled)

    def misplaced(self, places: Places) -> Iterator[tuple[Situation, str]]:
        """Each situation of a solution's that these episodes have elsewhere, and in what words."""
        for seen, situations in places.settled.items():
            counts = self.outcomes.get(seen, Counter())
            for due, own in product(situations, counts):
                if own.topic == due.topic and counts[own] > counts[due]:
                    yield due, f"a step to observation {seen} has {own}, and in the solution {due}"
        inside = self._ended_inside(places.bounds) if places.bounds else []
        if len(inside) > len(self.terminal) / 2:
            yield TERMINATION, f"it terminates at {inside[0]}, where the solution goes on"

    def _ended_inside(self, bounds: dict[str, list[float]]) -> list[str]:
        return [
            seen
            for seen, leaves in self.terminal.items()
            if all(low <= leaves.get(leaf, low) <= high for leaf, (low, high) in bounds.items())
        ]
