"""The vector form of `RecordEpisodes`."""

import json

import numpy as np
import pytest

from flightspec.conformance.records import RecordEpisodes, verify
from flightspec.conformance.records.vector_wrapper import RecordVectorEpisodes
from flightspec.reference import Flight4DEnv
from flightspec.spec import InputError
from tests.vector import batches

MODES = ["NextStep", "SameStep", "Disabled"]


def play(envs, mode, steps=14):
    """Returns how many episodes ended."""
    rng, ended = np.random.default_rng(0), 0
    envs.reset(seed=5)
    for _ in range(steps):
        _, _, terminated, truncated, _ = envs.step(rng.integers(3, size=envs.num_envs))
        ended += (done := terminated | truncated).sum()
        if mode == "Disabled" and done.any():
            envs.reset(options={"reset_mask": done})
    envs.close()
    return ended


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def assert_all_verify(envs, mode, path):
    ended = play(RecordVectorEpisodes(envs, path), mode)
    assert sum(record["result"]["finished"] for record in read(path)) == ended > envs.num_envs
    assert verify(path).summary.exit_code == 0


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("name", "kwargs"),
    [("sync_flight4d", {"max_steps": 4}), ("sync_routing", {}), ("async_routing", {})],
)
def test_every_episode_is_recorded_and_verifies(name, kwargs, mode, tmp_path):
    assert_all_verify(getattr(batches, name)(3, mode, **kwargs), mode, tmp_path / "episodes.jsonl")


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_the_fast_engines_episodes_verify(mode, tmp_path):
    from flightspec.reference import Flight4DVectorEnv

    envs = Flight4DVectorEnv(3, max_steps=4, n_range=(2, 3), autoreset_mode=mode)
    assert_all_verify(envs, mode, tmp_path / "episodes.jsonl")


def test_a_lane_is_recorded_as_a_single_run_is(tmp_path):
    envs = RecordVectorEpisodes(batches.sync_flight4d(2), tmp_path / "lanes.jsonl")
    single = RecordEpisodes(Flight4DEnv(), tmp_path / "single.jsonl")
    envs.reset(seed=5), single.reset(seed=6)
    envs.step(np.array([0, 1])), single.step(1)
    envs.close(), single.close()
    lane, alone = read(tmp_path / "lanes.jsonl")[1], read(tmp_path / "single.jsonl")[0]
    for record in (lane, alone):
        del record["steps"][0]["terms"], record["result"]["terms"]
    assert lane == alone


def test_a_port_whose_lanes_show_nothing_needs_a_config(tmp_path):
    envs, path = batches.Port_routing(2), tmp_path / "episodes.jsonl"
    with pytest.raises(InputError, match="config="):
        RecordVectorEpisodes(envs, path)
    play(RecordVectorEpisodes(envs, path, spec="routing", config={}), "NextStep")
    assert {kind for record in read(path) for kind in record["start"]} == {"seed", "scenario"}
    assert verify(path).summary.exit_code == 0


def test_a_port_that_shows_no_scenario_is_refused_at_its_first_reset(tmp_path):
    envs = RecordVectorEpisodes(batches.Port_flight4d(2), tmp_path / "episodes.jsonl", config={})
    with pytest.raises(InputError, match="scenario"):
        envs.reset(seed=1)
