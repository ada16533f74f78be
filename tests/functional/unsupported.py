"""Functional environments of kinds that are not played. They need no JAX."""

from gymnasium.experimental.functional import FuncEnv


class BareFuncEnv(FuncEnv):
    pass


class LikeBrax:
    def reset(self, rng):
        return {}

    def step(self, state, action):
        return state


class LikeJaxMarl(LikeBrax):
    def step(self, key, state, actions):
        return state
