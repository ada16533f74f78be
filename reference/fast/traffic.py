"""From a lane's generator to its aircraft. The order of the draws is part of the specification."""

import math

import numpy as np

from flightspec.reference.fast import pcg64
from flightspec.reference.fast.compiling import compiled
from flightspec.reference.fast.formulas import hypot
from flightspec.reference.fast.geometry import distance_to_side, fly, turn_to
from flightspec.reference.fast.pcg64 import below, uniform
from flightspec.reference.fast.state import Aircraft, Fleet, Generator, Lane
from flightspec.reference.flight4d import constants
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    BACKGROUND_DELAYS,
    BACKGROUND_SHARE,
    DT,
    FULL_TURN,
    HOTSPOT_SHARE,
    JITTER_SHARE,
    MAX_SHIFT,
    SCENARIO_SEEDS,
)

Point = tuple[float, float]

LEVELS, SPEEDS = np.array(constants.ALTITUDES, float), np.array(constants.SPEEDS, float)
assert SCENARIO_SEEDS <= pcg64.LARGEST_BOUND


@compiled
def draw_scenario(lane: Lane, fleet: Fleet, lane_rng: Generator, rng: Generator) -> None:
    """Take two draws from the lane's generator: `n`, and the seed of `rng` for everything else."""
    lane.n = lane.n_lo + below(lane_rng, lane.n_hi - lane.n_lo + 1)
    pcg64.seed(rng, np.uint64(0), np.uint64(below(lane_rng, SCENARIO_SEEDS)))

    hotspot = draw_point(rng, HOTSPOT_SHARE * AIRSPACE)
    busy_level = below(rng, len(LEVELS))
    draw_converging(fleet, lane.n, rng, hotspot, busy_level)
    for i in range(lane.n, len(fleet)):
        draw_background(fleet[i], rng, hotspot, busy_level)

    for _ in range(2 * MAX_SHIFT):  # the reference tries twice
        if all_inside(fleet):
            break
        for aircraft in fleet:
            fly(aircraft, DT)


@compiled
def draw_converging(fleet: Fleet, n: int, rng: Generator, hotspot: Point, level: int) -> None:
    """The first `n` aircraft: over the hotspot together, then rewound together and nudged."""
    ticks = 0
    for i in range(n):
        aircraft = fleet[i]
        aircraft.x, aircraft.y = hotspot
        aircraft.level = LEVELS[level]
        turn_to(aircraft, uniform(rng, 0.0, float(FULL_TURN)))
        aircraft.speed = SPEEDS[below(rng, len(SPEEDS))]
        ticks = max(ticks, ticks_since_outside(aircraft))
    for i in range(n):
        aircraft = fleet[i]
        fly(aircraft, -DT * (ticks - 1))
        nudge_x, nudge_y = draw_point(rng, JITTER_SHARE * AIRSPACE)
        aircraft.x += nudge_x
        aircraft.y += nudge_y


@compiled
def draw_background(aircraft: Aircraft, rng: Generator, hotspot: Point, busy_level: int) -> None:
    """An aircraft that crosses a point away from the hotspot, on any other level."""
    x, y = draw_point(rng, BACKGROUND_SHARE * AIRSPACE)
    while hypot(x - hotspot[0], y - hotspot[1]) < HOTSPOT_SHARE * AIRSPACE:
        x, y = draw_point(rng, BACKGROUND_SHARE * AIRSPACE)
    aircraft.x, aircraft.y = x, y
    level = below(rng, len(LEVELS) - 1)
    aircraft.level = LEVELS[level + (level >= busy_level)]
    aircraft.speed = SPEEDS[below(rng, len(SPEEDS))]
    turn_to(aircraft, uniform(rng, 0.0, float(FULL_TURN)))
    fly(aircraft, -DT * (ticks_since_outside(aircraft) - 1))
    fly(aircraft, -DT * below(rng, BACKGROUND_DELAYS))


@compiled
def draw_point(rng: Generator, reach: float) -> Point:
    return uniform(rng, -reach, reach), uniform(rng, -reach, reach)


@compiled
def ticks_since_outside(aircraft: Aircraft) -> int:
    behind = distance_to_side(aircraft.x, aircraft.y, -aircraft.ux, -aircraft.uy)
    return math.ceil(behind / float(aircraft.speed * DT))


@compiled
def all_inside(fleet: Fleet) -> bool:
    furthest = 0.0
    for aircraft in fleet:
        furthest = max(furthest, abs(aircraft.x), abs(aircraft.y))
    return furthest < AIRSPACE
