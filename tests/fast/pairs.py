"""The fast engine beside Gymnasium's vector of references, compared after every call."""

import copy
import functools

import numpy as np
from gymnasium.vector import SyncVectorEnv

from flightspec.reference import Flight4DEnv, Flight4DVectorEnv

MODES = ("NextStep", "SameStep", "Disabled")


def assert_same(ours, theirs, where="result"):
    """The same structure, types and values. Python's own `sum` differs by version in a last bit."""
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys(), where
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", None) == np.dtype(object):
        for k, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{k}]")
    elif isinstance(theirs, np.ndarray | float):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        if not np.array_equal(ours, theirs):
            assert theirs.dtype == np.float64, (where, np.argwhere(ours != theirs))
            np.testing.assert_allclose(ours, theirs, rtol=1e-14, err_msg=where)
    else:
        assert ours == theirs, where


def random_legal(masks, rng):
    return (rng.random(masks.shape) * masks).argmax(axis=1)


class Pair:
    def __init__(self, num_envs, mode="NextStep", threads=1, **config):
        single = functools.partial(Flight4DEnv, **config)
        self.fast = Flight4DVectorEnv(num_envs, autoreset_mode=mode, threads=threads, **config)
        self.sync = SyncVectorEnv([single] * num_envs, autoreset_mode=mode)
        self.mode, self.rng, self.endings = mode, np.random.default_rng(0), 0

    def both(self, method, *arguments, **options):
        ours = getattr(self.fast, method)(*arguments, **options)
        assert_same(ours, getattr(self.sync, method)(*arguments, **copy.deepcopy(options)), method)
        return ours

    def reset(self, seed=None, **options):
        result = self.both("reset", seed=seed, options=options or None)
        assert_same(self.fast.action_masks(), np.stack(self.sync.call("action_masks")))
        return result

    def step(self, actions):
        result = self.both("step", np.broadcast_to(actions, self.fast.num_envs))
        assert_same(self.fast.action_masks(), np.stack(self.sync.call("action_masks")))
        ended = result[2] | result[3]
        self.endings += ended.sum()
        if self.mode == "Disabled" and ended.any():
            self.reset(reset_mask=ended)
        return result

    def play(self, steps):
        """Mostly legal actions, with some idling and some that may be masked."""
        for _ in range(steps):
            masks = self.fast.action_masks()
            kinds = self.rng.choice(3, len(masks), p=[0.7, 0.2, 0.1])
            anything = self.rng.integers(masks.shape[1], size=len(masks))
            self.step(np.choose(kinds, [random_legal(masks, self.rng), 0, anything]))
