"""One episode's state, and how far each aircraft is from its plan."""

from math import isnan
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from gymnasium.error import ResetNeeded

from flightspec.reference.flight4d.constants import AIRSPACE, DALT, FORMULA, formula_taking
from flightspec.reference.flight4d.flight import distance_to_run
from flightspec.reference.flight4d.simulator import CollisionCourseSimulator

T = TypeVar("T")
levels_off = formula_taking("levels_off", "DALT")


class Settings(Protocol):
    """The environment's attributes that a step reads afresh, since a user may assign them."""

    hold_steps: int
    DALT: int
    DVEL: int
    vel_min: int
    vel_max: int
    D_SEP: float
    ALT_MIN_SEP: int
    COLLISION_RADIUS: float


class Sector:
    """The aircraft under control. Each array has one entry an aircraft."""

    def __init__(self, sim: CollisionCourseSimulator) -> None:
        flights, count = sim.flights, len(sim.flights)
        self.sim = sim

        # The plan: a level, a speed, the metres to the boundary, and the time due there.
        self.alt0 = np.array([flight.altitude for flight in flights], float)
        self.v0 = np.array([flight.velocity for flight in flights], float)
        self.s_total = np.array([distance_to_run(flight, AIRSPACE) for flight in flights], float)
        self.t_target = self.s_total / self.v0

        # Progress. The exit time is NaN until the aircraft has left.
        self.step_idx = 0
        self.s_flown = np.zeros(count)
        self.t_exit_actual = np.full(count, np.nan)

        # Manoeuvres under way.
        self.hold_left = np.zeros(count, int)
        self.pulse_left = np.zeros(count, int)
        self.pulse_direction = np.zeros(count, int)

        # Counts.
        self.n_clearances = 0
        self.n_invalids = 0
        self.per_aircraft_clearances = np.zeros(count, int)
        self.touched = np.zeros(count, bool)
        self.congestion_events = 0  # even if the scenario starts congested
        self.congestion_total = 0
        self.collided = False

    @property
    def now(self) -> float:
        """Seconds since the reset."""
        return float(FORMULA["seconds"](self.step_idx))

    @property
    def aircraft_involved(self) -> int:
        """How many aircraft have received a clearance."""
        return sum(self.touched.tolist())

    def distances_left(self) -> list[float]:
        """The metres that each aircraft has yet to fly to the boundary; negative beyond it."""
        metres: list[float] = (self.s_total - self.s_flown).tolist()
        return metres


def exit_deviations(sector: Sector, level_height: float = DALT) -> tuple[list[float], list[float]]:
    """Each aircraft's seconds late and levels off. Only the first is frozen by the exit."""
    now, late, off = sector.now, [], []
    t_exit, t_target = sector.t_exit_actual.tolist(), sector.t_target.tolist()
    distance_left, planned_level = sector.distances_left(), sector.alt0.tolist()
    for i, flight in enumerate(sector.sim.flights):
        if isnan(t_exit[i]):
            to_fly = distance_left[i] if distance_left[i] > 0.0 else 0.0
            t_exit[i] = FORMULA["projected_exit"](now, to_fly, flight.velocity)
        late.append(t_exit[i] - t_target[i])
        off.append(levels_off(flight.altitude, planned_level[i], level_height))
    return late, off


class OfSector(Generic[T]):
    """An attribute of the environment that its sector holds, under `field` or the same name."""

    def __init__(self, field: str | None = None) -> None:
        self.field = field or ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.field = name, self.field or name

    def __get__(self, env: Any, owner: type | None = None) -> T:
        value: T
        try:
            value = getattr(env.sector, self.field)
        except (AttributeError, ResetNeeded):
            if env is None or self.name not in vars(env):
                raise AttributeError(f"{self.name} exists only after the first reset()") from None
            value = vars(env)[self.name]
        return value

    def __set__(self, env: Any, value: T) -> None:
        try:
            old = getattr(env.sector, self.field)
        except ResetNeeded:  # a subclass's constructor may set a placeholder, such as sim = None
            vars(env)[self.name] = value
        else:
            new = np.asarray(value, old.dtype) if isinstance(old, np.ndarray) else value
            setattr(env.sector, self.field, new)
