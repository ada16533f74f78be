"""Find the class to grade among a student's files, without running any of them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from flightspec.conformance.core.archives import files_in
from flightspec.conformance.core.candidates.candidate import parse_code_name
from flightspec.conformance.grading.notebooks import Notebook
from flightspec.conformance.grading.submissions import list_entries
from flightspec.spec import InputError
from flightspec.spec.support.files import decode

MAX_SOURCE_BYTES = 4 * 2**20
UNOPENED = (".zip", ".ipynb")
IF_A_CLASS = "If this is several students' work, grade it alone, with --class."


class SeveralClasses(InputError):
    """A submission defines the class in two equally good places."""


@dataclass(frozen=True)
class Location:
    target: str
    folder: Path
    path: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """How it differs from what the rubric asks for, and which other files define the class."""
    defined: bool = True
    """False if no file seems to define the class, so that only importing will tell."""


def locate(
    files: Path, entry_point: str, notebooks: Mapping[Path, Notebook] | None = None
) -> Location:
    """Find the class under `files`, or raise `InputError` if there is none, or two equal choices.

    A module that was made of one of the `notebooks` gives way to a script that is as near the top.
    """
    module, name = parse_code_name(entry_point)
    sources = files_in(files, ".py")
    made_of = {source: notebook.path for source, notebook in (notebooks or {}).items()}

    def shown(source: Path) -> str:
        return made_of.get(source, source).relative_to(files).as_posix()

    def distance(source: Path) -> tuple[bool, int, bool]:
        relative = source.relative_to(files)
        return _is_test(relative), len(relative.parts), source in made_of

    named = [(source, name) for source in sources if _folder_for(module, source, files)]
    found = named or _search(sources, name)
    if not found and len(sources) != 1:
        raise InputError(f"No Python file here defines {name}.")
    (source, kind), *others = sorted(found or [(sources[0], name)], key=lambda f: distance(f[0]))
    if equals := [other for other in others if distance(other[0]) == distance(source)]:
        listed = " and ".join(f"{k} in {shown(s)}" for s, k in [(source, kind), *equals[:4]])
        raise SeveralClasses(f"There is {listed}. Hand in one class called {name}.")

    notes = []
    if folder := _folder_for(module, source, files):
        target, path = entry_point, []
    else:
        path = [files / parent for parent in source.relative_to(files).parents]
        folder = next((f for f in reversed(path) if len(list_entries(f)) > 1), source.parent)
        target = f"{source.relative_to(folder).as_posix()}:{kind}"
        if kind != name or (module and len(sources) > 1):
            notes.append(f"There is no {entry_point}, so {kind} in {shown(source)} was graded.")
    if passed_over := [shown(s) for s, _ in others if not _is_test(s.relative_to(files))]:
        graded = f"{shown(source)}:{kind}" if source in made_of else target
        notes.append(f"{graded} was graded, and not the class in {', '.join(passed_over[:5])}.")
    return Location(target, folder, tuple(path), tuple(notes), bool(found))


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


def _search(sources: list[Path], name: str) -> list[tuple[Path, str]]:
    """The classes of that name; failing that, those that reset and step, or that extend it."""
    found = [(source, name) for source in sources if _defines(source, name)]
    found = found or [(source, kind) for source in sources for kind in _environments(source)]
    found = found or [(source, kind) for source in sources for kind in _subclasses(source, name)]
    return list(dict.fromkeys(found))  # a notebook may define a class again


def _is_test(relative: Path) -> bool:
    return any(re.match(r"tests?(_|\.|$)", part) for part in relative.parts)


def holds_implementation(entry: Path, entry_point: str) -> bool:
    """Whether a file or folder could be someone's submission, and not just a part of one."""
    module, name = parse_code_name(entry_point)
    files = files_in(entry, ".py", *UNOPENED) if entry.is_dir() else [entry]
    if _is_test(Path(entry.name)) or not all(map(Path.is_file, files)):
        return False
    sources = [file for file in files if file.suffix.lower() == ".py"]
    return (
        any(file.suffix.lower() in UNOPENED for file in files)
        or any(_folder_for(module, source, entry.parent) for source in sources)
        or bool(_search(sources, name))
    )


def _text(source: Path) -> str:
    with source.open("rb") as file:
        return decode(file.read(MAX_SOURCE_BYTES), errors="replace")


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
