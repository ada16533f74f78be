"""Faults that show on other networks and routes."""

import numpy as np

from tests.faults.routing.bank import breaks
from tests.faults.routing.engine import Routing


@breaks("api.takes-networks")
class NetworkMustHaveAPoolAFlight(Routing):
    def settings(self, given):
        self.pools = [self.network["pools"][flight["id"]] for flight in self.network["flights"]]
        return super().settings(given)


@breaks("api.takes-routes")
class ReadyOnlyInTheFirstHour(Routing):
    def settings(self, given):
        assert given.get("ready", 0) < 60
        return super().settings(given)


@breaks("scenario.network")
class StartsAtMidnight(Routing):
    def begin(self):
        super().begin()
        self.clock = 0 if self.custom else self.clock


@breaks("scenario.network-rows")
class DrawsFromThePlanningPool(Routing):
    def pool(self, flight):
        return self.planning_pool(flight) or super().pool(flight)


@breaks("scenario.network-hash")
class HashesCharacters(Routing):
    def key(self, flight):
        return super().key(flight).decode().encode("latin-1")


@breaks("scenario.route")
class IgnoresTheReadyTime(Routing):
    def settings(self, given):
        return super().settings({name: given[name] for name in given if name != "ready"})


@breaks("dynamics.network-legs")
class NeverEarly(Routing):
    def land(self, arrival):
        super().land(max(arrival, self.flight["arrive"]))


@breaks("dynamics.missed-departure")
class MissesAFlightAtTheClock(Routing):
    def is_missed(self, departure):
        return departure < self.clock + (self.row["dep_delay"] < 0)


@breaks("dynamics.invalid-outcome")
class FliesInNoTime(Routing):
    def is_impossible(self, departure, arrival):
        return arrival < departure


@breaks("dynamics.elapsed-diversion")
class ElapsedFromTheSchedule(Routing):
    def by_elapsed_time(self):
        return super().by_elapsed_time() - self.row["dep_delay"] * (self.row["div_elapsed"] > 100)


@breaks("dynamics.untimed-diversion")
class UntimedIsAlwaysInvalid(Routing):
    def allows_untimed(self):
        return False


@breaks("mask.network-slots")
class TiesKeepTheFilesOrder(Routing):
    def order(self, flight):
        return super().order(flight)[:2]


@breaks("termination.network-endings")
class AtMostTwoLegs(Routing):
    def endings(self):
        endings = super().endings()
        return endings | {"max_attempts": True} if self.custom and self.attempts == 2 else endings


@breaks("info.network-leg")
class InvalidLegResolvesAtHome(Routing):
    def end(self, reason, clock):
        super().end(reason, clock)
        if reason == "invalid_outcome":
            self.leg["resolved_airport"] = self.airport


@breaks("observation.network")
class ObservesTheOutcomePool(Routing):
    def planning_pool(self, flight):
        return self.pool(flight)


@breaks("reward.network")
class EarlinessFromMidnight(Routing):
    def arrival_terms(self):
        earliness = 0.1 * (self.horizon - self.clock) / self.horizon
        return super().arrival_terms() | {"earliness": earliness}


@breaks("mask.route")
class LabBooksFromMidnight(Routing):
    def in_reach(self, flight):
        clock = self.clock if self.custom or self.attempts else 0
        return flight["depart"] >= clock + self.buffer


@breaks("surface.route")
class LabDayStartsAtMidnight(Routing):
    def share(self, minutes):
        return super().share(minutes) if self.custom else max(-1, min(1, minutes / self.horizon))


@breaks("termination.route")
class IgnoresTheDestination(Routing):
    def settings(self, given):
        return super().settings({name: given[name] for name in given if name != "destination"})


@breaks("mask.network-slots")
class TiesIgnoreCase(Routing):
    def order(self, flight):
        return flight["depart"], flight["arrive"], flight["id"].lower()


@breaks("scenario.route")
class ReadyAtZeroIsTheDefault(Routing):
    def settings(self, given):
        return super().settings({k: v for k, v in given.items() if k != "ready" or v})


@breaks("surface.limits")
class ReadyAtAnyTime(Routing):
    def validate_the_day(self, settings):
        pass


@breaks("surface.limits")
class ItineraryMayLeadAnywhere(Routing):
    def validate_the_route(self, settings):
        super().validate_the_route(settings | {"itinerary": ()})


@breaks("surface.limits")
class LimitsOnlyWiden(Routing):
    def validate(self, settings):
        attempts = settings["max_attempts"]
        super().validate(settings | {"max_attempts": 1 if attempts in range(1, 7) else attempts})


@breaks("api.bad-slot")
class SlotInOneByte(Routing):
    def slot(self, action):
        return super().slot(np.asarray(action).astype(np.uint8))


@breaks("scenario.network-rows")
class OnlyTheFirstTenRows(Routing):
    def place(self, flight, rows):
        return super().place(flight, min(rows, 10))
