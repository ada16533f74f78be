"""The state of one search: it plays what a strategy asks for, and takes in what comes back."""

import random
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flightspec.conformance.core.explorer.actions import Actions
from flightspec.conformance.core.explorer.archive import Archive, Node
from flightspec.conformance.core.explorer.features import Bins, Table
from flightspec.conformance.core.explorer.player import Player, Policy, Target
from flightspec.conformance.core.explorer.rollout import COUNTS, RETURN, Chunk, Rollout

SEEDS = 2**31 - 1
RESET_STEPS = 3
"""What a reset takes from the budget."""
RESUMED_STEPS = 20
PATIENCE = 0.3
"""The search ends once this share of its budget has found nothing new."""
CONTAINS_EVERY = 16
"""The space is asked about each observation that is new in some way, and one in so many others."""
MOST_ODDITIES = 6
HISTORY_STEPS = 2_000
MEASURED_EPISODES, MEASURED_STEPS = 8, 100


@dataclass(frozen=True)
class Settings:
    """What decides a search. The same settings give the same search."""

    seed: str
    budget: int
    """The most steps."""
    horizon: int
    """The steps after which an episode that has not ended is left."""
    keep: int
    """About how many steps of ordinary episodes to hand back."""
    guides: Sequence[tuple[int, list[Any]]] = ()
    """Episodes to branch from, each as a seed and its actions."""


@dataclass(frozen=True)
class Oddity:
    """One kind of thing that went wrong."""

    node: Node
    """The shortest way to it."""
    history: tuple[Node, ...]
    """The episodes that led up to its first showing, which is the last of them."""


