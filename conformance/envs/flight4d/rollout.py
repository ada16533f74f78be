"""Fly the reference beside a candidate. Every comparison with the reference starts here.

The reference's own phases move the aircraft, one step at a time. Its outputs then follow from the
spec's formulas, for all frames at once, which takes a fraction of the time of its `step`.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from flightspec.conformance.core.trace import Episode
from flightspec.conformance.envs.flight4d.checks.scenario import (
    n_range_of,
    range_is_valid,
    scenario_given_to,
)
from flightspec.conformance.envs.flight4d.pairs import pairs_of
from flightspec.conformance.envs.flight4d.probes import STATE_COLUMNS
from flightspec.conformance.envs.flight4d.rows import FORMULA, Array
from flightspec.conformance.envs.flight4d.table import FrameTable
from flightspec.reference.flight4d import CollisionCourseSimulator, Flight4DEnv, phases
from flightspec.reference.flight4d.actions import IDLE, split_action
from flightspec.reference.flight4d.constants import (
    ALT_MAX,
    ALT_MIN,
    ALT_MIN_SEP,
    CLEARANCES,
    D_SEP,
    DALT,
    DVEL,
    FORMATION,
    GLOBAL_NAMES,
    N_CLEARANCES,
    OBSERVATION,
    SLOT_SLACK,
    SPEC,
    VEL_MAX,
    VEL_MIN,
)
from flightspec.reference.flight4d.env import Costs
from flightspec.reference.flight4d.flight import Flight, sector_flight
from flightspec.reference.flight4d.mask import legal_actions
from flightspec.reference.flight4d.scenario import draw_n_and_seed, given_scenario, seeded_scenario
from flightspec.reference.flight4d.sector import Sector
from flightspec.spec import InputError

_SPARE_GENERATOR = np.random.default_rng(0)
"""For simulators whose aircraft are given. Nothing depends on its draws, and a new one is slow."""


class Start(NamedTuple):
    """The aircraft that an episode starts with, as 5-tuples, and how many of them converge."""

    n: int
    flights: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, sim: CollisionCourseSimulator) -> "Start":
        return cls(sim.n, tuple(flight.get_5_tuple() for flight in sim.flights))

    def build_flights(self) -> list[Flight]:
        return [
            sector_flight(heading, speed, level, x, y)
            for x, y, level, speed, heading in self.flights
        ]

    @property
    def options(self) -> dict[str, Any]:
        """The options that make a reset start here."""
        return {"scenario": {"n": self.n, "flights": list(map(list, self.flights))}}


def draw_start(rng: np.random.Generator, n_range: Sequence[int], n_flights: int) -> Start:
    """Draw the start that the original would take from this generator."""
    return _seeded_start(*draw_n_and_seed(rng, n_range[0], n_range[1]), n_flights)


@lru_cache(maxsize=4096)  # every submission of a class gets the same seeds
def _seeded_start(n: int, seed: int, n_flights: int) -> Start:
    return Start.of(seeded_scenario(n, seed, n_flights))


def given_start(scenario: Any, n_flights: int) -> Start | None:
    """Read the `scenario` option of a reset. None if the reference would refuse it."""
    try:
        return Start.of(given_scenario(scenario, n_flights))
    except InputError:
        return None


class ExpectedStarts:
    """The starts that the original gives to the episodes of one instance."""

    def __init__(self) -> None:
        self._rng: np.random.Generator | None = None

    def next(self, episode: Episode) -> Start | None:
        """Give the start of the instance's next episode, if a seed or a scenario decides it."""
        n_flights = episode.config["n_flights"]
        if episode.seed is not None:
            self._rng = np.random.default_rng(episode.seed)
        elif episode.previous and episode.previous.cut_by == "api.no-auto-reset":
            self._rng = None  # that reset drew from the generator too
        if (scenario := scenario_given_to(episode)) is not None:
            return given_start(scenario, n_flights)
        if not range_is_valid(episode):
            self._rng = None
        return None if self._rng is None else draw_start(self._rng, n_range_of(episode), n_flights)


@lru_cache(maxsize=64)
def _settings(hold_steps: int) -> Flight4DEnv:
    return Flight4DEnv(hold_steps=hold_steps)


