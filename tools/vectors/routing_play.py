"""Play one trip on the reference, in a given world or in the first that has the rows asked for."""

from collections.abc import Callable
from typing import Any

from flightspec.reference.routing import FlightRoutingEnv, Trip, bookable, drawn_row
from tools.vectors.replay import Json, reset_frame, step_frame

WORLDS_TRIED = 100_000


def trip(head: Json, choose: Callable[[Trip], int], network: Json | None = None) -> Json:
    """Play to the end from `head`, which has the configuration and the seed."""
    env = FlightRoutingEnv(network=network, **head["config"])
    start, steps = reset_frame(env, seed=head["seed"]), []
    while not env.trip.finished:
        steps.append(step_frame(env, choose(env.trip)))
        outcome = steps[-1]["info"]["outcome"]
        if outcome and outcome["div_elapsed"] is None:
            del outcome["div_elapsed"]  # an implementation may leave it out
    return head | {"start": start, "steps": steps}


def staged(
    name: str, description: str, route: str, network: Json | None = None, **config: Any
) -> Json:
    """A trip along a route such as `F2/1 F6/0`: flights, each with the place of its row.

    A bare number in the route is a slot. After the route, the trip takes slot 0.
    """
    flights = FlightRoutingEnv(network=network, **config).request.network.flights
    legs = [word.partition("/") for word in route.split()]
    wanted = [(flights[id_], int(place)) for id_, _, place in legs if place]
    seed = next(
        world
        for world in range(WORLDS_TRIED)
        if all(drawn_row(world, flight) == flight.pool.rows[place] for flight, place in wanted)
    )

    def choose(state: Trip) -> int:
        word, _, place = legs.pop(0) if legs else ("0", "", "")
        return [flight.id for flight in bookable(state)].index(word) if place else int(word)

    head = {"name": name, "description": description, "config": config, "seed": seed}
    played = trip(head, choose, network)
    if legs:
        raise ValueError(f"The trip {name} ends before its route does.")
    return played
