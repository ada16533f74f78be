"""The observation's contents, against the candidate's own state and info."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.core.compare import first_difference
from flightspec.conformance.core.findings import Finding, require, unless
from flightspec.conformance.core.trace import Trace
from flightspec.conformance.envs.flight4d.batch import SEEN, EpisodeBatch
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
from flightspec.conformance.rules.spaces import space_bounds
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    DT,
    GLOBAL_NAMES,
    N_FEATS,
    N_GLOBALS,
    OBSERVATION,
    SPEC,
)

LOW, HIGH = OBSERVATION["low"], OBSERVATION["high"]
SATURATION = SPEC.constants["CLEARANCE_SATURATION"]


def _shown(batch: EpisodeBatch) -> Array:
    """A reading may blank the slot of an aircraft that has left."""
    shown: Array = ~batch.exited | (batch.feature("active") == HIGH)
    return shown


def _encodes(
    batch: EpisodeBatch,
    name: str,
    *arguments: object,
    where: Array | bool = True,
    main: Array | bool = True,
) -> Finding:
    expected = np.minimum(np.maximum(FORMULA[f"feature_{name}"](*arguments), LOW), HIGH)
    what, rounding = f"feature {name}", feature_rounding(batch, name)
    where = _shown(batch) & where
    return batch.expect(what, batch.feature(name), expected, where, SEEN, rounding, main)


def feature_rounding(batch: EpisodeBatch, name: str) -> Array | float:
    """How far float32 may move a feature, beyond the observation's own tolerance."""
    if not batch.float32:
        return 0.0
    match name:
        case "x" | "y":
            return rounding_of(batch).metres / AIRSPACE
        case "sin_hdg" | "cos_hdg":
            return rounding_of(batch).direction
        case "dt_exit":
            return np.asarray(rounding_of(batch).seconds / (batch.hold_steps * DT))
        case "severity":
            return np.asarray(
                (HIGH - LOW) * pairs_of(batch).most(pairs_of(batch).severity_rounding)
            )
    return 0.0


