"""Implementations that differ from the reference and are right, each up to the level it names."""

import hashlib
import zlib

import gymnasium
import numpy as np

from tests.faults.routing.engine import Routing


class LabOnly(Routing):
    """The lab's six arguments, and none of the optional features."""

    def __init__(
        self,
        scenario="west-east",
        profile="balanced",
        deadline=540,
        horizon=960,
        buffer=30,
        max_attempts=4,
    ):
        numbers = {"deadline": deadline, "horizon": horizon, "buffer": buffer}
        super().__init__(scenario, profile, max_attempts=max_attempts, **numbers)

    def info(self):
        info = super().info()
        del info["booked"]
        if info["outcome"]:
            del info["outcome"]["div_elapsed"]
        return info


class IgnoresOtherArguments(LabOnly):
    def __init__(self, scenario="west-east", profile="balanced", **given):
        known = ("deadline", "horizon", "buffer", "max_attempts")
        super().__init__(scenario, profile, **{n: given[n] for n in known if n in given})


class NumpyEverywhere(Routing):
    """NumPy scalars, tuples, extra keys and printing."""

    def step(self, action):
        print("stepping", action)
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, np.float32(reward), np.bool_(terminated), np.bool_(truncated), info

    def show(self, flight):
        return super().show(flight) | {"carrier": "XX"}

    def info(self):
        info = super().info()
        terms = {name: np.float64(term) for name, term in info["reward_terms"].items()}
        changed = {"clock": np.int64(self.clock), "bookable": tuple(info["bookable"])}
        return info | changed | {"reward_terms": terms | {"total": 0}, "engine": "numpy"}


def wrapped(**arguments):
    return gymnasium.Wrapper(NumpyEverywhere(**arguments))


class AnotherHash(Routing):
    def hash(self, key):
        return int.from_bytes(hashlib.sha256(key).digest()[:4], "big")


class ByThePage(LabOnly):
    """Another answer to everything that the page leaves open."""

    def place(self, flight, rows):
        return zlib.crc32(self.key(flight)) % rows

    def unseeded_world(self):
        return int(self.np_random.integers(10**9))

    def validate(self, settings):
        pass

    def in_the_day(self, flight):
        return flight["depart"] < self.horizon

    def order(self, flight):
        return -flight["arrive"]

    def empty_slot(self, flights):
        self.reason = "invalid_action"

    def cancel(self):
        self.reason = "cancelled"

    def is_too_late(self, arrival):
        return arrival >= self.horizon

    def endings(self):
        endings = super().endings()
        return {name: endings[name] for name in ("arrived", "no_candidates", "max_attempts")}

    def flags(self):
        return self.reason != "in_progress", self.reason in ("horizon", "max_attempts")


class OwnObservationAndReward(Routing):
    def size(self):
        return 2 + self.slots

    def features(self):
        return [self.share(self.horizon - self.clock), self.airport == self.origin]

    def reward(self):
        return 10.0 * (self.reason == "arrived") - self.attempts
