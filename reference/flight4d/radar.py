"""Read an observation back into metres, levels and seconds, as a policy must."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.flight4d.actions import count_actions
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    FEATURE_NAMES,
    N_ALTS,
    N_CLEARANCES,
    N_FEATS,
    N_GLOBALS,
    VEL_MAX,
    VEL_MIN,
)
from flightspec.spec import InputError


@dataclass(frozen=True)
class Radar:
    """One row an aircraft. Levels count from 0, the floor."""

    position: NDArray[np.complex128]
    """As x + iy, like the velocity."""
    velocity: NDArray[np.complex128]
    level: NDArray[np.int_]
    planned_level: NDArray[np.int_]
    inside: NDArray[np.bool_]
    manoeuvre_left: NDArray[np.float64]
    """As a share of a whole pulse."""
    mask: NDArray[np.bool_]


def split_observation(obs: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The aircraft's features, one row each, and the mask."""
    n_flights, extra = divmod(len(obs) - N_GLOBALS - count_actions(0), N_FEATS + N_CLEARANCES)
    if extra or n_flights < 1:
        raise InputError(f"This policy reads Flight4DEnv's own observation, not {len(obs)} values.")
    features = obs[: n_flights * N_FEATS].reshape(n_flights, N_FEATS)
    return features, obs[-count_actions(n_flights) :] > 0


def read_radar(obs: NDArray[np.float32]) -> Radar:
    features, mask = split_observation(obs)
    column = dict(zip(FEATURE_NAMES, features.T.astype(np.float64), strict=True))
    x, y = column["x"], column["y"]
    speed = VEL_MIN + _share(column["vel"]) * (VEL_MAX - VEL_MIN)
    level = np.rint(_share(column["alt"]) * (N_ALTS - 1)).astype(int)
    return Radar(
        position=(x + 1j * y) * AIRSPACE,
        velocity=(column["sin_hdg"] + 1j * column["cos_hdg"]) * speed,
        level=level,
        planned_level=level - np.rint(2 * np.arctanh(column["d_alt"])).astype(int),
        inside=np.maximum(np.abs(x), np.abs(y)) < 1,
        manoeuvre_left=_share(column["hold_left"]),
        mask=mask,
    )


def _share(feature: NDArray[np.float64]) -> NDArray[np.float64]:
    return (feature + 1) / 2
