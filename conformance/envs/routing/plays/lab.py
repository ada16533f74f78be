"""Seeded and directed play on the lab's networks."""

from collections.abc import Iterator, Mapping
from itertools import cycle, islice, product
from random import Random

from flightspec.conformance.core.model import Config
from flightspec.conformance.core.session import Session
from flightspec.conformance.envs.routing.arguments import (
    LAB_CHOICES,
    LAB_NUMBERS,
    SPEC,
    is_valid,
    request_of,
    sample_config,
)
from flightspec.conformance.envs.routing.plays.steering import finish, follow, step_past_the_end
from flightspec.reference.routing import Flight, Row
from flightspec.reference.routing.trip import fly
from flightspec.reference.routing.worlds import WORLDS

ROUTES = (("F1",), ("F3",), ("F4",), ("F2", "F5"), ("F2", "F6"))
LAB_NETWORKS = [
    dict(zip(LAB_CHOICES, choice, strict=True))
    for choice in product(*(SPEC.parameters[name].choices for name in LAB_CHOICES))
]
SURVEY = "survey"  # the name of the instance that plays worlds drawn at random
ALMOST_THE_NEXT_ROW = 660785  # in this world, F2 draws another row if the rank is a float32
CHARTED_WORLDS, SAMPLED_WORLDS = 48, 240
Atlas = Mapping[int, Mapping[str, str]]
"""By seed and flight, the row that the candidate's own hash draws."""


def explore_the_lab(session: Session) -> None:
    """Learn which seeds draw which rows, then use them to reach every row and every boundary."""
    atlas = _survey(session)
    if atlas:
        for config in LAB_NETWORKS:
            _reveal_every_row(session, atlas, config)
        _walk_the_boundaries(session, atlas)


def _survey(session: Session) -> Atlas:
    """In clear weather every flight is within reach. The first flight of each world varies."""
    atlas: dict[int, dict[str, str]] = {}
    with session.script() as run:
        env = run.make(SURVEY, profile="clear")
        for number, seed in enumerate(session.rng.sample(range(WORLDS), SAMPLED_WORLDS)):
            charted = number < CHARTED_WORLDS
            routes = islice(cycle(ROUTES), number, number + (len(ROUTES) if charted else 1))
            rows = {f: row for route in routes for f, row in follow(env, seed, route).items()}
            if charted or any(_is_new(atlas, flight, row) for flight, row in rows.items()):
                atlas[seed] = rows
    return atlas


def _is_new(atlas: Atlas, flight: str, row: str) -> bool:
    return all(rows.get(flight) != row for rows in atlas.values())


def _trips(
    atlas: Atlas, config: Config, rng: Random
) -> Iterator[tuple[int, tuple[str, ...], Flight, Row]]:
    """For each row of each flight, a seed and a route that reveal it, if the atlas has one."""
    flights = request_of(config).network.flights
    for flight in flights.values():
        route = rng.choice([route for route in ROUTES if flight.id in route])
        inbound = flights[route[0]]
        punctual = {row.id for row in inbound.pool.rows if row.arr_delay == 0 and not row.diverted}
        for row in flight.pool.rows:
            seeds = [seed for seed, rows in atlas.items() if rows.get(flight.id) == row.id]
            if inbound is not flight:
                seeds = [seed for seed in seeds if atlas[seed].get(inbound.id) in punctual]
            if seeds:
                yield rng.choice(seeds), route, flight, row


def _reveal_every_row(session: Session, atlas: Atlas, config: Config) -> None:
    with session.script() as run:
        env = run.make(**config)
        for seed, route, _, _ in _trips(atlas, config, session.rng):
            follow(env, seed, route)
            finish(env, session.rng)


def _walk_the_boundaries(session: Session, atlas: Atlas) -> None:
    """One script a flight and kind of row, so that its trips also show one world by many ways."""
    storm, met = {"profile": "storm"}, set()
    scenarios = cycle(SPEC.parameters["scenario"].choices)
    for seed, route, flight, row in _trips(atlas, storm, session.rng):
        if (kind := (flight.id, row[1:])) not in met:
            met.add(kind)
            with session.script() as run:
                for change in _boundaries(storm, flight, row, session.rng):
                    if is_valid(storm | change):
                        env = run.make(scenario=next(scenarios), **storm | change)
                        follow(env, seed, route)
                        finish(env, session.rng)
                        step_past_the_end(env)


