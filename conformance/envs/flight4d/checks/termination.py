"""How an episode ends."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from flightspec.conformance.core.findings import Finding
from flightspec.conformance.core.trace import Unreadable
from flightspec.conformance.envs.flight4d.checks.registry import checks, in_flight, seen
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import FrameTable
from flightspec.reference.flight4d.constants import COLLISION_RADIUS, D_SEP, DALT, DEFAULT


def _at_horizon(table: FrameTable) -> Array:
    reached: Array = table.step >= table.config["max_steps"]
    return reached


def _budget_spent(table: FrameTable) -> Array:
    spent: Array = table.so_far(table.issued) >= table.config["max_clearances"]
    return spent


def _budget_in_play(table: FrameTable) -> Array:
    """Where the budget is so near that it, more likely than the clock, explains an ending."""
    near: Array = table.so_far(table.action != 0) >= table.config["max_clearances"] - 1
    return near


def require_both_flags(table: FrameTable) -> None:
    """Refuse to judge the two flags where the candidate gave only one `done`."""
    if any(frame.merged_flags for frame in table.frames):
        raise Unreadable("api.step-returns")


def _may_have_met(table: FrameTable) -> Array:
    pairs = pairs_of(table)
    met: Array = pairs.passed_close & (np.minimum(pairs.gap, table.before(pairs.gap)) < DALT)
    return met


def _near_miss(table: FrameTable) -> Array:
    """Where some pair is close. Whether that was a mid-air is for `termination.mid-air`."""
    pairs = pairs_of(table)
    return np.asarray((pairs.passed_close | (pairs.distance <= D_SEP)).any(axis=1))


@checks.episode("termination.by-horizon")
def by_horizon(table: FrameTable) -> Iterator[Finding]:
    yield table.require(
        table.terminated | table.truncated,
        _at_horizon(table),
        lambda at: f"the episode goes on, though max_steps is {table.config['max_steps'][at]}",
    )


@in_flight("termination.limits-truncate")
def limits_truncate(table: FrameTable) -> Iterator[Finding]:
    require_both_flags(table)
    for part, reached in (
        ("the horizon", _at_horizon(table)),
        ("the budget", _budget_spent(table)),
    ):
        at_limit = reached & ~_near_miss(table)
        yield table.expect("terminated", table.terminated, False, at_limit, main=False)
        yield seen(at_limit & table.truncated & (_at_horizon(table) != _budget_spent(table)), part)


@in_flight("termination.full-length")
def full_length(table: FrameTable) -> Iterator[Finding]:
    """Allow for a limit that is off by one or stuck at its default, which finer rules find."""
    steps, clearances = (
        np.minimum(table.config[limit], DEFAULT[limit]) - 1
        for limit in ("max_steps", "max_clearances")
    )
    explained = (table.so_far(table.action != 0) >= clearances) | (
        table.terminated & _near_miss(table)
    )
    yield table.require(
        table.step >= steps,
        (table.terminated | table.truncated) & ~explained,
        lambda at: (
            f"the episode ends with budget to spare and no mid-air, "
            f"though max_steps is {table.config['max_steps'][at]}"
        ),
    )


@in_flight("termination.can-collide")
def can_collide(table: FrameTable) -> Iterator[Finding]:
    """Allow for a test that is a step late or has the wrong radius, which `mid_air` finds."""
    pairs = pairs_of(table)
    yield seen(table.terminated & _near_miss(table))
    met = (pairs.distance < COLLISION_RADIUS / 2) & (pairs.gap == 0) & pairs.both(~table.exited)
    yield table.require(
        table.terminated | table.truncated,
        table.before(met.any(axis=1) & (table.step > 0)),
        lambda at: f"the episode goes on, though a step ago {_closest_pair(table, at[0] - 1)}",
        main=False,
    )


@in_flight("termination.mid-air")
def mid_air(table: FrameTable) -> Iterator[Finding]:
    pairs, stepped = pairs_of(table), table.step > 0
    swept = pairs.passed_close & (np.maximum(pairs.gap, table.before(pairs.gap)) < DALT)
    moments = {
        "at the end of each step": pairs.touching,
        "all along each step": (swept | pairs.touching[0], _may_have_met(table)),
    }
    places = {
        "anywhere": (True, True),
        "inside the box only": (pairs.both(~table.exited), pairs.both(~table.before(table.exited))),
    }
    for moment, (surely, maybe) in moments.items():
        for place, (watched, perhaps_watched) in places.items():
            must, may = (surely & watched).any(axis=1), (maybe & perhaps_watched).any(axis=1)
            holds = np.where(table.terminated, may, ~must)
            finding = table.require(holds, stepped, lambda at: _closest_pair(table, at[0]), must)
            yield finding.under(f"mid-airs are tested {moment}, {place}")


def _closest_pair(table: FrameTable, step: int) -> str:
    pairs, flag = pairs_of(table), f"terminated is {table.terminated[step]}"
    if not len(pairs.i):
        return f"{flag}, with one aircraft"
    touching = pairs.touching[0][step]
    pair = touching.argmax() if touching.any() else pairs.distance[step].argmin()
    return (
        f"{flag}, with aircraft {pairs.i[pair]} and {pairs.j[pair]} "
        f"{pairs.distance[step, pair]:.2f} m and {pairs.gap[step, pair] / DALT:g} levels apart"
    )


@in_flight("termination.horizon")
def horizon(table: FrameTable) -> Iterator[Finding]:
    where = (_at_horizon(table) | ~_budget_in_play(table)) & ~table.terminated
    finding = table.expect(
        "truncated", table.truncated, _at_horizon(table), where, main=_at_horizon(table)
    )
    if violation := finding.violation:
        max_steps = table.config["max_steps"][table.row_of(violation)]
        message = f"with max_steps {max_steps}, {violation.message}"
        finding = replace(finding, violation=replace(violation, message=message))
    yield finding


@in_flight("termination.budget")
def budget(table: FrameTable) -> Iterator[Finding]:
    where = _budget_in_play(table) & ~_at_horizon(table) & ~table.terminated
    yield table.require(
        table.truncated == _budget_spent(table),
        where,
        lambda at: (
            f"truncated is {table.truncated[at]} after {table.so_far(table.issued)[at]} legal "
            f"clearances of a budget of {table.config['max_clearances'][at]}"
        ),
        main=_budget_spent(table),
    )
