"""Find the JSON values in a file, however it was saved, holding only one at a time."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from flightspec.conformance.records.stream_buffer import CUT, StreamBuffer, text_chunks
from flightspec.conformance.records.strict_json import TOO_DEEP, StrictDecoder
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


def read_documents(path: Path, if_empty: str = "the file holds no records") -> Iterator[Document]:
    """JSON lines, indented values one after another, or an array of them; gzipped or not."""
    try:
        with path.open("rb") as file:
            unpacked = max(LIMITS["unpacked_size"], LIMITS["unpacked_ratio"] * path.stat().st_size)
            scanner = _Scanner(StreamBuffer(text_chunks(file, unpacked)))
            yield from _until_hopeless(scanner.documents(), if_empty)
    except OSError as error:
        yield Document(1, problem=f"it cannot be read: {error.strerror}")


def read_one(path: Path, schema: Any) -> Any:
    """The only value in a file, which must fit a schema."""
    empty = f"it is empty, and needs a JSON object with {' and '.join(schema['required'])}"
    first, *others = islice(read_documents(path, empty), 2)
    problem = first.problem or schema_problem(first.value, schema)
    if problem or others:
        raise InputError(
            f"{path}: {problem or others[0].problem or 'it holds more than one value'}."
        )
    return first.value


def _until_hopeless(documents: Iterator[Document], if_empty: str) -> Iterator[Document]:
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
        yield Document(1, problem=if_empty)


class _Scanner:
    """Reads an array's items one by one too, so that a bad or cut one costs only itself."""

    def __init__(self, buffer: StreamBuffer) -> None:
        self.buffer, self.decoder = buffer, StrictDecoder()
        self.in_array = False

    def documents(self) -> Iterator[Document]:
        buffer, ends_badly = self.buffer, False
        while character := self._next_value():
            document, parsed = self._document()
            if not parsed or not (self.in_array or character == "{"):
                buffer.skip_to_next_record()
                ends_badly = not buffer.ahead
                self.in_array &= character == "{"  # or that bracket opened no array
            if ends_badly and buffer.damage:
                document = Document(document.line, problem=buffer.damage)
            yield document
        if not ends_badly and (buffer.damage or self.in_array):
            yield Document(buffer.line, problem=buffer.damage or CUT)

    def _next_value(self) -> str:
        """Pass the outer array's brackets and commas, though not an endless run of them."""
        for _ in range(LIMITS["nesting"]):
            character = self.buffer.next_character()
            if character not in (("]", ",") if self.in_array else ("[",)):
                break
            self.in_array = character != "]"
            self.buffer.move_to(self.buffer.at + 1)
        return self.buffer.next_character()

    def _document(self) -> tuple[Document, bool]:
        """The value here, and whether its end was found."""
        buffer, line = self.buffer, self.buffer.line
        while True:
            try:
                value, end, problem = self.decoder.read(buffer.text, buffer.at)
            except RecursionError:
                return Document(line, problem=TOO_DEEP), False
            except json.JSONDecodeError as error:
                if problem := self._explain(error):
                    return Document(line, problem=problem), False
            except ValueError:
                return Document(line, problem="it has a number with thousands of digits"), False
            else:
                size = end - buffer.at
                problem = _TOO_LARGE if size > LIMITS["record_size"] else problem
                buffer.move_to(end)
                buffer.gap = 0
                return Document(line, None if problem == TOO_DEEP else value, problem, size), True

    def _explain(self, error: json.JSONDecodeError) -> str | None:
        """Why the text is not JSON, or None once more of it has been read."""
        buffer = self.buffer
        line = buffer.line + buffer.text.count("\n", buffer.at, error.pos)
        problem = f"it is not JSON: {error.msg.removesuffix(' at')} on line {line}"
        near_end = len(buffer.text) - error.pos < _LONGEST_TOKEN
        at_end = near_end and "\n" not in buffer.text[error.pos :]
        if not (at_end or error.msg.startswith("Unterminated")):
            return problem
        if buffer.ahead >= LIMITS["record_size"]:
            return _TOO_LARGE
        opens_object = buffer.text[buffer.at] == "{"
        return None if buffer.grow() else CUT if opens_object else problem
