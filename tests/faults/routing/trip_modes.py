"""Faults in prebooking and rebooking."""

import copy

from tests.faults.routing.bank import breaks
from tests.faults.routing.engine import Routing


@breaks("api.takes-prebooked")
class ItineraryMustFitTheAttempts(Routing):
    def validate(self, settings):
        super().validate(settings)
        assert len(settings.get("itinerary", ())) <= settings["max_attempts"]


@breaks("mask.prebooked")
class OnlyTheFirstLegIsBooked(Routing):
    def onward(self):
        booked, self.booked = self.booked, [] if self.attempts else self.booked
        flights, self.booked = super().onward(), booked
        return flights


@breaks("termination.missed-connection")
class EqualMissesTheConnection(Routing):
    def misses_connection(self):
        onward = [flight["depart"] for flight in self.network["flights"] if self.here(flight)]
        return bool(self.booked) and self.clock + self.buffer >= onward[0]


@breaks("info.booked")
class BookedNeverShrinks(Routing):
    def info(self):
        return super().info() | {"booked": list(self.itinerary)}


@breaks("surface.prebooked")
class PrebookedTripsHaveTheirOwnWorlds(Routing):
    def key(self, flight):
        return super().key(flight) + b"booked" * bool(self.itinerary)


@breaks("api.takes-rebooking")
class OneModeAtATime(Routing):
    def settings(self, given):
        assert not {"itinerary", "rebook_delay"} <= given.keys()
        return super().settings(given)


@breaks("dynamics.rebooking")
class NoticeCountsFromTheClock(Routing):
    def rebook(self):
        self.clock, self.booked = min(self.clock + self.rebook_delay, self.horizon), []


@breaks("mask.rebooking")
class RebookingWaivesTheBuffer(Routing):
    def in_reach(self, flight):
        rebooked = self.row and self.row["cancelled"]
        return flight["depart"] >= self.clock if rebooked else super().in_reach(flight)


@breaks("termination.rebooking")
class StrandedRebookingSaysCancelled(Routing):
    def cancel(self):
        super().cancel()
        self.reason = "cancelled" if self.reason == "no_candidates" else self.reason


@breaks("surface.rebooking")
class RebookingExtendsTheDeadline(Routing):
    def arrival_terms(self):
        on_time = self.clock <= self.deadline + (self.rebook_delay or 0)
        return super().arrival_terms() | {"deadline": 0.8 * on_time}


@breaks("api.step-after-end")
class StepsOnAfterAMissedConnection(Routing):
    def refuse_if_ended(self):
        if self.reason != "missed_connection":
            super().refuse_if_ended()


@breaks("surface.rebooking")
class RebookedFlightsDrawAgain(Routing):
    def key(self, flight):
        rebooked = self.rebook_delay and self.attempts and flight["origin"] == self.origin
        return super().key(flight) + b"again" * bool(rebooked)


@breaks("api.copies")
class CopiesShareTheItinerary(Routing):
    def __deepcopy__(self, memo):
        twin = copy.copy(self)
        twin.np_random = copy.deepcopy(self.np_random)
        return twin

    def take(self, flight):
        booked = self.booked
        super().take(flight)
        booked[:] = self.booked
        self.booked = booked


@breaks("api.caller-writes")
class GivesAwayItsItinerary(Routing):
    def info(self):
        self.booked = list(self.booked)
        return super().info() | {"booked": self.booked}
