"""Implementations with one mistake each, to report on."""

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


class HidesAFlight(FlightRoutingEnv):
    def reset(self, **arguments):
        seen, info = super().reset(**arguments)
        return seen, info | {"bookable": info["bookable"][1:]}
