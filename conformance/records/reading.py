"""Find the JSON values in a file, however it was saved, holding only one at a time."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from flightspec.conformance.records.strict_json import TOO_DEEP, StrictDecoder
from flightspec.conformance.records.window import CUT, Window, text_chunks
from flightspec.spec import InputError
from flightspec.spec.records import LIMITS
from flightspec.spec.support.validation import schema_problem

_LONGEST_TOKEN = len(r"\ud83d\ude00") + 1  # but for strings and numbers, which fail at their end
_TOO_LARGE = f"it is larger than the limit of {LIMITS['record_size'] // 2**20} MiB for one record"


@dataclass(frozen=True)
class Document:
    """A value that starts on some line of a file, or the reason that there is none."""

    line: int
    value: Any = None
    problem: str | None = None
    size: int = 0


def read_documents(path: Path) -> Iterator[Document]:
    """JSON lines, indented values one after another, or an array of them; gzipped or not."""
    try:
        with path.open("rb") as file:
            unpacked = max(LIMITS["unpacked_size"], LIMITS["unpacked_ratio"] * path.stat().st_size)
            yield from _until_hopeless(_Scanner(Window(text_chunks(file, unpacked))).documents())
    except OSError as error:
        yield Document(1, problem=f"it cannot be read: {error.strerror}")


def read_one(path: Path, schema: Any) -> Any:
    """The only value in a file, which must fit a schema."""
    first, *others = islice(read_documents(path), 2)
    problem = first.problem or schema_problem(first.value, schema)
    if problem or others:
        raise InputError(
            f"{path}: {problem or others[0].problem or 'it holds more than one value'}."
        )
    return first.value


def _until_hopeless(documents: Iterator[Document]) -> Iterator[Document]:
    strays, document = 0, None
    for document in documents:
        yield document
        has_config = isinstance(document.value, dict) and "config" in document.value
        strays = 0 if has_config else strays + 1
        if strays >= LIMITS["strays_in_a_row"]:
            problem = f"{strays:,} things in a row are not records, so the rest was left unread"
            yield Document(document.line, problem=problem)
            return
    if document is None:
        yield Document(1, problem="the file holds no records")


class _Scanner:
    """Reads an array's items one by one too, so that a bad or cut one costs only itself."""

    def __init__(self, window: Window) -> None:
        self.window, self.decoder = window, StrictDecoder()
        self.in_array = False

    def documents(self) -> Iterator[Document]:
        window, ends_badly = self.window, False
        while character := self._next_value():
            document, parsed = self._document()
            if not parsed or not (self.in_array or character == "{"):
                window.skip_to_next_record()
                ends_badly = not window.ahead
                self.in_array &= character == "{"  # or that bracket opened no array
            if ends_badly and window.damage:
                document = Document(document.line, problem=window.damage)
            yield document
        if not ends_badly and (window.damage or self.in_array):
            yield Document(window.line, problem=window.damage or CUT)

    def _next_value(self) -> str:
        """Pass the outer array's brackets and commas, though not an endless run of them."""
        for _ in range(LIMITS["nesting"]):
            character = self.window.next_character()
            if character not in (("]", ",") if self.in_array else ("[",)):
                break
            self.in_array = character != "]"
            self.window.move_to(self.window.at + 1)
        return self.window.next_character()

    def _document(self) -> tuple[Document, bool]:
        """The value here, and whether its end was found."""
        window, line = self.window, self.window.line
        while True:
            try:
                value, end, problem = self.decoder.read(window.text, window.at)
            except RecursionError:
                return Document(line, problem=TOO_DEEP), False
            except json.JSONDecodeError as error:
                if problem := self._explain(error):
                    return Document(line, problem=problem), False
            except ValueError:
                return Document(line, problem="it has a number with thousands of digits"), False
            else:
                size = end - window.at
                problem = _TOO_LARGE if size > LIMITS["record_size"] else problem
                window.move_to(end)
                window.gap = 0
                return Document(line, None if problem == TOO_DEEP else value, problem, size), True

    def _explain(self, error: json.JSONDecodeError) -> str | None:
        """Why the text is not JSON, or None once more of it has been read."""
        window = self.window
        line = window.line + window.text.count("\n", window.at, error.pos)
        problem = f"it is not JSON: {error.msg.removesuffix(' at')} on line {line}"
        near_end = len(window.text) - error.pos < _LONGEST_TOKEN
        at_end = near_end and "\n" not in window.text[error.pos :]
        if not (at_end or error.msg.startswith("Unterminated")):
            return problem
        if window.ahead >= LIMITS["record_size"]:
            return _TOO_LARGE
        opens_object = window.text[window.at] == "{"
        return None if window.grow() else CUT if opens_object else problem
