"""Read what callers pass for a batch: actions, seeds and a reset mask."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from flightspec.reference.fast.state import IDLE, Array
from flightspec.spec import InputError


def read_actions(actions: Any, n_actions: int, ignored: Array) -> Array:
    """A new array of one action a lane. The lanes marked in `ignored` may hold any number."""
    given = _as_array(actions)
    if given.shape not in (ignored.shape, (*ignored.shape, 1)) or given.dtype.kind not in "iuf":
        raise InputError(
            f"step takes one whole number for each of the {len(ignored)} lanes, not "
            f"{actions!r:.60} (shape {given.shape}, dtype {given.dtype})."
        )
    given = np.where(ignored, IDLE, given.reshape(-1))
    valid = (given >= 0) & (given < n_actions)
    if given.dtype.kind == "f":
        valid &= given == np.floor(given)
    if not valid.all():
        lane = int(valid.argmin())
        raise InputError(
            f"An action is one whole number from 0 to {n_actions - 1}, but lane {lane} has "
            f"{given[lane]}."
        )
    return given.astype(np.int64, copy=False)


def read_seeds(seed: Any, num_envs: int) -> Sequence[int | None]:
    """One seed a lane. A single seed `s` stands for `s`, `s + 1` and so on."""
    if seed is None:
        return [None] * num_envs
    seed = seed.tolist() if isinstance(seed, np.ndarray) else seed
    if not isinstance(seed, list | tuple | range):
        first = _read_seed(seed)
        return range(first, first + num_envs)
    if len(seed) != num_envs:
        raise InputError(
            f"A list of seeds needs one for each of the {num_envs} lanes, not {len(seed)}."
        )
    return [None if one is None else _read_seed(one) for one in seed]


def read_reset_mask(mask: Any, num_envs: int) -> Array:
    """Which lanes to reset."""
    given = _as_array(mask)
    if given.shape != (num_envs,) or given.dtype != np.bool_:
        raise InputError(
            f"reset_mask must hold True or False for each of the {num_envs} lanes, not "
            f"{mask!r:.60} (shape {given.shape}, dtype {given.dtype})."
        )
    if not given.any():
        raise InputError("reset_mask must be True for at least one lane.")
    return given


def _read_seed(seed: Any) -> int:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"A seed is a whole number, 0 or more, not {seed!r:.60}.")
    return int(seed)


def _as_array(values: Any) -> Array:
    try:
        return np.asarray(values)
    except ValueError:  # rows of several lengths
        return np.fromiter(values, object)
