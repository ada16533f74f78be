"""No chance at all."""

import gymnasium as gym

MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


class Cliff(gym.Env):
    def __init__(self):
        self.action_space = gym.spaces.Discrete(4)
        self.observation_space = gym.spaces.Discrete(24)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.column, self.t = 2, 0, 0
        return 16, {}

    def step(self, action):
        self.row = min(max(self.row + MOVES[action][0], 0), 2)
        self.column = min(max(self.column + MOVES[action][1], 0), 7)
        self.t += 1
        fell = self.row == 2 and 0 < self.column < 7
        if fell:
            self.column = 0
        home = (self.row, self.column) == (2, 7)
        reward = -100.0 if fell else 10.0 if home else -1.0
        return 8 * self.row + self.column, reward, home, self.t >= 40, {}
