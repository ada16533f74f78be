"""Environments that are checked in one folder each keep their own saved script."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from flightspec.conformance.core.candidates.candidate import shell_line
from flightspec.conformance.core.script import Make, Reset, script_text
from flightspec.conformance.output.reruns import save_script


def saved(owner, seed):
    return save_script("rule", script_text([Make("env"), Reset("env", seed)], "routing"), owner)


def seed_in(path):
    return json.loads(Path(path).read_text())["calls"][1]["seed"]


def test_a_script_replaces_only_its_own_environments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = saved("a.py:Env", 1), saved("b.py:Env", 2)
    assert first == ".flightspec/rule.json"
    assert (seed_in(first), seed_in(second)) == (1, 2)
    assert (saved("b.py:Env", 4), saved("a.py:Env", 3)) == (second, first)
    assert (seed_in(first), seed_in(second)) == (3, 4)


def test_a_folder_that_cannot_be_written_costs_only_the_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(".flightspec").touch()
    assert saved("a.py:Env", 1) is None


def test_a_rerun_line_on_windows_protects_what_powershell_would_read(monkeypatch):
    monkeypatch.setattr("flightspec.conformance.core.candidates.candidate.WINDOWS", True)
    words = ["check", r"a\env.py:Env", "--set", "size=(1,3)", "name='a'", "a b", "x;y\\"]
    quoted = r"""check a\env.py:Env --set "size=(1,3)" "name='a'" "a b" "x;y\\" """
    assert shell_line(words) == quoted.strip()


@pytest.mark.slow
def test_a_script_is_judged_up_to_the_level_that_it_names(tmp_path):
    (path := tmp_path / "script.json").write_text(
        script_text([Make("env"), Reset("env", 1)], "flight4d", level="documented")
    )
    course = ["envs:Flight4DEnv", "--path", str(Path(__file__).parents[2] / "examples" / "course")]
    command = [
        sys.executable,
        "-m",
        "flightspec.conformance.cli",
        "check",
        *course,
        "--script",
        path,
    ]
    for more, judges_exact in (([], False), (["--level", "exact"], True)):
        subprocess.run([*command, *more, "--json", tmp_path / "r.json"], check=True)
        rules = json.loads((tmp_path / "r.json").read_text())["rules"]
        judged = {rule["level"] for rule in rules if rule["status"] != "skipped"}
        assert judged == {"interface", "documented", *["exact"] * judges_exact}
