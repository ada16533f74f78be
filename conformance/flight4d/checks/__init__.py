"""Flight4D's checks: a file for each topic, and three for what only the original does."""

from flightspec.conformance.flight4d.checks import (
    cases,
    departures,
    dynamics,
    info,
    lockstep,
    mask,
    observation,
    reward,
    scenario,
    simulator,
    surface,
    termination,
)
from flightspec.conformance.flight4d.checks.registry import checks

__all__ = [
    "cases",
    "checks",
    "departures",
    "dynamics",
    "info",
    "lockstep",
    "mask",
    "observation",
    "reward",
    "scenario",
    "simulator",
    "surface",
    "termination",
]
