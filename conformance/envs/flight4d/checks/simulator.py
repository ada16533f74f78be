"""The simulator and its aircraft, used directly."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.core.candidates.transition import is_reward
from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.findings import HELD, Finding, require, unless
from flightspec.conformance.core.trace import Event, Trace
from flightspec.conformance.envs.flight4d import probes
from flightspec.conformance.envs.flight4d.checks.registry import checks
from flightspec.conformance.envs.flight4d.checks.surface import (
    SURFACE,
    answers,
    reports,
    tolerance_for,
)
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rows import FORMULA
from flightspec.conformance.envs.flight4d.table import FrameTable
from flightspec.reference.flight4d.constants import D_SEP, DALT, DT, DVEL


def _flights(table: FrameTable, step: int, seconds: float = 0) -> list[dict[str, float]]:
    """The 5-tuples as the state shows them, flown on for some seconds."""
    rows = table.state[step, :, :5].copy()
    rows[:, 0] += table.speed[step] * table.ux[step] * seconds
    rows[:, 1] += table.speed[step] * table.uy[step] * seconds
    return [dict(zip(probes.STATE_COLUMNS, row, strict=False)) for row in rows.tolist()]


@checks.trace("surface.simulator")
def simulator(trace: Trace) -> Iterator[Finding]:
    for event, episode, _ in answers(trace, "drive_simulator"):
        table = FrameTable(episode)
        if not table.lost and event.step == 0:
            expected = {
                "after sim.advance_into_airspace(), flights": _flights(table, 0),
                "after sim.advance_clock(), flights": _flights(table, 0, DT),
            }
            yield reports(event, expected, "the simulator")


def driven_flights(trace: Trace) -> Iterator[tuple[bool, Finding]]:
    """Judge each drive up a level and a speed, and say whether it asked in the state's units."""
    for event, episode, (changes,) in answers(trace, "drive_flight"):
        moved = _flights(FrameTable(episode), event.step, DT)[0]
        climbed = moved | {"level": moved["level"] + DALT}
        faster = climbed | {"speed": moved["speed"] + DVEL}
        calls = [f"after {method}({change}), flight" for method, change in changes.items()]
        expected = dict(zip(calls, (moved, climbed, faster), strict=False))
        finding = reports(event, expected | {"get_5_tuple_dict()": faster}, "a Flight")
        yield (
            tuple(changes.values()) == (DT, DALT, DVEL),
            finding.under(f"units of {list(changes.values())}"),
        )


@checks.trace("surface.flight")
def flight(trace: Trace) -> Iterator[Finding]:
    return (finding for _, finding in driven_flights(trace))


@checks.trace("surface.scalings")
def scalings(trace: Trace) -> Iterator[Finding]:
    for event, _, (values,) in answers(trace, "scalings"):
        if values.keys() == {"alt", "vel"}:
            yield reports(event, {f"denorm_{k}": np.float64(v) for k, v in values.items()}, "them")
            shares = {f"norm_{k}": FORMULA[f"norm_{k}"](np.float64(v)) for k, v in values.items()}
            rescaled = {name: FORMULA["rescale"](share) for name, share in shares.items()}
            yield reports(event, shares).under("they give [0, 1]", "range")
            yield reports(event, rescaled).under("they give [-1, 1]", "range")


@checks.trace("surface.conflict-records")
def conflict_records(trace: Trace) -> Iterator[Finding]:
    for event, episode, _ in answers(trace, "conflicts"):
        table = FrameTable(episode)
        if event.error:
            yield raised_nothing(event, who="predict_conflicts() or find_congestion()")
        elif not table.lost:
            least, most = (bound[event.step] for bound in pairs_of(table).severity_bounds)
            fewest, count, at_most = (
                np.count_nonzero(least),
                len(event.value),
                np.count_nonzero(most),
            )
            message = f"predict_conflicts() gave {count} records, expected {fewest} to {at_most}"
            yield require(fewest <= count <= at_most, event, message).uncounted()
            for record in event.value:
                yield from _record_is_consistent(record, event)
            yield from _records_have_the_geometry(table, event)


def _records_have_the_geometry(table: FrameTable, event: Event) -> Iterator[Finding]:
    """Require a record of each conflict that is wholly to come and in the box, on any reading."""
    pairs, fields = pairs_of(table), ("t_enter", "t_cpa", "duration", "d_cpa")
    when, nearest, closing = (each[event.step] for each in pairs.approach)
    half = np.sqrt(D_SEP**2 - nearest**2) / closing
    leaves_in = (table.distance_left / table.speed)[event.step]
    plain = (pairs.severity_bounds[0][event.step] > 0) & (half > DT / 10) & (when > half)
    plain &= when + half < np.minimum(leaves_in[pairs.i], leaves_in[pairs.j])
    told = [[record.get(name) for name in fields] for record in event.value]
    told = [values for values in told if all(map(is_reward, values))]
    for due in np.transpose([when - half, when, 2 * half, nearest])[plain]:
        values = ", ".join(f"{name} {value:.1f}" for name, value in zip(fields, due, strict=True))
        for reading, unit in (("times are in seconds", 1), ("they are in steps", DT)):
            scaled = np.reshape(told, (-1, len(fields))) * (unit, unit, unit, 1)
            found = np.isclose(scaled, due, rtol=0.02, atol=0.1).all(axis=1).any()
            finding = require(found, event, f"no Conflict has {values}, in seconds and metres")
            yield finding.uncounted().under(reading, "time")


def _record_is_consistent(record: dict[str, Any], event: Event) -> Iterator[Finding]:
    for name in SURFACE["conflict"]:
        if name not in record or not (name == "center" or is_reward(record[name])):
            yield require(False, event, f"a Conflict has no {name}, or it is not a number")
            return
    yield HELD
    for reading, unit in (("d_alt is in altitude units", 1), ("it is in levels", DALT)):
        due = float(FORMULA["severity"](record["d_cpa"], record["d_alt"] * unit, D_SEP))
        what = f"with d_cpa {record['d_cpa']:.1f} and d_alt {record['d_alt']:g}, severity"
        difference = first_difference(record["severity"], due, what, tolerance_for(event))
        yield unless(difference, event).uncounted().under(reading, "unit")
