"""Routing, as the shared judge sees it."""

from typing import TYPE_CHECKING

from flightspec.conformance.checks.environment import Environment
from flightspec.conformance.checks.script import Script
from flightspec.conformance.routing import (
    arguments,
    dynamics,
    feature_plays,
    features,
    journey,
    lab_plays,
    lockstep,
    mask,
    observation,
    pinned,
    refusals,
    reward,
    scenario,
    termination,
)

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def _search() -> "SearchStrategy[Script]":
    from flightspec.conformance.routing.strategy import scripts  # Hypothesis is slow to import

    return scripts()


ENVIRONMENT = Environment(
    spec=arguments.SPEC,
    reference="flightspec.reference.routing:FlightRoutingEnv",
    arguments=(*arguments.LAB_CHOICES, *arguments.LAB_NUMBERS),
    essential_arguments=("deadline", "horizon"),
    configure=arguments.configure,
    count_actions=lambda config: arguments.request_of(config).network.slots,
    step_limit=lambda config: config["max_attempts"],
    name_action=lambda slot: f"slot {slot}",
    sample_config=arguments.sample_config,
    views=lambda traces: journey.journeys(*traces),
    checks=(
        scenario.checks
        | dynamics.checks
        | mask.checks
        | termination.checks
        | observation.checks
        | reward.checks
        | lockstep.checks
        | features.checks
        | refusals.checks
        | pinned.checks
    ),
    plays=(
        (
            lab_plays.try_every_slot,
            lab_plays.edge_the_departures,
            lab_plays.explore_the_lab,
        ),
        (
            lab_plays.vary_the_seeds,
            lab_plays.vary_the_arguments,
            lab_plays.leave_arguments_out,
            pinned.play_cases,
            pinned.play_worlds,
            feature_plays.meet_odd_rows,
            feature_plays.roam_networks,
            feature_plays.change_the_route,
            feature_plays.prebook,
            feature_plays.rebook,
            refusals.overstep,
            refusals.exceed_limits,
        ),
    ),
    search=_search,
    probes=refusals.PROBES,
    find_lacks=features.find_lacks,
    script_on_network=pinned.script_on,
    is_edge=arguments.is_edge,
)
