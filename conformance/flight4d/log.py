"""An episode as arrays, for checks to read: one row a frame, and one column an aircraft."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightspec.conformance.checks.compare import EXACT, Difference, agree, show
from flightspec.conformance.checks.findings import Breach, Finding
from flightspec.conformance.checks.trace import Episode, Frame, Unreadable
from flightspec.conformance.flight4d.pairs import Pairs, distance_to_edge
from flightspec.conformance.flight4d.probes import STATE_COLUMNS
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    CLEARANCES,
    DT,
    FEATURE_NAMES,
    N_CLEARANCES,
    N_FEATS,
    N_GLOBALS,
    SPEC,
)
from flightspec.spec import Tolerance

Array = NDArray[Any]
FORMULA = {name: formula.on_arrays for name, formula in SPEC.formulas.items()}
STATE, SEEN, DIRECTION, SINGLE = (
    SPEC.tolerances[name] for name in ("state", "observation", "direction", "single")
)
NO_CLEARANCE = -1
# Indexed by clearance, with a last entry for NO_CLEARANCE.
_KINDS = np.array([*(clearance.kind for clearance in CLEARANCES), "none"])
_CHANGES = np.array([*(clearance.change for clearance in CLEARANCES), 0])


def before(values: Array) -> Array:
    """Each frame's previous row. The reset stands for its own."""
    return np.concatenate([values[:1], values[:-1]])


def readable_state(frame: Frame, n_flights: int) -> bool:
    state = frame.state
    return isinstance(state, np.ndarray) and state.shape == (n_flights, len(STATE_COLUMNS))


def _column(name: str) -> "cached_property[Array]":
    return cached_property(lambda log: log.state[:, :, STATE_COLUMNS.index(name)])


