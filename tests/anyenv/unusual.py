"""Sound environments that do something unusual, each beside a faulty one that is much like it."""

import io
import random
import time
from datetime import datetime
from time import perf_counter

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.anyenv.envs import MaskInInfo, Walk


class MaskInObservation(MaskInInfo):
    def __init__(self):
        super().__init__()
        mask = spaces.Box(0, 1, (3,), np.float32)
        self.observation_space = spaces.Dict(seen=self.observation_space, action_mask=mask)

    def observe(self):
        return {"seen": super().observe(), "action_mask": self.mask().astype(np.float32)}

    def info(self):
        return {}


class Circle(spaces.Box):
    """The points of a `Box` that lie on the unit circle."""

    def __init__(self):
        super().__init__(-1, 1, (2,), np.float32)

    def sample(self, mask=None, probability=None):
        angle = self.np_random.uniform(0, 7)
        return np.array([np.cos(angle), np.sin(angle)], np.float32)

    def contains(self, x):
        return super().contains(x) and abs(np.hypot(*x) - 1) < 1e-5


class Heading(Walk):
    """Its noise comes from its action space, so a draw from that by anyone else would show."""

    def __init__(self):
        super().__init__()
        self.action_space = spaces.Tuple([Circle()])

    def seed_with(self, seed):
        super().seed_with(seed)
        self.action_space.seed(int(self.np_random.integers(99)))

    def push(self, action):
        return float(action[0][0] + self.action_space.sample()[0][1] / 9)


class Order:
    def __init__(self, size):
        self.size = size


class Orders(gymnasium.Space):
    def sample(self, mask=None, probability=None):
        return Order(int(self.np_random.integers(-1, 2)))

    def contains(self, x):
        return isinstance(x, Order)


class TakesObjects(Walk):
    def __init__(self):
        super().__init__()
        self.action_space = Orders()

    def push(self, action):
        return action.size


class CannotBeSampled(Walk):
    def __init__(self):
        super().__init__()
        self.action_space = gymnasium.Space()


class NumPyKeys(Walk):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.Dict({key: spaces.Discrete(2) for key in np.arange(2)})
        self.observation_space = spaces.Dict({np.int64(7): self.observation_space})

    def push(self, action):
        return action[0] - action[1]

    def observe(self):
        return {np.int64(7): super().observe()}


class ChanceUnderANumPyKey(NumPyKeys):
    def observe(self):
        return {np.int64(7): np.random.default_rng().random(2, np.float32)}


class HugeDiscrete(Walk):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.Discrete(2**40)

    def push(self, action):
        return action % 3 - 1


class Sensor(Walk):
    def noise(self):
        return np.random.default_rng().normal(0, 0.01)


class SensorOutOfRange(Sensor):
    def observe(self):
        return super().observe() + np.float32(self.steps > 1)


def sensor_by_factory():
    return gymnasium.make("Sensor-v0")


gymnasium.register("Sensor-v0", Sensor, nondeterministic=True)
gymnasium.register("SensorOutOfRange-v0", SensorOutOfRange, nondeterministic=True)


class Painted(Walk):
    def __init__(self, render_mode=None):
        super().__init__()
        self.metadata = {"render_modes": ["human", "rgb_array", "ansi"]}
        self.render_mode = render_mode

    def render(self):
        return io.StringIO(str(self.x)) if self.render_mode == "ansi" else self.paint()

    def paint(self):
        return np.zeros((4, 6, 3), np.uint8)


class PaintsPastTheWall(Painted):
    def paint(self):
        frame = super().paint()
        frame[0, int(abs(self.x) * 6)] = 255
        return frame


class PaintsAlpha(Painted):
    def paint(self):
        return np.zeros((4, 6, 4), np.uint8)


class PaintsFloats(Painted):
    def paint(self):
        return super().paint() / 255


class PaintsNothing(Painted):
    def paint(self):
        return None


