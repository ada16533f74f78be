"""Assignment 1: fetch the key, open the door and reach the gold, on a slippery floor."""

import gymnasium as gym
import numpy as np

MAP = ["...#.", "...D.", ".O.#.", "...#.", "K..#G"]
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]


class GridEnv(gym.Env):
    """A grid of 5 by 5 cells, with row 0 at the top.

        . . . # .      # is a wall, and D a door that is a wall until the agent has the key.
        . . . D .      K is the key, which the agent picks up by entering its cell.
        . O . # .      O is a pit.
        . . . # .      G is the gold.
        K . . # G

    The actions are `Discrete(4)`: up, right, down and left. The observation is the row, the column
    and whether the agent has the key, in `MultiDiscrete([5, 5, 2])`. `info["steps"]` is the number
    of steps so far.
    """

    def __init__(self, slip=0.1):
        """`slip` is the chance that a step takes a random action in place of the agent's."""
        self.slip = slip
        self.action_space = gym.spaces.Discrete(4)
        self.observation_space = gym.spaces.MultiDiscrete([5, 5, 2])

    def reset(self, *, seed=None, options=None):
        """Start with no key, in a random cell of rows 0 to 1 and columns 0 to 2."""
        super().reset(seed=seed)
        self.row = int(self.np_random.integers(2))
        self.column = int(self.np_random.integers(3))
        self.has_key, self.steps = False, 0
        return self._observe(), {"steps": self.steps}

    def step(self, action):
        """Move one cell, unless a wall or the edge is in the way.

        The gold earns 10 and the pit -5, and both end the episode. Any other step earns -0.1.
        An episode is truncated at its 50th step.
        """
        if self.np_random.random() < self.slip:
            action = self.np_random.integers(4)
        row, column = self.row + MOVES[action][0], self.column + MOVES[action][1]
        if self._is_open(row, column):
            self.row, self.column = row, column
        cell = MAP[self.row][self.column]
        self.has_key = self.has_key or cell == "K"
        self.steps += 1
        reward = {"G": 10.0, "O": -5.0}.get(cell, -0.1)
        return self._observe(), reward, cell in "GO", self.steps >= 50, {"steps": self.steps}

    def _is_open(self, row, column):
        if not (0 <= row < 5 and 0 <= column < 5):
            return False
        return MAP[row][column] != "#" and (MAP[row][column] != "D" or self.has_key)

    def _observe(self):
        return np.array([self.row, self.column, self.has_key], dtype=np.int64)
