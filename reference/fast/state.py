"""The records that hold a batch's state, and the orders that the kernel takes for a lane."""

from typing import Any, TypeAlias

import numpy as np

# In compiled code, a record's fields are attributes, and a record is passed by reference.
Lane: TypeAlias = Any
Aircraft: TypeAlias = Any
Fleet: TypeAlias = Any  # one lane's array of aircraft
Generator: TypeAlias = Any
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def _record(*groups: tuple[type, str]) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for kind, names in groups for name in names.split()], align=True)


LANE = _record(
    # The constructor's arguments
    (np.int64, "n_lo n_hi max_steps hold_steps max_clearances"),
    (np.float64, "w_safe w_clearance collision_rate gamma"),
    # The episode so far
    (np.int64, "n m step_idx clearances invalids aircraft_involved"),
    (np.int64, "congestion_events congestion_total"),
    (np.float64, "total_severity exit_miss reward"),
    (np.bool_, "collided truncated"),
)
AIRCRAFT = _record(
    (np.float64, "x y level speed heading ux uy"),
    # Its plan, and its progress
    (np.float64, "planned_level planned_speed distance_left t_target t_exit_actual"),
    (np.float64, "dt_exit d_alt_exit"),
    # The severity and nearness of its worst conflict
    (np.float64, "worst how_near"),
    (np.int32, "hold_left pulse_left pulse_direction received"),
    (np.bool_, "exited"),
)
# NumPy's PCG64: a state and an increment of 128 bits, and the unused half of a 64-bit draw.
GENERATOR = _record((np.uint64, "high low increment_high increment_low spare has_spare"))

# An order is an action, or one of these.
IDLE = 0
DRAW = -1  # start an episode from the lane's generator
START = -2  # start an episode from the aircraft that are in place
OBSERVE = -3  # only write the observation
SKIP = -4
