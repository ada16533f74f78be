"""The ways of searching. Each is a generator that plays one episode at each of its turns."""

import math
import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

from flightspec.conformance.core.explorer.archive import Cells, Frontier, NearMiss, Node, end_of
from flightspec.conformance.core.explorer.comparisons import NO_MISS
from flightspec.conformance.core.explorer.feedback import POLICY_STEPS, FeedbackPolicies
from flightspec.conformance.core.explorer.rollout import RETURN, REWARD, STEP, Rollout
from flightspec.conformance.core.explorer.search import Search

SUCCESS_BOOST = 12
"""How many times its share a strategy gets on top, while each of its turns finds something."""
MOST_INPUTS = 64
"""The most numbers of an observation that a feedback policy reads."""
MEMORY = 1_500
"""The steps of its own in which a strategy's success fades."""
PASS = 300
"""What a strategy is charged for a turn in which it has nothing to try."""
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
        steps = search.spent - spent or PASS
        strategy.success *= math.exp(-steps / MEMORY)
        strategy.success += (search.archive.finds > finds) * (1 - strategy.success) / 3
        strategy.spent += steps / (strategy.share * (1 + SUCCESS_BOOST * strategy.success))


def _strategies(search: Search) -> list[Strategy]:
    archive, records = search.archive, search.archive.records
    strategies = [
        Strategy(start_afresh(search), 12),
        Strategy(hold_actions(search), 6),
        Strategy(branch(search, archive.states), 16),
        Strategy(branch(search, archive.states, by_return=True), 16),
        Strategy(branch(search, archive.values), 16),
        Strategy(branch(search, archive.events), 6),
        Strategy(branch(search, archive.paths), 4),
        Strategy(climb(search, lambda: archive.moments.choose(search.rng), 0.8), 8),
        *(Strategy(push_frontier(search, frontier), 10) for frontier in archive.frontiers),
        Strategy(close_gaps(search), 14),
        Strategy(climb(search, lambda: end_of(search.best) if _returns_vary(search) else None), 8),
        Strategy(
            climb(search, lambda: records.greatest(RETURN) if _returns_vary(search) else None), 6
        ),
        Strategy(climb(search, lambda: records.greatest(STEP)), 2),
        Strategy(climb(search, lambda: end_of(search.worst)), 1),
        Strategy(climb(search, lambda: search.rng.choice(records.nodes)), 5),
    ]
    if (search.player.width or 0) <= MOST_INPUTS:
        policies = FeedbackPolicies(search)
        strategies.append(Strategy(evolve_for_return(search, policies), 20))
        strategies.append(Strategy(evolve_for_gaps(search, policies), 6))
        strategies.append(Strategy(take_over(search, policies), 4))
    return strategies


def _returns_vary(search: Search) -> bool:
    least, greatest = search.archive.records.range(REWARD)
    return least < greatest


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


