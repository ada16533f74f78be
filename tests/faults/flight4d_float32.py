"""Flight4D on arrays with every number in float32, as a port to an accelerator would be.

Only the scenario is drawn in float64. The `Flight` objects are a view of the arrays.
"""

import numpy as np

from tests.faults.flight4d.airspace import ALT_MAX, ALT_MIN, DALT, DT, DVEL, VEL_MAX, VEL_MIN
from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d.sector import FL_DEC2_T, FL_INC2_T, N_CLEARANCES, RESUME, SPD_DN_T

F = np.float32
LIMIT, RADIUS = F(10_000), F(1000)
LEVEL_CHANGES = F([-DALT, DALT, -2 * DALT, 2 * DALT])


class Float32(Flight4D):
    """It has the slack that float32 needs in the slot test."""

    distance_slack = 0.05
    t_target = t_exit_actual = hold_left = pulse_left = None

    def begin(self, sim):
        self.sim, self.n, self.m = sim, sim.n, sim.m
        x, y, self.level, self.speed, heading = F([f.get_5_tuple() for f in sim.flights]).T.copy()
        self.position, angle = np.stack([x, y], 1), np.radians(heading)
        self.direction = np.stack([np.cos(angle), np.sin(angle)], 1)
        self.planned_level, self.planned_speed = self.level.copy(), self.speed.copy()
        with np.errstate(all="ignore"):
            lines = [(side - self.position) / self.direction for side in (-LIMIT, LIMIT)]
        nearest = np.where(np.hstack(lines) > 0, np.hstack(lines), np.inf).min(1)
        self.to_run, self.flown = np.where(nearest < np.inf, nearest, 2 * LIMIT), 0 * x
        self.t_target, self.t_exit_actual = self.to_run / self.speed, x * np.nan
        self.hold_left, self.pulse_left, self.sign, self.received = np.zeros((4, len(x)), int)
        self.steps = self.n_clearances = self.n_invalids = 0
        self.congestion_events = self.congestion_total = 0
        self.collided = False

    def command(self, action):
        if action == 0 or not self.mask[action]:
            self.n_invalids += action != 0
            return False
        i, clearance = divmod(action - 1, N_CLEARANCES)
        self.n_clearances += 1
        self.received[i] += 1
        if clearance == RESUME:
            self.restore(i)
        elif clearance < SPD_DN_T:
            self.level[i] += LEVEL_CHANGES[clearance]
            self.hold_left[i] = self.hold_steps * (clearance in (FL_DEC2_T, FL_INC2_T))
        else:
            self.sign[i] = -1 if clearance == SPD_DN_T else 1
            self.speed[i] += self.sign[i] * DVEL
            self.pulse_left[i] = 2 * self.hold_steps + 1
        return True

    def restore(self, who):
        self.level[who], self.speed[who] = self.planned_level[who], self.planned_speed[who]

    def fly(self):
        turning = self.pulse_left == self.hold_steps + 1
        self.speed[turning] = np.maximum(self.planned_speed - self.sign * DVEL, VEL_MIN)[turning]
        self.restore((self.hold_left == 1) | (self.pulse_left == 1))
        self.hold_left = np.maximum(self.hold_left - 1, 0)
        self.pulse_left = np.maximum(self.pulse_left - 1, 0)
        self.position += self.direction * (self.speed * DT)[:, None]
        self.flown += self.speed * DT
        self.steps += 1
        leaving = (self.flown >= self.to_run) & np.isnan(self.t_exit_actual)
        crossed = self.steps * DT - (self.flown - self.to_run) / self.speed
        self.t_exit_actual = np.where(leaving, crossed, self.t_exit_actual)
        distance, gap = np.linalg.norm(apart(self.position), axis=2), abs(apart(self.level))
        self.congestion_events = int(np.triu((distance <= RADIUS) & (gap < 2 * DALT), 1).sum())
        self.congestion_total += self.congestion_events
        self.collided = bool(np.triu((distance <= 100) & (gap < DALT), 1).any())

    def assess(self):
        now, self.distance_left = self.steps * DT, np.maximum(self.to_run - self.flown, 0)
        projected = now + self.distance_left / self.speed
        exit_time = np.where(np.isnan(self.t_exit_actual), projected, self.t_exit_actual)
        self.late, self.off = exit_time - self.t_target, (self.level - self.planned_level) / DALT
        self.mask = self.legal_actions()
        self.severity, self.t_cpa = self.predict(F(self.look_ahead()))
        rows = np.column_stack([self.position, self.level, self.speed, self.direction]).tolist()
        for f, row in zip(self.sim.flights, rows, strict=True):
            f.x, f.y, f.altitude, f.velocity, f.ux, f.uy = row

    def legal_actions(self):
        time_left, pulse = self.t_target - self.steps * DT, self.pulse_seconds()
        time, metres = time_left - pulse, np.maximum(self.distance_left - self.speed * pulse, 0)
        slack = F(self.distance_slack)
        reaches = (VEL_MIN * time - slack <= metres) & (metres <= VEL_MAX * time + slack)
        in_time = (self.distance_left == 0) | (time_left <= 0)
        in_time |= np.where(time <= 0, time >= -1e-6, reaches)
        levels = self.level[:, None] + LEVEL_CHANGES
        legal = np.column_stack(
            [
                (levels >= ALT_MIN) & (levels <= ALT_MAX),
                in_time & (self.speed - DVEL >= VEL_MIN),
                in_time & (self.speed + DVEL <= VEL_MAX),
                (self.off != 0) | (self.speed != self.planned_speed),
            ]
        )
        return np.append(True, legal & (self.hold_left + self.pulse_left == 0)[:, None])

    def predict(self, horizon):
        r, v = apart(self.position), apart(self.direction * self.speed[:, None])
        a, b, c = (v * v).sum(2), (r * v).sum(2), (r * r).sum(2) - RADIUS**2
        with np.errstate(all="ignore"):
            root = np.sqrt(b * b - a * c)
            start, end = np.maximum((-b - root) / a, 0), np.minimum((root - b) / a, horizon)
            gap = abs(apart(self.level))
            real = (start < end) & (gap < 2 * DALT)
            t_cpa = np.where(real, np.clip(-b / a, start, end), 0)
        d_cpa = np.linalg.norm(r + v * t_cpa[..., None], axis=2)
        return real * np.exp(-d_cpa / RADIUS) * np.exp(-gap / (2 * DALT)), t_cpa

    def reward(self, issued):
        deviation = np.minimum(np.hypot(self.late / (self.max_steps * DT), self.off / 9), 1)
        cost = F(self.w_safe) * (np.triu(self.severity, 1).sum() + deviation.mean())
        return -(cost + F(self.clearance_cost(issued)) + F(self.mid_air_cost()))

    def observe(self):
        worst = self.severity.max(1)
        when = self.t_cpa[np.arange(self.n_flights), self.severity.argmax(1)]
        nearness = np.where(worst > 0, when / (when + F(self.look_ahead() or 1)), 1)
        columns = [
            *(self.position / LIMIT).T,
            2 * (self.level - ALT_MIN) / (ALT_MAX - ALT_MIN) - 1,
            2 * (self.speed - VEL_MIN) / (VEL_MAX - VEL_MIN) - 1,
            *self.direction.T,
            np.tanh(self.late / (self.hold_steps * DT)),
            np.tanh(self.off / 2),
            2 * np.minimum(F(self.received) / 6, 1) - 1,
            F(np.maximum(self.hold_left, self.pulse_left)) / self.hold_steps - 1,
            *(2 * worst - 1, 2 * nearness - 1, np.ones_like(worst)),
        ]
        shared = 2 * F([self.clock(), self.budget()]) - 1
        return np.concatenate([np.stack(columns, 1).ravel(), shared, F(self.mask)]).clip(-1, 1)

    def info(self):
        return {
            "n": self.n,
            "m": self.m,
            "congestion_events": self.congestion_events,
            "congestion_total": self.congestion_total,
            "clearances": self.n_clearances,
            "invalids": self.n_invalids,
            "aircraft_involved": int(np.count_nonzero(self.received)),
            "collided": self.collided,
            "dt_exit": self.late.copy(),
            "d_alt_exit": self.off.copy(),
            "exit_miss": (abs(self.late) / (self.hold_steps * DT) + abs(self.off)).mean(),
        }


class NoSlack(Float32):
    """It keeps the slack of float64, so rounding decides the tie on a speed rail."""

    distance_slack = 1e-6


def apart(values):
    return values[None] - values[:, None]
