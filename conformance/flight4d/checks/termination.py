"""How an episode ends."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from flightspec.conformance.checks.findings import Finding
from flightspec.conformance.flight4d.checks.registry import checks, in_flight
from flightspec.conformance.flight4d.log import Log
from flightspec.conformance.flight4d.rows import Array
from flightspec.reference.flight4d.constants import D_SEP, DALT


def _at_horizon(log: Log) -> Array:
    reached: Array = log.step >= log.config["max_steps"]
    return reached


def _budget_spent(log: Log) -> Array:
    spent: Array = log.so_far(log.issued) >= log.config["max_clearances"]
    return spent


def _budget_in_play(log: Log) -> Array:
    """Near enough to the budget that a wrong ending is more likely its fault than the clock's."""
    near: Array = log.so_far(log.action != 0) >= log.config["max_clearances"] - 1
    return near


def _may_have_met(log: Log) -> Array:
    pairs = log.pairs
    met: Array = pairs.passed_close & (np.minimum(pairs.gap, log.before(pairs.gap)) < DALT)
    return met


@checks.episode("termination.by-horizon")
def by_horizon(log: Log) -> Iterator[Finding]:
    yield log.require(
        log.terminated | log.truncated,
        _at_horizon(log),
        lambda at: f"the episode goes on, though max_steps is {log.config['max_steps'][at]}",
    )


@in_flight("termination.limits-truncate")
def limits_truncate(log: Log) -> Iterator[Finding]:
    # Whether a near miss was a mid-air is another rule's business.
    near_miss = log.pairs.passed_close | (log.pairs.distance <= D_SEP)
    at_limit = (_at_horizon(log) | _budget_spent(log)) & ~near_miss.any(axis=1)
    yield log.expect("terminated", log.terminated, False, at_limit)


@in_flight("termination.mid-air")
def mid_air(log: Log) -> Iterator[Finding]:
    pairs, stepped = log.pairs, log.step > 0
    swept = pairs.passed_close & (np.maximum(pairs.gap, log.before(pairs.gap)) < DALT)
    moments = {
        "at the end of each step": (pairs.touching, pairs.touching),
        "all along each step": (swept | pairs.touching, _may_have_met(log)),
    }
    places = {
        "anywhere": (True, True),
        "inside the box only": (pairs.both(~log.exited), pairs.both(~log.before(log.exited))),
    }
    for moment, (surely, maybe) in moments.items():
        for place, (watched, perhaps_watched) in places.items():
            must, may = (surely & watched).any(axis=1), (maybe & perhaps_watched).any(axis=1)
            holds = np.where(log.terminated, may, ~must)
            finding = log.require(holds, stepped, lambda at: _closest_pair(log, at[0]))
            yield finding.under(f"mid-airs are tested {moment}, {place}")


def _closest_pair(log: Log, step: int) -> str:
    pairs, flag = log.pairs, f"terminated is {log.terminated[step]}"
    if not len(pairs.i):
        return f"{flag}, with one aircraft"
    touching = pairs.touching[step]
    pair = touching.argmax() if touching.any() else pairs.distance[step].argmin()
    return (
        f"{flag}, with aircraft {pairs.i[pair]} and {pairs.j[pair]} "
        f"{pairs.distance[step, pair]:.2f} m and {pairs.gap[step, pair] / DALT:g} levels apart"
    )


@in_flight("termination.horizon")
def horizon(log: Log) -> Iterator[Finding]:
    where = (_at_horizon(log) | ~_budget_in_play(log)) & ~log.terminated
    finding = log.expect("truncated", log.truncated, _at_horizon(log), where)
    if breach := finding.breach:
        message = f"with max_steps {log.config['max_steps'][log.row_of(breach)]}, {breach.message}"
        finding = replace(finding, breach=replace(breach, message=message))
    yield finding


@in_flight("termination.budget")
def budget(log: Log) -> Iterator[Finding]:
    where = _budget_in_play(log) & ~_at_horizon(log) & ~log.terminated
    yield log.require(
        log.truncated == _budget_spent(log),
        where,
        lambda at: (
            f"truncated is {log.truncated[at]} after {log.so_far(log.issued)[at]} legal "
            f"clearances of a budget of {log.config['max_clearances'][at]}"
        ),
    )
