"""A canary that tells "NumPy changed" apart from a wrong implementation or a forged record."""

import math
from functools import cache

import numpy as np

from flightspec.spec.records import CANARY


@cache
def numpy_streams_changed() -> bool:
    """Whether this NumPy draws other numbers from a seed than those the spec was pinned with."""
    rng = np.random.default_rng(CANARY["seed"])
    draws = [*(rng.integers(bound) for bound in CANARY["below"]), *rng.uniform(-1, 1, 2)]
    pairs = zip(draws, CANARY["draws"], strict=True)
    return not all(math.isclose(drawn, pinned, rel_tol=1e-12) for drawn, pinned in pairs)
