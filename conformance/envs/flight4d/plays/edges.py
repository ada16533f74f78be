"""Directed play at the edges: the rails, the exit, and endings that coincide."""

import numpy as np

from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.session import RemoteEnv, Session, play
from flightspec.conformance.envs.flight4d.plays.steering import aircraft_of, dodge, is_legal
from flightspec.conformance.envs.flight4d.table import SPEED, tracks
from flightspec.reference.flight4d.actions import IDLE, action_for
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    FL_DEC,
    FL_DEC2_T,
    FL_INC,
    FL_INC2_T,
    N_ALTS,
    N_CLEARANCES,
    RESUME,
    SPD_DN_T,
    SPD_UP_T,
    VEL_MAX,
    VEL_MIN,
)

QUIET = {"n_flights": 2, "n_range": (1, 1), "max_steps": 90, "max_clearances": 200}
LONGEST_CROSSING = 75
RESETS_TRIED = 60


@play("dynamics.*", "mask.*", "observation.*", "info.*", "reward.*")
def level_rails(session: Session) -> None:
    """Walk an aircraft to each rail and push on it, which takes it past a seventh clearance."""
    for hold_steps, max_steps in ((2, 60), (3, 12)):
        for one, two in ((FL_INC, FL_INC2_T), (FL_DEC, FL_DEC2_T)):
            with session.script() as run:
                env = run.make(**QUIET | {"hold_steps": hold_steps, "max_steps": max_steps})
                env.reset(session.rng.randrange(SEEDS))
                away, step, leap = (action_for(1, c) for c in (FL_INC + FL_DEC - one, one, two))
                if max_steps > 2 * N_ALTS:
                    env.step(*[away] * (N_ALTS - 1))
                env.step(*[step] * N_ALTS, leap, away, leap, away, leap, *[IDLE] * hold_steps)
                env.step(step, action_for(1, RESUME), action_for(1, RESUME))


def _find_crossing(
    env: RemoteEnv, session: Session, speed: float | None
) -> tuple[int, int, int] | None:
    """A seed and an aircraft at this speed, or at any between the rails, with its exit step."""
    for _ in range(RESETS_TRIED):
        env.reset(seed := session.rng.randrange(SEEDS))
        if (state := aircraft_of(env)) is None:
            return None
        ahead = tracks(state, LONGEST_CROSSING)
        outside = np.maximum(np.abs(ahead.real), np.abs(ahead.imag)) >= AIRSPACE
        for aircraft, exit_step in enumerate(outside.argmax(axis=0).tolist()):
            own = state[aircraft, SPEED]
            suits = VEL_MIN < own < VEL_MAX if speed is None else own == speed
            if suits and not outside[0].any() and exit_step > 2 * env.config["hold_steps"] + 2:
                return seed, aircraft, exit_step
    return None


@play(
    *("dynamics.*pulse*", "dynamics.exit-time", "mask.*pulse", "mask.*exit", "mask.dead-end"),
    *("mask.slot-*", "info.*exit*", "observation.dt-exit", "*.lockstep"),
    "api.reset-forgets",
    weight=5,
)
def around_the_exit(session: Session) -> None:
    """Pulses on the last legal step and after it, on and off the rails; then each clearance.

    Only a pulse that the floor cuts short can still be under way at the original's exit, but a
    candidate whose mask allows more is steered into an exit during either half.
    """
    for speed, hold_steps in ((VEL_MIN, 5), (VEL_MIN, 8), (VEL_MAX, 3), (None, 5), (None, 2)):
        with session.script() as run:
            env = run.make(**QUIET | {"hold_steps": hold_steps})
            if found := _find_crossing(env, session, speed):
                seed, aircraft, exit_step = found
                pulses = {VEL_MIN: [SPD_UP_T], VEL_MAX: [SPD_DN_T]}.get(speed or 0)
                for pulse in pulses or [SPD_UP_T, SPD_DN_T]:
                    _pulse_near_exit(env, seed, action_for(aircraft, pulse), exit_step)
                _clear_across_exit(env, session, seed, aircraft, exit_step)


