"""Build the zip that an instructor uploads to Gradescope."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flightspec.conformance.core.archives import zip_files
from flightspec.conformance.core.candidates.confined import Confinement, Sandbox
from flightspec.conformance.grading.agents.assignment import Agents
from flightspec.conformance.grading.envs.assignment import Environments
from flightspec.conformance.grading.hiding import pack_course
from flightspec.conformance.grading.wheel import build_wheel
from flightspec.conformance.grading.workspace import Assignment
from flightspec.spec import InputError
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.files import read_file, write_file

HERE = Path(__file__).parent
# Gradescope allows 768 MB and 10 minutes by default, and a time-out is tried twice.
LIMITS = Confinement(total_seconds=240, memory_mib=512)


def make_assignment(
    kind: str,
    files: Mapping[str, Path],
    published: bool = False,
    terms: Mapping[str, Any] | None = None,
) -> Assignment:
    """`files` may have a rubric, a salt, seeds, points and settings. `terms` are for agents."""
    if kind == "agents" and "rubric" not in files:
        return Agents.for_autograder(files, published, terms or {})
    if kind == "envs" and files.keys() <= {"rubric", "salt"} and not (published or terms):
        return Environments(files.get("rubric"), files.get("salt"))
    raise InputError(
        "Ask for `envs`, which may take --rubric, "
        "or `agents`, which may take --seeds, --published, --spec, --points, --baseline and "
        "settings."
    )


def build_autograder(
    kind: str,
    out: Path,
    files: Mapping[str, Path],
    path: Sequence[Path] = (),
    limits: Confinement = LIMITS,
    published: bool = False,
    sb3: bool = False,
    terms: Mapping[str, Any] | None = None,
    force: bool = False,
    baselines: Mapping[str, str] | None = None,
    sandbox: Sandbox = "auto",
) -> Assignment:
    """Write the zip, and return the assignment. Baselines are played now, and travel as figures."""
    terms = dict(terms or {})
    here = {"baselines": baselines, "path": path, "sandbox": sandbox} if baselines else {}
    assignment = make_assignment(kind, files, published, terms | here)  # a mistake shows now
    if isinstance(assignment, Agents) and baselines:
        terms["played"] = [asdict(result) for result in assignment.own_baselines]
    private = {out.resolve(), *(file.resolve() for file in files.values())}
    private |= {*map(Path, assignment.private_files)}
    solution = assignment.solution if isinstance(assignment, Environments) else None
    if out.suffix.lower() != ".zip":
        raise InputError(f"--out must name a .zip file, not {out}.")
    protect((out, Kind.AUTOGRADER), inputs=files.values(), force=force)
    wheel_name, wheel = build_wheel()
    course = {f"course-{n}.zip": pack_course(folder, private) for n, folder in enumerate(path)}
    numbers = ("call_seconds", "total_seconds", "memory_mib")
    settings = {"version": 1, "kind": kind, "files": list(files), "course": list(course)}
    settings |= {"published": published, "limits": {n: getattr(limits, n) for n in numbers}}
    settings |= {"terms": terms} if terms else {}
    requirements = f"./{wheel_name}[sb3]\n" if sb3 else f"./{wheel_name}\n"
    contents = {
        **(solution.read_files() if solution else {}),
        # As text, so that a checkout with Windows line ends still gives scripts that run.
        "setup.sh": (HERE / "setup.sh").read_text(encoding="utf-8").encode(),
        "run_autograder": (HERE / "run_autograder.sh").read_text(encoding="utf-8").encode(),
        "autograder.json": json.dumps(settings, indent=2).encode(),
        "requirements.txt": requirements.encode(),
        wheel_name: wheel,
        **{name: read_file(file) for name, file in files.items()},
        **course,
    }
    write_file(out, zip_files(contents))
    return assignment
