import os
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
from flightspec.conformance.records import record, verify, write_records
from flightspec.reference import Flight4DEnv
from flightspec.spec import NAMES, load
from tests.release import releases

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def seconds(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def command(*words, cwd=ROOT):
    return subprocess.run([BIN / words[0], *words[1:]], cwd=cwd, capture_output=True).returncode


def report(benchmark, target, measured=None):
    measured = measured or f"{benchmark.stats['median']:.2f} s"
    benchmark.extra_info |= {"target": target, "measured": measured}


@pytest.mark.parametrize(
    ("spec", "target"), [("flight4d", "8 s, 25,000 steps"), ("routing", "none")]
)
def test_the_default_run_on_the_reference(benchmark, spec, target):
    assert benchmark.pedantic(command, ("flightspec", "check", "--spec", spec), rounds=5) == 0
    report(benchmark, target)
    benchmark.extra_info["steps"] = check(spec=spec).steps


def test_a_failing_run_with_shrinking(benchmark, tmp_path):
    words = ("flightspec", "check", f"{ROOT}/examples/late_pulse.py:Flight4DEnv")
    assert benchmark.pedantic(command, words, {"cwd": tmp_path}, rounds=3) == 1
    report(benchmark, "twice the reference's run")


@pytest.mark.parametrize("spec", NAMES)
def test_the_default_run_against_the_second_release(benchmark, tmp_path, spec):
    """In CPU time, with the workers. Both are installed, and take turns, as a machine drifts."""
    old = releases.install(tmp_path / "old", releases.SECOND)
    new = releases.install(tmp_path / "new", "HEAD")

    def cpu_seconds(flightspec):
        """A check waits for each process that it starts, so they all count as our children."""
        before = children_cpu_seconds()
        assert flightspec(f"check --spec {spec}", tmp_path).returncode == 0
        return children_cpu_seconds() - before

    turns = benchmark.pedantic(lambda: [(cpu_seconds(new), cpu_seconds(old)) for _ in range(5)])
    ours, theirs = np.median(turns, axis=0)
    share = statistics.median(mine / other for mine, other in turns)
    report(benchmark, "half", f"{share:.2f} of it, at {ours:.1f} s against {theirs:.1f} s")


@pytest.mark.parametrize("spec", NAMES)
def test_the_median_single_rule(benchmark, spec):
    """Of every twelfth rule, start-up included."""
    words = ("flightspec", "check", "--spec", spec)

    def shares():
        whole = statistics.median(seconds(command, *words) for _ in range(3))
        return [
            seconds(command, *words, "--rule", id) / whole for id in list(load(spec).rules)[::12]
        ]

    found = benchmark.pedantic(shares, rounds=1)
    report(benchmark, "a third of a full run", f"{statistics.median(found):.2f} of one")


def test_a_slow_environment(benchmark):
    words = ("flightspec", "check", "tests.anyenv.envs:Slow", "--spec", "gymnasium")
    assert benchmark.pedantic(command, words, rounds=1) == 0
    report(benchmark, "a minute")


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


def random_legal_episodes(env, count):
    rng, episodes = np.random.default_rng(0), []
    for seed in range(count):
        env.reset(seed=seed)
        actions, ended = [], False
        while not ended:
            actions.append(int(rng.choice(np.flatnonzero(env.action_masks()))))
            ended = any(env.step(actions[-1])[2:4])
        episodes.append(actions)
    return episodes


def replay(env, seed, actions):
    """As a learner plays it, asking for each mask. Choosing among the legal actions is left out."""
    env.reset(seed=seed)
    for action in actions:
        assert env.action_masks()[action]
        env.step(action)


def step_times(benchmark, envs, count):
    """Each environment's time a step. They take turns, as a shared machine drifts."""
    plays = [random_legal_episodes(env, count) for env in envs]

    def one_round():
        turns = list(zip(envs, plays, strict=True))
        return [[seconds(replay, env, s, play[s]) for env, play in turns] for s in range(count)]

    rounds = benchmark.pedantic(lambda: [one_round() for _ in range(9)], rounds=1)
    return np.median(rounds, axis=0).sum(axis=0) / [sum(map(len, play)) for play in plays]


def test_the_reference_against_a_reading_of_the_page(benchmark, shared):
    reading = runpy.run_path(shared / "flight4d" / "candidates" / "page_reading.py")["Flight4DEnv"]
    ours, theirs = step_times(benchmark, [Flight4DEnv(), reading()], 60)
    report(benchmark, "faster", f"{theirs / ours:.2f} times, at {ours * 1e6:.0f} µs a step")


def test_ten_times_the_aircraft(benchmark):
    few, many = step_times(benchmark, [Flight4DEnv(), Flight4DEnv(50, (20, 40))], 10)
    report(benchmark, "at most 122 times, as the pairs grow", f"{many / few:.0f} times")


@pytest.mark.parametrize(
    "job",
    [
        lambda seeds: len(list(record("random", seeds=seeds))),
        lambda seeds: len(compare(["idle", "random"], seeds=seeds).seeds),
    ],
    ids=["record", "compare"],
)
def test_ten_times_the_worlds(benchmark, job):
    """The same 640 worlds, in one job and in ten."""

    def ratio():
        apart = sum(seconds(job, range(first, first + 64)) for first in range(0, 640, 64))
        return seconds(job, range(640)) / (apart / 10)

    assert job(range(64)) == 64
    ratios = benchmark.pedantic(lambda: [ratio() for _ in range(5)], rounds=1)
    report(benchmark, "10 times", f"{statistics.median(ratios):.1f} times")


def test_ten_times_the_episodes_to_verify(benchmark, tmp_path):
    for count in (64, 640):
        write_records(record("random", seeds=range(count)), tmp_path / f"{count}.jsonl")

    def ratio():
        few = statistics.fmean(seconds(verify, tmp_path / "64.jsonl") for _ in range(10))
        return seconds(verify, tmp_path / "640.jsonl") / few

    assert verify(tmp_path / "640.jsonl").summary.verified == 640
    ratios = benchmark.pedantic(lambda: [ratio() for _ in range(3)], rounds=1)
    report(
        benchmark, "as the steps, which grow 10.7 times", f"{statistics.median(ratios):.1f} times"
    )
