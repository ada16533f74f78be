"""Probes for every environment. They run in the worker, and import nothing from flightspec."""

import random
import warnings
import zlib
from typing import Any

import numpy as np


def global_generators(env: Any) -> dict[str, int]:
    """A fingerprint of each process-wide random generator."""
    legacy: Any = np.random.get_state()
    return {
        "random": zlib.crc32(repr(random.getstate()).encode()),
        "numpy.random": zlib.crc32(legacy[1].tobytes() + repr(legacy[2:]).encode()),
    }


def bases(env: Any) -> list[str]:
    return [f"{kind.__module__}.{kind.__name__}" for kind in type(env.innermost).__mro__]


def check_env(env: Any) -> None:
    from gymnasium.utils.env_checker import check_env as gymnasium_check_env

    step = env.innermost.step

    def step_with_plain_flags(action: Any) -> Any:
        """`check_env` tests `truncated is False`, which refuses a valid NumPy boolean."""
        observation, reward, terminated, truncated, info = step(action)
        return observation, reward, bool(terminated), bool(truncated), info

    env.innermost.step = step_with_plain_flags
    with warnings.catch_warnings(action="ignore"):
        gymnasium_check_env(env.innermost, skip_render_check=True)
