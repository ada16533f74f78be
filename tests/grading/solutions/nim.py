"""A mask, and an opponent who plays at random."""

import gymnasium as gym
import numpy as np


class Nim(gym.Env):
    def __init__(self):
        self.action_space = gym.spaces.Discrete(3)
        self.observation_space = gym.spaces.Discrete(13)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = int(self.np_random.integers(9, 13))
        return self.left, {}

    def action_masks(self):
        return np.arange(1, 4) <= max(self.left, 1)

    def step(self, action):
        self.left -= min(int(action) + 1, self.left)
        if not self.left:
            return 0, 1.0, True, False, {}
        self.left -= int(self.np_random.integers(min(3, self.left))) + 1
        return self.left, 0.0 if self.left else -1.0, not self.left, False, {}
