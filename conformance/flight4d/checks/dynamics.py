"""How aircraft move, and what each clearance does to them."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.checks.findings import Finding
from flightspec.conformance.flight4d.checks.registry import in_flight, in_sector, within_rails
from flightspec.conformance.flight4d.log import DIRECTION, STATE, Log
from flightspec.conformance.flight4d.rows import FORMULA, Array
from flightspec.reference.flight4d.constants import DALT, DT, DVEL, VEL_MAX, VEL_MIN


@in_sector("dynamics.straight-track")
def straight_track(log: Log) -> Iterator[Finding]:
    yield log.expect("its direction's length", np.hypot(log.ux, log.uy), 1.0, True, DIRECTION)
    yield log.expect("its direction's x", log.ux, log.at_reset(log.ux), log.stepped, DIRECTION)
    yield log.expect("its direction's y", log.uy, log.at_reset(log.uy), log.stepped, DIRECTION)


@in_flight("dynamics.motion")
def motion(log: Log) -> Iterator[Finding]:
    moving = log.stepped & ~log.parked
    drift = (log.x - log.before(log.x)) * log.uy - (log.y - log.before(log.y)) * log.ux
    yield log.expect("its drift off its heading", drift, 0.0, moving, STATE)

    unpulsed = moving & ~log.was_given("pulse")  # a speed set and reset in one step is never seen
    for reading, speed, where in (
        ("counters tick, then aircraft move", log.speed, moving),
        ("aircraft move, then counters tick", log.before(log.speed), unpulsed),
    ):
        flown = log.expect("the distance it flew", log.along_track, speed * DT, where, STATE)
        yield flown.under(reading, "order")

    gone = log.before(log.exited)
    for reading, parked in (("they fly on after the exit", False), ("they stop there", True)):
        yield log.expect("whether it stands still", log.parked, parked, gone).under(reading, "exit")


def hold_ends(log: Log) -> Array:
    """A hold of one step may end in the very step that issues it."""
    ends: Array = ((log.before(log.hold_left) > 0) | log.was_given("hold")) & (log.hold_left == 0)
    return ends


def pulse_ends(log: Log) -> Array:
    ends: Array = (log.before(log.pulse_left) > 0) & (log.pulse_left == 0)
    return ends


@in_flight("dynamics.level-change")
def level_change(log: Log) -> Iterator[Finding]:
    told = log.was_given("level") & ~log.parked
    yield log.expect("its level", log.level, log.before(log.level) + log.change * DALT, told)


@in_flight("dynamics.two-level-step")
def two_level_step(log: Log) -> Iterator[Finding]:
    told = log.was_given("hold") & ~log.parked & ((log.hold_left > 0) | (log.hold_steps > 1))
    yield log.expect("its level", log.level, log.before(log.level) + log.change * DALT, told)


def _counts_down(log: Log, name: str, counter: Array, kind: str) -> Finding:
    """A counter starts at 0, and but for its own clearance only ever drops by one."""
    expected = np.where(log.stepped, np.maximum(log.before(counter) - 1, 0), 0)
    return log.expect(name, counter, expected, ~log.was_given(kind) & ~log.parked)


@in_flight("dynamics.hold-length")
def hold_length(log: Log) -> Iterator[Finding]:
    told = log.was_given("hold") & ~log.parked
    for reading, left in (("a hold is seen for hold_steps", 0), ("for one step fewer", 1)):
        just_issued = log.expect("hold_left", log.hold_left, log.hold_steps - left, told)
        yield just_issued.under(reading, "length")
    yield _counts_down(log, "hold_left", log.hold_left, "hold")


@in_flight("dynamics.hold-returns")
def hold_returns(log: Log) -> Iterator[Finding]:
    yield log.expect("its level", log.level, log.planned_level, hold_ends(log) & ~log.parked)


@in_flight("dynamics.resume")
def resume(log: Log) -> Iterator[Finding]:
    told = log.was_given("resume") & ~log.parked
    yield log.expect("its level", log.level, log.planned_level, told)
    yield log.expect("its speed", log.speed, log.planned_speed, told, STATE)


def pulse_halves(log: Log) -> tuple[Array, Array]:
    """The speeds that each aircraft's latest pulse asks for, rails or no rails."""
    swing = log.pulse[1] * DVEL
    return log.planned_speed + swing, log.planned_speed - swing


