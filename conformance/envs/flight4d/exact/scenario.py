"""Checks that a seed gives the original's aircraft, and of the original's refusals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from flightspec.conformance.common.api import name_call
from flightspec.conformance.core.comparer import exactly
from flightspec.conformance.core.differences import Difference, first_difference
from flightspec.conformance.core.findings import (
    HELD,
    Finding,
    Violation,
    cached_on_argument,
    require,
    unless,
)
from flightspec.conformance.core.trace import Episode, Trace, Unreadable
from flightspec.conformance.envs.flight4d.checks.registry import checks
from flightspec.conformance.envs.flight4d.checks.scenario import (
    by_constructor_seed,
    n_of,
    range_calls,
)
from flightspec.conformance.envs.flight4d.exact.departures import departing
from flightspec.conformance.envs.flight4d.probes import STATE_COLUMNS
from flightspec.conformance.envs.flight4d.rollout import ExpectedStarts, Start
from flightspec.conformance.envs.flight4d.rounding import rounding_of
from flightspec.conformance.envs.flight4d.rows import Array, within
from flightspec.conformance.envs.flight4d.table import STATE, FrameTable, readable_state
from flightspec.reference.flight4d.constants import AIRSPACE

_SCENARIO_FIELDS = {
    **{"level": "its level", "speed": "its speed"},
    **{"ux": "its direction's x", "uy": "its direction's y", "x": "x", "y": "y"},
}
_SCENARIO_COLUMNS = [STATE_COLUMNS.index(name) for name in _SCENARIO_FIELDS]


@checks.trace("scenario.constructor-seed")
def constructor_seed(trace: Trace) -> Iterator[Finding]:
    for a, b in by_constructor_seed(trace, same=True):
        if a.seed is None and a.config["seed"] is not None:
            differs = exactly(trace).frames(b.frames[0], a.frames[0])
            message = "two instances with one constructor seed made the same unseeded reset"
            yield require(differs, b.frames[0].event, message)


@cached_on_argument
def _seeded_starts(trace: Trace) -> list[tuple[Episode, Start, bool]]:
    """List each episode with the start that its seed gives, and whether that one is lost."""
    found = []
    for instance in trace.made:
        starts = ExpectedStarts()
        for episode in instance.episodes:
            if start := starts.next(episode):
                lost = any(max(abs(x), abs(y)) >= AIRSPACE for x, y, *_ in start.flights)
                found.append((episode, start, lost))
    return found


def _rounding(episode: Episode) -> Array | float:
    """How far float32 may have moved each of `_SCENARIO_FIELDS`."""
    if episode.frames[0].event.trace.model.precision != "float32":
        return 0.0
    rounding = rounding_of(FrameTable(episode))
    turn = [0, 0, rounding.direction, rounding.direction, 0, 0]
    return np.asarray(np.outer(rounding.metres[0], [0, 0, 0, 0, 1, 1]) + turn)


def _same_scenario(episode: Episode, due: Start) -> Finding:
    start = episode.frames[0]
    if not readable_state(start, len(due.flights)):
        raise Unreadable("surface.state")
    if (n := n_of(episode)) is not None and (difference := first_difference(n, due.n, "n")):
        return unless(difference, start.event)
    true = np.array([(f.altitude, f.velocity, f.ux, f.uy, f.x, f.y) for f in due.build_flights()])
    actual = start.state[:, _SCENARIO_COLUMNS]
    same = within(actual, true, STATE, _rounding(episode))
    if same.all():
        return HELD
    aircraft, column = np.argwhere(~same)[0].tolist()
    values = actual[aircraft, column].item(), true[aircraft, column].item()
    difference = Difference(list(_SCENARIO_FIELDS.values())[column], *values, STATE)
    violation = Violation.of(start.event, difference, f"aircraft {aircraft}")
    return Finding(1, replace(violation, focus=(aircraft,)))


@checks.trace("scenario.seed-for-seed")
def seed_for_seed(trace: Trace) -> Iterator[Finding]:
    return (_same_scenario(e, start) for e, start, lost in _seeded_starts(trace) if not lost)


@checks.trace("scenario.lost")
def lost_scenario(trace: Trace) -> Iterator[Finding]:
    for episode, start, lost in _seeded_starts(trace):
        if lost:
            finding = _same_scenario(episode, start)
            yield departing("lost-scenario", finding, follows_page=not FrameTable(episode).lost)


@checks.trace("scenario.empty-sector")
def empty_sector(trace: Trace) -> Iterator[Finding]:
    for event, lo, hi, n_flights in range_calls(trace):
        if not 1 <= lo <= hi <= n_flights:
            kinds = [event.error.get("type"), *event.error.get("bases", ())] if event.error else []
            did = f"raised {kinds[0]}" if kinds else "was accepted"
            message = f"{name_call(event)} {did}, expected a ValueError"
            refused = require("ValueError" in kinds, event, message)
            yield departing("empty-sector", refused, follows_page=not kinds)
