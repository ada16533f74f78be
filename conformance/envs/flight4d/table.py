"""What a candidate did in some episodes, as arrays for the checks to read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from flightspec.conformance.core.trace import Episode, Frame, Trace, Unreadable
from flightspec.conformance.envs.flight4d.probes import ABSENT, STATE_COLUMNS
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array, Rows
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    CLEARANCES,
    DT,
    FEATURE_NAMES,
    N_CLEARANCES,
    N_FEATS,
    N_GLOBALS,
    PARALLEL,
    SPEC,
)
from flightspec.spec import Tolerance

STATE, SEEN, DIRECTION, SINGLE = (
    SPEC.tolerances[name] for name in ("state", "observation", "direction", "single")
)
X, Y, LEVEL, SPEED, HEADING, UX, UY, HOLD, PULSE, T_TARGET, T_EXIT = range(len(STATE_COLUMNS))
NO_CLEARANCE = -1
# Indexed by clearance, with a last entry for NO_CLEARANCE.
_IS_KIND: dict[str, Array] = {
    c.kind: np.array([*(d.kind == c.kind for d in CLEARANCES), False]) for c in CLEARANCES
}
_PER_AIRCRAFT = {key: of["type"] == "array" for key, of in SPEC.info_schema["properties"].items()}
_CHANGES = np.array([*(clearance.change for clearance in CLEARANCES), 0])


def readable_state(frame: Frame, n_flights: int) -> bool:
    state = frame.state
    return isinstance(state, np.ndarray) and state.shape == (n_flights, len(STATE_COLUMNS))


def is_inside(state: Array) -> Array:
    """Which aircraft of one frame's state are strictly inside the box."""
    return np.asarray((np.abs(state[:, [X, Y]]) < AIRSPACE).all(axis=1))


def tracks(state: Array, steps: int) -> Array:
    """Where each aircraft will be on each step from now, as x + iy, if left alone."""
    velocity = (state[:, UX] + 1j * state[:, UY]) * state[:, SPEED]
    positions: Array = (
        state[:, X] + 1j * state[:, Y] + np.arange(steps + 1)[:, None] * DT * velocity
    )
    return positions


def distance_to_edge(x: Array, y: Array, ux: Array, uy: Array) -> Array:
    """Metres along the track until an aircraft inside the box leaves it."""
    with np.errstate(all="ignore"):
        along = [(AIRSPACE - p * np.sign(u)) / np.abs(u) for p, u in ((x, ux), (y, uy))]
    distance: Array = np.minimum(*along)
    return distance


def _distance_to_run(x: Array, y: Array, ux: Array, uy: Array) -> Array:
    """Metres along the track from anywhere to the nearest of four endless lines."""
    with np.errstate(all="ignore"):
        ahead = [
            np.where(np.abs(u) < PARALLEL, np.inf, (side - p) / u)
            for p, u in ((x, ux), (y, uy))
            for side in (-AIRSPACE, AIRSPACE)
        ]
    nearest = np.where(np.greater(ahead, 0), ahead, np.inf).min(axis=0)
    return np.where(nearest < np.inf, nearest, 2 * AIRSPACE)


def _column(name: str) -> "cached_property[Array]":
    def read(table: "FrameTable") -> Array:
        if not table.shows(name):
            raise Unreadable("surface.state")
        return table.state[:, :, STATE_COLUMNS.index(name)]

    return cached_property(read)


def _is_lost(episode: Episode) -> bool | None:
    """Whether some aircraft starts outside the box; None if the state cannot be read."""
    if not all(readable_state(frame, episode.config["n_flights"]) for frame in episode.frames):
        return None
    return not np.abs(episode.frames[0].state[:, :2]).max() <= AIRSPACE + STATE.absolute


def tables_of(traces: Sequence[Trace]) -> Iterator["FrameTable"]:
    """Make a table for each kind of episode, since NumPy's cost is by the call, not the row."""
    kinds = defaultdict(list)
    for trace in traces:
        spelt_out = any(instance.kwargs for instance in trace.made)
        for episode in trace.episodes:
            if spelt_out and not episode.instance.kwargs:
                continue  # it is there to test the defaults, and its twin feeds the other rules
            has_masks = all(frame.mask is not None for frame in episode.frames)
            kinds[episode.config["n_flights"], has_masks, _is_lost(episode)].append(episode)
    return (FrameTable(*episodes) for episodes in kinds.values())


