"""Broken routing implementations. Each names the rule that the report must lead with."""

import json
from typing import ClassVar

from tests.faults.routing_base import DEFAULTS, NO_TERMS, Routing

FAULTS = {}


def breaks(rule):
    def register(fault):
        FAULTS[f"{fault.__module__}:{fault.__name__}"] = f"routing.{rule}"
        return fault

    return register


def renaming(old, new):
    class Renamed(Routing):
        def info(self):
            return super().info() | {"reason": new if self.reason == old else self.reason}

    return Renamed


# Interface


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


# Documented


@breaks("surface.defaults")
class DefaultDeadline(Routing):
    defaults: ClassVar = DEFAULTS | {"deadline": 539}


@breaks("scenario.start")
class AlwaysStartsInTheWest(Routing):
    def settings(self, given):
        return super().settings(given) | ({} if self.custom else {"origin": "SFO"})


@breaks("scenario.world")
class SeedsWrapLate(Routing):
    def seeded_world(self, seed):
        return seed % 2**32


@breaks("scenario.schedule")
class MistypedFlight(Routing):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        if self.network["name"] == "lab-east-west-storm":
            self.network = json.loads(json.dumps(self.network).replace("650", "655"))


@breaks("dynamics.chosen-flight")
class SlotIsTheFlightNumber(Routing):
    def pick(self, flights, slot):
        return self.network["flights"][slot] if self.attempts == 0 else flights[slot]


@breaks("dynamics.attempts")
class CancellationIsFree(Routing):
    def cancel(self):
        super().cancel()
        self.attempts -= self.reason == "cancelled"


@breaks("dynamics.whole-row")
class FieldByField(Routing):
    def draw(self, flight):
        other = super().draw(flight | {"id": flight["id"] + "/departure"})
        row = super().draw(flight)
        return row if other["cancelled"] else row | {"dep_delay": other["dep_delay"]}


@breaks("dynamics.whole-row")
class OneMistypedRow(Routing):
    def pool(self, flight):
        rows = super().pool(flight)
        if (self.network["name"], flight["id"]) == ("lab-east-west-storm", "F6"):
            rows[4]["dep_delay"] = 12
        return rows


@breaks("dynamics.paired-worlds")
class HashesTheSlot(Routing):
    def key(self, flight):
        slot = [other["id"] for other in self.bookable()].index(flight["id"])
        return super().key(flight) + bytes([slot])


@breaks("dynamics.keyed-by-flight")
class HashesTheWorldAlone(Routing):
    def key(self, flight):
        return str(self.world).encode()


@breaks("dynamics.even-rows")
class NeverTheLastRow(Routing):
    def place(self, flight, rows):
        return super().place(flight, rows - 1)


@breaks("dynamics.landing")
class AddsBothDelays(Routing):
    def delay(self):
        delay = super().delay()
        return delay and delay + self.row["dep_delay"]


@breaks("dynamics.resolved-diversion")
class IgnoresTheDiversionsDelay(Routing):
    def delay(self):
        return self.row["arr_delay"] if self.row["reached"] else super().delay()


@breaks("dynamics.cancellation")
class CancellationSendsHome(Routing):
    def cancel(self):
        self.airport = self.origin
        super().cancel()


@breaks("dynamics.unresolved-diversion")
class MovesToTheDiversionAirport(Routing):
    def end(self, reason, clock):
        super().end(reason, clock)
        if reason == "unresolved_diversion" and self.row["div_airport"] in self.network["airports"]:
            self.airport = self.row["div_airport"]


@breaks("dynamics.clock-forward")
class CancellationZeroesTheClock(Routing):
    def end(self, reason, clock):
        super().end(reason, 0 if reason == "cancelled" else clock)


@breaks("mask.from-airport")
class BooksFromAnywhere(Routing):
    def here(self, flight):
        return super().here(flight) or (self.attempts == 1 and flight["id"] == "F4")


@breaks("mask.buffer")
class StrictBuffer(Routing):
    def in_reach(self, flight):
        return flight["depart"] > self.clock + self.buffer


@breaks("mask.after-landing")
class ConnectsFromTheSchedule(Routing):
    def in_reach(self, flight):
        landed = self.flight["arrive"] if self.flight else self.clock
        return flight["depart"] >= landed + self.buffer

    def is_missed(self, departure):
        return False


@breaks("mask.after-landing")
class ZeroBufferIsTheDefault(Routing):
    def in_reach(self, flight):
        return flight["depart"] >= self.clock + (self.buffer or 30)


@breaks("mask.horizon")
class OffersFlightsAfterTheHorizon(Routing):
    def in_the_day(self, flight):
        return flight["depart"] <= self.horizon + 1


@breaks("mask.horizon")
class TwoReadingsOfTheHorizon(Routing):
    def in_the_day(self, flight):
        return flight["depart"] < self.horizon + (self.attempts == 0)


@breaks("mask.fixed-order")
class OrdersByTheDeadline(Routing):
    def order(self, flight):
        return abs(self.deadline - flight["arrive"]), flight["id"]


@breaks("termination.flags")
class TimeLimitIsTruncation(Routing):
    def flags(self):
        return (False, True) if self.reason == "horizon" else super().flags()


@breaks("termination.arrived")
class LastAttemptCannotArrive(Routing):
    def endings(self):
        return {"max_attempts": None} | super().endings()


@breaks("termination.cancelled")
class CancelledIsStranded(renaming("cancelled", "no_candidates")):
    pass


@breaks("termination.diverted")
class DivertedIsCancelled(renaming("unresolved_diversion", "cancelled")):
    pass


@breaks("termination.out-of-time")
class ArrivesAMinuteAfterTheHorizon(Routing):
    def is_too_late(self, arrival):
        return arrival > self.horizon + 1


@breaks("termination.out-of-attempts")
class OneAttemptTooFew(Routing):
    def endings(self):
        return super().endings() | {"max_attempts": self.attempts + 1 >= self.max_attempts}


@breaks("termination.stranded")
class StrandedAStepLate(Routing):
    def endings(self):
        return super().endings() | {"no_candidates": False}


@breaks("termination.invalid-action")
class EmptySlotIsStranded(renaming("invalid_action", "no_candidates")):
    pass


@breaks("termination.goes-on")
class LateInboundMissesItsConnection(Routing):
    def misses_connection(self):
        late = (self.airport, self.clock, self.buffer) == ("DEN", 260, 30)
        return late or super().misses_connection()


@breaks("reward.only-on-arrival")
class PaysForAnyLanding(Routing):
    def terms(self):
        landed = self.reason == "max_attempts"
        return NO_TERMS | {"arrival": 0.1} if landed else super().terms()


@breaks("reward.deadline")
class StrictDeadline(Routing):
    def arrival_terms(self):
        return super().arrival_terms() | {"deadline": 0.8 * (self.clock < self.deadline)}


@breaks("reward.arrival")
class LateArrivalPaysNothing(Routing):
    def arrival_terms(self):
        return super().arrival_terms() | {"arrival": 0.1 * (self.clock <= self.deadline)}


@breaks("reward.earliness")
class RoundsEarliness(Routing):
    def arrival_terms(self):
        terms = super().arrival_terms()
        return terms | {"earliness": round(terms["earliness"], 9)}


@breaks("reward.sum")
class PenalisesAnEmptySlot(Routing):
    def reward(self):
        return super().reward() - (self.reason == "invalid_action")


# Exact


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


# Other networks and routes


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


@breaks("scenario.network-rows")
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


# Trip modes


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
