"""Play episodes on a Python environment, as plain JSON, and compare them with vectors."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

Json = dict[str, Any]
STEP_RESULTS = ("observation", "reward", "terminated", "truncated", "info")


def reset_frame(env: Any, **arguments: Any) -> Json:
    """Reset with these arguments, and return what a vector's `start` holds."""
    observation, info = env.reset(**arguments)
    return _frame(env, {"observation": observation, "info": info})


def step_frame(env: Any, action: int) -> Json:
    """Take the action, and return what one of a vector's `steps` holds."""
    return _frame(env, {"action": action, **dict(zip(STEP_RESULTS, env.step(action), strict=True))})


def _frame(env: Any, results: Json) -> Json:
    frame = results | {"mask": np.asarray(env.action_masks()).astype(int)}
    text = json.dumps(frame, default=lambda v: dict(v) if isinstance(v, Mapping) else v.tolist())
    return json.loads(text)


def differences(actual: Any, expected: Any, tolerance: Json | None, where: str) -> Iterator[str]:
    """Where a value differs from a vector's, by the rules in the vectors' README."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, part in expected.items():
            yield from differences(actual.get(key, "absent"), part, tolerance, f"{where}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for index, part in enumerate(expected):
            yield from differences(actual[index], part, tolerance, f"{where}[{index}]")
    elif not _agree(actual, expected, tolerance):
        yield f"{where} is {actual!r:.80}, expected {expected!r:.80}"


def _agree(actual: Any, expected: Any, tolerance: Json | None) -> bool:
    if not {type(actual), type(expected)} <= {int, float}:
        return type(actual) is type(expected) and actual == expected
    margin = tolerance["absolute"] + tolerance["relative"] * abs(expected) if tolerance else 0
    return abs(actual - expected) <= margin


def frame_differences(actual: Json, expected: Json, tolerances: Json, where: str) -> Iterator[str]:
    """Where one start or step differs from a vector's. Each key has its own tolerance."""
    for key, part in expected.items():
        yield from differences(actual[key], part, tolerances.get(key), f"{where}: {key}")


def replay(make: Callable[..., Any], vectors: Json) -> Iterator[str]:
    """Where the environments that `make` builds differ from one file of vectors."""
    network = {"network": vectors["network"]} if "network" in vectors else {}
    for episode in vectors["episodes"]:
        env = make(**network, **episode["config"])
        for step, expected in enumerate([episode["start"], *episode["steps"]]):
            if step:
                actual = step_frame(env, expected["action"])
            elif "scenario" in episode:
                actual = reset_frame(env, options={"scenario": episode["scenario"]})
            else:
                actual = reset_frame(env, seed=episode["seed"])
            where = f"{episode['name']}, step {step}"
            yield from frame_differences(actual, expected, vectors["tolerances"], where)
