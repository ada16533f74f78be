"""Faults of a port that hides its aircraft, or draws them in its own way."""

from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Flight4D
from tests.faults.flight4d.hidden import hidden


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
