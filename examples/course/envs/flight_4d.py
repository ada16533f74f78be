"""The environment: one clearance a step, to keep aircraft apart and on their exit slots."""

import math
from itertools import combinations

import gymnasium
import numpy as np

from envs.simulator import (
    ALT_MIN_SEP,
    DALT,
    DT,
    DVEL,
    LEVELS,
    N_ALTS,
    SPEEDS,
    CollisionCourseSimulator,
    within,
)

CLEARANCE_NAMES = ("FL_DEC", "FL_INC", "FL_DEC2_T", "FL_INC2_T", "SPD_DN_T", "SPD_UP_T", "RESUME")
FEATURE_NAMES = (
    *("x", "y", "alt", "vel", "sin_hdg", "cos_hdg", "dt_exit", "d_alt"),
    *("n_clearances", "hold_left", "severity", "t_conflict", "active"),
)
N_CLEARANCES, N_FEATS, N_GLOBALS = len(CLEARANCE_NAMES), len(FEATURE_NAMES), 2
FL_DEC, FL_INC, FL_DEC2_T, FL_INC2_T, SPD_DN_T, SPD_UP_T, RESUME = range(N_CLEARANCES)
CLIMBS = {FL_DEC: -1, FL_INC: 1, FL_DEC2_T: -2, FL_INC2_T: 2}
PULSES = {SPD_DN_T: -1, SPD_UP_T: 1}


