"""The part of a rubric that names the instructor's own solution."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle

from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import parse_code_name
from flightspec.conformance.core.invariants import read_invariants
from flightspec.conformance.core.verdicts import Report
from flightspec.conformance.grading.results import Remark, Result, sha256
from flightspec.conformance.solutions.judge import (
    BY_DISTRIBUTION,
    OF_THE_TASK,
    RULES,
    TERMS,
    SolutionSpec,
    judge,
)
from flightspec.conformance.solutions.key import AnswerKey
from flightspec.conformance.solutions.starter import write_starter
from flightspec.conformance.solutions.study import study, with_secret_scripts
from flightspec.spec import InputError, Rule
from flightspec.spec.support.files import decode, read_file, write_file
from flightspec.spec.support.validation import as_list

KEYS = ("invariants", "arguments", "given", "ignore_info", "tolerance", "budget")
"""Those that a rubric may have only with a `solution`."""
TOLERANCE = 1e-4
FULL_SCORE = 100


@dataclass(frozen=True)
class Solution:
    """What grading needs of a solution. It travels to the workers, and holds none of its code."""

    folder: str
    """The rubric's, from which each file is named."""
    target: str
    sources: tuple[str, ...]
    """Its own file, and those that it imports from beside it and students are not given."""
    invariant_files: tuple[str, ...]
    given: dict[str, bytes]
    """The files that students get, and may import."""
    digest: str
    keys: list[AnswerKey]
    """One for each set of constructor arguments."""
    invariants: tuple[Invariant, ...]
    spec: SolutionSpec
    kept: list[Rule]
    """The rules that it was seen to keep. No other can carry points."""
    secret_keys: list[AnswerKey] | None = None

    @property
    def class_name(self) -> str:
        return parse_code_name(self.target).attribute

    @property
    def private_files(self) -> list[Path]:
        files = [Path(self.folder, name) for name in (*self.sources, *self.invariant_files)]
        return files + [pyc for f in files for pyc in f.parent.glob(f"__pycache__/{f.stem}.*.pyc")]

    def read_files(self) -> dict[str, bytes]:
        """All that must lie beside the rubric."""
        names = (*self.sources, *self.invariant_files)
        return {name: read_file(Path(self.folder, name)) for name in names} | self.given

    def read_sources(self) -> dict[str, str]:
        return {name: decode(read_file(Path(self.folder, name))) for name in self.sources}

    def starter(self, name: str) -> str:
        """The text of a starter whose class is called `name`."""
        return write_starter(self.read_sources().values(), self.class_name, name)

    def handed_out_sources(self) -> list[str]:
        given = (decode(data) for name, data in self.given.items() if name.endswith(".py"))
        return [self.starter(self.class_name), *given]

    def lay_out(self, home: Path) -> list[Path]:
        """Write the given files beside a submission, and return the folders to import them from."""
        for name, data in self.given.items():
            write_file(home / "given" / name, data)
        return [home / "given"] if self.given else []

    def with_salt(self, salt: str) -> "Solution":
        candidate = Candidate(self.target, folder=Path(self.folder))
        keys = [with_secret_scripts(candidate, key, salt) for key in self.keys]
        return replace(self, secret_keys=keys)

    def judge(self, candidate: Candidate, salt: str | None) -> Report:
        keys = self.secret_keys if salt is not None and self.secret_keys else self.keys
        return judge(candidate, keys, self.invariants, salt)

    def annotate(self, result: Result, report: Report) -> None:
        """Drawing in another order is worth a word to the student, and any other note a flag."""
        result.remarks += [Remark(note) for note in report.notes if note == BY_DISTRIBUTION]
        result.flags += [note for note in report.notes if note != BY_DISTRIBUTION]

    def default_points(self) -> dict[str, dict[str, float]]:
        fixed, shared, vital = (TERMS["points"][part] for part in ("fixed", "shared", "vital"))
        shared = {t: pot for t, pot in shared.items() if any(r.topic == t for r in self.kept)}
        scale = (FULL_SCORE - sum(fixed.values())) / sum(shared.values())
        topics = fixed | {topic: round(pot * scale) for topic, pot in shared.items()}
        topics["api"] = (topics["api"] + FULL_SCORE - sum(topics.values())) / 2
        vital = [rule.name for rule in self.kept if rule.name in vital]
        return {"topic": topics, "rule": dict.fromkeys(vital, topics["api"] / len(vital))}


