"""What an environment supplies so that people can see it. Shared code knows only this."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from flightspec.conformance.core.verdicts import Evidence

Tone = Literal["plain", "good", "warn", "bad"]


class Note(NamedTuple):
    text: str
    tone: Tone = "plain"
    aside: bool = False
    """For the terminal only: a page shows the same in its panel."""


class Ending(NamedTuple):
    """How an episode went. The sign tells outcomes apart where colour cannot."""

    label: str
    sign: str
    tone: Tone


UNFINISHED = Ending("unfinished", "…", "plain")


@dataclass(frozen=True)
class Moment:
    """An episode after its reset or one of its steps, in the domain's words."""

    clock: str
    action: str
    notes: Sequence[Note]
    scene: Any
    """What the macros `drawing` and `panel`, in the viewer's template, are given."""
    choices: Sequence[int] = ()
    """The actions that a page offers its reader from here."""
    decisive: bool = False
    """Whether the episode fails here, so that a page should open at this step."""


class Viewer:
    """Tells an episode in the domain's words. This one knows none, and draws nothing."""

    finisher: ClassVar[str | None] = None
    """The built-in policy that finishes a branch, if there is one."""
    repeats_record: ClassVar[bool] = True
    """Whether a branch first takes the record's later actions, as they still mean the same."""
    template: ClassVar[Path | None] = None
    """Jinja macros: `drawing(scene)`, `panel(scene, offers)` and `key()`."""

    def opening(self, env: Any) -> Moment:
        """The reference, just reset."""
        return Moment("", "start", (), None)

    def after(self, env: Any, before: Moment, action: int) -> Moment:
        """The reference, just stepped."""
        return Moment("", self.name_action(before, action), (), None)

    def arrange(self, scenes: list[Any]) -> list[Any]:
        """The scenes of all a world's branches, made to agree in layout before they are drawn."""
        return scenes

    def action_names(self, moment: Moment) -> dict[str, int]:
        """The actions that can be named from here, first as a timeline prints them."""
        return {}

    def name_action(self, moment: Moment, action: int) -> str:
        names = self.action_names(moment).items()
        return next((name for name, named in names if named == action), f"action {action}")

    def outcome(self, result: dict[str, Any]) -> Ending:
        """How the episode with this record's `result` went."""
        return Ending(str(result["reason"]), "■", "plain") if result["finished"] else UNFINISHED

    def scene_of(self, evidence: Evidence) -> Any:
        """The candidate's own account of where a rule broke, or None if it cannot be drawn."""
        return None
