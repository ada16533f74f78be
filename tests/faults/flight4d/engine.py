"""A second Flight4D implementation, which passes `exact` and shares no code with the reference.

Each decision is a small method or a class attribute, so that a fault or a variety overrides one.
To change the simulator or the aircraft, nest a subclass named `Simulator` or `Flight`.
"""

import math
from collections.abc import Mapping

import gymnasium
import numpy as np

from tests.faults.flight4d import airspace
from tests.faults.flight4d.airspace import AIRSPACE, DT, LEVELS, VEL_MAX, VEL_MIN
from tests.faults.flight4d.sector import N_CLEARANCES, Sector

FEATURE_NAMES = (
    *("x", "y", "alt", "vel", "sin_hdg", "cos_hdg", "dt_exit", "d_alt"),
    *("n_clearances", "hold_left", "severity", "t_conflict", "active"),
)
N_FEATS, N_GLOBALS = len(FEATURE_NAMES), 2


def rescale(share):
    return 2 * share - 1


class Engine(Sector):
    """All of the environment but its Gymnasium base class."""

    # These are only shown. The physics has attributes of its own.
    DT, DALT, DVEL, N_ALTS = DT, airspace.DALT, airspace.DVEL, len(LEVELS)
    AIRSPACE, ALT_MIN_SEP, D_SEP, COLLISION_RADIUS = AIRSPACE, airspace.ALT_MIN_SEP, 1000.0, 100.0
    vel_min, vel_max = VEL_MIN, VEL_MAX

    Simulator, Flight = airspace.Simulator, airspace.Flight
    clip_at = 1.0
    saturation = 6
    nearness_of_no_conflict = 1.0
    levels_in_a_deviation = 9
    greatest_deviation = 1.0

    def __init_subclass__(cls):
        """A simulator builds its own aircraft, so a nested `Flight` needs a simulator too."""
        if cls.Simulator.Flight is not cls.Flight:
            names = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Simulator"}
            cls.Simulator = type("Simulator", (cls.Simulator,), names | {"Flight": cls.Flight})

    def __init__(
        self,
        n_flights=5,
        n_range=(2, 4),
        max_steps=50,
        hold_steps=5,
        w_safe=3.0,
        w_clearance=0.15,
        collision_rate=3.0,
        gamma=0.99,
        max_clearances=40,
        seed=None,
    ):
        self.n_flights, (self.n_lo, self.n_hi) = n_flights, n_range
        self.max_steps, self.hold_steps, self.max_clearances = max_steps, hold_steps, max_clearances
        self.w_safe, self.w_clearance, self.collision_rate = w_safe, w_clearance, collision_rate
        self.gamma, self.constructor_seed = gamma, seed
        self.n_actions = 1 + N_CLEARANCES * n_flights
        self.mask_offset = N_FEATS * n_flights + N_GLOBALS
        self.action_space, self.observation_space = self.actions(), self.observations()

    def actions(self):
        return gymnasium.spaces.Discrete(self.n_actions)

    def observations(self, low=-1.0, high=1.0, dtype=np.float32):
        return gymnasium.spaces.Box(low, high, (self.mask_offset + self.n_actions,), dtype)

    def set_n_range(self, lo, hi):
        self.validate_range(lo, hi)
        self.n_lo, self.n_hi = lo, hi

    def validate_range(self, lo, hi):
        if not 1 <= lo <= hi <= self.n_flights:
            raise ValueError("the range does not fit the sector")

    # Starting an episode

    def reset(self, *, seed=None, options=None):
        self.seed_generator(seed)
        self.begin(self.given_scenario(options["scenario"]) if options else self.draw_scenario())
        self.assess()
        return self.observe(), self.info()

    def seed_generator(self, seed):
        super().reset(seed=seed)

    def generator(self):
        return self.np_random

    def draw_scenario(self):
        n = self.draw_n()
        return self.traffic(n, np.random.default_rng(self.scenario_seed()))

    def draw_n(self):
        return int(self.generator().integers(self.n_lo, self.n_hi + 1))

    def scenario_seed(self):
        return self.generator().integers(2**31 - 1)

    def traffic(self, n, rng):
        sim = self.Simulator(n, self.n_flights - n, rng=rng)
        sim.advance_into_airspace()
        return sim

    def given_scenario(self, scenario):
        """`{"n": ..., "flights": [...]}`, or a bare list of flights that all converge."""
        given = scenario if isinstance(scenario, Mapping) else {"flights": scenario}
        n = int(given.get("n", self.n_flights))
        if len(given["flights"]) != self.n_flights or not 0 <= n <= self.n_flights:
            raise ValueError("the scenario does not fit the sector")
        sim = self.Simulator(n, self.n_flights - n, init_flights=False)
        sim.flights = [self.given_flight(flight) for flight in given["flights"]]
        return sim

    def given_flight(self, given):
        """From a flight, its 5-tuple or its 5-tuple dict."""
        if hasattr(given, "get_5_tuple"):
            given = given.get_5_tuple()
        elif isinstance(given, Mapping):
            given = [given[key] for key in airspace.Flight.TUPLE5KEYS]
        x, y, level, speed, heading = map(float, given)
        on_the_rails = level in LEVELS and VEL_MIN <= speed <= VEL_MAX
        if not on_the_rails or not math.isfinite(x + y + heading):
            raise ValueError("no aircraft flies like that")
        return self.Flight(heading, speed, level, x, y)

    # A step

    def step(self, action):
        issued = self.command(self.read_action(action))
        self.fly()
        self.assess()
        return self.observe(), self.reward(issued), *self.flags(), self.info()

    def read_action(self, action):
        return action if type(action) is int else int(np.asarray(action).item())

    def flags(self):
        return self.collided, self.out_of_time() or self.out_of_clearances()

    def out_of_time(self):
        return self.steps >= self.max_steps

    def out_of_clearances(self):
        return self.n_clearances >= self.max_clearances

    def action_masks(self):
        return np.array(self.mask)

    def assess(self):
        """Work out once what the reward, the observation and the info share."""
        self.mask, self.conflicts = self.legal_actions(), self.predict(self.look_ahead())
        for flight, plan in self.aircraft():
            plan.dt_exit = self.exit_time(flight, plan) - plan.t_target
            plan.d_alt = self.levels_off(flight, plan)
            plan.severity, plan.nearness = 0.0, self.nearness_of_no_conflict
        for conflict in self.conflicts:
            for plan in (self.plans[conflict.i], self.plans[conflict.j]):
                if self.is_the_worst(conflict, plan):
                    plan.severity, plan.nearness = conflict.severity, self.nearness(conflict)

    def look_ahead(self):
        return (self.max_steps - self.steps) * DT

    def predict(self, seconds):
        return self.sim.predict_conflicts(seconds)

    def is_the_worst(self, conflict, plan):
        return conflict.severity > plan.severity

    def nearness(self, conflict):
        return conflict.t_cpa / (conflict.t_cpa + self.look_ahead())

    # The reward

    def reward(self, issued):
        costs = self.safety_cost(), self.timeliness_cost(), self.clearance_cost(issued)
        return -sum(costs) - self.mid_air_cost()

    def safety_cost(self):
        return self.w_safe * sum(conflict.severity for conflict in self.conflicts)

    def timeliness_cost(self):
        return self.w_safe / self.n_flights * sum(map(self.deviation, self.plans))

    def deviation(self, plan):
        late, off = plan.dt_exit / (self.max_steps * DT), plan.d_alt / self.levels_in_a_deviation
        return min(math.hypot(late, off), self.greatest_deviation)

    def clearance_cost(self, issued):
        return self.w_clearance * issued

    def mid_air_cost(self):
        return self.collision_charge() if self.collided else 0.0

    def collision_charge(self):
        return self.collision_rate * self.w_safe * (self.max_steps - self.steps)

    # What it shows

    def observe(self):
        values = []
        for flight, plan in self.aircraft():
            values += self.features(flight, plan).values()
        values += rescale(self.clock()), rescale(self.budget()), *self.mask
        return np.array(values, np.float32).clip(-1.0, self.clip_at)

    def features(self, flight, plan):
        return {
            "x": flight.x / AIRSPACE,
            "y": flight.y / AIRSPACE,
            "alt": rescale(self.sim.norm_alt(flight.altitude)),
            "vel": rescale(self.sim.norm_vel(flight.velocity)),
            "sin_hdg": flight.ux,
            "cos_hdg": flight.uy,
            "dt_exit": math.tanh(plan.dt_exit / (self.hold_steps * DT)),
            "d_alt": math.tanh(plan.d_alt / 2),
            "n_clearances": rescale(min(plan.received / self.saturation, 1)),
            "hold_left": rescale(max(plan.hold_left, plan.pulse_left) / (2 * self.hold_steps)),
            "severity": rescale(plan.severity),
            "t_conflict": rescale(plan.nearness),
            "active": 1.0,
        }

    def clock(self):
        return self.steps / self.max_steps

    def budget(self):
        return 1 - self.n_clearances / self.max_clearances

    def miss(self, plan):
        return abs(plan.dt_exit) / (self.hold_steps * DT) + abs(plan.d_alt)

    def info(self):
        return {
            "n": self.n,
            "m": self.m,
            "congestion_events": self.congestion_events,
            "congestion_total": self.congestion_total,
            "clearances": self.n_clearances,
            "invalids": self.n_invalids,
            "aircraft_involved": self.aircraft_involved,
            "collided": self.collided,
            "dt_exit": np.array([plan.dt_exit for plan in self.plans]),
            "d_alt_exit": np.array([plan.d_alt for plan in self.plans]),
            "exit_miss": sum(map(self.miss, self.plans)) / self.n_flights,
        }


class Flight4D(Engine, gymnasium.Env):
    """The correct environment."""
