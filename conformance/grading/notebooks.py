"""Turn a student's notebooks into modules, and their line numbers back into cells."""

import re
import textwrap
import tokenize
from bisect import bisect_right
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from flightspec.conformance.core.archives import files_in
from flightspec.spec.support.files import decode

MAX_NOTEBOOK_BYTES = 64 * 2**20
PYTHON_CELL_MAGICS = ("time", "capture", "prun")
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*%%(\w+)(.*)\n?")
"""Colab lets comments, such as `#@title`, come above it."""
_NOT_PYTHON = re.compile(
    r"[%!?]|[\w, ]+= *[%!]|[\w.]+\?+\s*$|get_ipython\(\)|(pip|conda|cd|ls) +[\w./~-]+(?<!\bin)\b"
)
_WRITTEN = re.compile(
    r"""\s+(?P<append>(-a|--append) +)?["']?(?P<path>[\w ./~-]{1,200}?)["']?\s*"""
)
COLAB_FOLDER = "/content/"
_FUTURE = re.compile(r"^from __future__ import [\w, ]+", re.MULTILINE)
_BUILT_INS = "display = print"


@dataclass
class Notebook:
    """Where the lines of a module came from."""

    path: Path
    starts: list[int] = field(default_factory=list)
    """The module's line at which each cell begins. Cells of every kind are counted."""
    lines: list[str] = field(default_factory=list)
    """The module's lines."""
    problem: str = ""
    """Why it could not be read, in which case there is no module."""

    def place(self, line: int) -> str:
        """The notebook, cell and line from which a line of the module came."""
        cell = max(1, bisect_right(self.starts, line))
        return f"{self.path}, cell {cell}, line {max(1, line - self.starts[cell - 1] + 1)}"


def convert_notebooks(files: Path) -> dict[Path, Notebook]:
    """Write a module beside each notebook under `files`. Returns the notebooks by their modules."""
    notebooks = {}
    for path in files_in(files, ".ipynb"):
        module = path.with_suffix(".py")
        while module.exists():
            module = module.with_stem(f"{module.stem}_")
        notebooks[module] = notebook = Notebook(path)
        try:
            cells = _read_cells(path)
        except Exception as error:  # nbformat raises many kinds for a damaged file
            notebook.problem = f"{path.name} is not a notebook that can be read: {error!s:.100}"
            continue
        source = _join([_python_of(cell, path.parent) for cell in cells], notebook)
        if module.exists():  # a cell wrote it, and it is the one that other cells import
            del notebooks[module]
            notebooks[module := module.with_stem(f"{module.stem}_notebook")] = notebook
        module.write_bytes(source.encode(errors="replace"))
    return notebooks


def _read_cells(path: Path) -> list[str]:
    """Each cell's code, which is none for text."""
    import nbformat

    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        raise ValueError(f"it is past {MAX_NOTEBOOK_BYTES // 2**20} MiB. Clear its outputs.")
    reader: Any = nbformat  # it has no annotations
    notebook = reader.convert(reader.reader.reads(decode(path.read_bytes())), 4)
    sources = [cell.source if cell.cell_type == "code" else "" for cell in notebook.cells]
    return [re.sub(r"\r\n?", "\n", source) for source in sources] or [""]


def _join(cells: list[str], notebook: Notebook) -> str:
    """Any cell may import from `__future__`, but a module only in its first line."""
    futures = [statement for cell in cells for statement in _FUTURE.findall(cell)]
    notebook.lines = lines = ["; ".join([*futures, _BUILT_INS])]
    for cell in cells:
        notebook.starts.append(len(lines) + 1)
        lines += _FUTURE.sub("pass", cell).split("\n")
    return "\n".join(lines) + "\n"


def _python_of(cell: str, folder: Path) -> str:
    """The cell without magics and shell lines, and with every other line in its place."""
    cell = textwrap.dedent(cell) if re.match(r"\n*[ \t]", cell) else cell  # as IPython does
    magic = _CELL_MAGIC.match(cell)
    if magic is None:
        return _without_line_magics(cell)
    body = cell[magic.end() :]
    if magic[1] in PYTHON_CELL_MAGICS:
        return "\n" * magic[0].count("\n") + _without_line_magics(body)
    if magic[1] in ("writefile", "file") and (named := _WRITTEN.fullmatch(magic[2])):
        path = folder / _written_path(named["path"])
        with suppress(IsADirectoryError, NotADirectoryError, FileExistsError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab" if named["append"] else "wb") as file:
                file.write(body.removesuffix("\n").encode(errors="replace") + b"\n")
    return ""


def _written_path(written: str) -> str:
    """Where a file goes, from the notebook's folder. One that lay elsewhere goes beside it."""
    path = PurePosixPath(written)
    if path.is_relative_to(COLAB_FOLDER) and not path.is_relative_to(f"{COLAB_FOLDER}drive"):
        path = path.relative_to(COLAB_FOLDER)
    is_inside = not path.is_absolute() and {"..", "~"}.isdisjoint(path.parts)
    return str(path) if is_inside else path.name.strip(".")


def _without_line_magics(cell: str) -> str:
    """Only a statement can be a magic: within brackets or a string, `%` and `!` are Python's."""
    waiting, done = cell.split("\n")[::-1], list[str]()
    at_statement, depth = True, 0

    def read_line() -> str:
        nonlocal at_statement
        if not waiting:
            return ""
        line = waiting.pop()
        code = line.lstrip()
        indent = line[: len(line) - len(code)]
        if at_statement and code.startswith("%time "):
            line = indent + code.removeprefix("%time ").lstrip()
        elif at_statement and _NOT_PYTHON.match(code):
            while line.endswith("\\") and waiting:
                done.append("")
                line = waiting.pop()
            line = f"{indent}pass"
        done.append(line)
        at_statement = False
        return f"{line}\n"

    with suppress(tokenize.TokenError, SyntaxError, ValueError):  # importing it will say where
        for token in tokenize.generate_tokens(read_line):
            if token.type == tokenize.OP:
                depth += (token.string in "([{") - (token.string in ")]}")
            at_statement = token.type in (tokenize.NEWLINE, tokenize.NL) and depth == 0
    return "\n".join([*done, *reversed(waiting)])
