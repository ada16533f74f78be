"""The checks and plays that only `exact` needs. No handout holds this folder."""

from flightspec.conformance.core.session import Play
from flightspec.conformance.envs.routing.exact import (
    cases,
    distribution,
    features,
    hashing,
    lab,
    lockstep,
    observation,
    refusals,
)
from flightspec.conformance.envs.routing.plays import PLAYS as DOCUMENTED_PLAYS
from flightspec.conformance.envs.routing.plays.lab import abandon_an_itinerary, vary_the_seeds

checks = (
    hashing.checks
    | distribution.checks
    | lab.checks
    | observation.checks
    | lockstep.checks
    | features.checks
    | refusals.checks
    | cases.checks
)

_PLAYED_AFTER: dict[Play, list[Play]] = {
    vary_the_seeds: [hashing.edge_the_hash],
    abandon_an_itinerary: [
        cases.play_cases,
        cases.play_worlds,
        features.meet_odd_rows,
        features.roam_networks,
        features.change_the_route,
        features.prebook,
        features.rebook,
        features.copy_between_legs,
        refusals.overstep,
        refusals.exceed_limits,
        hashing.sweep_the_worlds,
        distribution.sample_the_worlds,
    ],
}
PLAYS = tuple(each for lower in DOCUMENTED_PLAYS for each in (lower, *_PLAYED_AFTER.get(lower, ())))
"""The plays of every level, in the order in which they are played."""
