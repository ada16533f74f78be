"""Environments for invariants and reproducers, each one fault away from `Miner` or `Walk`."""

import collections
import enum
import os
import random
import time

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.anyenv.envs import EverySpace, Walk
from tests.anyenv.unusual import TakesObjects

LEFT, RIGHT, DIG = range(3)


class Miner(gymnasium.Env):
    """Dig ore in cell 2, and sell it in the last cell."""

    def __init__(self, length=6):
        self.length, self.action_space = length, spaces.Discrete(3)
        self.observation_space = spaces.Dict(at=spaces.Discrete(length), ore=spaces.Discrete(6))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at, self.ore, self.score, self.steps = int(self.np_random.integers(2)), 0, 0, 0
        return self.observe(), self.info()

    def step(self, action):
        self.steps += 1
        if action != DIG:
            self.at = min(max(self.at + (1 if action == RIGHT else -1), 0), self.length - 1)
        elif self.at == 2:
            self.ore = min(self.ore + 1, 5)
        paid = self.sell() if self.at == self.length - 1 else 0
        return self.observe(), float(paid), self.score >= 9, self.steps >= 40, self.info()

    def sell(self):
        paid, self.ore, self.score = self.ore, 0, self.score + self.ore
        return paid

    def observe(self):
        return {"at": self.at, "ore": self.ore}

    def info(self):
        return {"score": self.score}


class FullCartOverflows(Miner):
    def sell(self):
        self.score -= 8 * (self.ore == 5)
        return super().sell()


def miners(num_envs):
    return gymnasium.vector.SyncVectorEnv([FullCartOverflows] * num_envs)


class Shift(enum.IntEnum):
    DAY = 1


Place = collections.namedtuple("Place", "x y")


class RichInfo(Miner):
    def info(self):
        typed = {"place": Place(self.at, 0), "seen": {self.at}, "by_cell": {2: np.int8(self.ore)}}
        return typed | {"shift": Shift.DAY, "cart": random.Random(0)}


class Hangs(Walk):
    def noise(self):
        time.sleep(60 * (self.steps == 2))
        return 0


class Exits(Walk):
    def noise(self):
        return os._exit(3) if self.steps == 2 else 0


class RefusesNumPyIntegers(Walk):
    def push(self, action):
        if action == 1 and not isinstance(action, int):
            raise TypeError("not an int")
        return action


class ThirdEpisodeRaises(Walk):
    episodes = 0

    def seed_with(self, seed):
        self.episodes += 1
        super().seed_with(seed)

    def noise(self):
        return 0 / (self.episodes - 3)


class EverySpaceRaises(EverySpace):
    def push(self, action):
        return 1 / len(action["text"][1:])


class RefusesAnOrder(TakesObjects):
    def push(self, action):
        return 1 / action.size


class NaNAtTheWall(Walk):
    def reward(self):
        return np.nan if self.x == 1 else super().reward()


class FourResults(Walk):
    def step(self, action):
        observation, reward, terminated, _, info = super().step(action)
        return observation, reward, terminated, info


class ResetGivesNoInfo(Walk):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class RaisesText(Walk):
    def __init__(self, note=""):
        super().__init__()
        self.note = note

    def noise(self):
        raise ValueError(self.note)


gymnasium.register("Miner-Good-v0", Miner)
gymnasium.register("Miner-Bad-v0", FullCartOverflows)
gymnasium.register("Miner-Needy-v0", "a_library_that_is_missing:Env")
gymnasium.register("Stuck-v0", Hangs)
