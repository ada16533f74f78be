"""Ingest of full-size months, each run in a fresh process so that its peak memory is its own."""

import subprocess
import sys
import time

import pytest

from flightspec.reference.routing.history.store import open_store
from tests.benchmarks.bts_month import write_month

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")

ROWS = 600_000
# VmHWM, unlike getrusage's figure, does not inherit the parent's peak.
INGEST = """
import pathlib, re, sys
from flightspec.conformance.cli import app
app(["history", "ingest", "--out", *sys.argv[1:]], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


@pytest.fixture(scope="module")
def months(tmp_path_factory):
    folder = tmp_path_factory.mktemp("months")
    return [write_month(folder / f"{month}.zip", month, ROWS) for month in range(1, 11)]


def measured_ingest(files, folder):
    """Seconds, imports included, and peak gigabytes."""
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-c", INGEST, folder, *files])
    seconds = time.perf_counter() - start
    assert open_store(folder).rows == ROWS * len(files)
    return seconds, int(printed.split()[-1]) * 1024 / 1e9


def test_ingest_one_month(benchmark, months, tmp_path):
    seconds, gigabytes = benchmark.pedantic(measured_ingest, (months[:1], tmp_path), rounds=1)
    benchmark.extra_info["target"] = "600,000 rows in 10 s and under 1.5 GB"
    benchmark.extra_info["measured"] = f"{seconds:.1f} s, {gigabytes:.2f} GB"


def test_ingest_ten_months(benchmark, months, tmp_path):
    one_seconds, one_gigabytes = measured_ingest(months[:1], tmp_path / "one")
    seconds, gigabytes = benchmark.pedantic(measured_ingest, (months, tmp_path / "ten"), rounds=1)
    benchmark.extra_info["target"] = "at most 11 times one month's time, in the same memory"
    benchmark.extra_info["measured"] = (
        f"{seconds / one_seconds:.1f} times ({seconds:.1f} s), "
        f"{gigabytes:.2f} GB against {one_gigabytes:.2f} GB"
    )
