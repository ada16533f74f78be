"""Faults at `interface`."""

from tests.faults.routing.bank import breaks
from tests.faults.routing.engine import Routing


@breaks("api.seed-zero")
class ZeroIsNoSeed(Routing):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed or None)


@breaks("api.reset-forgets")
class AttemptsSurviveReset(Routing):
    attempts = 0

    def begin(self):
        used = self.attempts
        super().begin()
        self.attempts = min(used, 1)


@breaks("api.same-in-any-process")
class PythonsOwnHash(Routing):
    def hash(self, key):
        return hash(key) % 2**32


@breaks("info.schema")
class ClockAsText(Routing):
    def info(self):
        return super().info() | {"clock": f"{self.clock // 60}:{self.clock % 60}"}


@breaks("mask.matches-bookable")
class NeverAnEmptyMask(Routing):
    def action_masks(self):
        mask = super().action_masks()
        mask[0] |= self.reason == "in_progress"
        return mask


@breaks("mask.never-flown")
class EmptySlotTakesTheLastFlight(Routing):
    def empty_slot(self, flights):
        return self.take(flights[-1]) if flights else super().empty_slot(flights)


@breaks("termination.bounded")
class EmptySlotWaits(Routing):
    def empty_slot(self, flights):
        pass


@breaks("observation.no-peeking")
class SeesCancellations(Routing):
    def slot_features(self, flight):
        features = super().slot_features(flight)
        features[4] = self.draw(flight)["cancelled"]
        return features


@breaks("api.resets-differ")
class ZeroKeepsTheLastWorld(Routing):
    world = 0

    def seeded_world(self, seed):
        return super().seeded_world(seed or self.world)


@breaks("api.reset-forgets")
class AnAbandonedTripKeepsItsItinerary(Routing):
    reason = "new"

    def begin(self):
        left = self.booked if self.reason == "in_progress" else self.itinerary
        super().begin()
        self.booked = list(left)
