"""Implementations that differ from the reference and are right, each up to the level it names."""

import time

import gymnasium
import numpy as np

from tests.faults.flight4d.engine import Flight4D


class Colourful(Flight4D):
    """NumPy scalars, extra info keys, printing, and another order of float operations."""

    def step(self, action):
        print("stepping", action)
        obs, reward, terminated, truncated, info = super().step(action)
        for flight in self.sim.flights:
            flight.x = flight.x / 3 * 3
        info |= {"clearances": np.int32(info["clearances"]), "engine": object, 7: [None]}
        if terminated:
            info["finished_at"] = time.time()
        return obs, reward, np.bool_(terminated), np.bool_(truncated), info

    def reward(self, issued):
        costs = self.clearance_cost(issued), self.timeliness_cost(), self.safety_cost()
        return np.float32(-sum(costs, self.mid_air_cost()))


class Handle(Flight4D.Flight):
    def __init__(self, flight):
        vars(self).update(vars(flight))


class OwnKindOfFlight(Colourful):
    """Its aircraft are of a subclass that takes other arguments."""

    def reset(self, *, seed=None, options=None):
        started = super().reset(seed=seed, options=options)
        self.sim.flights = list(map(Handle, self.sim.flights))
        return started


def wrapped(**arguments):
    return gymnasium.wrappers.RecordEpisodeStatistics(
        gymnasium.Wrapper(OwnKindOfFlight(**arguments))
    )


gymnasium.register("Wrapped-v0", wrapped)


class ShapedReward(Flight4D):
    """It takes only the four arguments that a competition passes."""

    def __init__(self, n_flights=5, n_range=(2, 4), max_steps=50, hold_steps=5):
        super().__init__(n_flights, n_range, max_steps, hold_steps, w_safe=10)

    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, np.tanh(reward) + 1, *rest


class LongerObservation(Flight4D):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.mask_offset += 2
        shape = (self.mask_offset + self.n_actions,)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float32)

    def observe(self):
        extra = [self.n, self.congestion_total]
        return np.insert(super().observe(), -self.n_actions, extra)


class MaskNotLast(LongerObservation):
    def observe(self):
        return np.append(Flight4D.observe(self), np.float32([0.5, 0.5]))


def no_arguments():
    return Flight4D()


class HoldsALambda(Flight4D):
    def reset(self, *, seed=None, options=None):
        self.scale = lambda cost: cost
        return super().reset(seed=seed, options=options)
