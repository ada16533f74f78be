"""Sound environments that do something unusual, each beside a faulty one that is much like it."""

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
