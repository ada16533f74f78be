"""How aircraft move, and what each clearance does to them."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.core.findings import Finding
from flightspec.conformance.envs.flight4d.batch import DIRECTION, STATE, EpisodeBatch
from flightspec.conformance.envs.flight4d.checks.registry import (
    in_flight,
    in_sector,
    seen,
    within_rails,
)
from flightspec.conformance.envs.flight4d.rounding import rounding_of
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.reference.flight4d.constants import (
    DALT,
    DT,
    DVEL,
    SPD_DN_T,
    SPD_UP_T,
    VEL_MAX,
    VEL_MIN,
)


@in_sector("dynamics.straight-track")
def straight_track(batch: EpisodeBatch) -> Iterator[Finding]:
    length, turn = np.hypot(batch.ux, batch.uy), rounding_of(batch).direction
    yield batch.expect("its direction's length", length, 1.0, True, DIRECTION, turn, main=False)
    for axis, part in (("x", batch.ux), ("y", batch.uy)):
        what, first = f"its direction's {axis}", batch.at_reset(part)
        yield batch.expect(what, part, first, batch.stepped, DIRECTION, main=batch.along_track != 0)


def expect_flown(
    batch: EpisodeBatch, what: str, speed: Array | int, where: Array, main: Array | bool = True
) -> Finding:
    """The step was really flown at this speed."""
    return batch.expect(what, batch.flown, speed, where, STATE, rounding_of(batch).metres, main)


@in_flight("dynamics.motion")
def motion(batch: EpisodeBatch) -> Iterator[Finding]:
    moving, metres = batch.stepped & ~batch.parked, rounding_of(batch).metres
    drift = (batch.x - batch.before(batch.x)) * batch.uy - (
        batch.y - batch.before(batch.y)
    ) * batch.ux
    yield batch.expect("its drift off its heading", drift, 0.0, moving, STATE, metres, main=False)

    unpulsed = moving & ~batch.was_given("pulse")  # a speed set and reset in one step is never seen
    for reading, speed, where in (
        ("counters tick, then aircraft move", batch.speed, moving),
        ("aircraft move, then counters tick", batch.before(batch.speed), unpulsed),
    ):
        what = "the distance it flew"
        flown = batch.expect(what, batch.along_track, speed * DT, where, STATE, metres)
        yield flown.under(reading, "order")

    gone = batch.before(batch.exited)
    for reading, parked in (("they fly on after the exit", False), ("they stop there", True)):
        finding = batch.expect("whether it stands still", batch.parked, parked, gone, main=False)
        yield finding.under(reading, "exit")


def hold_ends(batch: EpisodeBatch) -> Array:
    """A hold of one step may end in the very step that issues it."""
    ends: Array = (batch.before(batch.holding) | batch.was_given("hold")) & ~batch.holding
    return ends


def pulse_ends(batch: EpisodeBatch) -> Array:
    ends: Array = batch.before(batch.pulsing) & ~batch.pulsing
    return ends


def pulse_began(batch: EpisodeBatch) -> Array:
    """Whether each aircraft's latest pulse did change its speed."""
    told, changed = batch.was_given("pulse"), np.abs(batch.flown - batch.planned_speed) > 1
    return batch.latest(told, told & changed)


