"""Ports that behave as the original does, with other seeds, another surface or float32."""

import numpy as np

from tests.faults.routing.engine import Routing
from tests.faults.routing.varieties import AnotherHash, LabOnly


class OwnGenerator(Routing):
    """A seed of 32 bits starts a generator, which draws the world and then its rows."""

    def seeded_world(self, seed):
        return int(np.random.RandomState(np.uint32(seed)).randint(2**31 - 1))

    def place(self, flight, rows):
        number = [other["id"] for other in self.network["flights"]].index(flight["id"])
        return int(np.random.default_rng([self.world, number]).integers(rows))


class Blind(LabOnly):
    flightspec_lacks = ("observation",)

    def observe(self):
        return None


class Float32(Routing):
    """Every number is a float32 or an int32, in an array with no dimensions."""

    def arrival_terms(self):
        left = np.float32(self.horizon - self.clock) / np.float32(self.horizon - self.ready)
        terms = super().arrival_terms() | {"earliness": np.float32(0.1) * left}
        return {name: float(np.float32(term)) for name, term in terms.items()}

    def reward(self):
        return float(sum(map(np.float32, self.terms().values())))

    def info(self):
        info = super().info()
        if self.leg and self.leg["arrival"] is not None:
            info["leg"]["arrival"] = np.float32(self.leg["arrival"])
        numbers = {"clock": np.array(self.clock, np.float32), "world": np.float32(self.world)}
        return info | numbers | {"attempts": np.array(self.attempts, np.int32)}


class AnotherHashAndAMistake(AnotherHash):
    def is_impossible(self, departure, arrival):
        return arrival < departure
