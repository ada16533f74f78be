"""What depends on the whole class: ranks, how sure they are, and who resembles whom."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

import numpy as np

from flightspec.conformance.episodes.competition import Competition, Figures
from flightspec.conformance.grading.agents.uncertainty import surely_ahead
from flightspec.conformance.grading.results import Grades, Result

SAME_TEAM = "Duplicate team name: another submission has the same one."
# What is concluded here, in a result's details.
CONCLUDED = ("class_flags", "best_rank", "worst_rank", "level_with", "public_rank")
MOST_NAMED = 5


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
    _flag_same_actions(grades, competition.rules.get("copy_share", 1.0))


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


def _flag_same_actions(grades: Grades, share: float) -> None:
    """A student's flag names a baseline, and only the instructor's a classmate."""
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
            most = same[others[0]]
            names = [played[i].submission for i in others if same[i] == most]
            baselines = f"the baseline{'s' * (len(names) > 1)} {', '.join(names)}"
            whose = baselines if kind == "baseline" else "another submission"
            extent = "every episode" if most == episodes else f"{most} of {episodes} episodes"
            _flag(result, f"Same actions as {whose} in {extent}.")
            if kind == "graded":
                named = ", ".join(played[i].submission for i in others[:MOST_NAMED])
                more = f" and {len(others) - MOST_NAMED} more" * (len(others) > MOST_NAMED)
                result.review.append(f"Acts like {named}{more}.")