class Flight4DEnv(gymnasium.Env):
    DT, DALT, DVEL, N_ALTS, ALT_MIN_SEP = DT, DALT, DVEL, N_ALTS, ALT_MIN_SEP
    vel_min, vel_max = SPEEDS[0], SPEEDS[-1]
    AIRSPACE, D_SEP, COLLISION_RADIUS = 10000, 1000.0, 100.0

    def __init__(
        self, n_flights=5, n_range=(2, 4), max_steps=50, hold_steps=5, w_safe=3.0,
        w_clearance=0.15, collision_rate=3.0, gamma=0.99, max_clearances=40, seed=None,
    ):  # fmt: skip
        self.n_flights, self.max_steps, self.hold_steps = n_flights, max_steps, hold_steps
        self.w_safe, self.w_clearance, self.collision_rate = w_safe, w_clearance, collision_rate
        self.gamma, self.max_clearances = gamma, max_clearances
        self.set_n_range(*n_range)
        self.n_actions = 1 + N_CLEARANCES * n_flights
        self.mask_offset = N_FEATS * n_flights + N_GLOBALS
        self.action_space = gymnasium.spaces.Discrete(self.n_actions)
        self.observation_space = gymnasium.spaces.Box(-1, 1, (self.mask_offset + self.n_actions,))

    def set_n_range(self, lo, hi):
        if not 1 <= lo <= hi <= self.n_flights:
            raise ValueError(f"n_range must lie within 1..{self.n_flights}")
        self.n_lo, self.n_hi = lo, hi

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.n = int(self.np_random.integers(self.n_lo, self.n_hi + 1))
        self.m = self.n_flights - self.n
        rng = np.random.default_rng(self.np_random.integers(0, 2**31 - 1))
        self.sim = CollisionCourseSimulator(self.n, self.m, self.AIRSPACE, rng=rng)
        self.sim.advance_into_airspace()
        self.plans = [(flight.altitude, flight.velocity) for flight in self.sim.flights]
        self.to_run = np.array([self._distance_to_run(flight) for flight in self.sim.flights])
        self.t_target = self.to_run / [speed for _, speed in self.plans]
        self.t_exit_actual = np.full(self.n_flights, np.nan)
        counters = np.zeros((4, self.n_flights), dtype=int)
        self.hold_left, self.pulse_left, self.pulse_sign, self.received = counters
        self.step_idx = self.n_clearances = self.n_invalids = 0
        self.congestion_events = self.congestion_total = 0
        self.collided = False
        return self._observe(), self._info()

    def _distance_to_run(self, flight):
        axes = zip((flight.x, flight.y), flight.get_heading_unit_vectors(), strict=True)
        edges = (-self.AIRSPACE, self.AIRSPACE)
        runs = [(edge - at) / u for at, u in axes if abs(u) >= 1e-12 for edge in edges]
        return min((run for run in runs if run > 0), default=2.0 * self.AIRSPACE)

    def step(self, action):
        action = int(np.asarray(action).item())
        issued = action > 0 and bool(self.action_masks()[action])
        if issued:
            self.issue(*divmod(action - 1, N_CLEARANCES))
        self.n_invalids += action > 0 and not issued
        self._tick()
        self._move()
        truncated = self.step_idx >= self.max_steps or self.n_clearances >= self.max_clearances
        return self._observe(), -self._cost(issued), self.collided, truncated, self._info()

    def issue(self, i, clearance):
        flight = self.sim.flights[i]
        self.n_clearances += 1
        self.received[i] += 1
        if clearance in CLIMBS:
            flight.change_altitude(CLIMBS[clearance] * DALT)
            self.hold_left[i] = self.hold_steps if abs(CLIMBS[clearance]) == 2 else 0
        elif clearance in PULSES:
            flight.change_velocity(PULSES[clearance] * DVEL)
            self.pulse_sign[i], self.pulse_left[i] = PULSES[clearance], 2 * self.hold_steps + 1
        else:
            flight.altitude, flight.velocity = self.plans[i]

    def _tick(self):
        for i, flight in enumerate(self.sim.flights):
            counter = self.hold_left if self.hold_left[i] else self.pulse_left
            if counter[i]:
                counter[i] -= 1
                if counter[i] == 0:
                    flight.altitude, flight.velocity = self.plans[i]
                elif self.pulse_left[i] == self.hold_steps:
                    slow_or_fast = self.plans[i][1] - int(self.pulse_sign[i]) * DVEL
                    flight.change_velocity(slow_or_fast - flight.velocity)

    def _move(self):
        self.sim.advance_clock()
        self.step_idx += 1
        for i, flight in enumerate(self.sim.flights):
            self.to_run[i] -= flight.velocity * DT
            if self.to_run[i] <= 0 and math.isnan(self.t_exit_actual[i]):
                self.t_exit_actual[i] = self.step_idx * DT + self.to_run[i] / flight.velocity
        pairs = list(combinations(self.sim.flights, 2))
        self.congestion_events = sum(within(a, b, self.D_SEP, ALT_MIN_SEP) for a, b in pairs)
        self.congestion_total += self.congestion_events
        self.collided = any(within(a, b, self.COLLISION_RADIUS, DALT) for a, b in pairs)

    def action_masks(self):
        mask = [True]
        for i, flight in enumerate(self.sim.flights):
            level, speed = flight.altitude, flight.velocity
            legal = [LEVELS[0] <= level + by * DALT <= LEVELS[-1] for by in CLIMBS.values()]
            on_rails = [SPEEDS[0] <= speed + by * DVEL <= SPEEDS[-1] for by in PULSES.values()]
            legal += on_rails if self._slot_allows_pulse(i, speed) else [False, False]
            legal.append((level, speed) != self.plans[i])
            mask += [False] * N_CLEARANCES if self.hold_left[i] or self.pulse_left[i] else legal
        return np.array(mask, dtype=bool)

    def _slot_allows_pulse(self, i, speed):
        time_left, pulse = self.t_target[i] - self.step_idx * DT, 2 * self.hold_steps * DT
        if self.to_run[i] <= 0 or time_left <= 0:
            return True
        after, distance = time_left - pulse, max(self.to_run[i] - speed * pulse, 0)
        if after <= 0:
            return after >= -1e-6
        return self.vel_min * after - 1e-6 <= distance <= self.vel_max * after + 1e-6

    def collision_charge(self):
        return self.collision_rate * self.w_safe * (self.max_steps - self.step_idx)

    def _look_ahead(self):
        return (self.max_steps - self.step_idx) * DT

    def _deviations(self):
        """Each aircraft's seconds late, and levels off."""
        levels, speeds = np.array([(f.altitude, f.velocity) for f in self.sim.flights]).T
        projected = self.step_idx * DT + self.to_run / speeds
        exits = np.where(np.isnan(self.t_exit_actual), projected, self.t_exit_actual)
        return exits - self.t_target, (levels - [level for level, _ in self.plans]) / DALT

    def _cost(self, issued):
        late, off = self._deviations()
        deviation = np.minimum(1, np.hypot(late / (self.max_steps * DT), off / (N_ALTS - 1)))
        severity = sum(c.severity for c in self.sim.predict_conflicts(self._look_ahead()))
        cost = self.w_safe * (severity + deviation.mean()) + self.w_clearance * issued
        return float(cost + self.collided * self.collision_charge())

    def _observe(self):
        horizon, (late, off), values = self._look_ahead(), self._deviations(), []
        conflicts = self.sim.predict_conflicts(horizon)
        for i, flight in enumerate(self.sim.flights):
            own = (c for c in conflicts if i in (c.i, c.j))
            worst = max(own, key=lambda c: c.severity, default=None)
            threat = (worst.severity, worst.t_cpa / (worst.t_cpa + horizon)) if worst else (0, 1)
            busy = max(self.hold_left[i], self.pulse_left[i]) / (2 * self.hold_steps)
            values += [self.sim.norm_pos(flight.x), self.sim.norm_pos(flight.y)]
            values += _signed(
                self.sim.norm_alt(flight.altitude), self.sim.norm_vel(flight.velocity)
            )
            values += flight.get_heading_unit_vectors()
            values += [math.tanh(late[i] / (self.hold_steps * DT)), math.tanh(off[i] / 2)]
            values += [*_signed(self.received[i] / 6, busy, *threat), 1]
        budget = 1 - self.n_clearances / self.max_clearances
        values += [*_signed(self.step_idx / self.max_steps, budget), *self.action_masks().tolist()]
        return np.clip(values, -1, 1).astype(np.float32)

    def _info(self):
        late, off = self._deviations()
        return {
            "n": self.n,
            "m": self.m,
            "congestion_events": self.congestion_events,
            "congestion_total": self.congestion_total,
            "clearances": self.n_clearances,
            "invalids": self.n_invalids,
            "aircraft_involved": int(np.count_nonzero(self.received)),
            "collided": self.collided,
            "dt_exit": late,
            "d_alt_exit": off,
            "exit_miss": float(np.mean(abs(late) / (self.hold_steps * DT) + abs(off))),
        }


def _signed(*shares):
    return [2 * share - 1 for share in shares]
