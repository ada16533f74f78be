"""Where the original departs from its page. A faithful reader may well differ here."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.checks.findings import Finding
from flightspec.conformance.flight4d.checks.dynamics import in_second_half, pulse_ends, pulse_halves
from flightspec.conformance.flight4d.checks.info import frozen_at_exit
from flightspec.conformance.flight4d.checks.mask import (
    expect_legal,
    has_room_to_pulse,
    of_kind,
    time_left,
)
from flightspec.conformance.flight4d.checks.registry import checks, departing, in_flight, in_sector
from flightspec.conformance.flight4d.checks.reward import deviating
from flightspec.conformance.flight4d.log import DIRECTION, SEEN, STATE, Log
from flightspec.conformance.flight4d.rows import FORMULA, Array
from flightspec.reference.flight4d.constants import (
    DT,
    FULL_TURN,
    SPD_DN_T,
    SPD_UP_T,
    VEL_MAX,
    VEL_MIN,
)


def _either(
    log: Log, departure: str, what: str, actual: Array, where: Array, **expected: Array | float
) -> Finding:
    """Expect the `original` value, and say so if the candidate has the `page` one instead."""
    finding = log.expect(what, actual, expected["original"], where, STATE)
    if finding.breach is None:
        return finding
    there = log.episode_of(finding.breach)
    where = where & (there if actual.ndim > 1 else there[:, 0])
    as_page = log.expect(what, actual, expected["page"], where, STATE)
    return departing(departure, finding, follows_page=as_page.breach is None)


@in_flight("dynamics.short-hold")
def short_hold(log: Log) -> Iterator[Finding]:
    ticked, told = FORMULA["hold_counter"](log.hold_steps) - 1, log.was_given("hold")
    yield _either(
        log, "short-hold", "hold_left", log.hold_left, told, original=ticked, page=log.hold_steps
    )


@in_flight("dynamics.floor-pulse")
def floor_pulse(log: Log) -> Iterator[Finding]:
    second = pulse_halves(log)[1]
    where = in_second_half(log) & (second < VEL_MIN)
    yield _either(log, "floor-pulse", "its speed", log.flown, where, original=VEL_MIN, page=second)


@in_flight("dynamics.ceiling-pulse")
def ceiling_pulse(log: Log) -> Iterator[Finding]:
    second = pulse_halves(log)[1]
    where = in_second_half(log) & (second > VEL_MAX)
    yield _either(
        log, "ceiling-pulse", "its speed", log.flown, where, original=second, page=VEL_MAX
    )


@in_flight("dynamics.pulse-resets-level")
def pulse_resets_level(log: Log) -> Iterator[Finding]:
    plan, was = log.planned_level, log.before(log.level)
    where = pulse_ends(log) & (was != plan)
    yield _either(log, "pulse-resets-level", "its level", log.level, where, original=plan, page=was)


def _expect_unmasked(log: Log, departure: str, clearance: int, where: Array) -> Finding:
    """The original allows it. A reader of the page never does."""
    finding = expect_legal(log, clearance, True, where)
    if finding.breach is None:
        return finding
    allowed = log.legal(clearance) & where & log.episode_of(finding.breach)
    return departing(departure, finding, follows_page=not allowed.any())


def _rail_pulse(log: Log, departure: str, clearance: int, rail: int) -> Finding:
    """With time in hand, an untouched aircraft on a rail may pulse away from it."""
    in_time = time_left(log) > FORMULA["pulse_seconds"](log.hold_steps) + DT
    where = (log.speed == rail) & (log.received == 0) & in_time
    return _expect_unmasked(log, departure, clearance, where)


@in_sector("mask.floor-pulse")
def floor_pulse_legal(log: Log) -> Iterator[Finding]:
    yield _rail_pulse(log, "floor-pulse", SPD_UP_T, VEL_MIN)


@in_sector("mask.ceiling-pulse")
def ceiling_pulse_legal(log: Log) -> Iterator[Finding]:
    yield _rail_pulse(log, "ceiling-pulse", SPD_DN_T, VEL_MAX)


@in_flight("mask.speed-after-exit")
def speed_after_exit(log: Log) -> Iterator[Finding]:
    where = log.exited & has_room_to_pulse(log)
    for clearance in of_kind("pulse"):
        yield _expect_unmasked(log, "speed-after-exit", clearance, where)


@in_flight("info.level-after-exit")
def level_after_exit(log: Log) -> Iterator[Finding]:
    off = log.info("d_alt_exit")
    live, frozen = log.levels_off, frozen_at_exit(log, off)
    yield _either(
        log, "level-after-exit", "d_alt_exit", off, log.exited, original=live, page=frozen
    )


@checks.episode("info.quiet-start")
def quiet_start(log: Log) -> Iterator[Finding]:
    events, congested = log.info("congestion_events"), log.pairs.congested.sum(axis=1)
    where = (log.step == 0) & (congested > 0)
    yield _either(
        log, "quiet-start", "congestion_events", events, where, original=0, page=congested
    )


def _last_step(log: Log) -> Array:
    last: Array = log.step == log.config["max_steps"]
    return last


@in_flight("observation.free-last-step")
def last_observation(log: Log) -> Iterator[Finding]:
    if _last_step(log).any():
        threatened = _last_step(log)[:, None] & (log.pairs.most(log.pairs.severity_bounds[1]) > 0)
        seen, none = log.feature("severity"), FORMULA["feature_severity"](0.0)
        finding = log.expect("feature severity", seen, none, threatened, SEEN)
        yield departing("free-last-step", finding, follows_page=True)


@in_flight("reward.free-last-step")
def last_reward(log: Log) -> Iterator[Finding]:
    if _last_step(log).any():
        only_safety = _last_step(log) & ~log.issued & (deviating(log) == 0)
        where = only_safety & log.pairs.severity_bounds[1].any(axis=1)
        finding = log.expect("the reward", log.reward, 0.0, where, STATE)
        yield departing("free-last-step", finding, follows_page=True)


@checks.episode("surface.heading-order")
def heading_order(log: Log) -> Iterator[Finding]:
    ux, uy, heading = log.ux, log.uy, log.heading
    angle = heading * np.pi * 2 / FULL_TURN
    off = np.hypot(ux - np.cos(angle), uy - np.sin(angle))
    finding = log.require(
        (off <= DIRECTION.absolute) & (heading >= 0) & (heading < FULL_TURN),
        ~log.stepped,
        lambda at: (
            f"heading {heading[at]:.6g} has direction ({ux[at]:.4f}, {uy[at]:.4f}), "
            f"expected degrees from 0 to {FULL_TURN} with direction (cos, sin)"
        ),
    )
    as_page = finding.breach is not None and any(
        np.allclose([ux, uy], [np.sin(turn), np.cos(turn)]) for turn in (angle, heading)
    )
    yield departing("heading-order", finding, as_page)