def _pulsed_from_plan(log: Log) -> Array:
    """A speed that was wrong before the pulse is another rule's business."""
    from_plan: Array = (
        log.latest(log.was_given("pulse"), log.before(log.speed)) == log.planned_speed
    )
    return from_plan


def in_second_half(log: Log) -> Array:
    age = log.pulse[0]
    second: Array = (age >= log.hold_steps) & (age < 2 * log.hold_steps) & ~log.parked
    return second


@in_flight("dynamics.pulse-neutral")
def pulse_neutral(log: Log) -> Iterator[Finding]:
    age, (first, second) = log.pulse[0], pulse_halves(log)
    ended = pulse_ends(log) & np.isfinite(age) & within_rails(first) & within_rails(second)
    ended &= _pulsed_from_plan(log)
    delay = log.so_far(log.planned_speed - log.flown) * DT / log.planned_speed
    gained = delay - log.latest(log.was_given("pulse"), log.before(delay))
    yield log.expect("its delay in seconds", gained, 0.0, ended & ~log.parked, STATE)


@in_flight("dynamics.pulse-length")
def pulse_length(log: Log) -> Iterator[Finding]:
    told, ticked = (
        log.was_given("pulse") & ~log.parked,
        FORMULA["pulse_counter"](log.hold_steps) - 1,
    )
    yield log.expect("pulse_left", log.pulse_left, ticked, told)
    yield _counts_down(log, "pulse_left", log.pulse_left, "pulse")


@in_flight("dynamics.pulse-shape")
def pulse_shape(log: Log) -> Iterator[Finding]:
    age, (first, second) = log.pulse[0], pulse_halves(log)
    possible = within_rails(first) & ~log.parked & _pulsed_from_plan(log)
    for half, speed, where in (
        ("in the first half", first, possible & (age < log.hold_steps)),
        ("in the second half", second, possible & in_second_half(log) & within_rails(second)),
        ("after the pulse", log.planned_speed, ~log.parked & (age == 2 * log.hold_steps)),
    ):
        yield log.expect(f"its speed {half}", log.flown, speed, where, STATE)


@in_flight("dynamics.pulse-at-rail")
def pulse_at_rail(log: Log) -> Iterator[Finding]:
    """The page cannot be obeyed in full here, so a pulse may cross the rail or stop at it."""
    second, what = pulse_halves(log)[1], "its speed in the second half"
    for name, rail, beyond in (
        ("floor", VEL_MIN, second < VEL_MIN),
        ("top", VEL_MAX, second > VEL_MAX),
    ):
        where = in_second_half(log) & beyond & _pulsed_from_plan(log)
        for reading, speed in (("a pulse stops at the rail", rail), ("it crosses it", second)):
            yield log.expect(what, log.flown, speed, where, STATE).under(reading, name)


@in_flight("dynamics.level-steady")
def level_steady(log: Log) -> Iterator[Finding]:
    told = log.was_given("level") | log.was_given("hold") | log.was_given("resume")
    free, was = log.stepped & ~told & ~hold_ends(log) & ~log.parked, log.before(log.level)
    yield log.expect("its level", log.level, was, free & ~pulse_ends(log))
    for reading, level in (
        ("a pulse leaves the level alone", was),
        ("it resets it", log.planned_level),
    ):
        after_pulse = log.expect(
            "as its pulse ends, its level", log.level, level, free & pulse_ends(log)
        )
        yield after_pulse.under(reading, "pulse")


@in_flight("dynamics.speed-steady")
def speed_steady(log: Log) -> Iterator[Finding]:
    pulsing = (log.pulse[0] <= 2 * log.hold_steps) | log.was_given("resume")
    free = log.stepped & ~pulsing & ~log.parked
    yield log.expect("its speed", log.speed, log.before(log.speed), free, STATE)


@in_sector("dynamics.exit-time")
def exit_time(log: Log) -> Iterator[Finding]:
    recorded = log.t_exit_actual
    yield log.require(
        np.isnan(recorded),
        ~log.exited,
        lambda at: f"t_exit_actual is {recorded[at]:g} while it is still inside, expected NaN",
    )
    yield log.expect("t_exit_actual", recorded, log.crossing_time, log.exited, STATE)
