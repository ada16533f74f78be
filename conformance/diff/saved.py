"""The file of saved outputs that `diff --save` writes and `diff --against` reads."""

import gzip
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from flightspec.conformance.core.candidates.values import decode, encode_received
from flightspec.conformance.core.model import EnvModel
from flightspec.conformance.core.script import read_calls, script_to_json
from flightspec.conformance.core.trace import Trace
from flightspec.spec import InputError, schema
from flightspec.spec.loader import format_of
from flightspec.spec.support.destinations import sole_writer
from flightspec.spec.support.files import (
    GZIP,
    UNDECODABLE,
    UNDECODED,
    TextStream,
    is_gzip_name,
    read_head,
    replacing,
)
from flightspec.spec.support.validation import schema_problem

FORMAT = format_of("outputs")
MAX_LINE_BYTES = 512 * 2**20
_SAVE_AGAIN = "Restore it, or save it again with `flightspec diff --save`."


@dataclass(frozen=True)
class SavedSide:
    """The file that `--save` wrote: a header, a line for each script, and one that counts them."""

    path: Path
    spec: str
    directed: bool
    impl: str
    lacks: list[str]
    counted: bool = True
    """Whether the last line counts the scripts. The first files of this format had no such line."""

    @classmethod
    def read(cls, path: Path) -> "SavedSide":
        """Open the file, and refuse it before anything is played unless it is whole."""
        lines, scripts, last = _lines(path), 0, (1, "")
        header = _parse(path, *next(lines, (1, "null")))
        if problem := schema_problem(header, schema("outputs")):
            raise InputError(f"{path} is not a file of `flightspec diff --save`: {problem}.")
        for last in lines:  # noqa: B007 (only the last is parsed now)
            scripts += 1
        counted, end = header.get("counted", False), scripts and _parse(path, *last)
        if not scripts or (counted and end != _closing_line(scripts - 1)):
            raise InputError(
                f"{path} is incomplete: it was cut short, or its lines were edited. {_SAVE_AGAIN}"
            )
        facts = {key: header[key] for key in ("spec", "directed", "impl", "lacks")}
        return cls(path, **facts, counted=counted)

    @property
    def notes(self) -> list[str]:
        """What a reader of the result should know. A gzipped file shows a cut by itself."""
        if self.counted or read_head(self.path).startswith(GZIP):
            return []
        return [
            f"{self.path} is from an earlier release, which kept no count, so it cannot be told "
            "whether the file is whole. Check the number of episodes, or save it again."
        ]

    def traces(self, model: EnvModel) -> Iterator[tuple[Trace, bool]]:
        """Read the scripts with their replies, one at a time, and whether the search found each."""
        for number, text in islice(_lines(self.path), 1, None):
            line = _parse(self.path, number, text)
            try:
                _validate_calls(line["calls"])
                trace = trace_from_json(line, model, self.path)
            except (LookupError, TypeError, ValueError):
                raise InputError(f"{self.path}, line {number} is damaged.") from None
            if trace.events:
                yield trace, line.get("explored") is True

    @contextmanager
    def writing(self) -> Iterator[Callable[..., None]]:
        """Yield a function that adds a trace. The file is replaced once all are written."""
        header = {"format": FORMAT} | {k: v for k, v in vars(self).items() if k != "path"}
        with sole_writer(self.path), replacing(self.path) as draft, ExitStack() as stack:
            file: Any = draft
            scripts = 0
            if is_gzip_name(self.path):
                file = stack.enter_context(gzip.GzipFile("", "wb", 3, draft, mtime=0))

            def write(trace: Trace, explored: bool = False) -> None:
                nonlocal scripts
                line = trace_to_json(trace, lambda key: key != "state")
                if explored:
                    line["explored"] = True
                file.write(f"{encode_received(line)}\n".encode())
                scripts += 1

            file.write(f"{json.dumps(header)}\n".encode())
            yield write
            file.write(f"{json.dumps(_closing_line(scripts))}\n".encode())


def trace_to_json(trace: Trace, is_kept: Callable[[str], bool]) -> dict[str, Any]:
    """The calls that were answered, and their replies with only the keys that are kept."""
    answered = [event for event in trace.events if not event.breakdown]
    replies = [{k: v for k, v in event.reply.items() if is_kept(k)} for event in answered]
    return {"calls": script_to_json([event.call for event in answered]), "replies": replies}


def trace_from_json(data: dict[str, Any], model: EnvModel, path: Path) -> Trace:
    """Undo `trace_to_json`. An error names the file `path`."""
    trace, calls = Trace(model), read_calls(data["calls"], model.spec, path)
    for call, reply in zip(calls, data["replies"], strict=True):
        trace.record(call, dict(reply))
    return trace


def _closing_line(scripts: int) -> dict[str, Any]:
    """The last line: an empty script, with the number of those before it."""
    return {"calls": [], "replies": [], "scripts": scripts}


def _validate_calls(calls: list[dict[str, Any]]) -> None:
    """Of steps that differ only in their action, one is enough. All would double a diff's time."""
    for call in {repr(call | {"action": None}): call for call in calls}.values():
        if problem := schema_problem(call, schema("script")["$defs"]["call"]):
            raise ValueError(problem)


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    try:
        with path.open("rb") as packed:
            file = TextStream(packed)
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), ""), 1):
                if UNDECODED in line:
                    raise InputError(f"{path}, line {number} {UNDECODABLE}.")
                if line.strip() and not file.damage:
                    yield number, line
            if file.damage:
                raise InputError(f"{path} is damaged or incomplete: {file.damage}. {_SAVE_AGAIN}")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _parse(path: Path, number: int, line: str) -> Any:
    try:
        return decode(line)
    except (ValueError, TypeError, LookupError, RecursionError):
        raise InputError(
            f"{path}, line {number} is damaged or incomplete, "
            "or this is not a file of `flightspec diff --save`."
        ) from None
