"""Choose the files of a student's wheel: those that its entry points import."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from flightspec.conformance.grading.handout.terms import Terms
from flightspec.spec import ROOT

REFERENCE = "flightspec.reference"
WITHHELD_FOLDERS = {"exact", "grading"}
"""No wheel holds a file of these, or one of `reference/` that the spec's terms do not list."""
OF_EVERY_COMMAND = ".cli.options"
"""The module whose functions import, when they are called, what only other commands need."""
OF_POLICIES = "flightspec.conformance.policies"
"""The package that only `--policy` imports, which a handout refuses."""
ASSETS = (".html", ".css", ".js")


class Withheld(Exception):
    """A file that students get imports one that they must not have. The message has the chain."""


@dataclass
class Module:
    """A file of ours, as it goes into the wheel."""

    name: str
    path: Path
    tree: ast.Module

    @property
    def file(self) -> str:
        """Its place in the wheel."""
        return _place(self.path)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Every node of the tree. Whoever cuts the tree calls `forget_nodes`."""
        return list(ast.walk(self.tree))

    def forget_nodes(self) -> None:
        vars(self).pop("nodes", None)

    @property
    def strings(self) -> set[str]:
        constants = (node.value for node in self.nodes if isinstance(node, ast.Constant))
        return {value for value in constants if isinstance(value, str)}


def choose_modules(roots: Iterable[str], terms: Terms) -> dict[str, Module]:
    """The `roots` and all that they import, by name. Raises `Withheld` if `terms` forbid one."""
    chosen: dict[str, Module] = {}
    chains = [[root] for root in roots]
    for chain in chains:  # it grows as it goes
        name = chain[-1]
        if name in chosen or name.startswith(OF_POLICIES) or (path := path_of(name)) is None:
            continue
        if _is_withheld(name, terms):
            raise Withheld(" imports ".join(chain))
        tree = _parse(_source_of(name, path, terms), has_commands="cli" in name.split("."))
        chosen[name] = Module(name, path, tree)
        chains += [[*chain, other] for other in _needed_by(chosen[name])]
        for package in _packages_above(name):
            if not package.startswith(REFERENCE):
                chains.append([*chain, package])
    return dict(sorted(chosen.items()))


def make_module(name: str, source: str) -> Module:
    """A module that the wheel has in place of ours of that `name`."""
    return Module(
        name, ROOT.parent.joinpath(*name.split(".")[1:]).with_suffix(".py"), _parse(source)
    )


def wheel_files(modules: Iterable[Module]) -> dict[str, bytes]:
    """The modules, the templates beside the shared ones, and an `__init__.py` for each folder."""
    files: dict[str, bytes] = {}
    for module in modules:
        # Those of `reference/` stay empty, since ours import the engines.
        for package in _packages_above(module.name):
            files.setdefault(f"{package.replace('.', '/')}/__init__.py", b"")
        files[module.file] = f"{ast.unparse(module.tree)}\n".encode()
        if module.path.name == "__init__.py" and "envs" not in module.name.split("."):
            assets = (path for path in module.path.parent.iterdir() if path.suffix in ASSETS)
            files |= {_place(path): path.read_bytes() for path in assets}
    return dict(sorted(files.items()))


@cache
def path_of(name: str) -> Path | None:
    """The file of the module `name`, if it is one of ours."""
    top, *parts = name.split(".")
    base = ROOT.parent.joinpath(*parts)
    paths = (base / "__init__.py", base.with_suffix(".py")) if top == "flightspec" and parts else ()
    # `from .network import Flight` must not find `flight.py` where file names ignore case.
    return next((path for path in paths if name.islower() and path.is_file()), None)


def _is_withheld(name: str, terms: Terms) -> bool:
    if name.startswith(REFERENCE):
        return name.removeprefix(f"{REFERENCE}.") not in terms.reference
    return not WITHHELD_FOLDERS.isdisjoint(name.split("."))


def _source_of(name: str, path: Path, terms: Terms) -> str:
    stand_in = terms.stand_ins.get(name.removeprefix(f"{terms.package}."))
    return (path.with_stem(stand_in) if stand_in else path).read_text("utf-8")


def _parse(source: str, has_commands: bool = False) -> ast.Module:
    """Parse it without its prose, which may tell of what is left out. A command keeps its help."""
    tree = ast.parse(source)
    tree.body = [node for node in tree.body if not _is_for_type_checkers(node)]
    nodes = [tree] if has_commands else ast.walk(tree)
    for node in nodes:
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [each for each in node.body if not _is_prose(each)] or [ast.Pass()]
    return tree


def _is_prose(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_for_type_checkers(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"


def _needed_by(module: Module) -> Iterator[str]:
    """What it imports, and the files beside it that it names, such as its probes."""
    package = module.name if module.path.stem == "__init__" else module.name.rpartition(".")[0]
    nodes = module.tree.body if module.name.endswith(OF_EVERY_COMMAND) else module.nodes
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(str(source), names, level):
                source = f"{package}.{source}" if level else source
                inner = (f"{source}.{alias.name}" for alias in names)
                yield from (name if path_of(name) else source for name in inner)
            case ast.Constant(str(text)) if text.endswith(".py") and text[:-3].isidentifier():
                yield f"{package}.{text[:-3]}"


def _packages_above(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts))]


def _place(path: Path) -> str:
    return f"flightspec/{path.relative_to(ROOT.parent).as_posix()}"
