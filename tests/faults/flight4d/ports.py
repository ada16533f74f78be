"""Faults of a port that hides its aircraft, or draws them in its own way."""

from tests.faults.flight4d.airspace import LEVELS, SPEEDS, pick
from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d.hidden import hidden
from tests.faults.flight4d.scenario import LostScenarioDrawnAgain


class OwnGenerator(Flight4D):
    """No fault: the same draws, from another stream."""

    def seed_generator(self, seed):
        super().seed_generator(None if seed is None else 3 * seed + 1)


@breaks("dynamics.known-state")
class NothingToGoBy(hidden(OwnGenerator)):
    """It has all the rest of the surface."""

    def __getattr__(self, name):
        if name == "sim" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._env, name)


@breaks("traffic.spread")
class BackgroundNeverAtTopSpeed(Flight4D):
    class Simulator(Flight4D.Simulator):
        def background_speed(self, rng):
            return min(super().background_speed(rng), 480)


class PositionsBeforeEntryAtReset(Flight4D):
    """Only what `reset` returns is wrong."""

    def reset(self, *, seed=None, options=None):
        observation, info = super().reset(seed=seed, options=options)
        if self.is_affected(seed):
            observation[:2] = 0
        return observation, info

    def is_affected(self, seed):
        return True


class OneWrongReset(PositionsBeforeEntryAtReset):
    def is_affected(self, seed):
        return seed == 1000


class OneOtherScenario(Flight4D):
    def seed_generator(self, seed):
        super().seed_generator(1001 if seed == 1000 else seed)


class Bare:
    """A port with no spaces, no base class and no options."""

    inside = Flight4D

    def __init__(self, **arguments):
        env = self.inside(**arguments)
        self.step, self.action_masks = env.step, env.action_masks
        self.reset = lambda seed=None: env.reset(seed=seed)


class PlainState(hidden(OwnGenerator)):
    def aircraft_state(self):
        env = self._env
        arrays = zip(env.hold_left, env.pulse_left, env.t_target, env.t_exit_actual, strict=True)
        return [[*f.get_5_tuple(), *more] for f, more in zip(env.sim.flights, arrays, strict=True)]


class OwnGeneratorNeverReturns(OwnGenerator):
    def end_hold(self, flight, plan):
        pass


WrongAtReset = hidden(PositionsBeforeEntryAtReset)
WrongAtOneReset = hidden(OneWrongReset)
WrongForOneSeed = hidden(OneOtherScenario)
GivenAndWrong = hidden(OwnGeneratorNeverReturns, scenario=True)


class OwnDraws(OwnGenerator):
    """No fault: each draw has a method, for the faults below to change."""

    class Simulator(Flight4D.Simulator):
        def heading(self, rng):
            return rng.uniform(0, 360)

        def speed(self, heading, rng):
            return pick(SPEEDS, rng)

        def level(self, rng):
            return self.busy_level

        def converging_flight(self, rng):
            heading = self.heading(rng)
            return self.Flight(heading, self.speed(heading, rng), self.level(rng), *self.hotspot)


@breaks("traffic.shared-level")
class ConvergingOnDifferentLevels(OwnDraws):
    class Simulator(OwnDraws.Simulator):
        def level(self, rng):
            return pick(LEVELS, rng)


class HeadingsStopAt342(OwnDraws):
    class Simulator(OwnDraws.Simulator):
        def heading(self, rng):
            return rng.uniform(0, 342)


class LowerLevelsPreferred(OwnDraws):
    class Simulator(OwnDraws.Simulator):
        def level(self, rng):
            if not hasattr(self, "chosen"):
                self.chosen = pick(LEVELS[:5] if rng.random() < 0.8 else LEVELS[5:], rng)
            self.busy_level = self.chosen
            return self.chosen


@breaks("traffic.independent")
class SpeedFixedByHeading(OwnDraws):
    class Simulator(OwnDraws.Simulator):
        def speed(self, heading, rng):
            return SPEEDS[int(heading // 36)]


class TwoConvergeTooOften(OwnDraws):
    def draw_n(self):
        if (self.n_lo, self.n_hi) != (2, 4):
            return super().draw_n()
        return int(self.generator().choice([2, 3, 4], p=[0.43, 0.285, 0.285]))


@breaks("traffic.positions")
class JitterTwiceAsWide(OwnDraws):
    class Simulator(OwnDraws.Simulator):
        def jitter(self):
            return 2 * super().jitter()


@breaks("traffic.lost")
class OwnLostScenarioDrawnAgain(OwnDraws, LostScenarioDrawnAgain):
    pass


class NoMidAirInItsOwnScenarios(OwnDraws):
    def reset(self, *, seed=None, options=None):
        self.mid_air_radius = Flight4D.mid_air_radius if options else -1
        return super().reset(seed=seed, options=options)


@breaks("traffic.left-alone")
class OwnScenariosNeverCollide(hidden(NoMidAirInItsOwnScenarios, scenario=True)):
    pass
