"""Implementations that are right but for one slip, which leaves their meaning plain."""

import gymnasium
import numpy as np

from tests.faults.routing.engine import Routing


class FourValues(Routing):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, terminated or truncated, info


class ResetWithoutInfo(Routing):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


def renaming_key(path, new=None):
    """`path` is such as `leg.arrival`. Without a `new` name, the key is left out."""
    *above, old = path.split(".")

    class Slipped(Routing):
        def info(self):
            info = super().info()
            parent = info[above[0]] if above else info
            for part in parent if isinstance(parent, list) else filter(None, [parent]):
                value = part.pop(old)
                part |= {new: value} if new else {}
            return info

    return Slipped


MisspeltKey = renaming_key("bookable", "bookables")
MisspeltLegKey = renaming_key("leg.resolved_airport", "resolvedAirport")
MisspeltRowKey = renaming_key("outcome.cancelled", "canceled")
MisspeltFlightKey = renaming_key("bookable.id", "flight_id")
MisspeltTerm = renaming_key("reward_terms.earliness", "earlyness")
NoWorld = renaming_key("world")
NoClock = renaming_key("clock")
NoReason = renaming_key("reason")
NoLeg = renaming_key("leg")
NoOutcome = renaming_key("outcome")
NoBookable = renaming_key("bookable")
NoTerms = renaming_key("reward_terms")
NoDivAirport = renaming_key("outcome.div_airport")


class FloatClock(Routing):
    def info(self):
        return super().info() | {"clock": float(self.clock)}


class Float64Observation(Routing):
    def observe(self):
        return super().observe().astype(np.float64)


class SeedNotPassedOn(Routing):
    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self)
        self.world = self.unseeded_world() if seed is None else self.seeded_world(seed)
        self.begin()
        return self.observe(), self.info()


class SeedIgnored(Routing):
    def reset(self, *, seed=None, options=None):
        return super().reset()


class StepResets(Routing):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        if terminated:
            observation, _ = self.reset()
        return observation, reward, terminated, truncated, info


class StepBeginsAgain(Routing):
    def step(self, action):
        _, reward, terminated, truncated, info = super().step(action)
        if terminated:
            self.begin()
        return self.observe(), reward, terminated, truncated, info


class NoStep(Routing):
    def step(self, action):
        raise NotImplementedError
