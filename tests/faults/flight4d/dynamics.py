"""Faults in motion, and in what the clearances do."""

import math

import numpy as np

from tests.faults.flight4d.airspace import DALT, VEL_MAX
from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D


@breaks("dynamics.straight-track")
class PulseTurnsTheAircraft(Flight4D):
    def start_pulse(self, flight, plan, sign):
        super().start_pulse(flight, plan, sign)
        flight.turn_to(flight.heading + 0.01)


@breaks("dynamics.motion")
class OneSecondAStep(Flight4D):
    class Simulator(Flight4D.Simulator):
        tick = 1


@breaks("dynamics.level-change")
class ClimbAndDescendSwapped(Flight4D):
    def change_level(self, flight, plan, sign):
        super().change_level(flight, plan, -sign)


@breaks("dynamics.two-level-step")
class HoldFromTheEntryLevel(Flight4D):
    def start_hold(self, flight, plan, sign):
        flight.altitude = plan.level
        super().start_hold(flight, plan, sign)


@breaks("dynamics.hold-length")
class HoldIgnoresHoldSteps(Flight4D):
    def hold_counter(self):
        return 5


@breaks("dynamics.hold-returns")
class HoldNeverReturns(Flight4D):
    def end_hold(self, flight, plan):
        pass


@breaks("dynamics.resume")
class ResumeGoesOneLevelOnly(Flight4D):
    def resume(self, flight, plan):
        flight.change_altitude(DALT * np.sign(plan.level - flight.altitude))


@breaks("dynamics.pulse-neutral")
class PulseCounterOneShort(Flight4D):
    def pulse_counter(self):
        return 2 * self.hold_steps


@breaks("dynamics.pulse-neutral")
class PulseIsNeverPaidBack(Flight4D):
    def reverse_pulse(self, flight, plan):
        flight.velocity = plan.speed


@breaks("dynamics.pulse-length")
class PulseCounterStartsHigh(Flight4D):
    def pulse_counter(self):
        return super().pulse_counter() + 1

    def tick_pulse(self, flight, plan):
        plan.pulse_left -= 1
        if plan.pulse_left == self.hold_steps + 1:
            self.reverse_pulse(flight, plan)
        elif plan.pulse_left == 1:
            self.end_pulse(flight, plan)


@breaks("dynamics.pulse-shape")
class PulsesSwapped(Flight4D):
    def start_pulse(self, flight, plan, sign):
        super().start_pulse(flight, plan, -sign)


@breaks("dynamics.pulse-at-rail")
class TopRailAt530(Flight4D):
    class Flight(Flight4D.Flight):
        fastest = 530


@breaks("dynamics.level-steady")
class LevelChangeMovesTwoAircraft(Flight4D):
    def change_level(self, flight, plan, sign):
        super().change_level(flight, plan, sign)
        if plan is self.plans[0] and self.n_flights > 1:
            self.sim.flights[-1].change_altitude(sign * DALT)


@breaks("dynamics.speed-steady")
class ClimbCostsSpeed(Flight4D):
    def change_level(self, flight, plan, sign):
        super().change_level(flight, plan, sign)
        flight.change_velocity(-1 if plan.received == 7 else 0)


@breaks("dynamics.exit-time")
class ExitRoundedToTheStep(Flight4D):
    def leave(self, flight, plan):
        plan.exited, plan.t_exit = True, self.now


@breaks("dynamics.short-hold")
class FullHold(Flight4D):
    def hold_counter(self):
        return self.hold_steps + 1


@breaks("dynamics.floor-pulse")
class NoFloor(Flight4D):
    class Flight(Flight4D.Flight):
        slowest = -math.inf


@breaks("dynamics.ceiling-pulse")
class Ceiling(Flight4D):
    class Flight(Flight4D.Flight):
        fastest = VEL_MAX


@breaks("dynamics.pulse-resets-level")
class PulseKeepsTheLevel(Flight4D):
    def end_pulse(self, flight, plan):
        flight.velocity = plan.speed


@breaks("dynamics.lockstep")
class SlotOfALostAircraft(Flight4D):
    class Simulator(Flight4D.Simulator):
        def run_when_lost(self):
            return self.airspace_limit


@breaks("dynamics.level-change")
class ActionInOneByte(Flight4D):
    def read_action(self, action):
        return super().read_action(action) % 256


@breaks("dynamics.hold-length")
class HoldCounterInOneByte(Flight4D):
    def hold_counter(self):
        return self.hold_steps % 256
