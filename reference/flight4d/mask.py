"""Which clearances are legal."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.flight4d.constants import (
    ALT_MAX,
    ALT_MIN,
    CLEARANCES,
    FORMULA,
    N_CLEARANCES,
    SLOT_SLACK,
)
from flightspec.reference.flight4d.sector import Sector, Settings


def legal_actions(sector: Sector, settings: Settings) -> NDArray[np.bool_]:
    """The whole mask. Idling is always legal, and an aircraft in a manoeuvre takes nothing."""
    now, distances_left, mask = sector.now, sector.distances_left(), bytearray([True])
    pulse = FORMULA["pulse_seconds"](settings.hold_steps)
    for i, flight in enumerate(sector.sim.flights):
        if sector.hold_left.item(i) > 0 or sector.pulse_left.item(i) > 0:
            mask += bytes(N_CLEARANCES)
            continue
        level, speed = flight.altitude, flight.velocity
        off_plan = level != sector.alt0.item(i) or speed != sector.v0.item(i)
        time_left = sector.t_target.item(i) - now
        may_pulse = slot_allows_pulse(distances_left[i], time_left, speed, pulse, settings)
        mask += legal_clearances(level, speed, off_plan, may_pulse, settings)
    return np.frombuffer(mask, bool).copy()


def legal_clearances(
    level: float, speed: float, off_plan: bool, may_pulse: bool, settings: Settings
) -> bytes:
    """For each clearance, whether an aircraft that is in no manoeuvre may take it."""
    rails = settings.vel_min, settings.vel_max
    return _legal(level, speed, off_plan, may_pulse, settings.DALT, settings.DVEL, rails)


@lru_cache(maxsize=4096)
def _legal(
    level: float,
    speed: float,
    off_plan: bool,
    may_pulse: bool,
    level_height: int,
    pulse_size: int,
    rails: tuple[int, int],
) -> bytes:
    legal = []
    for clearance in CLEARANCES:
        if clearance.kind == "pulse":
            first_half = speed + clearance.change * pulse_size
            legal.append(may_pulse and rails[0] <= first_half <= rails[1])
        elif clearance.kind == "resume":
            legal.append(off_plan)
        else:
            legal.append(ALT_MIN <= level + clearance.change * level_height <= ALT_MAX)
    return bytes(map(bool, legal))


def slot_allows_pulse(
    distance_left: float, time_left: float, speed: float, pulse: float, settings: Settings
) -> bool:
    """Whether, after a whole pulse, some speed between the rails still meets the exit slot."""
    if distance_left <= 0.0 or time_left <= 0.0:
        return True  # there is no slot left to miss
    time_after = time_left - pulse
    if time_after <= 0.0:
        return time_after >= -SLOT_SLACK
    distance_after = max(distance_left - speed * pulse, 0.0)
    least, most = settings.vel_min * time_after, settings.vel_max * time_after
    return least - SLOT_SLACK <= distance_after <= most + SLOT_SLACK
