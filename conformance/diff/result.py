"""What a diff found, as data, as JSON and in words."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.differences import Difference, show_apart
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.output.reruns import save_reproducer
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.conformance.reproducers import of_diff
from flightspec.spec.support.words import counted

FORMAT = "flightspec.diff.v1"
START_WITH_THE_FIRST = "Start with the first difference shown."
IN_DISTRIBUTION = (
    "If they only draw their random numbers differently, "
    "add --in-distribution (in Python, in_distribution=True)."
)


def side_lines(a: str, b: str, origins: Iterable[str]) -> Iterator[str]:
    """Name the sides, each with its file and version."""
    for name, origin in zip((f"A: {a}", f"B: {b}"), origins, strict=True):
        yield f"{name} ({origin})" if origin else name


def space_lines(spaces: Iterable[Difference]) -> Iterator[str]:
    """Show how the spaces differ."""
    for space in spaces:
        ours, theirs = show_apart(space.actual, space.expected)
        yield from ("", f"{space.field} differs", f"  A:       {ours}", f"  B:       {theirs}")


def only_spaces_differ(played: str) -> Conclusion:
    rest = f"What they let be compared does not, in {played}."
    return Conclusion(False, "the spaces of A and B differ.", [rest], "Make them equal first.")


def space_json(space: Difference) -> dict[str, Any]:
    values = Evidence("", actual=space.actual, expected=space.expected).to_json()
    return {"field": space.field, "a": values["actual"], "b": values["expected"]}


@dataclass(frozen=True)
class DiffResult:
    """What a comparison step for step found."""

    a: str
    b: str
    spec: str
    tolerance: float
    episodes: int = 0
    """How many were compared, besides those that were `explored`."""
    steps: int = 0
    differing: dict[str, int] = field(default_factory=dict)
    """How many episodes first differ in each part, such as `reward` or `info.KEY`."""
    difference: Difference | None = None
    """The earliest in an episode. Its `actual` is A's value, and its `expected` B's."""
    evidence: Evidence | None = None
    """Its place, and the shortest script found that shows it."""
    notes: tuple[str, ...] = ()
    spaces: tuple[Difference, ...] = ()
    """How each space first differs. Episodes are then compared as far as the spaces allow."""
    origins: tuple[str, ...] = ("", "")
    """Each side's file and version. A program and a saved side have none."""
    explored: int = 0
    """How many episodes that the search found were compared."""
    reach: Reach = field(default_factory=Reach)
    sides: tuple[tuple[Candidate, frozenset[str]], ...] = ()
    """Those that were played, each with the features that it lacks."""

    def with_reproducer(self) -> Self:
        """Save a Python file that shows the first difference, and return a result that names it."""
        if not (self.evidence or self.spaces):
            return self
        of_actions = any("action_space" in space.field for space in self.spaces)
        space = "action_space" if of_actions else "observation_space"
        text, asserts = of_diff(self.sides, self.evidence, space)
        path = save_reproducer("diff", text, (self.a, [side for side, _ in self.sides]))
        evidence = replace(self._first_evidence, reproducer=path, reproducer_asserts=asserts)
        return replace(self, evidence=evidence)

    @property
    def _first_evidence(self) -> Evidence:
        return self.evidence or Evidence(f"{self.spaces[0].field} differs")

    @property
    def same(self) -> bool:
        return not (self.difference or self.spaces or self.reach.gaps)

    def to_json(self) -> dict[str, Any]:
        names = ("a", "b", "spec", "tolerance", "same", "episodes", "steps", "differing", "notes")
        spaces = [*map(space_json, self.spaces)]
        first = self._first_evidence.to_json() | spaces[0] if spaces else None
        if self.difference and self.evidence:
            first = self.evidence.to_json() | {"field": self.difference.field}
            first["a"], first["b"] = first.pop("actual"), first.pop("expected")
        return {
            "format": FORMAT,
            **{name: getattr(self, name) for name in (*names, "origins", "explored")},
            "spaces": spaces,
            "reached": self.reach.to_json(self.steps),
            "first": first,
        }

    def text(self, rerun: str | None = None) -> str:
        return f"{self.details(rerun)}\n\n{self.conclusion}"

    def details(self, rerun: str | None = None) -> str:
        """All that precedes the conclusion. The command `rerun` shows the difference again."""
        lines = [*side_lines(self.a, self.b, self.origins), *space_lines(self.spaces)]
        if self.difference and self.evidence:
            evidence, found = self.evidence, self.difference
            values = show_apart(found.actual, found.expected)
            lines += ["", ": ".join(filter(None, [evidence.place, f"{found.field} differs"]))]
            labelled = {
                "A": values[0],
                "B": values[1],
                "config": evidence.config_text,
                "earlier": evidence.earlier,
                "actions": evidence.actions,
                "rerun": rerun,
            }
            lines += [f"  {f'{label}:':9}{text}" for label, text in labelled.items() if text]
            lines += [textwrap.indent(evidence.details, "    ")] if evidence.details else []
        lines += self.evidence.reproducer_line if self.evidence else []
        lines += ["", *self.notes, *self.reach.gaps]
        if not self.differing:
            lines += self.reach.text_lines(self.steps)
        return escape_control_chars("\n".join(lines).rstrip())

    @property
    def parts_by_chance(self) -> bool:
        """Whether the sides differ at a reset already, as they do with different generators."""
        valued = self.difference and self.difference.field.startswith(("observation", "info"))
        return bool(valued and self.evidence and self.evidence.step == 0)

    @property
    def conclusion(self) -> Conclusion:
        searched = f"{self.explored:,} from the search, " if self.explored else ""
        episodes = counted(self.episodes + self.explored, "episode")
        played = f"{episodes} ({searched}{counted(self.steps, 'step')})"
        if self.same:
            agree = f"A and B agree in {played}, within {self.tolerance:g}."
            return Conclusion(True, agree, self.reach.caveats, "There is nothing to fix.")
        if not (self.differing or self.spaces):
            finding = f"A and B agree in {played}, but without the search that proves little."
            return Conclusion(False, finding, next_step="Mend what stopped it, and compare again.")
        if not self.differing:
            return only_spaces_differ(played)
        parts = ", ".join(f"{part} in {count:,}" for part, count in self.differing.items())
        count = sum(self.differing.values())
        finding = f"A and B differ in {count:,} of {played}: first in {parts}."
        if self.parts_by_chance:
            return Conclusion(False, finding, ["They part at a reset already."], IN_DISTRIBUTION)
        return Conclusion(False, finding, next_step=START_WITH_THE_FIRST)
