"""The airspace: aircraft, their motion and their conflicts, with no controller."""

import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from statistics import fmean

import numpy as np

from flightspec.reference.flight4d import drawing
from flightspec.reference.flight4d.conflicts import Conflict, pairs_within, predict
from flightspec.reference.flight4d.constants import (
    AIRSPACE,
    ALT_MAX,
    ALT_MIN,
    ALT_MIN_SEP,
    FORMULA,
    FULL_TURN,
    HOTSPOT_SHARE,
    MAX_SHIFT,
    TICK,
    VEL_MAX,
    VEL_MIN,
)
from flightspec.reference.flight4d.flight import Flight, is_inside
from flightspec.reference.flight4d.traffic import draw_traffic
from flightspec.spec import InputError


class CollisionCourseSimulator:
    """`n` aircraft on course for one point, and `m` more crossing the same square sector."""

    def __init__(
        self,
        n: int,
        m: int,
        airspace_limit: float = AIRSPACE,
        init_flights: bool = True,
        rng: np.random.Generator | None = None,
    ) -> None:
        if n < 0 or m < 0 or not 0 < airspace_limit < np.inf:
            raise InputError(
                "n and m must be 0 or more, and airspace_limit a positive number. "
                f"Got n={n}, m={m}, airspace_limit={airspace_limit}."
            )
        self.n, self.m = n, m
        self.airspace_limit = airspace_limit
        self.hotspot_limit = HOTSPOT_SHARE * airspace_limit
        self.flights: list[Flight] = []
        if init_flights:
            self.flights = draw_traffic(n, m, airspace_limit, np.random.default_rng(rng))
            self.advance_into_airspace()

    def advance_clock(self) -> None:
        """Move every aircraft by one tick."""
        for flight in self.flights:
            flight.advance_clock(TICK)

    def advance_into_airspace(self, max_shift: int = MAX_SHIFT) -> None:
        """Tick until every aircraft is inside, giving up after `max_shift` ticks."""
        for _ in range(max_shift):
            if all(map(is_inside, self.flights, repeat(self.airspace_limit))):
                return
            self.advance_clock()

    def find_congestion(self, flights: Sequence[Flight]) -> tuple[list[list[float]], list[float]]:
        """For each aircraft too close to later ones, the centre and mean level of them all."""
        later = defaultdict(list)
        for i, j in pairs_within(flights, self.hotspot_limit, ALT_MIN_SEP):
            later[i].append(flights[j])
        groups = [[flights[i], *others] for i, others in later.items()]
        centres = [[fmean(f.x for f in group), fmean(f.y for f in group)] for group in groups]
        return centres, [fmean(f.altitude for f in group) for group in groups]

    def predict_conflicts(
        self, horizon: float, flights: Sequence[Flight] | None = None
    ) -> list[Conflict]:
        """The pairs that lose separation within `horizon` seconds if nothing changes."""
        return predict(self.flights if flights is None else flights, horizon, self.hotspot_limit)

    def animate(self, save_path: str | os.PathLike[str]) -> None:
        """Write an .mp4 or a .gif of the aircraft flying on. The simulator is left as it is."""
        drawing.animate(self, save_path)

    def norm_alt(self, altitude: float) -> float:
        share: float = FORMULA["norm_alt"](altitude)
        return share

    def denorm_alt(self, share: float) -> float:
        return ALT_MIN + share * (ALT_MAX - ALT_MIN)

    def norm_vel(self, velocity: float) -> float:
        share: float = FORMULA["norm_vel"](velocity)
        return share

    def denorm_vel(self, share: float) -> float:
        return VEL_MIN + share * (VEL_MAX - VEL_MIN)

    def norm_pos(self, position: float) -> float:
        return position / self.airspace_limit

    def denorm_pos(self, share: float) -> float:
        return share * self.airspace_limit

    def norm_heading(self, heading: float) -> float:
        return heading / FULL_TURN

    def denorm_heading(self, share: float) -> float:
        return share * FULL_TURN
