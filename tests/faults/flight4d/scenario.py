"""Faults in the way from a seed to the traffic."""

import numpy as np

from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D


@breaks("scenario.split")
class BackgroundCountOneShort(Flight4D):
    def begin(self, sim):
        super().begin(sim)
        self.m = max(self.m - 1, 0)


@breaks("scenario.n-range")
class SetNRangeIgnored(Flight4D):
    def set_n_range(self, lo, hi):
        self.validate_range(lo, hi)


@breaks("scenario.n-range")
class RefusedRangeIsKept(Flight4D):
    def set_n_range(self, lo, hi):
        self.n_lo = lo if hi > self.n_flights else self.n_lo
        super().set_n_range(lo, hi)


@breaks("scenario.n-uniform")
class TopOfTheRangeNeverDrawn(Flight4D):
    def draw_n(self):
        return int(self.generator().integers(self.n_lo, max(self.n_hi, self.n_lo + 1)))


@breaks("scenario.set-n-range")
class RangeIsClampedNotRefused(Flight4D):
    def set_n_range(self, lo, hi):
        super().set_n_range(lo, min(hi, self.n_flights))


@breaks("scenario.reset-seed-decides")
class ConstructorSeedMixedIn(Flight4D):
    def seed_generator(self, seed):
        super().seed_generator(seed and seed + (self.constructor_seed or 0))


@breaks("scenario.levels")
class BackgroundBetweenLevels(Flight4D):
    class Simulator(Flight4D.Simulator):
        def background_level(self, rng):
            return super().background_level(rng) + 6


@breaks("scenario.speeds")
class SpeedOverTheRail(Flight4D):
    class Simulator(Flight4D.Simulator):
        def background_speed(self, rng):
            return super().background_speed(rng) + 1


@breaks("scenario.starts-inside")
class OpensOnAnEmptySector(Flight4D):
    class Simulator(Flight4D.Simulator):
        def advance_into_airspace(self, max_shift=0):
            super().advance_into_airspace(max_shift)


@breaks("scenario.converging")
class NothingConverges(Flight4D):
    class Simulator(Flight4D.Simulator):
        def jitter(self):
            return 0.6 * self.airspace_limit


@breaks("scenario.converging")
class BackgroundConvergesToo(Flight4D):
    class Simulator(Flight4D.Simulator):
        def background_point(self, rng):
            return self.hotspot


@breaks("scenario.varies")
class OneScenarioNudged(Flight4D):
    def traffic(self, n, rng):
        sim = super().traffic(n, np.random.default_rng(3))
        sim.flights[0].x += rng.uniform(-5, 5)
        return sim


@breaks("scenario.conflicts")
class OneQueue(Flight4D):
    """Every track passes through every point of one line, and no aircraft catches another."""

    class Simulator(Flight4D.Simulator):
        def draw_flights(self, rng):
            super().draw_flights(rng)
            gap, lead = 19000 / len(self.flights), rng.uniform(0, 10)
            for place in range(len(self.flights)):
                along = -9900 + lead + gap * place
                self.flights[place] = self.Flight(45.0, 340, self.busy_level, along, along)


@breaks("scenario.exit-slot")
class SlotRoundedToAStep(Flight4D):
    def plan_for(self, flight):
        plan = super().plan_for(flight)
        plan.t_target = plan.t_target // 2 * 2
        return plan


@breaks("scenario.seed-for-seed")
class BackgroundMayStartOnTheHotspot(Flight4D):
    class Simulator(Flight4D.Simulator):
        def on_the_hotspot(self, point):
            return False


@breaks("scenario.seed-for-seed")
class SeedsCutTo32Bits(Flight4D):
    def seed_generator(self, seed):
        super().seed_generator(seed and seed % 2**32)


@breaks("scenario.lost")
class LostScenarioDrawnAgain(Flight4D):
    def traffic(self, n, rng):
        sim = super().traffic(n, rng)
        while not sim.all_inside() and self.n_flights < 13:  # a crowd is nearly always lost
            sim = self.Simulator(n, self.n_flights - n, rng=rng)
        return sim


@breaks("scenario.empty-sector")
class EmptyRangeAccepted(Flight4D):
    def set_n_range(self, lo, hi):
        super().set_n_range(max(lo, 1), hi)


@breaks("scenario.constructor-seed")
class ConstructorSeedSeeds(Flight4D):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.seed_generator(self.constructor_seed)


@breaks("scenario.seed-for-seed")
class BackgroundDrawnAgainOnlyOnce(Flight4D):
    class Simulator(Flight4D.Simulator):
        def background_point(self, rng):
            point = self.any_point(rng)
            return self.any_point(rng) if self.on_the_hotspot(point) else point
