import subprocess
import sys
import time

import pytest

from flightspec.conformance.comparison import compare
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.records import record, verify, write_records
from flightspec.reference.flight4d import Flight4DEnv

# VmHWM, unlike getrusage's figure, does not inherit the parent's peak.
PEAK = """
import pathlib, re
from flightspec.conformance.cli import main
try:
    main()
finally:
    print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def step_through(records):
    began, env = time.perf_counter(), Flight4DEnv()
    for one in records:
        env.reset(seed=one["start"]["seed"])
        for action in actions_of(one):
            env.step(action)
    return time.perf_counter() - began


def test_verifying_flight4d_records(benchmark, tmp_path):
    records = list(record("random", spec="flight4d"))
    write_records(records, tmp_path / "a.jsonl.gz")
    result = benchmark.pedantic(verify, [tmp_path / "a.jsonl.gz"], rounds=5)
    assert result.summary.verified == 64
    benchmark.extra_info["target"] = "at most 5 times stepping the reference"
    if benchmark.stats:
        stepping = min(step_through(records) for _ in range(5))
        benchmark.extra_info["measured"] = f"{benchmark.stats['min'] / stepping:.1f} times"


def test_comparing_4_routing_policies_on_64_worlds(benchmark):
    result = benchmark.pedantic(compare, kwargs={"spec": "routing"}, rounds=10, warmup_rounds=1)
    assert [run.means["on_time"] * 64 for run in result.runs] == [55, 0, 55, 16]
    benchmark.extra_info["target"] = "under 0.2 s"
    if benchmark.stats:
        benchmark.extra_info["measured"] = f"{benchmark.stats['median']:.3f} s"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in Linux's units")
def test_memory_from_1000_records_to_10000(benchmark, tmp_path):
    def peak_mib(count):
        command = [sys.executable, "-c", PEAK, "verify", f"{count}.jsonl", "--json", "report.json"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert f"{count:,} verified" in done.stdout
        return int(done.stdout.split()[-1]) / 1024

    for count in (1000, 10_000):
        write_records(record("lookahead", range(count)), tmp_path / f"{count}.jsonl")
    few, many = peak_mib(1000), benchmark.pedantic(peak_mib, [10_000], rounds=1)
    benchmark.extra_info |= {"target": "flat", "measured": f"{few:.0f} MiB, then {many:.0f} MiB"}
