"""Runs in a confined worker before the candidate loads. It imports nothing from flightspec."""

import contextlib
import os
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

MAX_FILE_BYTES = 2**30


class OnlyOwnCopy:
    """An import finder for which flightspec exists only among the candidate's own files."""

    def __init__(self, home: str) -> None:
        self.home = home

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] != "flightspec":
            return None
        own = [folder for folder in path or sys.path if Path(folder).is_relative_to(self.home)]
        if found := PathFinder.find_spec(name, own):
            return found
        raise ModuleNotFoundError("flightspec is hidden from submissions")


def confine(home: str, memory: int, hide_flightspec: bool, user: tuple[int, int] | None) -> None:
    for folder in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)):
        site.addsitedir(folder)  # the user's own packages may have .pth files
    if hide_flightspec:
        sys.meta_path.insert(0, OnlyOwnCopy(home))
    if sys.platform != "win32":
        import resource

        # The judge measures the memory really in use. This cap only stops a sudden, huge request,
        # and is loose because libraries reserve far more than they touch.
        caps = {resource.RLIMIT_DATA: 2 * memory + 2**31, resource.RLIMIT_FSIZE: MAX_FILE_BYTES}
        for kind, cap in caps.items():
            with contextlib.suppress(ValueError):  # the system's own cap is lower already
                resource.setrlimit(kind, (cap, cap))
        if user:
            os.setgroups([])
            os.setgid(user[1])
            os.setuid(user[0])
