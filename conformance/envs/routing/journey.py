"""An episode as the candidate tells it: the states that it claims, and the moves between them."""

from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.compare import EXACT, first_difference
from flightspec.conformance.core.findings import HELD, Finding, cached_on_argument, unless
from flightspec.conformance.core.trace import Episode, Event, Frame, Trace, Unreadable
from flightspec.conformance.envs.routing.arguments import SPEC, features_of, request_of
from flightspec.conformance.rules.spaces import info_problem
from flightspec.reference.routing import Flight, Reward, Row, Trip, bookable, take, trip_from_info
from flightspec.spec import Tolerance

_NO_TERMS = {"reward_terms": Reward()._asdict()}


class Stop(NamedTuple):
    """The state that a reset or step reported."""

    frame: Frame
    trip: Trip
    offered: list[str]
    """The ids of the bookable flights, in the candidate's order."""

    @property
    def event(self) -> Event:
        return self.frame.event


class Move(NamedTuple):
    """A step from a trip in progress."""

    before: Stop
    after: Stop
    flight: Flight | None
    """What the chosen slot held."""
    row: Row | None
    due: Trip | None
    """What follows from the claimed state and the revealed row.

    None if no row was revealed, or the flight should not have been offered: other rules say so.
    """

    @property
    def event(self) -> Event:
        return self.after.frame.event


class Journey:
    """The view that routing's checks read."""

    def __init__(self, episode: Episode) -> None:
        self.episode = episode
        self.request = request_of(episode.instance.kwargs)
        self.features = features_of(episode.config)

    @cached_property
    def _readable(self) -> bool:
        """The reward's terms are left out, so that no rule on the state depends on them."""
        infos = (frame.info | _NO_TERMS for frame in self.episode.frames)
        return not any(info_problem(info, SPEC) for info in infos)

    @cached_property
    def frames(self) -> list[Frame]:
        if not self._readable:
            raise Unreadable("info.schema")
        return self.episode.frames

    @cached_property
    def stops(self) -> list[Stop]:
        """Empty if the trip uses an optional feature, which must cost no lower level."""
        return [] if self.features else [self._stop(frame) for frame in self.frames]

    @cached_property
    def standing(self) -> list[Stop]:
        """The stops at which the trip is in progress, at an airport of the network."""
        airports = self.request.network.airports
        return [s for s in self.stops if not s.trip.finished and s.trip.airport in airports]

    @cached_property
    def moves(self) -> list[Move]:
        standing = {stop.event.index for stop in self.standing}
        moves = (
            self._move(*pair) for pair in pairwise(self.stops) if pair[0].event.index in standing
        )
        return [move for move in moves if move is not None]

    def _stop(self, frame: Frame) -> Stop:
        info = frame.info
        trip = trip_from_info(self.request, info | {"booked": ()})
        return Stop(frame, trip, [flight["id"] for flight in info["bookable"]])

    def _move(self, before: Stop, after: Stop) -> Move | None:
        """None for a flight that the network lacks, which the rule on the schedule reports."""
        slot, row = after.frame.action, revealed_row(after.frame)
        if slot is None or slot >= len(before.offered):
            reason = "invalid_action" if before.offered else "no_candidates"
            return Move(before, after, None, None, before.trip._replace(reason=reason))
        flight = self.request.network.flights.get(before.offered[slot])
        if flight is None:
            return None
        due = take(before.trip, flight, row) if row and flight in bookable(before.trip) else None
        return Move(before, after, flight, row, due)


@cached_on_argument
def view(episode: Episode) -> Journey:
    """Remembered, so that the checks of a trace and of its episodes read each episode once."""
    return Journey(episode)


def journeys(*traces: Trace) -> list[Journey]:
    return [view(episode) for trace in traces for episode in trace.episodes]


def revealed_row(frame: Frame) -> Row | None:
    outcome = frame.info["outcome"]
    return None if outcome is None else Row._make(map(plain(outcome).get, Row._fields))


def same(
    actual: Any,
    expected: Any,
    field: str,
    event: Event,
    subject: str = "",
    tolerance: Tolerance = EXACT,
) -> Finding:
    """The comparator, with a short cut for values whose types the info schema has vouched for."""
    if actual == expected:
        return HELD
    return unless(first_difference(actual, expected, field, tolerance), event, subject)
