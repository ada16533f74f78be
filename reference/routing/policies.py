"""The lab's four policies, and `Optimal`. With nothing bookable, each picks slot 0."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium

from flightspec.reference.routing.network import Flight
from flightspec.reference.routing.planner import chances, planner_for
from flightspec.reference.routing.state import Trip
from flightspec.reference.routing.trip import bookable
from flightspec.reference.routing.worlds import draw
from flightspec.spec import InputError, load

_TIE = load("routing").tolerances["chance"].absolute


class Policy(ABC):
    """A way to choose flights. A subclass defines `choose`, as a pure function of the trip.

    `env` is the environment whose trip `predict` reads. `choose` needs none.
    """

    def __init__(self, env: gymnasium.Env[Any, Any] | None = None) -> None:
        self.env = env

    @abstractmethod
    def choose(self, trip: Trip) -> int:
        """The slot to take on `trip`."""

    def probabilities(self, trip: Trip) -> dict[int, float]:
        """The chance of taking each slot on `trip`. A stochastic policy overrides this."""
        return {self.choose(trip): 1.0}

    def predict(self, observation: Any, deterministic: bool = True) -> tuple[int, None]:
        """The slot to take in `env` now, and no state, as Stable-Baselines3's `predict` gives.

        `observation` and `deterministic` are ignored: the policy reads the environment's trip.
        """
        if self.env is None:
            name = type(self).__name__
            raise InputError(
                f"{name} reads the trip from an environment: build it as {name}(env). "
                "`compare` and `record` give none, so there, define predict(observation) yourself."
            )
        return self.choose(self.env.get_wrapper_attr("trip")), None


class Nonstop(Policy):
    """The earliest scheduled arrival at the destination, else slot 0."""

    def choose(self, trip: Trip) -> int:
        flights, destination = bookable(trip), trip.request.destination
        return _earliest(flights, (i for i, f in enumerate(flights) if f.dest == destination))


class Greedy(Policy):
    """The earliest scheduled arrival, wherever it goes."""

    def choose(self, trip: Trip) -> int:
        flights = bookable(trip)
        return _earliest(flights, range(len(flights)))


class Lookahead(Policy):
    """The best chance of arriving by the deadline; on a tie, the earliest scheduled arrival."""

    def choose(self, trip: Trip) -> int:
        values = chances(trip)
        good_enough = max(values, default=0.0) - _TIE
        return _earliest(bookable(trip), (i for i, v in enumerate(values) if v >= good_enough))


class Random(Policy):
    """Any bookable flight, drawn by the world, so that a world always plays out the same."""

    def choose(self, trip: Trip) -> int:
        return draw(trip.world, f"action:{trip.attempts}", len(bookable(trip)))

    def probabilities(self, trip: Trip) -> dict[int, float]:
        count = max(len(bookable(trip)), 1)
        return dict.fromkeys(range(count), 1 / count)


class Optimal(Policy):
    """The best expected reward, exactly: the ceiling for policies that cannot see the world.

    It plans on the pools that worlds draw from, though never on the row that a world holds. With
    `planning` it sees only the planning pools, as other policies do, and is the ceiling on those.
    The lab's networks have one pool for both. `env` is as for `Policy`.

    A tie goes to the flight that earns that reward in the fewest attempts, then to one that lands
    at the destination, then to the earliest scheduled arrival.
    """

    def __init__(
        self, env: gymnasium.Env[Any, Any] | None = None, *, planning: bool = False
    ) -> None:
        super().__init__(env)
        self.planning = planning

    def choose(self, trip: Trip) -> int:
        request, flights = trip.request, bookable(trip)
        planner = planner_for(request, "reward", self.planning)
        values = planner.values(trip, flights)
        good_enough = max(values, default=0.0) - _TIE
        tied = [slot for slot, value in enumerate(values) if value >= good_enough]
        if len(tied) > 1:
            for used in range(request.max_attempts - 1, max(trip.attempts, 0), -1):
                values = planner.values(trip._replace(attempts=used), (flights[i] for i in tied))
                if quick := [i for i, v in zip(tied, values, strict=True) if v >= good_enough]:
                    tied = quick
                    break
        direct = [slot for slot in tied if flights[slot].dest == request.destination]
        return _earliest(flights, direct or tied)


def _earliest(flights: Sequence[Flight], slots: Iterable[int]) -> int:
    return min(slots, key=lambda slot: (flights[slot].arrive, slot), default=0)


# The lab's exports, the pinned worlds and the commands' defaults mean these four, in this order.
LAB_POLICIES: dict[str, type[Policy]] = {
    "nonstop": Nonstop,
    "greedy": Greedy,
    "lookahead": Lookahead,
    "random": Random,
}
POLICIES: dict[str, type[Policy]] = {**LAB_POLICIES, "optimal": Optimal}
