"""The lab's four policies. With nothing bookable, each picks slot 0."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import gymnasium

from flightspec.reference.routing.network import Flight
from flightspec.reference.routing.planner import chances
from flightspec.reference.routing.trip import Trip, bookable
from flightspec.reference.routing.worlds import draw
from flightspec.spec import InputError, load

_TIE = load("routing").tolerances["chance"].absolute


class Policy(ABC):
    """`choose` is pure. `predict` does the same for the environment given at construction."""

    def __init__(self, env: gymnasium.Env[Any, Any] | None = None) -> None:
        self.env = env

    @abstractmethod
    def choose(self, trip: Trip) -> int:
        """The slot to take."""

    def probabilities(self, trip: Trip) -> dict[int, float]:
        """The chance of each slot, for `expectation`. A stochastic policy overrides this."""
        return {self.choose(trip): 1.0}

    def predict(self, observation: Any, deterministic: bool = True) -> tuple[int, None]:
        if self.env is None:
            name = type(self).__name__
            raise InputError(
                f"{name} reads the trip from an environment: build it as {name}(env). "
                "`compare` and `record` give none, so there, define predict(observation) yourself."
            )
        return self.choose(self.env.get_wrapper_attr("trip")), None


class Nonstop(Policy):
    """The earliest scheduled arrival at the destination, else slot 0."""

    lab_name: ClassVar = "nonstop"

    def choose(self, trip: Trip) -> int:
        flights, destination = bookable(trip), trip.request.destination
        return _earliest(flights, (i for i, f in enumerate(flights) if f.dest == destination))


class Greedy(Policy):
    """The earliest scheduled arrival, wherever it goes."""

    lab_name: ClassVar = "greedy"

    def choose(self, trip: Trip) -> int:
        flights = bookable(trip)
        return _earliest(flights, range(len(flights)))


class Lookahead(Policy):
    """The best chance of arriving by the deadline; on a tie, the earliest scheduled arrival."""

    lab_name: ClassVar = "deadline"

    def choose(self, trip: Trip) -> int:
        values = chances(trip)
        good_enough = max(values, default=0.0) - _TIE
        return _earliest(bookable(trip), (i for i, v in enumerate(values) if v >= good_enough))


class Random(Policy):
    """Any bookable flight, drawn by the world, so that a world always plays out the same."""

    lab_name: ClassVar = "random"

    def choose(self, trip: Trip) -> int:
        return draw(trip.world, f"action:{trip.attempts}", len(bookable(trip)))

    def probabilities(self, trip: Trip) -> dict[int, float]:
        count = max(len(bookable(trip)), 1)
        return dict.fromkeys(range(count), 1 / count)


def _earliest(flights: Sequence[Flight], slots: Iterable[int]) -> int:
    return min(slots, key=lambda slot: (flights[slot].arrive, slot), default=0)


POLICIES: dict[str, type[Nonstop | Greedy | Lookahead | Random]] = {
    "nonstop": Nonstop,
    "greedy": Greedy,
    "lookahead": Lookahead,
    "random": Random,
}
