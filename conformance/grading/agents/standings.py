"""What depends on the whole class: ranks, how sure they are, and who resembles whom."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.episodes.competition import Column, Competition, Figures
from flightspec.conformance.grading.results import Grades, Result
from flightspec.spec.support.words import listed

SAME_TEAM = "Duplicate team name: another submission has the same one."
# What is concluded here, in a result's details.
CONCLUDED = ("class_flags", "best_rank", "worst_rank", "level_with", "public_rank")
MOST_NAMED = 5
FEWEST_COMPARED = 30
SHUFFLES = 1000
CONFIDENCE = 0.95
_AT_ONCE = 100  # shuffles, to bound the memory of a long seed list or a large class


def conclude(grades: Grades, competition: Competition) -> None:
    """Fill in each result. One that joins from an earlier run loses what was concluded then."""
    results = grades.results
    for result in results:
        earlier = {SAME_TEAM, *result.details.get("class_flags", ())}
        result.flags = [flag for flag in result.flags if flag not in earlier]
        result.details = {k: v for k, v in result.details.items() if k not in CONCLUDED}
    for result, rank in zip(results, _ranks([r.figures for r in results]), strict=True):
        result.rank = rank
    public = [(own := r.details.get("public")) and competition.figures(**own) for r in results]
    for result, rank in zip(results, _ranks(public), strict=True):
        result.details |= {"public_rank": rank} if rank else {}
    _add_uncertainty(grades, competition)
    _flag_same_names(results)
    copies = _flag_same_actions(grades, competition.rules.get("copy_share", 1.0))
    if share := competition.rules.get("near_copy_share"):
        _flag_near_copies(grades, share, copies)


def _ranks(everyone: Sequence[Figures | None]) -> list[int | None]:
    """Ties share a rank."""
    order = sorted(figures.standing() for figures in everyone if figures)
    return [1 + bisect_left(order, one.standing()) if one else None for one in everyone]


def _add_uncertainty(grades: Grades, competition: Competition) -> None:
    scored = [result for result in grades.board() if result.figures]
    if not scored or any("episodes" not in result.details for result in scored):
        return  # the first release kept no figures by episode
    ahead = surely_ahead([r.details["episodes"] for r in scored], competition.figures.columns())
    is_team = np.array([result.status != "baseline" for result in scored])
    for place in np.flatnonzero(is_team):
        level = ~(ahead[place] | ahead[:, place])
        level[place] = False
        # Of the teams only the next one down is kept, so that a gradebook grows with the class.
        below = np.flatnonzero(is_team[place + 1 :])[:1] + place + 1
        kept = [other for other in (*np.flatnonzero(~is_team), *below) if level[other]]
        scored[place].details |= {
            "best_rank": 1 + int(ahead[is_team, place].sum()),
            "worst_rank": int(is_team.sum() - ahead[place, is_team].sum()),
            "level_with": {
                "baselines": [scored[other].submission for other in kept if not is_team[other]],
                "next": next((scored[other].submission for other in kept if is_team[other]), None),
            },
        }


def _flag(result: Result, text: str) -> None:
    result.flags.append(text)
    result.details.setdefault("class_flags", []).append(text)


def _flag_same_names(results: Sequence[Result]) -> None:
    names = [" ".join(result.team.casefold().split()) for result in results]
    counts = Counter(names)
    for result, name in zip(results, names, strict=True):
        if name and counts[name] > 1:
            _flag(result, SAME_TEAM)


def _flag_same_actions(grades: Grades, share: float) -> set[str]:
    """Flag copies, and return their names. Only the instructor's flag names a classmate."""
    copies = set()
    played = [r for r in grades.board() if "action_hashes" in r.details and r.status != "crashed"]
    hashes = np.array([result.details["action_hashes"] for result in played])
    for place, result in enumerate(played):
        if result.status == "baseline":
            continue
        same, episodes = (hashes == hashes[place]).sum(axis=1), hashes.shape[1]
        alike = [i for i in np.argsort(-same, kind="stable") if same[i] >= share * episodes]
        for kind in ("baseline", "graded"):
            others = [i for i in alike if i != place and played[i].status == kind]
            if not others:
                continue
            copies.add(result.submission)
            most = same[others[0]]
            names = [played[i].submission for i in others if same[i] == most]
            baselines = f"the {'baselines' if names[1:] else 'baseline'} {', '.join(names)}"
            whose = baselines if kind == "baseline" else "another submission"
            extent = "every episode" if most == episodes else f"{most} of {episodes} episodes"
            _flag(result, f"Same actions as {whose} in {extent}.")
            if kind == "graded":
                named = listed([played[i].submission for i in others], MOST_NAMED)
                result.review.append(f"Acts like {named}.")
    return copies


