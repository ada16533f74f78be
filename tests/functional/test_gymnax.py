"""gymnax's classic control against Gymnasium's: what `diff` finds is there without flightspec."""

import os
import subprocess
import sys

import pytest

from flightspec.conformance.diff import diff_in_distribution
from tests.functional.test_functions import JAX, with_jax

CONFIRMATION = """
import gymnasium, gymnax, jax, numpy as np

theirs, params = gymnax.make("CartPole-v1")
assert gymnasium.make("CartPole-v1").observation_space.low[1] == -np.inf
assert theirs.observation_space(params).low[1] == np.finfo(np.float32).min

ours = gymnasium.make("MountainCarContinuous-v0").unwrapped
ours.state, left = np.array([-1.19, -0.05]), np.array([-1], np.float32)
theirs, params = gymnax.make("MountainCarContinuous-v0")
state = theirs.reset(key := jax.random.key(0), params)[1].replace(position=-1.19, velocity=-0.05)
assert ours.step(left)[0][1] == 0
assert theirs.step(key, state, left, params)[0][1] < -0.04
"""


@pytest.mark.slow
@pytest.mark.sweep
def test_each_difference_shows_in_a_few_lines():
    with_jax("gymnax:CartPole-v1")
    environ = os.environ | {"PYTHONPATH": str(JAX)}
    done = subprocess.run([sys.executable, "-c", CONFIRMATION], env=environ, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_wall_that_does_not_stop_the_car_is_found():
    name, options = "MountainCarContinuous-v0", {"episodes": 60, "steps": 110}
    policy = "examples/swing.py:swing"
    result = diff_in_distribution(name, with_jax(f"gymnax:{name}"), policy=policy, **options)
    assert {found.group for found in result.discrepancies} == {"under the given policy"}


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "Acrobot-v1", "MountainCar-v0"])
def test_the_others_are_the_same_task(name):
    result = diff_in_distribution(name, with_jax(f"gymnax:{name}"), budget=20_000)
    assert result.discrepancies == []
    assert len(result.spaces) == (name == "CartPole-v1")
