"""Play the explorer's episodes on an environment, and turn each step into numbers."""

import math
import random
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, repeat
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates.worker.environments import find_mask
from flightspec.conformance.core.candidates.worker.messages import describe_error
from flightspec.conformance.core.explorer.comparisons import Comparisons
from flightspec.conformance.core.explorer.features import MOST_KEYS, numbers_in, read
from flightspec.conformance.core.explorer.rollout import Chunk, Rollout, Saved
from flightspec.conformance.core.explorer.snapshots import Snapshots
from flightspec.conformance.core.spaces import ActionSpace

CHUNK_STEPS, CHUNK_BYTES = 256, 2**24
"""How much of an episode is read at once."""
BEAT_SECONDS = 0.2
SAVED_BYTES = 2**25
"""The most that snapshots may hold together. The oldest are then dropped."""
RESTORE_STEPS, BYTES_A_STEP = 4, 500
"""What going back to a snapshot takes from the budget: some steps, and more by its size."""
Policy = Callable[[list[Any]], Any]
"""Gives an action for the numbers of an observation."""


@dataclass
class Target:
    """An environment, and how it is played."""

    reset: Callable[[int | None], Any]
    """Takes a seed."""
    step: Callable[[Any], Any]
    """Takes an action as JSON."""
    space: ActionSpace
    masks: Callable[[], Any] | None = None
    """Its `action_masks`, if it has that method."""
    contains: Callable[[Any], Any] = lambda observation: True
    comparisons: Comparisons = field(default_factory=lambda: Comparisons(bytearray()))
    """Those of its own code, with the marks that this sets as it runs."""
    snapshots: Snapshots | None = None
    resumed: Callable[[int, list[Any]], None] = lambda seed, actions: None
    """Is told, in place of those calls, the seed and actions that led to a restored snapshot."""


class Interrupted(KeyboardInterrupt):
    """Raised by a target's calls to end the search, where any other exception is an oddity."""


class _Over(Exception):
    """The episode can be played no further."""


