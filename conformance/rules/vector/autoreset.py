"""Checks of how a batch ends and restarts its lanes' episodes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from flightspec.conformance.core.compare import Difference, first_difference, show
from flightspec.conformance.rules.vector.player import BatchPlayer
from flightspec.conformance.rules.vector.probes.lanes import DISABLED, NEXT_STEP, SAME_STEP
from flightspec.conformance.rules.vector.runs import (
    BatchRun,
    LaneFrame,
    Outcome,
    differs,
    episodes_of,
)
from flightspec.conformance.rules.vector.starts import Starts
from flightspec.conformance.rules.vector.trial import TrialMove

TIMING, FORGETS = "vector.autoreset-timing", "vector.autoreset-forgets"
FINAL_OBSERVATION, FINAL_INFO = "vector.final-observation", "vector.final-info"
FEWEST_ODD_STARTS = 3
"""Of one field, and a quarter of all: a rare start could be odd once by chance."""
FEWEST_ECHOES = 8
"""An episode may now and then end where the next one begins."""
Restart = tuple[int, LaneFrame, LaneFrame]


def check_timing(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    restarts = list(run.autoresets())
    for lane, last, first in restarts if run.trial.mode == NEXT_STEP else ():
        given = next(c for c in run.calls if c.move == first.move and "reward" in c.returned)
        lead, message = f"lane {lane} ended in the step before, and should now restart, but", ""
        if given.lanes[lane].ended:
            message = f"{lead} it ends again: the autoreset is late"
        elif np.any(first.reward):
            message = f"{lead} its reward is {show(first.reward)}, as if it had been stepped"
        elif _same_view(first, last) and starts.is_same_draw(first, last):
            message = f"{lead} it shows the same observation again"
        yield Outcome(TIMING, message, first.move, lane)
    if run.trial.mode == DISABLED:
        restarts = [
            (lane, last, frames[index + 1])
            for lane, frames in enumerate(run.lanes)
            for index, last in enumerate(frames[:-1])
            if last.ended
        ]
        yield Outcome(TIMING, count=len(restarts))
    elif restarts:
        yield Outcome(TIMING, count=len(restarts) * (run.trial.mode == SAME_STEP))
        yield from _odd_starts(player, run, starts, restarts)
        yield from _repeated_starts(run, starts)


def odd_start(
    player: BatchPlayer, starts: Starts, restarts: list[Restart]
) -> tuple[Restart, Difference] | None:
    """The first of several restarts that show, in one field, what no seeded reset does."""
    fewest = 1 if player.convicted else max(FEWEST_ODD_STARTS, len(restarts) / 4)

    def suspicion() -> tuple[Restart, Difference] | None:
        by_field = defaultdict(list)
        for restart in restarts:
            for name, difference in starts.oddities(restart[2]).items():
                by_field[name].append((restart, difference))
        firsts = [min(f, key=_move_of) for f in by_field.values() if len(f) >= fewest]
        return min(firsts, key=_move_of, default=None)

    return starts.confirmed(suspicion) if len(restarts) >= fewest else None


def _move_of(found: tuple[Restart, Difference]) -> int:
    return found[0][2].move


def _odd_starts(
    player: BatchPlayer, run: BatchRun, starts: Starts, restarts: list[Restart]
) -> Iterator[Outcome]:
    if not (found := odd_start(player, starts, restarts)):
        yield Outcome(FORGETS, count=len(restarts) * any(map(np.any, starts.fixed.values())))
        return
    (lane, last, first), difference = found
    outcome = differs(FORGETS, lane, first, difference, "after every reset()")
    odd_now, odd_before = (
        {name for name in starts.oddities(frame) if name.startswith("observation")}
        for frame in (first, last)
    )
    if odd_now and run.trial.mode == NEXT_STEP and not odd_before:
        early = f"lane {lane} restarted a step early, in the step that ended its episode"
        outcome = replace(outcome, rule=TIMING, message=f"{early}: {outcome.message}")
    elif odd_now and (_same_view(first, last) or starts.is_same_draw(first, last)):
        late = f"lane {lane} has not restarted, and still shows the episode that ended"
        outcome = replace(outcome, rule=TIMING, message=f"{late}: {outcome.message}")
    yield outcome


def _repeated_starts(run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    for lane, frames in enumerate(run.lanes if not run.trial.options else ()):
        firsts = [episode[0] for episode in episodes_of(frames)]
        for before, first in pairwise(firsts):
            again = first.kind == "autoreset" and _same_view(first, before)
            if again and starts.is_same_draw(first, before):
                message = f"lane {lane}'s autoreset began the episode that it had just played"
                yield Outcome(FORGETS, message, first.move, lane)


def _same_view(one: LaneFrame, other: LaneFrame) -> bool:
    return one.observation is not None and not first_difference(one.observation, other.observation)


def check_ignored_action(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    trial, rule = run.trial, "vector.ignored-action"
    moves, changed = [TrialMove(kind, list(values)) for kind, values in trial.moves], 0
    others = [action for kind, values in trial.moves if kind == "step" for action in values]
    busy = next((action for action in others if action != trial.idle), trial.idle)
    for lane, _, first in run.autoresets() if trial.mode == NEXT_STEP else ():
        actions = moves[first.move - 1].values
        actions[lane] = busy if actions[lane] == trial.idle else trial.idle
        changed += busy != trial.idle
    if changed:
        twin = player.run(replace(trial, moves=tuple(moves)))
        for lane, frames in enumerate(run.lanes):
            if found := player.compare.lanes(frames, twin.lanes[lane]):
                yield differs(rule, lane, *found, "with other actions in the steps that restart")
        yield Outcome(rule, count=changed)


def check_finals(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    if run.trial.mode != SAME_STEP:
        return
    for call in run.calls:
        ended = [lane.ended for lane in call.lanes]
        for rule, key in ((FINAL_OBSERVATION, "_final_obs"), (FINAL_INFO, "_final_info")):
            if message := _mask_problem(call.returned["info"], key, ended):
                yield Outcome(rule, message, call.move)
    name = "terminal_observation" if run.facts["is_vec_env"] else "final_obs"
    restarts, observed = list(run.autoresets()), "observation" not in player.session.lacks
    for lane, last, first in restarts:
        lost = f"lane {lane} ended, but its info has no "
        missing = observed and last.observation is None
        yield Outcome(FINAL_OBSERVATION, (lost + name) * missing, last.move, lane)
        missing = last.info is None and bool(run.lanes[lane][0].info)
        yield Outcome(FINAL_INFO, (lost + "final_info") * missing, last.move, lane)
        if not missing and last.info and first.info:
            infos = [frame._replace(observation=None, mask=None) for frame in (last, first)]
            if starts.is_same_draw(*infos):
                message = f"lane {lane}'s last info is the first of its next episode"
                yield Outcome(FINAL_INFO, message, last.move, lane)
    fewest = 1 if player.convicted else FEWEST_ECHOES
    if len(restarts) >= fewest and not player.compare.keys and _info_echoes(run, restarts):
        lane, last, _ = restarts[0]
        message = f"lane {lane}'s last info is the first of its next episode"
        yield Outcome(FINAL_INFO, message, last.move, lane)
    echoes = [(lane, last, first) for lane, last, first in restarts if _same_view(last, first)]
    for lane, last, first in echoes[:1]:
        always = len(echoes) == len(restarts) >= fewest
        views = [frame._replace(info=None, mask=None) for frame in (last, first)]
        alone = len(player.modes) == 1  # another mode would show the true one
        if (always and alone and _moves_on(run)) or starts.is_same_draw(*views):
            message = f"lane {lane}'s {name} is the first observation of its next episode"
            yield Outcome(FINAL_OBSERVATION, message, last.move, lane)


def _info_echoes(run: BatchRun, restarts: list[Restart]) -> bool:
    """Whether every last info is the next one's first, although no other step's is a first."""

    def same(one: LaneFrame, other: LaneFrame) -> bool:
        pair = [one.info, other.info]
        return bool(one.info) and not first_difference(pair, pair[::-1])

    steps = [(f, e[0]) for frames in run.lanes for e in episodes_of(frames) for f in e[1:]]
    midway = [same(frame, first) for frame, first in steps if not frame.ended]
    return bool(midway) and not any(midway) and all(same(*restart[1:]) for restart in restarts)


def _moves_on(run: BatchRun) -> bool:
    """Whether any step changes the observation, as none does in a bandit."""
    episodes = [episode for frames in run.lanes for episode in episodes_of(frames)]
    return any(not _same_view(f, e[0]) for e in episodes for f in e[1:] if not f.ended)


def _mask_problem(info: Any, key: str, ended: list[bool]) -> str:
    marked = np.ravel(info[key]).tolist() if isinstance(info, Mapping) and key in info else ended
    return "" if marked == ended else f"info[{key!r}] is {marked}, but those that ended are {ended}"


def check_modes(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    """Until some lane ends, a batch must be the same in any mode, however it is seeded."""
    trial, rule, declared = run.trial, "vector.modes-agree", run.facts["declared_mode"]
    wrong = declared not in (None, trial.mode)
    yield Outcome(rule, f"asked for {trial.mode}, its metadata says {declared}" * wrong)
    others = [mode for mode in (NEXT_STEP, DISABLED) if mode in player.modes]
    if not others or trial.mode == others[0]:
        return
    end = run.first_end or len(trial.moves)
    if any(move.kind == "reset" for move in trial.moves[:end]):
        return
    twin = player.run(replace(trial.until(end), mode=others[0]))
    first = next((lane for lane, frames in enumerate(twin.lanes) if frames[-1].ended), math.inf)
    for lane, frames in enumerate(run.lanes):
        if lane > first:  # a generator that it shares may have drawn that lane's next episode
            frames = frames[: len(twin.lanes[lane]) - 1]
        if found := player.compare.lanes(frames, twin.lanes[lane]):
            blamed = _rule_for(trial.mode, *found) or rule
            yield differs(blamed, lane, *found, f"in {others[0]} mode")
        elif trial.mode == SAME_STEP and lane == first and not player.compare.keys:
            yield from _unpublished_final_info(player, twin, lane, frames)


def _unpublished_final_info(
    player: BatchPlayer, twin: BatchRun, lane: int, frames: list[LaneFrame]
) -> Iterator[Outcome]:
    """A wrapper may add keys to one mode's info alone, so only those of both are compared."""
    theirs = twin.lanes[lane][-1]
    if theirs.ended and (mine := frames[len(twin.lanes[lane]) - 1]).info and theirs.info:
        shared = [key for key in theirs.info if key in mine.info]
        whole = [key for key in shared if not _is_cut(mine.info[key], theirs.info[key])]
        keys = [key for key in whole if replace(player.compare, keys=[key]).infos(mine, theirs)]
        if found := player.steady(twin, lane, keys).infos(mine, theirs):
            yield differs(FINAL_INFO, lane, mine, found, f"in {twin.trial.mode} mode")


