"""Play scripts on a candidate's batches."""

import random
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from flightspec.conformance.core.batches.probes.lanes import (
    DISABLED,
    SAME_STEP,
    BatchError,
    read_lanes,
)
from flightspec.conformance.core.batches.script import BatchScript, Move
from flightspec.conformance.core.batches.starts import Starts
from flightspec.conformance.core.batches.trace import BatchCall, BatchTrace
from flightspec.conformance.core.comparer import Comparer
from flightspec.conformance.core.findings import BatchStopped, Finding, Violation
from flightspec.conformance.core.script import Call, Get, Make
from flightspec.conformance.core.session import RunStopped, ScriptRun, ScriptStopped, Session
from flightspec.conformance.core.spaces import ActionSpace, Mask
from flightspec.conformance.core.trace import Event, Frame
from flightspec.spec import Tolerance

TOLERANCES = {"float64": Tolerance(1e-6, 1e-6), "float32": Tolerance(1e-4, 1e-4)}
"""How far two lanes may differ. A batch may round otherwise than one lane, as SIMD does."""
PARTS = ("terminated", "truncated", "observation", "reward", "mask", "info")


class BatchPlayer:
    """Plays scripts on batches, and remembers what they gave until `forget` is called."""

    def __init__(self, session: Session, has_failed: bool = False, reuses: bool = False) -> None:
        self.session, self.offers = replace(session, probes_batches=True), session.offers
        self.has_failed = has_failed
        """Whether one sign of a fault is enough, where chance would need several."""
        self.reuses = reuses
        """Whether a script's variations reset batches that were built for it, and build no more."""
        self.compare = Comparer(PARTS, session.model.info_keys, TOLERANCES[session.model.precision])
        self._run = ScriptRun(self.session)
        self._played: dict[str, PlayedBatch] = {}
        self._starts: dict[str, Starts] = {}

    @property
    def action_space(self) -> ActionSpace:
        """That of one lane of the latest batch."""
        return self._run.trace.made[-1].action_space

    def play(self, script: BatchScript) -> "PlayedBatch":
        if (key := repr(script)) not in self._played:
            self._played[key] = self.play_anew(script)
        return self._played[key]

    def play_anew(self, script: BatchScript, watching: bool = False) -> "PlayedBatch":
        return PlayedBatch(self, self.open(script, watching), script)

    def remember(self, batch: "PlayedBatch") -> None:
        self._played[repr(batch.script)] = batch

    def forget(self) -> None:
        self._run, self._played = ScriptRun(self.session), {}

    def stop_reusing(self) -> None:
        self.reuses, self._starts = False, {}

    def starts_of(self, script: BatchScript) -> Starts:
        """What is known of the starts under a script's configuration."""
        lane = BatchScript(script.config, 1, self.offers.default_mode, 0, script.idle)

        def draw(seeds: Iterable[int]) -> list[Frame]:
            opened = self.open(lane)
            return [PlayedBatch(self, opened, replace(lane, seed=s)).lanes[0][0] for s in seeds]

        return self._starts.setdefault(repr(script.config), Starts(draw, self.compare.info_keys))

    def open(self, script: BatchScript, watching: bool = False) -> Event:
        """Build a batch, in place of the last. `watching` looks for buffers that it reuses."""
        bare, made = script.until(0), self._run.trace.made
        if not made or made[-1].kwargs != script.config:
            self.send(Make("envs", script.config), bare, "the constructor")
        mode = None if script.mode == self.offers.default_mode else script.mode
        call = Get("envs", "vector_open", [script.num_envs, mode, watching, self.reuses])
        return self.send(call, bare, "the constructor")

    def send(
        self, call: Call, script: BatchScript, who: str, rule: str = "vector.no-exceptions"
    ) -> Event:
        """Make the last call of `script`, or raise `BatchStopped` for `rule` if it fails."""
        with suppress(ScriptStopped, RunStopped):  # the event says why
            self._run.play([call])
        event = self._run.trace.events[-1]
        if (error := event.failure) is None:
            return event
        if event.breakdown:
            rule, who = "api.responsive", f"in {who}, the process"
            self.forget()
        violation = Violation.of_error(event, who, error)
        if event.error and error.exception == BatchError.__name__:
            rule, violation = "vector.returns", replace(violation, message=event.error["message"])
        raise _stopped(rule, violation, script)


def _stopped(rule: str, violation: Violation, script: BatchScript) -> BatchStopped:
    place = BatchTrace(script, violation.event).place(len(script.moves))
    return BatchStopped(Finding(1, replace(violation, place=place), rule=rule))


