"""Faults in the Gymnasium contract: spaces, return values, seeding and actions."""

import copy
import os

import gymnasium
import numpy as np

from tests.faults.flight4d.bank import breaks
from tests.faults.flight4d.engine import Engine, Flight4D


def reused(env, array):
    """The same values, in the array that the environment handed out first."""
    buffer = vars(env).setdefault("buffer", array)
    buffer[:] = array
    return buffer


@breaks("api.responsive")
class ExitsOnAMidAir(Flight4D):
    def flags(self):
        return os._exit(3) if self.collided else super().flags()


@breaks("api.constructs")
class ConstructorRaises(Flight4D):
    def actions(self):
        raise RuntimeError("no")


@breaks("api.no-exceptions")
class MaskedActionRaises(Flight4D):
    def refuse(self, action):
        raise ValueError("illegal")


@breaks("api.action-space")
class OneActionTooMany(Flight4D):
    def actions(self):
        return gymnasium.spaces.Discrete(self.n_actions + 1)


@breaks("api.reset-returns")
class ResetWithoutInfo(Flight4D):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed, options=options)[0]


@breaks("api.step-returns")
class FourValueStep(Flight4D):
    def flags(self):
        return [any(super().flags())]


@breaks("api.fresh-buffers")
class ReusedObservation(Flight4D):
    def observe(self):
        return reused(self, super().observe())


@breaks("api.fresh-buffers")
class ReusedMask(Flight4D):
    def action_masks(self):
        return reused(self, super().action_masks())

    def assess(self):
        super().assess()
        self.action_masks()


@breaks("api.fresh-buffers")
class ReusedInfoArray(Flight4D):
    def info(self):
        info = super().info()
        return info | {"dt_exit": reused(self, info["dt_exit"])}


@breaks("api.fresh-buffers")
class ReusedInfoDict(Flight4D):
    def info(self):
        vars(self).setdefault("buffer", {}).update(super().info())
        return self.buffer


@breaks("api.global-generators")
class GlobalGenerator(Flight4D):
    def seed_generator(self, seed):
        super().seed_generator(seed)
        if seed is not None:
            np.random.seed(seed % 2**32)

    def scenario_seed(self):
        return np.random.randint(2**31 - 1)


@breaks("api.deterministic")
class UnseededScenario(Flight4D):
    def scenario_seed(self):
        return None


@breaks("api.seed-zero")
class SeedZeroAsNoSeed(Flight4D):
    def seed_generator(self, seed):
        super().seed_generator(seed or None)


@breaks("api.unseeded-resets")
class UnseededResetLeavesTheStream(Flight4D):
    def seed_generator(self, seed):
        self.np_random = np.random.default_rng(seed)


@breaks("api.resets-differ")
class ReseedsOnEveryReset(Flight4D):
    last_seed = None

    def seed_generator(self, seed):
        self.last_seed = self.last_seed if seed is None else seed
        super().seed_generator(self.last_seed)


@breaks("api.reset-forgets")
class InvalidsSurviveAReset(Flight4D):
    n_invalids = 0

    def begin(self, sim):
        earlier = self.n_invalids
        super().begin(sim)
        self.n_invalids = earlier


@breaks("api.isolated")
class GeneratorSharedByTheClass(Flight4D):
    shared = None

    def seed_generator(self, seed):
        super().seed_generator(seed)
        if seed is not None or self.shared is None:
            type(self).shared = self.np_random

    def generator(self):
        return self.shared


@breaks("api.same-in-any-process")
class HashOfAString(Flight4D):
    def scenario_seed(self):
        return int(self.generator().integers(9999)) + abs(hash("sector"))


@breaks("api.action-types")
class RefusesArrays(Flight4D):
    def read_action(self, action):
        if isinstance(action, np.ndarray):
            raise ValueError("an action is a whole number")
        return int(action)


@breaks("api.action-types")
class NumPyIntegersIdle(Flight4D):
    def read_action(self, action):
        return 0 if isinstance(action, np.generic) else super().read_action(action)


@breaks("api.gymnasium-env")
class NoBaseClass(Engine):
    np_random = None

    def seed_generator(self, seed):
        if seed is not None or self.np_random is None:
            self.np_random = np.random.default_rng(seed)


@breaks("api.check-env")
class GeneratorOfItsOwn(Flight4D):
    rng = None

    def seed_generator(self, seed):
        if seed is not None or self.rng is None:
            self.rng = np.random.default_rng(seed)

    def generator(self):
        return self.rng


@breaks("api.reset-options")
class ResetTakesNoOptions(Flight4D):
    def reset(self, *, seed=None):
        return super().reset(seed=seed)


@breaks("api.reset-forgets")
class RepeatedSeedIsIgnored(Flight4D):
    last_seed = None

    def seed_generator(self, seed):
        repeated = seed is not None and seed == self.last_seed and self.steps == 0
        super().seed_generator(None if repeated else seed)
        self.last_seed = seed


@breaks("api.deterministic")
class SeedNotPassedOn(Flight4D):
    def seed_generator(self, seed):
        pass


@breaks("api.no-auto-reset")
class ResetsAfterAMidAir(Flight4D):
    def step(self, action):
        returned = super().step(action)
        if self.collided:
            self.reset()
        return returned


@breaks("api.action-untouched")
class ClearsTheActionArray(Flight4D):
    def read_action(self, action):
        number = super().read_action(action)
        if isinstance(action, np.ndarray):
            action.fill(0)
        return number


@breaks("api.space-seeding")
class SpaceBuiltAtEachLook(Flight4D):
    action_space = property(lambda self: self.actions(), lambda self, space: None)


@breaks("api.time-limit")
class UnderATimeLimit(gymnasium.Wrapper):
    def __init__(self, **arguments):
        super().__init__(gymnasium.wrappers.TimeLimit(Flight4D(**arguments), 50))


@breaks("api.caller-writes")
class HandsOutItsOwnMask(Flight4D):
    def assess(self):
        super().assess()
        self.mask = np.array(self.mask)

    def action_masks(self):
        return self.mask


@breaks("api.copies")
class CopySharesTheGenerator(Flight4D):
    def __deepcopy__(self, memo):
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo), _np_random=self.np_random)
        return twin


@breaks("api.copies")
class CopySharesLateState(Flight4D):
    """Only a copy that flies on for long writes to what it shares."""

    def reset(self, *, seed=None, options=None):
        self.late_steps = []
        return super().reset(seed=seed, options=options)

    def reward(self, issued):
        self.late_steps += [self.steps] * (self.steps > 35)
        return super().reward(issued) - any(step > self.steps for step in self.late_steps)

    def __deepcopy__(self, memo):
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo), late_steps=self.late_steps)
        return twin


@breaks("api.copies")
class PickleForgetsTheClearances(Flight4D):
    def __getstate__(self):
        return vars(self) | {"n_clearances": 0}


@breaks("info.stable-types")
class WholeZero(Flight4D):
    def info(self):
        info = super().info()
        return info | {"exit_miss": info["exit_miss"] or 0}


@breaks("api.reset-forgets")
class EpisodeCounterWraps(Flight4D):
    """Only every 256th episode takes a stale count for its own."""

    episodes = 0

    def begin(self, sim):
        super().begin(sim)
        self.episodes += 1
        self.n_invalids = int(self.episodes % 256 == 0)


@breaks("api.reset-forgets")
class MaskKeptUntilAStep(Flight4D):
    cached_at = None

    def assess(self):
        stale = self.mask if self.cached_at == self.steps else None
        super().assess()
        self.mask, self.cached_at = self.mask if stale is None else stale, self.steps
