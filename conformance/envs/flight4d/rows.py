"""Arrays with one row a frame and one column an aircraft, and how they give findings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightspec.conformance.core.compared import with_value
from flightspec.conformance.core.differences import EXACT, Difference, agree, show
from flightspec.conformance.core.findings import Finding, Violation
from flightspec.conformance.core.trace import Episode
from flightspec.reference.flight4d.constants import SPEC
from flightspec.spec import Tolerance

Array = NDArray[Any]
FORMULA = {name: formula.on_arrays for name, formula in SPEC.formulas.items()}
_SETTINGS = [name for name, default in SPEC.defaults.items() if isinstance(default, int | float)]


def within(actual: Array, expected: ArrayLike, tolerance: Tolerance, rounding: ArrayLike) -> Array:
    """Compare element by element, with the tolerance widened by what float32 may have lost."""
    if not np.count_nonzero(rounding):
        return agree(actual, expected, tolerance)
    margin = tolerance.absolute + tolerance.relative * np.abs(expected) + np.asarray(rounding)
    close: Array = np.abs(actual - expected) <= margin
    return close


class Rows:
    """Episodes with the same number of aircraft, end to end.

    A finding is broken anywhere in its `where`, but counts only those rows that are `main` too:
    the situations in which a candidate without the feature would have been found out.
    """

    def __init__(self, *episodes: Episode) -> None:
        self.episodes = episodes
        self.frames = [frame for episode in episodes for frame in episode.frames]
        self.n_flights: int = episodes[0].config["n_flights"]
        self.float32 = self.frames[0].event.trace.model.precision == "float32"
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
        reset_row = self._reset_row[self.row_of(violation)]
        its_frames: Array = self._reset_row == reset_row
        return its_frames[:, None]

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

    def require(
        self,
        holds: ArrayLike,
        where: ArrayLike,
        explain: Callable[[Any], str],
        main: ArrayLike = True,
    ) -> Finding:
        """Require `holds` wherever `where` is true. `explain` gets the first violation's index."""
        return self._find(holds, where, main, lambda at: (explain(at), None, None))

    def expect(
        self,
        what: str,
        actual: Array,
        expected: ArrayLike,
        where: ArrayLike = True,
        tolerance: Tolerance = EXACT,
        rounding: ArrayLike = 0.0,
        main: ArrayLike = True,
    ) -> Finding:
        def explain(at: Any) -> tuple[Difference, Any, Any]:
            wanted = np.broadcast_to(expected, actual.shape)[at].item()
            allowed = _widened(tolerance, np.broadcast_to(rounding, actual.shape)[at])
            return Difference(what, actual[at].item(), wanted, allowed), wanted, actual[at]

        return self._find(within(actual, expected, tolerance, rounding), where, main, explain)

    def expect_between(
        self,
        what: str,
        actual: Array,
        bounds: tuple[Array, Array],
        where: ArrayLike = True,
        tolerance: Tolerance = EXACT,
        rounding: ArrayLike = 0.0,
        main: ArrayLike = True,
    ) -> Finding:
        def explain(at: Any) -> tuple[str, Any, Any]:
            low, high = (bound[at].item() for bound in bounds)
            if show(low) == show(high):
                allowed = _widened(tolerance, np.broadcast_to(rounding, actual.shape)[at])
                return str(Difference(what, actual[at], low, allowed)), low, actual[at]
            message = f"{what} is {show(actual[at])}, expected {show(low)} to {show(high)}"
            return message, [low, high], actual[at]

        nearest = np.minimum(np.maximum(actual, bounds[0]), bounds[1])
        return self._find(within(actual, nearest, tolerance, rounding), where, main, explain)

    def _find(
        self,
        holds: ArrayLike,
        where: ArrayLike,
        main: ArrayLike,
        explain: Callable[[Any], tuple[str | Difference, Any, Any]],
    ) -> Finding:
        broken = np.greater(where, holds)
        counted = np.logical_and(where, main)
        repeats = np.broadcast(counted, broken).size // counted.size
        count = int(np.count_nonzero(counted)) * repeats
        if not (violations := np.count_nonzero(broken)):
            return Finding(count)
        at = tuple(np.argwhere(broken)[0].tolist())
        message, expected, actual = explain(at)
        subject = f"aircraft {at[1]}" if len(at) > 1 else ""
        event = self.frames[at[0]].event
        violation = Violation(
            event, str(message), subject, expected, actual, times=int(violations), focus=at[1:2]
        )
        if isinstance(message, Difference) and not subject:
            violation = replace(violation, compared=with_value(event, message))
        return Finding(count, violation)


def _widened(tolerance: Tolerance, rounding: float) -> Tolerance:
    """Add the rounding to a tolerance, to the two digits that a message shows."""
    return Tolerance(float(f"{tolerance.absolute + rounding:.2g}")) if rounding else tolerance
