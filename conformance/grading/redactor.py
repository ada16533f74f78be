"""Say what went wrong in a student's code, without giving secret seeds away.

Code that has seen a seed can spell it in a message, a class name, a file name or a line number.
So under secrecy a remark holds only our own words, and names and lines that were in the submission
before any of it ran.
"""

import builtins
import copy
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from flightspec.conformance.core.candidates import ErrorKind, WorkerError
from flightspec.conformance.grading.notebooks import Notebook
from flightspec.conformance.grading.results import Remark
from flightspec.conformance.grading.submissions import files_in

_NAME_THEIR_PLACE = ("SyntaxError", "IndentationError", "TabError")


class Redactor:
    """Words failures for one submission. Make it before the submission runs."""

    def __init__(
        self,
        files: Path,
        others: Sequence[Path],
        secret: bool,
        notebooks: Mapping[Path, Notebook] | None = None,
    ) -> None:
        self._notebooks = {path.name: n for path, n in (notebooks or {}).items() if n.starts}
        self.folders, self.secret = (files, *others), secret
        self._lengths: dict[str, int] = {}
        self._names = set(dir(builtins))
        for path in files_in(files, ".py"):
            source = path.read_bytes()
            self._lengths[str(path)] = 1 + max(source.count(b"\n"), source.count(b"\r"))
            named = re.findall(rb"\b(?:class|raise|import) +(?:\w+\.){0,9}(\w+)", source)
            self._names.update(name.decode() for name in named)

    def without_secrecy(self) -> "Redactor":
        """For what the code did before it was given any secret."""
        frank = copy.copy(self)
        frank.secret = False
        return frank

    def redact(
        self, lead: str, happened: str, details: str = "", error: WorkerError | None = None
    ) -> Remark:
        """A remark on what `happened`. That and the `details` may be in the student's words.

        `lead` is in ours, and begins the sentence. `error` is the failure behind it, if any.
        """
        place = self._place(error) if error else ""
        said = error is not None and error.exception in _NAME_THEIR_PLACE
        whole = self._shorten(f"{lead} {happened}{'' if said else place}".strip())
        if not self.secret:
            return Remark(whole, self._shorten(details).rstrip())
        told = f"{lead} {self._gist(error) if error else ''}{self._shorten(place)}".strip()
        return Remark(told, withheld=f"{whole}\n{self._shorten(details)}".rstrip())

    def redact_error(self, lead: str, error: WorkerError) -> Remark:
        return self.redact(lead, error.message, error.details, error)

    def _gist(self, error: WorkerError) -> str:
        if error.kind is not ErrorKind.RAISED:
            return str(error.kind.value)
        if error.exception == "SystemExit":
            return "called exit"
        return f"raised {error.exception if error.exception in self._names else 'an exception'}"

    def _place(self, error: WorkerError) -> str:
        """The innermost frame in the student's own files."""
        for file, line in reversed(error.frames):
            if 0 < line <= self._lengths.get(file, -1):
                return f" ({file}, line {line})"
        return ""

    def _shorten(self, text: str) -> str:
        """Without our temporary folders, whose names differ from run to run."""
        for folder in self.folders:
            text = text.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")
        return self._by_cell(text) if self._notebooks else text

    def _by_cell(self, text: str) -> str:
        """With each place in a module that was made of a notebook as its student knows it."""

        def translate(found: re.Match[str]) -> str:
            module, quote, line = found.groups()
            notebook = self._notebooks[module]
            return notebook.path.name + (f"{quote}, {notebook.place(int(line))}" if line else "")

        modules = "|".join(map(re.escape, self._notebooks))
        return re.sub(rf'(?<![\w-])({modules})\b(?:("?), line (\d{{1,9}}))?', translate, text)
