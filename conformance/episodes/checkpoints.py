"""Find Stable-Baselines3 checkpoints and their statistics, without unpickling anything."""

import os
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path

from flightspec.spec.support.files import read_head

PARTS = ("data", "policy.pth")
_PICKLES = (".pkl", ".pickle", "")
_HEAD_BYTES = 2**16
_NOISE = re.compile(r"vec[\W_]?norm(ali[sz](ed?|ation))?|stats|[\W_]")


def names_in_zip(path: Path) -> list[str]:
    """Empty, if it cannot be read as a zip."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return []


def is_checkpoint(path: Path) -> bool:
    """Whether `path` is a zip that a model's `save` wrote."""
    return set(PARTS) <= set(names_in_zip(path))


def is_unzipped_checkpoint(folder: Path) -> bool:
    return all((folder / part).is_file() for part in PARTS)


def is_statistics(path: Path) -> bool:
    """Whether `path` is a pickle of a `VecNormalize`, whatever it is called."""
    if path.suffix.lower() not in _PICKLES or not (path.is_file() and os.access(path, os.R_OK)):
        return False
    head = read_head(path, _HEAD_BYTES)
    return head.startswith(b"\x80") and (b"VecNormalize" in head or b"obs_rms" in head)


def statistics_for(checkpoint: Path, files: Iterable[Path]) -> list[Path]:
    """The likeliest statistics of `checkpoint` among `files`. Several are equally likely.

    A name that matches counts first, as `ppo_vecnormalize_500_steps.pkl` does `ppo_500_steps.zip`.
    Then comes a file in the same folder. One that is named for another checkpoint is passed over.
    """
    own = _bare(checkpoint)
    others = {_bare(path) for path in checkpoint.parent.glob("*.zip")} - {own, ""}
    found = [path for path in files if _bare(path) not in others and is_statistics(path)]

    def distance(path: Path) -> tuple[bool, bool]:
        return _bare(path) != own, path.parent != checkpoint.parent

    nearest = min(map(distance, found), default=None)
    return sorted(path for path in found if distance(path) == nearest)


def _bare(path: Path) -> str:
    return _NOISE.sub("", path.stem.lower())
