"""How an episode ends."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from flightspec.conformance.core.findings import Finding
from flightspec.conformance.core.trace import Unreadable
from flightspec.conformance.envs.flight4d.batch import EpisodeBatch
from flightspec.conformance.envs.flight4d.checks.registry import checks, in_flight, seen
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.reference.flight4d.constants import D_SEP, DALT


def _at_horizon(batch: EpisodeBatch) -> Array:
    reached: Array = batch.step >= batch.config["max_steps"]
    return reached


def _budget_spent(batch: EpisodeBatch) -> Array:
    spent: Array = batch.so_far(batch.issued) >= batch.config["max_clearances"]
    return spent


def _budget_in_play(batch: EpisodeBatch) -> Array:
    """Near enough to the budget that a wrong ending is more likely its fault than the clock's."""
    near: Array = batch.so_far(batch.action != 0) >= batch.config["max_clearances"] - 1
    return near


def require_both_flags(batch: EpisodeBatch) -> None:
    """With one `done` for the two, they were told apart by us and not by the candidate."""
    if any(frame.merged_flags for frame in batch.frames):
        raise Unreadable("api.step-returns")


def _may_have_met(batch: EpisodeBatch) -> Array:
    pairs = pairs_of(batch)
    met: Array = pairs.passed_close & (np.minimum(pairs.gap, batch.before(pairs.gap)) < DALT)
    return met


@checks.episode("termination.by-horizon")
def by_horizon(batch: EpisodeBatch) -> Iterator[Finding]:
    yield batch.require(
        batch.terminated | batch.truncated,
        _at_horizon(batch),
        lambda at: f"the episode goes on, though max_steps is {batch.config['max_steps'][at]}",
    )


@in_flight("termination.limits-truncate")
def limits_truncate(batch: EpisodeBatch) -> Iterator[Finding]:
    require_both_flags(batch)
    # Whether a near miss was a mid-air is another rule's business.
    near_miss = pairs_of(batch).passed_close | (pairs_of(batch).distance <= D_SEP)
    for part, reached in (
        ("the horizon", _at_horizon(batch)),
        ("the budget", _budget_spent(batch)),
    ):
        at_limit = reached & ~near_miss.any(axis=1)
        yield batch.expect("terminated", batch.terminated, False, at_limit, main=False)
        yield seen(at_limit & batch.truncated & (_at_horizon(batch) != _budget_spent(batch)), part)


@in_flight("termination.mid-air")
def mid_air(batch: EpisodeBatch) -> Iterator[Finding]:
    pairs, stepped = pairs_of(batch), batch.step > 0
    swept = pairs.passed_close & (np.maximum(pairs.gap, batch.before(pairs.gap)) < DALT)
    moments = {
        "at the end of each step": pairs.touching,
        "all along each step": (swept | pairs.touching[0], _may_have_met(batch)),
    }
    places = {
        "anywhere": (True, True),
        "inside the box only": (pairs.both(~batch.exited), pairs.both(~batch.before(batch.exited))),
    }
    for moment, (surely, maybe) in moments.items():
        for place, (watched, perhaps_watched) in places.items():
            must, may = (surely & watched).any(axis=1), (maybe & perhaps_watched).any(axis=1)
            holds = np.where(batch.terminated, may, ~must)
            finding = batch.require(holds, stepped, lambda at: _closest_pair(batch, at[0]), must)
            yield finding.under(f"mid-airs are tested {moment}, {place}")


def _closest_pair(batch: EpisodeBatch, step: int) -> str:
    pairs, flag = pairs_of(batch), f"terminated is {batch.terminated[step]}"
    if not len(pairs.i):
        return f"{flag}, with one aircraft"
    touching = pairs.touching[0][step]
    pair = touching.argmax() if touching.any() else pairs.distance[step].argmin()
    return (
        f"{flag}, with aircraft {pairs.i[pair]} and {pairs.j[pair]} "
        f"{pairs.distance[step, pair]:.2f} m and {pairs.gap[step, pair] / DALT:g} levels apart"
    )


@in_flight("termination.horizon")
def horizon(batch: EpisodeBatch) -> Iterator[Finding]:
    where = (_at_horizon(batch) | ~_budget_in_play(batch)) & ~batch.terminated
    finding = batch.expect(
        "truncated", batch.truncated, _at_horizon(batch), where, main=_at_horizon(batch)
    )
    if violation := finding.violation:
        max_steps = batch.config["max_steps"][batch.row_of(violation)]
        message = f"with max_steps {max_steps}, {violation.message}"
        finding = replace(finding, violation=replace(violation, message=message))
    yield finding


@in_flight("termination.budget")
def budget(batch: EpisodeBatch) -> Iterator[Finding]:
    where = _budget_in_play(batch) & ~_at_horizon(batch) & ~batch.terminated
    yield batch.require(
        batch.truncated == _budget_spent(batch),
        where,
        lambda at: (
            f"truncated is {batch.truncated[at]} after {batch.so_far(batch.issued)[at]} legal "
            f"clearances of a budget of {batch.config['max_clearances'][at]}"
        ),
        main=_budget_spent(batch),
    )