class FrameTable(Rows):
    """Some episodes, one row a frame: the candidate's own account, and what follows from it."""

    def __init__(self, *episodes: Episode) -> None:
        super().__init__(*episodes)
        self._info: dict[str, Array] = {}
        self._has: dict[str, Array] = {}
        self._was_given: dict[str, Array] = {}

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

    def shows(self, column: str) -> bool:
        return bool(self.state[0, 0, STATE_COLUMNS.index(column)] != ABSENT)

    def has(self, key: str) -> Array:
        """Which frames have this key in their info."""
        if key not in self._has:
            self._has[key] = np.array([key in frame.info for frame in self.frames])
        return self._has[key]

    def info(self, key: str) -> Array:
        """Read one key of every info. A reset that lacks it reads as 0, to judge its steps."""
        if key not in self._info:
            shape = (self.n_flights,) * _PER_AIRCRAFT[key]
            zero = np.zeros(shape, bool)
            try:
                values = np.array(
                    [
                        f.info.get(key, zero) if f.action is None else f.info[key]
                        for f in self.frames
                    ]
                )
            except (KeyError, ValueError):
                raise Unreadable("info.schema") from None
            if values.shape[1:] != shape:
                raise Unreadable("info.arrays" if shape else "info.schema")
            if values.dtype.kind not in "biuf":
                raise Unreadable("info.schema")
            self._info[key] = values
        return self._info[key]

    def info_or(self, key: str, otherwise: Array) -> Array:
        """Read one key of every info, or give `otherwise` if it cannot be read."""
        try:
            return self.info(key)
        except Unreadable:
            return otherwise

    @cached_property
    def reward(self) -> Array:
        return np.array([frame.reward for frame in self.frames], dtype=float)

    @cached_property
    def reward_tolerance(self) -> Tolerance:
        single = self.float32 or any(type(f.reward) is np.float32 for f in self.frames)
        return SINGLE if single else STATE

    @cached_property
    def info_tolerance(self) -> Tolerance:
        given = [self.frames[-1].info.get(key) for key in ("dt_exit", "exit_miss")]
        single = self.float32 or any(getattr(v, "dtype", None) == np.float32 for v in given)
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
        length = N_FEATS * self.n_flights + N_GLOBALS
        if any(e.observations.shape[1] != length + e.instance.n_actions for e in self.episodes):
            raise Unreadable("observation.layout")
        return np.concatenate([episode.observations[:, :length] for episode in self.episodes])

    @cached_property
    def masks(self) -> Array:
        return np.concatenate([episode.masks for episode in self.episodes])

    def feature(self, name: str) -> Array:
        return self.features[:, FEATURE_NAMES.index(name) : -N_GLOBALS : N_FEATS]

    def legal(self, clearance: int) -> Array:
        return self.masks[:, 1 + clearance :: N_CLEARANCES]

    @cached_property
    def any_legal(self) -> Array:
        return np.asarray(self.masks[:, 1:].reshape(-1, self.n_flights, N_CLEARANCES).any(axis=2))

    # What it was told

    @cached_property
    def action(self) -> Array:
        return np.array([frame.action or 0 for frame in self.frames])

    @cached_property
    def was_legal(self) -> Array:
        """Whether its own mask allowed the action that led to each frame."""
        legal: Array = self.before(self.masks)[self.row, self.action] | (self.action == 0)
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
        if kind not in self._was_given:
            self._was_given[kind] = _IS_KIND[kind][self.given]
        return self._was_given[kind]

    @cached_property
    def change(self) -> Array:
        """The levels, or speed increments, that each clearance asks for."""
        return _CHANGES[self.given]

    @cached_property
    def received(self) -> Array:
        return self.so_far(self.given != NO_CLEARANCE)

    def _age(self, kind: str) -> Array:
        """Steps since each aircraft's latest clearance of a kind, or infinity."""
        issued_at = self.latest(self.was_given(kind), self.step[:, None])
        return np.where(issued_at > 0, self.step[:, None] - issued_at, np.inf)

    @cached_property
    def pulse(self) -> tuple[Array, Array]:
        """The age of each aircraft's latest pulse, and its sign."""
        return self._age("pulse"), self.latest(self.was_given("pulse"), self.change)

    # What follows

    @cached_property
    def reach(self) -> Array:
        """How far each aircraft is from the centre, along the further axis."""
        reach: Array = np.maximum(np.abs(self.x), np.abs(self.y))
        return reach

    @cached_property
    def lost(self) -> bool:
        """Whether some aircraft starts outside, where the page says nothing of what follows."""
        return not (self.at_reset(self.reach) <= AIRSPACE + STATE.absolute).all()

    @cached_property
    def exited(self) -> Array:
        past = self.distance_left <= 0 if self.lost else self.reach >= AIRSPACE - STATE.absolute
        return self.so_far(past) > 0

    @cached_property
    def exit_noted(self) -> Array:
        """Whether each aircraft has left, and the candidate knows it."""
        if not self.shows("t_exit_actual"):
            return self.exited
        noted: Array = self.exited & ~np.isnan(self.t_exit_actual)
        return noted

    @cached_property
    def holding(self) -> Array:
        if self.shows("hold_left"):
            return self.hold_left > 0
        # Readings differ over the last step, so there the level and the mask decide.
        age, held = self._age("hold"), self.latest(self.was_given("hold"), self.level)
        lingers = (age < self.hold_steps) & (self.level == held) & ~self.any_legal
        holding: Array = (age < self.hold_steps - 1) | lingers
        return holding

    @cached_property
    def pulsing(self) -> Array:
        if self.shows("pulse_left"):
            return self.pulse_left > 0
        pulsing: Array = self.pulse[0] < 2 * self.hold_steps
        return pulsing

    @cached_property
    def busy(self) -> Array:
        busy: Array = self.holding | self.pulsing
        return busy

    @cached_property
    def planned_level(self) -> Array:
        return self.at_reset(self.level)

    @cached_property
    def planned_speed(self) -> Array:
        return self.at_reset(self.speed)

    @cached_property
    def levels_off(self) -> Array:
        off: Array = FORMULA["levels_off"](self.level, self.planned_level)
        return off

    @cached_property
    def along_track(self) -> Array:
        """Metres flown in each step."""
        metres: Array = (self.x - self.before(self.x)) * self.ux + (
            self.y - self.before(self.y)
        ) * self.uy
        return metres

    @cached_property
    def parked(self) -> Array:
        """Whether each aircraft has stopped at or after its exit, as one reading has it."""
        at_edge = np.abs(self.reach - AIRSPACE) <= STATE.absolute
        parked: Array = self.exited & (at_edge | (np.abs(self.along_track) <= STATE.absolute))
        return parked

    @cached_property
    def flown(self) -> Array:
        """The speed at which each step was really flown."""
        return np.where(self.stepped & ~self.parked, self.along_track / DT, self.speed)

    @cached_property
    def distance_left(self) -> Array:
        track = self.x, self.y, self.ux, self.uy
        if not self.lost:
            return distance_to_edge(*track)
        left: Array = self.at_reset(_distance_to_run(*track)) - self.so_far(self.along_track)
        return left

    @cached_property
    def slot(self) -> Array:
        """When each aircraft would leave if left alone."""
        return self.at_reset(self.distance_left / self.speed)

    @cached_property
    def time_left(self) -> Array:
        seconds: Array = self.slot - self.now
        return seconds

    @cached_property
    def late(self) -> Array:
        """What `dt_exit` should be."""
        projected = FORMULA["projected_exit"](self.now, self.distance_left, self.speed)
        late: Array = np.where(self.exited, self.crossing_time, projected) - self.slot
        return late

    @cached_property
    def crossing_time(self) -> Array:
        """When each aircraft left. It means nothing for one that has not."""
        times = FORMULA["projected_exit"](
            self.now - DT, self.before(self.distance_left), self.flown
        )
        return self.latest(self.exited & ~self.before(self.exited), times)
