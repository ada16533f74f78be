"""Built-in policies. Each reads only the observation, and has Stable-Baselines3's `predict`."""

import zlib

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.flight4d.actions import IDLE
from flightspec.reference.flight4d.controller import Controller
from flightspec.reference.flight4d.radar import split_observation


class Idle:
    """Never gives a clearance."""

    def predict(self, obs: NDArray[np.float32], deterministic: bool = True) -> tuple[int, None]:
        return IDLE, None


class RandomLegal:
    """Picks evenly among the legal actions. Each episode's first observation seeds it."""

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.reset()

    def reset(self) -> None:
        self._rng: np.random.Generator | None = None

    def predict(self, obs: NDArray[np.float32], deterministic: bool = True) -> tuple[int, None]:
        if self._rng is None:
            self._rng = np.random.default_rng([self.seed, zlib.crc32(obs.tobytes())])
        legal = np.flatnonzero(split_observation(obs)[1])
        return int(legal[self._rng.integers(len(legal))]), None


POLICIES = {"idle": Idle, "random": RandomLegal, "controller": Controller}