class PlayedBatch(BatchTrace):
    """A trace that is made by playing its script. A check asks its `player` for variations."""

    def __init__(self, player: BatchPlayer, opened: Event, script: BatchScript) -> None:
        """`opened` built the batch that is alive in the worker."""
        super().__init__(script.until(0), opened, [[] for _ in range(script.num_envs)])
        self.player, self.compare = player, player.compare
        self.has_dependent_lanes = False
        """Whether a check has found that one lane changes another."""
        self._reset([True] * script.num_envs, script.seed, script.options)
        self.play(script.moves)

    @cached_property
    def starts(self) -> Starts:
        return self.player.starts_of(self.script)

    def steady(self, lane: int, keys: list[str]) -> Comparer:
        """A comparer of these keys of a lane's info, but for those that change by themselves."""
        if keys:
            again = self.player.play_anew(self.script).lanes[lane]
            keys = [k for k in keys if not self.of_info([k]).episodes(self.lanes[lane], again)]
        return self.of_info(keys)

    def of_info(self, keys: list[str]) -> Comparer:
        return replace(self.compare, info_keys=keys)

    def play(self, moves: Iterable[Move]) -> None:
        """Make more moves, which may be chosen by looking at the batch."""
        for move in moves:
            ended = [frames[-1].ended for frames in self.lanes]
            if move.kind == "step" and self.script.mode == DISABLED and any(ended):
                if not (all(ended) or DISABLED in self.player.offers.partial_modes):
                    return
                self._reset(ended)
            self.script = replace(self.script, moves=(*self.script.moves, move))
            if move.kind == "step":
                self._step(move.values)
            elif any(move.values):
                self._reset(move.values)

    def mask_of(self, lane: int) -> Mask:
        given = self.calls[-1].lanes[lane].mask
        return None if given is None else self.player.action_space.read_mask(given)

    def _reset(self, chosen: list[bool], seed: Any = None, options: Any = None) -> None:
        mask = None if all(chosen) else chosen
        who = "reset()" if mask is None else f"reset() with the reset_mask {mask}"
        call = self._call("vector_reset", [seed, options, mask], who, mask)
        for lane, frames in enumerate(self.lanes):
            if chosen[lane]:
                frames.append(call.start_of(lane))

    def _step(self, actions: list[Any]) -> None:
        if not self.player.session.model.has_masks:
            actions = [self._allowed(lane, action) for lane, action in enumerate(actions)]
        call = self._call("vector_step", [actions], "step()")
        self.player.session.steps.total += len(actions)
        for lane, (frames, seen) in enumerate(zip(self.lanes, call.lanes, strict=True)):
            frame = call.start_of(lane)
            if frames[-1].ended:  # the check of timing reads its reward and flags in the call
                frame.autoreset = True
                frames.append(frame)
                continue
            frame.action, frame.reward = actions[lane], seen.reward
            frame.terminated, frame.truncated = seen.terminated, seen.truncated
            frames.append(frame)
            if seen.ended and self.script.mode == SAME_STEP:
                frame.observation, frame.mask = seen.final_observation, None
                frame.info, frame.has_info = seen.final_info or {}, seen.final_info is not None
                frames.append(replace(call.start_of(lane), autoreset=True))

    def _allowed(self, lane: int, action: Any) -> Any:
        """The action, or the first legal one: nothing says what a masked action does."""
        space, mask = self.player.action_space, self.mask_of(lane)
        if space.allows(action, mask):
            return action
        return space.sample(_FirstChoice(), mask) if mask is not None and mask.any() else action

    def _call(self, probe: str, args: list[Any], who: str, mask: Any = None) -> BatchCall:
        script, rule = self.script, "vector.partial-reset" if mask else "vector.no-exceptions"
        if mask and (not script.moves or script.moves[-1].kind == "step"):
            script = replace(script, moves=(*script.moves, Move("reset", mask)))
        event = self.player.send(Get("envs", probe, args), script, who, rule)
        event.step = len(self.script.moves)
        layout = self.facts["observation_space"]["single"]
        try:
            lanes = read_lanes(event.value, layout, script.num_envs)
        except BatchError as error:
            violation = Violation(event, f"from {who}, {error}")
            raise _stopped("vector.returns", violation, script) from None
        self.calls.append(BatchCall(event, lanes, mask))
        return self.calls[-1]


class _FirstChoice(random.Random):
    def choice(self, seq: Any) -> Any:
        return seq[0]
