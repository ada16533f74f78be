"""Play with the optional features. These are judged at `exact`, so the published hash steers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count, product
from random import Random

from flightspec.conformance.core.model import Config
from flightspec.conformance.core.session import Session
from flightspec.conformance.envs.routing.arguments import features_of, is_valid, request_of
from flightspec.conformance.envs.routing.plays.edge_networks import (
    edge_network,
    tied_network,
    wide_network,
)
from flightspec.conformance.envs.routing.plays.lab import LAB_NETWORKS
from flightspec.conformance.envs.routing.plays.networks import random_itinerary, random_network
from flightspec.conformance.envs.routing.plays.steering import finish, follow, step_past_the_end
from flightspec.reference.routing.worlds import WORLDS, draw

Wish = Mapping[str, int | None]
"""The flights to take, in order, each with the place of the row to meet, or None for any."""
CANCELLED, LATE, REROUTED, HOUR_LATE, PUNCTUAL = 0, 1, 3, 5, 9  # places in the lab's storm pools


def _play(session: Session, config: Config, wishes: Sequence[Wish]) -> None:
    """The arguments go as they are, so that a network's own defaults are put to use."""
    if session.lacks.isdisjoint(features_of(config)) and session.refused.isdisjoint(config):
        with session.script() as run:
            env = run.make_with("env", config)
            for wish in wishes:
                seed = _seed_for(wish, config, session.rng)
                if len(wish) > 1 and wish is wishes[-1]:
                    follow(env, seed, list(wish)[:1])  # a trip that a reset cuts short
                follow(env, seed, list(wish))
                finish(env, session.rng)
            step_past_the_end(env)


