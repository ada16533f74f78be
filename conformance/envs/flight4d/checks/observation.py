"""The observation's contents, against the candidate's own state and info."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.common.spaces import space_bounds
from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.findings import Finding, require, unless
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.flight4d.checks.registry import (
    READING,
    checks,
    in_flight,
    in_sector,
    seen,
)
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.rounding import rounding_of
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.conformance.envs.flight4d.table import SEEN, FrameTable
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    D_SEP,
    DT,
    GLOBAL_NAMES,
    N_FEATS,
    N_GLOBALS,
    OBSERVATION,
    SPEC,
)

LOW, HIGH = OBSERVATION["low"], OBSERVATION["high"]
UNSATURATED = 0.99  # nearer to its bounds, a squashed feature may not move in float32
SATURATION = SPEC.constants["CLEARANCE_SATURATION"]


def _shown(table: FrameTable) -> Array:
    """Whether each aircraft's features are shown. A reading may blank them after its exit."""
    shown: Array = ~table.exited | (table.feature("active") == HIGH)
    return shown


def _encodes(
    table: FrameTable,
    name: str,
    *arguments: object,
    where: Array | bool = True,
    main: Array | bool = True,
) -> Finding:
    expected = np.minimum(np.maximum(FORMULA[f"feature_{name}"](*arguments), LOW), HIGH)
    what, rounding = f"feature {name}", feature_rounding(table, name)
    where = _shown(table) & where
    return table.expect(what, table.feature(name), expected, where, SEEN, rounding, main)


def feature_rounding(table: FrameTable, name: str) -> Array | float:
    """How far float32 may move a feature, beyond the observation's own tolerance."""
    if not table.float32:
        return 0.0
    match name:
        case "x" | "y":
            return rounding_of(table).metres / AIRSPACE
        case "sin_hdg" | "cos_hdg":
            return rounding_of(table).direction
        case "dt_exit":
            return np.asarray(rounding_of(table).seconds / (table.hold_steps * DT))
        case "severity":
            return np.asarray(
                (HIGH - LOW) * pairs_of(table).most(pairs_of(table).severity_rounding)
            )
    return 0.0


@checks.trace("observation.layout")
def layout(trace: Trace) -> Iterator[Finding]:
    """Judge the length of what is returned, and of the space if the candidate has one."""
    what = "the observation's length"
    for instance in trace.made:
        expected = N_FEATS * instance.config["n_flights"] + N_GLOBALS + instance.n_actions
        for start in [episode.frames[0] for episode in instance.episodes[:1]]:
            if isinstance(start.observation, np.ndarray):
                yield unless(first_difference(start.observation.size, expected, what), start.event)
        if instance.space("observation_space").get("type") == "Box":
            low, high, length = space_bounds(instance)
            yield unless(first_difference(length, expected, what), instance.made)
            bounds = (
                f"observation_space runs from {low.min():g} to {high.max():g}, or not everywhere"
            )
            yield require((low == LOW).all() and (high == HIGH).all(), instance.made, bounds)


@in_sector("observation.position")
def position(table: FrameTable) -> Iterator[Finding]:
    yield _encodes(table, "x", table.x)
    yield _encodes(table, "y", table.y)


@in_sector("observation.level")
def level(table: FrameTable) -> Iterator[Finding]:
    yield _encodes(table, "alt", table.level)


@in_sector("observation.speed")
def speed(table: FrameTable) -> Iterator[Finding]:
    yield _encodes(table, "vel", table.speed)


@in_sector("observation.heading")
def heading(table: FrameTable) -> Iterator[Finding]:
    yield _encodes(table, "sin_hdg", table.ux)
    yield _encodes(table, "cos_hdg", table.uy)


@in_flight("observation.dt-exit")
def dt_exit(table: FrameTable) -> Iterator[Finding]:
    late = table.info_or("dt_exit", table.late)
    main = np.abs(late) > READING["material_delay"]
    yield _encodes(table, "dt_exit", late, table.hold_steps, main=main)


def _frozen_level(table: FrameTable) -> Array:
    return table.latest(~table.before(table.exited), table.levels_off)


@in_flight("observation.d-alt")
def d_alt(table: FrameTable) -> Iterator[Finding]:
    yield _encodes(
        table, "d_alt", table.levels_off, where=~table.exited, main=table.levels_off != 0
    )
    for reading, off in (
        ("it follows the level after the exit", table.levels_off),
        ("it follows d_alt_exit", table.info_or("d_alt_exit", _frozen_level(table))),
    ):
        yield _encodes(table, "d_alt", off, where=table.exited, main=False).under(reading, "exit")


def _moves_with(table: FrameTable, name: str, source: Array, meaning: str, where: Array) -> Finding:
    """Require a feature to rise and fall with its source, where the page gives no formula."""
    feature = table.feature(name)
    moved, should = np.sign(feature - table.before(feature)), np.sign(source - table.before(source))
    return table.require(
        moved == should,
        where & table.stepped & _shown(table),
        lambda at: (
            f"feature {name} went from {table.before(feature)[at]:.4g} to {feature[at]:.4g} "
            f"while {meaning} went from {table.before(source)[at]:g} to {source[at]:g}"
        ),
        main=should != 0,
    )


