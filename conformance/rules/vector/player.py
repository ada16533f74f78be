"""Play trials on a candidate's batches."""

import math
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.client import Replies
from flightspec.conformance.core.model import Config
from flightspec.conformance.core.session import Session
from flightspec.conformance.core.spaces import ActionSpace, Mask
from flightspec.conformance.rules.vector.probes.lanes import (
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
    BatchError,
    LaneResult,
    read_lanes,
)
from flightspec.conformance.rules.vector.runs import (
    BatchCall,
    BatchRun,
    LaneComparer,
    LaneFrame,
    Outcome,
)
from flightspec.conformance.rules.vector.trial import Trial, TrialMove
from flightspec.spec import Tolerance

TOLERANCES = {"float64": Tolerance(1e-6, 1e-6), "float32": Tolerance(1e-4, 1e-4)}
"""A batch may round otherwise than one lane does, as SIMD and matrix products do."""


class TrialStopped(Exception):
    """The batch raised, hung, crashed or returned what cannot be read."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class BatchPlayer:
    """Plays each trial on a new batch, and remembers the runs until `forget` is called."""

    def __init__(self, session: Session) -> None:
        self.session, self.spec = session, session.model.spec
        tolerance = TOLERANCES[session.model.precision]
        self.compare = LaneComparer(tolerance, list(self.spec.info_schema["properties"]))
        self.default_mode = NEXT_STEP
        self.modes = [NEXT_STEP]
        self.partial_modes: set[str] = set()
        """The modes in which it resets only some lanes, if asked."""
        self.takes_lists = False
        self.in_subprocesses = False
        self.action_space = ActionSpace(None)
        self.deadline = math.inf
        self.convicted = False
        """Whether a fault is known, so that one sign of it is enough where chance needs several."""
        self._made: Config | None = None
        self._runs: dict[str, BatchRun] = {}

    def has_time(self) -> bool:
        return time.monotonic() < self.deadline

    def run(self, trial: Trial) -> BatchRun:
        if (key := repr(trial)) not in self._runs:
            self._runs[key] = self.open(trial).play(trial)
        return self._runs[key]

    def steady(self, run: BatchRun, lane: int, keys: list[str]) -> LaneComparer:
        """Compares these keys of a lane's info, but for those that change by themselves."""
        mine = run.lanes[lane]
        again = self.open(run.trial).play(run.trial).lanes[lane] if keys else mine
        keys = [key for key in keys if not replace(self.compare, keys=[key]).lanes(mine, again)]
        return replace(self.compare, keys=keys)

    def remember(self, run: BatchRun) -> None:
        self._runs[repr(run.trial)] = run

    def forget(self) -> None:
        self._runs.clear()
        self._made = None

    def open(self, trial: Trial, watching: bool = False) -> "OpenBatch":
        """A new batch, in place of the last. `watching` looks for buffers that it reuses."""
        client, bare = self.session.client, trial.until(0)
        if self._made != trial.config:
            made = self.answer(client.make("envs", trial.config), bare, "the constructor")
            self._made, self.action_space = trial.config, ActionSpace(made["action_space"])
        mode = None if trial.mode == self.default_mode else trial.mode
        replies = client.probe("envs", "vector_open", [trial.num_envs, mode, watching])
        return OpenBatch(self, self.answer(replies, bare, "the constructor"))

    def answer(
        self, replies: Replies, trial: Trial, who: str, rule: str = "vector.no-exceptions"
    ) -> Any:
        """`trial` ends with the call that is answered."""
        try:
            [reply] = replies
        except WorkerError as breakdown:
            error, rule, who = breakdown, "api.responsive", f"in {who}, the process"
            self._made = None
        else:
            if "value" in reply:
                return reply["value"]
            error = WorkerError.from_reply(reply["error"])
        message = f"{who} {error.message}"
        if error.exception == BatchError.__name__:
            rule, message = "vector.returns", str(reply["error"].get("message"))
        raise TrialStopped(Outcome(rule, message, len(trial.moves), error=error, trial=trial))


