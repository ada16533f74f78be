"""Checks of how a batch ends and restarts its lanes' episodes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from flightspec.conformance.core.batches.player import PlayedBatch
from flightspec.conformance.core.batches.probes.lanes import (
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
    has_lanes,
)
from flightspec.conformance.core.batches.script import Move
from flightspec.conformance.core.batches.trace import held, prefixed, shows_ending
from flightspec.conformance.core.comparer import Comparer, Mismatch
from flightspec.conformance.core.differences import show
from flightspec.conformance.core.findings import Checks, Finding
from flightspec.conformance.core.trace import Frame

TIMING, FORGETS = "vector.autoreset-timing", "vector.autoreset-forgets"
FINAL_OBSERVATION, FINAL_INFO = "vector.final-observation", "vector.final-info"
IGNORED, MODES, SEEDS = "vector.ignored-action", "vector.modes-agree", "vector.autoreset-seeds"
RESET, PARTIAL = "vector.reset-forgets", "vector.partial-reset"
ENDINGS = (TIMING, FINAL_OBSERVATION, FINAL_INFO)
OF_ONE_LANE = (MODES, SEEDS)
"""The rules whose checks are also run on the first and last lanes of each script, alone."""
OBSERVATIONS, WHOLE_INFO = Comparer(["observation"]), Comparer(["info"], info_keys=None)
FEWEST_ODD_STARTS = 3
"""The fewest starts that must be odd in one field, since a rare start could be so by chance."""
FEWEST_ECHOES = 8
"""The fewest episodes that must end where the next one begins, as one may now and then."""
Restart = tuple[Frame, Frame]
"""A lane's frames before and after a new episode began."""

checks: Checks[Any] = Checks()


@checks.batch(TIMING, FORGETS)
def check_timing(batch: PlayedBatch) -> Iterator[Finding]:
    """See that each lane restarts in the step that its mode says, and as a reset would."""
    mode, restarts = batch.script.mode, list(batch.autoresets())
    if mode == DISABLED:
        yield held(TIMING, sum(frame.ended for frames in batch.lanes for frame in frames[:-1]))
        return
    for last, first in restarts:
        problem = _missed_restart(batch, last, first) if mode == NEXT_STEP else None
        yield batch.require(TIMING, problem, first)
    if restarts:
        yield _judge_starts(batch, restarts)
        yield from _repeated_starts(batch)


def _missed_restart(batch: PlayedBatch, last: Frame, first: Frame) -> str | None:
    """The sign, if any, that the step after an episode's end did not restart its lane."""
    call = batch.call_of(first)
    given, unwrapped = call.lanes[first.lane], call.returned.get("unwrapped_reward", ())
    lead = f"lane {first.lane} ended in the step before, and should now restart, but"
    if given.ended:
        return f"{lead} it ends again: the autoreset is late"
    by_wrapper = has_lanes(unwrapped, len(call.lanes)) and not np.any(unwrapped[first.lane])
    if np.any(given.reward) and not by_wrapper:
        return f"{lead} its reward is {show(given.reward)}, as if it had been stepped"
    if _same_view(first, last) and batch.starts.is_same_draw(first, last):
        return f"{lead} it shows the same observation again"
    return None


def _odd_start(batch: PlayedBatch, restarts: list[Restart]) -> tuple[Restart, Mismatch] | None:
    """The first of several restarts that show, in one field, what no seeded reset does."""
    fewest = 1 if batch.player.has_failed else max(FEWEST_ODD_STARTS, len(restarts) / 4)

    def move_of(found: tuple[Restart, Mismatch]) -> int:
        return found[1].event.step

    def suspicion() -> tuple[Restart, Mismatch] | None:
        by_field = defaultdict(list)
        for restart in restarts:
            for oddity in batch.starts.oddities(restart[1]):
                by_field[oddity.difference.field].append((restart, oddity))
        firsts = [min(odd, key=move_of) for odd in by_field.values() if len(odd) >= fewest]
        return min(firsts, key=move_of, default=None)

    return batch.starts.confirmed(suspicion) if len(restarts) >= fewest else None