class Simulation:
    """The reference's aircraft in one episode, flown one step at a time."""

    def __init__(self, start: Start, hold_steps: int, long_holds: bool = False) -> None:
        """Start the episode. With `long_holds`, a hold is seen for a step more, as on the page."""
        n, m = start.n, len(start.flights) - start.n
        sim = CollisionCourseSimulator(n, m, init_flights=False, rng=_SPARE_GENERATOR)
        sim.flights = start.build_flights()
        self.sector = Sector(sim)
        self.settings, self.long_holds = _settings(hold_steps), long_holds

    def mask(self) -> Array:
        return legal_actions(self.sector, self.settings)

    def step(self, action: int, legal: bool | None = None) -> bool:
        """Fly one step, and say whether the action was taken as legal.

        If `legal` is None, the reference's mask decides. No motion depends on separation, so that
        phase is left out.
        """
        if legal is None:
            legal = action == IDLE or bool(self.mask()[action])
        if legal and action != IDLE:
            aircraft, clearance = split_action(action)
            phases.issue(self.sector, aircraft, CLEARANCES[clearance], self.settings)
            if self.long_holds and CLEARANCES[clearance].kind == "hold":
                self.sector.hold_left[aircraft] += 1
        phases.tick_holds(self.sector)
        phases.tick_pulses(self.sector, self.settings)
        phases.move(self.sector)
        return legal

    def values(self) -> list[float]:
        """List each aircraft's STATE_COLUMNS, and then the metres that it has yet to fly."""
        sector, values = self.sector, list[float]()
        arrays = sector.hold_left, sector.pulse_left, sector.t_target, sector.t_exit_actual
        columns = [array.tolist() for array in arrays]
        for f, *more in zip(sector.sim.flights, *columns, sector.distances_left(), strict=True):
            values += f.x, f.y, f.altitude, f.velocity, f.heading, f.ux, f.uy, *more
        return values

    def state(self) -> Array:
        """Give what the `state` probe would."""
        return np.array(self.values()).reshape(-1, len(STATE_COLUMNS) + 1)[:, :-1]


@lru_cache(maxsize=2048)
def _fly(
    start: Start, hold_steps: int, steps: tuple[tuple[int, bool | None], ...]
) -> tuple[Array, list[bool]]:
    """Fly some actions, each legal, masked, or None for the reference's own mask to decide.

    It gives each frame's `Simulation.values`, and whether its action was taken as legal. Twins,
    shrinking and a class's submissions play the same episode many times, so it is cached.
    """
    simulation = Simulation(start, hold_steps)
    values, was_legal = simulation.values(), [True]
    for action, legal in steps:
        was_legal.append(simulation.step(action, legal))
        values += simulation.values()
    return np.fromiter(values, float).reshape(len(was_legal), len(start.flights), -1), was_legal


def _steps_of(episode: Episode, own_mask: bool) -> tuple[tuple[int, bool | None], ...]:
    return tuple(
        (action, None if own_mask or earlier.mask is None else earlier.mask.item(action))
        for earlier, action in zip(episode.frames, episode.actions, strict=False)
    )


