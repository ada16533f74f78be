"""Play scripts on a candidate's batches, and find out what those offer."""

import random
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from flightspec.conformance.common.vector.probes.lanes import (
    AUTORESET_MODES,
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
    BatchError,
    read_lanes,
)
from flightspec.conformance.common.vector.script import BatchScript, Move
from flightspec.conformance.common.vector.trace import BatchCall, BatchTrace
from flightspec.conformance.core.comparer import Comparer
from flightspec.conformance.core.findings import Finding, Violation
from flightspec.conformance.core.script import Call, Get, Make
from flightspec.conformance.core.session import RunStopped, ScriptRun, ScriptStopped, Session
from flightspec.conformance.core.spaces import ActionSpace, Mask
from flightspec.conformance.core.trace import Event
from flightspec.spec import Tolerance

TOLERANCES = {"float64": Tolerance(1e-6, 1e-6), "float32": Tolerance(1e-4, 1e-4)}
"""How far two lanes may differ. A batch may round otherwise than one lane, as SIMD does."""
PARTS = ("terminated", "truncated", "observation", "reward", "mask", "info")


class BatchStopped(Exception):
    """The batch raised, hung, crashed or returned what cannot be read."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


@dataclass(frozen=True)
class Offers:
    """The autoreset modes, partial resets and ways of seeding that a vector environment has."""

    modes: tuple[str, ...] = (NEXT_STEP,)
    """Its default comes first."""
    partial_modes: frozenset[str] = frozenset()
    """The modes in which it resets only some lanes, if asked."""
    takes_lists: bool = False
    in_subprocesses: bool = False

    @property
    def default_mode(self) -> str:
        return self.modes[0]

    @property
    def lacks(self) -> set[str]:
        offered = {
            "next-step": NEXT_STEP in self.modes,
            "same-step": SAME_STEP in self.modes,
            "seed-lists": self.takes_lists,
            "partial-resets": self.partial_modes,
        }
        return {feature for feature, has in offered.items() if not has}


class BatchPlayer:
    """Plays scripts on batches, and remembers the traces until `forget` is called."""

    def __init__(self, session: Session, offers: Offers, has_failed: bool = False) -> None:
        """With `has_failed`, one sign of a fault is enough where chance would need several."""
        self.session, self.offers = replace(session, probes_batches=True), offers
        self.has_failed = has_failed
        self.reuses = False
        """Whether a script's variations reset batches that were built for it, and build no more."""
        self.compare = Comparer(PARTS, session.model.info_keys, TOLERANCES[session.model.precision])
        self._run = ScriptRun(self.session)
        self._traces: dict[str, BatchTrace] = {}

    @property
    def action_space(self) -> ActionSpace:
        """That of one lane of the latest batch."""
        return self._run.trace.made[-1].action_space

    def play(self, script: BatchScript) -> BatchTrace:
        if (key := repr(script)) not in self._traces:
            self._traces[key] = self.open(script).play(script)
        return self._traces[key]

    def steady(self, trace: BatchTrace, lane: int, keys: list[str]) -> Comparer:
        """A comparer of these keys of a lane's info, but for those that change by themselves."""
        if keys:
            again = self.open(trace.script).play(trace.script).lanes[lane]
            keys = [k for k in keys if not self.of_info([k]).episodes(trace.lanes[lane], again)]
        return self.of_info(keys)

    def of_info(self, keys: list[str]) -> Comparer:
        return replace(self.compare, info_keys=keys)

    def remember(self, trace: BatchTrace) -> None:
        self._traces[repr(trace.script)] = trace

    def forget(self) -> None:
        self._run = ScriptRun(self.session)
        self._traces.clear()

    def open(self, script: BatchScript, watching: bool = False) -> "OpenBatch":
        """Build a batch, in place of the last. `watching` looks for buffers that it reuses."""
        bare, made = script.until(0), self._run.trace.made
        if not made or made[-1].kwargs != script.config:
            self.send(Make("envs", script.config), bare, "the constructor")
        mode = None if script.mode == self.offers.default_mode else script.mode
        call = Get("envs", "vector_open", [script.num_envs, mode, watching, self.reuses])
        return OpenBatch(self, self.send(call, bare, "the constructor"))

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


