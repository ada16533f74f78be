"""Assemble a reproducer's file. Whatever comes from a user enters it as a literal or a comment."""

import ast
import keyword
import math
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from flightspec.conformance.common import probes
from flightspec.conformance.core.candidates.worker import (
    environments,
    instance,
    messages,
    spaces,
    targets,
)
from flightspec.conformance.output.terminal import escape_control_chars

WIDTH = 100
LONGEST_INLINE, SHORTEST_RUN, MOST_COMMENT_LINES = 60, 4, 12
VARIABLES = (
    *("env", "observation", "reward", "terminated", "truncated", "info", "action", "actions"),
    *("seed", "expected", "before", "copies", "result", "play", "make", "frame", "returned"),
    *("previous_observation", "previous_info", "flag", "space", "a", "b", "test_reproducer"),
)
OF_THE_WORKER = (messages, targets, environments, spaces, instance)
HELPERS = Path(__file__).with_name("helpers.py")


class NotPlain(Exception):
    """The failure cannot be put as a plain assertion. The message says why."""


def literal(value: Any) -> str:
    """Python that gives a value back, with its NumPy types."""
    match value:
        case np.ndarray(size=0):
            return f"np.zeros({value.shape}, {dtype_name(value.dtype)})"
        case np.ndarray():
            return f"np.array({literal(value.tolist())}, {dtype_name(value.dtype)})"
        case np.generic():
            return f"{dtype_name(value.dtype)}({literal(value.item())})"
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case str() if not {'"', "'"} & set(value):
            return f'"{repr(value)[1:-1]}"'
        case None | int() | float() | complex() | str() | bytes():
            return repr(value)
        case dict():
            return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
        case tuple():
            return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
        case list():
            return f"[{', '.join(map(literal, value))}]"
        case set():
            return f"set({literal(list(value))})"
    raise NotPlain("the value that was expected is no plain data")


def dtype_name(dtype: Any) -> str:
    return "np.bool_" if np.dtype(dtype).kind == "b" else f"np.{np.dtype(dtype).name}"


def is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def comment(text: str) -> list[str]:
    lines = escape_control_chars(text).splitlines()[:MOST_COMMENT_LINES]
    wrapped = (textwrap.wrap(line, WIDTH - 2, max_lines=3, placeholder=" ...") for line in lines)
    return [f"# {part}".rstrip() for parts in wrapped for part in parts or [""]]


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def function(name: str, body: Sequence[str]) -> str:
    is_empty = all(line.startswith("#") for line in body)
    return "\n".join([f"def {name}():", *indented([*body, "pass"] if is_empty else body)])


def with_runs(items: Sequence[str]) -> list[str]:
    """The items of a list, with `*[item] * count` for each long run."""
    written = []
    for item, run in groupby(items):
        count = len(list(run))
        written += [item] * count if count < SHORTEST_RUN else [f"*[{item}] * {count}"]
    return written


