"""Install flightspec into a new environment, and use it from a folder of the user's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.grading.handing_in import sandbox_mode

ROOT = Path(__file__).parents[2]
_UNSET = ("PYTEST_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")


def run(*command, cwd):
    environ = {k: v for k, v in os.environ.items() if not k.startswith(_UNSET)}
    environ["PYTHONTZPATH"] = ""  # as on Windows, which has no time zones of its own
    done = subprocess.run(command, cwd=cwd, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, (command, done.stdout[-3000:], done.stderr[-3000:])
    return done.stdout


class Installation:
    """A virtual environment under `folder`, and a user's folder beside it."""

    def __init__(self, folder, *requirements):
        self.folder, self.bin, self.home = folder, folder / "venv" / "bin", folder / "home"
        run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=folder)
        self.add(*requirements)
        shutil.copytree(ROOT / "examples" / "course", self.home)
        for name in ("spec", "reference", "conformance"):
            (self.home / f"{name}.py").write_text("raise SystemExit('the user\\'s was imported')")

    def add(self, *requirements):
        """Install these too. Python compiles only the few files that are then imported."""
        pip = [sys.executable, "-m", "pip", "--python", self.bin / "python"]
        run(*pip, "install", "--quiet", "--no-compile", *requirements, cwd=self.folder)

    def run(self, program, *words):
        return run(self.bin / program, *words, cwd=self.home)

    def flightspec(self, line):
        return self.run("flightspec", *line.split())


def do_every_job_that_needs_no_extra(installed):
    flightspec, home = installed.flightspec, installed.home
    output = installed.run("pytest", "conformance", "--impl", "envs.Flight4DEnv")
    assert "and reaches level exact" in output
    assert "and reaches level exact" in flightspec("check --spec routing --html check.html")
    flightspec("record --policy random --worlds 2 --out records.jsonl")
    assert "2 of 2 records verified" in flightspec("verify records.jsonl")
    assert "40/64" in flightspec("compare nonstop lookahead --set deadline=475")
    flightspec("compare greedy --network crossroads --set deadline=23:00 --worlds 2")
    flightspec("record --policy idle --format csv --out idle.csv")
    flightspec("grade agents idle.csv --out grades --sandbox off")
    assert ",100,752," in (home / "grades" / "gradebook.csv").read_text(encoding="utf-8-sig")
    flightspec(f"grade envs envs --out env-grades --sandbox {sandbox_mode()}")
    assert ",graded,100," in (home / "env-grades" / "gradebook.csv").read_text(encoding="utf-8")


def use_a_third_partys_plugin(installed):
    flightspec = installed.flightspec
    installed.add(shutil.copytree(ROOT / "examples" / "corridor", installed.folder / "third"))
    assert "and reaches level exact" in flightspec("check --spec corridor")
    output = installed.run("pytest", "conformance", "--impl-spec", "corridor")
    assert "and reaches level exact" in output
    assert "seed 42" in flightspec("distances --worlds 1")
    flightspec("record --policy right --worlds 3 --out walks.jsonl")
    assert "5 of 5 records verified" in flightspec("verify walks.jsonl records.jsonl")
