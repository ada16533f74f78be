"""Its door opens without the key."""

import gymnasium as gym
import numpy as np


class GridEnv(gym.Env):
    def __init__(self, slip=0.1):
        self.slip = slip
        self.action_space = gym.spaces.Discrete(4)
        self.observation_space = gym.spaces.MultiDiscrete([5, 5, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = [int(self.np_random.integers(2)), int(self.np_random.integers(3)), 0]
        self.clock = 0
        return np.array(self.state), {"steps": 0}

    def step(self, action):
        if self.np_random.random() < self.slip:
            action = self.np_random.integers(4)
        y, x, key = self.state
        y = min(max(y + (-1, 0, 1, 0)[action], 0), 4)
        x = min(max(x + (0, 1, 0, -1)[action], 0), 4)
        if x != 3 or y == 1:
            self.state = [y, x, int(key or (y, x) == (4, 0))]
        self.clock += 1
        won, fell = self.state[:2] == [4, 4], self.state[:2] == [2, 1]
        reward = 10.0 if won else -5.0 if fell else -0.1
        return np.array(self.state), reward, won or fell, self.clock >= 50, {"steps": self.clock}
