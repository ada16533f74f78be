"""NumPy's default generator, draw for draw: SeedSequence, PCG64 and Lemire's bounded integers.

Everything is `uint64`, since Numba makes a float of a signed and an unsigned integer.
"""

import numpy as np
from numpy import uint64

from flightspec.reference.fast.compiling import compiled
from flightspec.reference.fast.state import Array, Generator

Pool = tuple[uint64, uint64, uint64, uint64]

ZERO, ONE, HALF, LOW_HALF = uint64(0), uint64(1), uint64(32), uint64(0xFFFFFFFF)
LARGEST_BOUND = 2**32  # above it, NumPy takes 64 bits for a draw
MULTIPLIER_HIGH, MULTIPLIER_LOW = uint64(0x2360ED051FC65DA4), uint64(0x4385DF649FCCF645)
MIX_LEFT, MIX_RIGHT = uint64(0xCA01F9DD), uint64(0x4973F715)


def _keys(first: int, factor: int, count: int) -> Array:
    """The constants of SeedSequence's successive hashes, which do not depend on the seed."""
    return np.array([first * factor**k % 2**32 for k in range(count + 1)], uint64)


POOL_KEYS = _keys(0x43B0D7E5, 0x931E8875, 16)
STATE_KEYS = _keys(0x8B51F9DD, 0x58F38DED, 8)


@compiled
def seed(rng: Generator, high: uint64, low: uint64) -> None:
    """Make `rng` equal to `np.random.default_rng(high << 64 | low)`."""
    pool = _pool(high, low)
    increment_high, increment_low = _state_word(pool, 2), _state_word(pool, 3)
    rng.increment_high = increment_high << ONE | increment_low >> uint64(63)
    rng.increment_low = increment_low << ONE | ONE
    rng.high, rng.low = rng.increment_high, rng.increment_low
    _add(rng, _state_word(pool, 0), _state_word(pool, 1))
    _advance(rng)
    rng.spare = rng.has_spare = ZERO


@compiled
def uniform(rng: Generator, low: float, high: float) -> float:
    """The same draw as `rng.uniform(low, high)`."""
    return low + (high - low) * (float(_next_64(rng) >> uint64(11)) * 2.0**-53)


@compiled
def below(rng: Generator, bound: int) -> int:
    """The same draw as `rng.integers(bound)`, which is also the index that `rng.choice` picks."""
    if bound == 1:
        return 0
    product = _next_32(rng) * uint64(bound)
    if product & LOW_HALF < uint64(bound):
        while product & LOW_HALF < uint64(LARGEST_BOUND % bound):
            product = _next_32(rng) * uint64(bound)
    return int(np.int64(product >> HALF))


@compiled
def _pool(high: uint64, low: uint64) -> Pool:
    """Hash the seed's four 32-bit words, then mix each in turn into the other three."""
    a, b = _hash(low & LOW_HALF, POOL_KEYS, 0), _hash(low >> HALF, POOL_KEYS, 1)
    c, d = _hash(high & LOW_HALF, POOL_KEYS, 2), _hash(high >> HALF, POOL_KEYS, 3)
    b, c, d = _mix(b, a, 4), _mix(c, a, 5), _mix(d, a, 6)
    a, c, d = _mix(a, b, 7), _mix(c, b, 8), _mix(d, b, 9)
    a, b, d = _mix(a, c, 10), _mix(b, c, 11), _mix(d, c, 12)
    a, b, c = _mix(a, d, 13), _mix(b, d, 14), _mix(c, d, 15)
    return a, b, c, d


@compiled
def _state_word(pool: Pool, index: int) -> uint64:
    """One of the four numbers of `SeedSequence.generate_state(4, np.uint64)`."""
    low, high = 2 * index, 2 * index + 1
    return _hash(pool[low % 4], STATE_KEYS, low) | _hash(pool[high % 4], STATE_KEYS, high) << HALF


@compiled
def _hash(word: uint64, keys: Array, turn: int) -> uint64:
    word = (word ^ keys[turn]) * keys[turn + 1] & LOW_HALF
    return uint64(word ^ word >> uint64(16))


@compiled
def _mix(word: uint64, other: uint64, turn: int) -> uint64:
    word = MIX_LEFT * word - MIX_RIGHT * _hash(other, POOL_KEYS, turn) & LOW_HALF
    return uint64(word ^ word >> uint64(16))


@compiled
def _next_32(rng: Generator) -> uint64:
    """The low half of a new draw, and on the next call its high half."""
    if rng.has_spare:
        rng.has_spare = ZERO
        return uint64(rng.spare)
    draw = _next_64(rng)
    rng.spare, rng.has_spare = draw >> HALF, ONE
    return draw & LOW_HALF


@compiled
def _next_64(rng: Generator) -> uint64:
    """Fold the new state in two, and rotate it right by its top six bits."""
    _advance(rng)
    folded, turn = rng.high ^ rng.low, rng.high >> uint64(58)
    return uint64(folded >> turn | folded << (uint64(64) - turn & uint64(63)))


@compiled
def _advance(rng: Generator) -> None:
    """state = state * multiplier + increment, in 128 bits."""
    crossed = rng.high * MULTIPLIER_LOW + rng.low * MULTIPLIER_HIGH
    rng.high = crossed + _high_product(rng.low, MULTIPLIER_LOW)
    rng.low *= MULTIPLIER_LOW
    _add(rng, rng.increment_high, rng.increment_low)


@compiled
def _add(rng: Generator, high: uint64, low: uint64) -> None:
    rng.low += low
    rng.high += high + uint64(rng.low < low)


@compiled
def _high_product(a: uint64, b: uint64) -> uint64:
    """The top 64 bits of `a * b`."""
    a_high, a_low, b_high, b_low = a >> HALF, a & LOW_HALF, b >> HALF, b & LOW_HALF
    first = a_high * b_low + (a_low * b_low >> HALF)
    second = a_low * b_high + (first & LOW_HALF)
    return a_high * b_high + (first >> HALF) + (second >> HALF)
