"""Reach into a candidate's environment: its wrappers, its mask and its generators."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np


def layers_of(env: Any) -> Iterator[Any]:
    """An environment's wrappers from the outermost, and then the environment itself."""
    while env is not getattr(env, "unwrapped", env):
        yield env
        env = getattr(env, "env", None)
    yield env


def find_time_limit(env: Any) -> int | None:
    """The steps after which a `TimeLimit` wrapper truncates, if there is one."""
    limits = (layer for layer in layers_of(env) if type(layer).__name__ == "TimeLimit")
    return next((int(layer._max_episode_steps) for layer in limits), None)


def find_mask(observation: Any, info: Any) -> Any:
    """The action mask in an info or, as RLlib and PettingZoo have it, in an observation."""
    for holder in (info, observation):
        if hasattr(holder, "keys") and "action_mask" in holder:
            return holder["action_mask"]
    return None


def seed_own_generators(env: Any, seed: int) -> None:
    """Do what a `reset` that ignores its seed has left out."""
    env.np_random = np.random.default_rng(seed)
    for name, value in list(vars(env).items()):
        if isinstance(value, np.random.Generator) and value is not env.np_random:
            setattr(env, name, np.random.default_rng(seed))
        elif isinstance(value, random.Random | np.random.RandomState):
            value.seed(seed % 2**32)


def seed_global_generators(env: Any, seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)


AIDS = {"own-generators": seed_own_generators, "global-generators": seed_global_generators}
