"""Faults in the action mask."""

from tests.faults.flight4d.airspace import ALT_MAX, ALT_MIN, DALT, VEL_MAX, VEL_MIN
from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d.sector import FL_DEC, FL_INC, N_CLEARANCES


@breaks("mask.well-formed")
class MaskOfFloats(Flight4D):
    def action_masks(self):
        return super().action_masks() * 1.0


@breaks("mask.read-only")
class AskingForTheMaskIsCounted(Flight4D):
    def action_masks(self):
        self.n_invalids += 1
        return super().action_masks()


@breaks("mask.idle")
class IdleMaskedOnTheLastStep(Flight4D):
    def legal_actions(self):
        return [self.steps != 50, *super().legal_actions()[1:]]


@breaks("mask.masked-not-flown")
class MaskedClimbIsFlown(Flight4D):
    def refuse(self, action):
        super().refuse(action)
        index, clearance = divmod(action - 1, N_CLEARANCES)
        self.sim.flights[index].change_altitude(DALT if clearance == FL_INC else 0)


@breaks("mask.busy")
class PulsingAircraftTakeClearances(Flight4D):
    def busy(self, plan):
        return plan.hold_left > 0 or plan.pulse_left > 1


@breaks("mask.up-to-date")
class StaleMask(Flight4D):
    def command(self, action):
        self.stale = super().legal_actions()
        return super().command(action)

    def legal_actions(self):
        return self.stale if self.steps else super().legal_actions()


@breaks("mask.level-rails")
class TopLevelOutOfReach(Flight4D):
    def may_move(self, level, levels):
        return ALT_MIN <= level + levels * DALT < ALT_MAX


@breaks("mask.two-level-headroom")
class OneLevelOfHeadroom(Flight4D):
    def may_move(self, level, levels):
        return super().may_move(level, 1 if levels > 0 else -1)


@breaks("mask.resume")
class ResumeAlwaysLegal(Flight4D):
    def may_resume(self, flight, plan):
        return True


@breaks("mask.speed-rails")
class NoSpeedRails(Flight4D):
    def within_speed_rails(self, speed):
        return True


@breaks("mask.dead-end")
class NoDeadEnds(Flight4D):
    def may_pulse(self, flight, plan):
        return True


@breaks("mask.slot-reachable")
class EpisodeClockForTheSlot(Flight4D):
    def time_to_slot(self, plan):
        return 100 - self.now


@breaks("mask.after-exit")
class OnlyClimbsAfterTheExit(Flight4D):
    def legal_for(self, flight, plan):
        legal = super().legal_for(flight, plan)
        legal[FL_DEC] &= not plan.exited
        return legal


@breaks("mask.slot-tie")
class NoSlackInTheSlotTest(Flight4D):
    distance_slack = 0.0


@breaks("mask.floor-pulse")
class FloorPulseMasked(Flight4D):
    def may_pulse(self, flight, plan):
        return flight.velocity > VEL_MIN and super().may_pulse(flight, plan)


@breaks("mask.ceiling-pulse")
class CeilingPulseMasked(Flight4D):
    def may_pulse(self, flight, plan):
        return flight.velocity < VEL_MAX and super().may_pulse(flight, plan)


@breaks("mask.speed-after-exit")
class NoPulseAfterTheExit(Flight4D):
    def may_pulse(self, flight, plan):
        return not self.slot_is_past(plan) and self.slot_survives_a_pulse(flight, plan)


@breaks("mask.lockstep")
class PulseLegalAMomentTooLong(Flight4D):
    def pulse_seconds(self):
        return super().pulse_seconds() - 0.05