class OpenBatch:
    """The batch that is alive in the worker."""

    def __init__(self, player: BatchPlayer, facts: dict[str, Any]) -> None:
        self.player, self.facts = player, facts

    def play(
        self, trial: Trial, more: Callable[["OpenBatch"], Iterable[TrialMove]] = lambda batch: ()
    ) -> BatchRun:
        """Reset, and make the trial's moves, and then `more`, which may look at the batch."""
        self.run = BatchRun(trial.until(0), self.facts, [[] for _ in range(trial.num_envs)])
        self._reset([True] * trial.num_envs, trial.seed, trial.options)
        for moves in (trial.moves, more(self)):
            for move in moves:
                ended = [frames[-1].ended for frames in self.run.lanes]
                if move.kind == "step" and trial.mode == DISABLED and any(ended):
                    if not (all(ended) or DISABLED in self.player.partial_modes):
                        return self.run
                    self._reset(ended)
                self.run.trial = replace(trial, moves=(*self.run.trial.moves, move))
                if move.kind == "step":
                    self._step(move.values)
                elif any(move.values):
                    self._reset(move.values)
        return self.run

    def mask_of(self, lane: int) -> Mask:
        given = self.run.calls[-1].lanes[lane].mask
        return None if given is None else self.player.action_space.read_mask(given)

    def _reset(self, chosen: list[bool], seed: Any = None, options: Any = None) -> None:
        mask = None if all(chosen) else chosen
        who = "reset()" if mask is None else f"reset() with the reset_mask {mask}"
        lanes = self._call("vector_reset", [seed, options, mask], who, mask)
        for frames, lane, is_reset in zip(self.run.lanes, lanes, chosen, strict=True):
            if is_reset:
                frames.append(LaneFrame("reset", len(self.run.trial.moves), *lane[:3]))

    def _step(self, actions: list[Any]) -> None:
        if not self.player.session.model.has_masks:
            actions = [self._allowed(lane, action) for lane, action in enumerate(actions)]
        lanes = self._call("vector_step", [actions], "step()")
        self.player.session.steps += len(lanes)
        mode, move = self.run.trial.mode, len(self.run.trial.moves)
        for frames, lane, action in zip(self.run.lanes, lanes, actions, strict=True):
            frame = LaneFrame("step", move, *lane[:3], action, *lane[3:6])
            if frames[-1].ended:  # its reward and flags are for the check of timing to read
                frames.append(frame._replace(kind="autoreset", terminated=False, truncated=False))
            elif lane.ended and mode == SAME_STEP:
                last = {"observation": lane.final_observation, "info": lane.final_info}
                frames.append(frame._replace(**last, mask=None))
                frames.append(LaneFrame("autoreset", move, *lane[:3]))
            else:
                frames.append(frame)

    def _allowed(self, lane: int, action: Any) -> Any:
        """Nothing says what a masked action does, unless the spec has masks."""
        space, mask = self.player.action_space, self.mask_of(lane)
        if space.allows(action, mask):
            return action
        return space.sample(_First(), mask) if mask is not None and mask.any() else action

    def _call(self, probe: str, args: list[Any], who: str, mask: Any = None) -> list[LaneResult]:
        trial, rule = self.run.trial, "vector.partial-reset" if mask else "vector.no-exceptions"
        if mask and (not trial.moves or trial.moves[-1].kind == "step"):
            trial = replace(trial, moves=(*trial.moves, TrialMove("reset", mask)))
        replies = self.player.session.client.probe("envs", probe, args)
        returned, move = self.player.answer(replies, trial, who, rule), len(self.run.trial.moves)
        try:
            lanes = read_lanes(returned, self.facts["observation_space"]["single"], trial.num_envs)
        except BatchError as error:
            outcome = Outcome("vector.returns", f"from {who}, {error}", move, trial=trial)
            raise TrialStopped(outcome) from None
        self.run.calls.append(BatchCall(move, returned, lanes, mask))
        return lanes


class _First(random.Random):
    def choice(self, seq: Any) -> Any:
        return seq[0]
