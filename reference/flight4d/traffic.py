"""From a random generator to aircraft. The order of the draws is part of the specification."""

import math
from collections.abc import Sequence

from numpy.random import Generator

from flightspec.reference.flight4d.constants import (
    ALTITUDES,
    BACKGROUND_DELAYS,
    BACKGROUND_SHARE,
    DT,
    FULL_TURN,
    HOTSPOT_SHARE,
    JITTER_SHARE,
    SPEEDS,
)
from flightspec.reference.flight4d.flight import Flight, distance_to_run, sector_flight

Point = tuple[float, float]


def draw_hotspot(limit: float, rng: Generator) -> Point:
    """The point on which aircraft converge."""
    return _draw_point(HOTSPOT_SHARE * limit, rng)


def draw_traffic(n: int, m: int, hotspot: Point, limit: float, rng: Generator) -> list[Flight]:
    """`n` aircraft bound for the hotspot on one level, then `m` others, all about to enter."""
    level = _pick(ALTITUDES, rng)
    converging = _draw_converging(n, hotspot, level, limit, rng)
    return converging + [_draw_background(hotspot, level, limit, rng) for _ in range(m)]


def _draw_converging(
    n: int, hotspot: Point, level: float, limit: float, rng: Generator
) -> list[Flight]:
    group = [
        sector_flight(_uniform(0, FULL_TURN, rng), _pick(SPEEDS, rng), level, *hotspot)
        for _ in range(n)
    ]
    _rewind(group, limit)
    for flight in group:
        nudge_x, nudge_y = _draw_point(JITTER_SHARE * limit, rng)
        flight.x += nudge_x
        flight.y += nudge_y
    return group


def _draw_background(hotspot: Point, busy_level: float, limit: float, rng: Generator) -> Flight:
    point = _draw_point(BACKGROUND_SHARE * limit, rng)
    while math.dist(point, hotspot) < HOTSPOT_SHARE * limit:
        point = _draw_point(BACKGROUND_SHARE * limit, rng)
    level = _pick([level for level in ALTITUDES if level != busy_level], rng)
    speed = _pick(SPEEDS, rng)
    flight = sector_flight(_uniform(0, FULL_TURN, rng), speed, level, *point)
    _rewind([flight], limit)
    flight.advance_clock(-DT * _pick(range(BACKGROUND_DELAYS), rng))
    return flight


def _rewind(group: Sequence[Flight], limit: float) -> None:
    """Take the group back to the earliest tick at which one of them is inside."""
    ticks = max((_ticks_since_outside(flight, limit) for flight in group), default=0)
    for flight in group:
        flight.advance_clock(-DT * (ticks - 1))


def _ticks_since_outside(flight: Flight, limit: float) -> int:
    return math.ceil(distance_to_run(flight, limit, backwards=True) / (flight.velocity * DT))


def _draw_point(reach: float, rng: Generator) -> Point:
    return _uniform(-reach, reach, rng), _uniform(-reach, reach, rng)


def _uniform(low: float, high: float, rng: Generator) -> float:
    """The same draw as `rng.uniform(low, high)`, at a fraction of its cost."""
    return low + (high - low) * rng.random()


def _pick(options: Sequence[int], rng: Generator) -> float:
    """One of the options, by the draw that `rng.choice(options)` takes."""
    return float(options[int(rng.integers(len(options)))])
