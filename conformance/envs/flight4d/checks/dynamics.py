"""How aircraft move, and what each clearance does to them."""

from collections.abc import Iterator

import numpy as np

from flightspec.conformance.core.findings import Finding
from flightspec.conformance.envs.flight4d.batch import DIRECTION, STATE, EpisodeBatch
from flightspec.conformance.envs.flight4d.checks.registry import in_flight, in_sector, within_rails
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.reference.flight4d.constants import DALT, DT, DVEL, VEL_MAX, VEL_MIN


@in_sector("dynamics.straight-track")
def straight_track(batch: EpisodeBatch) -> Iterator[Finding]:
    yield batch.expect("its direction's length", np.hypot(batch.ux, batch.uy), 1.0, True, DIRECTION)
    yield batch.expect(
        "its direction's x", batch.ux, batch.at_reset(batch.ux), batch.stepped, DIRECTION
    )
    yield batch.expect(
        "its direction's y", batch.uy, batch.at_reset(batch.uy), batch.stepped, DIRECTION
    )


@in_flight("dynamics.motion")
def motion(batch: EpisodeBatch) -> Iterator[Finding]:
    moving = batch.stepped & ~batch.parked
    drift = (batch.x - batch.before(batch.x)) * batch.uy - (
        batch.y - batch.before(batch.y)
    ) * batch.ux
    yield batch.expect("its drift off its heading", drift, 0.0, moving, STATE)

    unpulsed = moving & ~batch.was_given("pulse")  # a speed set and reset in one step is never seen
    for reading, speed, where in (
        ("counters tick, then aircraft move", batch.speed, moving),
        ("aircraft move, then counters tick", batch.before(batch.speed), unpulsed),
    ):
        flown = batch.expect("the distance it flew", batch.along_track, speed * DT, where, STATE)
        yield flown.under(reading, "order")

    gone = batch.before(batch.exited)
    for reading, parked in (("they fly on after the exit", False), ("they stop there", True)):
        yield batch.expect("whether it stands still", batch.parked, parked, gone).under(
            reading, "exit"
        )


def hold_ends(batch: EpisodeBatch) -> Array:
    """A hold of one step may end in the very step that issues it."""
    ends: Array = ((batch.before(batch.hold_left) > 0) | batch.was_given("hold")) & (
        batch.hold_left == 0
    )
    return ends


def pulse_ends(batch: EpisodeBatch) -> Array:
    ends: Array = (batch.before(batch.pulse_left) > 0) & (batch.pulse_left == 0)
    return ends


@in_flight("dynamics.level-change")
def level_change(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("level") & ~batch.parked
    yield batch.expect(
        "its level", batch.level, batch.before(batch.level) + batch.change * DALT, told
    )


@in_flight("dynamics.two-level-step")
def two_level_step(batch: EpisodeBatch) -> Iterator[Finding]:
    told = (
        batch.was_given("hold") & ~batch.parked & ((batch.hold_left > 0) | (batch.hold_steps > 1))
    )
    yield batch.expect(
        "its level", batch.level, batch.before(batch.level) + batch.change * DALT, told
    )


def _counts_down(batch: EpisodeBatch, name: str, counter: Array, kind: str) -> Finding:
    """A counter starts at 0, and but for its own clearance only ever drops by one."""
    expected = np.where(batch.stepped, np.maximum(batch.before(counter) - 1, 0), 0)
    return batch.expect(name, counter, expected, ~batch.was_given(kind) & ~batch.parked)


@in_flight("dynamics.hold-length")
def hold_length(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("hold") & ~batch.parked
    for reading, left in (("a hold is seen for hold_steps", 0), ("for one step fewer", 1)):
        just_issued = batch.expect("hold_left", batch.hold_left, batch.hold_steps - left, told)
        yield just_issued.under(reading, "length")
    yield _counts_down(batch, "hold_left", batch.hold_left, "hold")


@in_flight("dynamics.hold-returns")
def hold_returns(batch: EpisodeBatch) -> Iterator[Finding]:
    yield batch.expect(
        "its level", batch.level, batch.planned_level, hold_ends(batch) & ~batch.parked
    )


@in_flight("dynamics.resume")
def resume(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("resume") & ~batch.parked
    yield batch.expect("its level", batch.level, batch.planned_level, told)
    yield batch.expect("its speed", batch.speed, batch.planned_speed, told, STATE)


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
    ended &= _pulsed_from_plan(batch)
    delay = batch.so_far(batch.planned_speed - batch.flown) * DT / batch.planned_speed
    gained = delay - batch.latest(batch.was_given("pulse"), batch.before(delay))
    yield batch.expect("its delay in seconds", gained, 0.0, ended & ~batch.parked, STATE)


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
        yield batch.expect(f"its speed {half}", batch.flown, speed, where, STATE)


@in_flight("dynamics.pulse-at-rail")
def pulse_at_rail(batch: EpisodeBatch) -> Iterator[Finding]:
    """The page cannot be obeyed in full here, so a pulse may cross the rail or stop at it."""
    second, what = pulse_halves(batch)[1], "its speed in the second half"
    for name, rail, beyond in (
        ("floor", VEL_MIN, second < VEL_MIN),
        ("top", VEL_MAX, second > VEL_MAX),
    ):
        where = in_second_half(batch) & beyond & _pulsed_from_plan(batch)
        for reading, speed in (("a pulse stops at the rail", rail), ("it crosses it", second)):
            yield batch.expect(what, batch.flown, speed, where, STATE).under(reading, name)


@in_flight("dynamics.level-steady")
def level_steady(batch: EpisodeBatch) -> Iterator[Finding]:
    told = batch.was_given("level") | batch.was_given("hold") | batch.was_given("resume")
    free, was = batch.stepped & ~told & ~hold_ends(batch) & ~batch.parked, batch.before(batch.level)
    yield batch.expect("its level", batch.level, was, free & ~pulse_ends(batch))
    for reading, level in (
        ("a pulse leaves the level alone", was),
        ("it resets it", batch.planned_level),
    ):
        after_pulse = batch.expect(
            "as its pulse ends, its level", batch.level, level, free & pulse_ends(batch)
        )
        yield after_pulse.under(reading, "pulse")


@in_flight("dynamics.speed-steady")
def speed_steady(batch: EpisodeBatch) -> Iterator[Finding]:
    pulsing = (batch.pulse[0] <= 2 * batch.hold_steps) | batch.was_given("resume")
    free = batch.stepped & ~pulsing & ~batch.parked
    yield batch.expect("its speed", batch.speed, batch.before(batch.speed), free, STATE)


@in_sector("dynamics.exit-time")
def exit_time(batch: EpisodeBatch) -> Iterator[Finding]:
    recorded = batch.t_exit_actual
    yield batch.require(
        np.isnan(recorded),
        ~batch.exited,
        lambda at: f"t_exit_actual is {recorded[at]:g} while it is still inside, expected NaN",
    )
    yield batch.expect("t_exit_actual", recorded, batch.crossing_time, batch.exited, STATE)
