"""Routing's probes. They run in the worker, and import nothing from flightspec."""

from collections.abc import Callable
from typing import Any

target: Callable[..., Any]  # the candidate's class or factory, which the worker supplies


def construct(env: Any, arguments: dict[str, Any]) -> None:
    """Offer arguments that a script cannot, because they are outside the spec's limits."""
    target(**arguments)  # noqa: F821


def reset_with(env: Any, seed: int) -> None:
    """Offer a seed whose refusal is a fault of seeding, and need not end the script."""
    env.outermost.reset(seed=seed)


def first_rows(env: Any, trips: list[list[int]]) -> list[Any]:
    """For each seed and slot, the id of the row that a first step reveals, or None."""
    played, rows = env.outermost, []
    for seed, slot in trips:
        try:
            played.reset(seed=seed)
            rows.append(played.step(slot)[-1]["outcome"]["id"])
        except Exception:  # the trip is then played as a script, which reports it
            rows.append(None)
    return rows
