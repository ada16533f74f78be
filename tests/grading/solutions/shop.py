"""A Dict observation, a random demand in every step, and episodes that only time ends."""

import gymnasium as gym
import numpy as np


class Shop(gym.Env):
    def __init__(self):
        self.action_space = gym.spaces.Discrete(5)
        self.observation_space = gym.spaces.Dict(
            {"stock": gym.spaces.Discrete(11), "ordered": gym.spaces.Box(0, 4, (1,), np.int64)}
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.ordered, self.day = 5, 0, 0
        return self._observe(), {"sold": 0}

    def step(self, action):
        demand = int(self.np_random.binomial(4, 0.5))
        sold = min(demand, self.stock)
        self.stock = min(self.stock - sold + self.ordered, 10)
        self.ordered = int(action)
        self.day += 1
        reward = 3.0 * sold - self.ordered - 0.1 * self.stock
        return self._observe(), reward, False, self.day >= 20, {"sold": sold}

    def _observe(self):
        return {"stock": self.stock, "ordered": np.array([self.ordered])}
