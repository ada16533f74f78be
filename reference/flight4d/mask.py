"""Which clearances are legal."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.flight4d.constants import (
    ALT_MAX,
    ALT_MIN,
    CLEARANCES,
    DALT,
    DVEL,
    FASTEST,
    FORMULA,
    SLOT_SLACK,
    SLOWEST,
    VEL_MAX,
    VEL_MIN,
)
from flightspec.reference.flight4d.sector import Sector, Strip

IDLING = bytes([True])
NOTHING = bytes(len(CLEARANCES))
pulse_seconds = FORMULA["pulse_seconds"]


def legal_actions(sector: Sector, hold_steps: int) -> NDArray[np.bool_]:
    """The whole mask. Idling is always legal, and an aircraft in a manoeuvre takes nothing."""
    now, pulse = sector.now, float(pulse_seconds(hold_steps))
    holds, pulses = sector.hold_left.tolist(), sector.pulse_left.tolist()
    flights, t_target = sector.sim.flights, sector.t_target.tolist()
    mask = bytearray(IDLING)
    for i, strip in enumerate(sector.strips):
        if holds[i] or pulses[i]:
            mask += NOTHING
        else:
            level, speed = flights[i].altitude, flights[i].velocity
            off_plan = level != strip.planned_level or speed != strip.planned_speed
            may_pulse = _slot_allows_pulse(strip, speed, t_target[i] - now, pulse)
            mask += _legal_clearances(level, speed, off_plan, may_pulse)
    return np.ndarray(len(mask), bool, mask)


@lru_cache(maxsize=1024)
def _legal_clearances(level: float, speed: float, off_plan: bool, may_pulse: bool) -> bytes:
    legal = []
    for clearance in CLEARANCES:
        if clearance.kind == "pulse":
            legal.append(may_pulse and VEL_MIN <= speed + clearance.change * DVEL <= VEL_MAX)
        elif clearance.kind == "resume":
            legal.append(off_plan)
        else:
            legal.append(ALT_MIN <= level + clearance.change * DALT <= ALT_MAX)
    return bytes(map(bool, legal))


def _slot_allows_pulse(strip: Strip, speed: float, time_left: float, pulse: float) -> bool:
    """Whether, after a whole pulse, some speed between the rails still meets the exit slot."""
    if strip.exited or time_left <= 0.0:
        return True  # there is no slot left to miss
    time_after = time_left - pulse
    if time_after <= 0.0:
        return time_after >= -SLOT_SLACK
    distance_after = strip.distance_left - speed * pulse
    return SLOWEST * time_after - SLOT_SLACK <= distance_after <= FASTEST * time_after + SLOT_SLACK
