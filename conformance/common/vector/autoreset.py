"""Checks of how a batch ends and restarts its lanes' episodes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from flightspec.conformance.common.vector.player import BatchPlayer
from flightspec.conformance.common.vector.probes.lanes import (
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
    has_lanes,
)
from flightspec.conformance.common.vector.script import Move
from flightspec.conformance.common.vector.starts import Starts
from flightspec.conformance.common.vector.trace import (
    BatchTrace,
    episodes_of,
    held,
    prefixed,
    shows_ending,
)
from flightspec.conformance.core.comparer import Comparer, Mismatch
from flightspec.conformance.core.differences import show
from flightspec.conformance.core.findings import Finding
from flightspec.conformance.core.trace import Frame

TIMING, FORGETS = "vector.autoreset-timing", "vector.autoreset-forgets"
FINAL_OBSERVATION, FINAL_INFO = "vector.final-observation", "vector.final-info"
OBSERVATIONS, WHOLE_INFO = Comparer(["observation"]), Comparer(["info"], info_keys=None)
FEWEST_ODD_STARTS = 3
"""The fewest starts that must be odd in one field, since a rare start could be so by chance."""
FEWEST_ECHOES = 8
"""The fewest episodes that must end where the next one begins, as one may now and then."""
Restart = tuple[Frame, Frame]
"""A lane's frames before and after a new episode began."""


