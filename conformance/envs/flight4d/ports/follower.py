"""Infer a hidden state: fly the reference beside the candidate, for as long as they agree.

The observation shows each aircraft's motion, but a feature can be wrong while the state is right.
So when a feature differs, a second output is asked. If that bears the reference out, the feature
is to blame and the flight goes on. If not, the two have diverged: the frame gets the state that the
outputs show, for the rules of dynamics to name the mistake, and no later frame gets any.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from flightspec.conformance.core.trace import Frame
from flightspec.conformance.envs.flight4d.ports import observed
from flightspec.conformance.envs.flight4d.ports.observed import (
    EVERY_QUANTITY,
    HIGH,
    QUANTITIES,
    SAME_START,
    per_aircraft,
)
from flightspec.conformance.envs.flight4d.rollout import Simulation, Start
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.conformance.envs.flight4d.table import (
    HOLD,
    LEVEL,
    PULSE,
    SPEED,
    T_EXIT,
    T_TARGET,
    UX,
    UY,
    X,
    Y,
    is_inside,
)
from flightspec.reference.flight4d.actions import IDLE, split_action
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    CLEARANCES,
    DT,
    DVEL,
    FEATURE_NAMES,
    N_CLEARANCES,
    N_FEATS,
    SPEC,
    VEL_MAX,
    VEL_MIN,
)
from flightspec.reference.flight4d.mask import legal_clearances
from flightspec.reference.flight4d.observation import worst_conflicts
from flightspec.reference.flight4d.sector import exit_deviations

COUNTER, SEVERITY, T_CONFLICT, ACTIVE = map(
    FEATURE_NAMES.index, ("hold_left", "severity", "t_conflict", "active")
)
# These decide only who is blamed. What stays within them is still judged, by a rule of the output.
SAME_FEATURE = 2e-6
SAME_SECONDS = {"float64": 1e-4, "float32": 1e-2}
SAME_COUNT = 0.01
FLOAT32_STEPS = 50  # over this many, float32's positions may drift by SAME_START again


class _Blame(IntEnum):
    """What a difference in one aircraft is put down to. Of several, the last listed counts."""

    FEATURE = 0
    """Its state is the reference's."""
    POSITION = 1
    """Its position or that feature: nothing else in the frame depends on it."""
    DYNAMICS = 2
    OUTSIDE = 3
    """Its flight outside the box, of which the page says nothing and little is in view."""


@dataclass(frozen=True)
class ObservedQuirks:
    """How far a candidate's outputs can be taken at their word, as its first episodes showed."""

    trusted: frozenset[str] = EVERY_QUANTITY
    """The quantities whose features are encoded as the original's are."""
    trusted_at_reset: frozenset[str] = EVERY_QUANTITY
    counts_down: bool = False
    """Whether the feature `hold_left` gives the steps that a manoeuvre has left."""
    long_holds: bool = False
    """Whether a hold is seen for all of `hold_steps`, as the page has it."""


class Divergence(NamedTuple):
    """The state that a frame's outputs show, and the rules that may judge the frame by it."""

    state: Array
    rules: tuple[str, ...]


def busy_in(mask: Array) -> Array:
    """Which aircraft have no legal clearance."""
    return np.asarray(~mask[1:].reshape(-1, N_CLEARANCES).any(axis=1))


def count_in(features: Array, hold_steps: int) -> Array:
    """The steps that each aircraft's manoeuvre has left, by the original's encoding."""
    encode = SPEC.formulas["feature_hold_left"].on_numbers
    none, one = encode(0, 0, hold_steps), encode(1, 0, hold_steps)
    count: Array = (features[:, COUNTER] - none) / (one - none)
    return count


