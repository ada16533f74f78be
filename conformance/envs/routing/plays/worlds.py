"""Play that asks which rows the worlds draw."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from flightspec.conformance.core.script import Get
from flightspec.conformance.core.session import RemoteEnv, Session, play
from flightspec.conformance.envs.routing.arguments import SPEC, request_of
from flightspec.conformance.envs.routing.plays.steering import ROUTES, follow, offered, route_to
from flightspec.reference.routing import drawn_row
from flightspec.reference.routing.worlds import WORLDS

SURVEY = "survey"  # the name of the instance that plays worlds drawn at random
FIRST_FLIGHTS = ("F1", "F2", "F3", "F4")
SHARED_WORLDS, SAMPLED_WORLDS = 32, 240
SWEPT_WORLDS, SWEEP_BATCH = 10_240, 256
STRIDE = 209_717  # a prime, so the sweep spans the worlds and meets every small remainder


@play("dynamics.even-rows", "dynamics.keyed-by-flight", "observation.no-peeking", weight=3)
def survey_the_worlds(session: Session) -> None:
    """Worlds drawn at random: every first flight in some, and one in each of the rest."""
    with session.script() as run:
        env = run.make(SURVEY, profile="storm")
        for number, seed in enumerate(session.rng.sample(range(WORLDS), SAMPLED_WORLDS)):
            flights = len(FIRST_FLIGHTS) if number < SHARED_WORLDS else 1
            for flight in islice(cycle(FIRST_FLIGHTS), number, number + flights):
                follow(env, seed, [flight])


@play("scenario.world", "scenario.unseeded-world", "scenario.hash", "api.resets-differ", weight=2)
def vary_the_seeds(session: Session) -> None:
    """Seeds around the sizes at which integers wrap, each followed by unseeded resets."""
    powers = (8, 16, 24, 31, 32, 52) + (() if "python" in session.lacks else (53, 63, 64, 70))
    seeds = [0, 1, 9, 10, *(2**power + nudge for power in powers for nudge in (-1, 0, 7))]
    refused = set()
    with session.script() as run:
        run.make()
        for seed in (seed for seed in seeds if seed >= WORLDS):
            if any(event.error for event in run.play([Get("env", "reset_with", (seed,))])):
                refused.add(seed)
    with session.script() as run:
        env = run.make(profile="storm")
        for number, seed in enumerate(seed for seed in seeds if seed not in refused):
            for start in (seed, seed, *[None] * (number % 3)):
                follow(env, start, session.rng.choice(ROUTES))
        for seed in (7, 0):  # 0 must not stand for "the same again"
            follow(env, seed, session.rng.choice(ROUTES))
    with session.script() as run:
        for _ in range(2):
            follow(run.make(), None, session.rng.choice(ROUTES))


@play("scenario.hash")
def edge_the_hash(session: Session) -> None:
    """Worlds on the edge of a row or of an integer, and those that are hard to write in decimal."""
    pinned = [(v["world"], v["key"]) for v in SPEC.file("hash.json") if "edge" in v]
    decimal = [10**power + nudge for power in range(2, 10) for nudge in (-1, 0, 1)]
    rounded = [unit * times for unit in (10**4, 2**12, 2**16) for times in (3, 11, 2021)]
    with session.script() as run:
        env = run.make(profile="clear")
        for world, flight in dict.fromkeys(pinned):
            follow(env, world, route_to(flight))
        for world in decimal + rounded:
            follow(env, world, session.rng.choice(ROUTES[-2:]))


@play("scenario.hash", weight=20)
def sweep_the_worlds(session: Session) -> None:
    """Many worlds, with only the row's id looked at. The first odd one is then played in full."""
    flights = request_of({"profile": "storm"}).network.flights
    trips = [(n * STRIDE % WORLDS, session.rng.choice(FIRST_FLIGHTS)) for n in range(SWEPT_WORLDS)]
    for first in range(0, len(trips), SWEEP_BATCH):
        batch, odd = trips[first : first + SWEEP_BATCH], trips[first : first + 1]
        with session.script(only=["api.responsive"]) as run:
            rows = zip(batch, _first_rows(run.make(profile="storm"), batch), strict=False)
            wrong = ((w, f) for (w, f), row in rows if row != drawn_row(w, flights[f]).id)
            odd = list(islice(wrong, 1))
        for world, flight in odd:
            with session.script() as run:
                follow(run.make(profile="storm"), world, [flight])
            return


def _first_rows(env: RemoteEnv, trips: Sequence[tuple[int, str]]) -> Iterator[str | None]:
    """A Python candidate plays them all in one call, which takes a third of the time."""
    env.reset(0)
    slots = offered(env)
    if "python" in env.run.session.lacks or not set(FIRST_FLIGHTS) <= set(slots):
        return (follow(env, world, [flight]).get(flight) for world, flight in trips)
    calls = [[world, slots.index(flight)] for world, flight in trips]
    [event] = env.run.play([Get(env.name, "first_rows", (calls,))])
    return map(str, event.value if isinstance(event.value, list) else [None])
