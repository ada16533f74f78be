"""Other names for the sector's state. Reading or writing one reads or writes the sector."""

from typing import Any, Generic, TypeVar

import numpy as np
from gymnasium.error import ResetNeeded

T = TypeVar("T")


class OfSector(Generic[T]):
    """An attribute of the environment that its sector holds, under `field` or the same name."""

    def __init__(self, field: str | None = None) -> None:
        self.field = field or ""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.field = name, self.field or name

    def __get__(self, env: Any, owner: type | None = None) -> T:
        value: T
        try:
            value = getattr(env.sector, self.field)
        except (AttributeError, ResetNeeded):
            if env is None or self.name not in vars(env):
                raise AttributeError(f"{self.name} exists only after the first reset()") from None
            value = vars(env)[self.name]
        return value

    def __set__(self, env: Any, value: T) -> None:
        try:
            old = getattr(env.sector, self.field)
        except ResetNeeded:  # a subclass's constructor may set a placeholder, such as sim = None
            vars(env)[self.name] = value
        else:
            new = np.asarray(value, old.dtype) if isinstance(old, np.ndarray) else value
            setattr(env.sector, self.field, new)


def _entry_of(array: str) -> Any:
    def read(strip: "Strip") -> Any:
        return getattr(strip.sector, array).item(strip.aircraft)

    def write(strip: "Strip", value: float) -> None:
        getattr(strip.sector, array)[strip.aircraft] = value

    return property(read, write)


class Strip:
    """One aircraft's entries in the sector's arrays."""

    __slots__ = ("aircraft", "sector")

    planned_level = _entry_of("alt0")
    planned_speed = _entry_of("v0")
    received = _entry_of("per_aircraft_clearances")
    pulse_direction = _entry_of("pulse_direction")

    def __init__(self, sector: Any, aircraft: int) -> None:
        self.sector, self.aircraft = sector, aircraft

    @property
    def distance_left(self) -> float:
        """Metres to the boundary; negative beyond it."""
        return float(self.sector.distances_left()[self.aircraft])

    @property
    def exited(self) -> bool:
        return not np.isnan(self.sector.t_exit_actual[self.aircraft])