def _seed_for(wish: Wish, config: Config, rng: Random) -> int:
    flights = request_of(config).network.flights
    rows = [(f, len(flights[f].pool.rows), place) for f, place in wish.items() if place is not None]
    seeds = count(rng.randrange(WORLDS // 2))
    return next(s for s in seeds if all(draw(s, f, size) == place for f, size, place in rows))


def meet_odd_rows(session: Session) -> None:
    """Every line of the table of endings, on each side of its boundary."""
    for untimed in ("invalid_outcome", "unresolved_diversion"):
        network = edge_network(untimed)
        places = range(len(network["pools"]["edges"]["rows"]))
        routes = (
            [("in",), ("sure", "out")] if untimed == "invalid_outcome" else [("in",), ("through",)]
        )
        wishes = [{**dict.fromkeys(route), route[-1]: p} for route in routes for p in places]
        _play(session, {"network": network}, wishes)
    modes = {"itinerary": ["in", "out"], "rebook_delay": 20}
    _play(session, {"network": network, **modes}, [{"in": place} for place in places])
    _play(session, {"network": network}, [{"sure": None, "back": None, "again": None}] * 2)
    _play(session, {"network": wide_network(64)}, [{}] * 6)
    _play(session, {"network": wide_network(270)}, [{"XX64": None}])  # in the last slot
    for row in ({}, {"cancelled": True}):  # alike in every name and size
        _play(session, {"network": tied_network(row)}, [{}] * 2)
    tight = {"network": tied_network({}), "itinerary": ["a1", "on"], "buffer": 0}
    _play(session, tight, [{"a1": None, "on": None}])
    for ready in (0, 41):  # 0 is a time like any other, and not "the network's own"
        _play(session, {"network": network, "ready": ready}, [{}])


def roam_networks(session: Session) -> None:
    """Random networks: as they are, with other numbers, and with the other features."""
    rng = session.rng
    for _ in range(10):
        network = random_network(rng)
        _play(session, {"network": network}, [{}] * 10)
        _play(session, {"network": network, **random_changes(rng, network)}, [{}] * 5)


def random_changes(rng: Random, network: Config) -> Config:
    request = network["request"]
    itinerary, horizon = random_itinerary(rng, network), request["ready"] + rng.randint(60, 600)
    choices: list[Config] = [
        {"horizon": horizon, "deadline": horizon - rng.randint(0, 45)},
        {"buffer": rng.choice((0, 1, 15, 46)), "max_attempts": rng.randint(1, 8)},
        {"itinerary": itinerary} if itinerary else {},
        {"rebook_delay": rng.choice((1, 15, 30, 200))},
        {
            "origin": "MSP",
            "destination": rng.choice(("SEA", "BOS")),
            "ready": request["ready"] + 14,
        },
    ]
    changes = {k: v for choice in rng.sample(choices, rng.randint(1, 3)) for k, v in choice.items()}
    return {k: v for k, v in changes.items() if k != "itinerary" or "origin" not in changes}


def _on_the_lab(session: Session, changes: Iterator[tuple[Config, list[Wish]]]) -> None:
    for change, wishes in changes:
        config = {
            "scenario": session.rng.choice(LAB_NETWORKS)["scenario"],
            "profile": "storm",
        } | change
        if is_valid(config):
            _play(session, config, wishes)


def change_the_route(session: Session) -> None:
    anything: list[Wish] = [{}] * 4
    changes: list[tuple[Config, list[Wish]]] = [
        *(({"ready": ready}, anything) for ready in (0, 15, 16, 120, 271)),
        ({"origin": "DEN"}, anything),
        ({"origin": "DEN", "ready": 231, "deadline": 650}, anything),
        ({"origin": "ORD"}, anything[:1]),
        ({"destination": "DEN"}, [{"F2": PUNCTUAL}, {"F3": PUNCTUAL}]),
    ]
    _on_the_lab(session, iter(changes))


def prebook(session: Session) -> None:
    _on_the_lab(session, _prebooked_trips())


def _prebooked_trips() -> Iterator[tuple[Config, list[Wish]]]:
    """Denver's connections are 60 and 240 minutes long, and the inbound may be 0 to 240 late."""
    inbounds = (CANCELLED, LATE, REROUTED, HOUR_LATE, PUNCTUAL)
    changes: list[Config] = [
        *({"buffer": buffer} for buffer in (0, 1, 60, 61, 91)),
        {"max_attempts": 1},
        {"max_attempts": 2},
        *({"horizon": horizon, "deadline": 100} for horizon in (259, 380, 439, 440)),
    ]
    for onward, change in product(("F5", "F6"), changes):
        yield (
            {"itinerary": ["F2", onward], **change},
            [{"F2": row, onward: None} for row in inbounds],
        )
    for flight in ("F3", "F4"):
        yield {"itinerary": [flight]}, [{flight: row} for row in inbounds]


def rebook(session: Session) -> None:
    _on_the_lab(session, _rebooked_trips())


def _rebooked_trips() -> Iterator[tuple[Config, list[Wish]]]:
    """F4 leaves 150 minutes after F3, and F6 180 after F5."""
    at_origin: list[Wish] = [{"F3": CANCELLED, "F4": None}]
    in_denver: list[Wish] = [{"F2": PUNCTUAL, "F5": CANCELLED, "F6": None}]
    for delay in (1, 119, 120, 121, 149, 150, 151, 1440):
        yield {"rebook_delay": delay}, at_origin + in_denver
    for horizon, attempts in product((209, 210, 211), (1, 2)):
        ends = {"horizon": horizon, "deadline": 200, "max_attempts": attempts}
        yield {"rebook_delay": 60, **ends}, at_origin
    for attempts in (1, 2, 3, 4):
        thrice: Wish = {"F1": CANCELLED, "F2": CANCELLED, "F3": CANCELLED, "F4": None}
        yield {"rebook_delay": 1, "buffer": 0, "max_attempts": attempts}, [thrice, *in_denver]
    others: list[Wish] = [{"F4": LATE}, {"F1": PUNCTUAL}, {"F3": REROUTED}, {"F2": REROUTED}]
    yield {"rebook_delay": 30}, others
    voided: list[Wish] = [{"F2": CANCELLED, "F3": None}, {"F2": LATE}, *in_denver]
    for delay in (10, 400):
        yield {"rebook_delay": delay, "itinerary": ["F2", "F5"]}, voided
