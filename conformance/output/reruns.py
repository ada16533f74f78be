"""Save a failure's script, for the command that reruns it, and its reproducer."""

import hashlib
import re
from pathlib import Path

from flightspec.spec import InputError
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.files import read_file, write_file

FOLDER = Path(".flightspec")


def save_script(name: str, text: str, owner: object) -> str | None:
    """Save a script as `.flightspec/NAME.json` and return its path, or None if that fails.

    A script replaces only one of the same `owner`, which is whatever tells the implementations
    apart. Where another has the plain name, this one's name gains a digest of its owner.
    """
    digest = _digest(owner)
    text = f'{text.rstrip().removesuffix("}")}, "saved_for": "{digest}"}}\n'
    return _save(f"{name}.json", f"{name}-{digest}.json", text, digest, Kind.SCRIPT)


def save_reproducer(name: str, text: str, owner: object) -> str | None:
    """As `save_script`, under a name that pytest can import but does not collect by itself."""
    stem, digest = re.sub(r"\W", "_", f"reproduce_{name}"), _digest(owner)
    text = f"{text}# The id of what was checked, so that no other replaces this file: {digest}\n"
    return _save(f"{stem}.py", f"{stem}_{digest}.py", text, digest, Kind.REPRODUCER)


def _digest(owner: object) -> str:
    return hashlib.sha256(repr(owner).encode()).hexdigest()[:8]


def _save(plain_name: str, own_name: str, text: str, digest: str, kind: Kind) -> str | None:
    path, own = FOLDER / plain_name, FOLDER / own_name
    try:
        if own.exists() or (path.exists() and digest.encode() not in read_file(path)[-40:]):
            path = own
        protect((path, kind))
        write_file(path, text)
    except (InputError, OSError):  # a read-only folder costs the file, not the verdict
        return None
    return path.as_posix()