class Follower:
    """The reference's state in one episode, and whether the candidate's outputs bear it out."""

    def __init__(
        self, start: Start, config: dict[str, int], quirks: ObservedQuirks, precision: str
    ) -> None:
        self.hold_steps, self.max_steps = config["hold_steps"], config["max_steps"]
        self.n_flights, self.quirks, self.precision = len(start.flights), quirks, precision
        self.simulation = Simulation(start, self.hold_steps, quirks.long_holds)
        self.sector = self.simulation.sector
        self.start = self.state = self._before = self.simulation.state()
        self.unwitnessed = False
        """Whether it has had to guess at a speed, which no output could show."""
        self._trusted = np.array([name in quirks.trusted for name in QUANTITIES.tolist()])
        self._past_a_rail: list[int] = []
        self._counter = np.full(self.n_flights, HOLD)
        """The column of each aircraft's latest manoeuvre."""

    def step(self, action: int, mask: Array | None) -> bool:
        """Take the action if the candidate's `mask` allowed it, so that a tie may fall either way.

        False if it allowed what no state does, since nothing says what it then flew.
        """
        legal = action != IDLE and bool((self.simulation.mask() if mask is None else mask)[action])
        if legal:
            aircraft, number = split_action(action)
            if not self._is_possible(aircraft, number):
                return False
            self._counter[aircraft] = PULSE if CLEARANCES[number].kind == "pulse" else HOLD
        self.simulation.step(action, legal)
        self._before, self.state = self.state, self.simulation.state()
        self._past_a_rail = list(self._pulsing_past_a_rail())
        self.unwitnessed = self.unwitnessed or any(map(self._has_left, self._past_a_rail))
        return True

    def _is_possible(self, aircraft: int, number: int) -> bool:
        row, settings = self.state[aircraft], self.simulation.settings
        legal = legal_clearances(row[LEVEL], row[SPEED], True, True, settings)
        return bool(legal[number]) and not (row[HOLD] or row[PULSE])

    def _pulsing_past_a_rail(self) -> Iterator[int]:
        """The aircraft in a second half that asks for a speed which the feature would clip."""
        sector = self.sector
        for aircraft, left in enumerate(sector.pulse_left.tolist()):
            if 0 < left <= self.hold_steps:
                second = sector.v0[aircraft] - sector.pulse_direction[aircraft] * DVEL
                if not VEL_MIN <= second <= VEL_MAX:
                    yield aircraft

    def _has_left(self, aircraft: int) -> bool:
        return not np.isnan(self.state[aircraft, T_EXIT])

    def divergence_at_reset(self, frame: Frame) -> Divergence | None:
        """Find a wrong slot, which makes an aircraft late before it has moved."""
        late = per_aircraft(frame, "dt_exit", self.n_flights)
        wrong = (np.abs(late) > SAME_SECONDS["float32"]) & (np.abs(late) < DT)
        if not np.count_nonzero(wrong) or not is_inside(self.state).all():
            return None
        state = self.state.copy()
        state[wrong, T_TARGET] -= late[wrong]
        return Divergence(state, ("scenario.exit-slot",))

    def divergence(self, frame: Frame, earlier: Frame, features: Array) -> Divergence | None:
        """Compare the frame of the latest step with the state. None if it bears the state out."""
        state, seen = self.state, observed.motion_in(features)
        off = (np.abs(seen - observed.motion_of(state)) > self._tolerance) & self._trusted
        count = count_in(features, self.hold_steps)
        miscounted = np.abs(count - state[:, HOLD] - state[:, PULSE]) > SAME_COUNT
        in_doubt = np.count_nonzero(off) or np.count_nonzero(miscounted) or self._past_a_rail
        if not in_doubt or self._is_stale(frame, earlier):
            return None

        suspects = off.any(axis=1) | miscounted
        suspects[self._past_a_rail] = True
        shown, blame = state.copy(), _Blame.FEATURE
        evidence = _Evidence(self, frame, earlier, features)
        for aircraft in np.flatnonzero(suspects).tolist():
            if features[aircraft, ACTIVE] == HIGH or not self._has_left(aircraft):
                wrong = set(QUANTITIES[off[aircraft]].tolist())
                blame = max(blame, self._correct(shown[aircraft], aircraft, wrong, evidence))
        if blame == _Blame.FEATURE:
            return None
        sure = blame == _Blame.DYNAMICS and not self.unwitnessed
        return Divergence(shown, ("dynamics.*",) if sure else ("dynamics.lockstep",))

    @property
    def _tolerance(self) -> float:
        if self.precision == "float64":
            return SAME_FEATURE
        return SAME_START * (1 + self.sector.step_idx / FLOAT32_STEPS)

    def _is_stale(self, frame: Frame, earlier: Frame) -> bool:
        """Whether the observation's clock has not moved, so that it says nothing of this step."""
        clock = N_FEATS * self.n_flights
        return bool(np.ravel(frame.observation)[clock] == np.ravel(earlier.observation)[clock])

    def _correct(self, row: Array, aircraft: int, wrong: set[str], evidence: "_Evidence") -> _Blame:
        """Write into `row` what the outputs show of one aircraft."""
        seen, left = evidence.decoded[aircraft], self._has_left(aircraft)
        in_view, on_time = self._axes_in_view(aircraft, seen), evidence.on_time[aircraft]
        if "level" in wrong and not evidence.confirms_level(aircraft):
            row[LEVEL] = seen[LEVEL]
        if "heading" in wrong and "position" in wrong:
            row[[UX, UY]] = seen[[UX, UY]] / np.hypot(seen[UX], seen[UY])
        if "speed" in wrong and ("position" in wrong or not (in_view if left else on_time)):
            row[SPEED] = seen[SPEED]
        elif aircraft in self._past_a_rail and not (in_view or left or on_time):
            row[SPEED] = evidence.speed_by_lateness(aircraft)
        changed = not np.array_equal(row, self.state[aircraft], equal_nan=True)

        if "position" in wrong:
            alone = on_time and not (changed or left)
            borne_out = evidence.conflict_agrees(aircraft) if alone else False
            if borne_out:
                return _Blame.FEATURE
            self._place(row, aircraft, seen, in_view)
            if borne_out is None:
                return _Blame.POSITION
            changed = True
        if not self._correct_counter(row, aircraft, evidence, changed) and not changed:
            return _Blame.FEATURE
        return _Blame.OUTSIDE if left and wrong & {"position", "speed"} else _Blame.DYNAMICS

    def _axes_in_view(self, aircraft: int, seen: Array) -> list[int]:
        if "position" not in self.quirks.trusted:
            return []
        return [axis for axis in (X, Y) if abs(seen[axis]) < AIRSPACE]

    def _place(self, row: Array, aircraft: int, seen: Array, in_view: list[int]) -> None:
        """Move the aircraft to where it is seen: exactly, if a whole speed explains that."""
        was, direction = self._before[aircraft, [X, Y]], row[[UX, UY]]
        step, along = (seen[[X, Y]] - was)[in_view], direction[in_view]
        if along @ along > 0:
            flown = float(step @ along / (along @ along)) / DT
            for speed in (row[SPEED], round(flown), round(flown, 1), flown):
                if (np.abs(step - speed * DT * along) <= self._tolerance * AIRSPACE).all():
                    row[[X, Y]] = was + speed * DT * direction
                    if row[PULSE] and _past_one_rail(speed, row[SPEED]):
                        row[SPEED] = speed
                    if len(in_view) == 2 or self._has_left(aircraft):
                        return
        row[[X, Y]] = seen[[X, Y]]

    def _correct_counter(
        self, row: Array, aircraft: int, evidence: "_Evidence", moved_otherwise: bool
    ) -> bool:
        """Write into `row` the counter that the outputs show, and say whether that changed it.

        The mask says whether a manoeuvre is under way, and the feature may say for how long.
        """
        if evidence.busy is None:
            return False
        busy, due = bool(evidence.busy[aircraft]), row[HOLD] + row[PULSE]
        count = evidence.count[aircraft]
        if self.quirks.counts_down and abs(count - count.round()) <= SAME_COUNT:
            left = count.round() if busy == (count > SAME_COUNT) else due
        elif (moved_otherwise or busy == (count > SAME_COUNT)) and not self._has_left(aircraft):
            left = due if busy == (due > 0) else busy
        else:
            return False
        row[self._counter[aircraft]] = left
        return bool(left != due)


