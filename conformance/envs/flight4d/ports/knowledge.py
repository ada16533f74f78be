"""What is known of the aircraft in an episode whose state the candidate does not show."""

from dataclasses import dataclass
from typing import Any

from flightspec.conformance.core.findings import Finding
from flightspec.conformance.core.trace import Episode
from flightspec.conformance.envs.flight4d.rows import Array


@dataclass
class Knowledge:
    """The adapter writes it as the episode is played, and the checks read it afterwards."""

    obstacle: str = ""
    """Why the candidate cannot be judged in full, if this episode shows that it cannot."""
    followed: int = 0
    """How many frames, from the reset on, have outputs that bear out the inferred state."""
    witnessed: int | None = None
    """How many of them vouch for the dynamics too, if not all."""
    parted_for: tuple[str, ...] = ()
    """Patterns of the rules that may judge the next frame, in which the outputs parted."""
    confirmed_late: bool = False
    """Whether the observation at reset was wrong, and only the first step showed the start."""
    estimate: Array | None = None
    """For a start of the candidate's own drawing: its state, as the observation gives it."""
    seed_finding: tuple[str, Finding] | None = None
    """The rule that says what this episode's seed should give, and how it fared."""


def knowledge_of(episode: Episode) -> Knowledge | None:
    """None if the candidate shows its state, or nothing has tried to infer it."""
    found: Knowledge | None = vars(episode).get("knowledge")
    return found


def attach(episode: Episode, knowledge: Knowledge) -> None:
    vars(episode)["knowledge"] = knowledge


def given_scenario_of(episode: Episode) -> Any:
    """The scenario that the episode's reset was given, or None."""
    return (episode.options or {}).get("scenario")
