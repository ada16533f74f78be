"""What students may have of an environment, and its starter."""

import ast
import tomllib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from flightspec.conformance.core.candidates.candidate import parse_code_name
from flightspec.conformance.discovery import installed_plugins
from flightspec.conformance.grading.envs.rubric import Rubric
from flightspec.spec import LEVELS, InputError, Spec

STARTERS = Path(__file__).with_name("starters")


@dataclass(frozen=True)
class Terms:
    """The file `starters/SPEC.toml`. What it does not allow is withheld."""

    spec: Spec
    entry_point: str = "env.py:Env"
    """The starter's file and class, unless the rubric names others."""
    published: str = ""
    """The address of the page that the `documented` rules state."""
    reference: list[str] = field(default_factory=list)
    """The modules of `reference/` that are no engine."""
    files: list[str] = field(default_factory=list)
    """Patterns for the spec's files of data."""
    trimmed: list[str] = field(default_factory=list)
    """Those of them from which only the entries that the shipped code names are taken."""
    exact_entries: dict[str, list[str]] = field(default_factory=dict)
    """By file, the entries that are never taken."""
    exact_methods: list[str] = field(default_factory=list)
    """The starter's methods that only `exact` rules of the surface ask for."""
    beside_starter: list[str] = field(default_factory=list)
    """Patterns for the spec's files that a student needs in order to write the environment."""
    stand_ins: dict[str, str] = field(default_factory=dict)
    """By module of the plug-in, the module beside it that students get in its place."""

    @property
    def plugin_module(self) -> str:
        """The module that holds the whole plug-in."""
        return installed_plugins()[self.spec.name].module

    @cached_property
    def package(self) -> str:
        """The plug-in's package, whose module `documented` is the part that students get."""
        return self.plugin_module.rpartition(".")[0]

    def spec_files(self, patterns: list[str]) -> dict[str, Path]:
        paths = sorted(path for pattern in patterns for path in self.spec.folder.glob(pattern))
        return {path.relative_to(self.spec.folder).as_posix(): path for path in paths}


def read_terms(spec: Spec) -> Terms:
    offered = sorted(path.stem for path in STARTERS.glob("*.toml"))
    if spec.name not in offered:
        raise InputError(f"There is no handout for {spec.name}, only for {' and '.join(offered)}.")
    return Terms(spec, **tomllib.loads((STARTERS / f"{spec.name}.toml").read_text("utf-8")))


@dataclass(frozen=True)
class Starter:
    file: str
    class_name: str
    text: str

    @property
    def impl(self) -> str:
        return f"{self.file}:{self.class_name}"


def name_starter(rubric: Rubric, usual: str) -> tuple[str, str]:
    """The file and the class that the rubric's entry point asks for, or else the `usual` ones."""
    module, name = asked = parse_code_name(rubric.entry_point or usual)
    module = module or parse_code_name(usual).module
    file = PurePosixPath(module if module.endswith(".py") else f"{module.replace('.', '/')}.py")
    if not name.isidentifier() or file.is_absolute() or ".." in file.parts:
        raise InputError(
            f"A starter cannot define {':'.join(filter(None, asked))}. "
            "Name a class as the rubric's entry_point, such as pkg.module:Class."
        )
    return str(file), name


def make_starter(rubric: Rubric, terms: Terms) -> Starter:
    """The spec's starter, under the rubric's names."""
    usual, (file, name) = (
        parse_code_name(terms.entry_point),
        name_starter(rubric, terms.entry_point),
    )
    text = (STARTERS / f"{rubric.spec.name}.py").read_text("utf-8")
    exact = [
        r.id for r in rubric.spec.rules.values() if (r.level, r.topic) == (LEVELS[-1], "surface")
    ]
    if not any(rubric.worth[id] for id in exact):
        text = _without(terms.exact_methods, text)
    text = text.replace("PUBLISHED_PAGE", terms.published)
    return Starter(file, name, text.replace(usual.attribute, name))


def _without(methods: list[str], text: str) -> str:
    """Each goes with the empty line above it."""
    cut = {
        line
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.FunctionDef) and node.name in methods
        for line in range(node.lineno - 1, (node.end_lineno or 0) + 1)
    }
    return "".join(line for n, line in enumerate(text.splitlines(True), 1) if n not in cut)
