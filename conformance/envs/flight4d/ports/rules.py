"""The checks and the play that are about ports."""

from collections.abc import Iterator
from typing import Any

from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.findings import HELD, Checks, Finding, Violation, require, unless
from flightspec.conformance.core.session import RemoteEnv, Session, play
from flightspec.conformance.core.trace import Episode, Frame, Trace
from flightspec.conformance.envs.flight4d.plays.steering import is_legal, sample_config
from flightspec.conformance.envs.flight4d.ports import observed
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import (
    SPEED,
    UX,
    UY,
    FrameTable,
    X,
    Y,
    distance_to_edge,
    is_inside,
    readable_state,
)
from flightspec.reference.flight4d.actions import IDLE, action_for, split_action
from flightspec.reference.flight4d.constants import AIRSPACE, DT, SPD_DN_T, SPD_UP_T, VEL_MAX
from flightspec.spec import Tolerance

DRAWS = 400
OTHER_CONFIGURATIONS = 12
DRAWS_IN_EACH = 6
ENTRY_STEPS = 40
MOST_WAITS = 8
FROM_THE_OBSERVATION = Tolerance(absolute=0.05)
"""Seconds by which a lateness worked out from float32 features may be off."""

checks: Checks[Any] = Checks()


@play("scenario.*", "info.lockstep", weight=0.1)
def own_draws(session: Session) -> None:
    """Many of a hidden port's own scenarios, each with a step that shows what it really is."""
    if not getattr(session.adapter, "needs_own_draws", False):  # a handout has no such adapter
        return
    others = [(sample_config(session.rng), DRAWS_IN_EACH) for _ in range(OTHER_CONFIGURATIONS)]
    for config, draws in [({}, DRAWS), *others]:
        with session.script() as run:
            env = run.make(**config)
            waits = MOST_WAITS
            for seed in session.rng.sample(range(SEEDS), draws):
                env.reset(seed)
                if waits and _may_yet_enter(env):
                    env.step(*[IDLE] * ENTRY_STEPS)
                    waits -= 1
                else:
                    _pulse(env, session.rng.randrange(env.config["n_flights"]))


def _may_yet_enter(env: RemoteEnv) -> bool:
    """Whether some aircraft is outside the box, and none is flying away from it."""
    seen = _observed_state(env.frame, env.config["n_flights"])
    if seen is None or is_inside(seen).all():
        return False
    position = seen[:, [X, Y]]
    return bool(((position * seen[:, [UX, UY]] < 0) | (abs(position) < AIRSPACE)).all())


def _pulse(env: RemoteEnv, aircraft: int) -> None:
    """Give the aircraft a pulse, after which its `dt_exit` shows its distance to the exit."""
    pulses = [action_for(aircraft, clearance) for clearance in (SPD_DN_T, SPD_UP_T)]
    env.step(next((action for action in pulses if is_legal(env, action)), IDLE))


def _observed_state(frame: Frame, n_flights: int) -> Array | None:
    features = observed.features_of(frame, n_flights)
    return None if features is None else observed.state_from_observation(features)


@checks.trace("dynamics.known-state")
def known_state(trace: Trace) -> Iterator[Finding]:
    for episode in trace.episodes:
        start, known = episode.frames[0], episode.inference
        if known is None:
            shown = readable_state(start, episode.config["n_flights"])
            if episode.actions:  # the first resets come before any adapter
                yield require(shown, episode.frames[1].event, "it shows no state")
        elif known.obstacle:
            yield require(
                False, episode.frames[:2][-1 if episode.options else 0].event, known.obstacle
            )
        elif episode.actions and (known.followed or known.diverged_for):
            yield HELD


def _estimated(table: FrameTable) -> Iterator[tuple[Episode, Array]]:
    """Episodes of the candidate's own drawing, with the start that the observation shows."""
    for episode in table.episodes:
        if (known := episode.inference) and known.estimate is not None:
            yield episode, known.estimate


def comes_inside_later(table: FrameTable) -> Iterator[Finding]:
    """Find a start outside the box from later steps, as the observation clips it to the edge."""
    for episode, start in _estimated(table):
        if not is_inside(start).all() and not any(episode.actions):
            aircraft = int(is_inside(start).argmin())
            for frame in episode.frames[1:]:
                if (seen := _observed_state(frame, len(start))) is not None and is_inside(
                    seen
                ).all():
                    message = "it started outside the box, though every aircraft is inside now"
                    subject = f"aircraft {aircraft}"
                    yield Finding(1, Violation(frame.event, message, subject, focus=(aircraft,)))
                    break


def own_slots(table: FrameTable) -> Iterator[Finding]:
    """The first step's `dt_exit` shows whether a drawn start got its plan as a given one does."""
    for episode, start in _estimated(table):
        if not any(episode.actions[:1]) or not is_inside(start).all():
            continue
        frame, aircraft = episode.frames[1], split_action(episode.actions[0])[0]
        if (now := _observed_state(frame, len(start))) is None:
            continue
        to_fly = distance_to_edge(*start[aircraft, [X, Y, UX, UY]])
        planned, speed = start[aircraft, SPEED], now[aircraft, SPEED]
        if to_fly > 2 * VEL_MAX * DT and min(abs(start[aircraft, [UX, UY]])) > 0.01:
            late = observed.per_aircraft(frame, "dt_exit", len(start))[aircraft]
            due = float(to_fly / speed - to_fly / planned)
            what = "in a scenario of its own drawing, dt_exit"
            difference = first_difference(float(late), due, what, FROM_THE_OBSERVATION)
            yield unless(difference, frame.event, f"aircraft {aircraft}").uncounted()


OF_ESTIMATES = {
    "scenario.starts-inside": comes_inside_later,
    "info.lockstep": own_slots,
}
"""What stands in for these rules' checks where there is no state."""
