"""Compare the rows that a hash of the candidate's own draws with the reference's."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from flightspec.conformance.core.distributions import Array, Quantity, Sample, compare_samples
from flightspec.conformance.core.findings import Checks, Finding, Violation
from flightspec.conformance.core.session import Session, play
from flightspec.conformance.core.statuses import ENDS_PLAY
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.routing.arguments import request_of
from flightspec.conformance.envs.routing.checks.draws import FALSE_ALARM, surveyed_places
from flightspec.conformance.envs.routing.journey import Journey
from flightspec.conformance.envs.routing.plays.lab import FIRST_FLIGHTS, SURVEY
from flightspec.conformance.envs.routing.plays.steering import ROUTES, follow
from flightspec.reference.routing.network import Flight
from flightspec.reference.routing.state import WORLDS
from flightspec.reference.routing.worlds import draw

checks: Checks[Journey] = Checks()
RULES = ("dynamics.same-draws", "dynamics.even-rows")
SAMPLE = f"{SURVEY} of every route"
GLANCE, SAMPLED_WORLDS, REFERENCE_WORLDS = 50, 700, 7000
STORM = {"profile": "storm"}
Places = Mapping[Flight, int]
"""The place in its pool of the row that each flight drew in one world."""


@play(*RULES, handed_out=False)
def sample_the_worlds(session: Session) -> None:
    """Every first flight in hundreds of worlds, unless the first worlds are the published ones."""
    with session.script(only=(*RULES, *ENDS_PLAY)) as run:
        env, published = run.make(SAMPLE, **STORM), True
        flights = request_of(env.instance.kwargs).network.flights
        for number, seed in enumerate(session.rng.sample(range(WORLDS), SAMPLED_WORLDS)):
            if number == GLANCE and published:
                return
            for route in (*ROUTES[:-2], ROUTES[-1 - number % 2]):
                for name, row in follow(env, seed, route).items():
                    published &= row == flights[name].pool.rows[_place(seed, flights[name])].id


def _place(world: int, flight: Flight) -> int:
    return draw(world, flight.id, len(flight.pool.rows))


def measure_worlds(worlds: Sequence[Places], flights: Sequence[Flight]) -> Sample:
    """The quantities of some worlds. Only some trips reach a second flight, so no pair has one."""
    rows, table = len(flights[0].pool.rows), dict[Quantity, Array]()
    places = {f.id: np.array([world.get(f, np.nan) for world in worlds]) for f in flights}
    first = np.array([places[name] for name in FIRST_FLIGHTS])
    for name, values in places.items():
        table[Quantity(f"the row number of {name}", joint=name in FIRST_FLIGHTS)] = values
    for row in range(rows):
        table[Quantity(f"the number of first flights that draw row {row}")] = (first == row).sum(0)
    table[Quantity("the sum of the first flights' row numbers")] = first.sum(axis=0)
    for one, other in combinations(places, 2):
        name = f"the row number of {other} less that of {one}, modulo {rows},"
        table[Quantity(name)] = (places[other] - places[one]) % rows
    return {"": table}


def reference_sample(flights: Sequence[Flight]) -> Sample:
    seeds = np.random.default_rng(0).integers(WORLDS, size=REFERENCE_WORLDS).tolist()
    return measure_worlds([{f: _place(seed, f) for f in flights} for seed in seeds], flights)


@checks.trace("dynamics.same-draws")
def same_draws(trace: Trace) -> Iterator[Finding]:
    if not trace.made or trace.made[0].made.call.on != SAMPLE:
        return
    worlds = surveyed_places(trace)
    if len(worlds) > SAMPLED_WORLDS / 2:
        flights = tuple(request_of(trace.made[0].kwargs).network.flights.values())
        own = measure_worlds(list(worlds.values()), flights)
        compared = compare_samples(reference_sample(flights), own, FALSE_ALARM)
        for found in compared.discrepancies[:1]:
            yield Finding(1, Violation.of_discrepancy(trace, found, "the reference"))
        yield Finding(len(worlds), note=compared.reach[""].note("worlds"))
    elif all(
        _place(s or 0, f) == place for s, world in worlds.items() for f, place in world.items()
    ):
        yield Finding(len(worlds))
