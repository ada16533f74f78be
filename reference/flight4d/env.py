"""The Gymnasium environment."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from flightspec.reference.actions import read_action
from flightspec.reference.flight4d import constants, drawing, observation
from flightspec.reference.flight4d.actions import IDLE, count_actions, split_action
from flightspec.reference.flight4d.conflicts import Conflict
from flightspec.reference.flight4d.constants import CLEARANCES, DEFAULT, FORMULA, SPEC
from flightspec.reference.flight4d.mask import legal_actions
from flightspec.reference.flight4d.scenario import draw_scenario, given_scenario
from flightspec.reference.flight4d.sector import Sector, advance, exit_deviations, issue
from flightspec.reference.flight4d.simulator import CollisionCourseSimulator
from flightspec.spec import InputError

Observation = NDArray[np.float32]
Deviations = tuple[list[float], list[float]]
T = TypeVar("T")


class Costs(NamedTuple):
    """One step's costs. The reward is minus their sum."""

    safety: float = 0.0
    timeliness: float = 0.0
    clearance: float = 0.0
    mid_air: float = 0.0


def _total(formula: Callable[..., float], deviations: Deviations, steps: int) -> float:
    """A formula of an aircraft's two deviations, summed over the aircraft."""
    (late, off), total = deviations, 0.0
    for aircraft, seconds in enumerate(late):
        total += formula(seconds, off[aircraft], steps)
    return total


