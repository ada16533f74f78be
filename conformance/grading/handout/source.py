"""Our installed source, cut into parts that can be shipped or left out one by one."""

import ast
import copy
import dis
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import CodeType

from flightspec.conformance.core.candidates.confined import OUR_FOLDERS

PLUGINS = "flightspec.conformance.envs."
REFERENCE = "flightspec.reference"
RULES = "flightspec.conformance.rules"
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)


@dataclass(eq=False)
class Part:
    """A statement at the top of a module, one name of an import there, or a method."""

    module: "Module"
    node: ast.stmt
    names: list[str]
    """Those that it defines."""
    methods: list["Part"] = field(default_factory=list)
    """A class's methods that are parts of their own, and so are not in `node`."""

    def __str__(self) -> str:
        return f"{self.module.name}:{self.names[0] if self.names else self.node.lineno}"

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_effect(self) -> bool:
        """Whether it is there for what it does, and not only for the names that it defines."""
        return not self.names or isinstance(self.node, ast.For | ast.If | ast.Try | ast.With)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def strings(self) -> set[str]:
        constants = (node.value for node in self.nodes if isinstance(node, ast.Constant))
        return {value for value in constants if isinstance(value, str)}

    @cached_property
    def attributes(self) -> set[str]:
        return {node.attr for node in self.nodes if isinstance(node, ast.Attribute)}

    @cached_property
    def globals(self) -> set[str]:
        """The names that it reads from its module. The compiler tells them from local ones."""
        tree = ast.fix_missing_locations(ast.Module([self.node], []))
        return set(_loaded_names(compile(tree, self.module.name, "exec", dont_inherit=True)))


class Module:
    """One file. Edit `tree` before anything reads `parts`."""

    def __init__(self, name: str, path: Path) -> None:
        self.name, self.path = name, path
        self.knows_environment = name.startswith((PLUGINS, REFERENCE))

    @property
    def file(self) -> str:
        """Its place in a wheel."""
        is_package = self.path.name == "__init__.py"
        return self.name.replace(".", "/") + ("/__init__.py" if is_package else ".py")

    @cached_property
    def tree(self) -> ast.Module:
        """Without prose that could tell of what is left out. A command's docstring is its help."""
        tree = ast.parse(self.path.read_bytes())
        tree.body = [n for n in tree.body if not _is_prose(n) and not _is_for_type_checkers(n)]
        for node in ast.walk(tree) if ".cli" not in self.name else ():
            if isinstance(node, _DEFINITIONS):
                node.body = [each for each in node.body if not _is_prose(each)] or [ast.Pass()]
        return tree

    @cached_property
    def parts(self) -> list[Part]:
        return [part for node in self.tree.body for part in self._cut(node)]

    def defining(self, name: str) -> list[Part]:
        return [part for part in self.parts if name in part.names]

    def text(self, kept: Collection[Part]) -> str:
        """The source of those of its parts that are `kept`."""
        body = []
        for part in self.parts:
            if part in kept:
                body.append(node := copy.copy(part.node))
                if isinstance(node, ast.ClassDef):
                    node.body = node.body + [m.node for m in part.methods if m in kept]
        return ast.unparse(ast.Module(body, [])) + "\n"

    def _cut(self, node: ast.stmt) -> Iterator[Part]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                one = copy.copy(node)
                one.names = [alias]
                yield Part(self, one, [alias.asname or alias.name.partition(".")[0]])
        elif isinstance(node, ast.ClassDef) and self.knows_environment:
            methods = [
                Part(self, each, [each.name])
                for each in node.body
                if isinstance(each, ast.FunctionDef) and not each.name.startswith("__")
            ]
            rest, taken = copy.copy(node), [method.node for method in methods]
            rest.body = [each for each in node.body if each not in taken] or [ast.Pass()]
            yield Part(self, rest, [node.name], methods)
        else:
            yield Part(self, node, list(_stored_names(node)))


def read_modules() -> dict[str, Module]:
    """Every module of flightspec, by name. None is parsed until it is needed."""
    modules = {}
    for folder in OUR_FOLDERS:
        for path in folder.rglob("*.py"):
            words = path.relative_to(folder.parent).with_suffix("").parts
            name = ".".join(("flightspec", *words)).removesuffix(".__init__")
            modules[name] = Module(name, path)
    return modules


def _is_prose(node: ast.stmt) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def _is_for_type_checkers(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"


def _stored_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _stored_names(child)


def _loaded_names(code: CodeType) -> Iterator[str]:
    yield from (each.argval for each in dis.get_instructions(code) if each.opname in _LOADS)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _loaded_names(constant)
