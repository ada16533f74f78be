"""The Gymnasium environment, a thin wrapper of the functions in `trip`."""

from collections import UserDict
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from flightspec.reference.actions import read_action
from flightspec.reference.routing.network_file import NetworkSource
from flightspec.reference.routing.request import make_request
from flightspec.reference.routing.state import WORLDS, Trip, reward, start
from flightspec.reference.routing.trip import step
from flightspec.reference.routing.views import (
    OBSERVATION,
    action_mask,
    describe,
    observation_size,
    observe,
)
from flightspec.spec import InputError

Observation = NDArray[np.float32]


class FlightRoutingEnv(gymnasium.Env[Observation, Any]):
    """Route one passenger through a day of delays, cancellations and diversions.

    An argument left as None takes the network's default. Times are minutes from its epoch.

    Args:
        scenario: The route of one of the lab's networks, if no `network` is given.
        profile: The outcome pools of that lab network.
        deadline: The last minute at which an arrival is on time.
        horizon: The minute at which the trip is given up.
        buffer: The fewest minutes between the clock and a bookable departure.
        max_attempts: The most flights that a trip may try.
        network: A network, its plain data, its file, or a shipped one's name.
        origin: The code of the airport where the trip starts.
        destination: The code of the airport to reach.
        ready: The minute at which the trip starts.
        itinerary: The ids of prebooked flights. Without it, the passenger chooses as they go.
        rebook_delay: If given, a trip goes on this many minutes after a cancelled departure.
        render_mode: Only None, since the environment does not render.
    """

    def __init__(
        self,
        scenario: str | None = None,
        profile: str | None = None,
        deadline: int | None = None,
        horizon: int | None = None,
        buffer: int | None = None,
        max_attempts: int | None = None,
        *,
        network: NetworkSource | None = None,
        origin: str | None = None,
        destination: str | None = None,
        ready: int | None = None,
        itinerary: Sequence[str] | None = None,
        rebook_delay: int | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise InputError("FlightRoutingEnv does not render. `flightspec replay` draws a trip.")
        self.request = make_request(
            scenario=scenario,
            profile=profile,
            deadline=deadline,
            horizon=horizon,
            buffer=buffer,
            max_attempts=max_attempts,
            network=network,
            origin=origin,
            destination=destination,
            ready=ready,
            itinerary=itinerary,
            rebook_delay=rebook_delay,
        )
        slots = self.request.network.slots
        self.action_space = gymnasium.spaces.Discrete(slots)
        self.observation_space = gymnasium.spaces.Box(
            OBSERVATION["low"], OBSERVATION["high"], (observation_size(slots),), np.float32
        )
        self._trip: Trip | None = None

    @property
    def config(self) -> dict[str, Any]:
        """The configuration as plain JSON. It names a network of the user's by its digest."""
        return self.request.config()

    @property
    def trip(self) -> Trip:
        """The current state. Assign an earlier one to rewind."""
        if self._trip is None:
            raise gymnasium.error.ResetNeeded("Call reset() before using the environment.")
        return self._trip

    @trip.setter
    def trip(self, trip: Trip) -> None:
        if trip.request != self.request:
            raise InputError("That trip belongs to an environment with another configuration.")
        self._trip = trip

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a trip in the world that `seed` names, or a random one. `options` is unused."""
        seed = int(seed) if isinstance(seed, np.integer) else seed
        super().reset(seed=seed)
        world = int(self.np_random.integers(WORLDS)) if seed is None else seed
        self._trip = start(self.request, world)
        return observe(self._trip), _info(self._trip)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take the flight in the slot `action`."""
        trip = self._trip = step(self.trip, read_action(action, self.request.network.slots))
        return observe(trip), reward(trip).total, trip.finished, False, _info(trip)

    def action_masks(self) -> NDArray[np.bool_]:
        """True for each slot that holds a flight."""
        return action_mask(self.trip)


def _info(trip: Trip) -> dict[str, Any]:
    """The trip's `info`, with `leg` and `outcome` as `UserDict`s.

    Gymnasium's vector environments merge a nested `dict` key by key, which fails when it is None
    in another of the environments. They leave a `UserDict` whole.
    """
    info = describe(trip)
    if trip.leg:
        info |= {key: UserDict(info[key]) for key in ("leg", "outcome")}
    return info