def _boundaries(config: Config, flight: Flight, row: Row, rng: Random) -> Iterator[Config]:
    """Each limit on, just before and just after a time that this outcome brings about."""
    request = request_of(config)
    legs = 1 if flight.origin == request.origin else 2
    arrival = fly(flight, row, request.network.untimed_diversion).arrival
    onward = request.network.departures[flight.dest]
    yield {"max_attempts": legs}
    yield {"buffer": flight.depart if legs == 1 else 0, "max_attempts": legs + 1}
    if arrival is None:
        yield {"horizon": flight.depart, "deadline": flight.depart}
        return
    yield {"horizon": arrival, "deadline": arrival, "max_attempts": legs}
    for nudge in (-1, 0, 1):
        horizon = arrival + nudge
        yield {"horizon": horizon, "deadline": rng.choice((horizon, 1)), "buffer": 0}
        if flight.dest == request.destination:
            yield {"deadline": arrival + nudge, "horizon": rng.randint(arrival + 2, 1440)}
        for next_flight in onward:
            yield {"buffer": next_flight.depart - arrival + nudge}
            yield {"horizon": next_flight.depart + nudge, "deadline": 1, "buffer": 0}


def edge_the_departures(session: Session) -> None:
    """The buffer and the horizon on, just before and just after each first departure."""
    request = request_of({})
    for flight, nudge in product(request.network.departures[request.origin], (-1, 0, 1)):
        time, network = flight.depart + nudge, session.rng.choice(LAB_NETWORKS)
        changes = [{"buffer": time}, {"horizon": time, "deadline": time, "buffer": flight.depart}]
        with session.script() as run:
            for change in filter(is_valid, changes):
                env = run.make(**network | change)
                follow(env, session.rng.randrange(WORLDS), [flight.id])
                finish(env, session.rng)


def try_every_slot(session: Session) -> None:
    """Full and empty slots: at the start, in Denver, with few flights and with none."""
    settings: list[tuple[Config, list[str]]] = [
        ({}, []),
        ({"profile": "clear"}, ["F2"]),
        ({"profile": "clear", "max_attempts": 2, "buffer": 90}, ["F2"]),
        ({"buffer": 200, "max_attempts": 1}, []),
        ({"buffer": 301}, []),
        ({"horizon": 60, "deadline": 60, "buffer": 46}, []),
    ]
    for config, route in settings:
        with session.script() as run:
            env = run.make(scenario=session.rng.choice(LAB_NETWORKS)["scenario"], **config)
            for slot in range(env.instance.n_actions):
                follow(env, session.rng.randrange(WORLDS), route)
                env.step(slot)
                finish(env, session.rng)


def vary_the_seeds(session: Session) -> None:
    """Seeds around the sizes at which integers wrap, each followed by unseeded resets."""
    powers = (8, 16, 24, 31, 32, 52) + (() if "python" in session.lacks else (53, 63, 64, 70))
    seeds = [0, 1, 9, 10, *(2**power + nudge for power in powers for nudge in (-1, 0, 7)), 0]
    with session.script() as run:
        env = run.make(profile="storm")
        for number, seed in enumerate(seeds):
            for start in (seed, seed, *[None] * (number % 3)):
                follow(env, start, session.rng.choice(ROUTES))
    with session.script() as run:
        follow(run.make(), ALMOST_THE_NEXT_ROW, ["F2"])
    with session.script() as run:
        for _ in range(2):
            follow(run.make(), None, session.rng.choice(ROUTES))


def vary_the_arguments(session: Session) -> None:
    """Random configurations, then every corner of the limits."""
    ends = [(SPEC.parameters[name].minimum, SPEC.parameters[name].maximum) for name in LAB_NUMBERS]
    corners = [dict(zip(LAB_NUMBERS, corner, strict=True)) for corner in product(*ends)]
    for config in [*(sample_config(session.rng) for _ in range(40)), *filter(is_valid, corners)]:
        with session.script() as run:
            env = run.make(**config)
            for route in session.rng.sample(ROUTES, 3):
                follow(env, session.rng.randrange(WORLDS), route)
                finish(env, session.rng)


def leave_arguments_out(session: Session) -> None:
    """In a storm, trips land on the default deadline and just miss the default buffer."""
    with session.script() as run:
        given = {name: "storm" for name in ["profile"] if name not in session.refused}
        twins = run.make("spelt-out", **given), run.make_with("bare", given)
        for seed, route in zip(session.rng.sample(range(WORLDS), 20), cycle(ROUTES[1:])):
            for env in twins:
                follow(env, seed, route)
