"""Faults at `exact`, on the lab's networks."""

import numpy as np

from tests.faults.routing.bank import breaks
from tests.faults.routing.engine import Routing


@breaks("api.bad-slot")
class NegativeSlotsWrap(Routing):
    def slot(self, action):
        return super().slot(action % self.slots if action < 0 else action)


@breaks("api.step-after-end")
class StepsOnForever(Routing):
    def refuse_if_ended(self):
        pass


@breaks("scenario.unseeded-world")
class UnseededIsTheNextWorld(Routing):
    world = 0

    def unseeded_world(self):
        return (self.world + 12345) % 2**31


@breaks("scenario.unseeded-world")
class SeedsItselfAtBirth(Routing):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.reset(seed=42)


@breaks("scenario.hash")
class RemainderOfTheHash(Routing):
    def place(self, flight, rows):
        return self.hash(self.key(flight)) % rows


@breaks("dynamics.final-state")
class DiversionOutlastsTheHorizon(Routing):
    def end(self, reason, clock):
        super().end(reason, clock)
        if reason == "unresolved_diversion":
            self.clock = clock


@breaks("mask.on-the-horizon")
class BeforeTheHorizon(Routing):
    def in_the_day(self, flight):
        return flight["depart"] < self.horizon


@breaks("mask.order")
class NonstopsFirst(Routing):
    def order(self, flight):
        return flight["dest"] != self.destination, *super().order(flight)


@breaks("mask.empty-at-end")
class OffersFlightsAfterTheEnd(Routing):
    def bookable(self):
        return self.onward()


@breaks("termination.precedence")
class StrandedBeforeOutOfAttempts(Routing):
    def endings(self):
        first = ("arrived", "horizon", "missed_connection", "no_candidates")
        return dict.fromkeys(first) | super().endings()


@breaks("termination.never-truncated")
class BothFlagsAtTheHorizon(Routing):
    def flags(self):
        return self.reason != "in_progress", self.reason == "horizon"


@breaks("info.leg")
class LegLeavesOnSchedule(Routing):
    def info(self):
        info = super().info()
        if self.leg and self.leg["departure"] is not None:
            info["leg"]["departure"] = self.flight["depart"]
        return info


@breaks("observation.layout")
class LooserBounds(Routing):
    low = -2.0


@breaks("observation.trip")
class AttemptsOverFour(Routing):
    def trip_features(self):
        return [*super().trip_features()[:3], min(self.attempts / 4, 1)]


@breaks("observation.slots")
class SlackIsNeverNegative(Routing):
    def slot_features(self, flight):
        features = super().slot_features(flight)
        features[3] = max(features[3], 0)
        return features


@breaks("surface.limits")
class DeadlineMayPassTheHorizon(Routing):
    def validate(self, settings):
        super().validate(settings | {"deadline": min(settings["deadline"], settings["horizon"])})


@breaks("scenario.hash")
class RankInSinglePrecision(Routing):
    def place(self, flight, rows):
        return min(
            int(np.float32(self.hash(self.key(flight)) / 2**32) * np.float32(rows)), rows - 1
        )


@breaks("scenario.hash")
class RankToFourPlaces(Routing):
    def place(self, flight, rows):
        return min(int(round(self.hash(self.key(flight)) / 2**32, 4) * rows), rows - 1)


@breaks("scenario.hash")
class RankOfSixteenBits(Routing):
    def place(self, flight, rows):
        return (self.hash(self.key(flight)) >> 16) * rows >> 16


@breaks("scenario.hash")
class RowsOfEqualWholeWidth(Routing):
    def place(self, flight, rows):
        return min(self.hash(self.key(flight)) // (2**32 // rows), rows - 1)


@breaks("scenario.hash")
class AnEdgeBelongsToTheRowBelow(Routing):
    def place(self, flight, rows):
        return max(-(-self.hash(self.key(flight)) * rows // 2**32) - 1, 0)


@breaks("scenario.hash")
class LosesTheZerosOfARoundWorld(Routing):
    def key(self, flight):
        return super().key(flight).replace(b"0000:", b":")


@breaks("scenario.hash")
class OneWorldInTenThousand(Routing):
    def key(self, flight):
        return super().key(flight) + b"!" * (self.world % 10_000 == 4321)


@breaks("observation.length")
class OneValueTooMany(Routing):
    def size(self):
        return super().size() + 1


@breaks("api.copies")
class APickleStartsAgain(Routing):
    def __setstate__(self, state):
        vars(self).update(state)
        self.attempts = 0


@breaks("dynamics.same-draws")
class TwoFlightsOftenShareTheirLuck(Routing):
    def place(self, flight, rows):
        shared = flight["id"] == "F3" and self.world % 3 == 0
        return super().place(flight | {"id": "F1"} if shared else flight, rows)