def _flag_near_copies(grades: Grades, share: float, copies: set[str]) -> None:
    """Flag an agent that is no exact copy, but shares nearly all its interventions with another."""
    taken = [(r, set(r.details.get("interventions", "").split())) for r in grades.board()]
    taken = [(result, actions) for result, actions in taken if len(actions) >= FEWEST_COMPARED]
    for result, own in taken:
        if result.status == "baseline" or result.submission in copies:
            continue
        alike = [
            other
            for other, theirs in taken
            if other is not result and len(own & theirs) >= share * max(len(own), len(theirs))
        ]
        if baselines := [other.submission for other in alike if other.status == "baseline"]:
            _flag(result, f"Nearly the same actions as the baseline {' and '.join(baselines)}.")
        elif alike:
            _flag(result, "Nearly the same actions as another submission.")
            result.review.append(f"Acts like {listed([r.submission for r in alike], MOST_NAMED)}.")


def surely_ahead(
    agents: Sequence[Mapping[str, Sequence[float]]], columns: Sequence[Column]
) -> NDArray[np.bool_]:
    """A matrix whose [a, b] says that agent a leads agent b by more than chance would give.

    Each of the `agents`, best first, has for each figure its part in every episode.

    This is a paired permutation test. If two agents were equally good, either might have had the
    other's result in any episode. So their results are swapped in random episodes, many times, and
    a lead counts only if chance seldom gives one as large.
    """
    values = np.array([[agent[c.name] for c in columns] for agent in agents], dtype=float)
    count, _, episodes = values.shape
    # In each figure's own steps, of which fewer are better.
    steps = [c.step * episodes if c.step else 1 for c in columns]
    signs = [-1 if c.higher_is_better else 1 for c in columns]
    values *= np.divide(signs, steps)[:, None]
    rng = np.random.default_rng(0)
    as_large = np.ones((count, count))  # the episodes as they fell count as one shuffle
    for _ in range(SHUFFLES // _AT_ONCE):
        as_large += _count_leads_as_large(values, rng.random((episodes, _AT_ONCE)) < 0.5)
    # Where few episodes differ, the chance that none of them is swapped is known exactly.
    differing = np.array([(values != agent).any(axis=1).sum(axis=1) for agent in values])
    chance = np.maximum(as_large / (SHUFFLES + 1), 0.5**differing)
    ahead: NDArray[np.bool_] = np.triu(chance <= (1 - CONFIDENCE) / 2, 1)
    return ahead


def _count_leads_as_large(
    values: NDArray[np.float64], swaps: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """For each agent and each later one, how many shuffles give at least the true lead."""
    count, figures, _ = values.shape
    totals, swapped = values.sum(axis=2), values @ swaps
    # With these weights, the sign of a sum of signs is that of the first figure that differs.
    weights = 2.0 ** np.arange(figures)[::-1]
    counts = np.zeros((count, count))
    for a in range(count - 1):
        first, later = totals[a, :, None], totals[a + 1 :, :, None]
        moved = swapped[a + 1 :] - swapped[a]
        lead = np.rint(later) - np.rint(first)
        by_chance = np.rint(later - moved) - np.rint(first + moved)
        counts[a, a + 1 :] = (weights @ np.sign(by_chance - lead) >= 0).sum(axis=1)
    return counts
