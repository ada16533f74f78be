"""Plays that call what lies beyond `reset` and `step`."""

import random
from itertools import product

from flightspec.conformance.core.session import RemoteEnv, Session, play
from flightspec.conformance.envs.flight4d.checks.surface import ATTRIBUTES, PHYSICAL, SURFACE
from flightspec.conformance.envs.flight4d.plays.steering import (
    LEVEL,
    SPEED,
    aircraft_of,
    play_at_random,
    sample_config,
)
from flightspec.conformance.rules.plays import SEEDS
from flightspec.reference.flight4d.actions import IDLE, action_for
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    ALTITUDES,
    D_SEP,
    DALT,
    DT,
    DVEL,
    FL_DEC,
    FL_INC,
    FULL_TURN,
    SPD_DN_T,
    SPD_UP_T,
    SPEEDS,
    VEL_MAX,
    VEL_MIN,
)

RESETS_TRIED = 20
_ASSIGNED = {
    **{"w_safe": 5.0, "w_clearance": 0.5, "collision_rate": 1.5},
    **{"max_steps": 9, "hold_steps": 2, "max_clearances": 2},
}
FAR_HORIZON = 1000  # past any crossing, in seconds or in steps


@play("scenario.*", "api.reset-forgets", "surface.original-attributes", weight=2)
def change_range(session: Session) -> None:
    """Ranges set in the middle of an episode, refused ones among them."""
    for config in ({}, {"n_flights": 7, "n_range": (3, 3)}):
        with session.script() as run:
            env = run.make(**config)
            most = env.config["n_flights"]
            env.reset(seed := session.rng.randrange(SEEDS))
            # Each refusal follows a range of one value, so that any trace of it shows in `n`.
            refused = [(3, 2), (2, most + 1), (0, 2)]
            for lo, hi in (
                (1, 1),
                refused[0],
                (most, most),
                refused[1],
                (2, 3),
                (1, most),
                refused[2],
            ):
                env.call("set_n_range", lo, hi)
                play_at_random(env, session.rng, steps=session.rng.choice([0, 2]))
                for start in (seed, None, session.rng.randrange(SEEDS), seed) * (lo > 0):
                    env.reset(start)
    with session.script() as run:
        env = run.make()
        env.call("set_n_range", 1, 2)
        for seed in session.rng.sample(range(SEEDS), 32):
            if "n" not in env.reset(seed).info:
                env.step(IDLE)


@play("scenario.reset-seed-decides", "scenario.constructor-seed", weight=0.3)
def seed_the_constructor(session: Session) -> None:
    with session.script() as run:
        seed = session.rng.randrange(SEEDS)
        for own_seed, reset_seed in ((None, seed), (0, seed), (7, seed), (7, None), (7, None)):
            run.make(seed=own_seed).reset(reset_seed)


@play("surface.*", "reward.collision-charge-method", weight=2)
def read_the_surface(session: Session) -> None:
    for config in ({}, {}, sample_config(session.rng), sample_config(session.rng)):
        with session.script() as run:
            env = run.make(**config)
            env.reset(session.rng.randrange(SEEDS))
            env.get("own_names")
            env.get("constants", PHYSICAL)
            env.get("module_constants", SURFACE["module"])
            env.get("signatures")
            for steps in (0, 3, 8, 15, env.config["max_steps"]):
                play_at_random(env, session.rng, steps)
                env.get("attributes", ATTRIBUTES)
                env.get("conflicts", FAR_HORIZON, SURFACE["conflict"])
                env.call("collision_charge")


@play("surface.assigned-settings", "surface.refused-action", "surface.own-range")
def meddle_with_settings(session: Session) -> None:
    """Play one episode as built, and again after an assignment or a refused action."""
    seed, pulses = session.rng.randrange(SEEDS), (SPD_UP_T, SPD_DN_T)
    actions = [IDLE, *(action_for(k % 2, c) for k, c in enumerate((*pulses, *pulses[::-1])))]
    actions += [action_for(4, FL_INC), action_for(4, FL_DEC), *[IDLE] * 20]
    for name, value in _ASSIGNED.items():
        with session.script() as run:
            for config, assigned in (({name: value}, {}), ({}, {name: value})):
                env = run.make(**config)
                env.reset(seed)
                env.get("play_on", assigned, actions, None)
    with session.script() as run:
        for refuses in (False, True):
            env = run.make()
            env.reset(seed)
            env.get("play_on", {}, actions, env.instance.n_actions if refuses else None)
        env.get("change_range_list", [1, 1], [4, 4])