class Player:
    """Plays one episode after another on one instance, and counts the steps."""

    def __init__(self, target: Target, rng: random.Random, beat: Callable[[int], None]) -> None:
        """`beat` is told the count of steps a few times a second."""
        self.target, self.rng, self.beat = target, rng, beat
        self.steps, self._due = 0, 0.0
        self.charges = 0
        """What snapshots have cost, in steps."""
        self.uses_snapshots = target.snapshots is not None
        self._saved: deque[Saved] = deque()
        self._saved_bytes, self._spacing = 0, 2 * RESTORE_STEPS
        self.width: int | None = None
        """How many numbers of an observation go into a row."""
        self.info_widths: dict[Any, int] = {}
        """The same, for each key of `info` that is read."""
        self._chunk_steps = 2
        self.comparisons, self.marks = target.comparisons, target.comparisons.marks
        self._unmarked = bytes(len(self.marks))
        self._ran = 0
        self._observation: Any = None
        self._info: Any = None
        self._flags: Any = None
        self._reward = 0.0

    def play(
        self, rollout: Rollout, replayed: Sequence[Any], more: Sequence[Any] | Policy, most: int
    ) -> Iterator[Chunk]:
        """Get to where the `replayed` actions lead, and then read up to `most` steps of `more`."""
        chunk = Chunk(0)
        try:
            self._go_back(rollout, replayed)
            chunk.first = len(rollout.actions)
            row = self._read(rollout, chunk)
            for action in repeat(None, most) if callable(more) else more[: max(most, 0)]:
                if rollout.terminated or rollout.truncated:
                    break
                if len(chunk.rows) > self._chunk_steps:
                    yield chunk
                    chunk = chunk.sequel()
                self._step(rollout, more(row) if callable(more) else action)
                row = self._read(rollout, chunk)
                if callable(more) and chunk.is_stuck(self.width):
                    break
        except _Over:
            pass
        if chunk.rows:
            yield chunk

    def ran(self) -> int:
        """Clear the marks. Returns all that were set outside a chunk, as one integer's bytes."""
        self._ran |= int.from_bytes(self.marks)
        self.marks[:] = self._unmarked
        return self._ran

    def meet(self, seed: int, actions: Sequence[Any]) -> None:
        """Play one episode twice, and read from now on the keys of `info` that both agree on.

        Another key may hold the time, which would make each search a different one.
        """
        plays = []
        for _ in range(2):
            rollout, infos = Rollout(seed), []
            try:
                self._reset(rollout)
                for action in actions:
                    if not rollout.ended:
                        self._step(rollout, action)
                        infos.append(numbers_in(self._info))
            except _Over:
                pass
            plays.append(infos)
        with suppress(_Over):
            self._reset(Rollout(seed), seeded=False)  # only so that its lines have run
        for key, numbers in plays[0][0].items() if plays[0] else ():
            first, second = ([info.get(key) for info in infos] for infos in plays)
            if first == second and sum(self.info_widths.values()) < 2 * MOST_KEYS:
                self.info_widths[key] = len(numbers)

    def _go_back(self, rollout: Rollout, replayed: Sequence[Any]) -> None:
        """Take the actions, from the latest snapshot or else from a reset, and save on the way."""
        self.comparisons.watch(not replayed)
        if self.uses_snapshots and rollout.saved:
            self._resume(rollout, replayed)
        else:
            self._reset(rollout)
        for step in range((start := len(rollout.actions)), len(replayed)):
            if self.uses_snapshots and step >= start + self._spacing:
                self._save(rollout, start := step)
            if step == len(replayed) - 1:
                self.comparisons.watch(True)
                self.ran()
            self._step(rollout, replayed[step])
            if rollout.ended:
                break

    def _save(self, rollout: Rollout, step: int) -> None:
        state = self.target.snapshots.take() if self.target.snapshots else None
        if state is None or len(state) > SAVED_BYTES // 64:
            self.uses_snapshots = False
            return
        rollout.saved.append(saved := Saved(step, state, rollout.total, rollout.gains))
        self._spacing = 2 * _cost_of(saved)
        self._saved.append(saved)
        self._saved_bytes += len(state)
        while self._saved_bytes > SAVED_BYTES:
            oldest = self._saved.popleft()
            self._saved_bytes, oldest.state = self._saved_bytes - len(oldest.state), b""

    def _resume(self, rollout: Rollout, replayed: Sequence[Any]) -> None:
        saved = rollout.saved[-1]
        rollout.actions, rollout.is_resumed = list(replayed[: saved.step]), True
        rollout.total, rollout.gains = saved.total, saved.gains
        self.comparisons.gaps, self.comparisons.step = rollout.gaps, saved.step
        self.charges += _cost_of(saved)
        self._observation = self._info = None
        self.target.resumed(rollout.seed, rollout.actions)
        try:
            if self.target.snapshots:
                self.target.snapshots.restore(saved.state)
        except Exception as error:
            raise _raised(rollout, error) from None

    def _reset(self, rollout: Rollout, seeded: bool = True) -> None:
        self.ran()
        self._tell()
        if self.target.snapshots:
            self.target.snapshots.put_back()
        self.comparisons.gaps, self.comparisons.step = rollout.gaps, 0
        try:
            returned = self.target.reset(rollout.seed if seeded else None)
        except BaseException as error:
            raise _raised(rollout, error) from None
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            rollout.oddity = "reset returned nonsense"
            raise _Over
        self._observation, self._info = returned
        self._reward, self._flags = math.nan, None  # a reset has no reward

    def _step(self, rollout: Rollout, action: Any) -> None:
        target = self.target
        if target.space.sizes:
            action = self._legal(action)
        rollout.actions.append(action)
        self.comparisons.steps = self.steps = self.steps + 1
        self.comparisons.step += 1
        if time.monotonic() > self._due:
            self._tell()
        try:
            returned = target.step(action)
        except BaseException as error:  # SystemExit is the candidate's mistake too
            raise _raised(rollout, error) from None
        try:
            self._observation, reward, terminated, truncated, self._info = returned
            self._flags = type(reward), type(terminated), type(truncated)
            self._reward = reward if type(reward) is float else _as_number(reward)
            rollout.terminated, rollout.truncated = bool(terminated), bool(truncated)
        except Exception:
            rollout.oddity = "step returned nonsense"
            raise _Over from None
        if not math.isfinite(self._reward):
            rollout.oddity = "the reward is not finite"
            raise _Over
        rollout.total += self._reward
        if self._reward > 0:
            rollout.gains += self._reward

    def _tell(self) -> None:
        if (now := time.monotonic()) > self._due:
            self._due = now + BEAT_SECONDS
            self.beat(self.steps)

    def _legal(self, action: Any) -> Any:
        """The action or, if a mask forbids it, a random one that it allows."""
        space, masks = self.target.space, self.target.masks
        try:
            given = masks() if masks else find_mask(self._observation, self._info)
            if given is None or (type(action) is int and given[action - space.space.start]):
                return action
            if space.allows(action, mask := space.read_mask(given)):
                return action
        except Exception:  # as on the judge's side, a mask that cannot be read forbids nothing
            return action
        if (action := space.sample(self.rng, mask)) is None:
            raise _Over
        return action

    def _read(self, rollout: Rollout, chunk: Chunk) -> list[Any]:
        """Add the latest step to a chunk, and return its row."""
        row: list[Any] = []
        form: list[Any] = [self._flags]
        read(self._observation, row, form)
        if len(row) != self.width:
            self._fit(row)
        if type(info := self._info) is not dict or info:
            self._read_info(info, row, form)
        elif self.info_widths:
            row += [0] * sum(self.info_widths.values())
        row += rollout.gains, self._reward, rollout.total, len(rollout.actions)
        chunk.rows.append(row)
        chunk.forms.append(tuple(form))
        chunk.observations.append(self._observation)
        chunk.paths.append(bytes(self.marks))
        self.marks[:] = self._unmarked
        return row

    def _fit(self, row: list[Any]) -> None:
        """Give a row the width of the first, which also tells how many steps fit in a chunk."""
        if self.width is None:
            self.width = max(len(row), 1)
            self._chunk_steps = max(min(CHUNK_BYTES // _size(self._observation), CHUNK_STEPS), 2)
        row[:] = _padded(row, self.width)

    def _read_info(self, info: Any, row: list[Any], form: list[Any]) -> None:
        form.append(type(info))
        info = info if isinstance(info, Mapping) else {}
        for key, value in islice(info.items(), MOST_KEYS):
            form += key, type(value)
        for key, width in self.info_widths.items():
            numbers: list[Any] = []
            read(info.get(key), numbers, form)
            row += numbers if len(numbers) == width else _padded(numbers, width)


def _cost_of(saved: Saved) -> int:
    return RESTORE_STEPS + len(saved.state) // BYTES_A_STEP


def _raised(rollout: Rollout, error: BaseException) -> _Over:
    if isinstance(error, KeyboardInterrupt):
        raise error
    rollout.error = describe_error(error)
    rollout.oddity = rollout.error["type"], repr(rollout.error["frames"][-1:])
    return _Over()


def _as_number(reward: Any) -> float:
    """A reward as a float. Several objectives are summed."""
    return float(reward if isinstance(reward, int | np.generic) else np.sum(np.asarray(reward)))


def _padded(numbers: list[Any], width: int) -> list[Any]:
    return numbers[:width] + [0] * (width - len(numbers))


def _size(value: Any) -> int:
    """About how many bytes a value holds."""
    if isinstance(value, Mapping | tuple):
        return 1 + sum(map(_size, value.values() if isinstance(value, Mapping) else value))
    return 1 + int(getattr(value, "nbytes", 0))
