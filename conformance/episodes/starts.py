"""The three ways in which an episode starts: a seed, a generator's state, or a given scenario."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from flightspec.conformance.episodes.task import Json
from flightspec.spec import InputError
from flightspec.spec.records import LIMITS

KINDS = {"seed": "a seed", "generator": "a generator's state", "scenario": "a given scenario"}
_HEX = re.compile("[0-9a-f]{32}")


def kind_of(start: Json) -> str:
    if len(start) != 1 or not start.keys() <= KINDS.keys():
        raise InputError(f"start must have exactly one of {', '.join(KINDS)}")
    return next(iter(start))


def checked_seeds(seeds: Iterable[int]) -> Iterator[int]:
    if not isinstance(seeds, Iterable):
        raise InputError(f"seeds must list the seeds, as range(64) does, not be {seeds!r:.60}.")
    return map(checked_seed, seeds)


def checked_seed(seed: Any) -> int:
    bits = LIMITS["seed_bits"]
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= seed < 2**bits:
        raise InputError(f"A seed is a whole number from 0 to 2^{bits} - 1, not {seed!r:.60}.")
    return int(seed)


def describe_generator(rng: Any) -> Json | None:
    """A PCG64's state. Its two large numbers are text, which no JSON tool will round."""
    state = getattr(getattr(rng, "bit_generator", None), "state", {})
    if state.get("bit_generator") != "PCG64":
        return None
    spare = int(state["uinteger"]) if state["has_uint32"] else None
    return {name: f"{number:032x}" for name, number in state["state"].items()} | {"spare": spare}


def generator_state(described: Any) -> Json:
    """The state as NumPy takes it."""
    match described:
        case {"state": str(state), "inc": str(inc), "spare": spare, **rest} if not rest:
            spare_fits = spare is None or (type(spare) is int and 0 <= spare < 2**32)
            # Seeding always gives an odd increment. With an even one, a draw may never return.
            if _HEX.fullmatch(state) and _HEX.fullmatch(inc) and int(inc, 16) % 2 and spare_fits:
                return {
                    "bit_generator": "PCG64",
                    "state": {"state": int(state, 16), "inc": int(inc, 16)},
                    "has_uint32": int(spare is not None),
                    "uinteger": spare or 0,
                }
    raise InputError("start.generator is not a state that NumPy's PCG64 can have")


def seed_range(first: int, count: int) -> range:
    if not 1 <= count <= LIMITS["worlds"]:
        raise InputError(f"The number of worlds is from 1 to {LIMITS['worlds']:,}, not {count}.")
    return range(checked_seed(first), checked_seed(first + count - 1) + 1)
