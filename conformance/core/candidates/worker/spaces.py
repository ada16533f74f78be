"""Describe a candidate's spaces, and give an action the types of its space's own samples."""

import copy
import importlib
import json
import random
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from .environments import layers_of, seed_global_generators
from .messages import SEQUENCES, Message

SPACES = (
    *("Box", "Discrete", "MultiBinary", "MultiDiscrete", "Text"),
    *("Dict", "Tuple", "Sequence", "OneOf", "Graph"),
)
INNER_SPACES = ("feature_space", "node_space", "edge_space")
SAMPLE = "$sample"
"""The action `{SAMPLE: seed}` stands for what the space's own `sample` gives under that seed."""


def kind_of_space(space: Any) -> str:
    kinds = [kind.__name__ for kind in type(space).__mro__]
    return next((kind for kind in kinds if kind in SPACES), kinds[0])


def describe_space(space: Any) -> Message:
    """Enough to compare two spaces, and to build a standard one again."""
    names = ("n", "start", "shape", "low", "high", "nvec", "min_length", "max_length", "characters")
    facts = {name: getattr(space, name) for name in (*names, "stack") if hasattr(space, name)}
    if isinstance(parts := getattr(space, "spaces", None), Mapping):
        facts["spaces"] = {str(key): describe_space(part) for key, part in parts.items()}
    elif isinstance(parts, SEQUENCES):
        facts["spaces"] = [describe_space(part) for part in parts]
    for name in INNER_SPACES:
        if getattr(space, name, None) is not None:
            facts[name] = describe_space(getattr(space, name))
    return {"type": kind_of_space(space), **facts, "dtype": str(getattr(space, "dtype", None))}


def describe_reward_space(env: Any) -> Message:
    """Its `reward_space`, if any. That is `binding` unless a wrapper may change the reward."""
    binding = True
    for layer in layers_of(env):
        if hasattr(space := getattr(layer, "reward_space", None), "contains"):
            return {"reward_space": describe_space(space) | {"binding": binding}}
        binding &= type(layer).__name__ in ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker")
    return {}


def has_own_sample(space: Any) -> bool:
    """Whether a Gymnasium space, or a part of it, is sampled by code that is not Gymnasium's."""
    if not any(kind.__module__ == "gymnasium.spaces.space" for kind in type(space).__mro__):
        return False
    if not str(getattr(space.sample, "__module__", "")).startswith("gymnasium.spaces."):
        return True
    parts = getattr(space, "spaces", ())
    parts = [*(parts.values() if isinstance(parts, Mapping) else parts)]
    parts += [getattr(space, name, None) for name in INNER_SPACES]
    return any(map(has_own_sample, parts))


def draw(space: Any, seed: int) -> Any:
    """Sample a space under a seed, and leave its generator and the global ones as they were."""
    states, space = (random.getstate(), np.random.get_state()), copy.copy(space)
    with suppress(Exception):
        space = copy.deepcopy(space)
    try:
        seed_global_generators(None, seed)
        space.seed(seed)
        return space.sample()
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def written(action: Any, space: Any) -> Any:
    """An action as JSON, or None if `cast` would not give it back as it is."""
    try:
        value = json.loads(json.dumps(action, default=lambda array: array.tolist()))
        return value if repr(cast(value, space)) == repr(action) else None
    except Exception:
        return None


def is_sample(action: Any) -> bool:
    return type(action) is dict and SAMPLE in action


def cast(value: Any, space: Any) -> Any:
    """An action that came as JSON, in the types that `space.sample()` would give it."""
    if is_sample(value):
        return draw(space, value[SAMPLE])
    match kind_of_space(space):
        case "Discrete":
            return np.array(value, space.dtype)[()]
        case "Box" | "MultiBinary" | "MultiDiscrete":
            return np.array(value, space.dtype)
        case "Dict":
            return {key: cast(value[str(key)], part) for key, part in space.spaces.items()}
        case "Tuple":
            return tuple(map(cast, value, space.spaces))
        case "OneOf":
            return np.int64(value[0]), cast(value[1], space.spaces[value[0]])
        case "Sequence" if space.stack:
            return cast(value, space.stacked_feature_space)
        case "Sequence":
            return tuple(cast(item, space.feature_space) for item in value)
        case "Graph":
            kinds = (space.node_space.dtype, getattr(space.edge_space, "dtype", None), np.int32)
            parts = (v if v is None else np.array(v, k) for v, k in zip(value, kinds, strict=True))
            return importlib.import_module("gymnasium.spaces").GraphInstance(*parts)
        case _ if isinstance(value, list) and getattr(space, "dtype", None) is not None:
            return np.array(value, space.dtype)
    return value
