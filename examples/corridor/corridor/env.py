"""The reference engine. It reads its numbers from the spec."""

from pathlib import Path

import gymnasium
import numpy as np

from flightspec.spec import Spec

SPEC = Spec("corridor", Path(__file__).with_name("spec"))
LEFT, RIGHT = 0, 1


class CorridorEnv(gymnasium.Env):
    def __init__(self, **arguments):
        config = SPEC.configure(arguments)
        self.length, self.max_steps = config["length"], config["max_steps"]
        self.action_space = gymnasium.spaces.Discrete(2)
        self.observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps = int(self.np_random.integers(self.length // 2)), 0
        return self.observe(), {"cell": self.cell}

    def step(self, action):
        self.cell = self.move(int(np.asarray(action).item()))
        self.steps += 1
        arrived = self.cell == self.length - 1
        reward = SPEC.constants["PRIZE"] * arrived - SPEC.constants["STEP_COST"]
        return self.observe(), reward, arrived, self.steps >= self.max_steps, {"cell": self.cell}

    def move(self, action):
        return self.cell + 1 if action == RIGHT else max(self.cell - 1, 0)

    def action_masks(self):
        return np.array([self.cell > 0, True])

    def observe(self):
        return np.array([self.cell / (self.length - 1)], np.float32)
