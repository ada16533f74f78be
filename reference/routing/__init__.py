"""The flight-routing reference: networks, a pure trip function, the environment and policies."""

from flightspec.reference.routing.env import FlightRoutingEnv
from flightspec.reference.routing.expectations import Expectation, expectation
from flightspec.reference.routing.network import Airport, Flight, Network, Pool, Row
from flightspec.reference.routing.network_file import SHIPPED, load_network, save_network
from flightspec.reference.routing.planner import OverBudgetError, chances, expected_rewards
from flightspec.reference.routing.policies import (
    LAB_POLICIES,
    POLICIES,
    Greedy,
    Lookahead,
    Nonstop,
    Optimal,
    Policy,
    Random,
)
from flightspec.reference.routing.request import Request, make_request
from flightspec.reference.routing.state import Leg, Reward, Trip, reward, start
from flightspec.reference.routing.trip import bookable, plan_itinerary, play, replay, step, take
from flightspec.reference.routing.views import action_mask, describe, observe, trip_from_info
from flightspec.reference.routing.worlds import drawn_row

__all__ = [
    "LAB_POLICIES",
    "POLICIES",
    "SHIPPED",
    "Airport",
    "Expectation",
    "Flight",
    "FlightRoutingEnv",
    "Greedy",
    "Leg",
    "Lookahead",
    "Network",
    "Nonstop",
    "Optimal",
    "OverBudgetError",
    "Policy",
    "Pool",
    "Random",
    "Request",
    "Reward",
    "Row",
    "Trip",
    "action_mask",
    "bookable",
    "chances",
    "describe",
    "drawn_row",
    "expectation",
    "expected_rewards",
    "load_network",
    "make_request",
    "observe",
    "plan_itinerary",
    "play",
    "replay",
    "reward",
    "save_network",
    "start",
    "step",
    "take",
    "trip_from_info",
]
