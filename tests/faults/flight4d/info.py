"""Faults in the info dict."""

import numpy as np

from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D


@breaks("info.schema")
class KeyDropped(Flight4D):
    def info(self):
        return {key: value for key, value in super().info().items() if key != "invalids"}


@breaks("info.schema")
class CountAsAFloat(Flight4D):
    def info(self):
        return super().info() | {"m": float(self.m)}


@breaks("info.arrays")
class ListForAnArray(Flight4D):
    def info(self):
        return super().info() | {"d_alt_exit": [plan.d_alt for plan in self.plans]}


@breaks("info.congestion-events")
class CongestedTwoLevelsApart(Flight4D):
    congestion_gap = 25


@breaks("info.congestion-events")
class CongestedHalfAMetreTooFar(Flight4D):
    congestion_radius = 1000.5


@breaks("info.congestion-events")
class CongestedHalfAMetreTooNear(Flight4D):
    congestion_radius = 999.5


@breaks("info.congestion-total")
class TotalCountsSteps(Flight4D):
    def count_congestion(self, pairs):
        self.congestion_events = len(pairs)
        self.congestion_total += bool(pairs)


@breaks("info.clearances")
class MaskedActionsCount(Flight4D):
    def info(self):
        return super().info() | {"clearances": self.n_clearances + self.n_invalids}


@breaks("info.invalids")
class InvalidsNotCounted(Flight4D):
    def refuse(self, action):
        self.n_invalids = 1


@breaks("info.aircraft-involved")
class SeventhClearanceCountsAgain(Flight4D):
    def count_clearance(self, plan):
        self.aircraft_involved += plan.received == 6
        super().count_clearance(plan)


@breaks("info.collided")
class CollidedLostOnTheLastStep(Flight4D):
    def info(self):
        return super().info() | {"collided": self.collided and not self.out_of_time()}


@breaks("info.dt-exit-projected")
class ProjectedAtThePlannedSpeed(Flight4D):
    def exit_time(self, flight, plan):
        return plan.t_exit if plan.exited else self.now + plan.distance_left / plan.speed


@breaks("info.dt-exit-frozen")
class PhantomDelayAfterTheExit(Flight4D):
    def exit_time(self, flight, plan):
        return self.now + max(plan.distance_left, 0) / flight.velocity


@breaks("info.d-alt-exit")
class DeviationWithoutItsSign(Flight4D):
    def levels_off(self, flight, plan):
        return abs(super().levels_off(flight, plan))


@breaks("info.exit-miss")
class MissIsSummed(Flight4D):
    def info(self):
        return super().info() | {"exit_miss": sum(map(self.miss, self.plans))}


@breaks("info.float64")
class Float32Arrays(Flight4D):
    def info(self):
        return super().info() | {"dt_exit": np.float32([plan.dt_exit for plan in self.plans])}


@breaks("info.level-after-exit")
class LevelFrozenAtTheExit(Flight4D):
    def leave(self, flight, plan):
        plan.d_alt = self.levels_off(flight, plan)
        super().leave(flight, plan)

    def levels_off(self, flight, plan):
        return plan.d_alt if plan.exited else super().levels_off(flight, plan)


@breaks("info.quiet-start")
class CongestionCountedAtReset(Flight4D):
    def begin(self, sim):
        super().begin(sim)
        self.congestion_events = len(sim.congested_pairs(sim.flights))


@breaks("info.lockstep")
class NoCongestionOutsideTheBox(Flight4D):
    def count_congestion(self, pairs):
        super().count_congestion([p for p in pairs if not any(self.plans[i].exited for i in p)])


@breaks("info.congestion-events")
class CongestedPairsInOneByte(Flight4D):
    def count_congestion(self, pairs):
        super().count_congestion(pairs)
        self.congestion_events %= 256


@breaks("info.congestion-events")
class NoCongestionOnceAllHaveLeft(Flight4D):
    def count_congestion(self, pairs):
        super().count_congestion([] if all(plan.exited for plan in self.plans) else pairs)
