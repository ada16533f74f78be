"""The start of a Flight4DEnv: it has spaces and a clock, and no aircraft yet."""

import gymnasium
import numpy as np


class Flight4DEnv(gymnasium.Env):
    def __init__(self, n_flights=5, max_steps=50, **settings):
        self.max_steps = max_steps
        self.action_space = gymnasium.spaces.Discrete(1 + 7 * n_flights)
        size = 13 * n_flights + 2 + self.action_space.n
        self.observation_space = gymnasium.spaces.Box(-10, 10, (size,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._observe(), {}

    def step(self, action):
        self.steps += 1
        return self._observe(), 0.0, False, self.steps >= self.max_steps, {}

    def _observe(self):
        return np.zeros(self.observation_space.shape, np.float32)
