"""Faults in the reward."""

import math

from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d.sector import N_CLEARANCES, RESUME


@breaks("reward.finite")
class NanOnAMidAir(Flight4D):
    def mid_air_cost(self):
        return math.nan if self.collided else 0.0


@breaks("reward.quiet-is-free")
class CostForLiving(Flight4D):
    def reward(self, issued):
        return super().reward(issued) - 0.001


@breaks("reward.safety")
class WorstConflictOnly(Flight4D):
    def safety_cost(self):
        return self.w_safe * max((conflict.severity for conflict in self.conflicts), default=0.0)


@breaks("reward.deviation")
class DeviationNotSharedOut(Flight4D):
    def timeliness_cost(self):
        return super().timeliness_cost() * self.n_flights


@breaks("reward.terms-add")
class OnlyTheGreaterCost(Flight4D):
    def timeliness_cost(self):
        return max(super().timeliness_cost() - self.safety_cost(), 0.0)


@breaks("reward.clearance")
class ClearanceCostTiedToWSafe(Flight4D):
    def clearance_cost(self, issued):
        return self.w_safe / 20 * issued


@breaks("reward.clearance")
class ResumeIsFree(Flight4D):
    def command(self, action):
        return super().command(action) and (action - 1) % N_CLEARANCES != RESUME


@breaks("reward.masked-is-free")
class MaskedActionIsCharged(Flight4D):
    def command(self, action):
        return super().command(action) or action != 0


@breaks("reward.mid-air-charge")
class FlatCharge(Flight4D):
    def collision_charge(self):
        return self.collision_rate * self.w_safe * self.max_steps


@breaks("reward.mid-air-charge")
class ChargeOneStepTooMany(Flight4D):
    def collision_charge(self):
        return super().collision_charge() + self.collision_rate * self.w_safe


@breaks("reward.collision-charge-method")
class ChargeAsAReward(Flight4D):
    def collision_charge(self):
        return -super().collision_charge()

    def mid_air_cost(self):
        return -super().mid_air_cost()


@breaks("reward.free-last-step")
class LastStepIsCharged(Flight4D):
    def safety_cost(self):
        return self.w_safe * sum(c.severity for c in self.predict(self.look_ahead() or 0.01))


@breaks("reward.lockstep")
class DeviationOverTenLevels(Flight4D):
    levels_in_a_deviation = 10


@breaks("reward.deviation")
class DeviationNotCapped(Flight4D):
    greatest_deviation = 1.001
