"""A hand-written controller that keeps aircraft apart by stacking them on different levels."""

import numpy as np
from numpy.typing import NDArray

from flightspec.reference.flight4d.actions import IDLE, action_for
from flightspec.reference.flight4d.constants import (
    ALT_MIN_SEP,
    CLEARANCES,
    COLLISION_RADIUS,
    D_SEP,
    DALT,
    DEFAULT,
    DT,
    FL_DEC,
    FL_INC,
    N_ALTS,
    RESUME,
)
from flightspec.reference.flight4d.radar import Radar, read_radar

SEPARATION = ALT_MIN_SEP // DALT
STEPS_AHEAD = np.arange(1, 31)
URGENT_STEPS = 3
MID_AIR_WEIGHT = 100
MARGIN = 1.0  # metres, since the observation is only float32


class Controller:
    """Dodges what is imminent, spreads out what is not, and sends aircraft home once clear."""

    def __init__(self, hold_steps: int = DEFAULT["hold_steps"]) -> None:
        self.hold_steps = hold_steps

    def predict(self, obs: NDArray[np.float32], deterministic: bool = True) -> tuple[int, None]:
        picture = Picture(read_radar(obs), self.hold_steps)
        return picture.dodge() or picture.spread() or picture.send_home(), None


class Picture:
    """Where every pair will be on each of the coming steps, if nothing is done."""

    def __init__(self, radar: Radar, hold_steps: int) -> None:
        self.radar, self.hold_steps = radar, hold_steps
        track = radar.position + radar.velocity * DT * STEPS_AHEAD[:, None]
        distance = np.abs(track[:, :, None] - track[:, None])
        # Positions outside the box are clipped, so nothing is known about those aircraft.
        known = np.outer(radar.inside, radar.inside) & ~np.eye(len(radar.level), dtype=bool)
        self.close = known & (distance <= D_SEP + MARGIN)
        self.touching = known & (distance <= COLLISION_RADIUS + MARGIN)
        self.meets: NDArray[np.bool_] = np.asarray(self.close.any(axis=0))
        steps_left = np.rint(radar.manoeuvre_left * 2 * hold_steps)
        reverted = (steps_left > 0) & (STEPS_AHEAD[:, None] >= steps_left)
        self.levels = np.where(reverted, radar.planned_level, radar.level)

    def dodge(self) -> int:
        """The level clearance that most lessens the danger of the next few steps, if any does."""
        imminent = self.close[:URGENT_STEPS].any(axis=(0, 2))
        best_gain, best_action = 0.0, IDLE
        for aircraft in np.flatnonzero(imminent).tolist():
            as_things_stand = self._danger(aircraft, self.levels[:, aircraft])
            for index, clearance in enumerate(CLEARANCES if as_things_stand else ()):
                action = action_for(aircraft, index)
                if clearance.kind in ("level", "hold") and self.radar.mask[action]:
                    gain = as_things_stand - self._danger(aircraft, self._after(aircraft, index))
                    if gain > best_gain:
                        best_gain, best_action = gain, action
        return best_action

    def spread(self) -> int:
        """One level towards a stack in which all pairs that meet are separated."""
        if not self.meets.any():
            return IDLE
        level, target = self.radar.level, self._stack()
        for aircraft in np.argsort(-np.abs(target - level), kind="stable").tolist():
            action = action_for(aircraft, FL_INC if target[aircraft] > level[aircraft] else FL_DEC)
            if target[aircraft] != level[aircraft] and self.radar.mask[action]:
                through = level[aircraft] + np.sign(target[aircraft] - level[aircraft])
                in_the_way = self.touching[:, aircraft] & (self.levels == through)
                if not in_the_way[:URGENT_STEPS].any():
                    return action
        return IDLE

    def send_home(self) -> int:
        """Resume an aircraft that has no encounter left."""
        for aircraft in np.flatnonzero(~self.meets.any(axis=1)).tolist():
            if self.radar.mask[action_for(aircraft, RESUME)]:
                return action_for(aircraft, RESUME)
        return IDLE

    def _after(self, aircraft: int, index: int) -> NDArray[np.int_]:
        """The aircraft's level on each coming step, after a clearance."""
        clearance = CLEARANCES[index]
        reverted = (clearance.kind == "hold") & (self.hold_steps <= STEPS_AHEAD)
        moved = self.radar.level[aircraft] + clearance.change
        levels: NDArray[np.int_] = np.where(reverted, self.radar.planned_level[aircraft], moved)
        return levels

    def _danger(self, aircraft: int, levels: NDArray[np.int_]) -> float:
        """Sooner counts for more, and one level apart for less than none."""
        gap = np.abs(self.levels - levels[:, None])
        danger = self.close[:, aircraft] * (gap < SEPARATION) * (1 + (gap == 0) / 2)
        danger += MID_AIR_WEIGHT * self.touching[:, aircraft] * (gap == 0)
        return float(danger.sum(axis=1) @ (1 / STEPS_AHEAD))

    def _stack(self) -> NDArray[np.int_]:
        """Give each aircraft the nearest level that is clear of those placed before it.

        Those furthest from their plan go first, so a move once begun is carried through.
        """
        target, meets = self.radar.level.tolist(), self.meets.tolist()
        off_plan = np.abs(self.radar.level - self.radar.planned_level)
        placed: list[int] = []
        for aircraft in np.argsort(-off_plan, kind="stable").tolist():
            if taken := [target[other] for other in placed if meets[aircraft][other]]:
                target[aircraft] = _nearest_clear(target[aircraft], taken)
            placed.append(aircraft)
        return np.array(target)


def _nearest_clear(level: int, taken: list[int]) -> int:
    clear = [k for k in range(N_ALTS) if all(abs(k - other) >= SEPARATION for other in taken)]
    return min(clear, key=lambda k: abs(k - level), default=level)
