"""Ways to drive a candidate by what it shows, so that any hash and any slot order will do."""

from collections.abc import Sequence
from itertools import product
from random import Random

from flightspec.conformance.core.session import RemoteEnv
from flightspec.conformance.core.trace import Unreadable
from flightspec.conformance.envs.routing.arguments import LAB_CHOICES, SPEC
from flightspec.conformance.envs.routing.infos import read_info
from flightspec.conformance.envs.routing.journey import Journey

ROUTES = (("F1",), ("F3",), ("F4",), ("F2", "F5"), ("F2", "F6"))
LAB_NETWORKS = [
    dict(zip(LAB_CHOICES, choice, strict=True))
    for choice in product(*(SPEC.parameters[name].choices for name in LAB_CHOICES))
]


def route_to(flight: str) -> tuple[str, ...]:
    """The flights to take in the lab, ending with this one."""
    route = next(route for route in ROUTES if flight in route)
    return route[: route.index(flight) + 1]


def offered(env: RemoteEnv) -> list[str]:
    """The ids in the slots, as the info lists them or as the checks will take them to be."""
    try:
        return [str(flight["id"]) for flight in env.frame.info["bookable"]]
    except (LookupError, TypeError):
        pass
    try:
        return Journey(env.instance.episodes[-1]).all_stops[-1].offered
    except Unreadable:
        return []


def _revealed(env: RemoteEnv) -> str | None:
    outcome = env.frame.info.get("outcome")
    if isinstance(outcome, dict) and "id" not in outcome:
        outcome = read_info(env.frame.info)[0]["outcome"]
    return str(outcome["id"]) if isinstance(outcome, dict) and "id" in outcome else None


def follow(env: RemoteEnv, seed: int | None, route: Sequence[str]) -> dict[str, str]:
    """Take these flights for as long as they are offered. Returns the row that each revealed."""
    env.reset(seed)
    rows = {}
    for flight in route:
        if not env.running or flight not in (slots := offered(env)):
            break
        env.step(slots.index(flight))
        if not env.instance.broken and (row := _revealed(env)):
            rows[flight] = row
    return rows


def finish(env: RemoteEnv, rng: Random) -> None:
    """End the trip on random slots, nearly all of them full."""
    slots = env.instance.n_actions
    while env.running:
        full = min(len(offered(env)), slots)
        env.step(rng.randrange(full if full and rng.random() < 0.95 else slots))


def step_past_the_end(env: RemoteEnv) -> None:
    """Whatever the ending was, this must be refused. Nothing should be played after it."""
    if env.frame.ended:
        env.call("step", 0)
