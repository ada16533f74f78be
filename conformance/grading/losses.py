"""Where a submission's points went, for both forms of its feedback."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from flightspec.conformance.grading.results import Mark, Result

NEVER_AROSE = "the situation never arose, and another rule of the topic is not kept"


@dataclass
class Loss:
    """One thing to mend: a failure with the rules that it blocks, or rules that were not judged."""

    cause: Mark | None = None
    unjudged: list[Mark] = field(default_factory=list)
    reason: str = ""
    """Why they were not judged, where there is no cause to show."""

    @property
    def held(self) -> float:
        """The points of the rules that were not judged."""
        return round(sum(mark.max_points for mark in self.unjudged), 2)

    @property
    def cost(self) -> float:
        own = self.cause.max_points if self.cause else 0
        return round(own + sum(mark.max_points for mark in self.unjudged), 2)


def losses(marks: Sequence[Mark]) -> list[Loss]:
    """What costs most comes first. Each blocked rule is counted once, under its first cause."""
    failures = {mark.rule: Loss(mark) for mark in marks if mark.status == "failed"}
    others: dict[tuple[str, str], list[Mark]] = defaultdict(list)
    for mark in marks:
        if cause := next((rule for rule in mark.blocked_by if rule in failures), None):
            failures[cause].unjudged.append(mark)
        elif mark.status in ("blocked", "skipped"):
            others[mark.status, mark.remark.text if mark.remark else ""].append(mark)
        elif mark.status == "unexercised" and mark.points < mark.max_points:
            others[mark.status, NEVER_AROSE].append(mark)
    rest = [Loss(None, group, reason) for (_, reason), group in others.items()]
    return sorted([*failures.values(), *rest], key=lambda loss: -loss.cost)


def points_by_topic(marks: Sequence[Mark]) -> dict[str, tuple[float, float]]:
    """The points earned and on offer in each topic that has any."""
    topics: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        if mark.max_points:
            topics[mark.topic].append(mark)
    return {
        topic: (round(sum(m.points for m in own), 2), round(sum(m.max_points for m in own), 2))
        for topic, own in topics.items()
    }


def unseen_points(result: Result) -> dict[str, tuple[float, float]]:
    """The same for the hidden rules, which a result for a student lacks, if they have any."""
    if (
        result.score is None
        or result.max_score is None
        or not any(m.max_points for m in result.marks)
    ):
        return {}
    score = (result.unadjusted or 0) if result.adjustments else result.score
    most = round(result.max_score - sum(mark.max_points for mark in result.marks), 2)
    earned = round(score - sum(mark.points for mark in result.marks), 2)
    return {"not shown": (min(most, max(0, earned)), most)} if most > 0 else {}
