"""One episode's state, and the phases of a step."""

from dataclasses import dataclass

import numpy as np

from flightspec.reference.flight4d.conflicts import pairs_within
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    ALT_MIN_SEP,
    COLLISION_RADIUS,
    D_SEP,
    DALT,
    DVEL,
    FORMULA,
    TICK,
    Clearance,
)
from flightspec.reference.flight4d.flight import Flight, distance_to_run
from flightspec.reference.flight4d.simulator import CollisionCourseSimulator

projected_exit = FORMULA["projected_exit"]
levels_off = FORMULA["levels_off"]
seconds = FORMULA["seconds"]


@dataclass(slots=True)
class Strip:
    """What the controller notes about one aircraft: its plan, and its progress."""

    planned_level: float
    planned_speed: float
    distance_left: float
    exited: bool = False
    received: int = 0
    pulse_direction: int = 0


class Sector:
    """The aircraft under control. The four arrays are part of the environment's surface."""

    def __init__(self, sim: CollisionCourseSimulator) -> None:
        self.sim = sim
        self.strips = [
            Strip(flight.altitude, flight.velocity, distance_to_run(flight, AIRSPACE))
            for flight in sim.flights
        ]
        self.t_target = np.array([s.distance_left / s.planned_speed for s in self.strips])
        self.t_exit_actual = np.full(len(self.strips), np.nan)
        self.hold_left = np.zeros(len(self.strips), dtype=int)
        self.pulse_left = np.zeros(len(self.strips), dtype=int)
        self.step_idx = 0
        self.n_clearances = 0
        self.n_invalids = 0
        self.congestion_events = 0  # even if the scenario starts congested
        self.congestion_total = 0
        self.aircraft_involved = 0
        self.collided = False

    @property
    def now(self) -> float:
        return float(seconds(self.step_idx))


def issue(sector: Sector, aircraft: int, clearance: Clearance, hold_steps: int) -> None:
    """Count a legal clearance, and apply it at once."""
    flight, strip = sector.sim.flights[aircraft], sector.strips[aircraft]
    sector.n_clearances += 1
    sector.aircraft_involved += strip.received == 0
    strip.received += 1
    if clearance.kind == "level":
        flight.change_altitude(clearance.change * DALT)
    elif clearance.kind == "hold":
        flight.change_altitude(clearance.change * DALT)
        sector.hold_left[aircraft] = FORMULA["hold_counter"](hold_steps)
    elif clearance.kind == "pulse":
        flight.change_velocity(clearance.change * DVEL)
        strip.pulse_direction = clearance.change
        sector.pulse_left[aircraft] = FORMULA["pulse_counter"](hold_steps)
    else:
        back_to_plan(flight, strip)


def advance(sector: Sector, hold_steps: int) -> None:
    """Fly one step. Counters tick after any clearance, so a new hold is already one step old."""
    tick_holds(sector)
    tick_pulses(sector, hold_steps)
    move(sector)
    watch_separation(sector)


def tick_holds(sector: Sector) -> None:
    for aircraft, left in enumerate(sector.hold_left.tolist()):
        if left:
            sector.hold_left[aircraft] = left = left - 1
            if left == 0:
                back_to_plan(sector.sim.flights[aircraft], sector.strips[aircraft])


def tick_pulses(sector: Sector, hold_steps: int) -> None:
    for aircraft, left in enumerate(sector.pulse_left.tolist()):
        if left:
            sector.pulse_left[aircraft] = left = left - 1
            flight, strip = sector.sim.flights[aircraft], sector.strips[aircraft]
            if left == hold_steps:
                other_side = strip.planned_speed - strip.pulse_direction * DVEL
                flight.change_velocity(other_side - flight.velocity)
            elif left == 0:
                back_to_plan(flight, strip)


def back_to_plan(flight: Flight, strip: Strip) -> None:
    """Restore both level and speed, so the end of a pulse undoes a permanent climb too."""
    flight.altitude, flight.velocity = strip.planned_level, strip.planned_speed


def move(sector: Sector) -> None:
    """Advance every aircraft, and record the time of each that has now left."""
    sector.sim.advance_clock()
    sector.step_idx += 1
    for aircraft, flight in enumerate(sector.sim.flights):
        strip = sector.strips[aircraft]
        strip.distance_left -= flight.velocity * TICK
        if strip.distance_left <= 0.0 and not strip.exited:
            strip.exited = True
            sector.t_exit_actual[aircraft] = FORMULA["crossing_time"](
                sector.now, -strip.distance_left, flight.velocity
            )


def watch_separation(sector: Sector) -> None:
    """Count the congested pairs, inside the box or not, and see whether any has collided."""
    congested = pairs_within(sector.sim.flights, D_SEP, ALT_MIN_SEP)
    sector.congestion_events = len(congested)
    sector.congestion_total += len(congested)
    if congested and pairs_within(sector.sim.flights, COLLISION_RADIUS, DALT):
        sector.collided = True


def exit_deviations(sector: Sector) -> tuple[list[float], list[float]]:
    """Each aircraft's seconds late and levels off. Only the first is frozen by the exit."""
    now, late, off = sector.now, [], []
    t_target, t_exit = sector.t_target.tolist(), sector.t_exit_actual.tolist()
    for i, flight in enumerate(sector.sim.flights):
        strip = sector.strips[i]
        if not strip.exited:
            t_exit[i] = projected_exit(now, strip.distance_left, flight.velocity)
        late.append(t_exit[i] - t_target[i])
        off.append(levels_off(flight.altitude, strip.planned_level))
    return late, off
