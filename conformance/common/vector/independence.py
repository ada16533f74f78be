"""Checks that a lane owes nothing to the others, and is what it would be alone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from flightspec.conformance.core.batches.player import PlayedBatch
from flightspec.conformance.core.batches.trace import held
from flightspec.conformance.core.comparer import Comparer
from flightspec.conformance.core.findings import Checks, Finding
from flightspec.conformance.core.trace import Frame

DIFFER, INDEPENDENT = "vector.lanes-differ", "vector.independent"
SEED_LIST, OFFSETS = "vector.seed-list", "vector.seed-offsets"
SIZE, INFOS = "vector.batch-size", "vector.info-values"
MOST_LANES_ALONE = 5
ALONE = "in a batch of one"

checks: Checks[Any] = Checks()


@checks.batch(DIFFER)
def check_variety(batch: PlayedBatch) -> Iterator[Finding]:
    """Look for neighbouring lanes that play the same draws."""
    if isinstance(batch.script.seed, list) or batch.script.options or batch.script.num_envs == 1:
        return
    firsts = [[episode[0] for episode in episodes] for episodes in batch.episodes]
    for left, right in pairwise(firsts):
        for number, (one, other) in enumerate(zip(left, right, strict=False), start=1):
            if batch.starts.is_same_draw(one, other):
                message = f"lanes {one.lane} and {other.lane} began their episode {number} alike"
                later = other if other.event.step >= one.event.step else one
                yield batch.require(DIFFER, message, later)
            else:
                yield held(DIFFER, batch.starts.tells_apart())


@checks.batch(INDEPENDENT)
def check_independence(batch: PlayedBatch) -> Iterator[Finding]:
    """Play the even lanes, and then the odd ones, while the others idle and are never reset."""
    script, count = batch.script, batch.script.num_envs
    if count == 1:
        return
    for parity in (0, 1):
        kept, others = range(parity, count, 2), range(1 - parity, count, 2)
        if changes := dict(script.busy(others)):
            twin = batch.player.play(script.with_values(changes))
            idle = batch.player.session.model.name_action(script.idle)
            for lane in kept:
                found = batch.compare.episodes(batch.lanes[lane], twin.lanes[lane])
                batch.has_dependent_lanes |= found is not None
                yield batch.agrees(INDEPENDENT, found, f"when {_take(others)} only {idle}")


def _take(lanes: range) -> str:
    if len(lanes) == 1:
        return f"lane {lanes[0]} takes"
    return f"lanes {', '.join(map(str, lanes))} take"


def lanes_to_play_alone(count: int) -> list[int]:
    """Choose the first and last lanes, and some between."""
    return sorted(
        {place * (count - 1) // (MOST_LANES_ALONE - 1) for place in range(MOST_LANES_ALONE)}
    )


@checks.batch(SEED_LIST, OFFSETS, SIZE, INFOS)
def check_alone(batch: PlayedBatch) -> Iterator[Finding]:
    """Compare each lane with a batch of one with its seed, or else with a smaller batch."""
    script, listed = batch.script, isinstance(batch.script.seed, list)
    if script.num_envs == 1:
        return
    rule = SEED_LIST if listed else OFFSETS
    twins, apart = {}, False
    for lane in lanes_to_play_alone(script.num_envs):
        twins[lane] = batch.player.play(script.with_lanes([lane])).lanes[0]
        first = batch.lanes[lane][0]
        found = batch.compare.frames(first, twins[lane][0])
        info_only = found and not batch.compare.without("info").frames(first, twins[lane][0])
        if found and not (info_only and batch.starts.is_same_draw(first, twins[lane][0])):
            apart, other = True, f"{ALONE} with seed {script.seed_of(lane)}"
            if not script.options:
                yield batch.agrees(rule, found, other)
            del twins[lane]
        elif not script.options:
            yield held(rule)
    yield from _compare(batch, twins, ALONE, whole=not apart and not script.options)
    if apart and script.num_envs > 2 and not listed:
        fewer = batch.player.play(script.with_lanes(range(script.num_envs - 1))).lanes
        alike = {
            lane: frames
            for lane, frames in enumerate(fewer)
            if not batch.compare.frames(batch.lanes[lane][0], frames[0])
        }
        other = f"in a batch of {len(fewer)}"
        yield from _compare(batch, alike, other, whole=len(alike) == len(fewer))


def _compare(
    batch: PlayedBatch, twins: dict[int, list[Frame]], other: str, whole: bool
) -> Iterator[Finding]:
    """Compare lanes with their twins: in the first episode alone, unless `whole` is set.

    Lanes that depend on each other differ from their twins anyway, so they show only their seeds.
    """
    outputs = batch.compare.without("info")
    for lane, twin in twins.items():
        mine = batch.lanes[lane] if whole else batch.episodes[lane][0]
        if found := outputs.episodes(mine, twin):
            # Where starts coincide by chance, equal starts do not show equal seeds.
            given = isinstance(batch.script.seed, list) or batch.script.options
            if not (given or batch.starts.is_same_draw(mine[0], twin[0])):
                yield batch.agrees(OFFSETS, found, other)
            elif not batch.has_dependent_lanes:
                yield batch.agrees(SIZE, found, other)
        elif not batch.has_dependent_lanes:
            yield held(SIZE)
            yield batch.agrees(INFOS, _of_infos(batch, lane, twin).episodes(mine, twin), other)


def _of_infos(batch: PlayedBatch, lane: int, twin: Sequence[Frame]) -> Comparer:
    """The comparer of info's published keys, or else of all that do not change by themselves."""
    if batch.compare.info_keys:
        return batch.compare
    mine = batch.lanes[lane]
    keys = sorted({key for frame in (*mine, *twin) for key in frame.info})
    keys = [key for key in keys if batch.of_info([key]).episodes(mine, twin)]
    return batch.steady(lane, keys)
