"""Whole registries in one run. On two cores, Gymnasium's takes minutes and MiniGrid's many more."""

import json
from collections import Counter

import pytest

from tests.benchmarks.test_checking import children_cpu_seconds, command, report

PATTERNS = {"MiniGrid": "minigrid:MiniGrid-*", "Gymnasium": "gymnasium:*"}


@pytest.mark.parametrize("package", PATTERNS)
def test_a_default_check_of_every_environment(benchmark, tmp_path, package):
    before = children_cpu_seconds()
    words = ("flightspec", "check", PATTERNS[package], "--json", "all.json")
    benchmark.pedantic(command, words, {"cwd": tmp_path})
    rows = json.loads((tmp_path / "all.json").read_text())["environments"]
    assert not [row["impl"] for row in rows if "flightspec itself" in (row["problem"] or "")]
    statuses = dict(Counter(row["status"] for row in rows))
    seconds, cpu = benchmark.stats["median"], children_cpu_seconds() - before
    report(benchmark, "none", f"{seconds:.0f} s ({cpu:.0f} s of CPU) for {statuses}")
    benchmark.extra_info["failed"] = {
        row["impl"]: row["report"]["failures"] for row in rows if row["status"] == "failed"
    }
