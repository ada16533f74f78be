"""Play one Flight4D episode on the reference, from chosen aircraft or from a seed."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from flightspec.reference.flight4d import CLEARANCE_NAMES, N_CLEARANCES, Flight4DEnv
from flightspec.spec import load
from tools.vectors.replay import Json, reset_frame, step_frame

SPEC = load("flight4d")
Policy = Callable[[list[int]], int]


def aircraft(
    x: float, y: float = 0, level: int = 4, speed: float = 340, heading: float = 0
) -> list:
    """One flight of a scenario. Here `level` counts from 0, the floor."""
    return [x, y, SPEC.constants["ALT_MIN"] + level * SPEC.constants["DALT"], speed, heading]


def read_actions(script: str) -> Iterator[int]:
    """Words such as `FL_INC`, `FL_INC:2` (for aircraft 2) and `idle*3`, as actions."""
    for word in script.split():
        order, _, times = word.partition("*")
        name, _, index = order.partition(":")
        first = 1 + N_CLEARANCES * int(index or 0)
        action = 0 if name == "idle" else first + CLEARANCE_NAMES.index(name)
        yield from repeat(action, int(times or 1))


def following(actions: Sequence[int] | Iterator[int]) -> Policy:
    """Take these actions, and then idle."""
    queue = chain(actions, repeat(0))
    return lambda mask: next(queue)


def at_random(seed: int) -> Policy:
    """Idle, take a legal action, or take any action at all."""
    rng = random.Random(seed)

    def choose(mask: list[int]) -> int:
        legal = [action for action, allowed in enumerate(mask) if allowed]
        options = [[0], legal, legal, range(len(mask))][int(rng.random() * 4)]
        return options[int(rng.random() * len(options))]

    return choose


def episode(head: Json, policy: Policy) -> Json:
    """Play to the end from `head`, which has the configuration and the scenario."""
    env = Flight4DEnv(**head["config"])
    frames = [reset_frame(env, options={"scenario": head["scenario"]})]
    while not (frames[-1].get("terminated") or frames[-1].get("truncated")):
        frames.append(step_frame(env, policy(frames[-1]["mask"])))
    return head | {"start": frames[0], "steps": frames[1:]}


def staged(name: str, description: str, flights: list, script: str = "", **config: Any) -> Json:
    """An episode of chosen aircraft. Unless told otherwise it ends a step after its script."""
    actions = list(read_actions(script))
    config = {"n_flights": len(flights), "n_range": [1, 1], "max_steps": len(actions) + 1} | config
    head = {"name": name, "description": description, "config": config}
    return episode(head | {"scenario": {"n": 1, "flights": flights}}, following(actions))


def seeded(name: str, description: str, seed: int, policy: Policy, **config: Any) -> Json:
    """An episode of the aircraft that the original draws for this seed."""
    env = Flight4DEnv(**config)
    _, info = env.reset(seed=seed)
    scenario = {"n": info["n"], "flights": [list(f.get_5_tuple()) for f in env.sim.flights]}
    head = {"name": name, "description": description, "config": config, "seed": seed}
    return episode(head | {"scenario": scenario}, policy)
