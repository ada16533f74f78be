"""Implementations that leave one feature out altogether."""

from tests.faults.routing.engine import NO_TERMS, ON_SCHEDULE, Routing
from tests.faults.routing.varieties import AnotherHash


def without_rows(*kinds):
    """Its pools have a flight on schedule in place of each such row."""

    class Without(Routing):
        def pool(self, flight):
            rows = super().pool(flight)
            return [ON_SCHEDULE | {"id": r["id"]} if any(map(r.get, kinds)) else r for r in rows]

    return Without


def drawing_again(kind):
    """It has such rows but never draws one, under a hash of its own."""

    class Again(AnotherHash):
        def draw(self, flight):
            flights = (flight | {"id": flight["id"] + "'" * n} for n in range(40))
            rows = map(super().draw, flights)
            return next((row for row in rows if not row[kind]), self.pool(flight)[0])

    return Again


NoCancelledRows = without_rows("cancelled")
NoDivertedRows = without_rows("diverted")
NoDelayedRows = without_rows("arr_delay", "div_delay")
NeverDrawsACancellation = drawing_again("cancelled")
NeverDrawsADiversion = drawing_again("diverted")


class IgnoresDiversions(Routing):
    def is_lost(self):
        return False

    def delay(self):
        return self.row["arr_delay"]


class NoConnections(Routing):
    def onward(self):
        return [] if self.attempts else super().onward()


class NobodyMoves(Routing):
    def land(self, arrival):
        self.clock = arrival


class NothingBookable(Routing):
    def onward(self):
        return []


class NoReward(Routing):
    def terms(self):
        return dict(NO_TERMS)


def ignoring(*names):
    class Ignoring(Routing):
        def settings(self, given):
            return super().settings({name: given[name] for name in given if name not in names})

    return Ignoring


IgnoresTheItinerary = ignoring("itinerary")
IgnoresRebooking = ignoring("rebook_delay")
IgnoresTheRoute = ignoring("origin", "destination", "ready")


class OneWorld(Routing):
    def key(self, flight):
        return flight["id"].encode()
