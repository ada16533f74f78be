"""Routing's probes. They run in the worker, and import nothing from flightspec."""

from collections.abc import Callable
from typing import Any

target: Callable[..., Any]  # the candidate's class or factory, which the worker supplies


def construct(env: Any, arguments: dict[str, Any]) -> None:
    """Offer arguments that a script cannot, because they are outside the spec's limits."""
    target(**arguments)  # noqa: F821
