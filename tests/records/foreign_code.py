"""Implementations and policies that the tests run in another process."""

import os

import numpy as np

from flightspec.reference.flight4d import Flight4DEnv
from flightspec.reference.routing import FlightRoutingEnv


class WithoutTerms(Flight4DEnv):
    def step(self, action):
        returned = super().step(action)
        self.costs = None
        return returned


class LateSurcharge(Flight4DEnv):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward - 0.01 * (self.step_idx == 3), *rest


class RaisesOnSeed42(FlightRoutingEnv):
    def step(self, action):
        if self.trip.world == 42 and self.trip.attempts:
            raise KeyError("gate")
        return super().step(action)


class DiesOnSeed42(FlightRoutingEnv):
    def step(self, action):
        if self.trip.world == 42:
            os._exit(7)
        return super().step(action)


class NanReward(FlightRoutingEnv):
    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, float("nan"), *rest


class ThirdSlot:
    def predict(self, obs, deterministic):
        return np.array([2]), None


class Careless:
    def predict(self, obs, deterministic=True, action_masks=None):
        return np.random.choice(np.flatnonzero(action_masks)), None


class ClimbsFirst:
    def reset(self):
        self.action = 2

    def predict(self, obs, deterministic=True):
        action, self.action = self.action, 0
        return action, None


class Fractional:
    def predict(self, obs, deterministic=True):
        return 1.5, None