def _judge_starts(batch: PlayedBatch, restarts: list[Restart]) -> Finding:
    """Blame an odd start on the autoreset's timing if it can be, or else on what it left behind."""
    if not (found := _odd_start(batch, restarts)):
        return held(FORGETS, len(restarts) if any(map(np.any, batch.starts.fixed.values())) else 0)
    (last, first), oddity = found
    odd_now, odd_before = (
        any(odd.part == "observation" for odd in batch.starts.oddities(frame))
        for frame in (first, last)
    )
    if odd_now and batch.script.mode == NEXT_STEP and not odd_before:
        lead = f"lane {first.lane} restarted a step early, in the step that ended its episode:"
    elif odd_now and (_same_view(first, last) or batch.starts.is_same_draw(first, last)):
        lead = f"lane {first.lane} has not restarted, and still shows the episode that ended:"
    else:
        return batch.agrees(FORGETS, oddity, "after every reset()")
    return prefixed(batch.agrees(TIMING, oddity, "after every reset()"), lead)


def _repeated_starts(batch: PlayedBatch) -> Iterator[Finding]:
    if batch.script.options:
        return
    for episodes in batch.episodes:
        for before, first in pairwise(episode[0] for episode in episodes):
            alike = first.autoreset and _same_view(first, before)
            if alike and batch.starts.is_same_draw(first, before):
                message = f"lane {first.lane}'s autoreset began the episode that it had just played"
                yield batch.require(FORGETS, message, first)


def _same_view(one: Frame, other: Frame) -> bool:
    return one.observation is not None and not OBSERVATIONS.frames(one, other)


@checks.batch(IGNORED)
def check_ignored_action(batch: PlayedBatch) -> Iterator[Finding]:
    """Play other actions in the steps that restart a lane, which must change nothing."""
    script = batch.script
    taken = (action for kind, values in script.moves if kind == "step" for action in values)
    busy = next((action for action in taken if action != script.idle), script.idle)
    places = [(first.event.step - 1, first.lane) for _, first in batch.autoresets()]
    if script.mode != NEXT_STEP or busy == script.idle or not places:
        return
    changes = {
        (move, lane): busy if script.moves[move].values[lane] == script.idle else script.idle
        for move, lane in places
    }
    twin = batch.player.play(script.with_values(changes))
    for mine, theirs in zip(batch.lanes, twin.lanes, strict=True):
        if found := batch.compare.episodes(mine, theirs):
            yield batch.agrees(IGNORED, found, "with other actions in the steps that restart")
    yield held(IGNORED, len(changes))


@checks.batch(FINAL_OBSERVATION, FINAL_INFO)
def check_finals(batch: PlayedBatch) -> Iterator[Finding]:
    """See that a same-step autoreset hands over the old episode's end, and not the new start."""
    if batch.script.mode != SAME_STEP:
        return
    for call in batch.calls:
        ended = [lane.ended for lane in call.lanes]
        for rule, key in ((FINAL_OBSERVATION, "_final_obs"), (FINAL_INFO, "_final_info")):
            if problem := _mask_problem(call.returned["info"], key, ended):
                yield batch.require(rule, problem, call.event)
    yield from _final_observations(batch)
    yield from _final_infos(batch)


def _final_observations(batch: PlayedBatch) -> Iterator[Finding]:
    name = "terminal_observation" if batch.facts["is_vec_env"] else "final_obs"
    restarts = list(batch.autoresets())
    for last, _ in restarts:
        missing = last.observation is None and "observation" not in batch.player.session.lacks
        problem = f"lane {last.lane} ended, but its info has no {name}" if missing else None
        yield batch.require(FINAL_OBSERVATION, problem, last)
    if echoes := [restart for restart in restarts if _same_view(*restart)]:
        always = len(echoes) == len(restarts) >= (1 if batch.player.has_failed else FEWEST_ECHOES)
        alone = len(batch.player.offers.modes) == 1  # another mode would show the true one
        last, first = (replace(frame, info={}, mask=None) for frame in echoes[0])
        if (always and alone and _moves_on(batch)) or batch.starts.is_same_draw(last, first):
            message = f"lane {last.lane}'s {name} is the first observation of its next episode"
            yield batch.require(FINAL_OBSERVATION, message, last)


