import pytest

from flightspec.reference.routing import (
    LAB_POLICIES,
    Lookahead,
    Optimal,
    Random,
    chances,
    expectation,
    load_network,
    make_request,
    planner,
    play,
    start,
)
from tests.routing.big_network import big_network


def record(benchmark, target):
    benchmark.extra_info["target"] = target
    if benchmark.stats:
        benchmark.extra_info["measured"] = f"{benchmark.stats['median']:.3f} s"


def test_first_decision_on_1000_flights_with_pools_of_300_rows(benchmark):
    request = make_request(network=big_network(), max_attempts=6, rebook_delay=30)
    cold = planner.planner_for.cache_clear
    values = benchmark.pedantic(lambda: chances(start(request, 0)), setup=cold, rounds=3)
    assert max(values) > 0.9
    record(benchmark, "under 1 s a decision")


def test_64_worlds_by_4_policies(benchmark):
    request = make_request()

    def run():
        return [
            sum(
                play(start(request, seed), policy().choose)[0][-1].on_time
                for seed in range(42, 106)
            )
            for policy in LAB_POLICIES.values()
        ]

    cold = planner.planner_for.cache_clear
    assert benchmark.pedantic(run, setup=cold, rounds=5) == [55, 0, 55, 16]
    record(benchmark, "under 0.2 s")


def test_load_a_network_of_300000_rows(benchmark):
    network = benchmark.pedantic(load_network, [big_network()], rounds=1)
    assert sum(len(pool.rows) for pool in network.pools.values()) == 300_000
    record(benchmark, "none")


def test_exact_expectation_of_lookahead_on_1000_flights(benchmark):
    request = make_request(network=big_network())
    result = benchmark.pedantic(expectation, [request, Lookahead().probabilities], rounds=1)
    assert abs(result.on_time - max(chances(start(request, 0)))) < 1e-9
    record(benchmark, "none")


@pytest.mark.parametrize("policy", [Random, Lookahead, Optimal])
@pytest.mark.parametrize("name", ["pingpong100", "ring1000"])
def test_exact_expectation_on_a_small_costly_network(name, policy, shared, benchmark):
    request = make_request(network=shared / "routing" / "costly" / f"{name}.json")
    arguments, cold = [request, policy().probabilities], planner.planner_for.cache_clear
    result = benchmark.pedantic(expectation, arguments, setup=cold, rounds=3)
    assert sum(result.reasons.values()) == pytest.approx(1)
    record(benchmark, "under 2 s")
