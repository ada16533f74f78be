"""The observation's contents, against the candidate's own state and info."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.checks.compare import first_difference
from flightspec.conformance.checks.findings import Finding, require, unless
from flightspec.conformance.checks.spaces import space_bounds
from flightspec.conformance.checks.trace import Trace
from flightspec.conformance.flight4d.checks.registry import checks, in_flight, in_sector
from flightspec.conformance.flight4d.log import SEEN, Log
from flightspec.conformance.flight4d.rows import FORMULA, Array
from flightspec.reference.flight4d.constants import (
    DT,
    GLOBAL_NAMES,
    N_FEATS,
    N_GLOBALS,
    OBSERVATION,
    SPEC,
)

LOW, HIGH = OBSERVATION["low"], OBSERVATION["high"]
SATURATION = SPEC.constants["CLEARANCE_SATURATION"]


def _shown(log: Log) -> Array:
    """A reading may blank the slot of an aircraft that has left."""
    shown: Array = ~log.exited | (log.feature("active") == HIGH)
    return shown


def _encodes(log: Log, name: str, *arguments: object, where: Array | bool = True) -> Finding:
    expected = np.minimum(np.maximum(FORMULA[f"feature_{name}"](*arguments), LOW), HIGH)
    return log.expect(f"feature {name}", log.feature(name), expected, _shown(log) & where, SEEN)


@checks.trace("observation.layout")
def layout(trace: Trace) -> Iterator[Finding]:
    for instance in trace.made:
        low, high, length = space_bounds(instance)
        expected = N_FEATS * instance.config["n_flights"] + N_GLOBALS + instance.n_actions
        yield unless(first_difference(length, expected, "the observation's length"), instance.made)
        message = f"observation_space runs from {low.min():g} to {high.max():g}, or not everywhere"
        yield require((low == LOW).all() and (high == HIGH).all(), instance.made, message)


@in_sector("observation.position")
def position(log: Log) -> Iterator[Finding]:
    yield _encodes(log, "x", log.x)
    yield _encodes(log, "y", log.y)


@in_sector("observation.level")
def level(log: Log) -> Iterator[Finding]:
    yield _encodes(log, "alt", log.level)


@in_sector("observation.speed")
def speed(log: Log) -> Iterator[Finding]:
    yield _encodes(log, "vel", log.speed)


@in_sector("observation.heading")
def heading(log: Log) -> Iterator[Finding]:
    yield _encodes(log, "sin_hdg", log.ux)
    yield _encodes(log, "cos_hdg", log.uy)


@in_flight("observation.dt-exit")
def dt_exit(log: Log) -> Iterator[Finding]:
    yield _encodes(log, "dt_exit", log.info("dt_exit"), log.hold_steps)


@in_flight("observation.d-alt")
def d_alt(log: Log) -> Iterator[Finding]:
    yield _encodes(log, "d_alt", log.levels_off, where=~log.exited)
    for reading, off in (
        ("it follows the level after the exit", log.levels_off),
        ("it follows d_alt_exit", log.info("d_alt_exit")),
    ):
        yield _encodes(log, "d_alt", off, where=log.exited).under(reading, "exit")


def _moves_with(log: Log, name: str, source: Array, meaning: str, where: Array) -> Finding:
    """The page gives no formula, so ask only that the feature rises and falls with its source."""
    feature = log.feature(name)
    moved, should = np.sign(feature - log.before(feature)), np.sign(source - log.before(source))
    return log.require(
        moved == should,
        where & log.stepped & _shown(log),
        lambda at: (
            f"feature {name} went from {log.before(feature)[at]:.4g} to {feature[at]:.4g} "
            f"while {meaning} went from {log.before(source)[at]:g} to {source[at]:g}"
        ),
    )


@in_flight("observation.clearance-count")
def clearance_count(log: Log) -> Iterator[Finding]:
    count = np.minimum(log.received, SATURATION)
    meaning = f"its count of clearances, capped at {SATURATION},"
    yield _moves_with(log, "n_clearances", count, meaning, log.stepped)


@in_flight("observation.manoeuvre")
def manoeuvre(log: Log) -> Iterator[Finding]:
    feature, pulsing = log.feature("hold_left"), log.pulse_left > 0
    at_rest, shown = log.at_reset(feature), _shown(log)
    yield log.expect("feature hold_left", feature, at_rest, ~log.busy & shown, SEEN)
    # A scale that is too small clips the first steps of a hold, which the page does not forbid.
    plain_hold = ~pulsing & ~log.before(pulsing) & ((feature < HIGH) | ~log.before(log.busy))
    yield _moves_with(log, "hold_left", log.hold_left, "hold_left", plain_hold)
    for reading, holds in (
        ("it shows pulses too", feature > at_rest),
        ("it shows holds only", feature == at_rest),
    ):
        yield log.require(
            holds,
            pulsing & shown & (log.pulse_left > 1),
            lambda at: (
                f"feature hold_left is {feature[at]:.4g} with pulse_left {log.pulse_left[at]:g}"
            ),
        ).under(reading, "pulse")


@in_sector("observation.severity")
def severity(log: Log) -> Iterator[Finding]:
    least, most = (
        FORMULA["feature_severity"](log.pairs.most(s)) for s in log.pairs.severity_bounds
    )
    seen = log.feature("severity")
    yield log.expect_between("feature severity", seen, (least, most), _shown(log), SEEN)


@in_sector("observation.t-conflict")
def t_conflict(log: Log) -> Iterator[Finding]:
    pairs, feature = log.pairs, log.feature("t_conflict")
    least, most = pairs.severity_bounds
    clear = (log.feature("severity") == LOW) & _shown(log)
    yield log.expect("with no conflict, feature t_conflict", feature, HIGH, clear, SEEN)
    imminent = (pairs.most(least) > 0) & (pairs.most((most > 0) * pairs.approach[0]) < DT)
    message = "feature t_conflict is +1, which means none, though its conflict is at hand"
    yield log.require(feature < HIGH, imminent & ~clear, lambda at: message)


@in_sector("observation.active")
def active(log: Log) -> Iterator[Finding]:
    feature = log.feature("active")
    yield log.expect("feature active", feature, FORMULA["feature_active"](), ~log.exited)
    for reading, stays in (
        ("an aircraft stays active after its exit", True),
        ("it does not", False),
    ):
        finding = log.expect("whether it is active", feature == HIGH, stays, log.exited)
        yield finding.under(reading, "exit")


def _global(log: Log, name: str, *arguments: object) -> Finding:
    seen = log.features[:, GLOBAL_NAMES.index(name) - N_GLOBALS]
    expected = np.minimum(np.maximum(FORMULA[f"feature_{name}"](*arguments), LOW), HIGH)
    return log.expect(f"the {name} feature", seen, expected, True, SEEN)


@checks.episode("observation.clock")
def clock(log: Log) -> Iterator[Finding]:
    yield _global(log, "clock", log.step, log.config["max_steps"])


@checks.episode("observation.budget")
def budget(log: Log) -> Iterator[Finding]:
    yield _global(log, "budget", log.info("clearances"), log.config["max_clearances"])
