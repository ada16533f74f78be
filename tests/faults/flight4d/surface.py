"""Faults in the constructor, the attributes, the simulator and the aircraft."""

import math
from collections import namedtuple

from tests.faults.flight4d.airspace import ALT_MIN_SEP, VEL_MAX, VEL_MIN, close_pairs
from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D

ConflictWithALength = namedtuple(
    "ConflictWithALength", "i j t_enter t_cpa length d_cpa d_alt center radius severity"
)


@breaks("surface.arguments")
class NoGamma(Flight4D):
    def __init__(self, **arguments):
        if "gamma" in arguments:
            raise TypeError("__init__() got an unexpected keyword argument 'gamma'")
        super().__init__(**arguments)


@breaks("surface.defaults")
class BudgetOf39(Flight4D):
    def __init__(self, max_clearances=39, **arguments):
        super().__init__(max_clearances=max_clearances, **arguments)


@breaks("surface.defaults")
class CollisionRateOf2(Flight4D):
    def __init__(self, collision_rate=2.0, **arguments):
        super().__init__(collision_rate=collision_rate, **arguments)


@breaks("surface.whole-range")
class OneAircraftRefused(Flight4D):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        assert self.n_flights > 1


@breaks("surface.state")
class NoPulseLeft(Flight4D):
    pulse_left = property()


@breaks("surface.attributes")
class GammaNotKept(Flight4D):
    def __init__(self, gamma=None, **arguments):
        super().__init__(**arguments)


@breaks("surface.constants")
class WrongSeparationAttribute(Flight4D):
    D_SEP = 500.0


@breaks("surface.argument-order")
class StepsAndHoldSwapped(Flight4D):
    def __init__(
        self,
        n_flights=5,
        n_range=(2, 4),
        hold_steps=5,
        max_steps=50,
        w_safe=3.0,
        w_clearance=0.15,
        collision_rate=3.0,
        gamma=0.99,
        max_clearances=40,
        seed=None,
    ):
        rest = w_safe, w_clearance, collision_rate, gamma, max_clearances, seed
        super().__init__(n_flights, n_range, max_steps, hold_steps, *rest)


@breaks("surface.simulator")
class AlwaysShiftsOnce(Flight4D):
    class Simulator(Flight4D.Simulator):
        calls = 0

        def advance_into_airspace(self, max_shift=200):
            self.calls += 1
            if self.calls == 3:  # the first two are the reset's
                self.advance_clock()
            super().advance_into_airspace(max_shift)


@breaks("surface.flight")
class DictKeyedBackwards(Flight4D):
    class Flight(Flight4D.Flight):
        def get_5_tuple_dict(self):
            return dict(zip(self.TUPLE5KEYS[::-1], self.get_5_tuple(), strict=True))


@breaks("surface.scalings")
class DenormIsNoInverse(Flight4D):
    class Simulator(Flight4D.Simulator):
        def denorm_vel(self, share):
            return VEL_MIN + share * VEL_MAX


@breaks("surface.conflict-records")
class ConflictWithoutADuration(Flight4D):
    class Simulator(Flight4D.Simulator):
        Conflict = ConflictWithALength


@breaks("surface.heading-order")
class CompassHeadings(Flight4D):
    class Flight(Flight4D.Flight):
        def get_5_tuple(self):
            return self.x, self.y, self.altitude, self.velocity, 90 - self.heading


@breaks("surface.original-attributes")
class NoStepIdx(Flight4D):
    step_idx = property()


@breaks("surface.original-flight")
class ShortKeyNames(Flight4D):
    class Flight(Flight4D.Flight):
        TUPLE5KEYS = ("x", "y", "alt", "vel", "hdg")


@breaks("surface.original-conflicts")
class FormationsNeverConflict(Flight4D):
    class Simulator(Flight4D.Simulator):
        def half_window_in_formation(self, outside):
            return 0.0


@breaks("surface.original-congestion")
class OneEntryAPair(Flight4D):
    class Simulator(Flight4D.Simulator):
        def congested_groups(self, flights):
            return self.congested_pairs(flights)


@breaks("surface.original-scalings")
class HeadingOver180(Flight4D):
    class Simulator(Flight4D.Simulator):
        def norm_heading(self, heading):
            return heading / 180


@breaks("surface.original-simulator")
class JitterIgnoresTheLimit(Flight4D):
    class Simulator(Flight4D.Simulator):
        def jitter(self):
            return 10


@breaks("surface.original-conflicts")
class FarPairsAreNeverInConflict(Flight4D):
    class Simulator(Flight4D.Simulator):
        def conflict(self, i, j, a, b, horizon, radius):
            far = math.hypot(a.x - b.x, a.y - b.y) > 35_000
            return None if far else super().conflict(i, j, a, b, horizon, radius)


@breaks("surface.original-conflicts")
class ConflictsIgnoreTheLimit(Flight4D):
    class Simulator(Flight4D.Simulator):
        def conflict(self, i, j, a, b, horizon, radius):
            return super().conflict(i, j, a, b, horizon, 1000.0)


@breaks("surface.original-congestion")
class CongestionIgnoresTheLimit(Flight4D):
    class Simulator(Flight4D.Simulator):
        def congested_pairs(self, flights):
            return close_pairs(flights, 1000.0, ALT_MIN_SEP)


@breaks("surface.attributes")
class GammaOfZeroIsTheDefault(Flight4D):
    def __init__(self, gamma=None, **arguments):
        super().__init__(gamma=gamma or 0.99, **arguments)


@breaks("surface.assigned-settings")
class WeightReadAtReset(Flight4D):
    def begin(self, sim):
        super().begin(sim)
        self.price = self.w_clearance

    def clearance_cost(self, issued):
        return self.price * issued


@breaks("surface.refused-action")
class RefusedActionIsCounted(Flight4D):
    def command(self, action):
        self.n_invalids += action >= self.n_actions
        return super().command(action)


@breaks("surface.own-range")
class KeepsTheCallersRange(Flight4D):
    def __init__(self, n_range=(2, 4), **arguments):
        super().__init__(n_range=n_range, **arguments)
        self.n_range = n_range

    def set_n_range(self, lo, hi):
        super().set_n_range(lo, hi)
        self.n_range = lo, hi

    def draw_n(self):
        self.n_lo, self.n_hi = self.n_range
        return super().draw_n()


@breaks("surface.original-edges")
class EmptyListMeansEveryFlight(Flight4D):
    class Simulator(Flight4D.Simulator):
        def predict_conflicts(self, horizon, flights=None):
            return super().predict_conflicts(horizon, flights or None)


@breaks("surface.original-edges")
class PositionsOverTheDefaultLimit(Flight4D):
    class Simulator(Flight4D.Simulator):
        def norm_pos(self, pos):
            return pos / 10_000


@breaks("surface.conflict-records")
class ConflictsLastOneStep(Flight4D):
    class Simulator(Flight4D.Simulator):
        def conflict(self, *arguments):
            found = super().conflict(*arguments)
            return found and found._replace(duration=2.0)
