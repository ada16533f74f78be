"""Probes for any recorded environment. They may run in the worker, and import none of ours."""

from typing import Any

import numpy as np


def set_generator(env: Any, state: dict[str, Any]) -> None:
    rng = np.random.Generator(np.random.PCG64())
    rng.bit_generator.state = state
    getattr(env, "innermost", env).np_random = rng