def _is_cut(value: Any, batched: Any) -> bool:
    """Whether an integer array has cut a lane's float, which `vector.info-values` reports."""
    return (
        isinstance(value, float | np.floating)
        and isinstance(batched, int | np.integer)
        and bool(np.trunc(value) == batched)
    )


def _rule_for(mode: str, frame: LaneFrame, found: Difference) -> str | None:
    """The rule that is broken if only what an episode ends with is wrong."""
    if not frame.ended or not found.field.startswith(("observation", "info")):
        return None
    if mode != SAME_STEP:
        return TIMING
    return FINAL_INFO if found.field.startswith("info") else FINAL_OBSERVATION


def check_against_resets(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    """A batch of one, against the same episodes with a `reset` in place of each autoreset."""
    trial, episodes = run.trial, episodes_of(run.lanes[0])
    if trial.num_envs > 1 or not any(run.autoresets()):
        return
    mode = next((m for m in (DISABLED, NEXT_STEP) if m in player.modes), SAME_STEP)
    moves = [
        TrialMove("step", [frame.action]) if frame.kind == "step" else TrialMove("reset", [True])
        for frame in run.lanes[0][1:]
        if not (mode == SAME_STEP and frame.ended)  # which would draw an episode itself
    ]
    twin = player.run(replace(trial, mode=mode, moves=tuple(moves)))
    for mine, theirs in zip(episodes, episodes_of(twin.lanes[0]), strict=False):
        automatic, found = mine[0].kind == "autoreset", player.compare.lanes(mine, theirs)
        if found is None:
            yield Outcome(FORGETS, count=automatic)
            yield Outcome("vector.autoreset-seeds", count=automatic)
            continue
        if mine is episodes[0] or (automatic and starts.is_same_draw(mine[0], theirs[0])):
            rule = _rule_for(trial.mode, *found) or (FORGETS if automatic else None)
            other = "after reset() in place of each autoreset" if automatic else f"in {mode} mode"
            yield from [differs(rule, 0, *found, other)] if rule else ()
        elif automatic and mode != SAME_STEP:
            yield differs("vector.autoreset-seeds", 0, *found, "after an unseeded reset()")
        return


def check_reset(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    """Reset just as a lane has ended, when an autoreset is due."""
    trial, rule = run.trial, "vector.reset-forgets"
    used, end = player.open(trial), run.first_end or len(trial.moves)
    used.play(trial.until(end))
    again = used.play(trial.until(end + 2))
    for lane, frames in enumerate(again.lanes):
        if found := player.compare.lanes(frames, run.lanes[lane]):
            outcome = differs(rule, lane, *found, "in a new batch")
            lead = f"played to step {end} and reset with the same seed, at step {outcome.move}"
            message = f"{lead} {outcome.message}"
            yield replace(outcome, message=message, move=max(end, outcome.move))
    yield Outcome(rule)


def check_partial_resets(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    rule, restarts = "vector.partial-reset", []
    for before, call in pairwise(run.calls):
        for lane, chosen in enumerate(call.reset_mask or ()):
            was, now = (LaneFrame("reset", call.move, *c.lanes[lane][:3]) for c in (before, call))
            if chosen:
                restarts.append((lane, was, now))
            elif found := player.compare.outputs(now, was):
                before_it = f"before the reset_mask {call.reset_mask}, which leaves it out"
                yield differs(rule, lane, now._replace(kind="step"), found, before_it)
    if odd := odd_start(player, starts, restarts):
        (lane, _, first), difference = odd
        yield differs(rule, lane, first, difference, "after every reset of the whole batch")
    yield Outcome(rule, count=len(restarts))
