"""A small environment with one rare mistake, for docs/gymnasium.md."""

import gymnasium
from gymnasium import spaces

LEFT, RIGHT, DIG = range(3)
SEAM, FULL_CART, TARGET = 2, 7, 20


class Miner(gymnasium.Env):
    """Dig ore at the seam, and sell it at the far end of the tunnel."""

    def __init__(self, length=6):
        self.length = length
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Dict(
            cell=spaces.Discrete(length), ore=spaces.Discrete(FULL_CART + 1)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.ore, self.score = int(self.np_random.integers(SEAM)), 0, 0
        return self._observe(), {"score": self.score}

    def step(self, action):
        if action != DIG:
            self.cell = min(max(self.cell + (1 if action == RIGHT else -1), 0), self.length - 1)
        elif self.cell == SEAM:
            self.ore = min(self.ore + 1, FULL_CART)
        reward = self._sell() if self.cell == self.length - 1 else 0
        return self._observe(), reward, self.score >= TARGET, False, {"score": self.score}

    def _sell(self):
        sold, self.ore = self.ore, 0
        if sold == FULL_CART:
            self.score = sold + 1  # the mistake: a full cart's bonus replaces the score
        else:
            self.score += sold
        return sold

    def _observe(self):
        return {"cell": self.cell, "ore": self.ore}


gymnasium.register("Miner-Short-v0", Miner, max_episode_steps=100)
gymnasium.register("Miner-Long-v0", Miner, max_episode_steps=200, kwargs={"length": 10})
