"""Run the commands as a user does."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run(folder, module, *arguments):
    environ = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    environ["PYTHONPATH"] = os.pathsep.join(filter(None, [environ.get("PYTHONPATH"), str(ROOT)]))
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environ, capture_output=True, text=True)
    assert "flightspec/conformance" not in done.stderr, done.stderr
    return done.returncode, done.stdout + done.stderr


def flightspec(folder, *arguments):
    return run(folder, "flightspec.conformance.cli", *arguments)


def pytest_in(folder, *arguments):
    return run(folder, "pytest", "-p", "no:cacheprovider", *arguments)