def _final_infos(batch: PlayedBatch) -> Iterator[Finding]:
    restarts, echoes = list(batch.autoresets()), []
    for last, first in restarts:
        missing = not last.has_info and bool(batch.lanes[last.lane][0].info)
        problem = f"lane {last.lane} ended, but its info has no final_info" if missing else None
        yield batch.require(FINAL_INFO, problem, last)
        infos = [replace(frame, observation=None, mask=None) for frame in (last, first)]
        if last.info and first.info and batch.starts.is_same_draw(*infos):
            echoes.append(last)
    enough = len(restarts) >= (1 if batch.player.has_failed else FEWEST_ECHOES)
    if enough and not batch.compare.info_keys and _info_always_echoes(batch, restarts):
        echoes.append(restarts[0][0])
    for last in echoes:
        message = f"lane {last.lane}'s last info is the first of its next episode"
        yield batch.require(FINAL_INFO, message, last)


def _info_always_echoes(batch: PlayedBatch, restarts: list[Restart]) -> bool:
    """Whether every last info is the next one's first, although no other step's is a first."""

    def same(one: Frame, other: Frame) -> bool:
        return bool(one.info) and not WHOLE_INFO.frames(one, other)

    midway = [same(frame, first) for frame, first in _steps_midway(batch)]
    return bool(midway) and not any(midway) and all(same(*restart) for restart in restarts)


def _moves_on(batch: PlayedBatch) -> bool:
    """Whether any step changes the observation, as none does in a bandit."""
    return not all(_same_view(frame, first) for frame, first in _steps_midway(batch))


def _steps_midway(batch: PlayedBatch) -> list[tuple[Frame, Frame]]:
    """Each step that does not end its episode, with that episode's first frame."""
    episodes = chain(*batch.episodes)
    return [(frame, first) for first, *steps in episodes for frame in steps if not frame.ended]


def _mask_problem(info: Any, key: str, ended: list[bool]) -> str:
    marked = np.ravel(info[key]).tolist() if isinstance(info, Mapping) and key in info else ended
    return "" if marked == ended else f"info[{key!r}] is {marked}, but those that ended are {ended}"


@checks.batch(MODES, *ENDINGS)
def check_modes(batch: PlayedBatch) -> Iterator[Finding]:
    """Compare with another mode, as far as the first end, which no way of seeding can change."""
    script, declared = batch.script, batch.facts["declared_mode"]
    wrong = f"asked for {script.mode}, its metadata says {declared}"
    yield batch.require(MODES, None if declared in (None, script.mode) else wrong)
    other = batch.player.offers.first_of(NEXT_STEP, DISABLED)
    end = batch.first_end or len(script.moves)
    interrupted = any(move.kind == "reset" for move in script.moves[:end])
    if other is None or other == script.mode or interrupted:
        return
    twin = batch.player.play(replace(script.until(end), mode=other))
    first = next((lane for lane, frames in enumerate(twin.lanes) if frames[-1].ended), math.inf)
    for lane, frames in enumerate(batch.lanes):
        if lane > first:  # a generator that it shares may have drawn that lane's next episode
            frames = frames[: len(twin.lanes[lane]) - 1]
        if found := batch.compare.episodes(frames, twin.lanes[lane]):
            yield batch.agrees(_rule_for(script.mode, found) or MODES, found, f"in {other} mode")
        elif script.mode == SAME_STEP and lane == first and not batch.compare.info_keys:
            last = frames[len(twin.lanes[lane]) - 1]
            if found := _unpublished_final_info(twin, last):
                yield batch.agrees(FINAL_INFO, found, f"in {other} mode")


