"""Ways to drive a candidate by what it shows, so that any hash and any slot order will do."""

from collections.abc import Sequence
from random import Random
from typing import Any

from flightspec.conformance.core.session import RemoteEnv


def _offered(env: RemoteEnv) -> list[Any]:
    shown = env.frame.info.get("bookable")
    flights = shown if isinstance(shown, list) else []
    return [flight.get("id") if isinstance(flight, dict) else None for flight in flights]


def follow(env: RemoteEnv, seed: int | None, route: Sequence[str]) -> dict[str, str]:
    """Take these flights for as long as they are offered. Returns the row that each revealed."""
    env.reset(seed)
    rows = {}
    for flight in route:
        if not env.running or flight not in _offered(env):
            break
        outcome = env.step(_offered(env).index(flight)).info.get("outcome")
        if isinstance(outcome, dict):
            rows[flight] = str(outcome.get("id"))
    return rows


def finish(env: RemoteEnv, rng: Random) -> None:
    """End the trip on random slots, nearly all of them full."""
    slots = env.instance.n_actions
    while env.running:
        full = min(len(_offered(env)), slots)
        env.step(rng.randrange(full if full and rng.random() < 0.95 else slots))


def step_past_the_end(env: RemoteEnv) -> None:
    """Whatever the ending was, this must be refused. Nothing should be played after it."""
    if env.frame.ended:
        env.call("step", 0)
