"""Compare two implementations in distribution, and say what was found."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flightspec.conformance.core.differences import Difference, show_apart
from flightspec.conformance.core.discrepancies import Discrepancy
from flightspec.conformance.core.distributions import (
    FALSE_ALARM,
    POWER,
    Reach,
    Sample,
    compare_samples,
)
from flightspec.conformance.core.session import Session
from flightspec.conformance.diff.measures import ENDING, FAILED_STEP, UNENDED
from flightspec.conformance.diff.result import (
    START_WITH_THE_FIRST,
    only_spaces_differ,
    side_lines,
    space_json,
    space_lines,
)
from flightspec.conformance.diff.survey import RESET, STARTS, WHOLE, Survey
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.output.html import render
from flightspec.conformance.output.terminal import columns, escape_control_chars
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.words import counted

FORMAT = "flightspec.distribution.v1"
TOPICS = ("starts", "observations", "rewards", "endings", "info", "masks")
"""With the likelier causes of a difference before their effects."""
SHOWN_OF_A_TOPIC = 2
LARGE_GAP = 0.5
UNSEEN = (
    f"Smaller differences than these could have gone unseen. Larger ones are found {POWER:.0%} "
    "of the time."
)


@dataclass(frozen=True)
class DistributionResult:
    """What a comparison in distribution found, and what it could have missed."""

    a: str
    b: str
    seed: int
    discrepancies: list[Discrepancy]
    """Those of the starts and the shortest episodes come first, and of those the clearest."""
    reach: dict[str, Reach]
    """For the starts, and for each other group of episodes."""
    spaces: tuple[Difference, ...] = ()
    origins: tuple[str, ...] = ("", "")
    """Each side's file and version."""
    notes: tuple[str, ...] = ()

    @property
    def same(self) -> bool:
        return not (self.discrepancies or self.spaces)

    @property
    def by_topic(self) -> dict[str, list[Discrepancy]]:
        """The topics that differ, in the order of `TOPICS`."""
        topics = sorted({found.topic for found in self.discrepancies}, key=TOPICS.index)
        return {topic: [d for d in self.discrepancies if d.topic == topic] for topic in topics}

    @property
    def shown(self) -> list[Discrepancy]:
        """The first few of each topic, but for those that repeat a quantity or its figures."""
        shown: list[Discrepancy] = []
        for found in self.discrepancies:
            others = [each for each in shown if each.topic == found.topic]
            if len(others) < SHOWN_OF_A_TOPIC and not any(
                each.quantities == found.quantities or (each.a, each.b) == (found.a, found.b)
                for each in others
            ):
                shown.append(found)
        return shown

    @property
    def conclusion(self) -> Conclusion:
        played = f"{counted(self.reach[STARTS].episodes, 'episode')} of each"
        if self.same:
            agree = f"A and B agree in distribution, in {played}."
            more = "To see more, raise --budget, or name a --policy that plays the task well."
            return Conclusion(True, agree, self.caveats, more)
        differ = ", ".join([*(["spaces"] if self.spaces else []), *self.by_topic])
        if not self.discrepancies:
            return only_spaces_differ(played)
        odds = f"Chance alone fails fewer than one comparison in {round(1 / FALSE_ALARM):,}."
        finding = f"A and B differ in distribution, in {played}: {differ}."
        return Conclusion(False, finding, [odds], START_WITH_THE_FIRST)

    @property
    def caveats(self) -> list[str]:
        """Name the groups of episodes that were too few to show much."""
        return [
            f"{group.capitalize()}, only {reach.episodes} were compared, so a large gap may hide."
            for group, reach in self.reach.items()
            if reach.gap > LARGE_GAP
        ]

    @property
    def reach_rows(self) -> list[list[str]]:
        """A table, with its heading, of the least differences that would have been found."""
        heading = [
            "Compared",
            "Episodes",
            "Gap in how often an event holds",
            "Event on one side only",
        ]
        return [heading] + [
            [group, f"{reach.episodes:,}", f"{100 * reach.gap:.1f} points", f"{reach.rare:.1%}"]
            for group, reach in self.reach.items()
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            **{
                name: getattr(self, name) for name in ("a", "b", "seed", "same", "notes", "origins")
            },
            "false_alarm": FALSE_ALARM,
            "spaces": [*map(space_json, self.spaces)],
            "topics": {topic: len(found) for topic, found in self.by_topic.items()},
            "differences": [found.to_json() for found in self.shown],
            "reach": {group: reach._asdict() for group, reach in self.reach.items()},
        }

    def text(self) -> str:
        return f"{self.details()}\n\n{self.conclusion}"

    def details(self) -> str:
        """All that precedes the conclusion."""
        lines = [*side_lines(self.a, self.b, self.origins), *space_lines(self.spaces)]
        for found in self.shown:
            lines += ["", f"{found.topic}: {found.group}, {found.event}"]
            lines.append(textwrap.indent(found.figures("A", "B"), "  "))
        if not self.discrepancies:
            lines += ["", UNSEEN, *(f"  {row}" for row in columns(self.reach_rows))]
        return escape_control_chars("\n".join([*lines, "", *self.notes]).rstrip())

    def page(self) -> str:
        """The result as HTML, with a drawing of both distributions for each difference."""
        spaces = [(space.field, *show_apart(space.actual, space.expected)) for space in self.spaces]
        template = Path(__file__).with_name("distribution.html")
        return render(template, result=self, spaces=spaces, unseen=UNSEEN)


def sample_both(
    survey: Survey,
    sessions: Sequence[Session],
    policies: Sequence[Any] = (None, None),
    progress: Progress = unwatched,
) -> list[Sample]:
    """Play a survey on A and B at once, so that their processes work side by side."""
    shares, leaving = [0, 0], False

    def sample(side: int) -> Sample:
        def advance(done: int, total: int) -> None:
            if leaving:
                raise InterruptedError
            shares[side] = done
            progress(sum(shares), 2 * total)

        return survey.sample(sessions[side], "AB"[side], policies[side], advance)

    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(sample, 1)
        try:
            return [sample(0), theirs.result()]
        finally:
            leaving = True


def compare_surveyed(
    survey: Survey, a: Sample, b: Sample, names: Sequence[str] = ("A", "B")
) -> DistributionResult:
    """Test two samples of one survey against each other."""
    comparison = compare_samples(a, b)
    reach = {group.name: comparison.reach[group.name] for group in survey.groups}
    notes = [*survey.notes, *_failures("A", a, reach), *_failures("B", b, reach)]
    for group in survey.groups:
        if group.name == WHOLE and (cut := (a[WHOLE][ENDING] == UNENDED).mean()):
            most = counted(group.horizon, "step")
            notes.append(f"{cut:.0%} of A's whole episodes were cut short, after {most}.")
    found = comparison.discrepancies
    return DistributionResult(names[0], names[1], survey.seed, found, reach, notes=tuple(notes))


def _failures(side: str, sample: Sample, groups: Iterable[str]) -> Iterator[str]:
    """Tell of any exceptions, since a few are too few for the test to see."""
    steps = (sample[group][ENDING] == FAILED_STEP for group in groups if group != STARTS)
    if count := int(sum(map(sum, [sample[STARTS][RESET] == 0, *steps]))):
        failed = f"{side} raised, or returned nonsense, in {counted(count, 'episode')}"
        yield f"{failed}. Check it with `--spec gymnasium`."
