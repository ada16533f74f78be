"""A copy of the spec and the reference with a few lines changed, to be judged as a candidate."""

import shutil
from pathlib import Path

from flightspec.conformance.candidates import Candidate

ROOT = Path(__file__).parents[2]


def locate(name):
    """`sector` is an engine module, and `constants.toml` a spec file."""
    return f"spec/flight4d/{name}" if "." in name else f"reference/flight4d/{name}.py"


def apply(edits, read):
    """The new text of each file edited. An edit must find exactly one place."""
    texts = {}
    for name, old, new in edits:
        text = texts.get(locate(name)) or read(locate(name))
        assert text.count(old) == 1, f"{name} has {old!r} {text.count(old)} times"
        texts[locate(name)] = text.replace(old, new)
    return texts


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


def edited(folder, edits):
    return copy_package(folder, apply(edits, read_source))
