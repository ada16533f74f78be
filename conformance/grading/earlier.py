"""What an earlier run left in the output folder, which this one must not wipe out."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from flightspec.conformance.grading.results import Result, load_grades
from flightspec.spec import InputError


def classmates(out: Path, facts: dict[str, Any], regraded: str | None) -> list[Result]:
    """The rest of the class, when one submission is `regraded` into its folder.

    `facts` are this run's, as a gradebook states them.
    """
    gradebook = _gradebook(out)
    rows = gradebook.get("results", [])
    if len(rows) < 2:  # nothing, or a dry run
        return []
    held = f"{out} holds the grades of {len(rows)} submissions"
    if (gradebook["kind"], gradebook["spec"]["name"]) != (facts["kind"], facts["spec"]["name"]):
        raise InputError(f"{held} to another assignment, which would be lost. Name another --out.")
    if regraded is None:
        return []
    if any(gradebook.get(name) != fact for name, fact in facts.items()):
        terms = "another rubric, seeds, --path, sandbox or spec"
        raise InputError(f"{held} under {terms}. Give the same options, or another --out.")
    return [
        row for row in load_grades(out / "gradebook.json").results if row.submission != regraded
    ]


def _gradebook(out: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        match json.loads((out / "gradebook.json").read_bytes()):
            case {"kind": _, "spec": {"name": _}, "results": list()} as found:
                return dict(found)
    return {}
