"""The physics of the engine that the faults subclass: clearances, motion and the mask."""

import math

import numpy as np

from tests.faults.flight4d.airspace import (
    ALT_MAX,
    ALT_MIN,
    ALT_MIN_SEP,
    DALT,
    DT,
    DVEL,
    VEL_MAX,
    VEL_MIN,
    close_pairs,
)

CLEARANCE_NAMES = ("FL_DEC", "FL_INC", "FL_DEC2_T", "FL_INC2_T", "SPD_DN_T", "SPD_UP_T", "RESUME")
N_CLEARANCES = len(CLEARANCE_NAMES)
FL_DEC, FL_INC, FL_DEC2_T, FL_INC2_T, SPD_DN_T, SPD_UP_T, RESUME = range(N_CLEARANCES)
SLACK = 1e-6


class Plan:
    """One aircraft's plan, and its progress."""

    def __init__(self, flight, distance):
        self.level, self.speed, self.distance_left = flight.altitude, flight.velocity, distance
        self.t_target, self.t_exit, self.exited = distance / flight.velocity, math.nan, False
        self.received = self.hold_left = self.pulse_left = self.pulse_sign = 0


def column(name):
    """One field of every plan, as the array that the environment shows."""
    return property(lambda self: np.array([getattr(plan, name) for plan in self.plans]))


class Sector:
    congestion_radius, congestion_gap = 1000.0, ALT_MIN_SEP
    mid_air_radius, mid_air_gap = 100.0, DALT
    distance_slack = SLACK

    t_target, t_exit_actual = column("t_target"), column("t_exit")
    hold_left, pulse_left = column("hold_left"), column("pulse_left")
    step_idx = property(lambda self: self.steps)

    def begin(self, sim):
        self.sim, self.n, self.m = sim, sim.n, sim.m
        self.plans = [self.plan_for(flight) for flight in sim.flights]
        self.steps = self.now = self.n_clearances = self.n_invalids = self.aircraft_involved = 0
        self.congestion_events = self.congestion_total = 0
        self.collided = False

    def plan_for(self, flight):
        return Plan(flight, self.sim.to_boundary(flight))

    def aircraft(self):
        return zip(self.sim.flights, self.plans, strict=True)

    # Clearances

    def command(self, action):
        """Take an action, and say whether it is to be paid for."""
        if action == 0:
            return False
        if not self.mask[action]:
            self.refuse(action)
            return False
        index, clearance = divmod(action - 1, N_CLEARANCES)
        self.count_clearance(self.plans[index])
        self.issue(self.sim.flights[index], self.plans[index], clearance)
        return True

    def refuse(self, action):
        self.n_invalids += 1

    def count_clearance(self, plan):
        self.n_clearances += 1
        self.aircraft_involved += plan.received == 0
        plan.received += 1

    def issue(self, flight, plan, clearance):
        sign = 1 if clearance in (FL_INC, FL_INC2_T, SPD_UP_T) else -1
        if clearance in (FL_DEC, FL_INC):
            self.change_level(flight, plan, sign)
        elif clearance in (FL_DEC2_T, FL_INC2_T):
            self.start_hold(flight, plan, sign)
        elif clearance in (SPD_DN_T, SPD_UP_T):
            self.start_pulse(flight, plan, sign)
        else:
            self.resume(flight, plan)

    def change_level(self, flight, plan, sign):
        flight.change_altitude(sign * DALT)

    def start_hold(self, flight, plan, sign):
        flight.change_altitude(2 * sign * DALT)
        plan.hold_left = self.hold_counter()

    def hold_counter(self):
        return self.hold_steps

    def start_pulse(self, flight, plan, sign):
        flight.change_velocity(sign * DVEL)
        plan.pulse_sign, plan.pulse_left = sign, self.pulse_counter()

    def pulse_counter(self):
        return 2 * self.hold_steps + 1

    def back_to_plan(self, flight, plan):
        flight.altitude, flight.velocity = plan.level, plan.speed

    resume = end_hold = end_pulse = back_to_plan

    # One step of flight

    def fly(self):
        for flight, plan in self.aircraft():
            if plan.hold_left:
                self.tick_hold(flight, plan)
            if plan.pulse_left:
                self.tick_pulse(flight, plan)
        self.sim.advance_clock()
        self.steps += 1
        self.now += DT
        for flight, plan in self.aircraft():
            plan.distance_left -= flight.velocity * DT
            if plan.distance_left <= 0 and not plan.exited:
                self.leave(flight, plan)
        congested = close_pairs(self.sim.flights, self.congestion_radius, self.congestion_gap)
        self.count_congestion(congested)
        self.collided = bool(congested and self.mid_airs())

    def tick_hold(self, flight, plan):
        plan.hold_left -= 1
        if plan.hold_left == 0:
            self.end_hold(flight, plan)

    def tick_pulse(self, flight, plan):
        plan.pulse_left -= 1
        if plan.pulse_left == self.hold_steps:
            self.reverse_pulse(flight, plan)
        elif plan.pulse_left == 0:
            self.end_pulse(flight, plan)

    def reverse_pulse(self, flight, plan):
        flight.change_velocity(plan.speed - plan.pulse_sign * DVEL - flight.velocity)

    def leave(self, flight, plan):
        plan.exited, plan.t_exit = True, self.now + plan.distance_left / flight.velocity

    def count_congestion(self, pairs):
        self.congestion_events = len(pairs)
        self.congestion_total += len(pairs)

    def mid_airs(self):
        return close_pairs(self.sim.flights, self.mid_air_radius, self.mid_air_gap)

    # Deviation from the plan

    def exit_time(self, flight, plan):
        return plan.t_exit if plan.exited else self.now + plan.distance_left / flight.velocity

    def levels_off(self, flight, plan):
        return (flight.altitude - plan.level) / DALT

    # The mask

    def legal_actions(self):
        mask = [True]
        for flight, plan in self.aircraft():
            mask += [False] * N_CLEARANCES if self.busy(plan) else self.legal_for(flight, plan)
        return mask

    def busy(self, plan):
        return plan.hold_left > 0 or plan.pulse_left > 0

    def legal_for(self, flight, plan):
        level, speed, in_time = flight.altitude, flight.velocity, self.may_pulse(flight, plan)
        return [
            self.may_move(level, -1),
            self.may_move(level, 1),
            self.may_move(level, -2),
            self.may_move(level, 2),
            in_time and self.within_speed_rails(speed - DVEL),
            in_time and self.within_speed_rails(speed + DVEL),
            self.may_resume(flight, plan),
        ]

    def may_move(self, level, levels):
        return ALT_MIN <= level + levels * DALT <= ALT_MAX

    def within_speed_rails(self, speed):
        return VEL_MIN <= speed <= VEL_MAX

    def may_resume(self, flight, plan):
        return flight.altitude != plan.level or flight.velocity != plan.speed

    def may_pulse(self, flight, plan):
        return self.slot_is_past(plan) or self.slot_survives_a_pulse(flight, plan)

    def slot_is_past(self, plan):
        return plan.exited or self.time_to_slot(plan) <= 0

    def time_to_slot(self, plan):
        return plan.t_target - self.now

    def pulse_seconds(self):
        return 2 * self.hold_steps * DT

    def slot_survives_a_pulse(self, flight, plan):
        pulse = self.pulse_seconds()
        seconds = self.time_to_slot(plan) - pulse
        if seconds <= 0:
            return seconds >= -SLACK
        metres = max(plan.distance_left - flight.velocity * pulse, 0)
        slack = self.distance_slack
        return VEL_MIN * seconds - slack <= metres <= VEL_MAX * seconds + slack
