"""Draw lists of actions in many styles. An action is a JSON value, as in a script."""

import random
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.spaces import ActionSpace

FEW = 32
"""The most actions of a space that are all listed. Of more, a changing sample is kept."""
SAMPLES, CORNERS = 96, 32
MEAN_HOLDS = (1, 1, 1, 1, 2, 4, 10, 30)
HUGE = 2.0**50
Scores = NDArray[np.float64]


class Actions:
    """The actions of one space, and the styles in which they follow each other."""

    def __init__(self, space: ActionSpace, rng: random.Random) -> None:
        self.space, self.rng = space, rng
        self._standard: Any = None if space.own_sample else space.space
        self.listed = isinstance(self._standard, spaces.Discrete) and space.sizes[0] <= FEW
        self.is_continuous = (
            isinstance(self._standard, spaces.Box) and self._standard.dtype.kind == "f"
        )
        if self.listed:
            self.corners = [int(space.space.start) + n for n in range(space.sizes[0])]
            self.pool = self.corners
        else:
            sides = ([0], [1], [0.5], *([0, 0.5, 1], [0, 1]) * (CORNERS // 2))
            self.corners = [self._corner(self._standard, space.sample(rng), s) for s in sides]
            self.pool = self.corners + [space.sample(rng) for _ in range(SAMPLES)]

    def uniform(self, count: int) -> list[Any]:
        return self.rng.choices(self.pool, k=count)

    def draw(self, count: int, earlier: Sequence[Any] = ()) -> list[Any]:
        """Draw `count` actions in a random style, which may repeat some of the `earlier` ones."""
        rng, style = self.rng, self.rng.random()
        if not self.listed:
            self.pool[rng.randrange(len(self.corners), len(self.pool))] = self.space.sample(rng)
        if style < 0.07:
            return [rng.choice(self.corners)] * count
        if style < 0.15 and len(earlier) > 2:
            return list(islice(cycle(earlier[rng.randrange(len(earlier) - 1) :]), count))
        if style < 0.22:
            return list(islice(cycle(self._held(self.pool, rng.randint(2, 16))), count))
        if style < 0.48 and len(earlier) > 2:  # a short way here is rich in useful actions
            return rng.choices([*earlier[-40:], *rng.choices(self.pool, k=4)], k=count)
        if style < 0.75:
            return self._held(rng.choices(self.pool, k=rng.randint(2, 8)), count)
        return self._held(self.pool, count)

    def nudged(self, actions: list[Any]) -> list[Any]:
        """Continuous actions, of which the first few or all are moved a little towards another."""
        count = self.rng.randint(0, len(actions)) if self.rng.random() < 0.5 else len(actions)
        if not count:
            return actions
        space, share = self._standard, 10 ** self.rng.uniform(-2, -0.5)
        moved = (1 - share) * np.array(actions[:count]) + share * np.array(self.uniform(1))
        moved = np.clip(moved.astype(space.dtype), space.low, space.high)
        return [*moved.tolist(), *actions[count:]]

    def _held(self, choices: list[Any], count: int) -> list[Any]:
        """Random choices, each held for a while."""
        rng, mean = self.rng, self.rng.choice(MEAN_HOLDS)
        if mean == 1:
            return rng.choices(choices, k=count)
        actions: list[Any] = []
        while len(actions) < count:
            actions += [rng.choice(choices)] * (1 + int(rng.expovariate(1 / mean)))
        return actions[:count]

    def _corner(self, space: Any, sample: Any, sides: Sequence[float]) -> Any:
        """Move each number of a sample to one of `sides`, where 0 and 1 are its bounds."""
        if isinstance(space, spaces.Dict):
            return {key: self._corner(space[key], sample[key], sides) for key in sample}
        if isinstance(space, spaces.Tuple):
            return [self._corner(*part, sides) for part in zip(space, sample, strict=True)]
        if (bounds := _bounds(space)) is None:
            return sample
        low, high = bounds
        side = np.reshape(self.rng.choices(sides, k=low.size), low.shape)
        with np.errstate(invalid="ignore"):
            middle = (low / 2 + high / 2).astype(low.dtype)
        moved = np.where(side == 0, low, np.where(side == 1, high, middle))
        return plain(np.where(np.isfinite(moved), moved, np.array(sample, low.dtype)))

    def chooser(self) -> tuple[int, Callable[[Scores], Any]]:
        """How many scores a policy must give, and the function that makes an action of them."""
        if self.listed or (bounds := _bounds(self._standard)) is None or bounds[0].size > FEW:
            choices = self.corners[:FEW]
            return len(choices), lambda scores: choices[scores.argmax()]
        dtype = bounds[0].dtype
        low, high = (np.clip(bound.astype(float), -HUGE, HUGE) for bound in bounds)
        bounded = high - low < HUGE
        middle, radius = (
            np.where(bounded, (low + high) / 2, 0),
            np.where(bounded, high - low, 2) / 2,
        )

        def choose(scores: Scores) -> Any:
            action = np.fmin(np.fmax(middle + radius * scores.reshape(low.shape), low), high)
            return (action if dtype.kind == "f" else action.round()).astype(dtype).tolist()

        return low.size, choose


def _bounds(space: Any) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """The least and the greatest action of a space of numbers."""
    match space:
        case spaces.Box():
            return space.low, space.high
        case spaces.Discrete():
            return np.array(space.start), np.array(space.start + space.n - 1)
        case spaces.MultiDiscrete():
            return space.start, space.start + space.nvec - 1
        case spaces.MultiBinary():
            return np.zeros(space.shape, np.int8), np.ones(space.shape, np.int8)
    return None
