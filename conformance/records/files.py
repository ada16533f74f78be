"""Which files `verify` reads."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.records.reading import Document, read_documents

_RECORD_FILE = re.compile(r"\.(json|jsonl|ndjson|gz)$", re.IGNORECASE)
_EMPTY = "the folder has no .json, .jsonl, .ndjson or .gz file"


def find_documents(
    paths: Iterable[Path], others: Iterable[Path] = ()
) -> Iterator[tuple[Path, Document]]:
    """Each file once. A folder's search leaves out `others`, which are known not to be records."""
    seen: set[str] = set()
    left_out = {os.path.realpath(path) for path in others}
    for path in paths:
        files = [path]
        if os.path.isdir(path):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
            files = [file for file in _search(path) if os.path.realpath(file) not in left_out]
        if not files:
            yield path, Document(1, problem=_EMPTY)
        for file in files:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                yield from ((file, document) for document in _read(file))


def _read(file: Path) -> Iterator[Document]:
    for document in read_documents(file):
        if document.problem and file.suffix.lower() == ".csv":
            advice = "An action trace in CSV is scored by `flightspec grade agents`"
            yield replace(document, problem=f"{document.problem}. {advice}")
        else:
            yield document


def _search(folder: Path) -> list[Path]:
    """A folder that cannot be listed is returned too, so that reading it says why."""
    found: list[Path] = []
    errors: list[OSError] = []
    for root, folders, names in os.walk(folder, onerror=errors.append):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        paths = (Path(root, name) for name in names if _RECORD_FILE.search(name))
        found += [path for path in paths if not path.name.startswith(".") and not path.is_fifo()]
    return sorted(found + [Path(error.filename) for error in errors])
