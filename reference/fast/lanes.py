"""Single lanes under the reference's names, for `call`, `get_attr` and `set_attr`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from flightspec.reference.fast.batch import SETTINGS, LaneBatch
from flightspec.reference.fast.state import Array
from flightspec.reference.flight4d import CollisionCourseSimulator, Conflict, Flight, Flight4DEnv
from flightspec.reference.flight4d.constants import SPEC
from flightspec.spec import InputError
from flightspec.spec.support.words import did_you_mean

WRITABLE = tuple(name for name in SETTINGS if name in SPEC.parameters)
COUNTERS = {name: name for name in ("n", "m", "step_idx", "collided")} | {
    "n_clearances": "clearances",
    "n_invalids": "invalids",
}
ARRAYS = {"t_target": float, "t_exit_actual": float, "hold_left": int, "pulse_left": int}
SHARED = (
    *("n_flights", "n_actions", "mask_offset", "action_space", "observation_space"),
    *("metadata", "render_mode", "spec", *SPEC.constants),
)


class LaneView:
    """One lane of a batch, read as a `Flight4DEnv` is. What it gives are copies."""

    def __init__(self, batch: LaneBatch, index: int) -> None:
        self._batch, self._index = batch, index

    def __getattr__(self, name: str) -> Any:
        if name in SHARED:
            return getattr(self._batch.single, name)
        if name in SETTINGS:
            return self._batch.lanes[name][self._index].item()
        if name not in (*COUNTERS, *ARRAYS, "sim"):
            hint = did_you_mean(name, [*SHARED, *SETTINGS, *COUNTERS, *ARRAYS, *dir(self)])
            raise AttributeError(f"A lane of the fast engine has no attribute {name!r}.{hint}")
        if not self._batch.started:
            raise AttributeError(f"{name} exists only after the first reset()")
        if name in COUNTERS:
            return self._batch.lanes[COUNTERS[name]][self._index].item()
        if name in ARRAYS:
            return self._batch.fleets[name][self._index].astype(ARRAYS[name])
        return self._simulator()

    @property
    def np_random_seed(self) -> int | None:
        return self._batch.seed_of(self._index)

    @property
    def np_random(self) -> np.random.Generator:
        bits, rng = np.random.PCG64(self.np_random_seed), self._batch.generators[self._index, 0]
        state = bits.state
        state["state"]["state"] = int(rng["high"]) << 64 | int(rng["low"])
        state["has_uint32"], state["uinteger"] = int(rng["has_spare"]), int(rng["spare"])
        bits.state = state
        return np.random.Generator(bits)

    def action_masks(self) -> Array:
        self._batch.require_reset()
        return np.array(self._batch.masks[self._index])

    def set_n_range(self, lo: int, hi: int) -> None:
        self._batch.set_n_range(lo, hi, self._index)

    def collision_charge(self) -> float:
        return self._stand_in().collision_charge()

    def conflicts(self) -> list[Conflict]:
        return self._stand_in().conflicts()

    def render(self) -> Any:
        return self._stand_in().render() if self.render_mode else None

    def _stand_in(self) -> Flight4DEnv:
        """A reference environment with this lane's settings, aircraft and clock."""
        self._batch.require_reset()
        settings = {name: getattr(self, name) for name in WRITABLE}
        env = Flight4DEnv(self.n_flights, (1, 1), **settings, render_mode=self.render_mode)
        env.reset(seed=0)
        env.sim.flights, env.step_idx, env.collided = self.sim.flights, self.step_idx, self.collided
        return env

    def _simulator(self) -> CollisionCourseSimulator:
        sim = CollisionCourseSimulator(self.n, self.m, init_flights=False)
        rows = self._batch.fleets[self._index][["heading", "speed", "level", "x", "y"]].tolist()
        sim.flights = [Flight(*row) for row in rows]
        return sim


def read_lanes(batch: LaneBatch, indices: Iterable[int], name: str) -> list[Any]:
    """An attribute or a method of each of these lanes."""
    return [getattr(LaneView(batch, index), name) for index in indices]


def write_lanes(batch: LaneBatch, name: str, values: Mapping[int, Any]) -> None:
    """Change one constructor argument in these lanes, from their next step on."""
    if name not in WRITABLE:
        raise InputError(
            f"set_attr changes {', '.join(WRITABLE)}, and set_n_range the range of n. "
            f"It cannot change {name!r}."
        )
    batch.lanes[name][list(values)] = [SPEC.parameters[name].accept(v) for v in values.values()]
