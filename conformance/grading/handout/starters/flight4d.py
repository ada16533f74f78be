"""Flight4DEnv: keep aircraft apart, and on their exit slots, with one clearance a step.

Replace each `raise NotImplementedError` with your code. Keep the names and the signatures, since
the checks use them; add whatever else you need. The environment's published page has the details:
PUBLISHED_PAGE
"""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

CLEARANCE_NAMES = ("FL_DEC", "FL_INC", "FL_DEC2_T", "FL_INC2_T", "SPD_DN_T", "SPD_UP_T", "RESUME")
N_CLEARANCES = len(CLEARANCE_NAMES)
FL_DEC, FL_INC, FL_DEC2_T, FL_INC2_T, SPD_DN_T, SPD_UP_T, RESUME = range(N_CLEARANCES)
FEATURE_NAMES = (
    *("x", "y", "alt", "vel", "sin_hdg", "cos_hdg", "dt_exit", "d_alt"),
    *("n_clearances", "hold_left", "severity", "t_conflict", "active"),
)
N_FEATS = len(FEATURE_NAMES)
N_GLOBALS = 2


class Flight:
    """One aircraft on a straight track."""

    TUPLE5KEYS = ("x", "y", "altitude", "velocity", "heading")

    def __init__(
        self, heading: float, velocity: float, altitude: float, x: float = 0, y: float = 0
    ) -> None:
        """Keep the heading (degrees), the speed (m/s), the level and the position (metres)."""
        raise NotImplementedError

    def get_5_tuple(self) -> tuple[float, float, float, float, float]:
        """The values that `TUPLE5KEYS` names, in that order."""
        raise NotImplementedError

    def get_5_tuple_dict(self) -> dict[str, float]:
        """The same values, keyed by `TUPLE5KEYS`."""
        raise NotImplementedError

    def get_heading_unit_vectors(self) -> tuple[float, float]:
        """The direction of flight as a unit vector: its x component, then its y component."""
        raise NotImplementedError

    def advance_clock(self, dt: float) -> None:
        """Fly on for `dt` seconds."""
        raise NotImplementedError

    def change_altitude(self, delta: float) -> None:
        """Climb by `delta` at once, or descend if it is negative."""
        raise NotImplementedError

    def change_velocity(self, delta: float) -> None:
        """Speed up by `delta` at once, or slow down if it is negative."""
        raise NotImplementedError


@dataclass
class Conflict:
    """A pair of aircraft that will lose separation if nothing changes."""

    i: int  # the pair's places in the list of flights
    j: int
    t_enter: float  # seconds until separation is lost
    t_cpa: float  # seconds until the closest approach
    duration: float  # seconds for which separation stays lost
    d_cpa: float  # horizontal distance at the closest approach
    d_alt: float  # vertical distance
    center: tuple[float, float]  # where it happens
    radius: float  # the horizontal separation that applies
    severity: float  # exp(-d_cpa / radius) * exp(-d_alt / ALT_MIN_SEP)


class CollisionCourseSimulator:
    """The traffic: `n` aircraft that converge on one point, and `m` others at random.

    Left alone, the converging ones lose separation and often collide.
    """

    flights: list[Flight]

    def __init__(
        self,
        n: int,
        m: int,
        airspace_limit: float = 10000,
        init_flights: bool = True,
        rng: np.random.Generator | None = None,
    ) -> None:
        """With `init_flights`, draw the aircraft. All chance must come from `rng`."""
        raise NotImplementedError

    def advance_clock(self) -> None:
        """Fly every aircraft on for one step of `DT` seconds."""
        raise NotImplementedError

    def advance_into_airspace(self, max_shift: int = 200) -> None:
        """Advance all aircraft together until all are in the box, by `max_shift` steps at most."""
        raise NotImplementedError

    def predict_conflicts(
        self, horizon: float, flights: list[Flight] | None = None
    ) -> list[Conflict]:
        """The conflicts within `horizon` among `flights`, by default the simulator's own."""
        raise NotImplementedError

    def find_congestion(self, flights: list[Flight]) -> Any:
        """Which of `flights` have lost separation now."""
        raise NotImplementedError

    def norm_alt(self, altitude: float) -> float:
        """A level, scaled by the range of levels."""
        raise NotImplementedError

    def denorm_alt(self, scaled: float) -> float:
        """The inverse of `norm_alt`."""
        raise NotImplementedError

    def norm_vel(self, velocity: float) -> float:
        """A speed, scaled by the range between the rails."""
        raise NotImplementedError

    def denorm_vel(self, scaled: float) -> float:
        """The inverse of `norm_vel`."""
        raise NotImplementedError

    def norm_pos(self, position: float) -> float:
        """A coordinate, scaled by `airspace_limit`."""
        raise NotImplementedError

    def denorm_pos(self, scaled: float) -> float:
        """The inverse of `norm_pos`."""
        raise NotImplementedError

    def norm_heading(self, heading: float) -> float:
        """A heading, as a share of a full turn."""
        raise NotImplementedError

    def denorm_heading(self, scaled: float) -> float:
        """The inverse of `norm_heading`."""
        raise NotImplementedError


