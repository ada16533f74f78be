"""A branch as a timeline: one entry for each step, or for each stretch where nothing happens."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from flightspec.conformance.episodes.viewer import Note
from flightspec.conformance.output.terminal import columns
from flightspec.conformance.timelines.branches import Branch, Node


class TimelineRow(NamedTuple):
    first: int
    last: int
    clock: str
    action: str
    notes: Sequence[Note]
    reward: float

    @property
    def steps(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}-{self.last}"


def timeline_rows(nodes: Sequence[Node]) -> list[TimelineRow]:
    runs = groupby(nodes, lambda node: node.step if node.moment.notes else node.moment.action)
    return [_entry(list(run)) for _, run in runs]


def amount(value: float) -> str:
    """A reward, with no minus sign on a zero."""
    return f"{round(value, 4) + 0.0:.4f}"


def timeline_lines(branch: Branch, since: int = 0) -> list[Note]:
    """The timeline as lines for the terminal, from step `since` on."""
    rows = timeline_rows(branch.nodes[since:])
    table = [("step", "clock", "reward")]
    table += [(row.steps, row.clock, amount(row.reward) if row.last else "") for row in rows]
    header, *starts = columns(table, words=())
    lines = [Note(header)]
    for start, row in zip(starts, rows, strict=True):
        lines.append(Note(f"{start:{len(header)}}  {row.action}"))
        lines += [Note(f"{' ' * len(header)}    {note.text}", note.tone) for note in row.notes]
    return [*lines, Note(conclusion(branch), "bad" if branch.dispute else branch.outcome.tone)]


def return_gap(branch: Branch, first: Branch) -> str:
    """The return of `branch` minus that of `first`."""
    whole = branch.result["finished"] and first.result["finished"]
    gap = amount(branch.result["return"] - first.result["return"])
    return gap if whole else f"{gap}, as far as each was played"


def conclusion(branch: Branch) -> str:
    if branch.dispute and not branch.result["finished"]:
        return f"The replay stops at step {len(branch.actions)}, since the record is rejected."
    terms = (branch.result["terms"] or {}).items()
    parts = ", ".join(f"{name.replace('_', '-')} {amount(term)}" for name, term in terms)
    split = f" ({parts})" if parts else ""
    return f"Outcome: {branch.outcome.label}. Return {amount(branch.result['return'])}{split}."


def _entry(run: list[Node]) -> TimelineRow:
    moment, reward = run[-1].moment, math.fsum(node.reward for node in run)
    return TimelineRow(run[0].step, run[-1].step, moment.clock, moment.action, moment.notes, reward)