def check_timing(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """See that each lane restarts in the step that its mode says, and as a reset would."""
    mode, restarts = trace.script.mode, list(trace.autoresets())
    if mode == DISABLED:
        yield held(TIMING, sum(frame.ended for frames in trace.lanes for frame in frames[:-1]))
        return
    for last, first in restarts:
        problem = _missed_restart(trace, starts, last, first) if mode == NEXT_STEP else None
        yield trace.require(TIMING, problem, first)
    if restarts:
        yield _judge_starts(player, trace, starts, restarts)
        yield from _repeated_starts(trace, starts)


def _missed_restart(trace: BatchTrace, starts: Starts, last: Frame, first: Frame) -> str | None:
    """The sign, if any, that the step after an episode's end did not restart its lane."""
    call = next(call for call in trace.calls if call.event is first.event)
    given, unwrapped = call.lanes[first.lane], call.returned.get("unwrapped_reward", ())
    lead = f"lane {first.lane} ended in the step before, and should now restart, but"
    if given.ended:
        return f"{lead} it ends again: the autoreset is late"
    by_wrapper = has_lanes(unwrapped, len(call.lanes)) and not np.any(unwrapped[first.lane])
    if np.any(given.reward) and not by_wrapper:
        return f"{lead} its reward is {show(given.reward)}, as if it had been stepped"
    if _same_view(first, last) and starts.is_same_draw(first, last):
        return f"{lead} it shows the same observation again"
    return None


def _odd_start(
    player: BatchPlayer, starts: Starts, restarts: list[Restart]
) -> tuple[Restart, Mismatch] | None:
    """The first of several restarts that show, in one field, what no seeded reset does."""
    fewest = 1 if player.has_failed else max(FEWEST_ODD_STARTS, len(restarts) / 4)

    def move_of(found: tuple[Restart, Mismatch]) -> int:
        return found[1].event.step

    def suspicion() -> tuple[Restart, Mismatch] | None:
        by_field = defaultdict(list)
        for restart in restarts:
            for oddity in starts.oddities(restart[1]):
                by_field[oddity.difference.field].append((restart, oddity))
        firsts = [min(odd, key=move_of) for odd in by_field.values() if len(odd) >= fewest]
        return min(firsts, key=move_of, default=None)

    return starts.confirmed(suspicion) if len(restarts) >= fewest else None


def _judge_starts(
    player: BatchPlayer, trace: BatchTrace, starts: Starts, restarts: list[Restart]
) -> Finding:
    """Blame an odd start on the autoreset's timing if it can be, or else on what it left behind."""
    if not (found := _odd_start(player, starts, restarts)):
        return held(FORGETS, len(restarts) if any(map(np.any, starts.fixed.values())) else 0)
    (last, first), oddity = found
    odd_now, odd_before = (
        any(odd.part == "observation" for odd in starts.oddities(frame)) for frame in (first, last)
    )
    if odd_now and trace.script.mode == NEXT_STEP and not odd_before:
        lead = f"lane {first.lane} restarted a step early, in the step that ended its episode:"
    elif odd_now and (_same_view(first, last) or starts.is_same_draw(first, last)):
        lead = f"lane {first.lane} has not restarted, and still shows the episode that ended:"
    else:
        return trace.agrees(FORGETS, oddity, "after every reset()")
    return prefixed(trace.agrees(TIMING, oddity, "after every reset()"), lead)


def _repeated_starts(trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    if trace.script.options:
        return
    for frames in trace.lanes:
        for before, first in pairwise(episode[0] for episode in episodes_of(frames)):
            if first.autoreset and _same_view(first, before) and starts.is_same_draw(first, before):
                message = f"lane {first.lane}'s autoreset began the episode that it had just played"
                yield trace.require(FORGETS, message, first)


def _same_view(one: Frame, other: Frame) -> bool:
    return one.observation is not None and not OBSERVATIONS.frames(one, other)


def check_ignored_action(
    player: BatchPlayer, trace: BatchTrace, starts: Starts
) -> Iterator[Finding]:
    """Play other actions in the steps that restart a lane, which must change nothing."""
    script, rule = trace.script, "vector.ignored-action"
    taken = (action for kind, values in script.moves if kind == "step" for action in values)
    busy = next((action for action in taken if action != script.idle), script.idle)
    places = [(first.event.step - 1, first.lane) for _, first in trace.autoresets()]
    if script.mode != NEXT_STEP or busy == script.idle or not places:
        return
    changes = {
        (move, lane): busy if script.moves[move].values[lane] == script.idle else script.idle
        for move, lane in places
    }
    twin = player.play(script.with_values(changes))
    for mine, theirs in zip(trace.lanes, twin.lanes, strict=True):
        if found := player.compare.episodes(mine, theirs):
            yield trace.agrees(rule, found, "with other actions in the steps that restart")
    yield held(rule, len(changes))


def check_finals(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """See that a same-step autoreset hands over the old episode's end, and not the new start."""
    if trace.script.mode != SAME_STEP:
        return
    for call in trace.calls:
        ended = [lane.ended for lane in call.lanes]
        for rule, key in ((FINAL_OBSERVATION, "_final_obs"), (FINAL_INFO, "_final_info")):
            if problem := _mask_problem(call.returned["info"], key, ended):
                yield trace.require(rule, problem, call.event)
    yield from _final_observations(player, trace, starts)
    yield from _final_infos(player, trace, starts)


def _final_observations(
    player: BatchPlayer, trace: BatchTrace, starts: Starts
) -> Iterator[Finding]:
    name = "terminal_observation" if trace.facts["is_vec_env"] else "final_obs"
    restarts = list(trace.autoresets())
    for last, _ in restarts:
        missing = last.observation is None and "observation" not in player.session.lacks
        problem = f"lane {last.lane} ended, but its info has no {name}" if missing else None
        yield trace.require(FINAL_OBSERVATION, problem, last)
    if echoes := [restart for restart in restarts if _same_view(*restart)]:
        always = len(echoes) == len(restarts) >= (1 if player.has_failed else FEWEST_ECHOES)
        alone = len(player.offers.modes) == 1  # another mode would show the true one
        last, first = (replace(frame, info={}, mask=None) for frame in echoes[0])
        if (always and alone and _moves_on(trace)) or starts.is_same_draw(last, first):
            message = f"lane {last.lane}'s {name} is the first observation of its next episode"
            yield trace.require(FINAL_OBSERVATION, message, last)


def _final_infos(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    restarts, echoes = list(trace.autoresets()), []
    for last, first in restarts:
        missing = not last.has_info and bool(trace.lanes[last.lane][0].info)
        problem = f"lane {last.lane} ended, but its info has no final_info" if missing else None
        yield trace.require(FINAL_INFO, problem, last)
        infos = [replace(frame, observation=None, mask=None) for frame in (last, first)]
        if last.info and first.info and starts.is_same_draw(*infos):
            echoes.append(last)
    enough = len(restarts) >= (1 if player.has_failed else FEWEST_ECHOES)
    if enough and not player.compare.info_keys and _info_always_echoes(trace, restarts):
        echoes.append(restarts[0][0])
    for last in echoes:
        message = f"lane {last.lane}'s last info is the first of its next episode"
        yield trace.require(FINAL_INFO, message, last)


def _info_always_echoes(trace: BatchTrace, restarts: list[Restart]) -> bool:
    """Whether every last info is the next one's first, although no other step's is a first."""

    def same(one: Frame, other: Frame) -> bool:
        return bool(one.info) and not WHOLE_INFO.frames(one, other)

    midway = [same(frame, first) for frame, first in _steps_midway(trace)]
    return bool(midway) and not any(midway) and all(same(*restart) for restart in restarts)


def _moves_on(trace: BatchTrace) -> bool:
    """Whether any step changes the observation, as none does in a bandit."""
    return not all(_same_view(frame, first) for frame, first in _steps_midway(trace))


def _steps_midway(trace: BatchTrace) -> list[tuple[Frame, Frame]]:
    """Each step that does not end its episode, with that episode's first frame."""
    episodes = [episode for frames in trace.lanes for episode in episodes_of(frames)]
    return [(frame, first) for first, *steps in episodes for frame in steps if not frame.ended]


def _mask_problem(info: Any, key: str, ended: list[bool]) -> str:
    marked = np.ravel(info[key]).tolist() if isinstance(info, Mapping) and key in info else ended
    return "" if marked == ended else f"info[{key!r}] is {marked}, but those that ended are {ended}"


def check_modes(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """Compare with another mode, as far as the first end, which no way of seeding can change."""
    script, rule, declared = trace.script, "vector.modes-agree", trace.facts["declared_mode"]
    wrong = f"asked for {script.mode}, its metadata says {declared}"
    yield trace.require(rule, None if declared in (None, script.mode) else wrong)
    other = next((mode for mode in (NEXT_STEP, DISABLED) if mode in player.offers.modes), None)
    end = trace.first_end or len(script.moves)
    interrupted = any(move.kind == "reset" for move in script.moves[:end])
    if other is None or other == script.mode or interrupted:
        return
    twin = player.play(replace(script.until(end), mode=other))
    first = next((lane for lane, frames in enumerate(twin.lanes) if frames[-1].ended), math.inf)
    for lane, frames in enumerate(trace.lanes):
        if lane > first:  # a generator that it shares may have drawn that lane's next episode
            frames = frames[: len(twin.lanes[lane]) - 1]
        if found := player.compare.episodes(frames, twin.lanes[lane]):
            yield trace.agrees(_rule_for(script.mode, found) or rule, found, f"in {other} mode")
        elif script.mode == SAME_STEP and lane == first and not player.compare.info_keys:
            last = frames[len(twin.lanes[lane]) - 1]
            if found := _unpublished_final_info(player, twin, last):
                yield trace.agrees(FINAL_INFO, found, f"in {other} mode")


def _unpublished_final_info(player: BatchPlayer, twin: BatchTrace, mine: Frame) -> Mismatch | None:
    """Compare the keys that both modes' last infos have. A wrapper may add some to one alone."""
    theirs = twin.lanes[mine.lane][-1]
    shared = [key for key in theirs.info if key in mine.info]
    whole = [key for key in shared if not _is_cut(mine.info[key], theirs.info[key])]
    keys = [key for key in whole if player.of_info([key]).frames(mine, theirs)]
    return player.steady(twin, mine.lane, keys).frames(mine, theirs)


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


def check_against_resets(
    player: BatchPlayer, trace: BatchTrace, starts: Starts
) -> Iterator[Finding]:
    """Compare a batch of one with the same episodes, with a `reset` in place of each autoreset."""
    script, episodes = trace.script, episodes_of(trace.lanes[0])
    if script.num_envs > 1 or not any(trace.autoresets()):
        return
    mode = next((m for m in (DISABLED, NEXT_STEP) if m in player.offers.modes), SAME_STEP)
    moves = [
        Move("reset", [True]) if frame.action is None else Move("step", [frame.action])
        for frame in trace.lanes[0][1:]
        if not (mode == SAME_STEP and frame.ended)  # which would draw an episode itself
    ]
    twin = player.play(replace(script, mode=mode, moves=tuple(moves)))
    for mine, theirs in zip(episodes, episodes_of(twin.lanes[0]), strict=False):
        automatic, found = mine[0].autoreset, player.compare.episodes(mine, theirs)
        if found is None:
            yield held(FORGETS, automatic)
            yield held("vector.autoreset-seeds", automatic)
            continue
        rule = _rule_for(script.mode, found)
        if mine is episodes[0] and rule:
            yield trace.agrees(rule, found, f"in {mode} mode")
        elif automatic and starts.is_same_draw(mine[0], theirs[0]):
            yield trace.agrees(rule or FORGETS, found, "after reset() in place of each autoreset")
        elif automatic and mode != SAME_STEP:
            yield trace.agrees("vector.autoreset-seeds", found, "after an unseeded reset()")
        return


def check_reset(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """Reset just as a lane has ended, when an autoreset is due."""
    script, rule = trace.script, "vector.reset-forgets"
    used, end = player.open(script), trace.first_end or len(script.moves)
    used.play(script.until(end))
    again = used.play(script.until(end + 2))
    for lane, frames in enumerate(again.lanes):
        if found := player.compare.episodes(frames, trace.lanes[lane]):
            lead = f"played to step {end} and reset with the same seed, at step {found.event.step}"
            place = trace.place(max(end, found.event.step), lane)
            yield prefixed(trace.agrees(rule, found, "in a new batch"), lead, place=place)
    yield held(rule)


def check_partial_resets(
    player: BatchPlayer, trace: BatchTrace, starts: Starts
) -> Iterator[Finding]:
    """See that a `reset_mask` restarts the lanes that it marks, and leaves the others."""
    rule, restarts = "vector.partial-reset", []
    for before, call in pairwise(trace.calls):
        for lane, chosen in enumerate(call.reset_mask or ()):
            was, now = before.start_of(lane), call.start_of(lane)
            if chosen:
                restarts.append((was, now))
            elif found := player.compare.without("info").frames(now, was):
                left_out = f"before the reset_mask {call.reset_mask}, which leaves it out"
                yield trace.agrees(rule, found, left_out, whose=f"lane {lane}'s")
    if odd := _odd_start(player, starts, restarts):
        yield trace.agrees(rule, odd[1], "after every reset of the whole batch")
    yield held(rule, len(restarts))