class Flight4DEnv(gymnasium.Env[NDArray[np.float32], int]):
    """A sector of `n_flights` aircraft, whose controller gives at most one clearance a step."""

    DT = 2  # seconds in a step
    DALT = 12  # one flight level; there are 10, from 290
    ALT_MIN_SEP = 24  # vertical separation
    DVEL = 35  # one speed increment, in m/s
    vel_min = 200
    vel_max = 515
    AIRSPACE = 10000  # metres from the centre to each side of the box
    D_SEP = 1000.0  # horizontal separation, in metres
    COLLISION_RADIUS = 100.0  # metres

    # Set these in `__init__`.
    n_actions: int
    mask_offset: int  # where the mask starts in the observation
    gamma: float

    # Set these in `reset`, and keep them up to date in `step`. Arrays have one entry an aircraft.
    sim: CollisionCourseSimulator
    n: int  # converging aircraft
    m: int  # background aircraft
    n_clearances: int
    n_invalids: int
    hold_left: NDArray[np.int64]  # the countdown of a two-level step
    pulse_left: NDArray[np.int64]  # the countdown of a speed pulse
    t_target: NDArray[np.float64]  # when it should leave the box
    t_exit_actual: NDArray[np.float64]  # when it did, or NaN

    def __init__(
        self,
        n_flights: int = 5,
        n_range: tuple[int, int] = (2, 4),
        max_steps: int = 50,
        hold_steps: int = 5,
        w_safe: float = 3.0,
        w_clearance: float = 0.15,
        collision_rate: float = 3.0,
        gamma: float = 0.99,
        max_clearances: int = 40,
        seed: int | None = None,
    ) -> None:
        """Keep the settings, and make `action_space` and `observation_space`.

        Args:
            n_flights: Aircraft in the sector.
            n_range: Each reset draws the number of converging aircraft from this, ends included.
            max_steps: The episode is truncated after this many steps.
            hold_steps: How long a temporary manoeuvre holds.
            w_safe: The cost of one unit of predicted severity.
            w_clearance: The cost of one clearance.
            collision_rate: A mid-air's cost for each step not flown, in multiples of `w_safe`.
            gamma: The learner's discount, which is only kept.
            max_clearances: The episode is truncated after this many clearances.
            seed: Only kept. An episode's seed is the one given to `reset`.
        """
        raise NotImplementedError

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Start an episode, and return `(observation, info)`.

        Call `super().reset(seed=seed)` first, and draw only from `self.np_random`.

        The observation has each aircraft's `FEATURE_NAMES`, the clock, the budget, and the mask.
        `info` has `n`, `m`, `congestion_events`, `congestion_total`, `clearances`, `invalids`,
        `aircraft_involved`, `collided`, `dt_exit`, `d_alt_exit` and `exit_miss`.
        """
        raise NotImplementedError

    def step(self, action: int) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        """Fly one step, and return `(observation, reward, terminated, truncated, info)`.

        Action 0 idles, and `1 + 7*i + c` gives clearance `c` to aircraft `i`. It may come as a
        NumPy integer, or an array that holds one. A masked action only counts as invalid.
        """
        raise NotImplementedError

    def action_masks(self) -> NDArray[np.bool_]:
        """True for each action that is legal now."""
        raise NotImplementedError

    def set_n_range(self, lo: int, hi: int) -> None:
        """Replace `n_range` from the next reset on. Refuse `lo > hi` or `hi > n_flights`."""
        raise NotImplementedError

    def collision_charge(self) -> float:
        """What a mid-air would cost at the present step."""
        raise NotImplementedError
