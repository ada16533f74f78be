"""Arrays with one row a frame and one column an aircraft, and how they give findings."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightspec.conformance.core.compare import EXACT, Difference, agree, show
from flightspec.conformance.core.findings import Finding, Violation
from flightspec.conformance.core.trace import Episode
from flightspec.reference.flight4d.constants import SPEC
from flightspec.spec import Tolerance

Array = NDArray[Any]
FORMULA = {name: formula.on_arrays for name, formula in SPEC.formulas.items()}
_SETTINGS = [name for name, default in SPEC.defaults.items() if isinstance(default, int | float)]


class Rows:
    """Episodes with the same number of aircraft, end to end."""

    def __init__(self, *episodes: Episode) -> None:
        self.episodes = episodes
        self.frames = [frame for episode in episodes for frame in episode.frames]
        self.n_flights: int = episodes[0].config["n_flights"]
        self.config = {name: self.each([e.config[name] for e in episodes]) for name in _SETTINGS}
        """Each frame's settings."""
        self.hold_steps = self.config["hold_steps"][:, None]
        self.row = np.arange(len(self.frames))
        self.step = np.array([frame.event.step for frame in self.frames])
        self.stepped = (self.step > 0)[:, None]
        self.now = FORMULA["seconds"](self.step)[:, None]
        self._previous_row, self._reset_row = self.row - (self.step > 0), self.row - self.step

    def row_of(self, violation: Violation) -> int:
        return next(row for row, frame in enumerate(self.frames) if frame.event is violation.event)

    def episode_of(self, violation: Violation) -> Array:
        """A column that is true in the frames of the violation's episode."""
        return self.each([episode is violation.event.episode for episode in self.episodes])[:, None]

    def each(self, values: ArrayLike) -> Array:
        """A value for each episode, repeated for each of its frames."""
        return np.repeat(values, [len(episode.frames) for episode in self.episodes], axis=0)

    def before(self, values: Array) -> Array:
        """Each frame's previous row. A reset stands for its own."""
        previous: Array = values.take(self._previous_row, axis=0)
        return previous

    def at_reset(self, values: Array) -> Array:
        """The first row of each frame's episode."""
        first: Array = values.take(self._reset_row, axis=0)
        return first

    def so_far(self, values: Array) -> Array:
        """The running total over each episode's steps."""
        total = np.cumsum(values, axis=0)
        since_reset: Array = total - self.at_reset(total)
        return since_reset

    def latest(self, happened: Array, values: Array) -> Array:
        """Each aircraft's value when something last happened to it, or else at the reset."""
        rows = np.maximum.accumulate((happened | ~self.stepped) * self.row[:, None])
        latest: Array = np.broadcast_to(values, happened.shape)[rows, np.arange(self.n_flights)]
        return latest

    def require(self, holds: ArrayLike, where: ArrayLike, explain: Callable[[Any], str]) -> Finding:
        """`holds` is true wherever `where` is. `explain` gets the index of the first violation."""
        return self._find(holds, where, lambda at: (explain(at), None, None))

    def expect(
        self,
        what: str,
        actual: Array,
        expected: ArrayLike,
        where: ArrayLike = True,
        tolerance: Tolerance = EXACT,
    ) -> Finding:
        def explain(at: Any) -> tuple[str, Any, Any]:
            wanted = np.broadcast_to(expected, actual.shape)[at].item()
            return str(Difference(what, actual[at].item(), wanted, tolerance)), wanted, actual[at]

        return self._find(agree(actual, expected, tolerance), where, explain)

    def expect_between(
        self,
        what: str,
        actual: Array,
        bounds: tuple[Array, Array],
        where: ArrayLike = True,
        tolerance: Tolerance = EXACT,
    ) -> Finding:
        def explain(at: Any) -> tuple[str, Any, Any]:
            low, high = (bound[at].item() for bound in bounds)
            if show(low) == show(high):
                return str(Difference(what, actual[at], low, tolerance)), low, actual[at]
            message = f"{what} is {show(actual[at])}, expected {show(low)} to {show(high)}"
            return message, [low, high], actual[at]

        nearest = np.minimum(np.maximum(actual, bounds[0]), bounds[1])
        return self._find(agree(actual, nearest, tolerance), where, explain)

    def _find(
        self, holds: ArrayLike, where: ArrayLike, explain: Callable[[Any], tuple[str, Any, Any]]
    ) -> Finding:
        kept, broken = np.logical_and(where, holds), np.greater(where, holds)
        count, violations = np.count_nonzero(kept), np.count_nonzero(broken)
        if not violations:
            return Finding(int(count))
        at = tuple(np.argwhere(broken)[0].tolist())
        message, expected, actual = explain(at)
        subject = f"aircraft {at[1]}" if len(at) > 1 else ""
        event = self.frames[at[0]].event
        violation = Violation(
            event, message, subject, expected, actual, times=int(violations), focus=at[1:2]
        )
        return Finding(int(count + violations), violation)
