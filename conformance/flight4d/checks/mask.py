"""Which actions are legal, and that the others do nothing."""

from collections.abc import Iterator
from dataclasses import replace

from flightspec.conformance.checks.compare import show_apart
from flightspec.conformance.checks.findings import HELD, Finding, require
from flightspec.conformance.checks.trace import Frame, Trace
from flightspec.conformance.checks.twins import frame_difference, pairs_with_one_start
from flightspec.conformance.flight4d.checks.registry import (
    checks,
    in_flight,
    in_sector,
    within_rails,
)
from flightspec.conformance.flight4d.log import STATE, Log
from flightspec.conformance.flight4d.rows import FORMULA, Array
from flightspec.reference.flight4d.actions import IDLE, name_action
from flightspec.reference.flight4d.constants import (
    ALT_MAX,
    ALT_MIN,
    CLEARANCES,
    DALT,
    DT,
    DVEL,
    RESUME,
    VEL_MAX,
    VEL_MIN,
)

FEWEST_CHANGES = 2  # one late change may be a wrong counter; a start and an end are a stale mask
CLEAR_MARGIN = (
    1.0  # metres by which a case must be clear of a limit that readings place differently
)


def of_kind(*kinds: str) -> list[int]:
    return [index for index, clearance in enumerate(CLEARANCES) if clearance.kind in kinds]


def expect_legal(log: Log, clearance: int, legal: Array | bool, where: Array) -> Finding:
    actual = log.legal(clearance)

    def explain(at: tuple[int, int]) -> str:
        facts = [f"at level {log.level[at]:g} and speed {log.speed[at]:g}"]
        if log.busy[at]:
            facts = [f"with hold_left {log.hold_left[at]:g} and pulse_left {log.pulse_left[at]:g}"]
        elif log.exited[at]:
            facts.append("after its exit")
        elif CLEARANCES[clearance].kind == "pulse":
            facts.append(
                f"{log.distance_left[at]:.0f} m and {time_left(log)[at]:.2f} s from its slot"
            )
        elif clearance == RESUME:
            facts.append(f"with a plan of {log.planned_level[at]:g} and {log.planned_speed[at]:g}")
        verdict = (
            "is legal, but should be masked" if actual[at] else "is masked, but should be legal"
        )
        return f"{CLEARANCES[clearance].name} {verdict} {', '.join(facts)}"

    return log.require(actual == legal, where, explain)


def time_left(log: Log) -> Array:
    seconds: Array = log.slot - log.now
    return seconds


def _has_room(log: Log, clearance: int) -> Array:
    level = log.level + CLEARANCES[clearance].change * DALT
    room: Array = (level >= ALT_MIN) & (level <= ALT_MAX)
    return room


def _off_plan(log: Log) -> Array:
    off: Array = (log.level != log.planned_level) | (
        abs(log.speed - log.planned_speed) > STATE.absolute
    )
    return off


def _legal_exactly_when(log: Log, clearance: int, allowed: Array) -> Finding:
    """Inside the box. After the exit this asks only that what is not allowed stays masked."""
    return expect_legal(log, clearance, allowed, ~log.busy & (~log.exited | ~allowed))


@checks.episode("mask.idle")
def idle(log: Log) -> Iterator[Finding]:
    yield log.expect("action_masks()[0]", log.masks[:, IDLE], True)


def masked_against_idle(trace: Trace) -> Iterator[tuple[Frame, Frame]]:
    """Frames of twins, from the step on which one idled and the other took a masked action."""
    for first, second in pairs_with_one_start(trace):
        swapped = False
        steps = zip(second.frames, second.frames[1:], first.frames[1:], strict=False)
        for earlier, mine, twin in steps:
            if mine.action != twin.action:
                if twin.action != IDLE or earlier.mask is None or earlier.mask[mine.action]:
                    break
                swapped = True
            if swapped:
                yield mine, twin


@checks.trace("mask.masked-not-flown")
def masked_not_flown(trace: Trace) -> Iterator[Finding]:
    """Counters, the budget and the reward have rules of their own."""
    for mine, twin in masked_against_idle(trace):
        physics = [
            replace(frame, observation=None, reward=0, truncated=False) for frame in (mine, twin)
        ]
        if difference := frame_difference(physics[0], physics[1], ("dt_exit", "d_alt_exit")):
            now, idling = show_apart(difference.actual, difference.expected)
            message = f"{difference.field} is {now}, but {idling} if masked actions are left out"
            yield require(False, mine.event, f"after {name_action(mine.action or IDLE)}, {message}")
        else:
            yield HELD


