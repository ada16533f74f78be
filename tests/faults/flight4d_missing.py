"""The engine with one feature left out, either masked or accepted and then ignored."""

from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d.sector import FL_DEC2_T, FL_INC2_T, N_CLEARANCES


class HoldsMasked(Flight4D):
    def legal_for(self, flight, plan):
        legal = super().legal_for(flight, plan)
        legal[FL_DEC2_T] = legal[FL_INC2_T] = False
        return legal


class HoldsIgnored(Flight4D):
    def start_hold(self, flight, plan, sign):
        pass


class PulsesMasked(Flight4D):
    def may_pulse(self, flight, plan):
        return False


class PulsesIgnored(Flight4D):
    def start_pulse(self, flight, plan, sign):
        pass


class NoBudget(Flight4D):
    def out_of_clearances(self):
        return False


class NoExits(Flight4D):
    def leave(self, flight, plan):
        pass

    def exit_time(self, flight, plan):
        return self.now + max(plan.distance_left, 0) / flight.velocity


class NoMidAirs(Flight4D):
    def mid_airs(self):
        return []


class ClearancesMasked(Flight4D):
    def legal_for(self, flight, plan):
        return [False] * N_CLEARANCES


class ClearancesIgnored(Flight4D):
    def issue(self, flight, plan, clearance):
        pass
