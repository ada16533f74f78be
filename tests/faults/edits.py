"""Copies of the spec and the reference with some files changed, for mutants and changed specs."""

import shutil
from pathlib import Path

from flightspec.conformance.checks import Candidate

ROOT = Path(__file__).parents[2]


def locate(name):
    """`sector` is an engine module, `constants.toml` a spec file, and a path is itself."""
    if "/" in name:
        return name
    return f"spec/flight4d/{name}" if "." in name else f"reference/flight4d/{name}.py"


def read_source(path):
    return (ROOT / path).read_text(encoding="utf-8")


def copy_package(folder, texts):
    """A `flightspec` folder, which comes before the installed one on the import path."""
    for part in ("spec", "reference"):
        ignore = shutil.ignore_patterns("history", "worlds.json")
        shutil.copytree(ROOT / part, folder / "flightspec" / part, ignore=ignore)
    for path, text in texts.items():
        (folder / "flightspec" / path).write_text(text, encoding="utf-8")
        for stale in (folder / "flightspec" / path).parent.glob(f"__pycache__/{Path(path).stem}.*"):
            stale.unlink()
    return Candidate("flightspec.reference:Flight4DEnv", folder=folder)
