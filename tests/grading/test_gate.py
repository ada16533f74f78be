"""Teams that bring their own environment."""

import pytest

from flightspec.conformance.grading.agents import assignment
from tests.grading.handing_in import (
    LAST_LEGAL,
    MANIFEST,
    grade_one,
    grade_team,
    policy,
    team,
    trace,
    write_folder,
)

HEAD = """
import gymnasium, numpy as np
from flightspec.reference import Flight4DEnv
class Env(Flight4DEnv):
"""
LONGER = """
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.observation_space = gymnasium.spaces.Box(-1, 1, (self.observation_space.shape[0] + 1,))
    def longer(self, obs):
        return np.insert(obs, {where}, 0.5)
    def reset(self, **kwargs):
        obs, info = super().reset(**kwargs)
        return self.longer(obs), info
    def step(self, action):
        obs, reward, *rest = super().step(action)
        return self.longer(obs), 1 + reward / 9, *rest
"""
SWAPPED = """
    def step(self, action):
        action = int(np.asarray(action).item())
        return super().step(action + {1: 1, 2: -1}.get(action % 7, 0))
"""
DRIFTING = """
    def step(self, action):
        self.sim.flights[0].x += 5
        return super().step(action)
"""


def with_env(body, source=None):
    return team(source, MANIFEST + "env_entry_point: mine.Env", mine=HEAD + body)


@pytest.fixture
def no_gate(monkeypatch):
    monkeypatch.setattr(assignment, "pass_gate", lambda *arguments: None)


@pytest.mark.slow
def test_a_longer_observation_and_another_reward_pass(tmp_path, quiet):
    source = policy(f"assert len(obs) == 104\n{LAST_LEGAL}")
    result = grade_team(tmp_path, with_env(LONGER.format(where=0), source))
    assert (result.status, result.figures) == ("graded", quiet)
    assert {mark.topic for mark in result.marks if mark.level == "exact"} == {
        *("scenario", "dynamics", "mask", "termination")
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "words"),
    [
        (SWAPPED, "flight4d."),
        (DRIFTING, "flight4d.dynamics."),
        (LONGER.format(where="len(obs)"), "before the mask"),
    ],
    ids=["climb and descend swapped", "changed physics", "mask not last"],
)
def test_the_gate_names_the_rule(tmp_path, body, words):
    result = grade_team(tmp_path, with_env(body))
    assert (result.status, result.figures) == ("gate-failed", None)
    assert words in result.message
    assert any(m.rule in result.message for m in result.marks if m.status == "failed")


def test_an_environment_that_does_not_load_is_not_flown(tmp_path):
    result = grade_team(tmp_path, team(manifest=MANIFEST + "env_entry_point: policy:Env"))
    assert (result.status, result.figures) == ("unloadable", None)
    assert "no 'Env'" in result.message


@pytest.mark.usefixtures("no_gate")
def test_the_scored_environment_idles_on_and_gives_every_figure(tmp_path):
    short = """
    def step(self, action):
        obs, reward, _, _, info = super().step(action)
        return obs, reward, False, self.step_idx == 3, info | {"clearances": 0}
    """
    result = grade_team(tmp_path, with_env(short, policy("return 2, None")))
    twin = write_folder(tmp_path, {"twin.csv": trace(action=lambda step: 2 * (step < 3))})
    assert result.figures == grade_one(twin / "twin.csv").figures
