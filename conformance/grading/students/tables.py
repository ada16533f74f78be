"""An instructor's CSV file, read so that it can be written back as it came."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from flightspec.spec import InputError
from flightspec.spec.support.files import read_file

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30
NOT_UTF8 = 'is not UTF-8, so its accented letters cannot be read. Save it as "CSV UTF-8".'
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass
class Sheet:
    rows: list[list[str]]
    """Every row of the file, with any title above the header."""
    header_row: int
    separator: str
    encoding: str

    @property
    def header(self) -> list[str]:
        return self.rows[self.header_row]

    @property
    def is_garbled(self) -> bool:
        """Whether it has bytes that are not Unicode, as Excel's plain CSV does on Windows."""
        return any(re.search("[\udc80-\udcff]", cell) for row in self.rows for cell in row)

    def find(self, *titles: str) -> list[int]:
        """The columns with these titles, which are given as `plain_title` makes them."""
        plain = [plain_title(title) for title in self.header]
        return [plain.index(title) for title in titles if title in plain]

    def body(self) -> dict[int, list[str]]:
        """The rows under the header that hold anything, by their number from 1."""
        numbered = islice(enumerate(self.rows, start=1), self.header_row + 1, None)
        return {n: row for n, row in numbered if "".join(row).strip() and row != self.header}

    def to_bytes(self) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerows(self.rows)
        return text.getvalue().encode(self.encoding, "surrogateescape")


def plain_title(title: str) -> str:
    return re.sub(r"[\W_]", "", title).lower()


def read_number(text: str) -> float | None:
    """A number with a decimal point or comma. `1,000` could be either, and is none."""
    text = re.sub("[−–]", "-", unicodedata.normalize("NFKC", text)).lstrip("' ").replace(" ", "")
    form = r"[+-]?(\d{1,9}|\d{0,9}(\.\d+|,\d\d?|,\d{4,}))([eE][+-]?0?\d)?"
    return float(text.replace(",", ".")) if re.fullmatch(form, text, re.ASCII) else None


def read_table(path: Path, is_header: Callable[[set[str]], bool], wanted: str) -> Sheet:
    """`is_header` is given a row's plain titles, and `wanted` says what it looks for."""
    data = read_file(path)
    if data.startswith(WORKBOOKS):
        raise InputError(f"{path} is a workbook or a zip. Save it as CSV.")
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding, "surrogateescape")  # so that any byte is written back
        tables = [
            Sheet([], number, separator, encoding)
            for separator in SEPARATORS
            for number, row in enumerate(islice(_rows(text, separator), HEADER_WITHIN))
            if is_header(set(map(plain_title, row)))
        ]
        for table in tables:
            table.rows = list(_rows(text, table.separator))
    except (csv.Error, UnicodeError) as error:
        raise InputError(f"{path} is not a CSV file that can be read: {error}.") from None
    if not tables:
        raise InputError(f"{path} needs a header with {wanted}.")
    table = max(tables, key=lambda table: sum(map(bool, table.header)))
    for row in table.body().values():
        row += [""] * (len(table.header) - len(row))
    return table


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator)
