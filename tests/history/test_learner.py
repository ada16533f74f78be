import json

import numpy as np
import pytest

from flightspec.reference.routing import (
    FlightRoutingEnv,
    Lookahead,
    expectation,
    load_network,
    make_request,
    start,
)
from flightspec.reference.routing.learner import (
    FEATURES,
    Learned,
    load_policy,
    save_weights,
    train,
)
from flightspec.reference.routing.learner.features import features
from flightspec.reference.routing.learner.reinforce import log_gradient, play_episode, softmax
from flightspec.spec import InputError


def numerical_gradient(function, point, step=1e-6):
    nudges = step * np.eye(len(point))
    return np.array([function(point + d) - function(point - d) for d in nudges]) / (2 * step)


@pytest.mark.parametrize("flights", [1, 2, 7])
def test_the_log_gradient_matches_finite_differences(flights):
    rng = np.random.default_rng(flights)
    seen, weights = rng.normal(size=(flights, len(FEATURES))), rng.normal(size=len(FEATURES))
    for slot in range(flights):
        expected = numerical_gradient(lambda w, s=slot: np.log(softmax(seen, w)[s]), weights)
        assert log_gradient(seen, weights, slot) == pytest.approx(expected, abs=1e-7)


def test_sampled_gradients_average_to_that_of_the_exact_on_time_rate():
    request, rng = make_request(deadline=475), np.random.default_rng(0)
    weights = rng.normal(scale=0.5, size=len(FEATURES))

    def on_time(w):
        return expectation(request, lambda t: dict(enumerate(softmax(features(t), w)))).on_time

    episodes = [play_episode(request, weights, rng) for _ in range(10_000)]
    samples = np.array([reward * score for reward, score in episodes])
    exact, error = numerical_gradient(on_time, weights), samples.std(axis=0) / np.sqrt(len(samples))
    assert np.all(np.abs(samples.mean(axis=0) - exact) <= 4 * error + 1e-8)
    assert np.any(np.abs(exact) > 12 * error + 1e-8)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("deadline", [540, 475])
def test_it_comes_within_two_points_of_lookahead_on_the_labs_network(deadline, seed):
    request = make_request(deadline=deadline)
    training = train(request, seed=seed)
    untrained, learned, best = (
        expectation(request, policy.probabilities).on_time
        for policy in (Learned(0 * training.weights), Learned(training.weights), Lookahead())
    )
    assert untrained < best - 0.02 <= learned
    assert training.curve[-1][1] > training.curve[0][1]


def test_training_is_seeded_and_plays_every_episode():
    first, again, other = (train(make_request(), episodes=45, seed=seed) for seed in (1, 1, 2))
    assert first.weights.tolist() == again.weights.tolist() != other.weights.tolist()
    assert first.curve[-1][0] == 45


def test_training_never_sees_the_pools_that_worlds_draw_from():
    data = load_network("lab-west-east-balanced").data()
    data["pools"]["grounded"] = {"rows": [{"id": "only", "cancelled": True}]}
    data["flights"] = [
        f | {"planning_pool": f["pool"], "pool": "grounded"} for f in data["flights"]
    ]
    held_out, plain = (train(make_request(network=n), episodes=100) for n in (data, None))
    assert held_out.weights.tolist() == plain.weights.tolist()


@pytest.mark.parametrize(
    ("config", "connects"),
    [
        ({}, [0, 1, 1, 0]),
        ({"deadline": 475}, [0, 1, 0, 0]),
        ({"max_attempts": 1}, [0, 0, 1, 0]),
        ({"deadline": 470, "buffer": 60}, [1, 0, 0]),
        ({"deadline": 470, "buffer": 61}, [0, 0, 0]),
    ],
)
def test_connects_follows_the_timetable(config, connects):
    seen = features(start(make_request(**config), 0))
    assert seen[:, FEATURES.index("connects")].tolist() == connects


def test_with_nothing_bookable_it_learns_nothing_and_picks_slot_zero():
    request = make_request(buffer=600)
    weights = train(request, episodes=20).weights
    assert not weights.any()
    assert Learned(weights).choose(start(request, 0)) == 0


def test_saved_weights_drive_an_environment(tmp_path):
    weights = np.array([name == "to_destination" for name in FEATURES], dtype=float)
    save_weights(weights, tmp_path / "w.json", {})
    env = FlightRoutingEnv()
    observation, info = env.reset(seed=0)
    slot, _ = load_policy(tmp_path / "w.json", env).predict(observation)
    assert info["bookable"][slot]["id"] == "F3"


def weights_file(**changes):
    weights = dict.fromkeys(FEATURES, 0) | changes
    present = {name: weight for name, weight in weights.items() if weight is not None}
    return json.dumps({"format": "flightspec.weights.v1", "weights": present})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not JSON"),
        ("[]", "not of type 'object'"),
        (weights_file().replace("v1", "v2"), "not a flightspec.weights.v1 file"),
        (weights_file(slack=None), "'slack' is a required"),
        (weights_file(luck=1), "'luck' was unexpected"),
        (weights_file(slack="1"), "weights.slack"),
        (weights_file(slack=float("inf")), "weights.slack"),
        (weights_file(slack=float("nan")), "slack is NaN"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_weights_file_is_explained(content, message, tmp_path):
    (tmp_path / "w.json").write_text(content)
    with pytest.raises(InputError, match=message):
        load_policy(tmp_path / "w.json")
