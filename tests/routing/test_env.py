import copy
import json
import pickle
from collections.abc import Mapping, MutableMapping

import gymnasium
import jsonschema
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from flightspec.conformance.core.candidates.values import plain
from flightspec.reference.routing import (
    POLICIES,
    FlightRoutingEnv,
    Lookahead,
    Optimal,
    load_network,
    make_request,
    trip_from_info,
)
from flightspec.spec import InputError, load

CONFIGS = [
    {},
    {"scenario": "east-west", "profile": "storm", "buffer": 600},
    {"network": "crossroads", "rebook_delay": 20, "origin": "SLC", "ready": 400},
    {"itinerary": ["F2", "F5"], "rebook_delay": 1, "profile": "storm"},
]


@pytest.mark.parametrize("config", CONFIGS)
def test_gymnasium_accepts_it(config):
    check_env(FlightRoutingEnv(**config), skip_render_check=True)


@pytest.mark.parametrize("config", CONFIGS)
def test_config_is_plain_json_that_rebuilds_the_request(config):
    env = FlightRoutingEnv(**config)
    for stored in (env.config, env.request.arguments()):
        assert make_request(**json.loads(json.dumps(stored))) == env.request


def test_a_lab_config_has_only_the_labs_arguments():
    assert FlightRoutingEnv(network="lab-east-west-storm").config == {
        "scenario": "east-west",
        "profile": "storm",
        "deadline": 540,
        "horizon": 960,
        "buffer": 30,
        "max_attempts": 4,
    }


def test_an_edited_lab_network_is_named_by_its_digest():
    edited = load_network(load_network("lab-west-east-clear").data() | {"slots": 2})
    config = FlightRoutingEnv(network=edited).config
    assert config["network"] == edited.digest
    with pytest.raises(InputError, match="Pass that network's file"):
        make_request(**config)


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_chooses_alike_from_the_env_and_from_its_info(config, name):
    env = FlightRoutingEnv(**config)
    policy = POLICIES[name](gymnasium.Wrapper(env))
    validator = jsonschema.Draft202012Validator(load("routing").file("info.schema.json"))
    for seed in range(8):
        (observation, info), ended = env.reset(seed=seed), False
        while not ended:
            action, _ = policy.predict(observation)
            assert action == policy.choose(trip_from_info(env.request, info))
            observation, _, ended, truncated, info = env.step(action)
            validator.validate(plain(info))  # the schema describes its JSON form
            assert observation in env.observation_space
            assert not truncated


def test_first_observation():
    observation, _ = FlightRoutingEnv().reset(seed=1)
    assert observation[:4].tolist() == [0.75, 0, 0.5625, 0]
    fourth = [1, 300 / 960, 600 / 960, -60 / 960, 0.1, 0.1, 0]
    assert observation[18:32] == pytest.approx(
        [1, 150 / 960, 0.5, 60 / 960, 0.1, 0, 20 / 960, *fourth]
    )
    assert observation[32:].tolist() == [0] * 28 + [1, 1, 1, 1, 0, 0, 0, 0]


def test_seeds_name_worlds():
    env = FlightRoutingEnv()
    assert [env.reset(seed=s)[1]["world"] for s in (0, 2**31 + 5, np.int64(9))] == [0, 5, 9]
    assert env.reset()[1]["world"] == np.random.default_rng(9).integers(2**31)


def test_pickling_and_rewinding_keep_the_world():
    env = FlightRoutingEnv(network="crossroads")
    env.reset(seed=3)
    before, twin = env.trip, pickle.loads(pickle.dumps(env))
    first = env.step(1)[1:]
    env.trip = before
    assert env.step(1)[1:] == first == twin.step(1)[1:]
    with pytest.raises(InputError, match="another configuration"):
        FlightRoutingEnv().trip = before


def mutable_parts(value, found):
    """Every container, array, generator and object with attributes that `value` holds, by id."""
    if id(value) in found or isinstance(value, type | np.dtype):
        return found
    if isinstance(value, list | dict | set | np.ndarray | np.random.Generator):
        found[id(value)] = value
    if hasattr(value, "__dict__"):
        mutable_parts(vars(value), found)
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            mutable_parts(part, found)
    return found


