"""The Stable-Baselines3 form, against a `DummyVecEnv` of references. PyTorch is slow to import."""

import copy
import functools
import pickle

import numpy as np
import pytest

from flightspec import reference
from tests.fast.pairs import assert_same, random_legal

pytestmark = pytest.mark.slow


def engines(num_envs, **config):
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")
    single = functools.partial(reference.Flight4DEnv, **config)
    return reference.Flight4DVecEnv(num_envs, **config), vec_env.DummyVecEnv([single] * num_envs)


def test_it_equals_a_dummy_vec_env():
    fast, dummy = engines(4, n_flights=2, n_range=(1, 2), max_steps=12)
    head_on = {"scenario": [(-800, 0, 290, 200, 0), (800, 0, 290, 200, 180)]}
    for env in (fast, dummy):
        env.seed(3)
        env.set_options([{}, head_on, {}, {}])
        env.env_method("set_n_range", 2, 2, indices=[0])
        env.set_attr("w_safe", 1.0, indices=2)
    assert_same(fast.reset(), dummy.reset())
    fast = pickle.loads(pickle.dumps(copy.deepcopy(fast)))
    rng, out_of_time = np.random.default_rng(0), set()
    for step in range(40):
        assert_same(fast.env_method("action_masks"), dummy.env_method("action_masks"))
        actions = random_legal(fast.action_masks(), rng) * (step > 2)
        result = fast.step(actions)
        assert_same(result, dummy.step(actions))
        assert_same(fast.reset_infos, dummy.reset_infos)
        out_of_time |= {result[3][lane]["TimeLimit.truncated"] for lane in result[2].nonzero()[0]}
    assert out_of_time == {True, False}
    assert_same(fast.reset(), dummy.reset())
    assert fast.get_attr("n_lo", [0, 1]) == [2, 1]
    assert not fast.has_attr("nothing")


def test_maskable_ppo_learns_the_same_weights_on_both_engines():
    ppo = pytest.importorskip("sb3_contrib").MaskablePPO
    weights = []
    for env in engines(4, max_steps=10):
        model = ppo("MlpPolicy", env, n_steps=16, batch_size=32, n_epochs=2, seed=0)
        before = model.policy.parameters_to_vector()
        weights.append(model.learn(128).policy.parameters_to_vector())
        assert (weights[-1] != before).any()
        assert env.get_attr("n_invalids") == [0] * 4
    assert_same(*weights)
