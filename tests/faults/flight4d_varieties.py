"""Implementations that differ from the reference and are right, each up to the level it names."""

import time

import gymnasium
import numpy as np

from flightspec.reference import Flight, Flight4DEnv


class Colourful(Flight4DEnv):
    """NumPy scalars, extra info keys, printing, and another order of float operations."""

    def step(self, action):
        print("stepping", action)
        obs, _, terminated, truncated, info = super().step(action)
        for flight in self.sim.flights:
            flight.x = flight.x / 3 * 3
        reward = np.float32(-sum(reversed(self.costs)))
        info |= {"clearances": np.int32(info["clearances"]), "engine": object, 7: [None]}
        if terminated:
            info["finished_at"] = time.time()
        return obs, reward, np.bool_(terminated), np.bool_(truncated), info


class Handle(Flight):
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


class ShapedReward(Flight4DEnv):
    """It takes only the four arguments that a competition passes."""

    def __init__(self, n_flights=5, n_range=(2, 4), max_steps=50, hold_steps=5):
        super().__init__(n_flights, n_range, max_steps, hold_steps, w_safe=10)

    def step(self, action):
        obs, reward, *rest = super().step(action)
        return obs, np.tanh(reward) + 1, *rest


class LongerObservation(Flight4DEnv):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.mask_offset += 2
        shape = (self.mask_offset + self.n_actions,)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, shape, np.float32)

    def _observe(self, *arguments):
        extra = [self.n, self.sector.congestion_total]
        return np.insert(super()._observe(*arguments), -self.n_actions, extra)


class MaskNotLast(LongerObservation):
    def _observe(self, *arguments):
        return np.append(Flight4DEnv._observe(self, *arguments), np.float32([0.5, 0.5]))


def no_arguments():
    return Flight4DEnv()
