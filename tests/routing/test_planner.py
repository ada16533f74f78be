"""Lookahead, Optimal and expectations against brute-force enumeration of the trip function."""

import tracemalloc
from collections import Counter
from fractions import Fraction
from random import Random as Rng
from statistics import fmean

import pytest

from flightspec.conformance.envs.routing.exact.networks import (
    network_data,
    random_itinerary,
    random_network,
)
from flightspec.reference.routing import (
    POLICIES,
    Greedy,
    Lookahead,
    Optimal,
    OverBudgetError,
    Random,
    bookable,
    chances,
    expectation,
    expected_rewards,
    make_request,
    plan_itinerary,
    play,
    reward,
    start,
    step,
    take,
)
from flightspec.spec import InputError


def generated_request(seed):
    rng = Rng(seed)
    network = random_network(rng)
    return make_request(
        network=network,
        max_attempts=rng.randint(1, 3),
        itinerary=random_itinerary(rng, network) if seed % 3 == 0 else None,
        rebook_delay=rng.choice((1, 15, 30)) if seed % 2 == 0 else None,
    )


def brute_chances(trip):
    def best(after):
        return Fraction(after.on_time) if after.finished else max(brute_chances(after))

    return [
        sum(best(take(trip, flight, row)) for row in flight.planning_pool.rows)
        / len(flight.planning_pool.rows)
        for flight in bookable(trip)
    ]


def brute_rewards(trip, pool):
    def best(after):
        return reward(after).total if after.finished else max(brute_rewards(after, pool))

    return [
        fmean(best(take(trip, flight, row)) for row in getattr(flight, pool).rows)
        for flight in bookable(trip)
    ]


def flight(id_, origin, dest, depart, arrive, pool="P", **more):
    times = {"depart": depart, "arrive": arrive}
    return {"id": id_, "origin": origin, "dest": dest, **times, "pool": pool, **more}


def brute_endings(trip, policy, chance=1.0):
    if trip.finished:
        yield trip, chance
        return
    for slot, share in policy.probabilities(trip).items():
        if not bookable(trip):
            yield step(trip, slot), chance * share
            continue
        flight = bookable(trip)[slot]
        for row in flight.pool.rows:
            onward = chance * share / len(flight.pool.rows)
            yield from brute_endings(take(trip, flight, row), policy, onward)


@pytest.mark.parametrize(("deadline", "nonstop", "denver"), [(540, 0.8, 0.64), (475, 0.0, 0.64)])
def test_published_chances(deadline, nonstop, denver):
    values = chances(start(make_request(deadline=deadline), 42))
    assert values == pytest.approx([0, denver, nonstop, 0], abs=1e-12)


def test_lookahead_agrees_with_enumeration():
    uncertain = 0
    for seed in range(120):
        for trip in play(start(generated_request(seed), seed), Random().choose)[0]:
            exact, flights = brute_chances(trip), bookable(trip)
            assert chances(trip) == pytest.approx([float(value) for value in exact], abs=1e-12)
            ranked = sorted(range(len(exact)), key=lambda i: (-exact[i], flights[i].arrive))
            assert Lookahead().choose(trip) == next(iter(ranked), 0)
            uncertain += any(0 < value < 1 for value in exact)
    assert uncertain > 60


@pytest.mark.parametrize("name", POLICIES)
def test_expectation_agrees_with_enumeration(name):
    policy = POLICIES[name]()
    for request in map(generated_request, range(24)):
        endings = list(brute_endings(start(request, 0), policy))
        reasons = Counter()
        for trip, chance in endings:
            reasons[trip.reason] += chance
        result = expectation(request, policy.probabilities)
        assert result.reasons == pytest.approx(dict(reasons))
        assert result.arrived == pytest.approx(reasons["arrived"])
        assert result.on_time == pytest.approx(sum(c for trip, c in endings if trip.on_time))
        assert result.reward == pytest.approx(sum(c * reward(trip).total for trip, c in endings))


def test_lookahead_earns_its_own_chance_under_the_planning_pools():
    for request in map(generated_request, range(24)):
        result = expectation(request, Lookahead().probabilities, planning=True)
        assert result.on_time == pytest.approx(max(chances(start(request, 0)), default=0))


def test_an_empty_slot_counts_as_an_invalid_action():
    result = expectation(make_request(profile="clear"), lambda trip: {2: 0.75, 7: 0.25})
    assert result.reasons == pytest.approx({"arrived": 0.75, "invalid_action": 0.25})


def test_a_tie_goes_to_the_earlier_arrival_and_not_the_lower_slot():
    trip = start(make_request(network="crossroads"), 0)
    assert [flight.id for flight in bookable(trip)] == ["A1", "A2", "A0", "A4"]
    assert chances(trip)[2:] == [1, 1]
    assert Lookahead().choose(trip) == 3


def test_a_flight_with_an_empty_planning_pool_has_no_chance():
    flights = [flight("F", "SEA", "BOS", 60, 120, planning_pool="E")]
    request = make_request(network=network_data(flights, {"P": [{}], "E": []}))
    assert chances(start(request, 0)) == [0]
    assert expectation(request, Lookahead().probabilities).on_time == 1
    assert expectation(request, Lookahead().probabilities, planning=True).on_time == 0


