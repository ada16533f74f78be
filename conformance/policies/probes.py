"""Probes for a user's policy. They run in the worker, and import nothing from flightspec."""

import inspect
import random
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np


def seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


class SeedTorchOnImport:
    """An import hook that seeds PyTorch, which takes seconds to load, only if it is used."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec and spec.loader:
            loader: Any = spec.loader
            load = loader.exec_module

            def load_and_seed(torch: ModuleType) -> None:
                load(torch)
                torch.manual_seed(0)

            loader.exec_module = load_and_seed
        return spec


# What a recurrent policy is handed back at its next step. It is empty for any other.
memory: dict[str, Any] = {}


def adapt(target: Any) -> Any:
    """A class with `predict` in place of a function of the observation. Others are left alone."""
    parameters = [] if inspect.isclass(target) else inspect.signature(target).parameters.values()
    if not any(
        each.default is each.empty and each.kind < each.VAR_POSITIONAL for each in parameters
    ):
        return target

    class FunctionPolicy:
        def predict(self, observation: Any, deterministic: bool = True) -> tuple[Any, None]:
            return target(_with_tuples(observation)), None

    return FunctionPolicy


def _with_tuples(value: Any) -> Any:
    """An observation as its space has it. It came as JSON, which makes lists of tuples."""
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def can_predict(policy: Any) -> bool:
    return callable(getattr(policy, "predict", None))


def wants_mask(policy: Any) -> bool:
    return "action_masks" in inspect.signature(policy.predict).parameters


def describe(checkpoint: Any) -> Any:
    return checkpoint.describe()


def own_mask(env: Any) -> Any:
    masks = getattr(env, "action_masks", None)
    return np.asarray(masks(), dtype=bool) if masks else None


def begin_episode(policy: Any, seed: int) -> None:
    """Make even a careless random policy repeatable."""
    seed_generators(seed)
    memory.clear()
    if {"state", "episode_start"} <= inspect.signature(policy.predict).parameters.keys():
        memory.update(state=None, episode_start=np.ones(1, dtype=bool))
    if callable(reset := getattr(policy, "reset", None)):
        reset()


def act(policy: Any, observation: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The action of the pair that `predict` returns, or else what it returned instead."""
    returned = policy.predict(observation, **options, **memory)
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        return {"instead": repr(returned)[:200]}
    action, state = returned
    if memory:
        memory.update(state=state, episode_start=np.zeros(1, dtype=bool))
    return {"action": action.tolist() if hasattr(action, "tolist") else action}


seed_generators(0)
sys.meta_path.insert(0, SeedTorchOnImport())
