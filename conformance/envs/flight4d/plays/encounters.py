"""Directed encounters: look over many of the candidate's scenarios, and steer the rare ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.session import Session, play
from flightspec.conformance.envs.flight4d.pairs import pair_indices
from flightspec.conformance.envs.flight4d.plays.steering import aircraft_of, fly_plan
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import LEVEL, SPEED, UX, UY, tracks
from flightspec.reference.flight4d.actions import IDLE, action_for
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    ALT_MAX,
    COLLISION_RADIUS,
    D_SEP,
    DALT,
    DEFAULT,
    DT,
    DVEL,
    FL_DEC,
    FL_INC,
    SPD_DN_T,
    SPD_UP_T,
    VEL_MAX,
    VEL_MIN,
)

SURVEYS: tuple[tuple[dict[str, Any], int], ...] = (
    ({}, 200),
    ({"n_flights": 8, "n_range": (1, 6)}, 80),
)
STEPS = DEFAULT["max_steps"]
CLOSEST_CALL = 1e-3  # metres; nearer to a limit than this, rounding could decide
CLOSEST_CALL_IN_FLOAT32 = 0.2
CALLS_PER_SIDE = 3
# n_flights, n, the seed, the first actions, and the steps in all.
_RARE_MEETINGS: tuple[tuple[int, int, int, list[int], int], ...] = (
    (10, 1, 82, [action_for(5, FL_INC)] * 3, 29),  # a mid-air outside, with others still inside
    (2, 1, 2102, [action_for(1, FL_INC)] * 4, 36),  # a mid-air once every aircraft has left
    (2, 1, 12688, [action_for(1, FL_DEC)] * 3, 47),  # lost separation, long after that
    (24, 24, 63, [], 8),  # all 276 pairs congested at once
)


@dataclass(frozen=True)
class Scenario:
    config: dict[str, Any]
    seed: int
    state: Array
    apart: Array
    """From each pair's first aircraft to its second, as x + iy, on each step if left alone."""
    outside: Array
    """How many of each pair are outside the box on each step."""

    def pair(self, index: int) -> tuple[int, int]:
        first, second = pair_indices(len(self.state))
        return int(first[index]), int(second[index])


@play(
    *("scenario.n-*", "scenario.seed-for-seed", "scenario.starts-inside", "scenario.converging"),
    *("scenario.levels", "scenario.speeds", "termination.mid-air", "termination.lockstep"),
    *("info.congestion-events", "info.lockstep", "mask.slot-tie", "mask.lockstep"),
    *("scenario.conflicts", "scenario.varies", "termination.can-collide"),
    weight=8,
)
def survey_and_steer(session: Session) -> None:
    scenarios = [s for config, count in SURVEYS for s in _survey(session, config, count)]
    for radius in (COLLISION_RADIUS, D_SEP):
        _graze(session, scenarios, radius)
    for wanted, gaps in _MEETINGS:
        for gap, meeting in zip(gaps, _meetings(scenarios, wanted), strict=False):
            _meet(session, *meeting, gap)


@play("termination.mid-air", "info.congestion-*", "*.lockstep")
def meet_rarely(session: Session) -> None:
    """Meetings that too few of the original's scenarios allow for a search to find them."""
    for n_flights, n, seed, opening, steps in _RARE_MEETINGS:
        with session.script() as run:
            env = run.make(n_flights=n_flights, n_range=(n, n))
            env.reset(seed)
            env.step(*opening, *[IDLE] * (steps - len(opening)))


def _survey(session: Session, config: dict[str, Any], count: int) -> list[Scenario]:
    """One long run of resets, which is also the sample for the draw of `n`."""
    scenarios = []
    with session.script() as run:
        env = run.make(**config)
        first, second = pair_indices(env.config["n_flights"])
        for seed in session.rng.sample(range(SEEDS), count):
            env.reset(seed)
            if (state := aircraft_of(env)) is not None:
                ahead = tracks(state, STEPS)
                gone = (np.maximum(np.abs(ahead.real), np.abs(ahead.imag)) >= AIRSPACE).astype(int)
                if not gone[0].any():
                    apart, outside = (
                        ahead[:, second] - ahead[:, first],
                        gone[:, first] + gone[:, second],
                    )
                    scenarios.append(Scenario(config, seed, state, apart, outside))
    return scenarios


