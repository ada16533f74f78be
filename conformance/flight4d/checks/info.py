"""The info dict's values."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.candidates.values import kind_of
from flightspec.conformance.checks.findings import Finding, require
from flightspec.conformance.flight4d.checks.registry import checks, in_flight, in_sector
from flightspec.conformance.flight4d.log import Log
from flightspec.conformance.flight4d.rows import FORMULA, Array

ARRAYS = ("dt_exit", "d_alt_exit")


def _arrays(log: Log, dtype: str | None) -> Iterator[Finding]:
    yield Finding(len(log.frames))
    for frame in log.frames:
        for key in ARRAYS:
            value = frame.info.get(key)
            fits = isinstance(value, np.ndarray) and value.shape == (log.n_flights,)
            if not fits or (dtype and value is not None and value.dtype != dtype):
                wanted = f"an array {f'of {dtype} ' if dtype else ''}with shape ({log.n_flights},)"
                yield require(False, frame.event, f"{key} is {kind_of(value)}, expected {wanted}")
                return


@checks.episode("info.arrays")
def arrays(log: Log) -> Iterator[Finding]:
    return _arrays(log, None)


@checks.episode("info.float64")
def float64(log: Log) -> Iterator[Finding]:
    return _arrays(log, "float64")


@in_sector("info.congestion-events")
def congestion_events(log: Log) -> Iterator[Finding]:
    pairs, events, what = log.pairs, log.info("congestion_events"), "congestion_events"
    congested, stepped = pairs.congested.sum(axis=1), log.step > 0
    for reading, count in (("it is 0 at reset", 0), ("it counts pairs at reset too", congested)):
        yield log.expect(what, events, count, ~stepped).under(reading, "reset")

    yield log.expect(what, events, congested, stepped).under("pairs count anywhere", "exit")
    least, most = (
        (pairs.congested & pairs.both(~gone)).sum(axis=1)
        for gone in (log.exited, log.before(log.exited))
    )
    inside = log.expect_between(what, events, (least, most), stepped)
    yield inside.under("pairs count inside the box only", "exit")


@checks.episode("info.congestion-total")
def congestion_total(log: Log) -> Iterator[Finding]:
    events, total = log.info("congestion_events"), log.info("congestion_total")
    for reading, start in (("the sum starts at reset", log.at_reset(events)), ("at step 1", 0)):
        yield log.expect("congestion_total", total, start + log.so_far(events)).under(reading)


@checks.episode("info.clearances")
def clearances(log: Log) -> Iterator[Finding]:
    yield log.expect("clearances", log.info("clearances"), log.so_far(log.issued))


@checks.episode("info.invalids")
def invalids(log: Log) -> Iterator[Finding]:
    yield log.expect("invalids", log.info("invalids"), log.so_far(~log.was_legal))


@checks.episode("info.aircraft-involved")
def aircraft_involved(log: Log) -> Iterator[Finding]:
    involved = (log.received > 0).sum(axis=1)
    yield log.expect("aircraft_involved", log.info("aircraft_involved"), involved)


@checks.episode("info.collided")
def collided(log: Log) -> Iterator[Finding]:
    yield log.expect("collided", log.info("collided"), log.terminated)


@in_sector("info.dt-exit-projected")
def dt_exit_projected(log: Log) -> Iterator[Finding]:
    late = FORMULA["projected_exit"](log.now, log.distance_left, log.speed) - log.slot
    yield log.expect("dt_exit", log.info("dt_exit"), late, ~log.exited, log.info_tolerance)


@in_flight("info.dt-exit-frozen")
def dt_exit_frozen(log: Log) -> Iterator[Finding]:
    late = log.crossing_time - log.slot
    yield log.expect("dt_exit", log.info("dt_exit"), late, log.exited, log.info_tolerance)


def frozen_at_exit(log: Log, off: Array) -> Array:
    """What a level deviation that stops at the exit should be.

    If the level changed in the very step of the exit, either side of the change is fair.
    """
    steady = (log.level == log.before(log.level)) & ~log.was_given("hold")
    frozen: Array = np.where(
        log.before(log.exited), log.before(off), np.where(steady, log.levels_off, off)
    )
    return frozen


@in_sector("info.d-alt-exit")
def d_alt_exit(log: Log) -> Iterator[Finding]:
    off, tolerance = log.info("d_alt_exit"), log.info_tolerance
    yield log.expect("d_alt_exit", off, log.levels_off, ~log.exited, tolerance)
    for reading, expected in (
        ("it follows the level after the exit", log.levels_off),
        ("it stops at the exit", frozen_at_exit(log, off)),
    ):
        outside = log.expect("after its exit, d_alt_exit", off, expected, log.exited, tolerance)
        yield outside.under(reading, "exit")


@checks.episode("info.exit-miss")
def exit_miss(log: Log) -> Iterator[Finding]:
    miss = FORMULA["miss"](log.info("dt_exit"), log.info("d_alt_exit"), log.hold_steps).mean(axis=1)
    yield log.expect("exit_miss", log.info("exit_miss"), miss, True, log.info_tolerance)
