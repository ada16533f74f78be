"""Implementations with one mistake each, to report on."""

import gymnasium

from flightspec.reference import Flight4DEnv, FlightRoutingEnv


class Generous(Flight4DEnv):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward / 2, *rest


class Stingy(FlightRoutingEnv):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward / 2, *rest


class SlowClock(FlightRoutingEnv):
    def step(self, action):
        *rest, info = super().step(action)
        return *rest, info | {"clock": info["clock"] + 180}


class WearsOut(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        if self.steps == 9:
            raise RuntimeError(f"worn out by {type(action).__name__}")
        return 0, 0.0, False, False, {}


class HidesAFlight(FlightRoutingEnv):
    def reset(self, **arguments):
        seen, info = super().reset(**arguments)
        return seen, info | {"bookable": info["bookable"][1:]}
