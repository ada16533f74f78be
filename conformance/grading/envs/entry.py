"""Find the class to grade among a student's files, without running any of them."""

import re
from dataclasses import dataclass
from pathlib import Path

from flightspec.conformance.core.candidates.names import parse_code_name
from flightspec.conformance.grading.submissions import files_in, list_entries
from flightspec.spec import InputError
from flightspec.spec.support.files import decode

MAX_SOURCE_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Location:
    target: str
    folder: Path
    path: tuple[Path, ...] = ()
    note: str = ""
    """How it differs from what the rubric asks for."""


def locate(files: Path, entry_point: str) -> Location:
    module, name = parse_code_name(entry_point)
    sources = files_in(files, ".py")
    for source in sources:
        if folder := _folder_for(module, source, files):
            return Location(entry_point, folder)
    source, found = _search(sources, name, files)
    relative = source.relative_to(files)
    note = ""
    if found != name or (module and len(sources) > 1):
        note = f"There is no {entry_point}, so {found} in {relative.as_posix()} was graded."
    folders = [files / parent for parent in reversed(relative.parents)]
    top = next((f for f in folders if len(list_entries(f)) > 1), source.parent)
    return Location(
        f"{source.relative_to(top).as_posix()}:{found}", top, tuple(folders[::-1]), note
    )


def _module_files(module: str) -> list[Path]:
    if module.endswith(".py"):
        return [Path(module)]
    package = Path(*module.split("."))
    return [Path(f"{package}.py"), package / "__init__.py"] if module else []


def _folder_for(module: str, source: Path, files: Path) -> Path | None:
    """The folder from which `source` is that module."""
    for wanted in _module_files(module):
        if source.relative_to(files).parts[-len(wanted.parts) :] == wanted.parts:
            return source.parents[len(wanted.parts) - 1]
    return None


def _search(sources: list[Path], name: str, files: Path) -> tuple[Path, str]:
    """The class of that name; failing that, the only one that resets and steps, or extends it."""
    found = [(source, name) for source in sources if _defines(source, name)]
    found = found or [(source, kind) for source in sources for kind in _environments(source)]
    found = found or [(source, kind) for source in sources for kind in _subclasses(source, name)]
    if not found and len(sources) == 1:
        return sources[0], name  # importing it will say what it lacks
    if not found:
        raise InputError(f"No Python file here defines {name}.")

    def distance(source: Path) -> tuple[bool, int]:
        parts = source.relative_to(files).parts
        return any(re.match(r"tests?(_|\.|$)", part) for part in parts), len(parts)

    nearest = min(distance(source) for source, _ in found)
    best = [(source, kind) for source, kind in found if distance(source) == nearest]
    if len(best) > 1:
        listed = " and ".join(
            f"{kind} in {s.relative_to(files).as_posix()}" for s, kind in best[:5]
        )
        raise InputError(f"There is {listed}. Hand in one class called {name}.")
    return best[0]


def _text(source: Path) -> str:
    with source.open("rb") as file:
        return decode(file.read(MAX_SOURCE_BYTES))


def _defines(source: Path, name: str) -> bool:
    name = re.escape(name)
    return bool(re.search(rf"^(?:(?:class|def) +{name}\b|{name} *=)", _text(source), re.MULTILINE))


def _environments(source: Path) -> list[str]:
    _, *pieces = re.split(r"^class +(\w+)", _text(source), flags=re.MULTILINE)
    classes = zip(pieces[::2], pieces[1::2], strict=True)
    return [name for name, body in classes if "def reset(" in body and "def step(" in body]


def _subclasses(source: Path, name: str) -> list[str]:
    return re.findall(rf"^class +(\w+)\([^)\n]*\b{re.escape(name)}\b", _text(source), re.MULTILINE)


def is_one_project(folder: Path, entry_point: str) -> bool:
    """One student's files, rather than a class's: one implementation, which uses the rest."""
    module, name = parse_code_name(entry_point)
    entries = list_entries(folder)
    if any(entry.suffix.lower() == ".zip" for entry in entries):
        return False
    holders = []
    for entry in entries:
        inside = files_in(entry, ".py") if entry.is_dir() else [entry]
        sources = [s for s in inside if s.suffix == ".py" and s.is_file()]
        if source := next((s for s in sources if _defines(s, name)), None):
            holders.append((entry, source))
        if len(holders) > 1:
            return False
    if any((folder / path).is_file() for path in (Path("__init__.py"), *_module_files(module))):
        return True
    for holder, source in holders:
        imported = re.findall(r"^(?:from|import) +\.?(\w+)", _text(source), re.MULTILINE)
        return any(entry.stem in imported for entry in entries if entry != holder)
    return False