class Source:
    """A file as it is being written: what it imports of the user's, and its long data."""

    def __init__(self) -> None:
        self.folders: list[str] = []
        self.imports: list[str] = []
        self.lenders = [*(Path(str(m.__file__)) for m in (*OF_THE_WORKER, probes)), HELPERS]
        """The files whose definitions it may copy. Those of the worker act as in a check."""
        self.taken = {*VARIABLES, *chain(*_borrowable((*self.lenders,)))}
        """The names under which none of the user's may be imported."""
        self._data: dict[tuple[str, ...], str] = {}

    def listed(self, items: Sequence[str], name: str) -> str:
        """A list of some expressions. A long one becomes a constant at the end of the file."""
        if len(text := f"[{', '.join(items)}]") <= LONGEST_INLINE:
            return items[0][1:] if len(items) == 1 and items[0].startswith("*") else text
        number = 1 + sum(other.startswith(name) for other in self._data.values())
        return self._data.setdefault(tuple(items), f"{name}_{number}")

    def import_name(self, where: str, name: str, alias: str = "") -> str:
        """Import from a module or a file as the worker does, and return an expression for it."""
        if where.endswith(".py"):
            root, parts = Path(where).resolve().parent, [Path(where).stem]
            folders = [root]
            while (root / "__init__.py").exists():
                root, parts = root.parent, [root.name, *parts]
            self.add_folders([root, *folders], first=True)
            where = ".".join(parts).removesuffix(".__init__")
        top, *rest = name.split(".")
        alias = alias or (
            top if is_name(top) and top not in self.taken else f"user_{len(self.imports)}"
        )
        module = f"importlib.import_module({literal(where)})"
        if not all(map(is_name, [*where.split("."), top or "_"])):
            self.imports.append(f"{alias} = getattr({module}, {literal(top)})" if top else module)
        elif top:
            self.imports.append(
                f"from {where} import {top}" + ("" if alias == top else f" as {alias}")
            )
        elif where != "gymnasium":
            self.imports.append(f"import {where}")
        self.taken |= {alias, where.partition(".")[0]}
        return ".".join([alias, *filter(is_name, rest)])

    def add_folders(self, folders: Iterable[str | Path], first: bool = False) -> None:
        """Put folders on the import path: relative ones where it can, and none of Python's own."""
        names, home = [], Path.cwd().resolve()
        for folder in map(Path, folders):
            is_pythons = any(map(folder.is_relative_to, (sys.prefix, sys.base_prefix)))
            if not is_pythons or (
                folder.is_relative_to(home) and "site-packages" not in folder.parts
            ):
                names.append(
                    (folder.relative_to(home) if folder.is_relative_to(home) else folder).as_posix()
                )
        self.folders = list(dict.fromkeys(names + self.folders if first else self.folders + names))

    def take_imports(self) -> list[str]:
        """The statements that import the user's code. They are then no longer the file's own."""
        lines = [f"sys.path[:0] = {literal(self.folders)}"] if self.folders else []
        lines += dict.fromkeys(self.imports)
        self.folders, self.imports = [], []
        return lines

    def text(self, heading: Sequence[str], functions: Sequence[str], main: Sequence[str]) -> str:
        """The whole file. Python reads an encoding from the first two lines, so those are ours."""
        own, data = "\n".join(self.take_imports()), list(map(_constant, self._data.items()))
        ending = "\n".join(['if __name__ == "__main__":', *indented(main)])
        imports, definitions = _borrowable((*self.lenders,))
        names, waiting = set[str](), names_in("\n".join([own, *functions, *data, ending]))
        while waiting := waiting - names:
            names |= waiting
            waiting = names_in("\n".join(definitions.get(name, "") for name in waiting))
        helpers = [code for name, code in definitions.items() if name in names]
        used = sorted(imports[name] for name in names & imports.keys())
        used.sort(key=lambda line: line.startswith("from"))
        standard = [line for line in used if re.split(r"\W", line)[1] in sys.stdlib_module_names]
        libraries = [line for line in used if line not in standard]
        top = ["\n".join(heading), "\n".join(standard), "\n".join(libraries), own]
        parts = ["\n\n".join(filter(None, top)), *functions, *helpers, *data, ending]
        return "\n\n\n".join(parts) + "\n"


def _constant(entry: tuple[Sequence[str], str]) -> str:
    items, name = entry
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > WIDTH - 6:
            lines.append("")
        lines[-1] += f"{item}, "
    return "\n".join([f"{name} = [", *indented(line.rstrip() for line in lines), "]"])


def names_in(code: str) -> set[str]:
    """The names that some code reads."""
    names = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
    return {node.id for node in names if isinstance(node.ctx, ast.Load)}


@cache
def _borrowable(files: tuple[Path, ...]) -> tuple[dict[str, str], dict[str, str]]:
    """By name: the source of each import in some files, and of each of their definitions."""
    imports, definitions = dict[str, str](), dict[str, str]()
    for text in (file.read_text(encoding="utf-8") for file in files):
        for node in ast.parse(text).body:
            match node:
                case ast.Import(names):
                    imports |= {n.asname or n.name: f"import {ast.unparse(n)}" for n in names}
                case ast.ImportFrom(module, names, level=0):
                    imports |= {n.name: f"from {module} import {n.name}" for n in names}
                case (
                    ast.FunctionDef(name)
                    | ast.ClassDef(name)
                    | ast.Assign([ast.Name(name)])
                    | ast.AnnAssign(ast.Name(name), value=ast.expr())
                ):
                    definitions[name] = ast.get_source_segment(text, node) or ""
    return imports, definitions
