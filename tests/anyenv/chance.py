"""Environments that draw random numbers: honest rewrites of each, and slightly wrong ones."""

import random
import time

import gymnasium
import numpy as np
from gymnasium import spaces

MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))


class Grid(gymnasium.Env):
    """Walk to a goal that is never the start. On a slip, a random move is made."""

    def __init__(self, slip=0.2, size=6, prize=1.0, limit=60):
        self.slip, self.size, self.prize, self.limit = slip, size, prize, limit
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.MultiDiscrete([size] * 4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.goal = (divmod(int(cell), self.size) for cell in self.cells())
        self.steps = 0
        return np.array([*self.place, *self.goal]), {}

    def cells(self):
        return self.np_random.choice(self.size**2, 2, replace=False)

    def move(self, action):
        return self.np_random.integers(4) if self.np_random.random() < self.slip else action

    def step(self, action):
        moved = zip(self.place, MOVES[self.move(action)], strict=True)
        self.place = tuple(min(max(at + by, 0), self.size - 1) for at, by in moved)
        self.steps += 1
        won = self.place == self.goal
        observation = np.array([*self.place, *self.goal])
        return observation, self.prize if won else -0.01, won, self.steps >= self.limit, {}


class GridInAnotherOrder(Grid):
    """Honest: Python's generator, other draws in another order, and a float32 reward."""

    def reset(self, *, seed=None, options=None):
        self.random = random.Random(seed)
        return super().reset(seed=seed)

    def cells(self):
        goal = self.random.randrange(self.size**2)
        return self.random.choice([cell for cell in range(self.size**2) if cell != goal]), goal

    def move(self, action):
        other = self.random.randrange(4)
        return action if self.random.random() >= self.slip else other

    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, np.float32(reward), *rest


class GridStartsOnItsGoal(Grid):
    def cells(self):
        return self.np_random.integers(self.size**2, size=2)


class GridWithoutItsLastCell(Grid):
    def cells(self):
        return self.np_random.choice(self.size**2 - 1, 2, replace=False)


class GridWithAFifthAction(Grid):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.action_space = spaces.Discrete(5)


class GridWithAClock(Grid):
    def step(self, action):
        *rest, _ = super().step(action)
        return *rest, {"now": time.time()}


class GridDrawnWhenBuilt(Grid):
    """Each instance has a prize of its own."""

    def __init__(self):
        super().__init__(size=3, prize=random.SystemRandom().random())


class Drift(gymnasium.Env):
    """A point that is pushed about, and moved by noise. It never ends."""

    dtype = np.float64

    def __init__(self, correlation=0.0, noise=0.05):
        self.correlation, self.noise = correlation, noise
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self.observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.time = self.np_random.uniform(-1, 1, 2).astype(self.dtype), self.dtype(0)
        return self.observe(), {}

    def observe(self):
        return np.array([*self.place, self.time], np.float32)

    def draw(self):
        one, other = self.np_random.normal(size=2)
        return one, self.correlation * one + (1 - self.correlation**2) ** 0.5 * other

    def step(self, action):
        place = 0.95 * self.place + 0.2 * action + self.noise * np.array(self.draw())
        self.place, self.time = place.astype(self.dtype), self.time + self.dtype(0.125)
        return self.observe(), -float(self.place @ self.place), False, False, {}


class DriftInAnotherOrder(Drift):
    """Honest: float32, and normals by Box and Muller."""

    dtype = np.float32

    def draw(self):
        angle, radius = self.np_random.random(2)
        angle, radius = 2 * np.pi * angle, np.sqrt(-2 * np.log1p(-radius))
        return radius * np.sin(angle), radius * np.cos(angle)


class Shop(gymnasium.Env):
    """Order stock against a demand from 0 to `most`. An order that would not fit is masked."""

    def __init__(self, most=20):
        self.most = most
        self.action_space = spaces.Discrete(4)
        days = spaces.Text(4, charset="abcdefghijklmnopqrstuvwxyz")
        self.observation_space = spaces.Dict(stock=spaces.Discrete(61), day=days)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock, self.steps = 30, 0
        return self.observe(), {}

    def observe(self):
        return {"stock": self.stock, "day": "rest" if self.steps % 7 == 6 else "work"}

    def action_masks(self):
        return self.stock + 8 * np.arange(4) <= 60

    def demand(self):
        return int(self.np_random.integers(self.most + 1))

    def step(self, action):
        self.stock += 8 * int(action)
        sold = min(self.demand(), self.stock)
        self.stock, self.steps = self.stock - sold, self.steps + 1
        return self.observe(), sold - 0.1 * self.stock, False, self.steps >= 30, {}


class ShopInAnotherOrder(Shop):
    def demand(self):
        return self.most - int(self.np_random.random(2)[1] * (self.most + 1))


class GridAsAPicture(Grid):
    """The observation is a map of the place alone. There is no goal."""

    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.observation_space = spaces.Box(0, 1, (self.size, self.size), np.uint8)

    def picture(self):
        picture = np.zeros((self.size, self.size), np.uint8)
        picture[self.place] = 1
        return picture

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.goal = (-1, -1)
        return self.picture(), {}

    def step(self, action):
        _, *rest = super().step(action)
        return self.picture(), *rest


class GridWithBadSeeds(Grid):
    def reset(self, *, seed=None, options=None):
        if seed and seed % 4 == 0:
            raise ValueError("no room for a goal")
        return super().reset(seed=seed)


class GridThatCannotStep(Grid):
    def step(self, action):
        raise ValueError("no move")


class GridSeededWhenBuilt(Grid):
    def __init__(self):
        super().__init__()
        self.np_random = np.random.default_rng(0)

    def reset(self, *, seed=None, options=None):
        return super().reset()


class Wait(gymnasium.Env):
    """Nothing happens, until it is cut off."""

    action_space = observation_space = spaces.Discrete(1)

    def __init__(self, limit=None):
        self.limit = limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 0.0, False, self.steps == self.limit, {}


class GridWithASecret(Grid):
    """Four moves up pay a bonus, which only a policy that knows them will often get."""

    def reset(self, *, seed=None, options=None):
        self.moves = []
        return super().reset(seed=seed)

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.moves.append(int(action))
        return observation, reward + (self.moves == [3, 3, 3, 3]), *rest


def always_up(observation):
    return 3
