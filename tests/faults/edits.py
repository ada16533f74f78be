"""Broken Flight4D implementations: copies of the spec and the reference with a few lines changed.

Each table in `flight4d/*.toml` is one fault. It names the rule that the report must lead with, and
has edits (a file, its text, and the wrong text), or `methods` to add to the environment, or both.
"""

import shutil
import textwrap
import tomllib
from pathlib import Path

from flightspec.conformance.candidates import Candidate

ROOT = Path(__file__).parents[2]
FAULTS = {
    name: fault
    for path in sorted(Path(__file__).with_name("flight4d").glob("*.toml"))
    for name, fault in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


def locate(name):
    """`sector` is an engine module, `constants.toml` a spec file, and a path is itself."""
    if "/" in name:
        return name
    return f"spec/flight4d/{name}" if "." in name else f"reference/flight4d/{name}.py"


def changed_files(fault):
    """The new text of each file that a fault changes. An edit must find exactly one place."""
    texts = {}
    for edit in fault.get("edit", ()):
        path = locate(edit["file"])
        text = texts.get(path) or read_source(path)
        assert text.count(edit["old"]) == 1, edit
        texts[path] = text.replace(edit["old"], edit["new"])
    if "methods" in fault:
        env = locate("env")
        texts[env] = texts.get(env, read_source(env)) + textwrap.indent(fault["methods"], "    ")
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
