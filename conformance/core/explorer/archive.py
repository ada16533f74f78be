"""Remember the states that were new in some way, each as the actions that lead to it."""

import math
import random
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import groupby, repeat
from typing import NamedTuple

import numpy as np

from flightspec.conformance.core.explorer.features import BINS, Bins, Table
from flightspec.conformance.core.explorer.rollout import (
    COUNTS,
    GAINS,
    RETURN,
    REWARD,
    STEP,
    Chunk,
    Rollout,
)

MOST_CELLS = 20_000
"""The most cells of one kind, so that memory does not grow with the search."""
TOURNAMENT = 24
RARE_VISITS = 60
LONG_RUN = 8
NEARER = 0.98
DETOUR = 60
"""The steps by which a cell's latest way may be longer than twice its shortest."""


class Node(NamedTuple):
    """A state: that after some steps of an episode."""

    rollout: Rollout
    step: int

    @property
    def total(self) -> float:
        """The return so far."""
        return self.rollout.fingerprints[self.step][1]

    @property
    def is_last(self) -> bool:
        """Whether no step can follow it."""
        rollout = self.rollout
        return self.step >= len(rollout.actions) and (rollout.ended or rollout.oddity is not None)


def end_of(rollout: Rollout | None) -> Node | None:
    return Node(rollout, len(rollout.actions)) if rollout else None


@dataclass(slots=True)
class Cell:
    """The states that are alike in some way, with the shortest way to one of them."""

    node: Node
    latest: Node
    """Another way, not much longer, which may have done other things on its way."""
    visits: int = 1


class Cells:
    """Cells of one kind, by their keys."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Cell] = {}
        self._all: list[Cell] = []

    def visit(self, rollout: Rollout, steps: Iterable[tuple[Hashable, int]]) -> list[int]:
        """Count a visit for each key, at its step. Returns the steps whose keys were new."""
        new, cells = [], self.by_key
        for key, step in steps:
            if (cell := cells.get(key)) is not None:
                cell.visits += 1
                if step < cell.node.step:
                    cell.node = Node(rollout, step)
                elif step < 2 * cell.node.step + DETOUR:
                    cell.latest = Node(rollout, step)
            elif len(cells) < MOST_CELLS:
                cells[key] = cell = Cell(Node(rollout, step), Node(rollout, step))
                self._all.append(cell)
                new.append(step)
        return new

    def choose(self, rng: random.Random, by_return: bool = False) -> Node | None:
        """One of the least visited, and by preference one that is quickly reached.

        With `by_return`, it is one of those with a high return.
        """
        if not self._all:
            return None
        rivals = rng.choices(self._all, k=max(TOURNAMENT, min(len(self._all) // 8, 128)))
        if by_return:
            rivals.sort(key=lambda cell: -cell.node.total)
            del rivals[len(rivals) // rng.choice((2, 4, 8, 16)) :]
        cell = min(rivals, key=lambda cell: cell.visits**2 * (cell.node.step + 20))
        cell.visits += 1
        return rng.choice((cell.node, cell.latest))

    def is_rare(self, key: Hashable) -> bool:
        cell = self.by_key.get(key)
        return cell is not None and cell.visits < RARE_VISITS

    def rarest_first(self) -> list[Node]:
        return [cell.node for cell in sorted(self._all, key=lambda cell: cell.visits)]


class Frontier:
    """The states with the greatest value of one column yet, from which play can go on."""

    def __init__(self, column: int, floor: float = 0) -> None:
        self.column, self.floor = column, floor
        self.greatest, self.cells = floor, Cells()

    def visit(self, rollout: Rollout, first: int, table: Table, states: list[Hashable]) -> None:
        """Take in the rows of the steps from `first`, and the key of each one's state."""
        values = table[:, self.column]
        if Node(rollout, first + len(values) - 1).is_last:
            values = values[:-1]
        greatest = np.fmax.reduce(values, initial=self.floor)
        if greatest >= self.greatest and greatest > self.floor:
            if greatest > self.greatest:
                self.greatest, self.cells = greatest, Cells()
            places = (values == greatest).nonzero()[0].tolist()
            self.cells.visit(rollout, {states[n]: first + n for n in places[::-1]}.items())


