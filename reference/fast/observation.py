"""Encode a lane as its observation."""

import numpy as np

from flightspec.reference.fast import formulas
from flightspec.reference.fast.compiling import compiled
from flightspec.reference.fast.state import Array, Fleet, Lane
from flightspec.reference.flight4d.constants import N_FEATS, N_GLOBALS, OBSERVATION

LOW, HIGH = np.array([OBSERVATION["low"], OBSERVATION["high"]], OBSERVATION["dtype"])


@compiled
def observe(lane: Lane, fleet: Fleet, legal: Array, seen: Array) -> None:
    """Fill `seen` with each aircraft's features, the globals and the mask, all clipped."""
    for i in range(len(fleet)):
        aircraft = fleet[i]
        features = formulas.aircraft_features(
            aircraft.x,
            aircraft.y,
            aircraft.level,
            aircraft.speed,
            aircraft.ux,
            aircraft.uy,
            aircraft.dt_exit,
            aircraft.d_alt_exit,
            aircraft.received,
            aircraft.hold_left,
            aircraft.pulse_left,
            lane.hold_steps,
            aircraft.worst,
            aircraft.how_near,
        )
        for k in range(N_FEATS):  # an unsigned index spares Numba's test for a negative one
            seen[np.uint64(N_FEATS * i + k)] = features[k]

    offset = N_FEATS * len(fleet)
    shared = formulas.global_features(
        lane.step_idx, lane.max_steps, lane.clearances, lane.max_clearances
    )
    for k in range(N_GLOBALS):
        seen[offset + k] = shared[k]
    for action in range(len(legal)):
        seen[np.uint64(offset + N_GLOBALS + action)] = legal[action]
    for k in range(len(seen)):
        seen[k] = min(max(seen[k], LOW), HIGH)