def read_solution(entries: dict[str, Any], folder: Path) -> Solution:
    """Play the solution that a rubric in `folder` names. Raises `InputError` if it is faulty."""
    file, name = parse_code_name(entries["solution"].strip().replace("\\", "/"))
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError('Name the solution by its file and class, as "solution.py:GridEnv".')
    given = {each: read_file(folder / each) for each in _inside(entries.get("given", ()))}
    if {*_inside(file), *_inside(entries.get("invariants", ()))} & given.keys():
        raise InputError("`given` would hand the solution or the invariants to students.")
    sources = _with_imports([file], folder, given)
    own = _with_imports(as_list(entries.get("invariants", ())), folder, given)
    contents = [read_file(folder / each).replace(b"\r\n", b"\n") for each in (*sources, *own)]
    private = sha256(b"".join(contents[: len(sources)]))
    terms = {key: entries.get(key) for key in ("solution", *KEYS)}
    digest = sha256(repr((terms, contents, given)))

    paths = [folder / each for each in as_list(entries.get("invariants", ()))]
    invariants = read_invariants(paths, [str(folder)], secret=True)
    invariants = _by_value(invariants, {str(folder / each) for each in (*own, *given)})
    candidate, keys, kept = Candidate(f"{file}:{name}", folder=folder), [], set[str]()
    arguments = entries.get("arguments") or {}
    for each in arguments if isinstance(arguments, list) else [arguments]:
        ignored = as_list(entries.get("ignore_info", ()))
        tolerance, budget = entries.get("tolerance", TOLERANCE), entries.get("budget", 0)
        blank = AnswerKey(repr(each), tolerance, ignored, budget)
        key, report = study(candidate, blank, invariants, private)
        keys.append(key)
        kept |= {verdict.rule.id for verdict in report.verdicts if verdict.status == "passed"}
    topics = {"spaces", "starts", *OF_THE_TASK}
    topics |= {situation.topic for key in keys for situation in key.situations}
    topics |= {"masks" for key in keys if "action_mask" in key.ignored_info}
    kept |= {RULES[topic].id for topic in topics}
    spec = SolutionSpec(report.spec.name, added=report.spec.added)
    rules = [rule for rule in spec.rules.values() if rule.id in kept]
    files = (str(folder), candidate.name, sources, own, given, digest)
    return Solution(*files, keys, invariants, spec, rules)


def _inside(names: Any) -> list[str]:
    paths = [Path(name.replace("\\", "/")) for name in as_list(names)]
    for path in paths:
        if path.is_absolute() or ".." in path.parts:
            raise InputError(f"Move {path} into the rubric's folder, and name it from there.")
    return [path.as_posix() for path in paths]


def _with_imports(names: Iterable[str], folder: Path, given: Iterable[str]) -> tuple[str, ...]:
    """Some files, and those in the rubric's folder that they import, but for the `given` ones."""
    found = _inside(list(names))
    for name in found:  # it grows as it goes
        for path in _imports(folder / name, folder):
            if (inner := path.relative_to(folder).as_posix()) not in (*found, *given):
                found.append(inner)
    return tuple(found)


def _imports(file: Path, folder: Path) -> Iterator[Path]:
    source, modules = read_file(file), ["__init__"]
    with suppress(SyntaxError, ValueError):  # loading it will say so
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = getattr(node, "module", None) or ""
                modules += [f"{package}.{alias.name}".strip(".") for alias in node.names]
    for home in (each for each in file.parents if each.is_relative_to(folder)):
        for parts in (module.split(".") for module in modules):
            for base in (home.joinpath(*parts[: end + 1]) for end in range(len(parts))):
                yield from filter(Path.is_file, (Path(f"{base}.py"), base / "__init__.py"))


def _by_value(invariants: tuple[Invariant, ...], files: set[str]) -> tuple[Invariant, ...]:
    """The invariants as data, since a cluster's workers do not have these `files`."""
    modules = [*sys.modules.values()]
    own = {m for m in modules if getattr(m, "__dict__", {}).get("__file__") in files}
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return tuple(each._replace(pickled=cloudpickle.dumps(each.load())) for each in invariants)
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