class Search:
    """One search of an environment, with its archive and its figures."""

    def __init__(self, target: Target, settings: Settings, beat: Callable[[int], None]) -> None:
        """Play a little at random, to size the archive's bins. `beat` is told the steps so far."""
        self.target, self.settings, self.rng = target, settings, random.Random(settings.seed)
        self.player, self.actions = Player(target, self.rng, beat), Actions(target.space, self.rng)
        self.oddities: dict[Any, Oddity] = {}
        self.episodes = self.terminated = self.truncated = self.longest = 0
        self.best: Rollout | None = None
        self.worst: Rollout | None = None
        """The episodes with the greatest and the least return, of those that have ended."""
        self._history: deque[Rollout] = deque()
        self._history_steps = self._last_new = 0
        played = self._sample()
        tables = [chunk.table() for _, chunks in played for chunk in chunks]
        self.archive = Archive(Bins(np.concatenate(tables or [np.zeros((1, COUNTS + 1))])))
        self.can_go_on = bool(tables)
        """False if no reset gave an observation."""
        for number, (rollout, chunks) in enumerate(played):
            self._take_in(rollout, chunks, None, mapped=number == 0)

    @property
    def spent(self) -> int:
        return self.player.steps + self.player.charges + RESET_STEPS * self.episodes

    @property
    def is_exhausted(self) -> bool:
        """Whether nothing new has turned up for a long time."""
        return self.spent - self._last_new > PATIENCE * self.settings.budget

    @property
    def is_over(self) -> bool:
        return self.spent >= self.settings.budget or self.is_exhausted or not self.can_go_on

    def new_start(self) -> Node:
        """The start of an episode on a seed that has not been played."""
        return Node(Rollout(self.rng.randrange(1, SEEDS)), 0)

    def way_back(self, node: Node) -> int:
        """About how many steps it takes to go back to a state, which a try should be worth."""
        return min(node.step, RESUMED_STEPS) if self.player.uses_snapshots else node.step

    def play(
        self, after: Node, more: Sequence[Any] | Policy, most: int = SEEDS, mapped: bool = True
    ) -> Rollout:
        """Go back to the state `after`, and take up to `most` steps of `more`.

        Unless it is `mapped`, only its single values enter the archive, and not its whole states.
        Each new start is a new world, whose states would crowd out the deep ones of the others.
        """
        rollout, left = Rollout(after.rollout.seed), max(self.settings.budget - self.spent, 0)
        replayed = after.rollout.actions[: min(after.step, left)]
        most = min(most, min(self.settings.horizon, left) - len(replayed))
        rollout.saved = [s for s in after.rollout.saved if s.step < len(replayed) and s.state]
        known = len(rollout.saved)
        self._take_in(rollout, self.player.play(rollout, replayed, more, most), after, mapped)
        if len(rollout.saved) > known:
            later = [s for s in after.rollout.saved if s.step >= len(replayed)]
            after.rollout.saved = rollout.saved + later
        if self._is_in_doubt(rollout):
            return self.play(after, rollout.actions[after.step :], mapped=mapped)
        return rollout

    def _is_in_doubt(self, rollout: Rollout) -> bool:
        return rollout.is_resumed and not self.player.uses_snapshots

    def _sample(self) -> list[tuple[Rollout, list[Chunk]]]:
        length = max(min(self.settings.budget // 50, MEASURED_STEPS, self.settings.horizon), 1)
        self.player.meet(self.new_start().rollout.seed, self.actions.uniform(length // 5 + 1))
        played = []
        for _ in range(min(MEASURED_EPISODES, self.settings.budget // 4 + 1)):
            rollout, chunks = self.new_start().rollout, []
            for chunk in self.player.play(rollout, (), self.actions.draw(length), length):
                self._check_space(rollout, chunk, chunk.steps)
                chunk.observations = chunk.observations[-1:]  # they may be large
                chunks.append(chunk)
            played.append((rollout, chunks))
        return played

    def _take_in(
        self, rollout: Rollout, chunks: Iterable[Chunk], after: Node | None, mapped: bool
    ) -> None:
        last, is_new = None, False
        for chunk in chunks:
            table = chunk.table()
            self._fingerprint(rollout, chunk.first, table, None if last else after)
            if self._is_in_doubt(rollout):
                return
            new = self.archive.visit(rollout, chunk, table, mapped)
            if len(chunk.observations) == len(table):
                self._check_space(rollout, chunk, new.union(chunk.steps[:0:-CONTAINS_EVERY]))
            last, is_new = chunk, is_new or bool(new)
        if rollout.oddity:
            self._note(rollout.oddity, Node(rollout, len(rollout.actions)))
        elif last:
            is_new |= self.archive.finish(rollout, after.step if after else 0, last)
        is_new |= self.archive.approach(rollout)
        self._count(rollout)
        if is_new:
            self._last_new = self.spent

    def _fingerprint(self, rollout: Rollout, first: int, table: Table, after: Node | None) -> None:
        """Keep some steps' fingerprints, and see whether the way back to `after` led there."""
        seen = self.archive.bins.fingerprints(table[:, : self.player.width])
        fingerprints = list(zip(seen, table[:, RETURN].tolist(), strict=True))
        if after:
            earlier = after.rollout.fingerprints
            if earlier[first : first + 1] not in ([], fingerprints[:1]):
                self._note("a replay differs", Node(rollout, first))
            rollout.fingerprints = earlier[:first]
        rollout.fingerprints[first:] = fingerprints

    def _check_space(self, rollout: Rollout, chunk: Chunk, steps: Iterable[int]) -> None:
        for step in sorted(steps):
            try:
                contained = bool(self.target.contains(chunk.observations[step - chunk.first]))
            except Exception:
                contained = False
            if not contained:
                self._note("an observation is outside its space", Node(rollout, step))
                return

    def _note(self, oddity: Any, node: Node) -> None:
        """Keep the shortest way to each kind of oddity.

        After a snapshot it may be the copy's fault, so the episode is played again without any.
        """
        if node.rollout.is_resumed:
            self.player.uses_snapshots = False
        elif known := self.oddities.get(oddity):
            if node.step < known.node.step:
                self.oddities[oddity] = Oddity(node, known.history)
        elif len(self.oddities) < MOST_ODDITIES:
            earlier = (Node(rollout, len(rollout.actions)) for rollout in self._history)
            self.oddities[oddity] = Oddity(node, (*earlier, node))

    def _count(self, rollout: Rollout) -> None:
        self.episodes += 1
        self.terminated += rollout.terminated
        self.truncated += rollout.truncated and not rollout.terminated
        self.longest = max(self.longest, len(rollout.actions))
        if rollout.ended and not rollout.oddity:
            if self.best is None or rollout.total > self.best.total:
                self.best = rollout
            if self.worst is None or rollout.total < self.worst.total:
                self.worst = rollout
        self._history.append(rollout)
        self._history_steps += len(rollout.actions) + RESET_STEPS
        while self._history_steps > HISTORY_STEPS and len(self._history) > 2:
            self._history_steps -= len(self._history.popleft().actions) + RESET_STEPS