class Log:
    """Everything here is the candidate's own account, or follows from it."""

    def __init__(self, episode: Episode) -> None:
        self.episode, self.frames, self.config = episode, episode.frames, episode.config
        self.n_flights: int = self.config["n_flights"]
        self.hold_steps: int = self.config["hold_steps"]
        self.step = np.arange(len(self.frames))
        self.stepped = (self.step > 0)[:, None]
        self.now = FORMULA["seconds"](self.step)[:, None]
        self._info: dict[str, Array] = {}

    # What it returned

    @cached_property
    def state(self) -> Array:
        if not all(readable_state(frame, self.n_flights) for frame in self.frames):
            raise Unreadable("surface.state")
        return np.array([frame.state for frame in self.frames], dtype=float)

    x, y, level, speed = _column("x"), _column("y"), _column("level"), _column("speed")
    heading, ux, uy = _column("heading"), _column("ux"), _column("uy")
    hold_left, pulse_left = _column("hold_left"), _column("pulse_left")
    t_target, t_exit_actual = _column("t_target"), _column("t_exit_actual")

    def info(self, key: str) -> Array:
        if key not in self._info:
            try:
                values = np.array([frame.info[key] for frame in self.frames])
            except (KeyError, ValueError):
                raise Unreadable("info.schema") from None
            per_aircraft = SPEC.file("info.schema.json")["properties"][key]["type"] == "array"
            if values.shape[1:] != (self.n_flights,) * per_aircraft:
                raise Unreadable("info.arrays" if per_aircraft else "info.schema")
            if values.dtype.kind not in "biuf":
                raise Unreadable("info.schema")
            self._info[key] = values
        return self._info[key]

    @cached_property
    def reward(self) -> Array:
        return np.array([frame.reward for frame in self.frames], dtype=float)

    @cached_property
    def reward_tolerance(self) -> Tolerance:
        return SINGLE if isinstance(self.frames[-1].reward, np.float32) else STATE

    @cached_property
    def info_tolerance(self) -> Tolerance:
        single = np.float32 in (self.info("dt_exit").dtype, self.info("exit_miss").dtype)
        return SINGLE if single else STATE

    @cached_property
    def terminated(self) -> Array:
        return np.array([frame.terminated for frame in self.frames])

    @cached_property
    def truncated(self) -> Array:
        return np.array([frame.truncated for frame in self.frames])

    @cached_property
    def features(self) -> Array:
        """The observation, short of the mask."""
        seen, length = self.episode.observations, N_FEATS * self.n_flights + N_GLOBALS
        if seen.shape[1] != length + self.episode.instance.n_actions:
            raise Unreadable("observation.layout")
        return seen[:, :length]

    def feature(self, name: str) -> Array:
        return self.features[:, FEATURE_NAMES.index(name) : -N_GLOBALS : N_FEATS]

    def legal(self, clearance: int) -> Array:
        return self.episode.masks[:, 1 + clearance :: N_CLEARANCES]

    # What it was told

    @cached_property
    def action(self) -> Array:
        return np.array([0, *self.episode.actions])

    @cached_property
    def was_legal(self) -> Array:
        """Whether its own mask allowed the action that led to each frame."""
        legal: Array = before(self.episode.masks)[self.step, self.action] | (self.action == 0)
        return legal

    @cached_property
    def issued(self) -> Array:
        issued: Array = self.was_legal & (self.action != 0)
        return issued

    @cached_property
    def given(self) -> Array:
        """The clearance that each aircraft received on each step, or NO_CLEARANCE."""
        aircraft, clearance = np.divmod(self.action - 1, N_CLEARANCES)
        given = np.full((len(self.frames), self.n_flights), NO_CLEARANCE)
        given[self.issued, aircraft[self.issued]] = clearance[self.issued]
        return given

    def was_given(self, kind: str) -> Array:
        of_kind: Array = (kind == _KINDS)[self.given]
        return of_kind

    @cached_property
    def change(self) -> Array:
        """The levels, or speed increments, that each clearance asks for."""
        return _CHANGES[self.given]

    @cached_property
    def received(self) -> Array:
        return np.cumsum(self.given != NO_CLEARANCE, axis=0)

    @cached_property
    def pulse(self) -> tuple[Array, Array]:
        """Steps since each aircraft's latest pulse was issued (infinite if none), and its sign."""
        issued_at = np.maximum.accumulate(self.was_given("pulse") * self.step[:, None])
        age = np.where(issued_at > 0, self.step[:, None] - issued_at, np.inf)
        return age, np.take_along_axis(self.change, issued_at, axis=0)

    # What follows

    @cached_property
    def reach(self) -> Array:
        """How far each aircraft is from the centre, along the further axis."""
        reach: Array = np.maximum(np.abs(self.x), np.abs(self.y))
        return reach

    @cached_property
    def lost(self) -> bool:
        """Whether some aircraft starts outside, where the page says nothing of what follows."""
        return not (self.reach[0] <= AIRSPACE + STATE.absolute).all()

    @cached_property
    def exited(self) -> Array:
        return np.logical_or.accumulate(self.stepped & (self.reach >= AIRSPACE - STATE.absolute))

    @cached_property
    def busy(self) -> Array:
        busy: Array = (self.hold_left > 0) | (self.pulse_left > 0)
        return busy

    @cached_property
    def levels_off(self) -> Array:
        off: Array = FORMULA["levels_off"](self.level, self.level[0])
        return off

    @cached_property
    def along_track(self) -> Array:
        """Metres flown in each step."""
        metres: Array = (self.x - before(self.x)) * self.ux + (self.y - before(self.y)) * self.uy
        return metres

    @cached_property
    def parked(self) -> Array:
        """Stopped at or after its exit, which one reading of the page does."""
        at_edge = np.abs(self.reach - AIRSPACE) <= STATE.absolute
        parked: Array = self.exited & (at_edge | (np.abs(self.along_track) <= STATE.absolute))
        return parked

    @cached_property
    def flown(self) -> Array:
        """The speed at which each step was really flown."""
        return np.where(self.stepped & ~self.parked, self.along_track / DT, self.speed)

    @cached_property
    def distance_left(self) -> Array:
        return distance_to_edge(self.x, self.y, self.ux, self.uy)

    @cached_property
    def slot(self) -> Array:
        """When each aircraft would leave if left alone."""
        slot: Array = self.distance_left[0] / self.speed[0]
        return slot

    @cached_property
    def crossing_time(self) -> Array:
        """When each aircraft left. It means nothing for one that has not."""
        times = FORMULA["projected_exit"](self.now - DT, before(self.distance_left), self.flown)
        crossing: Array = times[self.exited.argmax(axis=0), np.arange(self.n_flights)]
        return crossing

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self)

    # Findings

    def require(self, holds: ArrayLike, where: ArrayLike, explain: Callable[[Any], str]) -> Finding:
        """`holds` is true wherever `where` is. `explain` gets the index of the first that is not."""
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
            return str(Difference(what, actual[at], wanted, tolerance)), wanted, actual[at]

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
        count, breaches = np.count_nonzero(kept), np.count_nonzero(broken)
        if not breaches:
            return Finding(int(count))
        at = tuple(np.argwhere(broken)[0].tolist())
        message, expected, actual = explain(at)
        subject = f"aircraft {at[1]}" if len(at) > 1 else ""
        breach = Breach(self.frames[at[0]].event, message, subject, expected, actual)
        return Finding(int(count + breaches), breach)
