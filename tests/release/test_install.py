"""Install into a new environment, and use it from a folder of the user's."""

import os
import shutil
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def run(*command, cwd):
    environ = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "PYTHONPATH"))}
    environ["PYTHONTZPATH"] = ""  # as on Windows, which has no time zones of its own
    done = subprocess.run(command, cwd=cwd, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, (command, done.stdout[-3000:], done.stderr[-3000:])
    return done.stdout


def wheel_on_the_oldest_libraries(folder, extras=()):
    source = folder / "source"
    for part in ("spec", "reference", "conformance", "examples/course"):
        shutil.copytree(ROOT / part, source / part)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    run(sys.executable, "-m", "build", "--wheel", cwd=source)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needs = [project["dependencies"], *(project["optional-dependencies"][name] for name in extras)]
    return [*source.glob("dist/*.whl"), *(need.replace(">=", "==") for need in chain(*needs))]


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of the project is not a git checkout")
    return [f"git+{ROOT.as_uri()}"]


def install(requirements, folder):
    """The new environment's folder of commands."""
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv" / "bin" / "pip", "install", "--quiet", *requirements, cwd=folder)
    return folder / "venv" / "bin"


@pytest.mark.parametrize("requirements", [wheel_on_the_oldest_libraries, git_url])
def test_every_job_works_with_no_extras(requirements, tmp_path):
    bin_folder, home = install(requirements(tmp_path), tmp_path), tmp_path / "home"
    shutil.copytree(ROOT / "examples" / "course", home)
    for name in ("spec", "reference", "conformance"):
        (home / f"{name}.py").write_text("raise SystemExit('the user\\'s own module was imported')")

    def flightspec(line):
        return run(bin_folder / "flightspec", *line.split(), cwd=home)

    output = run(bin_folder / "pytest", "conformance", "--impl", "envs.Flight4DEnv", cwd=home)
    assert "highest level reached: exact" in output
    assert "highest level reached: exact" in flightspec("check --spec routing --html check.html")
    flightspec("record --policy random --worlds 2 --out records.jsonl")
    assert "2 verified" in flightspec("verify records.jsonl")
    assert "40/64" in flightspec("compare nonstop lookahead --set deadline=475")
    flightspec("compare greedy --network crossroads --set deadline=23:00 --worlds 2")
    flightspec("record --policy idle --format csv --out idle.csv")
    flightspec("grade agents idle.csv --out grades")
    assert ",100,752," in (home / "grades" / "gradebook.csv").read_text(encoding="utf-8-sig")
    flightspec("grade envs envs --out env-grades")
    assert ",graded,100," in (home / "env-grades" / "gradebook.csv").read_text(encoding="utf-8")

    shutil.copytree(ROOT / "examples" / "corridor", tmp_path / "third")
    run(bin_folder / "pip", "install", "--quiet", tmp_path / "third", cwd=tmp_path)
    assert "highest level reached: exact" in flightspec("check --spec corridor")
    output = run(bin_folder / "pytest", "conformance", "--impl-spec", "corridor", cwd=home)
    assert "highest level reached: exact" in output
    flightspec("record --policy right --worlds 3 --out walks.jsonl")
    assert "5 verified" in flightspec("verify walks.jsonl records.jsonl")


def test_history_and_animation_work_on_the_oldest_libraries(tmp_path):
    bin_folder = install(
        wheel_on_the_oldest_libraries(tmp_path, ["history", "animation"]), tmp_path
    )
    sample = ROOT / "examples" / "history" / "make_sample.py"
    run(bin_folder / "python", sample, "month.csv", cwd=tmp_path)
    for line in (
        "history ingest month.csv --out history",
        "history network history --from DTW --to ROC --date 2019-01-22 --out day.json",
    ):
        output = run(bin_folder / "flightspec", *line.split(), cwd=tmp_path)
    assert "DTW to ROC" in output
    film = "import flightspec.reference as r; r.CollisionCourseSimulator(2, 0).animate('film.mp4')"
    run(bin_folder / "python", "-c", film, cwd=tmp_path)
    assert (tmp_path / "film.mp4").read_bytes()[4:8] == b"ftyp"