@play("surface.simulator", "surface.flight", "surface.scalings", "surface.original-*")
def use_the_simulator(session: Session) -> None:
    rng = session.rng
    # The page gives no unit for a change: it may count levels and increments, or not.
    drives = [
        ("drive_flight", [{"advance_clock": DT, "change_altitude": up, "change_velocity": faster}])
        for up, faster in product((DALT, 1), (DVEL, 1))
    ]
    for probe, arguments in (("drive_simulator", []), *drives):
        with session.script() as run:
            env = run.make()
            for _ in range(RESETS_TRIED):
                env.reset(rng.randrange(SEEDS))
                if _has_headroom(env):
                    env.get(probe, *arguments)
                    break
    with session.script() as run:
        env = run.make()
        env.reset(rng.randrange(SEEDS))
        env.get("scalings", {"alt": ALTITUDES, "vel": SPEEDS})


@play("surface.original-*")
def compare_the_simulator(session: Session) -> None:
    rng, fields = session.rng, ["i", "j", *SURFACE["conflict"]]
    with session.script() as run:
        env = run.make()
        env.reset(rng.randrange(SEEDS))
        env.get("scalings", {"pos": [-AIRSPACE, 0, 1234.5], "heading": [0, 77.7, 359]})
        for horizon in (0.5, 3, 20, 100):
            if session.model.precision == "float64":  # their margins are below float32's reach
                env.get("geometry", _FORMATIONS, horizon, fields)
            env.get("geometry", _FAR_APART, horizon, fields)
            for _ in range(6):
                env.get("geometry", _cluster(rng), horizon, fields)
        for n, m, limit in ((3, 2, AIRSPACE), (1, 0, AIRSPACE), (2, 1, AIRSPACE * 2), (4, 0, 6000)):
            env.get("new_simulator", n, m, limit, rng.randrange(SEEDS), 3 * limit)
        for limit in (AIRSPACE * 2, 6000) * 2:
            env.get("geometry", _cluster(rng), 20, fields, limit)
        for probe in ("simulator_edges", "simulator_details"):
            env.reset(rng.randrange(SEEDS))
            env.get(probe, 6000)


def _has_headroom(env: RemoteEnv) -> bool:
    """All are inside, and the first can climb and speed up without meeting a rail."""
    state = aircraft_of(env)
    if state is None or abs(state[:, :2]).max() >= AIRSPACE:
        return False
    return bool(state[0, LEVEL] < ALTITUDES[-1] and state[0, SPEED] <= SPEEDS[-2])


def _cluster(rng: random.Random) -> list[list[float]]:
    """Aircraft close enough that most pairs are in conflict, or only just not."""
    return [
        [
            rng.uniform(0, FULL_TURN),
            rng.choice(SPEEDS),
            rng.choice(ALTITUDES[:3]),
            *(rng.uniform(-1.5, 1.5) * D_SEP for _ in "xy"),
        ]
        for _ in range(6)
    ]


# Aircraft that keep their distance, which no seed gives; and ones that overtake them slowly.
_FORMATIONS = [
    [0.0, VEL_MIN, ALTITUDES[0], 0.0, 0.0],
    [0.0, VEL_MIN, ALTITUDES[1], 0.0, D_SEP - 0.01],
    [0.0, VEL_MIN, ALTITUDES[0], 0.0, -D_SEP - 0.0002],
    [0.0, VEL_MIN, ALTITUDES[0], D_SEP / 3, 0.0],
    [0.0, VEL_MIN + 0.5, ALTITUDES[0], -D_SEP - 1.25, 0.5],
    [0.0, VEL_MIN + DVEL, ALTITUDES[1], -2 * D_SEP, D_SEP - 0.5],
]
# Head on, from further apart than any two aircraft inside the box.
_FAR_APART = [
    [0.0, VEL_MAX, ALTITUDES[0], -2.0 * AIRSPACE, 0.0],
    [FULL_TURN / 2, VEL_MAX, ALTITUDES[0], 2.0 * AIRSPACE, D_SEP / 3],
]
