"""Learned weights as a policy, and as a JSON file."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from jsonschema import Draft202012Validator

from flightspec.reference.routing.learner.features import FEATURES, Floats, features
from flightspec.reference.routing.policies import Policy
from flightspec.reference.routing.trip import Trip
from flightspec.spec import InputError, schema

_SCHEMA = schema("weights")
_FORMAT = _SCHEMA["properties"]["format"]["const"]
_LARGEST_FILE = 1_000_000  # ours have a few thousand bytes


class Learned(Policy):
    """The bookable flight with the best score, and the lower slot on a tie."""

    def __init__(self, weights: Floats, env: gymnasium.Env[Any, Any] | None = None) -> None:
        super().__init__(env)
        self.weights = weights

    def choose(self, trip: Trip) -> int:
        # Summed row by row: a matrix product may round two equal rows differently.
        scores = (features(trip) * self.weights).sum(axis=1)
        return int(scores.argmax()) if len(scores) else 0


def save_weights(
    weights: Floats, path: str | os.PathLike[str], training: Mapping[str, Any]
) -> None:
    named = dict(zip(FEATURES, weights.tolist(), strict=True))
    text = json.dumps({"format": _FORMAT, "weights": named, "training": training}, indent=2)
    partial = Path(f"{os.fspath(path)}.partial")
    try:
        partial.write_text(text + "\n", encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None


def load_policy(
    path: str | os.PathLike[str], env: gymnasium.Env[Any, Any] | None = None
) -> Learned:
    """The policy in a file that `flightspec train` wrote."""
    data = _read(Path(path))
    if not isinstance(data, dict) or data.get("format") != _FORMAT:
        raise InputError(f"{path} is not a {_FORMAT} file, which `flightspec train` writes.")
    for fault in Draft202012Validator(_SCHEMA).iter_errors(data):
        raise InputError(f"{path}: at {fault.json_path}, {fault.message:.200}")
    for name, weight in data["weights"].items():
        if math.isnan(weight):
            raise InputError(f"{path}: the weight of {name} is NaN.")
    return Learned(np.array([data["weights"][name] for name in FEATURES], dtype=np.float64), env)


def _read(path: Path) -> Any:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(f"it has more than {_LARGEST_FILE:,} bytes")
        return json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a file of weights in JSON: {error}.") from None