def _pulse_near_exit(env: RemoteEnv, seed: int, pulse: int, exit_step: int) -> None:
    hold_steps = env.config["hold_steps"]
    whole = 2 * hold_steps + 1
    # At once and as often as it can; then on the last legal step and each half too late.
    for first_try in (1, exit_step - whole + 1, exit_step - whole + 2, exit_step - hold_steps + 1):
        env.reset(seed)
        env.step(*[IDLE] * (first_try - 1))
        env.step(*[pulse] * (exit_step - first_try + 2), IDLE)


def _clear_across_exit(
    env: RemoteEnv, session: Session, seed: int, aircraft: int, exit_step: int
) -> None:
    """Leave off plan or in a hold, and then take each clearance in turn."""
    env.reset(seed)
    env.step(*[IDLE] * (exit_step - 2))
    for pair in ((FL_INC, FL_DEC), (FL_INC2_T, FL_DEC2_T)):
        options = [action_for(aircraft, c) for c in pair if is_legal(env, action_for(aircraft, c))]
        env.step(*options[: session.rng.randint(0, 1)] or [IDLE])
    for clearance in session.rng.sample(range(N_CLEARANCES), N_CLEARANCES):
        env.step(action_for(aircraft, clearance))
        while env.running and not is_legal(env, action_for(aircraft, FL_INC)):
            if is_legal(env, action_for(aircraft, FL_DEC)):
                break
            env.step(IDLE)


@play(
    *("termination.*", "*.free-last-step", "reward.mid-air-charge", "reward.lockstep"),
    *("info.collided", "api.no-auto-reset"),
    weight=2,
)
def coinciding_endings(session: Session) -> None:
    """Find when the sector collides, then put the horizon and the budget's end on that step."""
    for _ in range(4):
        with session.script() as run:
            env, seed = run.make(), session.rng.randrange(SEEDS)
            env.reset(seed)
            env.step(*[IDLE] * env.config["max_steps"])
            crash, bystander = max(env.steps_taken, 1), env.config["n_flights"] - 1
            env.reset(seed)
            options = [action_for(bystander, c) for c in (FL_INC, FL_DEC)]
            clearance = next((a for a in options if is_legal(env, a)), IDLE)
            for config, last in (
                ({"max_steps": crash}, IDLE),
                ({"max_steps": max(crash - 1, 1)}, IDLE),
                ({"max_steps": crash + 1}, action_for(bystander, RESUME)),
                ({"max_clearances": 1}, clearance),
                ({"max_clearances": 1, "max_steps": max(crash - 1, 1)}, clearance),
            ):
                ending = run.make("ending", **config)
                ending.reset(seed)
                ending.step(*[IDLE] * (min(crash, ending.config["max_steps"]) - 1), last, IDLE)


@play("mask.masked-not-flown", "reward.masked-is-free", "mask.idle", "info.invalids", weight=2)
def masked_against_idle(session: Session) -> None:
    """Play once with idle steps, then again with masked actions in their place."""
    for config in ({}, {}, {"hold_steps": 2, "max_clearances": 14}, QUIET | {"max_steps": 60}):
        with session.script() as run:
            idling, seed = run.make("idling", **config), session.rng.randrange(SEEDS)
            idling.reset(seed)
            stand_ins = []
            while idling.running:
                tried = session.rng.randrange(1, idling.instance.n_actions)
                mask = idling.frame.mask
                masked = [] if mask is None else np.flatnonzero(~mask).tolist()
                action = dodge(idling) or (tried if idling.steps_taken % 3 == 0 else IDLE)
                action = action if is_legal(idling, action) else IDLE
                stand_ins.append(action or session.rng.choice(masked or [IDLE]))
                idling.step(action)
            masking = run.make("masking", **config)
            masking.reset(seed)
            masking.step(*stand_ins)
