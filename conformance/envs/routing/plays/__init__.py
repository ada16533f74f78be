"""Routing's seeded scripts and directed play."""

from flightspec.conformance.core.session import Play
from flightspec.conformance.envs.routing.plays import features, lab, pinned, refusals

PLAYS: tuple[Play, ...] = (
    lab.try_every_slot,
    lab.edge_the_departures,
    lab.explore_the_lab,
    lab.vary_the_seeds,
    lab.vary_the_arguments,
    lab.leave_arguments_out,
    pinned.play_cases,
    pinned.play_worlds,
    features.meet_odd_rows,
    features.roam_networks,
    features.change_the_route,
    features.prebook,
    features.rebook,
    refusals.overstep,
    refusals.exceed_limits,
)
