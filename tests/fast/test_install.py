"""The engine in other processes: without its extras, on a changed spec, and read-only."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flightspec.reference import Flight4DVectorEnv

ROOT = Path(__file__).parents[2]
COMPARE = """
from tests.fast.pairs import Pair
from flightspec.reference.fast import kernel
pair = Pair(16)
pair.reset(seed=0)
pair.play(60)
print(pair.sync.get_attr("DT")[0], "cached" if kernel.run.stats.cache_hits else "compiled")
"""


def python(program, folder, **environ):
    inherited = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=folder,
        env=inherited | {"PYTHONPATH": str(ROOT)} | environ,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def package(tmp_path):
    """A copy of the package with its cache, which comes first on the import path."""
    Flight4DVectorEnv()
    for part in ("spec", "reference"):
        shutil.copytree(ROOT / part, tmp_path / "flightspec" / part)
    return tmp_path / "flightspec"


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(encoding="utf-8"))
    assert count, pattern
    path.write_text(text, encoding="utf-8")


def test_without_the_extras(tmp_path):
    program = """
import sys
from flightspec.reference import *
assert not {"numba", "torch", "stable_baselines3"} & set(sys.modules)
sys.modules["numba"] = sys.modules["stable_baselines3"] = None
for statement in ("Flight4DVectorEnv(2)", "from flightspec.reference import Flight4DVecEnv"):
    try:
        exec(statement)
    except ImportError as error:
        print(error)
"""
    engine, vec_env = python(program, tmp_path).stdout.splitlines()
    assert engine.endswith('pip install ".[fast]"')
    assert vec_env.endswith('pip install ".[fast,sb3]"')


@pytest.mark.slow
def test_the_cache_does_not_outlive_the_spec(package):
    """Every constant and formula changes at once, and the engine still equals the reference."""
    python(COMPARE, package.parent)
    assert python(COMPARE, package.parent).stdout == "2 cached\n"

    def changed(match):
        name, value = match[1], float(match[2])
        guards = {"PARALLEL": 0.1, "FORMATION": 900.0, "SLOT_SLACK": 0.5, "MAX_SHIFT": 9}
        new = value * 1.05 if "." in match[2] else int(value) * 3 // 2
        return f"{name} = {{ value = {guards.get(name, new)}"

    spec = package / "spec" / "flight4d"
    edit(spec / "constants.toml", r"(?m)^(\w+) = { value = ([^,]+)", changed)
    edit(spec / "formulas.toml", r'(?m)^expression = "(.*[*/].*)"', r'expression = "\1 + 1"')
    assert python(COMPARE, package.parent).stdout == "3 compiled\n"


@pytest.mark.slow
def test_the_name_of_the_cache_follows_each_file_that_is_compiled_in(package):
    program = "from flightspec.reference.fast import kernel; print(kernel.run.py_func.__qualname__)"
    names = [python(program, package.parent).stdout]
    for path, old, new in [
        ("spec/flight4d/constants.toml", "value = 100.0", "value = 101.0"),
        ("spec/flight4d/formulas.toml", "d_alt_exit / 2", "d_alt_exit / 3"),
        ("spec/flight4d/clearances.toml", "change = -2", "change = -3"),
        ("spec/flight4d/spaces.toml", "low = -1.0", "low = -2.0"),
        ("reference/fast/geometry.py", "<= radius", "< radius"),
    ]:
        edit(package / path, old, new)
        names.append(python(program, package.parent).stdout)
    assert len(set(names)) == 6


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache as Linux does")
def test_a_read_only_install(package, tmp_path):
    """A file in a folder's place stops every user, root included, from writing there."""
    beside_the_source = package / "reference" / "fast" / "__pycache__"
    shutil.rmtree(beside_the_source, ignore_errors=True)
    beside_the_source.touch()

    program = "from flightspec.reference.fast import kernel; print(kernel.run.stats.cache_path)"
    done = python(program, tmp_path, XDG_CACHE_HOME=str(tmp_path / "home"))
    assert done.stdout.startswith(str(tmp_path / "home"))

    done = python(COMPARE, tmp_path, XDG_CACHE_HOME=str(beside_the_source))
    assert done.stdout == "2 compiled\n"
    assert done.stderr.count("Set NUMBA_CACHE_DIR") == 1
