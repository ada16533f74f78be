"""Checks that a lane owes nothing to the others, and is what it would be alone."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from flightspec.conformance.common.vector.player import BatchPlayer
from flightspec.conformance.common.vector.starts import Starts
from flightspec.conformance.common.vector.trace import BatchTrace, episodes_of, held
from flightspec.conformance.core.comparer import Comparer
from flightspec.conformance.core.findings import Finding
from flightspec.conformance.core.trace import Frame

MOST_LANES_ALONE = 5
ALONE = "in a batch of one"


def check_independence(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """Play the even lanes, and then the odd ones, while the others idle and are never reset."""
    script, count = trace.script, trace.script.num_envs
    if count == 1:
        return
    for parity in (0, 1):
        kept, others = range(parity, count, 2), range(1 - parity, count, 2)
        if changes := dict(script.busy(others)):
            twin = player.play(script.with_values(changes))
            idle = player.session.model.name_action(script.idle)
            for lane in kept:
                found = player.compare.episodes(trace.lanes[lane], twin.lanes[lane])
                yield trace.agrees("vector.independent", found, f"when {_take(others)} only {idle}")


def _take(lanes: range) -> str:
    if len(lanes) == 1:
        return f"lane {lanes[0]} takes"
    return f"lanes {', '.join(map(str, lanes))} take"


def check_variety(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """Look for neighbouring lanes that play the same draws."""
    if isinstance(trace.script.seed, list) or trace.script.options or trace.script.num_envs == 1:
        return
    firsts = [[episode[0] for episode in episodes_of(frames)] for frames in trace.lanes]
    for left, right in pairwise(firsts):
        for number, (one, other) in enumerate(zip(left, right, strict=False), start=1):
            if starts.is_same_draw(one, other):
                message = f"lanes {one.lane} and {other.lane} began their episode {number} alike"
                later = other if other.event.step >= one.event.step else one
                yield trace.require("vector.lanes-differ", message, later)
            else:
                yield held("vector.lanes-differ", starts.tells_apart())


def lanes_to_play_alone(count: int) -> list[int]:
    """Choose the first and last lanes, and some between."""
    return sorted(
        {place * (count - 1) // (MOST_LANES_ALONE - 1) for place in range(MOST_LANES_ALONE)}
    )


def check_alone(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """Compare each lane with a batch of one with its seed, or else with a smaller batch."""
    script, listed = trace.script, isinstance(trace.script.seed, list)
    if script.num_envs == 1:
        return
    rule = "vector.seed-list" if listed else "vector.seed-offsets"
    twins, apart = {}, False
    for lane in lanes_to_play_alone(script.num_envs):
        twins[lane] = player.play(script.with_lanes([lane])).lanes[0]
        first = trace.lanes[lane][0]
        found = player.compare.frames(first, twins[lane][0])
        info_only = found and not player.compare.without("info").frames(first, twins[lane][0])
        if found and not (info_only and starts.is_same_draw(first, twins[lane][0])):
            apart, other = True, f"{ALONE} with seed {script.seed_of(lane)}"
            if not script.options:
                yield trace.agrees(rule, found, other)
            del twins[lane]
        elif not script.options:
            yield held(rule)
    yield from _compare(player, trace, starts, twins, ALONE, whole=not apart and not script.options)
    if apart and script.num_envs > 2 and not listed:
        fewer = player.play(script.with_lanes(range(script.num_envs - 1))).lanes
        alike = {
            lane: frames
            for lane, frames in enumerate(fewer)
            if not player.compare.frames(trace.lanes[lane][0], frames[0])
        }
        other = f"in a batch of {len(fewer)}"
        yield from _compare(player, trace, starts, alike, other, whole=len(alike) == len(fewer))


def _compare(
    player: BatchPlayer,
    trace: BatchTrace,
    starts: Starts,
    twins: dict[int, list[Frame]],
    other: str,
    whole: bool,
) -> Iterator[Finding]:
    """Compare lanes with their twins: in the first episode alone, unless `whole` is set."""
    outputs = player.compare.without("info")
    for lane, twin in twins.items():
        mine = trace.lanes[lane] if whole else episodes_of(trace.lanes[lane])[0]
        if found := outputs.episodes(mine, twin):
            # Where starts coincide by chance, equal starts do not show equal seeds.
            given = isinstance(trace.script.seed, list) or trace.script.options
            if given or starts.is_same_draw(mine[0], twin[0]):
                yield trace.agrees("vector.batch-size", found, other)
            else:
                yield trace.agrees("vector.seed-offsets", found, other)
            continue
        yield held("vector.batch-size")
        found = _of_infos(player, trace, lane, twin).episodes(mine, twin)
        yield trace.agrees("vector.info-values", found, other)


def _of_infos(player: BatchPlayer, trace: BatchTrace, lane: int, twin: Sequence[Frame]) -> Comparer:
    """The comparer of info's published keys, or else of all that do not change by themselves."""
    if player.compare.info_keys:
        return player.compare
    mine = trace.lanes[lane]
    keys = sorted({key for frame in (*mine, *twin) for key in frame.info})
    keys = [key for key in keys if player.of_info([key]).episodes(mine, twin)]
    return player.steady(trace, lane, keys)
