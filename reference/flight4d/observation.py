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

aircraft_features = in_one_call([SPEC.formulas[f"feature_{name}"] for name in FEATURE_NAMES])
global_features = in_one_call([SPEC.formulas[f"feature_{name}"] for name in GLOBAL_NAMES])
DTYPE = np.dtype(OBSERVATION["dtype"])
LOW, HIGH = DTYPE.type(OBSERVATION["low"]), DTYPE.type(OBSERVATION["high"])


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


def describe_aircraft(
    sector: Sector,
    deviations: tuple[list[float], list[float]],
    threats: tuple[list[float], list[float]],
    hold_steps: int,
) -> list[float]:
    """Every aircraft's features, one after another."""
    (late, off), (worst, how_near) = deviations, threats
    holds, pulses = sector.hold_left.tolist(), sector.pulse_left.tolist()
    values: list[float] = []
    for i, flight in enumerate(sector.sim.flights):
        values += aircraft_features(
            x=flight.x,
            y=flight.y,
            level=flight.altitude,
            speed=flight.velocity,
            ux=flight.ux,
            uy=flight.uy,
            dt_exit=late[i],
            d_alt_exit=off[i],
            received=sector.strips[i].received,
            hold_left=holds[i],
            pulse_left=pulses[i],
            hold_steps=hold_steps,
            worst=worst[i],
            how_near=how_near[i],
        )
    return values


def assemble(features: list[float], mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The clipped features, followed by the mask."""
    observation = np.empty(len(features) + len(mask), DTYPE)
    observation[: len(features)] = features
    observation[len(features) :] = mask
    np.minimum(observation, HIGH, out=observation)  # two calls cost less than one np.clip
    return np.maximum(observation, LOW, out=observation)
