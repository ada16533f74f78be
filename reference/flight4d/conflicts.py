"""Pure geometry: which pairs are too close now, and which will be."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from math import hypot, sqrt
from typing import NamedTuple

from flightspec.reference.flight4d.constants import ALT_MIN_SEP, FORMATION, FORMULA
from flightspec.reference.flight4d.flight import Flight

severity = FORMULA["severity"]


class Conflict(NamedTuple):
    """A pair that will lose separation if nothing changes. Times are seconds from now."""

    i: int
    j: int
    t_enter: float
    t_cpa: float
    duration: float
    d_cpa: float
    d_alt: float
    center: tuple[float, float]
    radius: float
    severity: float


@lru_cache(maxsize=8)
def _pairs(count: int) -> tuple[tuple[int, int], ...]:
    return tuple(combinations(range(count), 2))


def pairs_within(
    flights: Sequence[Flight], radius: float, altitude_gap: float
) -> list[tuple[int, int]]:
    """The pairs at most `radius` apart horizontally and less than `altitude_gap` vertically."""
    close, altitude_gap = [], float(altitude_gap)
    for i, j in _pairs(len(flights)):
        a, b = flights[i], flights[j]
        if abs(a.altitude - b.altitude) < altitude_gap and hypot(a.x - b.x, a.y - b.y) <= radius:
            close.append((i, j))
    return close


def predict(flights: Sequence[Flight], horizon: float, radius: float) -> list[Conflict]:
    """The conflicts of the next `horizon` seconds, in index order."""
    conflicts, horizon, separation = [], float(horizon), float(ALT_MIN_SEP)
    for i, j in _pairs(len(flights)):
        a, b = flights[i], flights[j]
        if abs(a.altitude - b.altitude) < separation and (
            conflict := _conflict(i, j, a, b, horizon, radius)
        ):
            conflicts.append(conflict)
    return conflicts


def _conflict(
    i: int, j: int, a: Flight, b: Flight, horizon: float, radius: float
) -> Conflict | None:
    """Solve |r + v t| = radius for the time spent too close, and cut that to [0, horizon]."""
    avx, avy = a.velocity * a.ux, a.velocity * a.uy
    rx, ry = b.x - a.x, b.y - a.y
    vx, vy = b.velocity * b.ux - avx, b.velocity * b.uy - avy
    speed_squared = vx * vx + vy * vy
    excess = rx * rx + ry * ry - radius * radius

    if speed_squared < FORMATION:
        if excess > 0.0:
            return None
        t_enter, t_leave, t_cpa = 0.0, horizon, 0.0
    else:
        closest = -(rx * vx + ry * vy) / speed_squared
        spread_squared = closest * closest - excess / speed_squared
        if spread_squared <= 0.0:
            return None
        spread = sqrt(spread_squared)
        t_enter, t_leave, t_cpa = closest - spread, closest + spread, closest
    if t_leave <= 0.0 or t_enter >= horizon or horizon <= 0.0:
        return None
    t_enter = t_enter if t_enter > 0.0 else 0.0
    t_leave = t_leave if t_leave < horizon else horizon
    t_cpa = t_enter if t_cpa < t_enter else t_leave if t_cpa > t_leave else t_cpa

    dx, dy = rx + vx * t_cpa, ry + vy * t_cpa
    d_cpa, d_alt = hypot(dx, dy), abs(a.altitude - b.altitude)
    center = (a.x + avx * t_cpa + dx * 0.5, a.y + avy * t_cpa + dy * 0.5)
    worth = severity(d_cpa, d_alt, radius)
    return Conflict(i, j, t_enter, t_cpa, t_leave - t_enter, d_cpa, d_alt, center, radius, worth)