@checks.trace("observation.layout")
def layout(trace: Trace) -> Iterator[Finding]:
    """A port without spaces is judged by what it returns."""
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
def position(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _encodes(batch, "x", batch.x)
    yield _encodes(batch, "y", batch.y)


@in_sector("observation.level")
def level(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _encodes(batch, "alt", batch.level)


@in_sector("observation.speed")
def speed(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _encodes(batch, "vel", batch.speed)


@in_sector("observation.heading")
def heading(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _encodes(batch, "sin_hdg", batch.ux)
    yield _encodes(batch, "cos_hdg", batch.uy)


@in_flight("observation.dt-exit")
def dt_exit(batch: EpisodeBatch) -> Iterator[Finding]:
    late = batch.info_or("dt_exit", batch.late)
    main = np.abs(late) > READING["material_delay"]
    yield _encodes(batch, "dt_exit", late, batch.hold_steps, main=main)


def _frozen_level(batch: EpisodeBatch) -> Array:
    return batch.latest(~batch.before(batch.exited), batch.levels_off)


@in_flight("observation.d-alt")
def d_alt(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _encodes(
        batch, "d_alt", batch.levels_off, where=~batch.exited, main=batch.levels_off != 0
    )
    for reading, off in (
        ("it follows the level after the exit", batch.levels_off),
        ("it follows d_alt_exit", batch.info_or("d_alt_exit", _frozen_level(batch))),
    ):
        yield _encodes(batch, "d_alt", off, where=batch.exited, main=False).under(reading, "exit")


def _moves_with(
    batch: EpisodeBatch, name: str, source: Array, meaning: str, where: Array
) -> Finding:
    """The page gives no formula, so ask only that the feature rises and falls with its source."""
    feature = batch.feature(name)
    moved, should = np.sign(feature - batch.before(feature)), np.sign(source - batch.before(source))
    return batch.require(
        moved == should,
        where & batch.stepped & _shown(batch),
        lambda at: (
            f"feature {name} went from {batch.before(feature)[at]:.4g} to {feature[at]:.4g} "
            f"while {meaning} went from {batch.before(source)[at]:g} to {source[at]:g}"
        ),
        main=should != 0,
    )


@in_flight("observation.clearance-count")
def clearance_count(batch: EpisodeBatch) -> Iterator[Finding]:
    count = np.minimum(batch.received, SATURATION)
    meaning = f"its count of clearances, capped at {SATURATION},"
    yield _moves_with(batch, "n_clearances", count, meaning, batch.stepped)


@in_flight("observation.manoeuvre")
def manoeuvre(batch: EpisodeBatch) -> Iterator[Finding]:
    feature, pulsing = batch.feature("hold_left"), batch.pulse_left > 0
    at_rest, shown = batch.at_reset(feature), _shown(batch)
    yield seen(batch.holding, "a hold")
    yield seen(pulsing, "a pulse")
    yield batch.expect("feature hold_left", feature, at_rest, ~batch.busy & shown, SEEN, main=False)
    # A scale that is too small clips the first steps of a hold, which the page does not forbid.
    plain_hold = ~pulsing & ~batch.before(pulsing) & ((feature < HIGH) | ~batch.before(batch.busy))
    yield _moves_with(batch, "hold_left", batch.hold_left, "hold_left", plain_hold)
    for reading, holds in (
        ("it shows pulses too", feature > at_rest),
        ("it shows holds only", feature == at_rest),
    ):
        yield batch.require(
            holds,
            pulsing & shown & (batch.pulse_left > 1),
            lambda at: (
                f"feature hold_left is {feature[at]:.4g} with pulse_left {batch.pulse_left[at]:g}"
            ),
            main=False,
        ).under(reading, "pulse")


@in_sector("observation.severity")
def severity(batch: EpisodeBatch) -> Iterator[Finding]:
    least, most = (
        FORMULA["feature_severity"](pairs_of(batch).most(s))
        for s in pairs_of(batch).severity_bounds
    )
    feature, rounding = batch.feature("severity"), feature_rounding(batch, "severity")
    yield batch.expect_between(
        "feature severity", feature, (least, most), _shown(batch), SEEN, rounding, main=least > LOW
    )


@in_sector("observation.t-conflict")
def t_conflict(batch: EpisodeBatch) -> Iterator[Finding]:
    pairs, feature = pairs_of(batch), batch.feature("t_conflict")
    least, most = pairs.severity_bounds
    clear = (batch.feature("severity") == LOW) & _shown(batch)
    yield batch.expect(
        "with no conflict, feature t_conflict", feature, HIGH, clear, SEEN, main=False
    )
    imminent = (pairs.most(least) > 0) & (pairs.most((most > 0) * pairs.approach[0]) < DT)
    message = "feature t_conflict is +1, which means none, though its conflict is at hand"
    yield batch.require(feature < HIGH, imminent & ~clear, lambda at: message)


@in_sector("observation.active")
def active(batch: EpisodeBatch) -> Iterator[Finding]:
    feature = batch.feature("active")
    yield batch.expect("feature active", feature, FORMULA["feature_active"](), ~batch.exited)
    for reading, stays in (
        ("an aircraft stays active after its exit", True),
        ("it does not", False),
    ):
        finding = batch.expect(
            "whether it is active", feature == HIGH, stays, batch.exited, main=False
        )
        yield finding.under(reading, "exit")


def _global(batch: EpisodeBatch, name: str, spent: Array, limit: Array) -> Finding:
    feature = batch.features[:, GLOBAL_NAMES.index(name) - N_GLOBALS]
    expected = np.minimum(np.maximum(FORMULA[f"feature_{name}"](spent, limit), LOW), HIGH)
    return batch.expect(f"the {name} feature", feature, expected, True, SEEN, main=spent > 0)


@checks.episode("observation.clock")
def clock(batch: EpisodeBatch) -> Iterator[Finding]:
    yield _global(batch, "clock", batch.step, batch.config["max_steps"])


@checks.episode("observation.budget")
def budget(batch: EpisodeBatch) -> Iterator[Finding]:
    spent = batch.info_or("clearances", batch.so_far(batch.issued))
    yield _global(batch, "budget", spent, batch.config["max_clearances"])
