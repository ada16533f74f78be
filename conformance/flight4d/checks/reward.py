"""The reward. Where the page gives no formula, its bounds, zeros and signs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flightspec.conformance.checks.api import raised_nothing
from flightspec.conformance.checks.compare import first_difference
from flightspec.conformance.checks.findings import Finding, unless
from flightspec.conformance.checks.trace import Trace
from flightspec.conformance.flight4d.checks.mask import masked_against_idle
from flightspec.conformance.flight4d.checks.registry import READING, checks, in_flight
from flightspec.conformance.flight4d.log import SINGLE, STATE, Log
from flightspec.conformance.flight4d.rows import FORMULA, Array


def deviating(log: Log) -> Array:
    """How many aircraft are off their plan, by their state or by their info."""
    late = np.abs(log.info("dt_exit")) > STATE.absolute
    count: Array = (late | (log.info("d_alt_exit") != 0) | (log.levels_off != 0)).sum(axis=1)
    return count


def _charge(config: Mapping[str, Any], step: Array | int) -> Array:
    charge: Array = FORMULA["mid_air_cost"](
        step, config["max_steps"], config["collision_rate"], config["w_safe"]
    )
    return charge


def _within_bounds(log: Log, where: Array, what: str = "the reward") -> Finding:
    """The known costs exactly, with severity and deviation anywhere that the page allows."""
    w_safe, (least, most) = log.config["w_safe"], log.pairs.severity_bounds
    known = FORMULA["clearance_cost"](log.issued, log.config["w_clearance"])
    known = known + log.terminated * _charge(log.config, log.step)
    cheapest = known + FORMULA["safety_cost"](least.sum(axis=1), w_safe)
    dearest = known + FORMULA["safety_cost"](most.sum(axis=1), w_safe)
    dearest += FORMULA["timeliness_cost"](deviating(log), w_safe, log.n_flights)
    bounds = (-dearest, -cheapest)
    return log.expect_between(
        what, log.reward, bounds, where & (log.step > 0), log.reward_tolerance
    )


def _idled(log: Log) -> Array:
    idled: Array = (log.action == 0) & ~log.terminated
    return idled


def _no_conflict(log: Log) -> Array:
    clear: Array = log.pairs.severity_bounds[1].sum(axis=1) == 0
    return clear


@in_flight("reward.quiet-is-free")
def quiet_is_free(log: Log) -> Iterator[Finding]:
    yield _within_bounds(log, _idled(log) & _no_conflict(log) & (deviating(log) == 0))


@in_flight("reward.safety")
def safety(log: Log) -> Iterator[Finding]:
    yield _within_bounds(log, _idled(log) & ~_no_conflict(log) & (deviating(log) == 0))


@in_flight("reward.deviation")
def deviation(log: Log) -> Iterator[Finding]:
    count = deviating(log)
    yield _within_bounds(log, _idled(log) & (count > 0) & _no_conflict(log))
    late = np.abs(log.info("dt_exit")) > READING["material_delay"]
    off_plan = ((late | (log.levels_off != 0)) & ~log.exited).any(axis=1)
    yield log.require(
        log.reward < 0,
        off_plan & _idled(log) & _no_conflict(log) & (log.config["w_safe"] > 0),
        lambda at: f"the reward is {log.reward[at]:g}, with {count[at]} aircraft off plan",
    )


@in_flight("reward.terms-add")
def terms_add(log: Log) -> Iterator[Finding]:
    yield _within_bounds(log, _idled(log) & (deviating(log) > 0) & ~_no_conflict(log))


@in_flight("reward.clearance")
def clearance(log: Log) -> Iterator[Finding]:
    yield _within_bounds(log, log.issued & ~log.terminated)


@checks.trace("reward.masked-is-free")
def masked_is_free(trace: Trace) -> Iterator[Finding]:
    for mine, twin in masked_against_idle(trace):
        what = "after a masked action, the reward"
        yield unless(first_difference(mine.reward, float(twin.reward), what, STATE), mine.event)


@in_flight("reward.mid-air-charge")
def mid_air_charge(log: Log) -> Iterator[Finding]:
    yield _within_bounds(log, log.terminated, "with the mid-air, the reward")


@checks.trace("reward.collision-charge-method")
def collision_charge_method(trace: Trace) -> Iterator[Finding]:
    for event in trace.invocations("collision_charge"):
        if event.episode:
            yield raised_nothing(event)
            due = float(_charge(event.episode.config, event.step))
            tolerance = SINGLE if isinstance(event.value, np.float32) else STATE
            yield unless(first_difference(event.value, due, "collision_charge()", tolerance), event)
