"""Find the JSON values in a file, however it was saved, holding only one at a time."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flightspec.conformance.records.strict_json import TOO_DEEP, StrictDecoder
from flightspec.spec.records import LIMITS

_CHUNK = 2**16
_CUT = "the file is cut short"
_SPACE = re.compile("[ \t\n\ufeff]*")  # joining files leaves byte-order marks between records
_TOO_LARGE = f"it is larger than the limit of {LIMITS['record_size'] // 2**20} MiB for one record"


@dataclass(frozen=True)
class Document:
    """A value that starts on some line of a file, or the reason that there is none."""

    line: int
    value: Any = None
    problem: str | None = None


def read_documents(path: Path) -> Iterator[Document]:
    """JSON lines, indented values one after another, or an array of them; gzipped or not."""
    try:
        with path.open("rb") as file:
            unpacked = max(LIMITS["unpacked_size"], LIMITS["unpacked_ratio"] * path.stat().st_size)
            yield from _until_hopeless(_Scanner(_Window(_chunks(file, unpacked))).documents())
    except OSError as error:
        yield Document(1, problem=f"it cannot be read: {error.strerror}")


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


class _Damaged(Exception):
    """The rest of the file cannot be had."""


def _chunks(file: io.BufferedReader, unpacked_limit: int) -> Iterator[str]:
    stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    try:
        decoder = codecs.getincrementaldecoder(json.detect_encoding(stream.peek(4)[:4]))("replace")
        text, size = io.IncrementalNewlineDecoder(decoder, translate=True), 0
        while data := stream.read1(_CHUNK):  # read() would lose what came just before any damage
            size += len(data)
            if size > unpacked_limit:
                raise _Damaged(f"it unpacks to more than the limit of {unpacked_limit >> 20} MiB")
            yield text.decode(data)
        yield text.decode(b"", final=True)
    except EOFError:
        raise _Damaged(_CUT) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise _Damaged(f"the gzip data is damaged: {error}") from None


class _Window:
    """The part of a file's text that is in memory, and a place in it."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self.text, self.at = "", 0
        self.line, self.indent = 1, 0
        self.damage: str | None = None

    @property
    def ahead(self) -> int:
        return len(self.text) - self.at

    def grow(self) -> bool:
        """Read as much again as lies ahead, and say whether there was any more."""
        parts, size = [self.text[self.at :]], 0
        try:
            for chunk in self._chunks:
                parts.append(chunk)
                size += len(chunk)
                if size >= max(_CHUNK, min(self.ahead, LIMITS["record_size"] - self.ahead)):
                    break
        except _Damaged as damage:
            self.damage = str(damage)
        self.text, self.at = "".join(parts), 0
        return size > 0

    def move_to(self, place: int) -> None:
        self.line += self.text.count("\n", self.at, place)
        self.at = place

    def next_character(self) -> str:
        """Move to the next one that is not white space. At the end there is none."""
        while True:
            space = _SPACE.match(self.text, self.at)
            assert space is not None
            if (line_end := self.text.rfind("\n", self.at, space.end())) >= 0:
                self.indent = space.end() - line_end - 1
            self.move_to(space.end())
            if self.ahead or not self.grow():
                return self.text[self.at : self.at + 1]

    def skip_to_next_record(self) -> None:
        """Move to the next line that opens an object and is indented no further than this one."""
        indent = min(self.indent, _CHUNK // 2)
        opening = re.compile(f"\n[ \t\ufeff]{{0,{indent}}}{{")
        while not (found := opening.search(self.text, self.at)):
            self.move_to(max(self.at, len(self.text) - indent - 1))
            if not self.grow():
                return self.move_to(len(self.text))
        return self.move_to(found.start())


class _Scanner:
    """Reads an array's items one by one too, so that a bad or cut one costs only itself."""

    def __init__(self, window: _Window) -> None:
        self.window, self.decoder = window, StrictDecoder()

    def documents(self) -> Iterator[Document]:
        window, in_array, ends_badly = self.window, False, False
        while character := window.next_character():
            if character == ("]" if in_array else "["):
                in_array = not in_array
                window.move_to(window.at + 1)
            elif character == "," and in_array:
                window.move_to(window.at + 1)
            else:
                document, parsed = self._document()
                if not parsed:
                    window.skip_to_next_record()
                    ends_badly = not window.ahead
                    in_array = in_array and character == "{"  # or the bracket opened no array
                if ends_badly and window.damage:
                    document = Document(document.line, problem=window.damage)
                yield document
        if not ends_badly and (window.damage or in_array):
            yield Document(window.line, problem=window.damage or _CUT)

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
                problem = _TOO_LARGE if end - window.at > LIMITS["record_size"] else problem
                window.move_to(end)
                return Document(line, None if problem else value, problem), True

    def _explain(self, error: json.JSONDecodeError) -> str | None:
        """Why the text is not JSON, or None once more of it has been read."""
        window = self.window
        line = window.line + window.text.count("\n", window.at, error.pos)
        problem = f"it is not JSON: {error.msg.removesuffix(' at')} on line {line}"
        if window.text.find("\n", error.pos) >= 0 or window.text[window.at] not in '{["':
            return problem  # no token spans two lines, so more text would not mend it
        if window.ahead >= LIMITS["record_size"]:
            return _TOO_LARGE
        near_end = len(window.text) - error.pos < len("false")
        if window.grow():
            return None
        return _CUT if near_end or error.msg.startswith("Unterminated") else problem
