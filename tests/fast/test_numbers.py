"""The kernel's generator against NumPy's, and its `hypot` against Python's."""

import math

import numba
import numpy as np
import pytest

from flightspec.reference import Flight4DVectorEnv
from flightspec.reference.fast import formulas, pcg64
from flightspec.reference.fast.state import GENERATOR

SEEDS = [0, 1, 2**31, 2**32 - 1, 2**32, 2**64 - 1, 2**64, 2**96 + 5, 2**128 - 1, 2**128, 3**200]
# Those just past 2**31 reject about half of their draws.
BOUNDS = [1, 2, 3, 9, 10, 500, 2**31 - 1, 2**31 + 1, 3 * 2**30, 2**32 - 1, 2**32]


def test_seeding():
    env = Flight4DVectorEnv(len(SEEDS), n_flights=1, n_range=(1, 1))
    env.reset(seed=SEEDS, options={"scenario": [(0, 0, 290, 200, 0)]})  # which draws nothing
    for seed, rng in zip(SEEDS, env.np_random, strict=True):
        assert rng.bit_generator.state == np.random.PCG64(seed).state


@pytest.mark.slow
def test_draws_in_any_order():
    @numba.njit
    def draw(generators, high, low, bounds):
        rng = generators[0]
        pcg64.seed(rng, high, low)
        return [pcg64.below(rng, b) if b else pcg64.uniform(rng, -3.0, 7.0) for b in bounds]

    bounds = np.random.default_rng(0).choice([0, 0, 0, *BOUNDS], 2000)
    for seed in SEEDS[:-2]:
        rng = np.random.default_rng(seed)
        expected = [
            rng.uniform(-3, 7) if b == 0 else rng.choice(range(b)) if b < 11 else rng.integers(b)
            for b in bounds
        ]
        halves = map(np.uint64, divmod(seed, 2**64))
        assert draw(np.zeros(1, GENERATOR), *halves, bounds) == expected


def test_hypot_to_the_last_bit():
    hypot = numba.njit(lambda x, y: formulas.hypot(x, y))
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(20_000, 2)) * 10 ** rng.uniform(-9, 9, (20_000, 2))).tolist()
    points += [(0.0, 0.0), (0.0, -2.0), (600.0, 800.0), (1e-300, 1.0), (math.inf, 1.0)]
    assert [hypot(*point) for point in points] == [math.hypot(*point) for point in points]
    assert hypot(3e200, 4e200) == pytest.approx(5e200)
    assert hypot(3e-200, 4e-200) / 5e-200 == pytest.approx(1)
