"""What the gate reads from a team's environment. It runs in the worker: it imports none of ours."""

from typing import Any

import numpy as np


def state(env: Any) -> dict[str, Any]:
    """The aircraft and the mask. Either is None if the environment does not show it."""
    try:
        flights = env.sim.flights
        aircraft = np.array([(f.altitude, f.velocity, f.x, f.y) for f in flights], dtype=float)
    except AttributeError:
        aircraft = None
    masks = getattr(env, "action_masks", None)
    return {"aircraft": aircraft, "mask": np.asarray(masks(), dtype=bool) if masks else None}