@in_flight("observation.clearance-count")
def clearance_count(table: FrameTable) -> Iterator[Finding]:
    count = np.minimum(table.received, SATURATION)
    meaning = f"its count of clearances, capped at {SATURATION},"
    yield _moves_with(table, "n_clearances", count, meaning, table.stepped)


@in_flight("observation.manoeuvre")
def manoeuvre(table: FrameTable) -> Iterator[Finding]:
    feature, pulsing = table.feature("hold_left"), table.pulse_left > 0
    at_rest, shown = table.at_reset(feature), _shown(table)
    yield seen(table.holding, "a hold")
    yield seen(pulsing, "a pulse")
    yield table.expect("feature hold_left", feature, at_rest, ~table.busy & shown, SEEN, main=False)
    # A scale that is too small clips the first steps of a hold, which the page does not forbid.
    plain_hold = ~pulsing & ~table.before(pulsing) & ((feature < HIGH) | ~table.before(table.busy))
    yield _moves_with(table, "hold_left", table.hold_left, "hold_left", plain_hold)
    for reading, holds in (
        ("it shows pulses too", feature > at_rest),
        ("it shows holds only", feature == at_rest),
    ):
        yield table.require(
            holds,
            pulsing & shown & (table.pulse_left > 1),
            lambda at: (
                f"feature hold_left is {feature[at]:.4g} with pulse_left {table.pulse_left[at]:g}"
            ),
            main=False,
        ).under(reading, "pulse")


@in_sector("observation.severity")
def severity(table: FrameTable) -> Iterator[Finding]:
    least, most = (
        FORMULA["feature_severity"](pairs_of(table).most(s))
        for s in pairs_of(table).severity_bounds
    )
    feature, rounding = table.feature("severity"), feature_rounding(table, "severity")
    yield table.expect_between(
        "feature severity", feature, (least, most), _shown(table), SEEN, rounding, main=least > LOW
    )


@in_sector("observation.t-conflict")
def t_conflict(table: FrameTable) -> Iterator[Finding]:
    pairs, feature = pairs_of(table), table.feature("t_conflict")
    least, most = pairs.severity_bounds
    clear = (table.feature("severity") == LOW) & _shown(table)
    yield table.expect(
        "with no conflict, feature t_conflict", feature, HIGH, clear, SEEN, main=False
    )
    imminent = (pairs.most(least) > 0) & (pairs.most((most > 0) * pairs.approach[0]) < DT)
    message = "feature t_conflict is +1, which means none, though its conflict is at hand"
    yield table.require(feature < HIGH, imminent & ~clear, lambda at: message)
    earlier = table.before(feature)
    yield table.require(
        feature < earlier,
        _one_conflict_nears(table) & (np.abs(earlier) < UNSATURATED),
        lambda at: (
            f"feature t_conflict went from {earlier[at]:.4g} to {feature[at]:.4g} "
            "while its one conflict came a step nearer"
        ),
        main=False,
    )


def _one_conflict_nears(table: FrameTable) -> Array:
    """Whether each aircraft has one conflict, still to come, and on the same course as before."""
    pairs = pairs_of(table)
    (least, most), when = pairs.severity_bounds, pairs.approach[0]
    ahead = (least > 0) & (pairs.distance > D_SEP) & (when < pairs.look_ahead - DT)
    nearer = ahead & table.before(ahead) & pairs.both(table.speed == table.before(table.speed))
    alone = pairs.by_aircraft(most > 0).sum(axis=2) == 1
    return np.asarray((pairs.most(nearer) > 0) & alone & table.before(alone) & table.stepped)


@in_sector("observation.active")
def active(table: FrameTable) -> Iterator[Finding]:
    feature = table.feature("active")
    yield table.expect("feature active", feature, FORMULA["feature_active"](), ~table.exited)
    for reading, stays in (
        ("an aircraft stays active after its exit", True),
        ("it does not", False),
    ):
        finding = table.expect(
            "whether it is active", feature == HIGH, stays, table.exited, main=False
        )
        yield finding.under(reading, "exit")


def _global(table: FrameTable, name: str, spent: Array, limit: Array) -> Finding:
    feature = table.features[:, GLOBAL_NAMES.index(name) - N_GLOBALS]
    expected = np.minimum(np.maximum(FORMULA[f"feature_{name}"](spent, limit), LOW), HIGH)
    return table.expect(f"the {name} feature", feature, expected, True, SEEN, main=spent > 0)


@checks.episode("observation.clock")
def clock(table: FrameTable) -> Iterator[Finding]:
    yield _global(table, "clock", table.step, table.config["max_steps"])


@checks.episode("observation.budget")
def budget(table: FrameTable) -> Iterator[Finding]:
    spent = table.info_or("clearances", table.so_far(table.issued))
    yield _global(table, "budget", spent, table.config["max_clearances"])