def carry_on(env, meddle=lambda returned: None):
    """All that the rest of this trip shows, and then three unseeded ones."""
    shown = []

    def see(returned):
        shown.append(plain(copy.deepcopy(returned)))
        meddle(returned)

    for _ in range(4):
        while not env.trip.finished:
            see([env.action_masks(), env.config, env.request.arguments()])
            see(env.step(Optimal().choose(env.trip)))
        see(env.reset())
    return shown


def scribble(value):
    if isinstance(value, np.ndarray):
        value[...] = value == 0
    elif isinstance(value, MutableMapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            scribble(part)
        if not isinstance(value, tuple):
            value.clear()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("config", [{}, {"network": "crossroads", "rebook_delay": 20}, CONFIGS[3]])
def test_a_copy_made_mid_episode_shares_nothing_and_carries_on_alike(config, clone):
    env = FlightRoutingEnv(**config)
    for seed in range(20):
        env.reset(seed=seed)
        if not env.step(seed % env.action_masks().sum())[2]:
            break
    assert not env.trip.finished
    twin = clone(env)
    assert not mutable_parts(env, {}).keys() & mutable_parts(twin, {}).keys()
    assert carry_on(twin) == carry_on(env)


@pytest.mark.parametrize("config", CONFIGS)
def test_writing_into_what_is_returned_changes_nothing(config):
    if "network" in config:
        source = {"source": {"fit": ["first", "last"]}}
        config = config | {"network": load_network(config["network"]).data() | source}
    env = FlightRoutingEnv(**config)
    env.reset(seed=5)
    untouched = carry_on(env)
    scribble(env.reset(seed=5))
    assert carry_on(env, scribble) == untouched


@pytest.mark.parametrize("action", [np.int8(2), np.array(2), np.array([2])])
def test_numpy_actions(action):
    env = FlightRoutingEnv(profile="clear")
    env.reset(seed=0)
    assert env.step(action)[1] == pytest.approx(0.95)


@pytest.mark.parametrize("action", [-1, 8, 1.5, "F3", None, True, [1, 2]])
def test_a_bad_action_is_refused_and_changes_nothing(action):
    env = FlightRoutingEnv()
    env.reset(seed=0)
    before = env.trip
    with pytest.raises(InputError):
        env.step(action)
    assert env.trip == before


def test_steps_need_a_trip_in_progress():
    env = FlightRoutingEnv()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    env.step(7)
    with pytest.raises(InputError, match="has ended"):
        env.step(0)
    with pytest.raises(InputError, match=r"Lookahead\(env\)"):
        Lookahead().predict(None)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"horizon": 59, "deadline": 30}, "horizon must be a whole number from 60 to 1440"),
        ({"horizon": 500}, "no later than the horizon. Got ready=0, deadline=540, horizon=500"),
        ({"max_attempts": 7}, "from 1 to 6"),
        ({"buffer": 1.5}, "buffer must be a whole number"),
        ({"profile": "mixed"}, "one of clear, balanced, storm"),
        ({"maxAttempts": 2}, "Did you mean 'max_attempts'"),
        ({"rebook_delay": 0}, "from 1 to 1440"),
        ({"network": "crossroads", "profile": "clear"}, "cannot go with network"),
        ({"network": "crossroads", "horizon": 2881}, "from 60 to 2880"),
        ({"network": "crosroads"}, "Did you mean 'crossroads'"),
        ({"network": 3}, "a name, a path or"),
        ({"origin": "den"}, "Did you mean 'DEN'"),
        ({"origin": "JFK"}, "both 'JFK'"),
        ({"itinerary": "F3"}, "a list of flight ids"),
        ({"itinerary": ["F9"]}, "no flight 'F9'"),
        ({"itinerary": ["F5"]}, "F5 leaves from DEN"),
        ({"itinerary": ["F2"]}, "F2 lands at DEN, not at JFK"),
        ({"itinerary": ["F1", "F5"]}, "F1 lands at ORD, but F5 leaves DEN"),
        ({"itinerary": ["F3", "F5"]}, "already reaches JFK"),
        ({"network": "crossroads", "itinerary": ["A1", "B2", "A4"]}, "before B2 lands"),
    ],
)
def test_a_bad_request_says_why(config, message):
    with pytest.raises(InputError, match=message):
        make_request(**config)
