"""Routing's checks: a file for each topic, and some for the features beyond the lab."""

from flightspec.conformance.envs.routing.checks import (
    cases,
    draws,
    dynamics,
    features,
    lockstep,
    mask,
    observation,
    refusals,
    reward,
    scenario,
    termination,
)

checks = (
    scenario.checks
    | draws.checks
    | dynamics.checks
    | mask.checks
    | termination.checks
    | observation.checks
    | reward.checks
    | lockstep.checks
    | features.checks
    | refusals.checks
    | cases.checks
)
