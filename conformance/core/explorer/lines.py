"""Find out which lines of the candidate's own code run.

Each function is compiled again with a mark at the start of each block of statements. That costs
far less than tracing, and leaves `sys.settrace` to coverage.py and debuggers.
"""

import ast
import gc
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from flightspec.conformance.core.candidates.worker.environments import layers_of
from flightspec.conformance.core.explorer.comparisons import Comparisons

MARKS = "_flightspec_marks"
MOST_SOURCE_BYTES = 400_000
PLAIN_DECORATORS = {"classmethod", "override", "property", "staticmethod"}
"""Under any other, such as JAX's, a function may be compiled or cached."""
NOT_THE_CANDIDATES = ("gymnasium.core", "gymnasium.wrappers", "gymnasium.utils", "gymnasium.vector")


class Block(NamedTuple):
    """Statements that run one after the other."""

    file: str
    function: str
    first: int
    last: int
    entry: int
    """The number of its function's first block."""


class LineMarks:
    """One byte for each block of an environment's own code, which the block sets as it runs."""

    def __init__(self, env: Any) -> None:
        self.blocks: dict[int, Block] = {}
        """By the number of the mark."""
        self.marks = bytearray()
        self.comparisons = Comparisons(self.marks)
        marked: dict[tuple[str, str, int], CodeType] = {}
        for file in own_files(env):
            with suppress(OSError, SyntaxError, ValueError, RecursionError):
                if b"numba" in (source := Path(file).read_bytes()):
                    continue  # it may compile any function of the file, when that is first called
                tree = ast.parse(source)
                self._mark_functions(tree, file)
                code = compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
                marked |= {_place(each): each for each in _codes(code)}
        if marked:
            self._swap(marked)

    def by_file(self, ran: bytes) -> list[dict[str, Any]]:
        """For each file, how many lines the functions that ran have, and which of them never did.

        `ran` holds the marks that were ever set. Each span is a function's name and two lines.
        """
        files: dict[str, dict[str, Any]] = {}
        for number, block in self.blocks.items():
            if ran[block.entry]:
                file = files.setdefault(block.file, {"file": block.file, "lines": 0, "unrun": []})
                file["lines"] += block.last - block.first + 1
                if ran[number]:
                    continue
                if ran[number - 1]:
                    file["unrun"].append([block.function, block.first, block.last])
                else:
                    file["unrun"][-1][2] = block.last
        return list(files.values())

    def _mark_functions(self, node: ast.AST, file: str) -> None:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.FunctionDef):
                self._mark_functions(child, file)
            elif all(_name(each) in PLAIN_DECORATORS for each in child.decorator_list):
                start = int(ast.get_docstring(child) is not None)
                entry = Block(file, child.name, 0, 0, len(self.marks))
                marked = self._mark(child.body[start:], entry)
                child.body[start:] = map(self.comparisons.visit, marked)

    def _mark(self, statements: list[ast.stmt], block: Block) -> list[ast.stmt]:
        """The statements, with a mark before the first and after each that may jump."""
        marked: list[ast.stmt] = []
        number = None
        for statement in statements:
            if number is None:
                number = len(self.marks)
                self.marks.append(0)
                self.blocks[number] = block._replace(first=statement.lineno)
                mark = ast.parse(f"{MARKS}[{number}] = 1").body[0]
                marked.append(mark)
                for part in ast.walk(mark):
                    ast.copy_location(part, statement)
            inner = list(_bodies(statement))
            last = max(inner[0][0].lineno - 1, statement.lineno) if inner else statement.end_lineno
            self.blocks[number] = self.blocks[number]._replace(last=last or statement.lineno)
            for body in inner:
                body[:] = self._mark(body, block)
            number = None if inner else number
            marked.append(statement)
        return marked

    def _swap(self, marked: dict[tuple[str, str, int], CodeType]) -> None:
        gc.unfreeze()  # or what was loaded first is not listed
        for function in gc.get_objects():
            if type(function) is FunctionType:
                code = marked.get(_place(function.__code__))
                if code and code.co_freevars == function.__code__.co_freevars:
                    function.__globals__.update(self.comparisons.names, **{MARKS: self.marks})
                    function.__code__ = code
        gc.freeze()


def own_files(env: Any) -> list[str]:
    """The files of an environment's classes and wrappers, and then of the modules beside them."""
    names = [kind.__module__ for layer in [*layers_of(env)][::-1] for kind in type(layer).__mro__]
    names = [name for name in names if _file_of(name) and not name.startswith(NOT_THE_CANDIDATES)]
    if names and (package := names[0].partition(".")[0]) != "gymnasium":
        home = Path(_file_of(names[0])).parent
        is_installed = home == Path(sysconfig.get_path("purelib"))
        for name in list(sys.modules):
            is_beside = not is_installed and Path(_file_of(name)).parent == home
            if name.partition(".")[0] == package or is_beside:
                names.append(name)
    files: list[str] = []
    size = 0
    for file in filter(None, dict.fromkeys(map(_file_of, names))):
        if (size := size + Path(file).stat().st_size) > MOST_SOURCE_BYTES and files:
            break
        files.append(file)
    return files


def _file_of(name: str) -> str:
    """A module's source file, unless it has none or is Python's own."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    is_source = isinstance(file, str) and file.endswith(".py") and Path(file).is_file()
    is_ours = name == "__main__" or name.partition(".")[0] in sys.stdlib_module_names
    return str(file) if is_source and not is_ours else ""


def _bodies(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly within one, but for those of a function or a class."""
    if not isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        clauses = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
        bodies = [getattr(statement, "body", []), *(clause.body for clause in clauses)]
        bodies += [getattr(statement, name, []) for name in ("orelse", "finalbody")]
        yield from filter(None, bodies)


def _name(decorator: ast.expr) -> str:
    return str(getattr(decorator, "id", None) or getattr(decorator, "attr", ""))


def _place(code: CodeType) -> tuple[str, str, int]:
    return code.co_filename, code.co_qualname, code.co_firstlineno


def _codes(code: CodeType) -> Iterator[CodeType]:
    """The code of each marked function within some code."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from [constant] if MARKS in constant.co_names else _codes(constant)
