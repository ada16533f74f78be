"""A game that random play does not win, and faults of it that show only in rare states."""

import itertools
import os
import random
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

RUNGS = (2, 0, 3, 1, 1, 2, 0, 3, 2, 1)


class Ladder(gymnasium.Env):
    """Each rung takes one of four actions, and any other falls off. One try in a million wins."""

    def __init__(self, prize=1.0, limit=60):
        self.prize, self.limit, self.wins = prize, limit, 0
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Box(0, len(RUNGS), (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = self.steps = 0
        self.colour = int(self.np_random.integers(3))
        return self.observe(), {}

    def observe(self):
        return np.array([self.rung, self.colour], np.float32)

    def step(self, action):
        self.steps += 1
        self.rung = self.rung + 1 if action == RUNGS[self.rung] else 0
        won = self.rung == len(RUNGS)
        reward = self.win() if won else 0.0
        self.wins += won
        return self.observe(), reward, won, self.steps >= self.limit, {}

    def win(self):
        return self.prize


def climb(observation):
    return RUNGS[int(observation[0])]


class WinIsNan(Ladder):
    def win(self):
        return float("nan")


class WinRaises(Ladder):
    def win(self):
        raise LookupError("no prize")


class WinLeavesSpace(Ladder):
    def win(self):
        self.rung += 1
        return 1.0


class WinByChance(Ladder):
    def win(self):
        return random.SystemRandom().random()


class WinByHash(Ladder):
    def win(self):
        return float(hash("prize") % 1000)


class WinAfterWin(Ladder):
    def win(self):
        return 1.0 + self.wins


class StartAfterWin(Ladder):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.colour += self.wins
        self.wins = 0
        return self.observe(), {}


class WinKillsTheProcess(Ladder):
    def win(self):
        os._exit(3)


class WinHangs(Ladder):
    def win(self):
        time.sleep(60)


class HeldAction(Ladder):
    """A count that no output shows overflows after 40 equal actions."""

    held = last = 0

    def step(self, action):
        self.held = self.held + 1 if action == self.last and self.steps else 1
        self.last = action
        if self.held > 40:
            raise OverflowError("held for too long")
        return super().step(action)


class Endless(Ladder):
    def step(self, action):
        self.steps += 1
        if self.steps == 1_500 and self.prize < 0:
            raise IndexError("the table of prices ran out")
        return self.observe(), float(action), False, False, {}


class Blindfold(Ladder):
    """Nothing shows the rung, and it is in no comparison: only a policy that knows it wins."""

    def step(self, action):
        self.taken = (*self.taken, int(action)) if self.steps else (int(action),)
        self.steps += 1
        reward = {RUNGS: float("nan")}.get(self.taken, 0.0)
        return self.observe(), reward, False, self.steps >= len(RUNGS), {}

    def observe(self):
        return np.array([self.steps, self.colour], np.float32)


class WithDeadCode(Ladder):
    def win(self):
        if self.prize < 0:
            return Path("never").stat()
        return self.prize


def batch_with_nan(num_envs):
    return gymnasium.vector.SyncVectorEnv([WinIsNan] * num_envs)


def door_key_with_nan(size=5):
    import minigrid.envs

    env = minigrid.wrappers.ImgObsWrapper(minigrid.envs.DoorKeyEnv(size=size))
    return gymnasium.wrappers.TransformReward(env, lambda reward: np.nan if reward else reward)


class Pictures(gymnasium.Env):
    """A dot that moves over a picture of any size."""

    def __init__(self, size=84):
        self.size, self.action_space = size, spaces.Discrete(4)
        self.observation_space = spaces.Box(0, 255, (size, size, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.integers(self.size, size=2), 0
        return self.observe(), {}

    def observe(self):
        picture = np.zeros(self.observation_space.shape, np.uint8)
        picture[tuple(self.place)] = 255
        return picture

    def step(self, action):
        self.steps += 1
        self.place[action % 2] = (self.place[action % 2] + (-1) ** (action // 2)) % self.size
        return self.observe(), float(not self.place[0]), False, self.steps >= 100, {}


class Sentinel(Ladder):
    """Sound, but a copy of it raises, since the copy's marker is another object."""

    class Marker:
        pass

    MARKER = Marker()

    def __init__(self):
        super().__init__()
        self.marker = self.MARKER

    def step(self, action):
        assert self.marker is self.MARKER
        return super().step(action)


class CopyKillsTheProcess(Sentinel):
    def step(self, action):
        if self.marker is not self.MARKER:
            os._exit(3)
        return super().step(action)


class StateInAClosure(Ladder):
    """Sound, but a copy of it does not hold all of its state."""

    def reset(self, *, seed=None, options=None):
        counter = itertools.count()
        self.count = lambda: next(counter)
        return super().reset(seed=seed)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, reward + self.count() / 1000, *rest
