"""Rules as the check page and a student's page both list them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, get_args

from flightspec.conformance.core.verdicts import Status
from flightspec.spec import LEVELS
from flightspec.spec.rules import topics_of


class RuleRow(NamedTuple):
    id: str
    level: str
    topic: str
    statement: str
    status: Status
    remark: str


class RuleGroup(NamedTuple):
    name: str
    rows: list[RuleRow]

    @property
    def tally(self) -> dict[str, int]:
        counts = Counter(row.status for row in self.rows)
        return {status: counts[status] for status in get_args(Status) if counts[status]}


def by_level(rows: Sequence[RuleRow]) -> list[RuleGroup]:
    return _groups(rows, "level", LEVELS)


def by_topic(rows: Sequence[RuleRow]) -> list[RuleGroup]:
    return _groups(rows, "topic", topics_of(rows))


def _groups(rows: Sequence[RuleRow], field: str, names: Sequence[str]) -> list[RuleGroup]:
    groups = (
        RuleGroup(name, [row for row in rows if getattr(row, field) == name]) for name in names
    )
    return [group for group in groups if group.rows]
