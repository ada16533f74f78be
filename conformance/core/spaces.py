"""Draw actions on our side, from the description that a candidate gave of its action space."""

import random
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.candidates.worker.spaces import SAMPLE, cast, is_sample

Mask = NDArray[np.bool_] | None


class ActionSpace:
    """Actions are JSON values. A mask is flat, and serves a `Discrete` or a `MultiDiscrete`."""

    def __init__(self, description: Any) -> None:
        try:
            self.space: Any = build_space(description)
        except (AssertionError, AttributeError, LookupError, TypeError, ValueError):
            self.space = None  # the rule on spaces reports it
        self.own_sample = bool(description.get("own_sample"))
        """Whether only the candidate can sample it, as it narrows a standard space or is none."""
        self._seeded_from: random.Random | None = None
        discrete = isinstance(self.space, spaces.Discrete)
        self.sizes: list[int] = np.ravel(
            getattr(self.space, "n" if discrete else "nvec", [])
        ).tolist()
        """How many choices each part of an action has, if a mask can list them."""

    def sample(self, rng: random.Random, mask: Mask = None) -> Any:
        """A random action that `mask` allows; None if there is none."""
        if self.own_sample and mask is None:
            return {SAMPLE: rng.getrandbits(31)}
        if not self.sizes:
            if self.space is None:
                return None
            if rng is not self._seeded_from:  # seeding takes longer than sampling
                self._seeded_from = rng
                self.space.seed(rng.getrandbits(32))
            return plain(self.space.sample())
        if mask is None:
            chosen = [rng.randrange(size) for size in self.sizes]
        elif all(part.any() for part in self._parts(mask)):
            chosen = [rng.choice(np.flatnonzero(part).tolist()) for part in self._parts(mask)]
        else:
            return None
        return plain(np.reshape(chosen, self.space.shape) + self.space.start)

    def holds(self, action: Any) -> bool:
        """Whether an action of another space is one of this space's too, as far as we can tell."""
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            return self.space is None or bool(self.space.contains(cast(action, self.space)))
        return False

    def allows(self, action: Any, mask: Mask) -> bool:
        if mask is None:
            return True
        if is_sample(action):
            return False
        chosen = np.ravel(action - self.space.start).tolist()
        return all(0 <= c < len(p) and p[c] for p, c in zip(self._parts(mask), chosen, strict=True))

    def read_mask(self, given: Any) -> Mask:
        """From one row of zeros and ones, or one for each part. None if it is neither."""
        try:
            flat = (
                np.hstack([np.ravel(part) for part in given])
                if type(given) is list
                else np.ravel(given)
            )
        except ValueError:
            return None
        fits = len(flat) == sum(self.sizes) > 0 and flat.dtype.kind in "biuf"
        return flat.astype(bool) if fits and ((flat == 0) | (flat == 1)).all() else None

    def _parts(self, mask: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
        return [mask] if len(self.sizes) == 1 else np.split(mask, np.cumsum(self.sizes)[:-1])


def build_space(facts: Mapping[str, Any]) -> Any:
    """The standard space that a worker described."""
    match facts["type"]:
        case "Discrete":
            return spaces.Discrete(int(facts["n"]), start=int(facts.get("start", 0)))
        case "Box":
            shape, dtype = tuple(facts["shape"]), facts["dtype"]
            low, high = (np.full(shape, facts[end], dtype) for end in ("low", "high"))
            return spaces.Box(low, high, shape, dtype)
        case "MultiBinary":
            return spaces.MultiBinary(facts["shape"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(facts["nvec"], start=facts.get("start"))
        case "Text":
            least, most = facts["min_length"], facts["max_length"]
            return spaces.Text(most, min_length=least, charset=facts["characters"])
        case "Dict":
            return spaces.Dict([(key, build_space(part)) for key, part in facts["spaces"].items()])
        case "Tuple" | "OneOf" as kind:
            return getattr(spaces, kind)([build_space(part) for part in facts["spaces"]])
        case "Sequence":
            return spaces.Sequence(build_space(facts["feature_space"]), stack=facts["stack"])
        case "Graph":
            edges = facts.get("edge_space")
            return spaces.Graph(build_space(facts["node_space"]), edges and build_space(edges))
    raise ValueError(f"{facts['type']} is no standard space")
