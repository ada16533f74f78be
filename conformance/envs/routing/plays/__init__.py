"""Routing's seeded scripts and directed play."""

from flightspec.conformance.core.session import Play
from flightspec.conformance.envs.routing.plays import features, lab, pinned, refusals, worlds

PLAYS: tuple[Play, ...] = (
    lab.try_every_slot,
    lab.edge_the_departures,
    lab.reveal_every_row,
    lab.walk_the_boundaries,
    worlds.survey_the_worlds,
    worlds.vary_the_seeds,
    worlds.edge_the_hash,
    lab.vary_the_arguments,
    lab.leave_arguments_out,
    lab.abandon_an_itinerary,
    pinned.play_cases,
    pinned.play_worlds,
    features.meet_odd_rows,
    features.roam_networks,
    features.change_the_route,
    features.prebook,
    features.rebook,
    features.copy_between_legs,
    refusals.overstep,
    refusals.exceed_limits,
    worlds.sweep_the_worlds,
)
