"""Say what went wrong in a student's code, without giving secret seeds away.

Code that has seen a seed can spell it in a message, a class name, a file name or a line number.
So under secrecy a remark holds only our own words, and names and lines that were in the submission
before any of it ran.
"""

import builtins
import os
import re
from collections.abc import Sequence
from pathlib import Path

from flightspec.conformance.grading.results import Remark
from flightspec.conformance.grading.submissions import files_in

_FRAME = re.compile(r'^ +File "([^"\n]+)", line (\d{1,9})\b', re.MULTILINE)
_GIST = re.compile(
    r"\braised (\w+):|\b(called exit)\(|(?:^|the process |:\w+ )"
    r"(hung|flooded its output|crashed|exited|ran past|used more than|sent a line)\b"
)
_IN_FULL = {
    "ran past": "ran past the limit on total time",
    "used more than": "used more than the limit on memory",
    "sent a line": "wrote into the grader's own channel",
}


class Narrator:
    """Make it before the submission runs."""

    def __init__(self, files: Path, others: Sequence[Path], secret: bool) -> None:
        self.folders, self.secret = (files, *others), secret
        self._lengths: dict[str, int] = {}
        self._names = set(dir(builtins))
        for path in files_in(files, ".py"):
            source = path.read_bytes()
            self._lengths[str(path)] = 1 + max(source.count(b"\n"), source.count(b"\r"))
            named = re.findall(rb"\b(?:class|raise|import) +(?:\w+\.){0,9}(\w+)", source)
            self._names.update(name.decode() for name in named)

    def tell(self, lead: str, happened: str, details: str = "") -> Remark:
        """`lead` is in our words. What `happened`, and the `details`, may be in the student's."""
        place = self._place(details)
        said = place.rpartition(os.sep)[2] in happened  # a SyntaxError names its own place
        whole = self._shorten(f"{lead} {happened}{'' if said else place}".strip())
        if not self.secret:
            return Remark(whole, self._shorten(details).rstrip())
        told = f"{lead} {self._gist(happened)}{self._shorten(place)}".strip()
        return Remark(told, withheld=f"{whole}\n{self._shorten(details)}".rstrip())

    def _gist(self, happened: str) -> str:
        found = _GIST.search(happened)
        if found is None:
            return ""
        if found[1]:
            return f"raised {found[1] if found[1] in self._names else 'an exception'}"
        return found[2] or _IN_FULL.get(found[3], found[3])

    def _place(self, traceback: str) -> str:
        """The innermost frame in the student's own files."""
        for file, line in reversed(_FRAME.findall(traceback)):
            if int(line) <= self._lengths.get(file, -1):
                return f" ({file}, line {int(line)})"
        return ""

    def _shorten(self, text: str) -> str:
        """Without our temporary folders, whose names differ from run to run."""
        for folder in self.folders:
            text = text.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")
        return text
