"""The conformance checks, on a network built from history."""

import pytest

from flightspec.conformance.checks.script import Make, Reset, Step
from flightspec.reference.routing import FlightRoutingEnv, Random, make_request, play, start
from flightspec.reference.routing.history.journey import read_journey
from flightspec.reference.routing.history.network import build_network
from tests.history.tables import CANCELLED, DIVERTED, ingested, row
from tests.routing.judging import judge, with_status


class LabDiversions(FlightRoutingEnv):
    """Calls a diversion with no arrival time `invalid_outcome`, as on the lab's network."""

    def __init__(self, network=None, **arguments):
        network = network and network | {"untimed_diversion": "invalid_outcome"}
        super().__init__(network=network, **arguments)


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    outcomes = {14: CANCELLED, 15: {}, 16: DIVERTED, 17: {"dep_delay": 200, "arr_delay": 190}}
    legs = [{}, {"dest": "ORD", "crs_elapsed_time": 150}, {"origin": "ORD", "crs_dep_time": 1200}]
    rows = [
        row(fl_date=f"2019-01-{day}", **leg, **outcome)
        for leg in legs
        for day, outcome in outcomes.items()
    ]
    store = ingested(tmp_path_factory.mktemp("history"), rows)
    network = build_network(store, read_journey("JFK", "LAX", "2019-01-15"))
    request, calls = make_request(network=network), [Make("env", {"network": network.data()})]
    for seed in range(24):
        _, slots = play(start(request, seed), Random().choose)
        calls += [Reset("env", seed), *(Step("env", slot) for slot in slots)]
    return calls


def test_the_reference_passes(script):
    report = judge("flightspec.reference.routing:FlightRoutingEnv", script=script)
    assert not report.failures
    assert {"dynamics.network-legs", "dynamics.untimed-diversion"} <= with_status(report, "passed")


def test_a_fault_that_only_real_rows_show_is_caught(script):
    report = judge(f"{__name__}:LabDiversions", script=script)
    assert with_status(report, "failed") == {"dynamics.untimed-diversion"}
