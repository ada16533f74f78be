"""The reward. Where the page gives no formula, its bounds, zeros and signs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flightspec.conformance.common.api import raised_nothing
from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.findings import Finding, cached_on_argument, unless
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.flight4d.checks.mask import masked_against_idle
from flightspec.conformance.envs.flight4d.checks.registry import READING, checks, in_flight
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rounding import rounding_of
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.conformance.envs.flight4d.table import SINGLE, STATE, FrameTable
from flightspec.reference.flight4d.constants import DT

LEAST_SPREAD = 1e-4  # between two deviations that differ by more than rounding


@cached_on_argument
def deviating(table: FrameTable) -> Array:
    """How many aircraft are off their plan, by their state or by their info."""
    noise = STATE.absolute + rounding_of(table).seconds
    late = np.abs(table.info_or("dt_exit", table.late)) > noise
    # Without the key, one that left off its level may still be charged for it.
    left_off = table.latest(~table.before(table.exited), table.levels_off)
    off = (table.info_or("d_alt_exit", left_off) != 0) | (table.levels_off != 0)
    count: Array = (late | off).sum(axis=1)
    return count


@cached_on_argument
def reward_rounding(table: FrameTable) -> Array | float:
    """How far float32 may move the reward."""
    if not table.float32:
        return 0.0
    span = np.minimum(table.config["hold_steps"], table.config["max_steps"]) * DT
    deviation = rounding_of(table).seconds.mean(axis=1) / span
    severity = pairs_of(table).severity_rounding.sum(axis=1)
    return np.asarray(table.config["w_safe"] * (severity + deviation))


def _charge(config: Mapping[str, Any], step: Array | int) -> Array:
    charge: Array = FORMULA["mid_air_cost"](
        step, config["max_steps"], config["collision_rate"], config["w_safe"]
    )
    return charge


@cached_on_argument
def _cost_bounds(table: FrameTable) -> tuple[Array, Array]:
    """Bound the cost: known terms exactly, and severity and deviation as the page allows."""
    w_safe, (least, most) = table.config["w_safe"], pairs_of(table).severity_bounds
    known = FORMULA["clearance_cost"](table.issued, table.config["w_clearance"])
    known = known + table.terminated * _charge(table.config, table.step)
    cheapest = known + FORMULA["safety_cost"](least.sum(axis=1), w_safe)
    dearest = known + FORMULA["safety_cost"](most.sum(axis=1), w_safe)
    dearest += FORMULA["timeliness_cost"](deviating(table), w_safe, table.n_flights)
    return cheapest, dearest


def _within_bounds(
    table: FrameTable, where: Array, main: Array | bool, what: str = "the reward"
) -> Finding:
    (cheapest, dearest), stepped = _cost_bounds(table), where & (table.step > 0)
    bounds, tolerance, rounding = (
        (-dearest, -cheapest),
        table.reward_tolerance,
        reward_rounding(table),
    )
    return table.expect_between(what, table.reward, bounds, stepped, tolerance, rounding, main)


def _stands_out(table: FrameTable, cost: Array) -> Array:
    """Whether the reward would be out of bounds without this cost."""
    cheapest, dearest = _cost_bounds(table)
    shows: Array = cost > dearest - cheapest
    return shows


def _idled(table: FrameTable) -> Array:
    idled: Array = (table.action == 0) & ~table.terminated
    return idled


def _no_conflict(table: FrameTable) -> Array:
    clear: Array = pairs_of(table).severity_bounds[1].sum(axis=1) == 0
    return clear


@in_flight("reward.quiet-is-free")
def quiet_is_free(table: FrameTable) -> Iterator[Finding]:
    quiet = _idled(table) & _no_conflict(table) & (deviating(table) == 0)
    yield _within_bounds(table, quiet, main=table.config["w_safe"] > 0)


@in_flight("reward.safety")
def safety(table: FrameTable) -> Iterator[Finding]:
    where = _idled(table) & ~_no_conflict(table) & (deviating(table) == 0)
    yield _within_bounds(table, where, main=_cost_bounds(table)[0] > 0)


@in_flight("reward.deviation")
def deviation(table: FrameTable) -> Iterator[Finding]:
    count = deviating(table)
    yield _within_bounds(table, _idled(table) & (count > 0) & _no_conflict(table), main=False)
    late = np.abs(table.info_or("dt_exit", table.late)) > READING["material_delay"]
    off_plan = ((late | (table.levels_off != 0)) & ~table.exited).any(axis=1)
    where = off_plan & _idled(table) & _no_conflict(table) & (table.config["w_safe"] > 0)
    # A flat charge for being off plan stays within the bounds, and shows nothing of a deviation.
    each = (table.reward * table.n_flights / table.config["w_safe"])[where & (count == 1)]
    yield table.require(
        table.reward < 0,
        where,
        lambda at: f"the reward is {table.reward[at]:g}, with {count[at]} aircraft off plan",
        main=each.size > 0 and np.ptp(each) > LEAST_SPREAD,
    )


@in_flight("reward.terms-add")
def terms_add(table: FrameTable) -> Iterator[Finding]:
    both = _idled(table) & (deviating(table) > 0) & ~_no_conflict(table)
    yield _within_bounds(table, both, main=False)
    safety, off_level = (
        _cost_bounds(table)[0],
        ((table.levels_off != 0) & ~table.exited).any(axis=1),
    )
    yield table.require(
        -table.reward > safety * (1 + STATE.relative) - reward_rounding(table),
        both & off_level & (safety > 0),
        lambda at: (
            f"the reward is {table.reward[at]:.7g}, which is the safety cost alone, "
            f"with {deviating(table)[at]} aircraft off plan"
        ),
    )


@in_flight("reward.clearance")
def clearance(table: FrameTable) -> Iterator[Finding]:
    main = _stands_out(table, table.config["w_clearance"])
    yield _within_bounds(table, table.issued & ~table.terminated, main)


@checks.trace("reward.masked-is-free")
def masked_is_free(trace: Trace) -> Iterator[Finding]:
    what = "after a masked action, the reward"
    for mine, twin in masked_against_idle(trace):
        finding = unless(first_difference(mine.reward, float(twin.reward), what, STATE), mine.event)
        yield finding if twin.reward else finding.uncounted()


@in_flight("reward.mid-air-charge")
def mid_air_charge(table: FrameTable) -> Iterator[Finding]:
    main = _stands_out(table, _charge(table.config, table.step))
    yield _within_bounds(table, table.terminated, main, "with the mid-air, the reward")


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
