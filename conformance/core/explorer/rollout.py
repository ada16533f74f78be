"""An episode of the search, and its steps as rows of numbers."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from flightspec.conformance.core.explorer.features import Table

COUNTS = 4
GAINS, REWARD, RETURN, STEP = -4, -3, -2, -1
"""The last columns of a row. The gains are the sum of the positive rewards so far."""
STUCK_STEPS = 12


@dataclass(slots=True)
class Saved:
    """An episode after some steps."""

    step: int
    state: bytes
    """Empty, once it has been dropped."""
    total: float
    gains: float


@dataclass(eq=False)
class Rollout:
    """One episode of the search, as far as it was played."""

    seed: int
    actions: list[Any] = field(default_factory=list)
    fingerprints: list[tuple[float, float]] = field(default_factory=list)
    """The observation's and the return, at the reset and at each step."""
    gaps: dict[int, tuple[float, int]] = field(default_factory=dict)
    """Its nearest misses, as `Comparisons` keeps them."""
    saved: list[Saved] = field(default_factory=list)
    """Snapshots along its way, in order."""
    is_resumed: bool = False
    """Whether it began from one of those, and not from a reset."""
    total: float = 0.0
    gains: float = 0.0
    terminated: bool = False
    truncated: bool = False
    oddity: Any = None
    """What went wrong in its last call, as a key for all that went wrong alike."""
    error: dict[str, Any] | None = None

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


@dataclass
class Chunk:
    """Some steps in a row. The first was in the last chunk too, unless it is the reset."""

    first: int
    rows: list[list[Any]] = field(default_factory=list)
    forms: list[Any] = field(default_factory=list)
    paths: list[bytes] = field(default_factory=list)
    """The marks of the blocks of code that each step ran."""
    observations: list[Any] = field(default_factory=list)

    @property
    def steps(self) -> range:
        return range(self.first, self.first + len(self.rows))

    def table(self) -> Table:
        try:
            return np.array(self.rows, float)
        except OverflowError:  # Python's integers have no limit
            return np.array(np.clip(np.array(self.rows, object), -1e300, 1e300), float)

    def is_stuck(self, width: int | None) -> bool:
        """Whether the latest observations are all the same, so that a policy would act the same."""
        last = self.rows[-1][:width]
        earlier = self.rows[-STUCK_STEPS:-1]
        return len(self.rows) >= STUCK_STEPS and all(row[:width] == last for row in earlier)

    def sequel(self) -> "Chunk":
        last = self.rows[-1:], self.forms[-1:], self.paths[-1:], self.observations[-1:]
        return Chunk(self.steps[-1], *last)