def test_plan_itinerary():
    assert plan_itinerary(make_request(deadline=475), Lookahead().choose) == ["F2", "F5"]
    with pytest.raises(InputError, match="from ORD to JFK"):
        plan_itinerary(make_request(), Greedy().choose)


@pytest.mark.parametrize(("planning", "pool"), [(False, "pool"), (True, "planning_pool")])
def test_optimal_agrees_with_enumeration(planning, pool):
    real_choices = 0
    for seed in range(120):
        for trip in play(start(generated_request(seed), seed), Random().choose)[0]:
            exact = brute_rewards(trip, pool)
            assert expected_rewards(trip, planning=planning) == pytest.approx(exact, abs=1e-12)
            if exact:
                chosen = exact[Optimal(planning=planning).choose(trip)]
                assert chosen == pytest.approx(max(exact), abs=1e-12)
            real_choices += len(set(exact)) > 1
    assert real_choices > 40


@pytest.mark.parametrize("planning", [False, True])
def test_optimal_earns_its_own_value_and_no_policy_earns_more(planning):
    for request in [make_request(deadline=475), *map(generated_request, range(24))]:
        ceiling = max(expected_rewards(start(request, 0), planning=planning), default=0)
        earned = [
            expectation(request, policy.probabilities, planning=planning).reward
            for policy in (Optimal(planning=planning), *(kind() for kind in POLICIES.values()))
        ]
        assert earned[0] == pytest.approx(ceiling, abs=1e-12)
        assert max(earned) <= ceiling + 1e-12


def test_optimal_plans_on_the_pools_that_worlds_draw_from_unless_told_otherwise():
    flights = [
        flight("looks good", "SEA", "BOS", 60, 120, "cancelled", planning_pool="P"),
        flight("is good", "SEA", "BOS", 70, 130, "P", planning_pool="cancelled"),
    ]
    network = network_data(flights, {"P": [{}], "cancelled": [{"cancelled": True}]})
    trip = start(make_request(network=network), 0)
    assert (Optimal().choose(trip), Optimal(planning=True).choose(trip)) == (1, 0)


def test_optimal_waits_for_a_connection_and_does_not_fly_a_loop_first():
    flights = [
        flight("out", "SEA", "A", 60, 70),
        flight("back", "A", "SEA", 120, 130),
        flight("first", "SEA", "B", 200, 210),
        flight("second", "B", "BOS", 300, 310),
    ]
    airports = {code: {} for code in ("SEA", "A", "B", "BOS")}
    network = network_data(flights, {"P": [{}]}, airports=airports)
    request = make_request(network=network, max_attempts=4)
    assert plan_itinerary(request, Lookahead().choose) == ["out", "back", "first", "second"]
    assert plan_itinerary(request, Optimal().choose) == ["first", "second"]


def week_long(flights, pools, airports):
    week = {"deadline": 10080, "horizon": 10080, "max_attempts": 16}
    network = network_data(
        flights,
        pools,
        airports={code: {} for code in ("SEA", "BOS", *airports)},
        slots=1024,
        limits={name: [1, most] for name, most in week.items()},
    )
    return make_request(network=network, buffer=0, **week)


def shuttle(flights, rows):
    """Flights to and fro between two airports, and a last one on to the destination."""
    ends = ("SEA", "A")
    schedule = [flight(f"F{n}", ends[n % 2], ends[1 - n % 2], n, n + 20) for n in range(flights)]
    pools = {"P": [{"dep_delay": -n, "arr_delay": n} for n in range(rows)]}
    return week_long([*schedule, flight("last", "A", "BOS", 9000, 9100)], pools, ["A"])


@pytest.mark.parametrize("values", [chances, expected_rewards])
def test_the_planners_memory_does_not_grow_with_airports_times_minutes(values):
    ring = [f"A{n}" for n in range(20)]
    flights = [
        flight(f"{code}-{n}", origin, dest, 100 * n + 10, 100 * n + 20)
        for code, onward in zip(ring, ring[1:] + ring[:1], strict=True)
        for n, (origin, dest) in enumerate([("SEA", code), (code, onward), (code, "BOS")])
    ]
    trip = start(week_long(flights, {"P": [{}]}, ring), 0)
    tracemalloc.start()
    best = max(values(trip))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert best > 0.9
    assert peak < 2_000_000  # 300 tables of every minute would take 24 MB


@pytest.mark.parametrize("policy", [Lookahead, Optimal])
def test_planning_past_the_budget_is_refused(policy):
    with pytest.raises(OverBudgetError, match=r"planning on .* budget of 400,000,000 steps"):
        policy().choose(start(shuttle(flights=1000, rows=1000), 0))


def test_an_expectation_past_the_budget_is_refused_before_the_work():
    asked = []

    def evenly(trip):
        asked.append(trip)
        return Random().probabilities(trip)

    with pytest.raises(OverBudgetError, match=r"expectation on .* budget of 10,000,000 steps"):
        expectation(shuttle(flights=2100, rows=2500), evenly)
    assert len(asked) == 1


def test_the_caller_may_set_the_budget_of_an_expectation():
    request, policy = make_request(), Random().probabilities
    with pytest.raises(InputError, match="budget of 50 steps"):
        expectation(request, policy, budget=50)
    assert expectation(request, policy, budget=None) == expectation(request, policy)
