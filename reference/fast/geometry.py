"""Straight tracks: one aircraft against the sector's sides, and one against another."""

import math

from flightspec.reference.fast.compiling import compiled
from flightspec.reference.fast.formulas import hypot
from flightspec.reference.fast.state import Aircraft
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    FORMATION,
    FULL_TURN,
    HOTSPOT_SHARE,
    PARALLEL,
)

CONFLICT_RADIUS = HOTSPOT_SHARE * AIRSPACE
NO_CONFLICT = (False, 0.0, 0.0)


@compiled
def turn_to(aircraft: Aircraft, heading: float) -> None:
    angle = heading * (math.tau / FULL_TURN)
    aircraft.heading, aircraft.ux, aircraft.uy = heading, math.cos(angle), math.sin(angle)


@compiled
def fly(aircraft: Aircraft, seconds: int) -> None:
    """Move along the track; backwards if `seconds` is negative."""
    distance = aircraft.speed * seconds
    aircraft.x += distance * aircraft.ux
    aircraft.y += distance * aircraft.uy


@compiled
def distance_to_side(x: float, y: float, ux: float, uy: float) -> float:
    """Metres along a direction to the nearest of the four endless lines that bound the sector."""
    nearest = math.inf
    for position, direction in ((x, ux), (y, uy)):
        if abs(direction) >= PARALLEL:
            for side in (-AIRSPACE, AIRSPACE):
                distance = (side - position) / direction
                if 0 < distance < nearest:
                    nearest = distance
    return nearest if nearest < math.inf else 2.0 * AIRSPACE


@compiled
def are_within(a: Aircraft, b: Aircraft, radius: float, altitude_gap: float) -> bool:
    """Whether a pair is at most `radius` apart, and less than `altitude_gap` vertically."""
    dx, dy = a.x - b.x, a.y - b.y
    # One branch that is seldom taken costs less than three that cannot be predicted.
    nearby = (abs(a.level - b.level) < altitude_gap) & (max(abs(dx), abs(dy)) <= radius)
    return bool(nearby and hypot(dx, dy) <= radius)


@compiled
def closest_approach(a: Aircraft, b: Aircraft, horizon: float) -> tuple[bool, float, float]:
    """Whether a pair comes too close within `horizon` seconds; if so, when and how close."""
    rx, ry = b.x - a.x, b.y - a.y
    vx, vy = b.speed * b.ux - a.speed * a.ux, b.speed * b.uy - a.speed * a.uy
    speed_squared = vx * vx + vy * vy
    excess = rx * rx + ry * ry - CONFLICT_RADIUS * CONFLICT_RADIUS

    if speed_squared < FORMATION:
        if excess > 0.0:
            return NO_CONFLICT
        t_enter, t_leave, t_cpa = 0.0, horizon, 0.0
    else:
        t_cpa = -(rx * vx + ry * vy) / speed_squared
        spread_squared = t_cpa * t_cpa - excess / speed_squared
        if spread_squared <= 0.0:
            return NO_CONFLICT
        spread = math.sqrt(spread_squared)
        t_enter, t_leave = t_cpa - spread, t_cpa + spread
    if t_leave <= 0.0 or t_enter >= horizon or horizon <= 0.0:
        return NO_CONFLICT
    t_cpa = min(max(t_cpa, 0.0), horizon)
    return True, t_cpa, hypot(rx + vx * t_cpa, ry + vy * t_cpa)
