"""Checks that a lane owes nothing to the others, and is what it would be alone."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from flightspec.conformance.rules.vector.player import BatchPlayer
from flightspec.conformance.rules.vector.runs import (
    BatchRun,
    LaneComparer,
    LaneFrame,
    Outcome,
    differs,
    episodes_of,
)
from flightspec.conformance.rules.vector.starts import Starts
from flightspec.conformance.rules.vector.trial import TrialMove

MOST_LANES_ALONE = 5
ALONE = "in a batch of one"


def check_independence(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    """The even lanes, and then the odd ones, while the others idle and are never reset."""
    trial, rule = run.trial, "vector.independent"
    for parity in (0, 1) if trial.num_envs > 1 else ():
        kept = range(parity, trial.num_envs, 2)
        others = {"step": trial.idle, "reset": False}
        moves = tuple(
            TrialMove(kind, [v if lane in kept else others[kind] for lane, v in enumerate(values)])
            for kind, values in trial.moves
        )
        if moves != trial.moves:
            twin, idle = player.run(replace(trial, moves=moves)), _name_others(trial.num_envs, kept)
            only = f"when {idle} only {player.session.model.name_action(trial.idle)}"
            for lane in kept:
                found = player.compare.lanes(run.lanes[lane], twin.lanes[lane])
                yield differs(rule, lane, *found, only) if found else Outcome(rule)


def _name_others(count: int, kept: range) -> str:
    others = [str(lane) for lane in range(count) if lane not in kept]
    return f"lane {others[0]} takes" if len(others) == 1 else f"lanes {', '.join(others)} take"


def check_variety(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    if isinstance(run.trial.seed, list) or run.trial.options or run.trial.num_envs == 1:
        return
    firsts = [[episode[0] for episode in episodes_of(frames)] for frames in run.lanes]
    for lane, (left, right) in enumerate(pairwise(firsts), start=1):
        for number, (one, other) in enumerate(zip(left, right, strict=False), start=1):
            same = starts.is_same_draw(one, other)
            message = f"lanes {lane - 1} and {lane} began their episode {number} alike" * same
            move = max(one.move, other.move)
            yield Outcome("vector.lanes-differ", message, move, lane, count=starts.tells_apart())


def lanes_to_play_alone(count: int) -> list[int]:
    """The first and last, and some between."""
    return sorted(
        {place * (count - 1) // (MOST_LANES_ALONE - 1) for place in range(MOST_LANES_ALONE)}
    )


def check_alone(player: BatchPlayer, run: BatchRun, starts: Starts) -> Iterator[Outcome]:
    """Each lane against a batch of one with its seed, or else against a smaller batch."""
    trial, listed = run.trial, isinstance(run.trial.seed, list)
    if trial.num_envs == 1:
        return
    rule = "vector.seed-list" if listed else "vector.seed-offsets"
    twins, apart = {}, False
    for lane in lanes_to_play_alone(trial.num_envs):
        twins[lane] = player.run(trial.with_lanes([lane])).lanes[0]
        first = run.lanes[lane][0]
        found = player.compare.frames(first, twins[lane][0])
        info_only = found and not player.compare.outputs(first, twins[lane][0])
        if found and not (info_only and starts.is_same_draw(first, twins[lane][0])):
            apart, other = True, f"{ALONE} with seed {trial.seed_of(lane)}"
            if not trial.options:
                yield differs(rule, lane, first, found, other)
            del twins[lane]
        elif not trial.options:
            yield Outcome(rule)
    yield from _compare(player, run, starts, twins, ALONE, whole=not apart and not trial.options)
    if apart and trial.num_envs > 2 and not listed:
        fewer = player.run(trial.with_lanes(range(trial.num_envs - 1))).lanes
        alike = {
            lane: frames
            for lane, frames in enumerate(fewer)
            if not player.compare.frames(run.lanes[lane][0], frames[0])
        }
        other = f"in a batch of {len(fewer)}"
        yield from _compare(player, run, starts, alike, other, whole=len(alike) == len(fewer))


def _compare(
    player: BatchPlayer,
    run: BatchRun,
    starts: Starts,
    twins: dict[int, list[LaneFrame]],
    other: str,
    whole: bool,
) -> Iterator[Outcome]:
    """Unless the seeding is known to match in `whole`, only first episodes are compared."""
    outputs = replace(player.compare, keys=())
    for lane, twin in twins.items():
        mine = run.lanes[lane] if whole else episodes_of(run.lanes[lane])[0]
        if found := outputs.lanes(mine, twin):
            # Where starts coincide by chance, equal starts do not show equal seeds.
            given = isinstance(run.trial.seed, list) or run.trial.options
            if given or starts.is_same_draw(mine[0], twin[0]):
                yield differs("vector.batch-size", lane, *found, other)
            else:
                yield differs("vector.seed-offsets", lane, *found, other)
            continue
        yield Outcome("vector.batch-size")
        found = _of_infos(player, run, lane, twin).lanes(mine, twin)
        rule = "vector.info-values"
        yield differs(rule, lane, *found, other) if found else Outcome(rule)


def _of_infos(
    player: BatchPlayer, run: BatchRun, lane: int, twin: Sequence[LaneFrame]
) -> LaneComparer:
    """Where the spec publishes no keys, all but those that change by themselves, as a time does."""
    if player.compare.keys:
        return player.compare
    mine = run.lanes[lane]
    keys = sorted({key for frame in (*mine, *twin) for key in frame.info or ()})
    keys = [key for key in keys if replace(player.compare, keys=[key]).lanes(mine, twin)]
    return player.steady(run, lane, keys)
