"""Functional environments in plain JAX, valid and faulty. Only a worker imports this."""

import dataclasses
import random
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

jax.config.update("jax_disable_most_optimizations", True)  # compiling is most of these tests' time


class Params(NamedTuple):
    stride: float = 1.0
    wall: float = 3.0
    max_steps_in_episode: int = 6


class Walk:
    """It has the five results of gymnax 0.0.x, and a `step` that resets by itself."""

    default_params = Params()

    def __init__(self, bonus=0.0):
        self.bonus = bonus

    def action_space(self, params):
        return spaces.Discrete(3)

    def observation_space(self, params):
        return spaces.Box(-9, 9, (1,))

    def reset(self, key, params):
        state = {"x": jax.random.uniform(key, maxval=0.5), "time": jnp.int32(0)}
        return state["x"][None], state

    def step(self, key, state, action, params):
        stepping, resetting = jax.random.split(key)
        *stepped, reward, done, info = self.step_env(stepping, state, action, params)
        fresh = self.reset(resetting, params)
        chosen = jax.tree.map(lambda a, b: jnp.where(done, a, b), fresh, tuple(stepped))
        return *chosen, reward, done, info

    def step_env(self, key, state, action, params):
        x, time = state["x"] + (action - 1) * params.stride, state["time"] + 1
        done = (abs(x) > params.wall) | (time >= params.max_steps_in_episode)
        reward = self.reward(x, done) + self.bonus
        return x[None], {"x": x, "time": time}, reward, done, {"discount": 1.0 - done}

    def reward(self, x, done):
        return x


class TypedKeyInState(Walk):
    def reset(self, key, params):
        seen, state = super().reset(key, params)
        return seen, state | {"key": jax.random.wrap_key_data(key)}

    def step(self, key, state, action, params):
        seen, after, reward, done, info = self.step_env(key, state, action, params)
        return seen, after | {"key": state["key"]}, reward, done, False, info | {"k": state["key"]}


class FillsACache(Walk):
    def reward(self, x, done):
        return x * vars(self).setdefault("scale", 2.0)


class CountsOnSelf(Walk):
    calls = 0

    def reward(self, x, done):
        self.calls += 1
        return x - (self.calls > 1000)


class GoalOnSelf(Walk):
    def reset(self, key, params):
        seen, state = super().reset(key, params)
        self.goal = state["x"]
        return seen, state

    def reward(self, x, done):
        return x - self.goal


class RareNumPyDraw(Walk):
    def reward(self, x, done):
        return x + (np.random.random() < 1e-9)


class OwnGenerator(Walk):
    def __init__(self):
        super().__init__()
        self.rng = random.Random(0)

    def reward(self, x, done):
        return x + (self.rng.random() < 1e-9)


LOG = []


class ReadsTheModule(Walk):
    def reward(self, x, done):
        LOG.append(None)
        return x + len(LOG)


class WritesIntoState(Walk):
    def step_env(self, key, state, action, params):
        state["time"] = state["time"] + 1
        return super().step_env(key, state, action, params)


class PythonIf(Walk):
    def reward(self, x, done):
        return -1.0 if done else x


class SwallowsTracers(Walk):
    """Only an episode's last step shows it."""

    def reward(self, x, done):
        try:
            return x + 10 * bool(done)
        except TypeError:
            return x


class IndexPastTheEnd(Walk):
    def step_env(self, key, state, action, params):
        jax.lax.cond(state["time"] < 0, lambda: 0, lambda: self.checked(state["time"]))
        return super().step_env(key, state, action, params)

    def checked(self, time):
        return 0 if isinstance(time, jax.core.Tracer) else [0, 0, 0][time]


@dataclasses.dataclass
class PlainState:
    inner: dict


class StateIsNoPytree(Walk):
    def reset(self, key, params):
        seen, state = super().reset(key, params)
        return seen, PlainState(state)

    def step(self, key, state, action, params):
        seen, after, *rest = self.step_env(key, state.inner, action, params)
        return seen, PlainState(after), *rest


class CallbackWithoutMethod(Walk):
    method = None

    def reward(self, x, done):
        def highest(x):
            return np.full_like(x, np.max(x))

        like = jax.ShapeDtypeStruct((), jnp.float32)
        return jax.pure_callback(highest, like, x, vmap_method=self.method)


class CallbackMixesLanes(CallbackWithoutMethod):
    method = "broadcast_all"


class FourResults(Walk):
    def step(self, key, state, action, params):
        return super().step(key, state, action, params)[:4]


def make(kind="Walk", **kwargs):
    return globals()[kind](**kwargs), Params()
