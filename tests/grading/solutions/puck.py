"""Continuous observations and actions. Only the start is random, unless there is `wind`."""

import gymnasium as gym
import numpy as np


class Puck(gym.Env):
    def __init__(self, wind=0.0):
        self.wind = wind
        self.action_space = gym.spaces.Box(-1, 1, (1,), np.float32)
        self.observation_space = gym.spaces.Box(-2, 2, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-0.5, 0)
        self.v = self.np_random.uniform(-0.05, 0.05)
        self.t = 0
        return np.array([self.x, self.v], np.float32), {}

    def step(self, action):
        push = float(np.clip(action[0], -1, 1))
        gust = self.np_random.normal(0, self.wind) if self.wind else 0
        self.v = 0.9 * self.v + 0.02 * push + gust
        self.x += self.v
        if self.x < -1:
            self.x, self.v = -1.0, -0.5 * self.v
        self.t += 1
        docked = bool(self.x > 1)
        reward = 20.0 * docked - 0.1 * push**2
        return np.array([self.x, self.v], np.float32), reward, docked, self.t >= 40, {}
