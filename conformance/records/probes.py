"""These run beside a candidate or a user's policy, and import nothing from flightspec."""

import inspect
import random
from typing import Any

import numpy as np


def set_generator(env: Any, state: dict[str, Any]) -> None:
    rng = np.random.Generator(np.random.PCG64())
    rng.bit_generator.state = state
    getattr(env, "innermost", env).np_random = rng


def begin_episode(policy: Any, seed: int) -> bool:
    """Make even a careless random policy repeatable, and say whether it wants the mask."""
    random.seed(seed)
    np.random.seed(seed)
    if hasattr(policy, "reset"):
        policy.reset()
    return "action_masks" in inspect.signature(policy.predict).parameters


def predict(policy: Any, observation: Any, extras: dict[str, Any]) -> Any:
    return policy.predict(observation, deterministic=True, **extras)