def _graze(session: Session, scenarios: list[Scenario], radius: float) -> None:
    """Pulse a pair so that, at the end of a step, it is a hair inside the radius, or outside."""
    closest = CLOSEST_CALL_IN_FLOAT32 if session.model.precision == "float32" else CLOSEST_CALL
    options = [option for scenario in scenarios for option in _grazes(scenario, radius, closest)]
    for side in (-1, 1):
        on_this_side = [option for option in options if option[0] * side > 0]
        for _, scenario, pair, step, plan in sorted(on_this_side, key=lambda o: abs(o[0]))[
            :CALLS_PER_SIDE
        ]:
            with session.script() as run:
                env = run.make(**scenario.config)
                env.reset(scenario.seed)
                fly_plan(env, plan, step + 1, spare=pair)


_LEADS = np.arange(-DEFAULT["hold_steps"], DEFAULT["hold_steps"] + 1)
# One clearance a step, so two pulses cannot have started together.
_DISTINCT = (np.abs(_LEADS)[:, None] != np.abs(_LEADS)) | (_LEADS == 0)


def _grazes(
    scenario: Scenario, radius: float, closest: float
) -> Iterator[tuple[float, Scenario, tuple[int, int], int, dict[int, int]]]:
    """For the first pair on one level, the nearest miss of the radius from each side.

    A pulse issued `k` steps ago has put an aircraft `k` increments ahead of its plan, or behind.
    """
    state, (first, second) = scenario.state, pair_indices(len(scenario.state))
    roomy = (state[:, SPEED] > VEL_MIN) & (state[:, SPEED] < VEL_MAX)
    suits = (state[first, LEVEL] == state[second, LEVEL]) & roomy[first] & roomy[second]
    pair = int(suits.argmax()) if suits.any() else None
    meeting = 0 if pair is None else int(np.abs(scenario.apart[:, pair]).argmin())
    if pair is None or meeting <= len(_LEADS) // 2 + 2:
        return
    i, j = scenario.pair(pair)
    nudge = (state[:, UX] + 1j * state[:, UY]) * DVEL * DT
    steps = np.arange(meeting - 2, meeting + 1)
    apart = scenario.apart[steps, pair, None, None] + _LEADS * nudge[j] - _LEADS[:, None] * nudge[i]
    for side in (-1, 1):
        margin = (np.abs(apart) - radius) * side
        margin = np.where(_DISTINCT & (margin > closest), margin, np.inf)
        when, *leads = np.unravel_index(margin.argmin(), margin.shape)
        step = int(steps[when])
        plan = {
            step + 1 - abs(lead): action_for(aircraft, SPD_UP_T if lead > 0 else SPD_DN_T)
            for aircraft, lead in zip((i, j), _LEADS[leads].tolist(), strict=True)
            if lead
        }
        yield float(margin.min()) * side, scenario, (i, j), step, plan


def _different_levels(scenario: Scenario) -> Array:
    first, second = pair_indices(len(scenario.state))
    different: Array = scenario.state[first, LEVEL] != scenario.state[second, LEVEL]
    return different


# Which (step, pair) to look for, and the gaps in levels at which to fly such meetings.
_MEETINGS: tuple[tuple[Callable[[Scenario], Array], tuple[int, ...]], ...] = (
    (lambda s: (np.abs(s.apart) < COLLISION_RADIUS) & (s.outside > 0), (0, 0)),
    (lambda s: (np.abs(s.apart) < D_SEP) & (s.outside == 2), (0, 1)),
    (lambda s: (np.abs(s.apart) < D_SEP) & (s.outside == 1), (0, 1)),
    (lambda s: (np.abs(s.apart) < COLLISION_RADIUS) & _different_levels(s), (0, 0, 0, 1, 2)),
    (lambda s: np.abs(s.apart) < COLLISION_RADIUS, (1, 2)),
)


def _meetings(
    scenarios: list[Scenario], wanted: Callable[[Scenario], Array]
) -> Iterator[tuple[Scenario, tuple[int, int], int]]:
    for scenario in scenarios:
        for step, pair in np.argwhere(wanted(scenario)).tolist():
            i, j = scenario.pair(pair)
            if step > abs(scenario.state[i, LEVEL] - scenario.state[j, LEVEL]) / DALT + 3:
                yield scenario, (i, j), step
                break


def _meet(session: Session, scenario: Scenario, pair: tuple[int, int], step: int, gap: int) -> None:
    """Bring a pair to a gap in levels just as it meets, and no sooner than it must."""
    (i, j), level = pair, scenario.state[:, LEVEL]
    target = level[i] + gap * DALT * (1 if level[i] + gap * DALT <= ALT_MAX else -1)
    moves = round((target - level[j]) / DALT)
    plan = {step - k: action_for(j, FL_INC if moves > 0 else FL_DEC) for k in range(abs(moves))}
    with session.script() as run:
        env = run.make(**scenario.config)
        env.reset(scenario.seed)
        fly_plan(env, plan, step + 2, spare=pair)
