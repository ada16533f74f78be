"""Right, though it draws its random numbers in another order."""

import gymnasium as gym
import numpy as np

WALLS = {(0, 3), (2, 3), (3, 3), (4, 3)}
STEPS = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])


class GridEnv(gym.Env):
    def __init__(self, slip=0.1):
        self.odds = np.eye(4) * (1 - slip) + slip / 4
        self.action_space = gym.spaces.Discrete(4)
        self.observation_space = gym.spaces.MultiDiscrete([5, 5, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = divmod(int(self.np_random.integers(6)), 3)
        self.key = self.t = 0
        return np.array([*self.at, 0]), {"steps": 0}

    def step(self, action):
        taken = self.np_random.choice(4, p=self.odds[action])
        target = tuple(np.clip(self.at + STEPS[taken], 0, 4).tolist())
        if target not in WALLS and (self.key or target != (1, 3)):
            self.at = target
        self.key |= self.at == (4, 0)
        self.t += 1
        prize = {(4, 4): 10, (2, 1): -5}.get(self.at)
        observation = np.array([*self.at, self.key])
        return observation, prize or -0.1, prize is not None, self.t == 50, {"steps": self.t}