class OfSector(Generic[T]):
    """An attribute of the episode under way, which subclasses may read and write."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, env: "Flight4DEnv", owner: type) -> T:
        try:
            value: T = getattr(env.sector, self.name)
        except (AttributeError, ResetNeeded):
            raise AttributeError(f"{self.name} exists only after the first reset()") from None
        return value

    def __set__(self, env: "Flight4DEnv", value: T) -> None:
        setattr(env.sector, self.name, value)


class Flight4DEnv(gymnasium.Env[Observation, Any]):
    """Keep a sector's aircraft apart and on their exit slots, with one clearance a step."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": drawing.FPS}  # noqa: RUF012

    DT = constants.DT
    DALT = constants.DALT
    N_ALTS = constants.N_ALTS
    ALT_MIN_SEP = constants.ALT_MIN_SEP
    DVEL = constants.DVEL
    vel_min = constants.VEL_MIN
    vel_max = constants.VEL_MAX
    AIRSPACE = constants.AIRSPACE
    D_SEP = constants.D_SEP
    COLLISION_RADIUS = constants.COLLISION_RADIUS

    sim = OfSector[CollisionCourseSimulator]()
    step_idx = OfSector[int]()
    n_clearances = OfSector[int]()
    n_invalids = OfSector[int]()
    collided = OfSector[bool]()
    t_target = OfSector[NDArray[np.float64]]()
    t_exit_actual = OfSector[NDArray[np.float64]]()
    hold_left = OfSector[NDArray[np.int_]]()
    pulse_left = OfSector[NDArray[np.int_]]()

    def __init__(
        self,
        n_flights: int = DEFAULT["n_flights"],
        n_range: tuple[int, int] = DEFAULT["n_range"],
        max_steps: int = DEFAULT["max_steps"],
        hold_steps: int = DEFAULT["hold_steps"],
        w_safe: float = DEFAULT["w_safe"],
        w_clearance: float = DEFAULT["w_clearance"],
        collision_rate: float = DEFAULT["collision_rate"],
        gamma: float = DEFAULT["gamma"],
        max_clearances: int = DEFAULT["max_clearances"],
        seed: int | None = DEFAULT["seed"],
        *,
        render_mode: str | None = None,
    ) -> None:
        if render_mode not in (None, *Flight4DEnv.metadata["render_modes"]):
            raise InputError(f"render_mode is 'rgb_array' or None, not {render_mode!r}.")
        self.render_mode = render_mode
        given = locals()
        config = SPEC.configure({name: given[name] for name in SPEC.parameters})
        self.n_flights: int = config["n_flights"]
        self.n_lo: int = config["n_range"][0]
        self.n_hi: int = config["n_range"][1]
        self.max_steps: int = config["max_steps"]
        self.hold_steps: int = config["hold_steps"]
        self.w_safe: float = config["w_safe"]
        self.w_clearance: float = config["w_clearance"]
        self.collision_rate: float = config["collision_rate"]
        self.gamma: float = config["gamma"]
        self.max_clearances: int = config["max_clearances"]
        self.constructor_seed: int | None = config["seed"]

        self.n_actions = count_actions(self.n_flights)
        self.mask_offset = constants.N_FEATS * self.n_flights + constants.N_GLOBALS
        self.action_space = gymnasium.spaces.Discrete(self.n_actions)
        self.observation_space = gymnasium.spaces.Box(
            observation.LOW.item(),
            observation.HIGH.item(),
            shape=(self.mask_offset + self.n_actions,),
            dtype=observation.DTYPE.type,
        )
        self.costs = Costs()
        self._ended = False

    @cached_property
    def sector(self) -> Sector:
        """The episode under way. `reset` assigns it, so this runs only before the first one."""
        raise ResetNeeded("Call reset() first.")

    def set_n_range(self, lo: int, hi: int) -> None:
        """Change the range of converging aircraft, from the next reset on."""
        config = SPEC.configure({"n_flights": self.n_flights, "n_range": (lo, hi)})
        self.n_lo, self.n_hi = config["n_range"]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode, from `options["scenario"]` if given, which takes no random draw."""
        if options and list(options) != ["scenario"]:
            raise InputError(f"The only reset option is 'scenario', not {list(options)}.")
        super().reset(seed=seed)
        if options:
            sim = given_scenario(options["scenario"], self.n_flights)
        else:
            sim = draw_scenario(self.np_random, self.n_lo, self.n_hi, self.n_flights)
        self.n, self.m = sim.n, sim.m
        self.sector = Sector(sim)
        self.costs = Costs()
        self._ended = False
        deviations = exit_deviations(self.sector)
        return self._observe(self.conflicts(), deviations), self._info(deviations)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        sector = self.sector
        if self._ended:
            raise ResetNeeded("The episode has ended. Call reset() first.")
        issued = self._command(read_action(action, self.n_actions))
        advance(sector, self.hold_steps)

        conflicts, deviations = self.conflicts(), exit_deviations(sector)
        self.costs = self._costs(conflicts, deviations, issued)
        terminated = sector.collided
        truncated = sector.step_idx >= self.max_steps or sector.n_clearances >= self.max_clearances
        self._ended = terminated or truncated
        seen = self._observe(conflicts, deviations)
        return seen, -sum(self.costs), terminated, truncated, self._info(deviations)

    def render(self) -> Any:
        """The sector as an RGB array, or None without a `render_mode`."""
        if self.render_mode is None:
            return None
        sector = self.sector
        title = f"step {sector.step_idx}, {sector.now:g} s" + ", mid-air" * sector.collided
        return drawing.draw_sector(sector.sim, self.conflicts(), title)

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal now."""
        return legal_actions(self.sector, self.hold_steps)

    def collision_charge(self) -> float:
        """What a mid-air costs at the current step."""
        charge: float = FORMULA["mid_air_cost"](
            self.sector.step_idx, self.max_steps, self.collision_rate, self.w_safe
        )
        return charge

    def conflicts(self) -> list[Conflict]:
        """The conflicts that the reward and the observation see now."""
        return self.sector.sim.predict_conflicts(self._look_ahead())

    def _look_ahead(self) -> float:
        seconds: float = FORMULA["look_ahead"](self.sector.step_idx, self.max_steps)
        return seconds

    def _command(self, action: int) -> bool:
        """Issue the action's clearance if it is legal, and say whether one was issued."""
        if action == IDLE:
            return False
        if not self._shown_mask[action]:
            self.sector.n_invalids += 1
            return False
        aircraft, clearance = split_action(action)
        issue(self.sector, aircraft, CLEARANCES[clearance], self.hold_steps)
        return True

    def _costs(self, conflicts: list[Conflict], deviations: Deviations, issued: bool) -> Costs:
        severity = 0.0
        for conflict in conflicts:
            severity += conflict.severity
        deviation = _total(FORMULA["deviation"], deviations, self.max_steps)
        return Costs(
            FORMULA["safety_cost"](severity, self.w_safe),
            FORMULA["timeliness_cost"](deviation, self.w_safe, self.n_flights),
            FORMULA["clearance_cost"](issued, self.w_clearance),
            self.collision_charge() if self.sector.collided else 0.0,
        )

    def _observe(self, conflicts: list[Conflict], deviations: Deviations) -> Observation:
        sector = self.sector
        threats = observation.worst_conflicts(conflicts, self._look_ahead(), self.n_flights)
        features = observation.describe_aircraft(
            sector, deviations, threats, float(self.hold_steps)
        )
        features += observation.global_features(
            sector.step_idx, self.max_steps, sector.n_clearances, self.max_clearances
        )
        self._shown_mask = self.action_masks()
        return observation.assemble(features, self._shown_mask)

    def _info(self, deviations: Deviations) -> dict[str, Any]:
        sector, (late, off) = self.sector, deviations
        total_miss = _total(FORMULA["miss"], deviations, self.hold_steps)
        return {
            "n": self.n,
            "m": self.m,
            "congestion_events": sector.congestion_events,
            "congestion_total": sector.congestion_total,
            "clearances": sector.n_clearances,
            "invalids": sector.n_invalids,
            "aircraft_involved": sector.aircraft_involved,
            "collided": sector.collided,
            "dt_exit": np.fromiter(late, float, self.n_flights),
            "d_alt_exit": np.fromiter(off, float, self.n_flights),
            "exit_miss": total_miss / self.n_flights,
        }
