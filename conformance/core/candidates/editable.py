"""Where the code of packages installed with `pip install -e` lies, for the sandbox to show it."""

import importlib.metadata
import importlib.util
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path


@cache
def editable_packages() -> tuple[Path, ...]:
    """The packages and modules alone: the rest of a project's folder may hold anything."""
    places = {
        place
        for distribution in importlib.metadata.distributions()
        if _is_editable(distribution) and distribution.name != "flightspec"
        for name in _top_level_names(distribution)
        for place in _places(name)
    }
    return tuple(sorted(places))


def _is_editable(distribution: importlib.metadata.Distribution) -> bool:
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    return bool(origin.get("dir_info", {}).get("editable"))


def _top_level_names(distribution: importlib.metadata.Distribution) -> set[str]:
    """setuptools lists them. Other builders add a folder to the path, or use the project's name."""
    if listed := distribution.read_text("top_level.txt"):
        return set(listed.split())
    names = {distribution.name.replace("-", "_"), distribution.name.replace("-", "_").lower()}
    for file in distribution.files or ():
        for line in file.read_text().splitlines() if file.suffix == ".pth" else ():
            if Path(line).is_absolute():
                names |= {path.parent.name for path in Path(line).glob("*/__init__.py")}
    return names - {"tests"}


def _places(name: str) -> Iterator[Path]:
    found = importlib.util.find_spec(name) if name.isidentifier() else None
    if found is None or name == "flightspec":
        return
    for place in map(Path, found.submodule_search_locations or filter(None, [found.origin])):
        if place.is_absolute():
            yield place
            if any(part.startswith("__editable__.") for part in place.parts):  # a tree of links
                yield from (link.resolve() for link in (place, *place.rglob("*")) if link.is_file())
