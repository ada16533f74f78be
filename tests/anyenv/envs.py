"""Small Gymnasium environments: valid ones of every shape, and ones with one fault each."""

import itertools
import os
import time

import gymnasium
import numpy as np
from gymnasium import spaces


class Walk(gymnasium.Env):
    """A noisy walk that never ends."""

    def __init__(self, stride=0.1):
        self.stride = stride
        self.action_space = spaces.Discrete(3, start=-1)
        self.observation_space = spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        self.seed_with(seed)
        self.x, self.steps = self.np_random.uniform(-0.5, 0.5), 0
        return self.observe(), self.info()

    def seed_with(self, seed):
        super().reset(seed=seed)

    def step(self, action):
        assert self.action_space.contains(action), action
        self.steps += 1
        self.x = float(np.clip(self.x + self.stride * self.push(action) + self.noise(), -1, 1))
        return self.observe(), self.reward(), False, False, self.info()

    def push(self, action):
        return action

    def noise(self):
        return self.np_random.normal(0, 0.01)

    def reward(self):
        return -abs(self.x)

    def observe(self):
        return np.array([self.x, 0], np.float32)

    def info(self):
        return {"steps": self.steps}


class EverySpace(Walk):
    def __init__(self):
        super().__init__()
        box = spaces.Box(-np.inf, np.inf, (2, 2))
        self.action_space = self.observation_space = spaces.Dict(
            box=box,
            choices=spaces.Tuple(
                [spaces.MultiBinary(3), spaces.MultiDiscrete([2, 3], start=[1, 5])]
            ),
            text=spaces.Text(4),
            either=spaces.OneOf([spaces.Discrete(2), box]),
            list=spaces.Sequence(spaces.Discrete(4)),
            stack=spaces.Sequence(box, stack=True),
            graph=spaces.Graph(box, spaces.Discrete(2)),
        )

    def push(self, action):
        return float(action["box"].sum())

    def reset(self, *, seed=None, options=None):
        self.observation_space = spaces.Dict(x=spaces.Tuple([spaces.Box(-1, 1, (2,))]))
        return super().reset(seed=seed)

    def observe(self):
        return {"x": (super().observe(),)}


class SameStartManyRewards(Walk):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0.0
        return self.observe(), {}

    def reward(self):
        return np.array([self.x, -1], np.float32)


class MaskInInfo(Walk):
    """It refuses what its mask forbids."""

    def mask(self):
        return np.array([self.x > 0, abs(self.x) < 0.3, self.x <= 0], np.int8)

    def push(self, action):
        assert self.mask()[action + 1]
        return action

    def info(self):
        return {"action_mask": self.mask()}


class MaskMethod(MaskInInfo):
    action_masks = MaskInInfo.mask

    def info(self):
        return {}


class OnlyAdvice(Walk, gymnasium.utils.EzPickle):
    kept, closed = [], False

    def __init__(self):
        Walk.__init__(self)
        gymnasium.utils.EzPickle.__init__(self)

    def seed_with(self, seed):
        super().seed_with(seed)
        self.kept.append(np.zeros(3))

    def render(self):
        self.np_random.random()

    def close(self):
        assert not self.closed
        self.closed = True


class CopyCrashes(Walk):
    def __deepcopy__(self, memo):
        os._exit(1)


class Slow(Walk):
    seconds = 0.2

    def noise(self):
        time.sleep(self.seconds)
        return 0


class BarelySlow(Slow):
    seconds = 0.075  # just enough for the least effort, as `Slow` gets


class SeedZero(Walk):
    def seed_with(self, seed):
        super().seed_with(seed or None)


class CountsResets(Walk):
    resets = 0

    def seed_with(self, seed):
        self.resets += 1
        super().seed_with(seed and seed + self.resets)


class SeedIgnored(Walk):
    def seed_with(self, seed):
        pass


class GlobalNoise(Walk):
    def seed_with(self, seed):
        super().seed_with(seed)
        if seed is not None:
            np.random.seed(seed)

    def noise(self):
        return np.random.normal(0, 0.01)


class LateChance(Walk):
    def noise(self):
        return np.random.default_rng().normal(0, 0.01) if self.steps > 170 else 0


class OneSeedInSeveral(Walk):
    def seed_with(self, seed):
        super().seed_with(seed)
        if seed is not None and seed % 13 == 5:
            self.np_random = np.random.default_rng()


class SetOrder(Walk):
    def reward(self):
        return float(len(next(iter({"a", "bb", "ccc", "dddd", "eeeee", "ffffff"}))))


class Momentum(Walk):
    last = 0

    def push(self, action):
        earlier, self.last = self.last, action
        return action + earlier


class StunnedAtTheWall(Walk):
    """Only a reset that comes just after it has touched a wall shows the fault."""

    stunned = 0

    def push(self, action):
        if abs(self.x) == 1:
            self.x, self.stunned = self.x / 2, 3
        self.stunned = max(self.stunned - 1, 0)
        return 0 if self.stunned else action


class ClockInInfo(Walk):
    ticks = itertools.count()

    def info(self):
        return {"tick": next(self.ticks)}


class NestedBuffer(Walk):
    def info(self):
        buffer = vars(self).setdefault("buffer", np.zeros(1))
        buffer[0] = self.x
        return {"latest": (buffer,)}


class JustOutside(Walk):
    def observe(self):
        return np.array([self.x, 1 + 1e-6 * (self.steps == 80)], np.float32)


class Float64(Walk):
    def observe(self):
        return np.array([self.x, 0])


class NoSpaces(Walk):
    def __init__(self):
        super().__init__()
        del self.observation_space


class BonusAfterTwoRights(Walk):
    """Valid, and other than `Walk` only now and then."""

    def reset(self, *, seed=None, options=None):
        self.actions = []
        return super().reset(seed=seed)

    def push(self, action):
        self.actions.append(action)
        return action

    def reward(self):
        return super().reward() + 1e-4 * (self.actions[-2:] == [1, 1])


class RaisesLate(Walk):
    def reward(self):
        return 1 / (5 - self.steps) * 0 + super().reward()
