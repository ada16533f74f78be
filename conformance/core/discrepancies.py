"""One way in which two distributions differ, as data and in words."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

CONFIDENCE = 0.95


class Share(NamedTuple):
    """In how many of one side's episodes an event held."""

    held: int
    total: int

    @property
    def value(self) -> float:
        return self.held / self.total

    def bounds(self, z: float) -> tuple[float, float]:
        """Wilson's interval, `z` standard errors wide on each side."""
        centre = self.held + z**2 / 2
        spread = z * math.sqrt(self.held * (1 - self.value) + z**2 / 4)
        return (centre - spread) / (self.total + z**2), (centre + spread) / (self.total + z**2)

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.held:,} of {self.total:,} episodes)"


class Bar(NamedTuple):
    """One row of a drawing of both distributions: some values, and each side's share of them."""

    label: str
    a: float
    b: float
    marked: bool
    """Whether these values are among the event's."""


@dataclass(frozen=True)
class Discrepancy:
    """An event that holds in more of one side's episodes than chance can explain."""

    topic: str
    group: str
    """The episodes that were compared, such as `at the start`."""
    quantities: tuple[str, ...]
    """The name of the quantity, or of several whose dependence differs."""
    a: Share
    b: Share
    searched: int
    """Among how many events it was found."""
    event: str
    """Such as `the return is at least 3`."""
    bars: list[Bar]
    means: tuple[float, float] | None
    """A's and B's, of a single quantity that is a number."""

    @property
    def gap(self) -> float:
        """B's share less A's."""
        return self.b.value - self.a.value

    @property
    def interval(self) -> tuple[float, float]:
        """Newcombe's interval for `gap`, widened so that it holds for every event searched."""
        z = -NormalDist().inv_cdf((1 - CONFIDENCE) / (2 * self.searched))
        (a_low, a_high), (b_low, b_high) = self.a.bounds(z), self.b.bounds(z)
        a, b = self.a.value, self.b.value
        below, above = math.hypot(b - b_low, a_high - a), math.hypot(b_high - b, a - a_low)
        return self.gap - below, self.gap + above

    @property
    def gap_words(self) -> str:
        """`4.9 points (95% interval: 3.1 to 6.8)`"""
        low, high = sorted(100 * math.copysign(1, self.gap) * end for end in self.interval)
        return (
            f"{100 * abs(self.gap):.1f} points ({CONFIDENCE:.0%} interval: {low:.1f} to {high:.1f})"
        )

    def sentence(self, due: str) -> str:
        """The event with B's share and then A's, where A is what was `due`."""
        return (
            f"{self.event} in {self.b.value:.1%} of episodes, against {self.a.value:.1%} in {due}"
        )

    def figures(self, a: str, b: str) -> str:
        """Both shares and their gap, on a line each. `a` and `b` name the sides."""
        rows = {a: str(self.a), b: str(self.b), "gap": self.gap_words}
        if self.means:
            rows["mean"] = f"{self.means[0]:.4g} in {a}, and {self.means[1]:.4g} in {b}"
        width = max(9, len(a) + 2, len(b) + 2)
        return "\n".join(f"{f'{label}:':{width}}{text}" for label, text in rows.items())

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("topic", "group", "quantities", "event")},
            **{"a": self.a._asdict(), "b": self.b._asdict()},
            **{"gap": self.gap, "interval": self.interval, "means": self.means},
            "bars": [bar._asdict() for bar in self.bars],
        }