def branch(search: Search, cells: Cells, by_return: bool = False) -> Iterator[None]:
    """Go back to a seldom visited state, and play on from there, as Go-Explore does."""
    rng = search.rng
    while True:
        node = cells.choose(rng, by_return and _returns_vary(search)) or search.new_start()
        if node.is_last or rng.random() < 0.25:
            node = _backed_off(node, rng)
        way, start = node.rollout.actions[: node.step], node
        if rng.random() < 0.3:
            seen = [seen for seen, _ in node.rollout.fingerprints[: node.step + 1]]
            if len(direct := without_loops(seen)) < 0.8 * node.step:
                way, start = [way[step] for step in direct], Node(node.rollout, 0)
        length = int((20 + search.way_back(node) // 2) * rng.uniform(0.5, 2))
        search.play(start, way[start.step :] + search.actions.draw(length, way))
        yield


def push_frontier(search: Search, frontier: Frontier) -> Iterator[None]:
    """Play on from the highest score yet, and from further back the longer that is not beaten."""
    rng, score, tries = search.rng, frontier.greatest, 0
    while True:
        if frontier.greatest > score:
            score, tries = frontier.greatest, 0
        if (node := frontier.cells.choose(rng)) and rng.random() * (tries := tries + 1) < 150:
            node = Node(node.rollout, max(node.step - int(rng.expovariate(30 / tries)), 0))
            way = node.rollout.actions[: node.step]
            length = 5 + int(rng.expovariate(1 / 20)) + search.way_back(node) // 2
            search.play(node, search.actions.draw(length, way))
        yield


def climb(
    search: Search, champion: Callable[[], Node | None], mutating: float = 0.3
) -> Iterator[None]:
    """Try to beat an episode, or to reach its rare state in another way."""
    while True:
        if goal := champion():
            _vary(search, goal, mutating)
        yield


def close_gaps(search: Search) -> Iterator[None]:
    """Try to make a comparison in the candidate's code go the way that it never has."""
    while True:
        if miss := _promising_miss(search):
            before, node = search.spent, miss.node
            if node.is_last or search.rng.random() < 0.7:
                _vary(search, node, 0.5)
            else:  # what brought it nearer may do so again
                way = node.rollout.actions[: node.step]
                latest = way[-int(1 + search.rng.expovariate(1 / 4)) :] or search.actions.uniform(1)
                search.play(node, list(islice(cycle(latest), search.rng.choice(HOLDS))))
            miss.spent += search.spent - before
        yield


def _promising_miss(search: Search) -> NearMiss | None:
    reached = search.player.comparisons.is_reached
    misses = [miss for miss in search.archive.near_misses.values() if not reached(miss.mark)]
    weights = [(1 + min(miss.gains, 4)) / (miss.spent + 500) for miss in misses]
    if search.rng.random() > 3_000 * sum(weights):
        return None
    return search.rng.choices(misses, weights)[0]


def _vary(search: Search, goal: Node, mutating: float) -> None:
    """Play the way to a state with other last steps or, if `mutating`, a few others within it."""
    rng, actions = search.rng, goal.rollout.actions
    node = _backed_off(goal, rng)
    more = search.actions.draw(2 * (goal.step - node.step) + 40, actions[: goal.step])
    if search.actions.is_continuous and rng.random() < mutating / 2:
        more = search.actions.nudged(actions[node.step : goal.step]) + more[-30:]
    elif rng.random() < mutating:
        added = 1 + int(rng.expovariate(1 / rng.choice((1, 3, 20))))
        dropped = rng.choice((0, added, rng.randint(0, added)))
        added = 0 if dropped and rng.random() < 0.2 else added
        more = more[:added] + actions[node.step + dropped : goal.step] + more[-30:]
    search.play(node, more)


def evolve_for_return(search: Search, policies: FeedbackPolicies) -> Iterator[None]:
    """Evolve feedback policies for a greater return, on one seed at a time."""
    while True:
        yield from policies.evolve(search.new_start(), lambda rollout: rollout.total)


def evolve_for_gaps(search: Search, policies: FeedbackPolicies) -> Iterator[None]:
    """Evolve feedback policies that bring a comparison nearer to its other answer."""
    while True:
        if miss := _promising_miss(search):
            start = Node(miss.node.rollout, 0)
            for _ in policies.evolve(start, partial(_nearness, miss.mark)):
                yield
                if search.player.comparisons.is_reached(miss.mark):
                    break
        yield


def _nearness(mark: int, rollout: Rollout) -> float:
    return -rollout.gaps.get(mark, NO_MISS)[0]


def take_over(search: Search, policies: FeedbackPolicies) -> Iterator[None]:
    """Let a good feedback policy play on from an unusual state, or after some random steps."""
    rng = search.rng
    while True:
        if policy := policies.champion():
            node = search.archive.values.choose(rng) or search.new_start()
            search.play(
                _backed_off(node, rng) if rng.random() < 0.7 else search.new_start(),
                policy,
                POLICY_STEPS,
            )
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
