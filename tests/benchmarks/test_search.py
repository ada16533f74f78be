"""What the search for rare states reaches and finds, beside random play and `check_env`."""

import resource
import runpy
import subprocess
import sys
import time
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.core.effort import THOROUGH_FACTOR, USUAL_BUDGET
from tests.benchmarks.test_checking import ROOT, children_cpu_seconds, command, report, seconds
from tests.search import goals
from tests.search.searching import search_in_process

SEEDS = range(10)
BANKS = sorted((ROOT / "tests" / "search" / "banks").glob("*.py"))


def fails_at_random(env, seed=0, steps=USUAL_BUDGET):
    """Whether uniform random play raises, leaves the space, or earns a NaN or an infinity."""
    env.action_space.seed(seed)
    try:
        env.reset(seed=seed)
        for _ in range(steps):
            observation, reward, terminated, truncated, _ = env.step(env.action_space.sample())
            if not (np.isfinite(reward) and env.observation_space.contains(observation)):
                return True
            if terminated or truncated:
                env.reset()
    except Exception:
        return True
    return False


@pytest.mark.parametrize(
    ("name", "factor"), [*((name, 1) for name in goals.WINS), ("LunarLander-v3", THOROUGH_FACTOR)]
)
def test_wins(benchmark, name, factor):
    """The explorer runs in this process, and stops at a win. Random play gets as many steps."""
    budget = USUAL_BUDGET * factor

    def count():
        found = [goals.steps_to_win(name, budget, seed) for seed in SEEDS]
        return [steps for steps in found if steps], goals.random_wins(name, budget, SEEDS[:3])

    ours, theirs = benchmark.pedantic(count, rounds=1)
    measured = f"{len(ours)} of 10, after {np.median(ours):,.0f} steps; random play {theirs} of 3"
    report(benchmark, f"9 of 10 in {budget:,} steps", measured)


def cpu_seconds():
    return time.process_time() + children_cpu_seconds()


def check_env_objects(kind):
    """It compares two episodes only for an environment that was made from a registration."""
    env = gymnasium.make(gymnasium.envs.registration.EnvSpec("Bank-v0", kind)).unwrapped
    try:
        with warnings.catch_warnings(action="ignore"):
            check_env(env, skip_render_check=True)
    except Exception:
        return True
    return False


@pytest.mark.parametrize("path", BANKS, ids=lambda path: path.stem)
def test_a_bank(benchmark, path):
    bank = runpy.run_path(path)
    judges = {
        "flightspec": lambda name: not check(f"{path}:{name}", "gymnasium").passed,
        "check_env": lambda name: check_env_objects(bank[name]),
        "random play": lambda name: fails_at_random(bank[name]()),
    }

    def judge_all():
        for who, fails in judges.items():
            started = cpu_seconds()
            missed = [name for name in bank["FAULTS"] if not fails(name)]
            each = (cpu_seconds() - started) / len(bank["FAULTS"])
            alarms = [name for name in bank["SOUND"] if fails(name)]
            found = len(bank["FAULTS"]) - len(missed)
            benchmark.extra_info[who] = (
                f"{found} found, {each:.2g} CPU-s each, false alarms {alarms}"
            )
            benchmark.extra_info.setdefault("missed", missed)

    benchmark.pedantic(judge_all, rounds=1)
    benchmark.extra_info["target"] = "14 of 16"


def test_steps_a_second_on_cart_pole(benchmark):
    env = gymnasium.make("CartPole-v1")

    def bare_loop():
        env.reset(seed=0)
        for _ in range(30_000):
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()

    def share():
        started = time.perf_counter()
        steps = search_in_process(env, 30_000)["figures"]["steps"]
        return steps / (time.perf_counter() - started) / (30_000 / seconds(bare_loop))

    shares = benchmark.pedantic(lambda: [share() for _ in range(5)], rounds=1)
    report(benchmark, "half of a loop that samples and steps", f"{np.median(shares):.2f} of it")


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake8x8-v1", "Acrobot-v1"])
def test_a_default_check(benchmark, name):
    words = ("flightspec", "check", name, "--spec", "gymnasium")
    assert benchmark.pedantic(command, words, rounds=3) == 0
    report(benchmark, "15 s")


def print_peak_memory(size, budget):
    """That of this process and of its largest worker, in MiB."""
    candidate = Candidate("tests.search.envs:Pictures", arguments={"size": size})
    assert check(candidate, "gymnasium", budget=budget, side_by_side=False).passed
    kinds = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    print(sum(resource.getrusage(kind).ru_maxrss for kind in kinds) // 1024)


@pytest.mark.parametrize(("size", "budget"), [(84, 10_000), (1000, 200)])
def test_memory_with_ten_times_the_steps(benchmark, size, budget):
    def peak(steps):
        module = f"tests.benchmarks.{Path(__file__).stem}"
        program = f"import {module} as m; m.print_peak_memory({size}, {steps})"
        return int(subprocess.check_output([sys.executable, "-c", program], cwd=ROOT))

    few, many = benchmark.pedantic(lambda: [peak(budget), peak(10 * budget)], rounds=1)
    report(benchmark, "flat, and under 1 GB", f"{few} MiB, and then {many} MiB")
