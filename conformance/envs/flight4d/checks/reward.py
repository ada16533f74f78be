"""The reward. Where the page gives no formula, its bounds, zeros and signs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flightspec.conformance.core.compare import first_difference
from flightspec.conformance.core.findings import Finding, unless
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.flight4d.batch import SINGLE, STATE, EpisodeBatch
from flightspec.conformance.envs.flight4d.checks.mask import masked_against_idle
from flightspec.conformance.envs.flight4d.checks.registry import READING, checks, in_flight
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.conformance.rules.api import raised_nothing


def deviating(batch: EpisodeBatch) -> Array:
    """How many aircraft are off their plan, by their state or by their info."""
    late = np.abs(batch.info("dt_exit")) > STATE.absolute
    count: Array = (late | (batch.info("d_alt_exit") != 0) | (batch.levels_off != 0)).sum(axis=1)
    return count


def _charge(config: Mapping[str, Any], step: Array | int) -> Array:
    charge: Array = FORMULA["mid_air_cost"](
        step, config["max_steps"], config["collision_rate"], config["w_safe"]
    )
    return charge


def _within_bounds(batch: EpisodeBatch, where: Array, what: str = "the reward") -> Finding:
    """The known costs exactly, with severity and deviation anywhere that the page allows."""
    w_safe, (least, most) = batch.config["w_safe"], pairs_of(batch).severity_bounds
    known = FORMULA["clearance_cost"](batch.issued, batch.config["w_clearance"])
    known = known + batch.terminated * _charge(batch.config, batch.step)
    cheapest = known + FORMULA["safety_cost"](least.sum(axis=1), w_safe)
    dearest = known + FORMULA["safety_cost"](most.sum(axis=1), w_safe)
    dearest += FORMULA["timeliness_cost"](deviating(batch), w_safe, batch.n_flights)
    bounds = (-dearest, -cheapest)
    return batch.expect_between(
        what, batch.reward, bounds, where & (batch.step > 0), batch.reward_tolerance
    )


def _idled(batch: EpisodeBatch) -> Array:
    idled: Array = (batch.action == 0) & ~batch.terminated
    return idled


def _no_conflict(batch: EpisodeBatch) -> Array:
    clear: Array = pairs_of(batch).severity_bounds[1].sum(axis=1) == 0
    return clear


@in_flight("reward.quiet-is-free")
def quiet_is_free(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _within_bounds(batch, _idled(batch) & _no_conflict(batch) & (deviating(batch) == 0))


@in_flight("reward.safety")
def safety(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _within_bounds(batch, _idled(batch) & ~_no_conflict(batch) & (deviating(batch) == 0))


@in_flight("reward.deviation")
def deviation(batch: EpisodeBatch) -> Iterator[Finding]:
    count = deviating(batch)
    yield _within_bounds(batch, _idled(batch) & (count > 0) & _no_conflict(batch))
    late = np.abs(batch.info("dt_exit")) > READING["material_delay"]
    off_plan = ((late | (batch.levels_off != 0)) & ~batch.exited).any(axis=1)
    yield batch.require(
        batch.reward < 0,
        off_plan & _idled(batch) & _no_conflict(batch) & (batch.config["w_safe"] > 0),
        lambda at: f"the reward is {batch.reward[at]:g}, with {count[at]} aircraft off plan",
    )


@in_flight("reward.terms-add")
def terms_add(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _within_bounds(batch, _idled(batch) & (deviating(batch) > 0) & ~_no_conflict(batch))


@in_flight("reward.clearance")
def clearance(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _within_bounds(batch, batch.issued & ~batch.terminated)


@checks.trace("reward.masked-is-free")
def masked_is_free(trace: Trace) -> Iterator[Finding]:
    for mine, twin in masked_against_idle(trace):
        what = "after a masked action, the reward"
        yield unless(first_difference(mine.reward, float(twin.reward), what, STATE), mine.event)


@in_flight("reward.mid-air-charge")
def mid_air_charge(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _within_bounds(batch, batch.terminated, "with the mid-air, the reward")


@checks.trace("reward.collision-charge-method")
def collision_charge_method(trace: Trace) -> Iterator[Finding]:
    for event in trace.invocations("collision_charge"):
        if event.episode:
            yield raised_nothing(event)
            due = float(_charge(event.episode.config, event.step))
            tolerance = SINGLE if isinstance(event.value, np.float32) else STATE
            yield unless(first_difference(event.value, due, "collision_charge()", tolerance), event)
