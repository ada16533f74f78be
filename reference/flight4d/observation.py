"""Encode the sector as the observation."""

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

DTYPE = np.dtype(OBSERVATION["dtype"])
LOW, HIGH = np.array(OBSERVATION["low"], DTYPE), np.array(OBSERVATION["high"], DTYPE)
features_of = in_one_call(
    [SPEC.formulas[f"feature_{name}"] for name in FEATURE_NAMES],
    "x y level speed ux uy dt_exit d_alt_exit received hold_left pulse_left hold_steps "
    "worst how_near",
)
global_features = in_one_call(
    [SPEC.formulas[f"feature_{name}"] for name in GLOBAL_NAMES],
    "step max_steps clearances max_clearances",
)


def worst_conflicts(
    conflicts: list[Conflict], look_ahead: float, n_flights: int
) -> tuple[list[float], list[float]]:
    """The severity and nearness of each aircraft's worst conflict; of equals, the first."""
    worst, how_near = [0.0] * n_flights, [1.0] * n_flights
    for conflict in conflicts:
        for aircraft in (conflict.i, conflict.j):
            if conflict.severity > worst[aircraft]:
                worst[aircraft] = conflict.severity
                how_near[aircraft] = FORMULA["nearness"](conflict.t_cpa, look_ahead)
    return worst, how_near


def aircraft_features(
    sector: Sector,
    deviations: tuple[list[float], list[float]],
    threats: tuple[list[float], list[float]],
    hold_steps: int,
) -> list[float]:
    """Every aircraft's features, one aircraft after another."""
    (late, off), (worst, how_near) = deviations, threats
    received = sector.per_aircraft_clearances.tolist()
    holds, pulses = sector.hold_left.tolist(), sector.pulse_left.tolist()
    values: list[float] = []
    for i, flight in enumerate(sector.sim.flights):
        values += features_of(
            flight.x,
            flight.y,
            flight.altitude,
            flight.velocity,
            flight.ux,
            flight.uy,
            late[i],
            off[i],
            received[i],
            holds[i],
            pulses[i],
            hold_steps,
            worst[i],
            how_near[i],
        )
    return values


def assemble(features: list[float], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The features followed by the mask, clipped to the bounds."""
    seen: NDArray[np.float32] = np.concatenate((features, mask), dtype=DTYPE)
    return seen.clip(LOW, HIGH)