@in_flight("mask.up-to-date")
def up_to_date(log: Log) -> Iterator[Finding]:
    """Name a stale mask as such: wrong now, and everywhere right for the step before."""
    clearance = of_kind("hold")[0]
    due = _has_room(log, clearance) & ~log.busy
    changed = (due != log.before(due)) & ~log.exited
    yield Finding(int(changed.sum()))
    lags = (log.legal(clearance) == log.before(due)) | log.exited
    if lags.all() and changed.sum() >= FEWEST_CHANGES:
        yield expect_legal(log, clearance, due, changed)


@in_sector("mask.busy")
def busy(log: Log) -> Iterator[Finding]:
    if log.busy.any():
        for clearance in range(len(CLEARANCES)):
            yield expect_legal(log, clearance, False, log.busy)


@in_sector("mask.level-rails")
def level_rails(log: Log) -> Iterator[Finding]:
    return (_legal_exactly_when(log, c, _has_room(log, c)) for c in of_kind("level"))


@in_sector("mask.two-level-headroom")
def two_level_headroom(log: Log) -> Iterator[Finding]:
    return (_legal_exactly_when(log, c, _has_room(log, c)) for c in of_kind("hold"))


@in_sector("mask.resume")
def resume(log: Log) -> Iterator[Finding]:
    yield _legal_exactly_when(log, RESUME, _off_plan(log))


@in_sector("mask.speed-rails")
def speed_rails(log: Log) -> Iterator[Finding]:
    for clearance in of_kind("pulse"):
        at_rail = log.speed >= VEL_MAX if CLEARANCES[clearance].change > 0 else log.speed <= VEL_MIN
        yield expect_legal(log, clearance, False, at_rail & ~log.busy)


@in_sector("mask.dead-end")
def dead_end(log: Log) -> Iterator[Finding]:
    """On any reading, a pulse misses the slot if the exit comes within its first step."""
    leaving = log.distance_left < (log.speed - DVEL) * DT - CLEAR_MARGIN
    hopeless = leaving & (time_left(log) > STATE.absolute) & (time_left(log) < DT)
    for clearance in of_kind("pulse"):
        yield expect_legal(log, clearance, False, hopeless & ~log.exited & ~log.busy)


def has_room_to_pulse(log: Log) -> Array:
    room: Array = within_rails(log.speed - DVEL) & within_rails(log.speed + DVEL) & ~log.busy
    return room


@in_sector("mask.slot-reachable")
def slot_reachable(log: Log) -> Iterator[Finding]:
    """Legal for certain: the slot can be met after any part of the pulse, at either speed."""
    longest = FORMULA["pulse_seconds"](log.hold_steps) + DT
    roomy = has_room_to_pulse(log) & ~log.exited & (time_left(log) > longest + DT)

    def reachable(speed: Array, seconds: Array | float) -> Array:
        distance, time = log.distance_left - speed * seconds, time_left(log) - seconds
        low, high = VEL_MIN * time + CLEAR_MARGIN, VEL_MAX * time - CLEAR_MARGIN
        within: Array = (low < distance) & (distance < high)
        return within

    roomy &= reachable(log.speed, 0) & reachable(log.speed, longest)
    for clearance in of_kind("pulse"):
        pulsed = log.speed + CLEARANCES[clearance].change * DVEL
        yield expect_legal(log, clearance, True, roomy & reachable(pulsed, longest))


@in_sector("mask.after-exit")
def after_exit(log: Log) -> Iterator[Finding]:
    gone = log.exited & ~log.busy
    if not gone.any():
        return
    allowed = {c: _has_room(log, c) for c in of_kind("level", "hold")} | {RESUME: _off_plan(log)}
    past_slot = has_room_to_pulse(log) & (time_left(log) < 0)
    for question, cases in (
        ("level", allowed),
        ("speed", dict.fromkeys(of_kind("pulse"), past_slot)),
    ):
        for clearance, where in cases.items():
            for legal, word in ((True, "stay legal"), (False, "are masked")):
                finding = expect_legal(log, clearance, legal, gone & where)
                yield finding.under(f"{question} clearances {word} after the exit", question)
