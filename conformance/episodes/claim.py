"""What a document says happened in an episode."""

from abc import ABC, abstractmethod
from typing import ClassVar

from flightspec.conformance.episodes.engines import Engine
from flightspec.conformance.episodes.recorder import Recorder
from flightspec.conformance.episodes.task import Json, Task


class Claim(ABC):
    """One document in some format. Only `config`, `start` and the actions are taken on trust."""

    schema_name: ClassVar[str]
    config: Json
    start: Json
    stamp: Json | None = None
    """The spec that it says it was made under."""

    def __init__(self, kind: type[Task], document: Json) -> None:
        self.kind, self.document = kind, document

    @abstractmethod
    def read(self) -> None:
        """Find the configuration and the start, or raise `NotARecord`."""

    @abstractmethod
    def check(self, engine: Engine, recorder: Recorder) -> None:
        """Play on from the recorder's reset. Raises `ReplayMismatch` at the first false claim."""