class Reach(Walk):
    def __init__(self):
        super().__init__()
        parts = ("observation", "achieved_goal", "desired_goal")
        self.observation_space = spaces.Dict(dict.fromkeys(parts, self.observation_space))

    def observe(self):
        at, goal = super().observe(), np.array([1, 0], np.float32)
        return {"observation": at, "achieved_goal": at.copy(), "desired_goal": goal}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -np.abs(achieved_goal - desired_goal).sum(axis=-1)

    def reward(self):
        return self.x - 1


class ReachSumsTheBatch(Reach):
    def compute_reward(self, achieved_goal, desired_goal, info):
        return -np.abs(achieved_goal - desired_goal).sum()


class ReachPaysABonus(Reach):
    def reward(self):
        return super().reward() + (abs(self.x) == 1)


class TwoCosts(Walk):
    def reward(self):
        return np.array([self.x, -1.0])


class TwoObjectives(TwoCosts):
    reward_space = spaces.Box(-1, 1, (2,))


class ThreeDeclared(TwoCosts):
    reward_space = spaces.Box(-1, 1, (3,))


class NarrowlyDeclared(TwoCosts):
    reward_space = spaces.Box(0, 1, (2,))


class SummedAtFirst(TwoCosts):
    def reward(self):
        return super().reward() if self.steps > 2 else super().reward().sum()


def scalarized():
    return gymnasium.wrappers.TransformReward(TwoObjectives(), np.sum)


class TwoAgents(Walk):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.Tuple([self.action_space] * 2)

    def push(self, action):
        return sum(action)

    def reward(self):
        return [self.x, 0]


class Unpaid(Walk):
    def reward(self):
        return 0.0


class PaidForTime(Walk):
    """As in CartPole, every reward is the same, and the returns are not."""

    def step(self, action):
        seen, _, _, truncated, info = super().step(action)
        return seen, 1.0, abs(self.x) > 0.7, truncated, info


class Timed(Walk):
    def __init__(self):
        super().__init__()
        self.made = time.time()

    def info(self):
        began = perf_counter()
        timings = {"physics": perf_counter() - began, "drawn_ns": time.monotonic_ns()}
        return {"timings": timings, "createdAt": self.made, "date": str(datetime.now())}


class TimedWithChance(Timed):
    def info(self):
        return super().info() | {"luck": np.random.default_rng().random()}


class ChanceNamedAsATime(Walk):
    def info(self):
        return {"wait_time": np.random.default_rng().random()}


def with_statistics(kind="Walk"):
    limited = gymnasium.wrappers.TimeLimit(globals()[kind](), 5)
    return gymnasium.wrappers.RecordEpisodeStatistics(limited)


class Rounded(Walk):
    """Each instance's rewards and observations are a bit off, by chance."""

    off = 1

    def reward(self):
        return super().reward() * (1 + self.off * 2e-16 * np.random.default_rng().integers(3))

    def observe(self):
        seen = super().observe()
        return np.nextafter(seen, np.float32(0)) if np.random.default_rng().integers(2) else seen


class MoreThanRounded(Rounded):
    off = 1e6


class CountOverflows(Walk):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Discrete(3)

    def observe(self):
        return self.steps


class ResetRaises(Walk):
    def seed_with(self, seed):
        super().seed_with(seed + 0)


class DrawsFromRandom(Walk):
    def noise(self):
        return random.random() / 100


class HoldsALambda(Walk):
    def __init__(self):
        super().__init__()
        self.scale = lambda x: x


class ParallelEnv:
    """Stands for PettingZoo's."""

    def reset(self, seed=None, options=None):
        return {"one": 0}, {"one": {}}


class KeysOneWay(NumPyKeys):
    keys = "ab"

    def __init__(self):
        super().__init__()
        inner = spaces.Dict([(key, spaces.Discrete(2)) for key in self.keys])
        self.observation_space = spaces.Tuple([inner])

    def observe(self):
        return ({"a": 0, "b": 1},)


class KeysTheOtherWay(KeysOneWay):
    keys = "ba"
