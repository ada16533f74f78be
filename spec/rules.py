"""The rule catalogue."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from flightspec.spec.errors import InputError
from flightspec.spec.support.words import did_you_mean

LEVELS = ("interface", "documented", "exact")
# In causal order: a mistake in one topic tends to show in the later ones too.
TOPICS = (
    *("api", "scenario", "dynamics", "mask", "termination"),
    *("info", "observation", "reward", "surface"),
)


@dataclass(frozen=True)
class Rule:
    """One sentence that an implementation keeps or breaks."""

    id: str
    level: str
    topic: str
    statement: str
    hint: str = ""
    needs: tuple[str, ...] = ()
    """Rules whose failure would explain this one's, which is then reported as blocked."""
    requires: tuple[str, ...] = ()
    """Features that a candidate may declare it lacks, which skips this rule."""
    departure: str | None = None

    @property
    def name(self) -> str:
        """The id without its environment, as checks and spec files write it."""
        return self.id.partition(".")[2]


def read_rules(
    environment: str, entries: Sequence[Mapping[str, Any]], traits: Set[str]
) -> dict[str, Rule]:
    """The catalogue by id, in the order in which failures are reported.

    An entry that asks for a trait which is not among `traits` is left out.
    """
    absent = {entry["name"] for entry in entries if not traits >= set(entry.get("traits", ()))}
    rules = [_read_rule(environment, e, absent) for e in entries if e["name"] not in absent]
    rules.sort(key=lambda rule: (LEVELS.index(rule.level), _is_pinned(rule), _topic_rank(rule)))
    return {rule.id: _expand_needs(rule, rules[:place]) for place, rule in enumerate(rules)}


def find_rules(rules: Mapping[str, Rule], name: str) -> list[Rule]:
    """The rules that an id, a pattern or a topic names. The environment may be left out."""
    pattern = name.strip().lower()
    found = [
        rule
        for rule in rules.values()
        if fnmatchcase(rule.id, pattern) or fnmatchcase(rule.name, pattern) or rule.topic == pattern
    ]
    if not found:
        known = [*rules, *(rule.name for rule in rules.values())]
        raise InputError(f"There is no rule {name!r}.{did_you_mean(pattern, known)}")
    return found


def _read_rule(environment: str, entry: Mapping[str, Any], absent: Set[str]) -> Rule:
    return Rule(
        id=f"{environment}.{entry['name']}",
        level=entry["level"],
        topic=entry.get("topic") or entry["name"].partition(".")[0],
        statement=" ".join(entry["statement"].split()),
        hint=" ".join(entry.get("hint", "").split()),
        needs=tuple(
            f"{environment}.{name}" for name in entry.get("needs", ()) if name not in absent
        ),
        requires=tuple(entry.get("requires", ())),
        departure=entry.get("departure"),
    )


def _is_pinned(rule: Rule) -> bool:
    return rule.name.startswith("case.")


def _topic_rank(rule: Rule) -> int:
    return TOPICS.index(rule.topic)


def _expand_needs(rule: Rule, earlier: list[Rule]) -> Rule:
    """A pattern such as `dynamics.*` stands for the matching rules that come earlier."""
    needs: list[str] = []
    for need in rule.needs:
        if "*" in need:
            needs += [r.id for r in earlier if fnmatchcase(r.id, need) and not _is_pinned(r)]
        else:
            needs.append(need)
    return replace(rule, needs=tuple(dict.fromkeys(needs)))