class Records:
    """The state with the greatest value of each column, and that with the least."""

    def __init__(self, columns: int) -> None:
        self.values = np.full(2 * columns, -np.inf)
        """The greatest values, and then the least with their signs turned."""
        self.nodes: list[Node | None] = [None] * (2 * columns)

    def visit(self, rollout: Rollout, first: int, table: Table) -> list[int]:
        """Take in the rows of the steps from `first`. Returns the steps that set a record."""
        table = np.concatenate((table, -table), axis=1)
        best, steps = np.fmax.reduce(table, axis=0), []
        for column in (best > self.values).nonzero()[0].tolist():
            steps.append(first + int((table[:, column] == best[column]).argmax()))
            self.values[column], self.nodes[column] = best[column], Node(rollout, steps[-1])
        return steps

    def range(self, column: int) -> tuple[float, float]:
        greatest, least = self.values.reshape(2, -1)[:, column]
        return -least, greatest

    def greatest(self, column: int) -> Node | None:
        return self.nodes[column % (len(self.nodes) // 2)]

    def least(self, column: int) -> Node | None:
        half = len(self.nodes) // 2
        return self.nodes[half + column % half]


@dataclass
class NearMiss:
    """The nearest that a comparison has come to an answer that it has never given."""

    mark: int
    gap: float
    node: Node
    spent: int = 0
    """The steps that were spent on it since it last came nearer."""
    gains: int = 0


class Archive:
    """All that the search has met."""

    def __init__(self, bins: Bins) -> None:
        self.bins, columns = bins, len(bins.width)
        self.states = Cells()
        """By the bins of all the numbers of the observation and info together."""
        self.frontiers = [*map(Frontier, (GAINS, RETURN, STEP)), Frontier(REWARD, -math.inf)]
        """The same, of the best states yet: by their gains, return, age and reward."""
        self.values = Cells()
        """By the bin of one number."""
        self.paths = Cells()
        """By the blocks of code that a step ran."""
        self.events = Cells()
        """By a block of code, a form of the outputs, or an ending."""
        self.runs = Cells()
        """By an action that was held for long, and for about how long."""
        self.moments = Cells()
        """By a rare event, and the bin of one number at its step."""
        self.near_misses: dict[int, NearMiss] = {}
        self.records, self.changes = Records(columns), Records(columns)
        """Of each number, and of how much it changed in one step."""
        self.ran = 0
        """The marks of every block that has run, as the bytes of one integer."""
        self.finds = 0
        """How often a chunk held something new, other than a new mix of known values."""
        self._pioneers: set[bytes] = set()
        """The paths that were the first to run some block."""
        self._offsets = np.arange(columns) * BINS

    def visit(self, rollout: Rollout, chunk: Chunk, table: Table, mapped: bool) -> set[int]:
        """Take in a chunk, and its states too if it is `mapped`. Returns the steps that are new."""
        first, bins = chunk.first, self.bins.of(table)
        steps = range(first + len(table) - 1, first - 1, -1)  # backwards, so the earliest stays
        keys, places = np.unique(bins + self._offsets, return_index=True)
        reached = places // bins.shape[1] + first
        new = self.values.visit(rollout, zip(keys.tolist(), reached.tolist(), strict=True))
        events = dict(zip(chunk.forms[::-1], steps, strict=True))
        paths = dict(zip(chunk.paths[::-1], steps, strict=True))
        for step in self.paths.visit(rollout, paths.items()):
            marks = int.from_bytes(chunk.paths[step - first])
            if marks & ~self.ran:
                self._pioneers.add(chunk.paths[step - first])
                self.ran |= marks
            new.append(step)
        events |= {path: step for path, step in paths.items() if path in self._pioneers}
        new += self.events.visit(rollout, events.items())
        for event, step in events.items():
            if self.events.is_rare(event):
                moment = zip(repeat(event), (bins[step - first] + self._offsets).tolist())
                new += self.moments.visit(rollout, zip(moment, repeat(step)))[:1]
        new += self.records.visit(rollout, first, table)
        self.finds += bool(new)
        rows = np.ascontiguousarray(bins[:, :-COUNTS])
        states = rows.view(f"V{rows.shape[1]}").ravel().tolist()
        if mapped:
            new += self.states.visit(rollout, dict(zip(states[::-1], steps, strict=True)).items())
        for frontier in self.frontiers:
            frontier.visit(rollout, first, table, states)
        if len(table) > 1:
            self.changes.visit(rollout, first + 1, table[1:] - table[:-1])
        return set(new)

    def finish(self, rollout: Rollout, first: int, chunk: Chunk) -> bool:
        """Take in how an episode ended, and its runs from step `first`. Tells if any is new."""
        new, actions = [], rollout.actions
        if rollout.ended:
            reward = chunk.rows[-1][REWARD]
            size = reward > 0, reward < 0, round(math.asinh(reward))
            ending = rollout.terminated, rollout.truncated, size, chunk.paths[-1]
            new += self.events.visit(rollout, [(ending, len(actions))])
        step = first
        while step and actions[step - 1 : step] == actions[first : first + 1]:
            step -= 1
        for action, run in groupby(actions[step:]):
            step += (length := len(list(run)))
            if length >= LONG_RUN:
                key = action if type(action) is int else None, length.bit_length()
                new += self.runs.visit(rollout, [(key, step)])
        return bool(new)

    def approach(self, rollout: Rollout) -> bool:
        """Take in an episode's near misses. Tells if any is clearly the nearest yet."""
        nearer = False
        for mark, (gap, step) in rollout.gaps.items():
            node = Node(rollout, step)
            miss = self.near_misses.setdefault(mark, NearMiss(mark, gap, node))
            if gap < NEARER * miss.gap:
                miss.spent, miss.gains, nearer = 0, miss.gains + 1, True
            if gap < miss.gap or (gap == miss.gap and step <= miss.node.step):
                miss.gap, miss.node = gap, node
        self.finds += nearer
        return nearer
