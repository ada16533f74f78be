"""Both references, under the libraries that people really train with."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from flightspec.conformance.records import RecordEpisodes, verify

pytestmark = pytest.mark.parametrize(
    "name",
    [f"flightspec.reference:flightspec/{env}-v0" for env in ("Flight4DEnv", "FlightRouting")],
)


def test_gymnasiums_check_env(name):
    env = gymnasium.make(name).unwrapped
    check_env(env, skip_render_check=True)
    assert env.reset(seed=0)[0] in env.observation_space


def test_vector_environments_agree_with_each_other(name):
    runs = []
    for mode in ("sync", "async"):
        envs = gymnasium.make_vec(name, num_envs=2, vectorization_mode=mode)
        seen, ends = [envs.reset(seed=5)[0]], 0
        for _ in range(60):
            obs, _, terminated, truncated, _ = envs.step(np.array([0, 1]))
            seen.append(obs)
            ends += (terminated | truncated).sum()
        envs.close()
        assert ends >= 2
        runs.append(np.array(seen))
    assert np.array_equal(*runs)


def test_pickling_in_the_middle_of_an_episode(name):
    env = gymnasium.make(name)
    env.reset(seed=3)
    assert not any(env.step(1)[2:4])
    twin = pickle.loads(pickle.dumps(env))
    (obs, *ours, _), (twin_obs, *theirs, _) = env.step(0), twin.step(0)
    assert (obs.tolist(), ours) == (twin_obs.tolist(), theirs)
    assert env.reset()[0].tolist() == twin.reset()[0].tolist()


@pytest.mark.slow
def test_maskable_ppo_trains_and_its_episodes_verify(name, tmp_path):
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    sb3_check_env(gymnasium.make(name).unwrapped)
    env = RecordEpisodes(gymnasium.make(name), tmp_path / "training.jsonl")
    model = MaskablePPO("MlpPolicy", env, n_steps=128, batch_size=64, n_epochs=2, seed=0)
    assert model.learn(384).num_timesteps == 384
    env.close()
    summary = verify(tmp_path / "training.jsonl").summary
    assert summary.verified >= 7
    assert summary.exit_code == 0
