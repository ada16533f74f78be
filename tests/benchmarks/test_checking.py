import runpy
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from flightspec.conformance.checks import check
from flightspec.conformance.comparison import compare
from flightspec.conformance.records import record
from flightspec.reference import Flight4DEnv

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def seconds(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def command(*words, cwd=ROOT):
    return subprocess.run([BIN / words[0], *words[1:]], cwd=cwd, capture_output=True).returncode


def report(benchmark, target, measured=None):
    measured = measured or f"{benchmark.stats['median']:.2f} s"
    benchmark.extra_info |= {"target": target, "measured": measured}


@pytest.mark.parametrize(
    ("spec", "target"), [("flight4d", "8 s, 25,000 steps"), ("routing", "none")]
)
def test_the_default_run_on_the_reference(benchmark, spec, target):
    assert benchmark.pedantic(command, ("flightspec", "check", "--spec", spec), rounds=3) == 0
    report(benchmark, target)
    benchmark.extra_info["steps"] = check(spec=spec).steps


def test_a_failing_run_with_shrinking(benchmark, tmp_path):
    words = ("flightspec", "check", f"{ROOT}/examples/late_pulse.py:Flight4DEnv")
    assert benchmark.pedantic(command, words, {"cwd": tmp_path}, rounds=3) == 1
    report(benchmark, "twice the reference's run")


def test_help(benchmark):
    assert benchmark.pedantic(command, ("flightspec", "--help"), rounds=9) == 0
    report(benchmark, "0.3 s")


def test_what_the_plugin_adds_to_another_pytest_run(benchmark, tmp_path):
    (tmp_path / "test_other.py").write_text("def test_other(): assert 1 + 1 == 2")

    def added():
        without = seconds(command, "pytest", "-p", "no:flightspec", cwd=tmp_path)
        return seconds(command, "pytest", cwd=tmp_path) - without

    differences = benchmark.pedantic(lambda: [added() for _ in range(15)], rounds=1)
    assert command("pytest", cwd=tmp_path) == 0
    report(benchmark, "under 30 ms", f"{statistics.median(differences) * 1000:.0f} ms")


def random_legal_actions(env, steps):
    rng, actions = np.random.default_rng(0), []
    env.reset(seed=0)
    for _ in range(steps):
        actions.append(int(rng.choice(np.flatnonzero(env.action_masks()))))
        if any(env.step(actions[-1])[2:4]):
            env.reset()
    return actions


def replay(env, actions):
    env.reset(seed=0)
    for action in actions:
        if any(env.step(action)[2:4]):
            env.reset()
    assert env.n_invalids == 0


def step_times(benchmark, envs, steps):
    """Each environment's median time a step, measured in turns. Choosing actions is not timed."""
    plays = [(env, random_legal_actions(env, steps)) for env in envs]
    rounds = benchmark.pedantic(
        lambda: [[seconds(replay, *play) for play in plays] for _ in range(9)], rounds=1
    )
    return np.median(rounds, axis=0) / steps


def test_the_reference_against_a_reading_of_the_page(benchmark, shared):
    reading = runpy.run_path(shared / "flight4d" / "candidates" / "page_reading.py")["Flight4DEnv"]
    ours, theirs = step_times(benchmark, [Flight4DEnv(), reading()], 2000)
    report(
        benchmark, "4 times as fast", f"{theirs / ours:.2f} times, at {ours * 1e6:.0f} µs a step"
    )


def test_ten_times_the_aircraft(benchmark):
    few, many = step_times(benchmark, [Flight4DEnv(), Flight4DEnv(50, (20, 40))], 200)
    report(benchmark, "at most 122 times, as the pairs grow", f"{many / few:.0f} times")


@pytest.mark.parametrize(
    "job",
    [
        lambda count: len(list(record("random", seeds=range(count)))),
        lambda count: len(compare(["idle", "random"], seeds=range(count)).seeds),
    ],
    ids=["record", "compare"],
)
def test_ten_times_the_worlds(benchmark, job):
    assert job(64) == 64
    few = min(seconds(job, 64) for _ in range(3))
    assert benchmark.pedantic(job, [640], rounds=3) == 640
    report(benchmark, "10 times", f"{benchmark.stats['min'] / few:.1f} times")
