"""Run a search, and pick the episodes that are worth playing again to be judged."""

from collections.abc import Callable, Iterable
from itertools import chain, zip_longest
from typing import Any, TypedDict

import numpy as np

from flightspec.conformance.core.explorer.archive import Cells, Node, end_of
from flightspec.conformance.core.explorer.player import Target
from flightspec.conformance.core.explorer.rollout import RETURN, REWARD, STEP
from flightspec.conformance.core.explorer.search import Search, Settings
from flightspec.conformance.core.explorer.strategies import run

Way = tuple[int, list[Any]]
"""An episode, as its seed and its actions."""
TAIL = 10
"""The steps that are kept after a new state, in which its effects may show."""
MOST_KEPT = 300


class Suspect(TypedDict):
    """An episode in which something went wrong."""

    way: Way
    history: list[Way]
    """The episodes of the search that led up to its first showing, which is the last of them."""
    error: dict[str, Any] | None
    """What its last call raised, if it did."""


class Outcome(TypedDict):
    """What a search found, as JSON."""

    suspects: list[Suspect]
    rare: list[Way]
    """Each ending, block of code and form of the outputs, and the best and the longest episode."""
    varied: list[Way]
    """The extremes, and then the least visited values and states."""
    figures: dict[str, Any]
    ran: str
    """The marks of the blocks of code that ran, in hexadecimal."""


def search_for(target: Target, settings: Settings, beat: Callable[[int], None]) -> Outcome:
    """Search an environment. `beat` is told the steps so far, a few times a second."""
    with np.errstate(all="ignore"):
        search = Search(target, settings, beat)
        run(search)
    archive, records = search.archive, search.archive.records
    champions = [end_of(search.best), records.greatest(STEP)]
    rare = _ways(archive.events.rarest_first(), settings.keep)
    rare += _ways(champions, settings.horizon + settings.keep // 2, rare)
    rewards = [pick(c) for pick in (records.greatest, records.least) for c in (REWARD, RETURN)]
    kinds = (archive.moments, archive.runs, archive.paths, archive.values, archive.states)
    in_turn = zip_longest(records.nodes, archive.changes.nodes, *map(Cells.rarest_first, kinds))
    extremes = [*rewards, end_of(search.worst)]
    varied = _ways([*extremes, *chain.from_iterable(in_turn)], settings.keep, rare)
    suspects = [
        Suspect(
            way=_way(oddity.node, 0),
            history=[_way(node, 0) for node in oddity.history],
            error=oddity.node.rollout.error if oddity.node.is_last else None,
        )
        for oddity in search.oddities.values()
    ]
    ran = (archive.ran | search.player.ran()).to_bytes(len(search.player.marks)).hex()
    return Outcome(suspects=suspects, rare=rare, varied=varied, figures=_figures(search), ran=ran)


def _figures(search: Search) -> dict[str, Any]:
    returns = [rollout.total for rollout in (search.worst, search.best) if rollout]
    return {
        "steps": search.player.steps,
        **{name: getattr(search, name) for name in ("episodes", "terminated", "truncated")},
        "longest": search.longest,
        "returns": returns,
        "exhausted": search.is_exhausted,
    }


def _way(node: Node, tail: int = TAIL) -> Way:
    return node.rollout.seed, node.rollout.actions[: node.step + tail]


def _ways(nodes: Iterable[Node | None], steps: int, earlier: Iterable[Way] = ()) -> list[Way]:
    """The ways to as many of the states as fit in `steps`, but for those that lie on another's."""
    chosen: list[Way] = []
    by_seed: dict[int, list[list[Any]]] = {}
    for seed, actions in earlier:
        by_seed.setdefault(seed, []).append(actions)
    for node in filter(None, nodes):
        if node.step < steps and len(chosen) < MOST_KEPT:
            seed, needed = _way(node, 0)
            others = by_seed.setdefault(seed, [])
            if not any(other[: len(needed)] == needed for other in others):
                chosen.append(_way(node))
                others.append(chosen[-1][1])
                steps -= len(others[-1]) + 1
    return chosen