class Rollout(FrameTable):
    """What the reference gives for some episodes' actions, row for row with the candidate's.

    An action is taken as legal if the candidate's mask allowed it, unless `own_mask` is true. Rows
    after the reference's own ending mean nothing.
    """

    def __init__(
        self, episodes: Sequence[Episode], starts: Sequence[Start], own_mask: bool = False
    ) -> None:
        super().__init__(*episodes)
        self.float32 = False
        flown = [
            _fly(start, episode.config["hold_steps"], _steps_of(episode, own_mask))
            for episode, start in zip(episodes, starts, strict=True)
        ]
        values = np.concatenate([values for values, _ in flown])
        self.state, self.distance_left = values[:, :, :-1], values[:, :, -1]
        self.was_legal = np.concatenate([was_legal for _, was_legal in flown])

    @cached_property
    def clearances(self) -> Array:
        return self.so_far(self.issued)

    @cached_property
    def terminated(self) -> Array:
        collided: Array = pairs_of(self).touching[0].any(axis=1) & (self.step > 0)
        return collided

    @cached_property
    def truncated(self) -> Array:
        out_of_time = self.step >= self.config["max_steps"]
        spent: Array = out_of_time | (self.clearances >= self.config["max_clearances"])
        return spent

    @cached_property
    def late(self) -> Array:
        to_fly = np.maximum(self.distance_left, 0)
        projected = FORMULA["projected_exit"](self.now, to_fly, self.speed)
        exit_time = np.where(np.isnan(self.t_exit_actual), projected, self.t_exit_actual)
        late: Array = exit_time - self.t_target
        return late

    @cached_property
    def masks(self) -> Array:
        off_plan = (self.level != self.planned_level) | (self.speed != self.planned_speed)
        legal, may_pulse = [], self._slot_allows_pulse()
        for clearance in CLEARANCES:
            if clearance.kind == "pulse":
                speed = self.speed + clearance.change * DVEL
                legal.append(may_pulse & (speed >= VEL_MIN) & (speed <= VEL_MAX))
            elif clearance.kind == "resume":
                legal.append(off_plan)
            else:
                level = self.level + clearance.change * DALT
                legal.append((level >= ALT_MIN) & (level <= ALT_MAX))
        masks = np.ones((len(self.frames), 1 + N_CLEARANCES * self.n_flights), bool)
        masks[:, 1:] = (np.stack(legal, axis=2) & ~self.busy[:, :, None]).reshape(len(masks), -1)
        return masks

    def _slot_allows_pulse(self) -> Array:
        pulse, time_left = FORMULA["pulse_seconds"](self.hold_steps), self.t_target - self.now
        time, distance = time_left - pulse, np.maximum(self.distance_left - self.speed * pulse, 0)
        least, most = VEL_MIN * time - SLOT_SLACK, VEL_MAX * time + SLOT_SLACK
        meets = np.where(time <= 0, time >= -SLOT_SLACK, (least <= distance) & (distance <= most))
        allows: Array = meets | (self.distance_left <= 0) | (time_left <= 0)
        return allows

    @cached_property
    def _conflicts(self) -> tuple[Array, Array]:
        """Each pair's severity, or 0, and its time of closest approach.

        The arithmetic is the reference's, in its order, so that a tie falls the same way.
        """
        pairs = pairs_of(self)
        (vx, vy), closest, horizon = pairs.velocity, pairs.approach[0], pairs.look_ahead
        closing, excess = vx * vx + vy * vy, pairs.dx**2 + pairs.dy**2 - D_SEP * D_SEP
        with np.errstate(all="ignore"):  # NaN for a pair that never comes close
            spread = np.sqrt(closest * closest - excess / closing)
        enter, leave = np.maximum(closest - spread, 0), np.minimum(closest + spread, horizon)
        meets = np.where(closing < FORMATION, excess <= 0, enter < leave)
        t_cpa = np.minimum(np.maximum(closest, 0), horizon)
        d_cpa = np.hypot(pairs.dx + vx * t_cpa, pairs.dy + vy * t_cpa)
        in_conflict = meets & (pairs.gap < ALT_MIN_SEP) & (horizon > 0)
        return np.where(in_conflict, FORMULA["severity"](d_cpa, pairs.gap, D_SEP), 0), t_cpa

    @cached_property
    def costs(self) -> dict[str, Array]:
        """Each frame's costs, under the names that the reference gives them."""
        given, w_safe = self.config, self.config["w_safe"]
        deviation = FORMULA["deviation"](self.late, self.levels_off, given["max_steps"][:, None])
        charge = FORMULA["mid_air_cost"](
            self.step, given["max_steps"], given["collision_rate"], w_safe
        )
        terms = (
            FORMULA["safety_cost"](self._conflicts[0].sum(axis=1), w_safe),
            FORMULA["timeliness_cost"](deviation.sum(axis=1), w_safe, self.n_flights),
            FORMULA["clearance_cost"](self.issued, given["w_clearance"]),
            charge * self.terminated,
        )
        return dict(zip(Costs._fields, terms, strict=True))

    @cached_property
    def reward(self) -> Array:
        return np.where(self.step > 0, -sum(self.costs.values()), 0.0)

    @cached_property
    def _infos(self) -> dict[str, Array]:
        events = pairs_of(self).congested[0].sum(axis=1) * (self.step > 0)
        return {
            "congestion_events": events,
            "congestion_total": self.so_far(events),
            "clearances": self.clearances,
            "invalids": self.so_far(~self.was_legal),
            "aircraft_involved": np.count_nonzero(self.received, axis=1),
            "collided": self.terminated,
            "dt_exit": self.late,
            "d_alt_exit": self.levels_off,
            "exit_miss": FORMULA["miss"](self.late, self.levels_off, self.hold_steps).mean(axis=1),
        }

    def info(self, key: str) -> Array:
        return self._infos[key]

    @cached_property
    def _quantities(self) -> dict[str, Array]:
        """The arguments of the features' formulas, by name."""
        pairs, (severities, t_cpa) = pairs_of(self), self._conflicts
        severities = pairs.by_aircraft(severities)
        worst, rival = severities.max(axis=2), severities.argmax(axis=2)
        when = pairs.by_aircraft(t_cpa)[self.row[:, None], np.arange(self.n_flights), rival]
        with np.errstate(all="ignore"):
            how_near = np.where(worst > 0, FORMULA["nearness"](when, pairs.look_ahead), 1)
        named = (*STATE_COLUMNS, "received", "hold_steps", "step", "clearances")
        return {
            **self.config,
            **{name: getattr(self, name) for name in named},
            "dt_exit": self.late,
            "d_alt_exit": self.levels_off,
            "worst": worst,
            "how_near": how_near,
        }

    def feature(self, name: str) -> Array:
        """Compute one feature of the observation, of each aircraft or of the whole sector."""
        formula = SPEC.formulas[f"feature_{name}"]
        exact = formula.on_arrays(*(self._quantities[argument] for argument in formula.arguments))
        seen = np.empty(self.step.shape if name in GLOBAL_NAMES else self.x.shape, np.float32)
        seen[:] = np.minimum(np.maximum(exact, OBSERVATION["low"]), OBSERVATION["high"])
        return seen.astype(float)
