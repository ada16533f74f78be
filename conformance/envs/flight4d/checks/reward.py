"""The reward. Where the page gives no formula, its bounds, zeros and signs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flightspec.conformance.core.compare import first_difference
from flightspec.conformance.core.findings import Finding, cached_on_argument, unless
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.flight4d.batch import SINGLE, STATE, EpisodeBatch
from flightspec.conformance.envs.flight4d.checks.mask import masked_against_idle
from flightspec.conformance.envs.flight4d.checks.registry import READING, checks, in_flight
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rounding import rounding_of
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.conformance.rules.api import raised_nothing
from flightspec.reference.flight4d.constants import DT


@cached_on_argument
def deviating(batch: EpisodeBatch) -> Array:
    """How many aircraft are off their plan, by their state or by their info."""
    noise = STATE.absolute + rounding_of(batch).seconds
    late = np.abs(batch.info_or("dt_exit", batch.late)) > noise
    # Without the key, one that left off its level may still be charged for it.
    left_off = batch.latest(~batch.before(batch.exited), batch.levels_off)
    off = (batch.info_or("d_alt_exit", left_off) != 0) | (batch.levels_off != 0)
    count: Array = (late | off).sum(axis=1)
    return count


@cached_on_argument
def reward_rounding(batch: EpisodeBatch) -> Array | float:
    """How far float32 may move the reward."""
    if not batch.float32:
        return 0.0
    span = np.minimum(batch.config["hold_steps"], batch.config["max_steps"]) * DT
    deviation = rounding_of(batch).seconds.mean(axis=1) / span
    severity = pairs_of(batch).severity_rounding.sum(axis=1)
    return np.asarray(batch.config["w_safe"] * (severity + deviation))


def _charge(config: Mapping[str, Any], step: Array | int) -> Array:
    charge: Array = FORMULA["mid_air_cost"](
        step, config["max_steps"], config["collision_rate"], config["w_safe"]
    )
    return charge


@cached_on_argument
def _cost_bounds(batch: EpisodeBatch) -> tuple[Array, Array]:
    """The known costs exactly, with severity and deviation anywhere that the page allows."""
    w_safe, (least, most) = batch.config["w_safe"], pairs_of(batch).severity_bounds
    known = FORMULA["clearance_cost"](batch.issued, batch.config["w_clearance"])
    known = known + batch.terminated * _charge(batch.config, batch.step)
    cheapest = known + FORMULA["safety_cost"](least.sum(axis=1), w_safe)
    dearest = known + FORMULA["safety_cost"](most.sum(axis=1), w_safe)
    dearest += FORMULA["timeliness_cost"](deviating(batch), w_safe, batch.n_flights)
    return cheapest, dearest


def _within_bounds(
    batch: EpisodeBatch, where: Array, main: Array | bool, what: str = "the reward"
) -> Finding:
    (cheapest, dearest), stepped = _cost_bounds(batch), where & (batch.step > 0)
    bounds, tolerance, rounding = (
        (-dearest, -cheapest),
        batch.reward_tolerance,
        reward_rounding(batch),
    )
    return batch.expect_between(what, batch.reward, bounds, stepped, tolerance, rounding, main)


def _stands_out(batch: EpisodeBatch, cost: Array) -> Array:
    """Whether the reward would be out of bounds without this cost."""
    cheapest, dearest = _cost_bounds(batch)
    shows: Array = cost > dearest - cheapest
    return shows


def _idled(batch: EpisodeBatch) -> Array:
    idled: Array = (batch.action == 0) & ~batch.terminated
    return idled


def _no_conflict(batch: EpisodeBatch) -> Array:
    clear: Array = pairs_of(batch).severity_bounds[1].sum(axis=1) == 0
    return clear


@in_flight("reward.quiet-is-free")
def quiet_is_free(batch: EpisodeBatch) -> Iterator[Finding]:
    quiet = _idled(batch) & _no_conflict(batch) & (deviating(batch) == 0)
    yield _within_bounds(batch, quiet, main=batch.config["w_safe"] > 0)


@in_flight("reward.safety")
def safety(batch: EpisodeBatch) -> Iterator[Finding]:
    where = _idled(batch) & ~_no_conflict(batch) & (deviating(batch) == 0)
    yield _within_bounds(batch, where, main=_cost_bounds(batch)[0] > 0)


@in_flight("reward.deviation")
def deviation(batch: EpisodeBatch) -> Iterator[Finding]:
    count = deviating(batch)
    yield _within_bounds(batch, _idled(batch) & (count > 0) & _no_conflict(batch), main=False)
    late = np.abs(batch.info_or("dt_exit", batch.late)) > READING["material_delay"]
    off_plan = ((late | (batch.levels_off != 0)) & ~batch.exited).any(axis=1)
    yield batch.require(
        batch.reward < 0,
        off_plan & _idled(batch) & _no_conflict(batch) & (batch.config["w_safe"] > 0),
        lambda at: f"the reward is {batch.reward[at]:g}, with {count[at]} aircraft off plan",
    )


@in_flight("reward.terms-add")
def terms_add(batch: EpisodeBatch) -> Iterator[Finding]:
    both = _idled(batch) & (deviating(batch) > 0) & ~_no_conflict(batch)
    yield _within_bounds(batch, both, main=False)
    safety, off_level = (
        _cost_bounds(batch)[0],
        ((batch.levels_off != 0) & ~batch.exited).any(axis=1),
    )
    yield batch.require(
        -batch.reward > safety * (1 + STATE.relative) - reward_rounding(batch),
        both & off_level & (safety > 0),
        lambda at: (
            f"the reward is {batch.reward[at]:.7g}, which is the safety cost alone, "
            f"with {deviating(batch)[at]} aircraft off plan"
        ),
    )


@in_flight("reward.clearance")
def clearance(batch: EpisodeBatch) -> Iterator[Finding]:
    main = _stands_out(batch, batch.config["w_clearance"])
    yield _within_bounds(batch, batch.issued & ~batch.terminated, main)


@checks.trace("reward.masked-is-free")
def masked_is_free(trace: Trace) -> Iterator[Finding]:
    what = "after a masked action, the reward"
    for mine, twin in masked_against_idle(trace):
        finding = unless(first_difference(mine.reward, float(twin.reward), what, STATE), mine.event)
        yield finding if twin.reward else finding.uncounted()


@in_flight("reward.mid-air-charge")
def mid_air_charge(batch: EpisodeBatch) -> Iterator[Finding]:
    main = _stands_out(batch, _charge(batch.config, batch.step))
    yield _within_bounds(batch, batch.terminated, main, "with the mid-air, the reward")


@checks.trace("reward.collision-charge-method")
def collision_charge_method(trace: Trace) -> Iterator[Finding]:
    for event in trace.invocations("collision_charge"):
        if event.episode:
            yield raised_nothing(event).uncounted()
            due = float(_charge(event.episode.config, event.step))
            single = isinstance(event.value, np.float32) or trace.model.precision == "float32"
            tolerance = SINGLE if single else STATE
            difference = first_difference(event.value, due, "collision_charge()", tolerance)
            yield unless(difference, event) if event.step else unless(difference, event).uncounted()
