"""The second shard runs in a helper process, which changes nothing but the time taken."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from flightspec.conformance.checks import check
from flightspec.conformance.core.background import ProcessLost, ProcessPool, count_cores
from tests.judge.commands import ROOT


def test_a_process_serves_call_after_call_and_its_errors_are_raised_here():
    with ProcessPool(1) as pool:
        pid = pool.submit(os.getpid).result()
        with pytest.raises(ValueError, match="seven"):
            pool.submit(int, "seven").result()
        assert pool.submit(os.getpid).result() == pid != os.getpid()


def test_a_process_that_dies_costs_only_its_own_call():
    with ProcessPool(1) as pool:
        lost, later = pool.submit(os._exit, 3), pool.submit(int, "7")
        with pytest.raises(ProcessLost, match="status 3"):
            lost.result()
        assert later.result() == 7


WITH_AND_WITHOUT_A_THREAD = """
import sys, threading
from flightspec.conformance.core.background import ProcessPool

print("said once", end=" ")
sys.inherited = True
for _ in range(2):
    code = "print('unheard', flush=True) or hasattr(__import__('sys'), 'inherited')"
    with ProcessPool(1) as pool:
        print(pool.submit(eval, code).result(), end=" ")
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_only_a_caller_without_threads_is_forked():
    command = [sys.executable, "-c", WITH_AND_WITHOUT_A_THREAD]
    environ = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    assert subprocess.check_output(command, env=environ, text=True) == "said once True False "


def test_an_abandoned_call_takes_its_children_with_it():
    before = set(psutil.Process().children(recursive=True))
    with ProcessPool(1) as pool:
        pool.submit(subprocess.run, [sys.executable, "-c", "import time; time.sleep(600)"])
        while len(started := set(psutil.Process().children(recursive=True)) - before) < 2:
            time.sleep(0.05)
    assert still_running(started) == []


@pytest.mark.skipif(count_cores() < 2, reason="one core runs the shards in turn")
def test_killing_the_judge_ends_the_helper_and_both_candidates():
    command = [
        sys.executable,
        "-m",
        "flightspec.conformance.cli",
        "check",
        "tests.judge.broken.Hangs",
    ]
    with psutil.Popen([*command, "--timeout", "600"], cwd=ROOT) as judge:
        while not any(child.children() for child in judge.children()):
            time.sleep(0.05)
        family = judge.children(recursive=True)
        judge.kill()
    try:
        assert still_running(family) == []
    finally:
        for process in still_running(family, seconds=0):
            process.kill()


def still_running(processes, seconds=20):
    deadline = time.monotonic() + seconds
    while (alive := list(filter(is_running, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_one_core_gives_the_same_verdicts():
    """Counts differ a little between any two runs, since a few resets have no seed at all."""
    name = f"{ROOT}/examples/late_pulse.py:Flight4DEnv"
    both, one = (check(name, seeded_only=True, side_by_side=way) for way in (True, False))
    assert both.failures
    assert both.steps == one.steps
    for ours, theirs in zip(both.verdicts, one.verdicts, strict=True):
        assert ours.to_json() | {"count": 0} == theirs.to_json() | {"count": 0}
