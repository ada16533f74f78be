"""What a run has reached, so that a pass can say how much it is worth."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flightspec.conformance.core.effort import USUAL_BUDGET
from flightspec.conformance.core.trace import Episode, Trace
from flightspec.spec.support.words import counted, listed

MOST_SPANS = 8


@dataclass
class Reach:
    """The episodes of a run: those that were judged, and those of its search."""

    episodes: int = 0
    terminated: int = 0
    truncated: int = 0
    longest: int = 0
    returns: list[float] = field(default_factory=list)
    """The least and the greatest return of an episode that ended, if one did."""
    budget: int | None = None
    """That of the explorer's search, if there was one."""
    search_steps: int = 0
    exhausted: bool = False
    """Whether the search stopped early, as nothing new turned up."""
    lines: list[dict[str, Any]] = field(default_factory=list)
    """For each file of the candidate's that the search ran: its `lines`, and the spans `unrun`."""
    gaps: list[str] = field(default_factory=list)
    """What flightspec could not do. A run with a gap has not passed."""

    def add(self, trace: Trace) -> None:
        for episode in trace.episodes:
            last = episode.frames[-1]
            self.episodes += 1
            self.terminated += last.terminated
            self.truncated += last.truncated and not last.terminated
            self.longest = max(self.longest, len(episode.frames) - 1)
        with np.errstate(all="ignore"):
            self._widen([_return_of(e) for e in trace.episodes if e.frames[-1].ended])

    def extend(self, other: "Reach") -> None:
        self.episodes += other.episodes
        self.terminated += other.terminated
        self.truncated += other.truncated
        self.longest = max(self.longest, other.longest)
        self._widen(other.returns)
        if other.budget is not None:
            self.exhausted = other.exhausted and (self.exhausted or self.budget is None)
            self.budget = (self.budget or 0) + other.budget
        self.search_steps += other.search_steps
        self.lines += [file for file in other.lines if file not in self.lines]
        self.gaps += other.gaps

    def _widen(self, returns: Iterable[float]) -> None:
        if known := [each for each in (*self.returns, *returns) if math.isfinite(each)]:
            self.returns = [min(known), max(known)]

    @property
    def caveats(self) -> list[str]:
        """What a verdict must say of itself, as it weakens a pass."""
        caveats = []
        if self.episodes and not self.terminated + self.truncated:
            caveats.append("No episode ended.")
        if self.budget == 0:
            caveats.append("There was no search for rare states.")
        elif self.budget and self.budget < USUAL_BUDGET / 2:
            caveats.append(f"This was a small search, of {counted(self.search_steps, 'step')}.")
        return caveats

    def text_lines(self, judged_steps: int, dashes: str = "--") -> list[str]:
        """The figures in words. `dashes` begin the name of an option."""
        if not self.episodes:
            return []
        steps = counted(judged_steps + self.search_steps, "step")
        ends = f"{self.terminated:,} terminated, {self.truncated:,} truncated"
        figures = [f"{steps} in {counted(self.episodes, 'episode')} ({ends})"]
        figures.append(f"the longest {counted(self.longest, 'step')}")
        if self.returns:
            figures.append("returns from {} to {}".format(*map(_rounded, self.returns)))
        lines = [f"reached: {'; '.join(figures)}"]
        if self.budget:
            early = ", until nothing new turned up" if self.exhausted else ""
            searched = f"{counted(self.search_steps, 'step')}{early}"
            lines.append(f"searched: {searched} (repeat it with {dashes}budget {self.budget})")
        return lines + self.unrun_lines

    @property
    def unrun_lines(self) -> list[str]:
        """The lines of the candidate's own code that never ran, a file to a line."""
        lines = []
        for file in self.lines:
            spans = [
                f"{first}{f'-{last}' if last > first else ''} ({function})"
                for function, first, last in file["unrun"]
            ]
            if spans:
                lines.append(f"never ran: {_short(file['file'])}: {listed(spans, MOST_SPANS)}")
        if self.lines and not lines:
            return ["every line of its own reset and step ran"]
        return lines

    def to_json(self, judged_steps: int) -> dict[str, Any]:
        return {"steps": judged_steps + self.search_steps, **asdict(self)}


def _return_of(episode: Episode) -> float:
    """The sum of its rewards, or NaN if they cannot be added."""
    try:
        return float(np.array([frame.reward for frame in episode.frames[1:]]).sum())
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _rounded(number: float) -> str:
    """Four figures, but 12,345 and not 1.234e+04."""
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e9 else f"{number:.4g}"


def _short(file: str) -> str:
    """A file's path from the current folder, or else from the top of its package."""
    path = Path(file)
    if path.is_relative_to(Path.cwd()) and "site-packages" not in path.parts:
        return path.relative_to(Path.cwd()).as_posix()
    top = next((folder for folder in path.parents if not (folder / "__init__.py").exists()), None)
    return path.relative_to(top or path.parent).as_posix()
