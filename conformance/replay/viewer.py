"""What an environment supplies so that people can see it. Shared code knows only this."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from flightspec.conformance.checks.verdicts import Evidence
from flightspec.spec import Spec

Tone = Literal["plain", "good", "warn", "bad"]


class Note(NamedTuple):
    text: str
    tone: Tone = "plain"
    aside: bool = False
    """For the terminal only: a page shows the same in its panel."""


class Outcome(NamedTuple):
    """How an episode went. The sign tells outcomes apart where colour cannot."""

    label: str
    sign: str
    tone: Tone


UNFINISHED = Outcome("unfinished", "…", "plain")


@dataclass(frozen=True)
class Moment:
    """An episode after its reset or one of its steps, in the domain's words."""

    clock: str
    action: str
    notes: Sequence[Note]
    scene: Any
    """What the macros `drawing` and `panel`, in the environment's `drawing.html`, are given."""
    choices: Sequence[int] = ()
    """The actions that a page offers its reader from here."""


class Viewer(ABC):
    finisher: ClassVar[str]
    """The built-in policy that finishes a branch."""
    repeats_record: ClassVar[bool]
    """Whether a branch first takes the record's later actions, as they still mean the same."""

    @abstractmethod
    def opening(self, env: Any) -> Moment:
        """The reference, just reset."""

    @abstractmethod
    def after(self, env: Any, before: Moment, action: int) -> Moment:
        """The reference, just stepped."""

    @abstractmethod
    def action_names(self, moment: Moment) -> dict[str, int]:
        """The actions that can be named from here, first as a timeline prints them."""

    def name_action(self, moment: Moment, action: int) -> str:
        names = self.action_names(moment).items()
        return next((name for name, named in names if named == action), f"action {action}")

    @abstractmethod
    def outcome(self, result: dict[str, Any]) -> Outcome:
        """From a record's result."""

    @abstractmethod
    def scene_of(self, evidence: Evidence) -> Any:
        """The candidate's own account of where a rule broke, or None if it cannot be drawn."""


def viewer_for(spec: Spec) -> Viewer:
    viewer: Viewer = importlib.import_module(f"flightspec.conformance.{spec.name}.timeline").VIEWER
    return viewer
