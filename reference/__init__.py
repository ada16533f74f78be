"""Pure-Python engines and policies that behave as the spec says."""

import gymnasium

from flightspec.reference.flight4d import (
    CLEARANCE_NAMES,
    FEATURE_NAMES,
    FL_DEC,
    FL_DEC2_T,
    FL_INC,
    FL_INC2_T,
    N_CLEARANCES,
    N_FEATS,
    N_GLOBALS,
    RESUME,
    SPD_DN_T,
    SPD_UP_T,
    CollisionCourseSimulator,
    Conflict,
    Flight,
    Flight4DEnv,
)
from flightspec.reference.routing import FlightRoutingEnv

__all__ = [
    "CLEARANCE_NAMES",
    "FEATURE_NAMES",
    "FL_DEC",
    "FL_DEC2_T",
    "FL_INC",
    "FL_INC2_T",
    "N_CLEARANCES",
    "N_FEATS",
    "N_GLOBALS",
    "RESUME",
    "SPD_DN_T",
    "SPD_UP_T",
    "CollisionCourseSimulator",
    "Conflict",
    "Flight",
    "Flight4DEnv",
    "FlightRoutingEnv",
]

_ENTRY_POINTS = {
    "flightspec/Flight4DEnv-v0": "flightspec.reference:Flight4DEnv",
    "Flight4DEnv-v0": "flightspec.reference:Flight4DEnv",  # the original's id, if still free
    "flightspec/FlightRouting-v0": "flightspec.reference:FlightRoutingEnv",
}
for _id, _entry_point in _ENTRY_POINTS.items():
    if _id not in gymnasium.registry:
        gymnasium.register(_id, _entry_point)
