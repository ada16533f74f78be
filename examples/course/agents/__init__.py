"""A simple agent, which the example teams build on."""

import numpy as np
from envs.flight_4d import FEATURE_NAMES, FL_DEC, FL_INC, N_CLEARANCES, N_FEATS, RESUME

N_FLIGHTS = 5


class Sidestep:
    """Moves aircraft in conflict to other levels, and sends each home once it has left."""

    def predict(self, obs, deterministic=True):
        rows = obs[: N_FLIGHTS * N_FEATS].reshape(N_FLIGHTS, N_FEATS)
        seen = dict(zip(FEATURE_NAMES, rows.T, strict=True))
        legal = obs[-N_FLIGHTS * N_CLEARANCES :].reshape(N_FLIGHTS, N_CLEARANCES) > 0
        threatened = np.flatnonzero(seen["severity"] > -1)
        gone = np.flatnonzero(np.maximum(abs(seen["x"]), abs(seen["y"])) == 1)
        wishes = [(i, RESUME) for i in gone]
        if len(threatened):
            by_level = threatened[np.argsort(seen["alt"][threatened], kind="stable")]
            wishes = [(by_level[-1], FL_INC), (by_level[0], FL_DEC), *wishes]
        return next((1 + N_CLEARANCES * i + c for i, c in wishes if legal[i, c]), 0), None
