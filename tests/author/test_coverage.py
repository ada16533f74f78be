"""coverage.py measures a candidate, though it runs in other processes."""

import json

import pytest

from tests.judge.commands import ROOT, run

TEST = """
from flightspec.conformance.testing import assert_conforms

def test_it():
    assert_conforms("mine:Miner", rules=["observation.in-space"], budget=2000)
"""


@pytest.mark.slow
def test_coverage_run_measures_the_candidates_code(tmp_path):
    (tmp_path / "mine.py").write_text((ROOT / "tests" / "author" / "envs.py").read_text())
    (tmp_path / "test_mine.py").write_text(TEST)
    code, said = run(tmp_path, "coverage", "run", "--source=mine", "-m", "pytest")
    assert code == 0, said
    run(tmp_path, "coverage", "combine", "--append")
    run(tmp_path, "coverage", "json")
    functions = json.loads((tmp_path / "coverage.json").read_text())["files"]["mine.py"][
        "functions"
    ]
    shares = {name: facts["summary"]["percent_covered"] for name, facts in functions.items()}
    assert (shares["Miner.step"], shares["FullCartOverflows.sell"]) == (100, 0)
