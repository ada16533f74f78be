"""The info dict's values."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.core.candidates.values import kind_of
from flightspec.conformance.core.findings import Finding, require
from flightspec.conformance.envs.flight4d.batch import EpisodeBatch
from flightspec.conformance.envs.flight4d.checks.registry import checks, in_flight, in_sector
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array

ARRAYS = ("dt_exit", "d_alt_exit")


def _arrays(batch: EpisodeBatch, dtype: str | None) -> Iterator[Finding]:
    yield Finding(len(batch.frames))
    for frame in batch.frames:
        for key in ARRAYS:
            value = frame.info.get(key)
            fits = isinstance(value, np.ndarray) and value.shape == (batch.n_flights,)
            if not fits or (dtype and value is not None and value.dtype != dtype):
                wanted = (
                    f"an array {f'of {dtype} ' if dtype else ''}with shape ({batch.n_flights},)"
                )
                yield require(False, frame.event, f"{key} is {kind_of(value)}, expected {wanted}")
                return


@checks.episode("info.arrays")
def arrays(batch: EpisodeBatch) -> Iterator[Finding]:
    return _arrays(batch, None)


@checks.episode("info.float64")
def float64(batch: EpisodeBatch) -> Iterator[Finding]:
    return _arrays(batch, "float64")


@in_sector("info.congestion-events")
def congestion_events(batch: EpisodeBatch) -> Iterator[Finding]:
    pairs, events, what = pairs_of(batch), batch.info("congestion_events"), "congestion_events"
    congested, stepped = pairs.congested.sum(axis=1), batch.step > 0
    for reading, count in (("it is 0 at reset", 0), ("it counts pairs at reset too", congested)):
        yield batch.expect(what, events, count, ~stepped).under(reading, "reset")

    yield batch.expect(what, events, congested, stepped).under("pairs count anywhere", "exit")
    least, most = (
        (pairs.congested & pairs.both(~gone)).sum(axis=1)
        for gone in (batch.exited, batch.before(batch.exited))
    )
    inside = batch.expect_between(what, events, (least, most), stepped)
    yield inside.under("pairs count inside the box only", "exit")


@checks.episode("info.congestion-total")
def congestion_total(batch: EpisodeBatch) -> Iterator[Finding]:
    events, total = batch.info("congestion_events"), batch.info("congestion_total")
    for reading, start in (("the sum starts at reset", batch.at_reset(events)), ("at step 1", 0)):
        yield batch.expect("congestion_total", total, start + batch.so_far(events)).under(reading)


@checks.episode("info.clearances")
def clearances(batch: EpisodeBatch) -> Iterator[Finding]:
    yield batch.expect("clearances", batch.info("clearances"), batch.so_far(batch.issued))


@checks.episode("info.invalids")
def invalids(batch: EpisodeBatch) -> Iterator[Finding]:
    yield batch.expect("invalids", batch.info("invalids"), batch.so_far(~batch.was_legal))


@checks.episode("info.aircraft-involved")
def aircraft_involved(batch: EpisodeBatch) -> Iterator[Finding]:
    involved = (batch.received > 0).sum(axis=1)
    yield batch.expect("aircraft_involved", batch.info("aircraft_involved"), involved)


@checks.episode("info.collided")
def collided(batch: EpisodeBatch) -> Iterator[Finding]:
    yield batch.expect("collided", batch.info("collided"), batch.terminated)


@in_sector("info.dt-exit-projected")
def dt_exit_projected(batch: EpisodeBatch) -> Iterator[Finding]:
    late = FORMULA["projected_exit"](batch.now, batch.distance_left, batch.speed) - batch.slot
    yield batch.expect("dt_exit", batch.info("dt_exit"), late, ~batch.exited, batch.info_tolerance)


@in_flight("info.dt-exit-frozen")
def dt_exit_frozen(batch: EpisodeBatch) -> Iterator[Finding]:
    late = batch.crossing_time - batch.slot
    yield batch.expect("dt_exit", batch.info("dt_exit"), late, batch.exited, batch.info_tolerance)


def frozen_at_exit(batch: EpisodeBatch, off: Array) -> Array:
    """What a level deviation that stops at the exit should be.

    If the level changed in the very step of the exit, either side of the change is fair.
    """
    steady = (batch.level == batch.before(batch.level)) & ~batch.was_given("hold")
    frozen: Array = np.where(
        batch.before(batch.exited), batch.before(off), np.where(steady, batch.levels_off, off)
    )
    return frozen


@in_sector("info.d-alt-exit")
def d_alt_exit(batch: EpisodeBatch) -> Iterator[Finding]:
    off, tolerance = batch.info("d_alt_exit"), batch.info_tolerance
    yield batch.expect("d_alt_exit", off, batch.levels_off, ~batch.exited, tolerance)
    for reading, expected in (
        ("it follows the level after the exit", batch.levels_off),
        ("it stops at the exit", frozen_at_exit(batch, off)),
    ):
        outside = batch.expect("after its exit, d_alt_exit", off, expected, batch.exited, tolerance)
        yield outside.under(reading, "exit")


@checks.episode("info.exit-miss")
def exit_miss(batch: EpisodeBatch) -> Iterator[Finding]:
    miss = FORMULA["miss"](batch.info("dt_exit"), batch.info("d_alt_exit"), batch.hold_steps).mean(
        axis=1
    )
    yield batch.expect("exit_miss", batch.info("exit_miss"), miss, True, batch.info_tolerance)
