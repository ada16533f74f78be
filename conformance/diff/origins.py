"""Which code each side of a diff has loaded, so that nothing is compared with itself by mistake."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flightspec.conformance.core.script import Get, Make, Script
from flightspec.conformance.core.session import Session
from flightspec.spec import InputError


class Origin(NamedTuple):
    file: str
    """The one that best stands for the side."""
    version: str | None
    files: list[str]
    """Those of all the modules that it has imported."""

    def __str__(self) -> str:
        file = Path(self.file)
        shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        return f"{shown}, version {self.version}" if self.version else str(shown)


def origins_of(sessions: Sequence[Session]) -> list[str]:
    """Each side's file and version, in words. A program's is empty.

    Raises `InputError` if the folders that were given to one side change nothing.
    """
    sides = [session.client.candidate for session in sessions]
    origins = [_origin(session) for session in sessions]
    for side, origin in zip(sides, origins, strict=True):
        folders = [Path(folder).resolve() for folder in side.path]
        if side.path_first and origin and not any(map(Path(origin.file).is_relative_to, folders)):
            raise InputError(
                f"Nothing of {side.name} is in {side.path[0]}: it was imported from {origin}. "
                "Give the folder that holds the package or module."
            )
    calls = {(side.name, side.python, repr(side.arguments)) for side in sides}
    if len(calls) < len(sides) and any(side.path_first for side in sides):
        first, second = origins
        if first and second and first.files == second.files:
            raise InputError(
                f"Both sides were imported from {first}, so {sides[0].name} would be compared "
                "with itself. Give one side the folder of the other release."
            )
    return [str(origin or "") for origin in origins]


def _origin(session: Session) -> Origin | None:
    side = session.client.candidate
    own = [str(Path(folder).resolve()) for folder in side.path] if side.path_first else []
    script: Script = [Make("env"), Get("env", "origin", [own])]
    trace = replace(session, probes_batches=True).run(script, judged=False)
    return next((Origin(*event.value) for event in trace.probes("origin") if event.value), None)
