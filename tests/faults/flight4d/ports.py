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
    pass


@breaks("traffic.spread")
class BackgroundNeverAtTopSpeed(Flight4D):
    class Simulator(Flight4D.Simulator):
        def background_speed(self, rng):
            return min(super().background_speed(rng), 480)
