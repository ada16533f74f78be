"""Flight4D's checks: a file for each topic, and some for what only the original does."""

from flightspec.conformance.envs.flight4d.checks import (
    cases,
    departures,
    dynamics,
    info,
    lockstep,
    mask,
    observation,
    reward,
    scenario,
    seeds,
    simulator,
    surface,
    termination,
)
from flightspec.conformance.envs.flight4d.checks.registry import checks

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
    "seeds",
    "simulator",
    "surface",
    "termination",
]
