"""Evolve linear feedback policies, which balance and steer where a list of actions cannot."""

from collections.abc import Callable, Iterator

import numpy as np

from flightspec.conformance.core.explorer.archive import Node
from flightspec.conformance.core.explorer.features import Table
from flightspec.conformance.core.explorer.player import Policy
from flightspec.conformance.core.explorer.rollout import Rollout
from flightspec.conformance.core.explorer.search import Search

ELITE, POLICY_STEPS = 4, 1_000


class FeedbackPolicies:
    """A policy is a table of weights, from the numbers of an observation to scores of actions."""

    def __init__(self, search: Search) -> None:
        self.search, self.noise = search, np.random.default_rng(search.rng.getrandbits(64))
        (self.outputs, self.choose), self.inputs = (
            search.actions.chooser(),
            search.player.width or 0,
        )
        self.champions: list[Table] = []
        """The policies that set a record of return, or were the first to reach some event."""

    def evolve(self, start: Node, fitness: Callable[[Rollout], float]) -> Iterator[None]:
        """Play one policy a turn from `start`, until they no longer improve."""
        search, stale = self.search, 0
        elite: list[tuple[float, Table]] = []
        while stale < 40 + 10 * self.outputs * self.inputs:
            weights = self.noise.standard_normal((self.outputs, self.inputs + 1))
            if len(elite) < ELITE and self.champions and search.rng.random() < 0.3:
                weights = self._mutated(search.rng.choice(self.champions[-ELITE:]))
            elif len(elite) == ELITE and search.rng.random() < 0.8:
                weights = self._mutated(search.rng.choice(elite)[1])
            events = len(search.archive.events.by_key)
            rollout = search.play(start, self._policy_of(weights), POLICY_STEPS)
            if rollout is search.best or len(search.archive.events.by_key) > events:
                self.champions.append(weights)
            stale = 0 if not elite or fitness(rollout) > elite[0][0] else stale + 1
            elite = sorted([(fitness(rollout), weights), *elite], key=lambda pair: -pair[0])[:ELITE]
            yield

    def champion(self) -> Policy | None:
        """One of the latest champions, or a policy near it."""
        if not self.champions:
            return None
        weights = self.search.rng.choice(self.champions[-ELITE:])
        return self._policy_of(
            self._mutated(weights) if self.search.rng.random() < 0.3 else weights
        )

    def _mutated(self, weights: Table) -> Table:
        size = 10 ** self.search.rng.uniform(-1.2, 0)
        return weights + self.noise.standard_normal(weights.shape) * size

    def _policy_of(self, weights: Table) -> Policy:
        bins, inputs, choose = self.search.archive.bins, self.inputs, self.choose
        gains = weights[:, 1:] / bins.deviation[:inputs]
        bias = weights[:, 0] / 2 - gains @ bins.origin[:inputs]
        return lambda row: choose(gains.dot(row[:inputs]) + bias)
