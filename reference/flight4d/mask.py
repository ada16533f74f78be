"""Which clearances are legal."""

from flightspec.reference.flight4d.constants import (
    ALT_MAX,
    ALT_MIN,
    CLEARANCES,
    DALT,
    DVEL,
    FORMULA,
    SLOT_SLACK,
    VEL_MAX,
    VEL_MIN,
)
from flightspec.reference.flight4d.flight import Flight
from flightspec.reference.flight4d.sector import Sector, Strip

NOTHING = [False] * len(CLEARANCES)


def legal_actions(sector: Sector, hold_steps: int) -> list[bool]:
    """The whole mask. Idling is always legal, and an aircraft in a manoeuvre takes nothing."""
    now, pulse_seconds = sector.now, FORMULA["pulse_seconds"](hold_steps)
    holds, pulses = sector.hold_left.tolist(), sector.pulse_left.tolist()
    mask = [True]
    for i, t_target in enumerate(sector.t_target.tolist()):
        if holds[i] or pulses[i]:
            mask += NOTHING
        else:
            flight, strip = sector.sim.flights[i], sector.strips[i]
            may_pulse = _slot_allows_pulse(flight, strip, t_target - now, pulse_seconds)
            mask += _legal_clearances(flight, strip, may_pulse)
    return mask


def _legal_clearances(flight: Flight, strip: Strip, may_pulse: bool) -> list[bool]:
    level, speed, legal = flight.altitude, flight.velocity, []
    for clearance in CLEARANCES:
        if clearance.kind == "pulse":
            legal.append(may_pulse and VEL_MIN <= speed + clearance.change * DVEL <= VEL_MAX)
        elif clearance.kind == "resume":
            legal.append(level != strip.planned_level or speed != strip.planned_speed)
        else:
            legal.append(ALT_MIN <= level + clearance.change * DALT <= ALT_MAX)
    return legal


def _slot_allows_pulse(flight: Flight, strip: Strip, time_left: float, pulse: float) -> bool:
    """Whether, after a whole pulse, some speed between the rails still meets the exit slot."""
    if strip.exited or time_left <= 0:
        return True  # there is no slot left to miss
    time_after = time_left - pulse
    if time_after <= 0:
        return time_after >= -SLOT_SLACK
    distance_after = max(strip.distance_left - flight.velocity * pulse, 0)
    return VEL_MIN * time_after - SLOT_SLACK <= distance_after <= VEL_MAX * time_after + SLOT_SLACK
