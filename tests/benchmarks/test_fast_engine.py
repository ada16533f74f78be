"""The fast engine's targets. Figures for one core are in CPU time, and the rest by the clock."""

import runpy
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

from flightspec import reference
from flightspec.reference import Flight4DEnv, Flight4DVectorEnv
from tests.benchmarks.test_checking import random_legal_episodes, replay, report
from tests.fast.pairs import random_legal

START = """
from flightspec.reference import Flight4DVectorEnv
env = Flight4DVectorEnv(1024)
env.reset(seed=0)
env.step([0] * 1024)
"""


def vector_play(env, calls):
    """A replay of random legal play, and its steps. A lane's autoreset is timed but not counted."""
    rng, actions, steps, resetting = np.random.default_rng(0), [], 0, 0
    env.reset(seed=0)
    for _ in range(calls):
        actions.append(random_legal(env.action_masks(), rng))
        steps += env.num_envs - resetting
        _, _, terminated, truncated, _ = env.step(actions[-1])
        if env.autoreset_mode.value == "NextStep":
            resetting = (terminated | truncated).sum()

    def play():
        env.reset(seed=0)
        for action in actions:
            env.action_masks()
            env.step(action)

    return play, steps


def single_play(env, count):
    episodes = random_legal_episodes(env, count)

    def play():
        for seed, actions in enumerate(episodes):
            replay(env, seed, actions)

    return play, sum(map(len, episodes))


def step_times(benchmark, plays, clock=time.process_time, rounds=9):
    """Each play's median time a step. They take turns, as a shared machine drifts."""

    def timed(play, steps):
        start = clock()
        play()
        return (clock() - start) / steps

    times = benchmark.pedantic(lambda: [[timed(*p) for p in plays] for _ in range(rounds)])
    return np.median(times, axis=0)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("lanes", "calls", "target"), [(1024, 200, 200), (16, 2000, 30)])
def test_against_a_reading_of_the_page(benchmark, shared, lanes, calls, target, mode):
    reading = runpy.run_path(shared / "flight4d" / "candidates" / "page_reading.py")["Flight4DEnv"]
    plays = [
        vector_play(Flight4DVectorEnv(lanes, autoreset_mode=mode), calls),
        single_play(reading(), 30),
        single_play(Flight4DEnv(), 30),
    ]
    ours, page, plain = step_times(benchmark, plays)
    report(
        benchmark,
        f"{target} times as fast",
        f"{page / ours:.0f} times, and {plain / ours:.0f} times the reference, "
        f"at {ours * 1e6:.2f} µs a step",
    )


def test_memory_against_lanes(benchmark):
    def peak(lanes):
        tracemalloc.start()  # it sees NumPy's arrays, and the kernel allocates nothing
        env = Flight4DVectorEnv(lanes)
        env.reset(seed=0)
        for _ in range(60):
            env.step(np.zeros(lanes, int))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    Flight4DVectorEnv()
    few, many = benchmark.pedantic(lambda: (peak(1024), peak(10_240)))
    report(
        benchmark,
        "10 times, for 10 times the lanes",
        f"{many / few:.1f} times, at {many / 10_240 / 1000:.1f} kB a lane",
    )


def test_a_cached_start(benchmark):
    Flight4DVectorEnv()
    benchmark.pedantic(subprocess.check_call, ([sys.executable, "-c", START],), rounds=5)
    report(benchmark, "under 2 s")


def test_a_first_start(benchmark, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    benchmark.pedantic(subprocess.check_call, ([sys.executable, "-c", START],))
    report(benchmark, "none")


@pytest.mark.parametrize("lanes", [1024, 16_384])
def test_two_threads(benchmark, lanes):
    plays = [vector_play(Flight4DVectorEnv(lanes, threads=count), 100) for count in (1, 2)]
    one, two = step_times(benchmark, plays, time.perf_counter, rounds=5)
    report(benchmark, "faster than one", f"{one / two:.2f} times, at {two * 1e6:.2f} µs a step")


@pytest.mark.parametrize(("lanes", "batch_size"), [(16, 64), (256, 2048)])
def test_training_with_maskable_ppo(benchmark, lanes, batch_size):
    """Rollouts of 8,192 steps, on one core. The rest is MaskablePPO's defaults."""
    ppo = pytest.importorskip("sb3_contrib").MaskablePPO
    dummy = pytest.importorskip("stable_baselines3.common.vec_env").DummyVecEnv
    pytest.importorskip("torch").set_num_threads(1)
    steps = 8192
    models = [
        ppo("MlpPolicy", env, n_steps=steps // lanes, batch_size=batch_size, seed=0)
        for env in (reference.Flight4DVecEnv(lanes), dummy([Flight4DEnv] * lanes))
    ]
    plays = [(lambda model=model: model.learn(steps), steps) for model in models]
    fast, plain = step_times(benchmark, plays, rounds=3)
    report(
        benchmark,
        "none",
        f"{1 / fast:,.0f} steps a second, against {1 / plain:,.0f} on the reference",
    )
