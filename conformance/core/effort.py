"""How much is played. It is always a number of calls, so that the clock decides no verdict."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

from flightspec.spec import InputError

USUAL_BUDGET = 100_000
THOROUGH_FACTOR = 10
MOST_BUDGET = 10**9


@dataclass(frozen=True)
class Effort:
    """The lengths of the common plays and of the search. A slow candidate gets shorter ones."""

    steps: int = 24
    """The length of the episodes that are compared with each other."""
    longest: float = math.inf
    """The most steps of any episode of random play."""
    resets: int = 540
    """How often one instance is reset: past twice what a byte can count."""
    starts: int = 0
    """How many more seeds are started in each of several processes."""
    share: float = 1
    """The part of their usual repetitions that the plays make."""
    budget: int | None = None
    """The steps of the explorer's search, once the cost of a step is known."""
    shrink_calls: int = 12_000
    """The calls that shrinking may make, for all failures together."""

    def repeats(self, usual: int) -> int:
        """How often to do what is `usual`ly done so often: at least once."""
        return max(round(usual * self.share), 1)


SIZES = (
    (0.0007, Effort(100, 300, 540, 100, 1, USUAL_BUDGET, 40_000)),
    (0.007, Effort(30, 100, 120, 60, 0.3, 10_000, 4_000)),
    (0.07, Effort(8, 20, 12, 20, 0.1, 1_000, 400)),
    (math.inf, Effort(3, 6, 6, 6, 0, 200, 100)),
)
"""The effort for steps of up to so many seconds. They are far apart, so load moves none."""
SLOW_CONSTRUCTORS = ((1.0, 0.0, 30), (0.1, 0.3, 1_000))
"""For a constructor that takes more than so many seconds: the most `share` and `shrink_calls`."""


@dataclass(frozen=True)
class SearchOptions:
    """What the caller asks of the explorer."""

    budget: int | None = None
    """The steps of the search, if not by the cost of a step. With 0 there is none."""
    thorough: bool = False
    policy: Callable[[], AbstractContextManager[Any]] | None = None
    """Opens a policy, which has `begin(seed)` and `act(frame)`, to give episodes to branch from."""
    has_invariants: bool = False

    def __post_init__(self) -> None:
        if self.budget is not None and not (
            isinstance(self.budget, int) and 0 <= self.budget <= MOST_BUDGET
        ):
            limits = f"a whole number of steps from 0 to {MOST_BUDGET:,}"
            raise InputError(f"The budget is {limits}, not {self.budget!r}.")

    @property
    def is_asked_for(self) -> bool:
        """Whether to search even under a spec whose own plays do not."""
        return bool(self.budget or self.policy or (self.has_invariants and self.budget is None))

    def effort_for(self, step_seconds: float, make_seconds: float) -> Effort:
        """The effort for a candidate's costs.

        A given budget brings at least the plays of its size, to repeat a run on a slower machine.
        """
        factor = THOROUGH_FACTOR if self.thorough else 1
        asked = (self.budget or 0) // factor
        effort = next(e for most, e in SIZES if step_seconds <= most or asked >= (e.budget or 0))
        for least, share, calls in SLOW_CONSTRUCTORS:
            if make_seconds > least:
                share, calls = min(effort.share, share), min(effort.shrink_calls, calls)
                effort = replace(effort, share=share, shrink_calls=calls)
        budget = (effort.budget or 0) * factor if self.budget is None else self.budget
        return replace(effort, budget=budget)