class OpenBatch:
    """The batch that is alive in the worker."""

    def __init__(self, player: BatchPlayer, opened: Event) -> None:
        self.player, self.opened = player, opened

    def play(
        self, script: BatchScript, more: Callable[["OpenBatch"], Iterable[Move]] = lambda batch: ()
    ) -> BatchTrace:
        """Reset, and make the script's moves, and then `more`, which may look at the batch."""
        self.trace = BatchTrace(script.until(0), self.opened, [[] for _ in range(script.num_envs)])
        self._reset([True] * script.num_envs, script.seed, script.options)
        for moves in (script.moves, more(self)):
            for move in moves:
                ended = [frames[-1].ended for frames in self.trace.lanes]
                if move.kind == "step" and script.mode == DISABLED and any(ended):
                    if not (all(ended) or DISABLED in self.player.offers.partial_modes):
                        return self.trace
                    self._reset(ended)
                self.trace.script = replace(script, moves=(*self.trace.script.moves, move))
                if move.kind == "step":
                    self._step(move.values)
                elif any(move.values):
                    self._reset(move.values)
        return self.trace

    def mask_of(self, lane: int) -> Mask:
        given = self.trace.calls[-1].lanes[lane].mask
        return None if given is None else self.player.action_space.read_mask(given)

    def _reset(self, chosen: list[bool], seed: Any = None, options: Any = None) -> None:
        mask = None if all(chosen) else chosen
        who = "reset()" if mask is None else f"reset() with the reset_mask {mask}"
        call = self._call("vector_reset", [seed, options, mask], who, mask)
        for lane, frames in enumerate(self.trace.lanes):
            if chosen[lane]:
                frames.append(call.start_of(lane))

    def _step(self, actions: list[Any]) -> None:
        if not self.player.session.model.has_masks:
            actions = [self._allowed(lane, action) for lane, action in enumerate(actions)]
        call = self._call("vector_step", [actions], "step()")
        self.player.session.steps.total += len(actions)
        for lane, (frames, seen) in enumerate(zip(self.trace.lanes, call.lanes, strict=True)):
            frame = call.start_of(lane)
            if frames[-1].ended:  # the check of timing reads its reward and flags in the call
                frame.autoreset = True
                frames.append(frame)
                continue
            frame.action, frame.reward = actions[lane], seen.reward
            frame.terminated, frame.truncated = seen.terminated, seen.truncated
            frames.append(frame)
            if seen.ended and self.trace.script.mode == SAME_STEP:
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
        script, rule = self.trace.script, "vector.partial-reset" if mask else "vector.no-exceptions"
        if mask and (not script.moves or script.moves[-1].kind == "step"):
            script = replace(script, moves=(*script.moves, Move("reset", mask)))
        event = self.player.send(Get("envs", probe, args), script, who, rule)
        event.step = len(self.trace.script.moves)
        layout = self.trace.facts["observation_space"]["single"]
        try:
            lanes = read_lanes(event.value, layout, script.num_envs)
        except BatchError as error:
            violation = Violation(event, f"from {who}, {error}")
            raise _stopped("vector.returns", violation, script) from None
        self.trace.calls.append(BatchCall(event, lanes, mask))
        return self.trace.calls[-1]


class _FirstChoice(random.Random):
    def choice(self, seq: Any) -> Any:
        return seq[0]


def find_offers(session: Session) -> Offers:
    """Try a batch of two lanes out. Raises `BatchStopped` if it cannot even be built."""
    script = BatchScript(session.complete({}), 2, NEXT_STEP, seed=1, idle=None)
    player = BatchPlayer(session, Offers())
    facts = player.open(script).opened.value
    default = facts["declared_mode"] or NEXT_STEP
    offers = Offers((default,), in_subprocesses=facts["in_subprocesses"])
    if facts["is_vec_env"]:
        return offers
    player.offers = offers
    in_mode = {mode: replace(script, mode=mode) for mode in (default, *AUTORESET_MODES)}
    modes = tuple(m for m in in_mode if m == default or _tried(_takes_mode, player, in_mode[m]))
    return replace(
        offers,
        modes=modes,
        takes_lists=_tried(BatchPlayer.play, player, replace(in_mode[default], seed=[1, 2])),
        partial_modes=frozenset(m for m in modes if _tried(_resets_some, player, in_mode[m])),
    )


def _tried(
    test: Callable[[BatchPlayer, BatchScript], object], player: BatchPlayer, script: BatchScript
) -> bool:
    """Whether a test comes out true. An exception in the batch is its way to refuse."""
    try:
        return bool(test(player, script))
    except BatchStopped as stopped:
        if stopped.finding.rule == "api.responsive":
            raise
        return False


def _takes_mode(player: BatchPlayer, script: BatchScript) -> bool:
    """Whether it has the script's mode. A `**kwargs` that swallows the argument is no offer."""
    facts = player.open(script).opened.value
    return bool(facts["names_mode"] or facts["declared_mode"] == script.mode)


def _resets_some(player: BatchPlayer, script: BatchScript) -> bool:
    """Whether it heeds a `reset_mask`. It may overlook one, unless it has no other way to go on."""
    step = Move("step", [player.action_space.sample(player.session.rng)] * 2)
    partly = player.play(replace(script, moves=(step, Move("reset", [True, False]))))
    wholly = replace(script, moves=(step, Move("reset", [True, True])))
    if script.mode == DISABLED or not _tried(BatchPlayer.play, player, wholly):
        return True
    left, reset = partly.calls[-1].start_of(1), player.play(wholly).lanes[1][-1]
    return player.compare.only("observation").frames(left, reset) is not None
