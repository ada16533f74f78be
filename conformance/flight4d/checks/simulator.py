"""The simulator and its aircraft, used directly."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from flightspec.conformance.checks.api import raised_nothing
from flightspec.conformance.checks.compare import first_difference
from flightspec.conformance.checks.findings import HELD, Finding, require, unless
from flightspec.conformance.checks.trace import Event, Trace, is_reward
from flightspec.conformance.flight4d import probes
from flightspec.conformance.flight4d.checks.registry import checks
from flightspec.conformance.flight4d.checks.surface import SURFACE, answers, reports
from flightspec.conformance.flight4d.log import STATE, Log
from flightspec.conformance.flight4d.rows import FORMULA
from flightspec.reference.flight4d import Flight4DEnv
from flightspec.reference.flight4d.constants import AIRSPACE, D_SEP, DALT, DT, DVEL


def _flights(log: Log, step: int, seconds: float = 0) -> list[dict[str, float]]:
    """The 5-tuples as the state shows them, flown on for some seconds."""
    rows = log.state[step, :, :5].copy()
    rows[:, 0] += log.speed[step] * log.ux[step] * seconds
    rows[:, 1] += log.speed[step] * log.uy[step] * seconds
    return [dict(zip(probes.STATE_COLUMNS, row, strict=False)) for row in rows.tolist()]


@checks.trace("surface.simulator")
def simulator(trace: Trace) -> Iterator[Finding]:
    for event, episode, _ in answers(trace, "drive_simulator"):
        log = Log(episode)
        if not log.lost and event.step == 0:
            expected = {
                "after sim.advance_into_airspace(), flights": _flights(log, 0),
                "after sim.advance_clock(), flights": _flights(log, 0, DT),
            }
            yield reports(event, expected, "the simulator")


def _driven(trace: Trace) -> Iterator[tuple[bool, Finding]]:
    """Each drive goes up a level and a speed, and says whether it asked in the state's units."""
    for event, episode, (changes,) in answers(trace, "drive_flight"):
        moved = _flights(Log(episode), event.step, DT)[0]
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
    return (finding for _, finding in _driven(trace))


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
        log = Log(episode)
        if event.error:
            yield raised_nothing(event, who="predict_conflicts() or find_congestion()")
        elif not log.lost:
            least, most = (bound[event.step] for bound in log.pairs.severity_bounds)
            fewest, count, at_most = (
                np.count_nonzero(least),
                len(event.value),
                np.count_nonzero(most),
            )
            message = f"predict_conflicts() gave {count} records, expected {fewest} to {at_most}"
            yield require(fewest <= count <= at_most, event, message)
            for record in event.value:
                yield from _record_is_consistent(record, event)


def _record_is_consistent(record: dict[str, Any], event: Event) -> Iterator[Finding]:
    for name in SURFACE["conflict"]:
        if name not in record or not (name == "center" or is_reward(record[name])):
            yield require(False, event, f"a Conflict has no {name}, or it is not a number")
            return
    yield HELD
    for reading, unit in (("d_alt is in altitude units", 1), ("it is in levels", DALT)):
        due = float(FORMULA["severity"](record["d_cpa"], record["d_alt"] * unit, D_SEP))
        what = f"with d_cpa {record['d_cpa']:.1f} and d_alt {record['d_alt']:g}, severity"
        difference = first_difference(record["severity"], due, what, STATE)
        yield unless(difference, event).under(reading, "unit")


def _as_reference(trace: Trace, probe: str, parts: tuple[str, ...] = ()) -> Iterator[Finding]:
    """The same probe, run on the reference, gives the same answer, or the same in these parts."""
    for event, _, arguments in answers(trace, probe):
        reference = Flight4DEnv()
        reference.reset(seed=0)
        expected = getattr(probes, probe)(reference, *arguments)
        finding = reports(event, {key: expected[key] for key in parts or expected}, "the simulator")
        if finding.breach and probe == "geometry":
            details = f"{_question(*arguments)}\n{finding.breach.details}"
            finding = replace(finding, breach=replace(finding.breach, details=details))
        yield finding


def _question(rows: list[list[float]], horizon: float, _: Any, limit: float = AIRSPACE) -> str:
    flights = [f"  Flight({', '.join(f'{value:.10g}' for value in row)})" for row in rows]
    lead = f"With airspace_limit={limit:g} and a horizon of {horizon:g} s, the flights given were:"
    return "\n".join([lead, *flights])


@checks.trace("surface.original-flight")
def original_flight(trace: Trace) -> Iterator[Finding]:
    yield from _as_reference(trace, "geometry", ("TUPLE5KEYS", "flights"))
    yield from (finding.under("") for in_own_units, finding in _driven(trace) if in_own_units)


@checks.trace("surface.original-conflicts")
def original_conflicts(trace: Trace) -> Iterator[Finding]:
    return _as_reference(trace, "geometry", ("predict_conflicts",))


@checks.trace("surface.original-congestion")
def original_congestion(trace: Trace) -> Iterator[Finding]:
    return _as_reference(trace, "geometry", ("find_congestion",))


@checks.trace("surface.original-scalings")
def original_scalings(trace: Trace) -> Iterator[Finding]:
    return _as_reference(trace, "scalings")


@checks.trace("surface.original-simulator")
def original_simulator(trace: Trace) -> Iterator[Finding]:
    return _as_reference(trace, "new_simulator")
