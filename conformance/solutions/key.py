"""The answer key: what a solution did, without its code. Students get its public part as a file."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from flightspec.conformance.core.candidates.values import decode, encode_received
from flightspec.conformance.core.model import EnvModel
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.diff.saved import trace_from_json, trace_to_json
from flightspec.conformance.solutions.census import Route, Situation, Table
from flightspec.conformance.solutions.places import Places
from flightspec.spec import InputError
from flightspec.spec.support.files import read_file

FORMAT = "flightspec.assignment.v1"
PUBLIC_FILE = "assignment.json.gz"


@dataclass(frozen=True)
class AnswerKey:
    """What a solution does under one set of constructor arguments."""

    arguments: str
    """As a Python literal."""
    tolerance: float
    ignored_info: list[str]
    """Patterns for the keys of `info` that are not compared."""
    budget: int
    """The steps of its longest search."""
    scripts: list[bytes] = field(default_factory=list)
    """Each with its replies, as `pack_trace` gives it."""
    situations: list[Situation] = field(default_factory=list)
    owed: list[Situation] = field(default_factory=list)
    """Those that it reaches so reliably that a faithful submission reaches them too."""
    routes: list[Route] = field(default_factory=list)
    table: Table = field(default_factory=dict)
    places: Places = field(default_factory=Places)
    steered: int = 0
    """How many numbers of its observation depend on the actions."""
    has_chance: bool = True
    """Whether the seed changes anything."""
    steps_draw: bool = False
    """Whether `step` draws random numbers."""
    public: int = 0
    """How many of the scripts, from the first, students get."""
    survey: bytes = b""
    """A pickled `SolutionSample`. Students do not get it."""

    def traces(self, model: EnvModel) -> Iterator[Trace]:
        for packed in self.scripts:
            yield trace_from_json(decode(zlib.decompress(packed).decode()), model, Path(FORMAT))


def pack_trace(trace: Trace) -> bytes:
    """A script with its replies, compressed, as a key holds it."""
    line = trace_to_json(trace, lambda key: key in ("value", "mask"))
    return zlib.compress(encode_received(line).encode(), 1)


@dataclass(frozen=True)
class PublicAssignment:
    """What a student's own check needs."""

    impl: str
    """The starter's file and class."""
    worth: dict[str, float]
    """The points of the rules that a student can check, by id."""
    max_score: float
    keys: list[AnswerKey]

    def to_bytes(self) -> bytes:
        keys = []
        for key in self.keys:
            scripts = [zlib.decompress(each).decode() for each in key.scripts[: key.public]]
            keys.append({k: v for k, v in asdict(key).items() if k != "survey"})
            keys[-1]["scripts"] = scripts
        data = {"format": FORMAT, **vars(self), "keys": keys}
        return gzip.compress(encode_received(data).encode(), mtime=0)

    @classmethod
    def read(cls, path: Path) -> "PublicAssignment":
        packed = read_file(path)
        try:  # some browsers unpack what they download
            data = decode((packed if packed[:1] == b"{" else gzip.decompress(packed)).decode())
            if data.pop("format") != FORMAT:
                raise ValueError
            return cls(**data | {"keys": [*map(_read_key, data["keys"])]})
        except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError, AttributeError):
            raise InputError(
                f"{path} is damaged, or is not the assignment's file. Take it from the handout."
            ) from None


def _read_key(data: dict[str, Any]) -> AnswerKey:
    key = AnswerKey(**data)
    return replace(
        key,
        survey=b"",  # nothing from a file is ever unpickled
        scripts=[zlib.compress(text.encode(), 1) for text in data["scripts"]],
        situations=[Situation(*each) for each in key.situations],
        owed=[Situation(*each) for each in key.owed],
        places=Places(
            {seen: [Situation(*s) for s in due] for seen, due in data["places"]["settled"].items()},
            data["places"]["bounds"],
        ),
    )
