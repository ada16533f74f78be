"""The explorer by itself: what it reaches, that it repeats, and that it changes no answer."""

import ast
import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from flightspec.conformance.core.explorer.actions import Actions
from flightspec.conformance.core.explorer.comparisons import Comparisons
from flightspec.conformance.core.explorer.snapshots import Snapshots
from flightspec.conformance.core.explorer.strategies import without_loops
from tests.search import envs
from tests.search.searching import action_space_of, returns_of, search_in_process


def test_it_wins_from_outputs_alone_where_random_play_would_not():
    found = search_in_process(envs.Ladder(), 20_000)
    assert found["figures"]["returns"] == [0, 1]
    assert max(returns_of(envs.Ladder(), found["rare"])) == 1


def test_a_seed_repeats_its_search_and_another_does_not():
    first, again, other = (search_in_process(envs.Ladder(), 2_000, seed) for seed in "aab")
    assert first == again != other


@pytest.mark.parametrize("budget", [1, 10, 300, 3_000])
def test_it_keeps_to_its_budget(budget):
    assert 0 < search_in_process(envs.Endless(), budget)["figures"]["steps"] <= max(budget, 5)


def test_it_stops_early_when_nothing_new_turns_up():
    figures = search_in_process(envs.Ladder(limit=1), 30_000)["figures"]
    assert figures["exhausted"]
    assert figures["steps"] < 10_000


@pytest.mark.parametrize("kind", [envs.Sentinel, envs.StateInAClosure])
def test_what_goes_wrong_only_in_a_copy_is_no_suspect(kind):
    found = search_in_process(kind(), 4_000)
    assert (found["suspects"], found["figures"]["steps"] > 2_000) == ([], True)


def test_a_snapshot_goes_on_as_the_episode_did_and_leaves_the_instance_as_it_was():
    env = gymnasium.make("FrozenLake8x8-v1")
    env.reset(seed=1)
    snapshots, generator = Snapshots(env), env.np_random
    state, first = snapshots.take(), [env.step(3)[:4] for _ in range(200)]
    for _ in range(2):
        snapshots.restore(state)
        assert [env.step(3)[:4] for _ in range(200)] == first
    snapshots.put_back()
    assert env.np_random is generator


def test_no_snapshot_is_taken_of_what_has_its_own_way_to_be_copied():
    env = envs.Ladder()
    env.simulator = gymnasium.utils.EzPickle()
    assert Snapshots(env).take() is None


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("FrozenLake8x8-v1", 1), ("MountainCar-v0", -199)])
def test_it_wins_gymnasiums_own(name, least):
    found = search_in_process(gymnasium.make(name), 30_000)
    assert max(returns_of(gymnasium.make(name), found["rare"])) >= least


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(3, start=-1),
        spaces.Discrete(10**6),
        spaces.Box(-0.3, 0.7, (2, 2)),
        spaces.Box(0.1, np.inf, (), np.float64),
        spaces.Box(-3, 3, (2,), np.int8),
        spaces.MultiDiscrete([2, 5], start=[1, -2]),
        spaces.MultiBinary(3),
        spaces.Dict(a=spaces.Discrete(2), b=spaces.Tuple([spaces.Box(0, 1, (1,))])),
    ],
    ids=str,
)
def test_every_action_that_it_makes_is_in_the_space(space):
    actions = Actions(ours := action_space_of(space), random.Random(0))
    made = [action for _ in range(30) for action in actions.draw(5, actions.uniform(5))]
    count, choose = actions.chooser()
    made += [choose(np.full(count, score)) for score in (-1e9, 0.1, np.nan, 1e9)]
    if actions.is_continuous:
        made += [action for _ in range(20) for action in actions.nudged(actions.corners[:3])]
    assert [action for action in made if not ours.holds(action)] == []


@pytest.mark.parametrize(
    "source",
    [
        "a < b",
        "a <= b < c",
        "a < next(once) < c",
        "[a == b, a != b, b >= c]",
        "a < b > nan",
        "a in (b, c)",
        "(array > a).tolist()",
        "huge > a",
    ],
)
def test_a_watched_comparison_gives_the_answer_that_it_gave(source):
    def answer(tree, more):
        names = {"a": 1, "b": 2.0, "c": np.int64(3), "nan": np.nan, "huge": 10**400}
        names |= {"once": iter([2]), "array": np.arange(3)}
        return eval(compile(ast.fix_missing_locations(tree), "", "eval"), names | more)

    comparisons = Comparisons(bytearray())
    watched = comparisons.visit(ast.parse(source, mode="eval"))
    assert answer(watched, comparisons.names) == answer(ast.parse(source, mode="eval"), {})


def test_a_way_without_loops_visits_no_state_twice():
    assert without_loops("abcbdae") == [5]
    assert without_loops("abcbd") == [0, 3]
