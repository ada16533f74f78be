"""Faults in how an episode ends."""

from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D


@breaks("termination.by-horizon")
class HorizonOneLate(Flight4D):
    def out_of_time(self):
        return self.steps > self.max_steps


@breaks("termination.limits-truncate")
class TimeLimitAsTermination(Flight4D):
    def flags(self):
        return any(super().flags()), False


@breaks("termination.can-collide")
class NothingCollides(Flight4D):
    def mid_airs(self):
        return []


@breaks("termination.full-length")
class EndsAtStep30(Flight4D):
    def out_of_time(self):
        return self.steps >= min(self.max_steps, 30)


@breaks("termination.mid-air")
class MidAirOneLevelApart(Flight4D):
    mid_air_gap = 13


@breaks("termination.mid-air")
class MidAirHalfAMetreTooFar(Flight4D):
    mid_air_radius = 100.5


@breaks("termination.mid-air")
class MidAirHalfAMetreTooNear(Flight4D):
    mid_air_radius = 99.5


@breaks("termination.horizon")
class HorizonOneEarly(Flight4D):
    def out_of_time(self):
        return self.steps >= self.max_steps - 1


@breaks("termination.budget")
class MaskedActionsSpendTheBudget(Flight4D):
    def out_of_clearances(self):
        return self.n_clearances + self.n_invalids >= self.max_clearances


@breaks("termination.lockstep")
class MidAirHidesTruncation(Flight4D):
    def flags(self):
        terminated, truncated = super().flags()
        return terminated, truncated and not terminated


@breaks("termination.lockstep")
class NoMidAirOutsideTheBox(Flight4D):
    def mid_airs(self):
        return [pair for pair in super().mid_airs() if not any(self.plans[i].exited for i in pair)]


@breaks("termination.mid-air")
class NoMidAirOnceAllHaveLeft(Flight4D):
    def mid_airs(self):
        return [] if all(plan.exited for plan in self.plans) else super().mid_airs()
