"""Routing, as the judge knows it."""

from pathlib import Path
from typing import TYPE_CHECKING

from flightspec.conformance.checks.environment import Environment
from flightspec.conformance.checks.script import Script
from flightspec.conformance.routing import arguments, features, journey
from flightspec.conformance.routing.checks import checks
from flightspec.conformance.routing.plays import PLAYS, pinned

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def _search() -> "SearchStrategy[Script]":
    from flightspec.conformance.routing.strategies import scripts  # Hypothesis is slow to import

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
    checks=checks,
    plays=PLAYS,
    search=_search,
    probes=Path(__file__).with_name("probes.py"),
    find_lacks=features.find_lacks,
    script_on_network=pinned.script_on,
    is_edge=arguments.is_edge,
)
