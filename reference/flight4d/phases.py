"""The phases of a step: a clearance, the counters, the motion and the separation."""

from math import isnan

import numpy as np

from flightspec.reference.flight4d.conflicts import pairs_within
from flightspec.reference.flight4d.constants import DT, FORMULA, Clearance
from flightspec.reference.flight4d.sector import Sector, Settings


def issue(sector: Sector, aircraft: int, clearance: Clearance, settings: Settings) -> None:
    """Count a legal clearance, and apply it at once."""
    flight = sector.sim.flights[aircraft]
    sector.n_clearances += 1
    sector.per_aircraft_clearances[aircraft] += 1
    sector.touched[aircraft] = True
    if clearance.kind == "level":
        flight.change_altitude(clearance.change * settings.DALT)
    elif clearance.kind == "hold":
        flight.change_altitude(clearance.change * settings.DALT)
        sector.hold_left[aircraft] = FORMULA["hold_counter"](settings.hold_steps)
    elif clearance.kind == "pulse":
        flight.change_velocity(clearance.change * settings.DVEL)
        sector.pulse_direction[aircraft] = clearance.change
        sector.pulse_left[aircraft] = FORMULA["pulse_counter"](settings.hold_steps)
    else:
        back_to_plan(sector, aircraft)


def advance(sector: Sector, settings: Settings) -> None:
    """Fly one step. Counters tick after any clearance, so a new hold is already one step old."""
    tick_holds(sector)
    tick_pulses(sector, settings)
    move(sector)
    watch_separation(sector, settings)


def tick_holds(sector: Sector) -> None:
    """Count each hold down. At 0 it is over."""
    for aircraft, left in enumerate(sector.hold_left.tolist()):
        if left > 0:
            sector.hold_left[aircraft] = left = left - 1
            if left == 0:
                back_to_plan(sector, aircraft)


def tick_pulses(sector: Sector, settings: Settings) -> None:
    """Count each pulse down. Halfway it swings to the other side of the plan; at 0 it is over."""
    for aircraft, left in enumerate(sector.pulse_left.tolist()):
        if left > 0:
            sector.pulse_left[aircraft] = left = left - 1
            if left == settings.hold_steps:
                flight = sector.sim.flights[aircraft]
                swing = sector.pulse_direction.item(aircraft) * settings.DVEL
                flight.change_velocity(sector.v0.item(aircraft) - swing - flight.velocity)
            elif left == 0:
                back_to_plan(sector, aircraft)


def back_to_plan(sector: Sector, aircraft: int) -> None:
    """Restore both level and speed, so the end of a pulse undoes a permanent climb too."""
    flight = sector.sim.flights[aircraft]
    flight.altitude, flight.velocity = sector.alt0.item(aircraft), sector.v0.item(aircraft)


def move(sector: Sector) -> None:
    """Advance every aircraft, and record the time of each that has now left."""
    sector.sim.advance_clock()
    sector.step_idx += 1
    flights = sector.sim.flights
    sector.s_flown += np.array([flight.velocity * DT for flight in flights], float)
    for aircraft, left in enumerate(sector.distances_left()):
        if left <= 0.0 and isnan(sector.t_exit_actual[aircraft]):
            sector.t_exit_actual[aircraft] = FORMULA["crossing_time"](
                sector.now, -left, flights[aircraft].velocity
            )


def watch_separation(sector: Sector, settings: Settings) -> None:
    """Count the congested pairs, inside the box or not, and see whether any pair has collided."""
    flights = sector.sim.flights
    sector.congestion_events = len(pairs_within(flights, settings.D_SEP, settings.ALT_MIN_SEP))
    sector.congestion_total += sector.congestion_events
    sector.collided = bool(pairs_within(flights, settings.COLLISION_RADIUS, settings.DALT))
