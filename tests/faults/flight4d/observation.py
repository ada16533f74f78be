"""Faults in the observation and its space."""

import math

import numpy as np

from tests.faults.flight4d.airspace import AIRSPACE, ALT_MIN, ALT_MIN_SEP, DALT, DT
from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D


@breaks("observation.space")
class Float64Space(Flight4D):
    def observations(self):
        return super().observations(dtype=np.float64)


@breaks("observation.in-space")
class Float64Observation(Flight4D):
    def observe(self):
        return super().observe().astype(float)


@breaks("observation.in-space")
class NotClipped(Flight4D):
    clip_at = 9.0


@breaks("observation.in-space")
class NanWithNoConflict(Flight4D):
    nearness_of_no_conflict = math.nan


@breaks("observation.mask-tail")
class StaleMaskInTheObservation(Flight4D):
    def step(self, action):
        stale = self.mask
        obs, *rest = super().step(action)
        obs[self.mask_offset :] = stale
        return obs, *rest


@breaks("observation.layout")
class BoundsOf2(Flight4D):
    def observations(self):
        return super().observations(high=2.0)


@breaks("observation.position")
class XAndYSwapped(Flight4D):
    def features(self, flight, plan):
        return super().features(flight, plan) | {"x": flight.y / AIRSPACE, "y": flight.x / AIRSPACE}


@breaks("observation.level")
class LevelOverTenLevels(Flight4D):
    class Simulator(Flight4D.Simulator):
        def norm_alt(self, altitude):
            return (altitude - ALT_MIN) / (10 * DALT)


@breaks("observation.speed")
class SpeedNotRescaled(Flight4D):
    def features(self, flight, plan):
        return super().features(flight, plan) | {"vel": self.sim.norm_vel(flight.velocity)}


@breaks("observation.heading")
class HeadingComponentsSwapped(Flight4D):
    def features(self, flight, plan):
        return super().features(flight, plan) | {"sin_hdg": flight.uy, "cos_hdg": flight.ux}


@breaks("observation.dt-exit")
class LatenessOverTenSeconds(Flight4D):
    def features(self, flight, plan):
        return super().features(flight, plan) | {"dt_exit": math.tanh(plan.dt_exit / 10)}


@breaks("observation.d-alt")
class DeviationInAltitudeUnits(Flight4D):
    def features(self, flight, plan):
        return super().features(flight, plan) | {"d_alt": math.tanh(plan.d_alt * DALT / 2)}


@breaks("observation.clearance-count")
class CountSaturatesAt7(Flight4D):
    saturation = 7


@breaks("observation.manoeuvre")
class CountdownIsAFlag(Flight4D):
    def features(self, flight, plan):
        return super().features(flight, plan) | {"hold_left": 0.0 if self.busy(plan) else -1.0}


@breaks("observation.severity")
class LastConflictNotTheWorst(Flight4D):
    def is_the_worst(self, conflict, plan):
        return True


@breaks("observation.severity")
class LinearCreditForOneLevel(Flight4D):
    class Simulator(Flight4D.Simulator):
        def severity(self, d_cpa, d_alt, radius):
            return math.exp(-d_cpa / radius) * (1 - d_alt / ALT_MIN_SEP)


@breaks("observation.t-conflict")
class NoConflictReadsMinusOne(Flight4D):
    nearness_of_no_conflict = 0.0


@breaks("observation.t-conflict")
class EveryConflictIsAsNear(Flight4D):
    def nearness(self, conflict):
        return 0.25


@breaks("observation.active")
class ActiveIsZero(Flight4D):
    def features(self, flight, plan):
        return super().features(flight, plan) | {"active": 0.0}


@breaks("observation.clock")
class ClockOver50Steps(Flight4D):
    def clock(self):
        return self.steps / 50


@breaks("observation.budget")
class BudgetSpentNotLeft(Flight4D):
    def budget(self):
        return self.n_clearances / self.max_clearances


@breaks("observation.free-last-step")
class ConflictsSeenOnTheLastStep(Flight4D):
    def look_ahead(self):
        return max(super().look_ahead(), 0.01 * DT)


@breaks("observation.lockstep")
class TimeToEntryNotToClosestApproach(Flight4D):
    def nearness(self, conflict):
        return conflict.t_enter / (conflict.t_enter + self.look_ahead())


@breaks("observation.clearance-count")
class CountOfClearancesWraps(Flight4D):
    def count_clearance(self, plan):
        super().count_clearance(plan)
        plan.received = (plan.received - 1) % 255 + 1


@breaks("observation.lockstep")
class LookAheadOfTenMinutesAtMost(Flight4D):
    def look_ahead(self):
        return min(super().look_ahead(), 600)


@breaks("observation.lockstep")
class LookAheadCappedAtAnHour(Flight4D):
    def predict(self, seconds):
        return super().predict(min(seconds, 3600))


@breaks("observation.lockstep")
class NoConflictsOnceAllHaveLeft(Flight4D):
    def predict(self, seconds):
        return [] if all(plan.exited for plan in self.plans) else super().predict(seconds)
