"""Ways of choosing actions from the candidate's own state, whatever its scenario generator."""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from flightspec.conformance.core.session import RemoteEnv
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import LEVEL, SPEED, UX, UY, X, Y, readable_state
from flightspec.reference.flight4d.actions import IDLE, action_for
from flightspec.reference.flight4d.constants import (
    COLLISION_RADIUS,
    DALT,
    DT,
    FL_DEC,
    FL_INC,
    N_CLEARANCES,
)

DODGE_RADIUS = 3 * COLLISION_RADIUS
DODGE_STEPS = 3


def aircraft_of(env: RemoteEnv) -> Array | None:
    """The state, if it is fit to steer by."""
    frame = env.frame
    if readable_state(frame, env.config["n_flights"]) and np.isfinite(frame.state[:, :7]).all():
        state: Array = frame.state
        return state
    return None


def is_legal(env: RemoteEnv, action: int) -> bool:
    return env.frame.mask is None or bool(env.frame.mask[action])


def _will_meet(a: list[float], b: list[float]) -> bool:
    """Whether two rows of the state come near in the next steps, at whatever levels."""
    dx, vx = b[X] - a[X], (b[UX] * b[SPEED] - a[UX] * a[SPEED]) * DT
    dy, vy = b[Y] - a[Y], (b[UY] * b[SPEED] - a[UY] * a[SPEED]) * DT
    gaps = [math.hypot(dx + step * vx, dy + step * vy) for step in range(1, DODGE_STEPS + 1)]
    return min(gaps) < DODGE_RADIUS


def dodge(env: RemoteEnv, spare: tuple[int, ...] = ()) -> int:
    """A level change that averts a mid-air in the next steps, or idle. `spare` are left alone."""
    frame, at_risk = env.frame, set[int]()
    rows = frame.state.tolist() if readable_state(frame, env.config["n_flights"]) else []
    for (i, a), (j, b) in combinations(enumerate(rows), 2):
        if a[LEVEL] == b[LEVEL] and _will_meet(a, b):
            at_risk |= {i, j}
    if not at_risk or aircraft_of(env) is None:
        return IDLE
    for aircraft in sorted(at_risk.difference(spare)):
        own = rows[aircraft]
        taken = [other[LEVEL] for other in rows if _will_meet(own, other)]
        for clearance, change in ((FL_INC, DALT), (FL_DEC, -DALT)):
            action = action_for(aircraft, clearance)
            if own[LEVEL] + change not in taken and is_legal(env, action):
                return action
    return IDLE


def fly_plan(
    env: RemoteEnv, plan: Mapping[int, int], steps: int, spare: tuple[int, ...] = ()
) -> None:
    """Take the planned action on each step that has one, and keep the rest of the sector alive."""
    while env.running and env.steps_taken < steps:
        env.step(plan.get(env.steps_taken + 1) or dodge(env, spare))


@dataclass(frozen=True)
class Style:
    """How a random controller chooses its actions in one episode."""

    busyness: float
    masked_share: float
    careful: bool
    aircraft: list[int]
    clearances: list[int]

    @classmethod
    def draw(cls, rng: random.Random, n_flights: int) -> "Style":
        everyone, every_clearance = list(range(n_flights)), list(range(N_CLEARANCES))
        return cls(
            busyness=rng.choice([0.1, 0.3, 0.6, 0.6, 1.0]),
            masked_share=rng.choice([0, 0.1, 0.1, 0.5]),
            careful=rng.random() < 0.7,
            aircraft=rng.choice([everyone, everyone, rng.choices(everyone, k=2), everyone[-1:]]),
            clearances=every_clearance + rng.choices(every_clearance, k=2) * rng.choice([0, 4]),
        )

    def choose(self, env: RemoteEnv, rng: random.Random) -> int:
        if self.careful and (action := dodge(env)):
            return action
        if rng.random() < self.busyness:
            wants_legal = rng.random() >= self.masked_share
            for _ in range(N_CLEARANCES):
                action = action_for(rng.choice(self.aircraft), rng.choice(self.clearances))
                if is_legal(env, action) == wants_legal:
                    return action
        return IDLE


def play_at_random(env: RemoteEnv, rng: random.Random, steps: float = np.inf) -> None:
    style = Style.draw(rng, env.config["n_flights"])
    while env.running and env.steps_taken < steps:
        env.step(style.choose(env, rng))


def sample_config(rng: random.Random) -> dict[str, Any]:
    """Every argument varied, well within its limits."""
    n_flights = rng.choice([2, 3, 4, 5, 5, 6, 7, 8, 10])
    return {
        "n_flights": n_flights,
        "n_range": tuple(sorted(rng.choices(range(1, n_flights + 1), k=2))),
        "max_steps": rng.choice([rng.randint(2, 30), rng.randint(20, 70)]),
        "hold_steps": rng.choice([1, 2, 3, 4, 6, 7, rng.randint(8, 14)]),
        "w_safe": round(rng.choice([1, 10, 40]) * rng.uniform(0.1, 1), 2),
        "w_clearance": round(rng.uniform(0.01, 2), 3),
        "collision_rate": round(rng.uniform(0.1, 8), 2),
        "gamma": round(rng.uniform(0.5, 0.999), 3),
        "max_clearances": rng.choice([rng.randint(2, 12), rng.randint(10, 60), 200]),
        "seed": rng.choice([None, rng.randrange(1000)]),
    }
