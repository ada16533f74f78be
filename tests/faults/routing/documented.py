"""Faults at `documented`."""

import json
from typing import ClassVar

import numpy as np

from tests.faults.routing.bank import breaks, renaming
from tests.faults.routing.engine import DEFAULTS, NO_TERMS, Routing


@breaks("surface.defaults")
class DefaultDeadline(Routing):
    defaults: ClassVar = DEFAULTS | {"deadline": 539}


@breaks("scenario.start")
class AlwaysStartsInTheWest(Routing):
    def begin(self):
        super().begin()
        if not self.custom:
            self.airport = "SFO"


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
        return super().key(flight) + f":{slot}".encode()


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


@breaks("scenario.world")
class SeedMustFit32Bits(Routing):
    def seeded_world(self, seed):
        return int(np.uint32(seed)) % 2**31


@breaks("dynamics.keyed-by-flight")
class NoAvalanche(Routing):
    def hash(self, key):
        value = 0x811C9DC5
        for byte in key:
            value = ((value ^ byte) * 0x01000193) & 0xFFFFFFFF
        return value


@breaks("dynamics.even-rows")
class DrawsAgainAfterAnUnresolvedDiversion(Routing):
    def draw(self, flight):
        row = super().draw(flight)
        return self.pool(flight)[-1] if row["diverted"] and not row["reached"] else row


@breaks("dynamics.even-rows")
class OneFlightFavoursItsFirstRow(Routing):
    def place(self, flight, rows):
        favoured = flight["id"] == "F4" and self.world % 7 == 0
        return 0 if favoured else super().place(flight, rows)