@in_flight("dynamics.level-change")
def level_change(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("level") & ~batch.parked
    yield batch.expect(
        "its level", batch.level, batch.before(batch.level) + batch.change * DALT, told
    )


@in_flight("dynamics.two-level-step")
def two_level_step(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("hold") & ~batch.parked & (batch.holding | (batch.hold_steps > 1))
    yield batch.expect(
        "its level", batch.level, batch.before(batch.level) + batch.change * DALT, told
    )


def _counts_down(batch: EpisodeBatch, name: str, counter: Array, kind: str) -> Finding:
    """A counter starts at 0, and but for its own clearance only ever drops by one."""
    expected = np.where(batch.stepped, np.maximum(batch.before(counter) - 1, 0), 0)
    where = ~batch.was_given(kind) & ~batch.parked
    return batch.expect(name, counter, expected, where, main=batch.before(counter) > 0)


@in_flight("dynamics.hold-length")
def hold_length(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("hold") & ~batch.parked
    for reading, left in (("a hold is seen for hold_steps", 0), ("for one step fewer", 1)):
        due = batch.hold_steps - left
        just_issued = batch.expect("hold_left", batch.hold_left, due, told, main=False)
        yield just_issued.under(reading, "length")
    yield _counts_down(batch, "hold_left", batch.hold_left, "hold")


@in_flight("dynamics.hold-returns")
def hold_returns(batch: EpisodeBatch) -> Iterator[Finding]:
    ended, was_off = hold_ends(batch) & ~batch.parked, batch.before(batch.levels_off) != 0
    main = was_off & batch.before(batch.holding)
    yield batch.expect("its level", batch.level, batch.planned_level, ended, main=main)


@in_flight("dynamics.resume")
def resume(batch: EpisodeBatch) -> Iterator[Finding]:
    told, was_off = batch.was_given("resume") & ~batch.parked, batch.before(batch.levels_off) != 0
    yield batch.expect("its level", batch.level, batch.planned_level, told, main=was_off)
    yield batch.expect("its speed", batch.speed, batch.planned_speed, told, STATE, main=False)


def pulse_halves(batch: EpisodeBatch) -> tuple[Array, Array]:
    """The speeds that each aircraft's latest pulse asks for, rails or no rails."""
    swing = batch.pulse[1] * DVEL
    return batch.planned_speed + swing, batch.planned_speed - swing


def _pulsed_from_plan(batch: EpisodeBatch) -> Array:
    """A speed that was wrong before the pulse is another rule's business."""
    from_plan: Array = (
        batch.latest(batch.was_given("pulse"), batch.before(batch.speed)) == batch.planned_speed
    )
    return from_plan


def in_second_half(batch: EpisodeBatch) -> Array:
    age = batch.pulse[0]
    second: Array = (age >= batch.hold_steps) & (age < 2 * batch.hold_steps) & ~batch.parked
    return second


@in_flight("dynamics.pulse-neutral")
def pulse_neutral(batch: EpisodeBatch) -> Iterator[Finding]:
    age, (first, second) = batch.pulse[0], pulse_halves(batch)
    ended = pulse_ends(batch) & np.isfinite(age) & within_rails(first) & within_rails(second)
    ended &= _pulsed_from_plan(batch) & ~batch.parked
    delay = batch.so_far(batch.planned_speed - batch.flown) * DT / batch.planned_speed
    gained = delay - batch.latest(batch.was_given("pulse"), batch.before(delay))
    seconds, began = rounding_of(batch).metres / VEL_MIN, pulse_began(batch)
    yield batch.expect("its delay in seconds", gained, 0.0, ended, STATE, seconds, main=began)


@in_flight("dynamics.pulse-length")
def pulse_length(batch: EpisodeBatch) -> Iterator[Finding]:
    told, ticked = (
        batch.was_given("pulse") & ~batch.parked,
        FORMULA["pulse_counter"](batch.hold_steps) - 1,
    )
    yield batch.expect("pulse_left", batch.pulse_left, ticked, told)
    yield _counts_down(batch, "pulse_left", batch.pulse_left, "pulse")


@in_flight("dynamics.pulse-shape")
def pulse_shape(batch: EpisodeBatch) -> Iterator[Finding]:
    age, (first, second) = batch.pulse[0], pulse_halves(batch)
    possible = within_rails(first) & ~batch.parked & _pulsed_from_plan(batch)
    for half, speed, where in (
        ("in the first half", first, possible & (age < batch.hold_steps)),
        ("in the second half", second, possible & in_second_half(batch) & within_rails(second)),
        ("after the pulse", batch.planned_speed, ~batch.parked & (age == 2 * batch.hold_steps)),
    ):
        yield expect_flown(batch, f"its speed {half}", speed, where)


@in_flight("dynamics.pulse-at-rail")
def pulse_at_rail(batch: EpisodeBatch) -> Iterator[Finding]:
    """The page cannot be obeyed in full here, so a pulse may cross the rail or stop at it.

    Or it may be masked, which shows only beside other pulses that are flown.
    """
    if pulse_began(batch).any():
        for clearance, back in ((SPD_UP_T, -DVEL), (SPD_DN_T, DVEL)):
            on_rail = ~within_rails(batch.speed + back) & ~batch.busy & ~batch.stepped
            yield seen(on_rail & ~batch.legal(clearance))
    second, what = pulse_halves(batch)[1], "its speed in the second half"
    for name, rail, beyond in (
        ("floor", VEL_MIN, second < VEL_MIN),
        ("top", VEL_MAX, second > VEL_MAX),
    ):
        where = in_second_half(batch) & beyond & _pulsed_from_plan(batch)
        for reading, speed in (("a pulse stops at the rail", rail), ("it crosses it", second)):
            yield expect_flown(batch, what, speed, where, pulse_began(batch)).under(reading, name)


@in_flight("dynamics.level-steady")
def level_steady(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("level") | batch.was_given("hold") | batch.was_given("resume")
    free, was = batch.stepped & ~told & ~hold_ends(batch) & ~batch.parked, batch.before(batch.level)
    off_plan = batch.levels_off != 0
    yield batch.expect("its level", batch.level, was, free & ~pulse_ends(batch), main=off_plan)
    for reading, level in (
        ("a pulse leaves the level alone", was),
        ("it resets it", batch.planned_level),
    ):
        after_pulse = batch.expect(
            "as its pulse ends, its level", batch.level, level, free & pulse_ends(batch), main=False
        )
        yield after_pulse.under(reading, "pulse")


@in_flight("dynamics.speed-steady")
def speed_steady(batch: EpisodeBatch) -> Iterator[Finding]:
    pulsing = (batch.pulse[0] <= 2 * batch.hold_steps) | batch.was_given("resume")
    free = batch.stepped & ~pulsing & ~batch.parked
    was, commanded = batch.before(batch.speed), batch.received > 0
    yield batch.expect("its speed", batch.speed, was, free, STATE, main=commanded)


@in_sector("dynamics.exit-time")
def exit_time(batch: EpisodeBatch) -> Iterator[Finding]:
    recorded, rounding = batch.t_exit_actual, rounding_of(batch)
    yield batch.require(
        np.isnan(recorded),
        ~batch.exited & ~rounding.at_exit,
        lambda at: f"t_exit_actual is {recorded[at]:g} while it is still inside, expected NaN",
        main=False,
    )
    left = batch.exited & ~rounding.at_exit
    yield batch.expect(
        "t_exit_actual", recorded, batch.crossing_time, left, STATE, rounding.seconds
    )
