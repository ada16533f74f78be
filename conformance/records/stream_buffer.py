"""A sliding buffer on a file's text, unpacked and decoded as it is needed."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from typing import Any

from flightspec.spec.records import LIMITS

CUT = "the file is cut short"
_CHUNK = 2**16
_SPACE = re.compile("[ \t\n\ufeff]*")  # joining files leaves byte-order marks between records


class _Damaged(Exception):
    """The rest of the file cannot be had."""


def text_chunks(file: io.BufferedReader, unpacked_limit: int) -> Iterator[str]:
    stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    try:
        if stream.peek(4).startswith(b"PK\x03\x04"):
            raise _Damaged("it is a spreadsheet workbook or another zip archive, and not JSON text")
        decoder = codecs.getincrementaldecoder(json.detect_encoding(stream.peek(4)[:4]))("replace")
        text, size = io.IncrementalNewlineDecoder(decoder, translate=True), 0
        while data := stream.read1(_CHUNK):  # read() would lose what came just before any damage
            size += len(data)
            if size > unpacked_limit:
                raise _Damaged(f"it unpacks to more than the limit of {unpacked_limit >> 20} MiB")
            yield text.decode(data)
        yield text.decode(b"", final=True)
    except EOFError:
        raise _Damaged(CUT) from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise _Damaged(f"the gzip data is damaged: {error}") from None


class StreamBuffer:
    """The part of a file's text that is in memory, and a place in it."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self.text, self.at = "", 0
        self.line, self.indent = 1, 0
        self.damage: str | None = None
        self.gap = 0
        """Characters passed since the last value that could be read."""

    @property
    def ahead(self) -> int:
        return len(self.text) - self.at

    def grow(self) -> bool:
        """Read as much again as lies ahead, and say whether there was any more."""
        if self.gap > LIMITS["gap"]:
            self.damage = f"it has no record for more than the limit of {LIMITS['gap'] >> 20} MiB"
            return False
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
        self.gap += place - self.at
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