def _past_one_rail(flown: float, shown: float) -> bool:
    """Whether the feature would be clipped alike at both speeds."""
    return max(flown, shown) <= VEL_MIN or min(flown, shown) >= VEL_MAX


class _Evidence:
    """The second opinions that one frame offers."""

    def __init__(self, follower: Follower, frame: Frame, earlier: Frame, features: Array) -> None:
        self.follower, self.frames, self.features = follower, (earlier, frame), features
        self.decoded = observed.state_from_observation(features)
        self.count = count_in(features, follower.hold_steps)
        self.busy = None if frame.mask is None else busy_in(frame.mask)
        self.late = per_aircraft(frame, "dt_exit", follower.n_flights)
        due = exit_deviations(follower.sector)[0]
        self.on_time = np.abs(self.late - due) <= SAME_SECONDS[follower.precision]

    def speed_by_lateness(self, aircraft: int) -> float:
        """The whole speed past the rail that explains its `dt_exit`, or else the reference's."""
        follower = self.follower
        sector, due = follower.sector, float(follower.state[aircraft, SPEED])
        seconds = self.late[aircraft] + sector.t_target[aircraft] - (sector.now - DT)
        speed = (sector.distances_left()[aircraft] + due * DT) / seconds if seconds > 0 else due
        whole = abs(speed - round(speed)) <= SAME_COUNT
        return round(speed) if whole and _past_one_rail(speed, due) else due

    def confirms_level(self, aircraft: int) -> bool:
        """Whether `d_alt_exit` has the reference's level, and had it a step ago too."""
        follower = self.follower
        levels = [state[aircraft, LEVEL] for state in (follower._before, follower.state)]
        due = FORMULA["levels_off"](np.array(levels), follower.sector.alt0[aircraft])
        told = [per_aircraft(f, "d_alt_exit", follower.n_flights)[aircraft] for f in self.frames]
        return bool(np.allclose(told, due, atol=SAME_COUNT))

    def conflict_agrees(self, aircraft: int) -> bool | None:
        """Whether its worst conflict, which depends on its position, is the reference's.

        None if neither has one.
        """
        follower = self.follower
        look_ahead = FORMULA["look_ahead"](follower.sector.step_idx, follower.max_steps)
        conflicts = follower.sector.sim.predict_conflicts(look_ahead) if look_ahead > 0 else []
        worst, near = (
            v[aircraft] for v in worst_conflicts(conflicts, look_ahead, follower.n_flights)
        )
        due = FORMULA["feature_severity"](worst), FORMULA["feature_t_conflict"](near)
        seen = self.features[aircraft, [SEVERITY, T_CONFLICT]]
        if not np.allclose(seen, due, rtol=0, atol=follower._tolerance * 10):
            return False
        return True if worst else None
