"""The ways of searching. Each is a generator that plays one episode at each of its turns."""

import math
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from flightspec.conformance.core.explorer.archive import Cells, Node, end_of
from flightspec.conformance.core.explorer.features import Table
from flightspec.conformance.core.explorer.player import RETURN, STEP, Policy, Rollout
from flightspec.conformance.core.explorer.search import Search

SUCCESS_BOOST = 12
"""How many times its share a strategy gets on top, while each of its turns finds something."""
MOST_INPUTS = 64
"""The most numbers of an observation that a feedback policy reads."""
ELITE, POLICY_STEPS = 4, 1_000
HOLDS = (70, 70, 70, 300, 300, 1_200)


@dataclass
class Strategy:
    """A way of searching, with its share of the steps."""

    turns: Iterator[None]
    share: float
    spent: float = 0
    """Its steps so far, over the share that it had then."""
    success: float = 0
    """How many of its latest turns found something, from 0 to 1."""


def run(search: Search) -> None:
    """Follow the guides, and then give each turn to the strategy that is furthest behind."""
    for seed, actions in search.settings.guides:
        search.play(Node(Rollout(seed), 0), actions)
    strategies = _strategies(search)
    while not search.is_over:
        strategy = min(strategies, key=lambda each: each.spent)
        spent, finds = search.spent, search.archive.finds
        next(strategy.turns)
        strategy.success += ((search.archive.finds > finds) - strategy.success) / 5
        share = strategy.share * (1 + SUCCESS_BOOST * strategy.success)
        strategy.spent += (search.spent - spent + 1) / share


def _strategies(search: Search) -> list[Strategy]:
    archive, records = search.archive, search.archive.records
    strategies = [
        Strategy(start_afresh(search), 12),
        Strategy(hold_actions(search), 6),
        Strategy(branch(search, archive.states), 20),
        Strategy(branch(search, archive.values), 16),
        Strategy(branch(search, archive.events), 6),
        Strategy(branch(search, archive.paths), 4),
        Strategy(climb(search, lambda: end_of(search.best)), 8),
        Strategy(climb(search, lambda: records.greatest(RETURN)), 6),
        Strategy(climb(search, lambda: records.greatest(STEP)), 4),
        Strategy(climb(search, lambda: end_of(search.worst)), 1),
        Strategy(climb(search, lambda: search.rng.choice(records.nodes)), 5),
    ]
    if (search.player.width or 0) <= MOST_INPUTS:
        strategies.append(Strategy(evolve_policies(search), 20))
    return strategies


def start_afresh(search: Search) -> Iterator[None]:
    """Play new seeds at random: some to their end, and many for a few steps."""
    actions, horizon = search.actions, search.settings.horizon
    while True:
        before = search.spent
        for draw in (actions.uniform, actions.draw):
            length = min(horizon, 2 * search.longest + 50) if search.best else horizon
            search.play(search.new_start(), draw(length), mapped=False)
            yield
        for _ in range(min(1 + (search.spent - before) // 30, 200)):
            length = int(search.rng.expovariate(1 / 8))
            search.play(search.new_start(), actions.draw(length), mapped=False)
            yield


def hold_actions(search: Search) -> Iterator[None]:
    """Hold each action, or each corner of the space, from the start and from later states."""
    rng, corners = search.rng, search.actions.corners
    for action in corners:
        length = min(search.settings.budget // (30 * len(corners)), HOLDS[-2])
        search.play(search.new_start(), [action] * length, mapped=False)
        yield
    while True:
        cells = rng.choice([search.archive.values, search.archive.events])
        node = _backed_off(cells.choose(rng) or search.new_start(), rng)
        search.play(node, [rng.choice(corners)] * rng.choice(HOLDS))
        yield


def branch(search: Search, cells: Cells) -> Iterator[None]:
    """Go back to a seldom visited state, and play on from there, as Go-Explore does."""
    rng = search.rng
    while True:
        node = cells.choose(rng) or search.new_start()
        if node.is_last or rng.random() < 0.25:
            node = _backed_off(node, rng)
        way, start = node.rollout.actions[: node.step], node
        if rng.random() < 0.3:
            seen = [seen for seen, _ in node.rollout.fingerprints[: node.step + 1]]
            if len(direct := without_loops(seen)) < 0.8 * node.step:
                way, start = [way[step] for step in direct], Node(node.rollout, 0)
        length = int((20 + len(way) // 2) * rng.uniform(0.5, 2))
        search.play(start, way[start.step :] + search.actions.draw(length, way))
        yield


def climb(search: Search, champion: Callable[[], Node | None]) -> Iterator[None]:
    """Try to beat an episode, by changing its last steps or a few in its middle."""
    rng = search.rng
    while True:
        goal = champion() or search.new_start()
        node, actions = _backed_off(goal, rng), goal.rollout.actions
        more = search.actions.draw(2 * (goal.step - node.step) + 60, actions[: node.step])
        if rng.random() < 0.3:
            changed = 1 + int(rng.expovariate(1 / 3))
            more[changed:changed] = actions[node.step + rng.randint(0, changed) :]
        search.play(node, more)
        yield


def evolve_policies(search: Search) -> Iterator[None]:
    """Evolve linear feedback policies for a greater return, on one seed at a time."""
    rng, noise = search.rng, np.random.default_rng(search.rng.getrandbits(64))
    (outputs, choose), inputs = search.actions.chooser(), search.player.width or 0
    bins = search.archive.bins

    def policy_of(weights: Table) -> Policy:
        gains = weights[:, 1:] / bins.deviation[:inputs]
        bias = weights[:, 0] / 2 - gains @ bins.origin[:inputs]
        return lambda row: choose(gains.dot(row[:inputs]) + bias)

    while True:
        start, stale = search.new_start(), 0
        elite: list[tuple[float, Table]] = []
        while stale < 40 + 10 * outputs * inputs:
            weights = noise.standard_normal((outputs, inputs + 1))
            if len(elite) == ELITE and rng.random() < 0.8:
                weights = rng.choice(elite)[1] + weights * 10 ** rng.uniform(-1.2, 0)
            total = search.play(start, policy_of(weights), POLICY_STEPS).total
            stale = 0 if not elite or total > elite[0][0] else stale + 1
            elite = sorted([(total, weights), *elite], key=lambda pair: -pair[0])[:ELITE]
            yield


def without_loops(states: Sequence[Hashable]) -> list[int]:
    """The steps, from 0, that lead from the first state to the last and visit none twice."""
    last = {state: place for place, state in enumerate(states)}
    kept, place = [], 0
    while states and (place := last[states[place]]) < len(states) - 1:
        kept.append(place)
        place += 1
    return kept


def _backed_off(node: Node, rng: random.Random) -> Node:
    """An earlier state of the same episode: as likely 1 to 10 steps back as 10 to 100."""
    back = int(math.exp(rng.uniform(0, math.log(node.step + 2)))) - (not node.is_last)
    return Node(node.rollout, max(node.step - back, 0))