def _unpublished_final_info(twin: PlayedBatch, mine: Frame) -> Mismatch | None:
    """Compare the keys that both modes' last infos have. A wrapper may add some to one alone."""
    theirs = twin.lanes[mine.lane][-1]
    shared = [key for key in theirs.info if key in mine.info]
    whole = [key for key in shared if not _is_cut(mine.info[key], theirs.info[key])]
    keys = [key for key in whole if twin.of_info([key]).frames(mine, theirs)]
    return twin.steady(mine.lane, keys).frames(mine, theirs)


def _is_cut(value: Any, batched: Any) -> bool:
    """Whether an integer array has cut a lane's float, which `vector.info-values` reports."""
    return (
        isinstance(value, float | np.floating)
        and isinstance(batched, int | np.integer)
        and bool(np.trunc(value) == batched)
    )


def _rule_for(mode: str, found: Mismatch) -> str | None:
    """The rule that is broken if only what an episode ends with is wrong."""
    if not shows_ending(found):
        return None
    if mode != SAME_STEP:
        return TIMING
    return FINAL_OBSERVATION if found.part == "observation" else FINAL_INFO


@checks.batch(FORGETS, SEEDS, *ENDINGS)
def check_against_resets(batch: PlayedBatch) -> Iterator[Finding]:
    """Compare a batch of one with the same episodes, with a `reset` in place of each autoreset."""
    script, episodes = batch.script, batch.episodes[0]
    if script.num_envs > 1 or not any(batch.autoresets()):
        return
    mode = batch.player.offers.first_of(DISABLED, NEXT_STEP) or SAME_STEP
    moves = [
        Move("reset", [True]) if frame.action is None else Move("step", [frame.action])
        for frame in batch.lanes[0][1:]
        if not (mode == SAME_STEP and frame.ended)  # which would draw an episode itself
    ]
    twin = batch.player.play(replace(script, mode=mode, moves=tuple(moves)))
    for mine, theirs in zip(episodes, twin.episodes[0], strict=False):
        automatic, found = mine[0].autoreset, batch.compare.episodes(mine, theirs)
        if found is None:
            yield held(FORGETS, automatic)
            yield held(SEEDS, automatic)
            continue
        rule = _rule_for(script.mode, found)
        if mine is episodes[0] and rule:
            yield batch.agrees(rule, found, f"in {mode} mode")
        elif automatic and batch.starts.is_same_draw(mine[0], theirs[0]):
            yield batch.agrees(rule or FORGETS, found, "after reset() in place of each autoreset")
        elif automatic and mode != SAME_STEP:
            yield batch.agrees(SEEDS, found, "after an unseeded reset()")
        return


@checks.batch(RESET)
def check_reset(batch: PlayedBatch) -> Iterator[Finding]:
    """Reset just as a lane has ended, when an autoreset is due."""
    script, end = batch.script, batch.first_end or len(batch.script.moves)
    used = batch.player.play_anew(script.until(end))
    again = PlayedBatch(batch.player, used.opened, script.until(end + 2))
    for lane, frames in enumerate(again.lanes):
        if found := batch.compare.episodes(frames, batch.lanes[lane]):
            lead = f"played to step {end} and reset with the same seed, at step {found.event.step}"
            place = batch.place(max(end, found.event.step), lane)
            yield prefixed(batch.agrees(RESET, found, "in a new batch"), lead, place=place)
    yield held(RESET)


@checks.batch(PARTIAL)
def check_partial_resets(batch: PlayedBatch) -> Iterator[Finding]:
    """See that a `reset_mask` restarts the lanes that it marks, and leaves the others."""
    restarts = []
    for before, call in pairwise(batch.calls):
        for lane, chosen in enumerate(call.reset_mask or ()):
            was, now = before.start_of(lane), call.start_of(lane)
            if chosen:
                restarts.append((was, now))
            elif found := batch.compare.without("info").frames(now, was):
                left_out = f"before the reset_mask {call.reset_mask}, which leaves it out"
                yield batch.agrees(PARTIAL, found, left_out, whose=f"lane {lane}'s")
    if odd := _odd_start(batch, restarts):
        yield batch.agrees(PARTIAL, odd[1], "after every reset of the whole batch")
    yield held(PARTIAL, len(restarts))
