"""Encode the sector as the observation."""

import struct
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.flight4d.conflicts import Conflict
from flightspec.reference.flight4d.constants import (
    FEATURE_NAMES,
    FORMULA,
    GLOBAL_NAMES,
    OBSERVATION,
    SPEC,
)
from flightspec.reference.flight4d.sector import Sector
from flightspec.spec.formulas import in_one_call

aircraft_features = in_one_call(
    [SPEC.formulas[f"feature_{name}"] for name in FEATURE_NAMES],
    "x y level speed ux uy dt_exit d_alt_exit received hold_left pulse_left hold_steps "
    "worst how_near",
)
global_features = in_one_call(
    [SPEC.formulas[f"feature_{name}"] for name in GLOBAL_NAMES],
    "step max_steps clearances max_clearances",
)
nearness = FORMULA["nearness"]
DTYPE = np.dtype(OBSERVATION["dtype"])
LOW, HIGH = np.array(OBSERVATION["low"], DTYPE), np.array(OBSERVATION["high"], DTYPE)


def worst_conflicts(
    conflicts: list[Conflict], look_ahead: float, n_flights: int
) -> tuple[list[float], list[float]]:
    """The severity and nearness of each aircraft's worst conflict; of equals, the first."""
    worst, how_near = [0.0] * n_flights, [1.0] * n_flights
    for conflict in conflicts:
        for aircraft in (conflict.i, conflict.j):
            if conflict.severity > worst[aircraft]:
                worst[aircraft] = conflict.severity
                how_near[aircraft] = nearness(conflict.t_cpa, look_ahead)
    return worst, how_near


def describe_aircraft(
    sector: Sector,
    deviations: tuple[list[float], list[float]],
    threats: tuple[list[float], list[float]],
    hold_steps: float,
) -> list[float]:
    """Every aircraft's features, one after another."""
    (late, off), (worst, how_near) = deviations, threats
    holds, pulses = sector.hold_left.tolist(), sector.pulse_left.tolist()
    values: list[float] = []
    for i, flight in enumerate(sector.sim.flights):
        values += aircraft_features(
            flight.x,
            flight.y,
            flight.altitude,
            flight.velocity,
            flight.ux,
            flight.uy,
            late[i],
            off[i],
            sector.strips[i].received,
            holds[i],
            pulses[i],
            hold_steps,
            worst[i],
            how_near[i],
        )
    return values


def assemble(features: list[float], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The clipped features, followed by the mask."""
    packed = _layout(len(features)).pack(*features) + mask.astype(DTYPE).tobytes()
    seen: NDArray[np.float32] = np.maximum(np.minimum(np.frombuffer(packed, DTYPE), HIGH), LOW)
    return seen


@lru_cache(maxsize=8)
def _layout(count: int) -> struct.Struct:
    """`struct` narrows a list of floats in half the time of `np.array`."""
    return struct.Struct(f"{count}{DTYPE.char}")
