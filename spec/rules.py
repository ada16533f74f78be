"""The rule catalogue."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase, translate
from typing import Any

from flightspec.spec.errors import InputError
from flightspec.spec.support.words import did_you_mean

LEVELS = ("interface", "documented", "exact")
ASPECTS = ("behaviour", "seeds", "surface")
# In causal order: a mistake in one topic tends to show in the later ones too.
TOPICS = (
    *("api", "scenario", "dynamics", "mask", "termination"),
    *("info", "observation", "reward", "surface"),
)
INVARIANT = "invariant"
"""The topic of the rules that a user writes as plain functions."""
MUTABLE_STATE = "mutable-state"
"""The feature that a functional environment lacks, as its caller holds the state."""


@dataclass(frozen=True)
class Rule:
    """One sentence that an implementation keeps or breaks."""

    id: str
    level: str
    topic: str
    statement: str
    hint: str = ""
    hints: tuple[tuple[str, str], ...] = ()
    """Each cause that its check can name, with the hint that then takes the place of `hint`."""
    needs: tuple[str, ...] = ()
    """Rules whose failure would explain this one's, which is then reported as blocked."""
    requires: tuple[str, ...] = ()
    """Features that a candidate may declare it lacks, which skips this rule."""
    only_for: str | None = None
    """`functions` or `instances`, if it is about only that way to write an environment."""
    departure: str | None = None
    aspect: str = "behaviour"
    """Which of `ASPECTS` it judges."""
    reached_through: tuple[str, ...] = ()
    """Rules whose failure can keep this one's situation from arising."""
    may_not_arise: bool = False
    """Whether a faithful implementation may never meet its situation."""
    owed: bool = False
    """Whether a candidate fails it by never meeting its situation."""
    essential: bool = False
    """Whether breaking it leaves less of the environment to judge, so other rules earn less."""
    advice: bool = False
    """Whether breaking it is only worth a word, and is never a failure."""
    withheld: bool = False
    """In a handout: whether only the grader can check it."""
    unmarked: bool = False
    """In a handout: whether it carries no points, and so is reported only when asked for."""
    points: float = 0.0
    """In a handout: what it is worth."""

    @property
    def is_case(self) -> bool:
        """Whether it is a pinned episode, which depends on every other rule."""
        return self.name.startswith("case.")

    @property
    def name(self) -> str:
        """The id without its environment, as checks and spec files write it."""
        return self.id.partition(".")[2]

    @property
    def spellings(self) -> list[str]:
        """What a user may call it, in lower case. An invariant goes by its function's name too."""
        short = [self.name.partition(".")[2]] if self.topic == INVARIANT else []
        return [spelling.lower() for spelling in (self.id, self.name, *short)]

    def applies_to(self, lacks: Collection[str]) -> bool:
        """Whether a candidate that lacks these features gets a verdict on it at all."""
        return self.only_for in (None, "functions" if MUTABLE_STATE in lacks else "instances")


def spell_out(file: Mapping[str, Any], groups: Mapping[str, Sequence[str]]) -> list[dict[str, Any]]:
    """The entries of a file of rules, with its `defaults` filled in and `groups` written out.

    A rule's own key takes the place of the default, and its `also_needs` come after its `needs`.
    """

    def members(names: Sequence[str], within: Set[str] = frozenset()) -> Iterator[str]:
        for name in names:
            if name in groups and name not in within:
                yield from members(groups[name], {*within, name})
            else:
                yield name

    entries = [file.get("defaults", {}) | entry for entry in file["rule"]]
    for entry in entries:
        entry["needs"] = [*entry.get("needs", ()), *entry.pop("also_needs", ())]
        for key in ("needs", "reached_through"):
            if names := list(members(entry.pop(key, ()))):
                entry[key] = names
    return entries


def read_rules(
    environment: str, entries: Sequence[Mapping[str, Any]], traits: Set[str]
) -> dict[str, Rule]:
    """The catalogue by id, in the order in which failures are reported.

    An entry that asks for a trait which is not among `traits` is left out.
    """
    kept = [entry for entry in entries if traits >= set(entry.get("traits", ()))]
    absent = {entry["name"] for entry in entries} - {entry["name"] for entry in kept}
    rules, explaining = [], [entry for entry in kept if "explains" in entry]
    for entry in kept:
        causes = (other["name"] for other in explaining if entry["name"] in other["explains"])
        needs = [*causes, *entry.get("needs", ())]
        rules.append(_read_rule(environment, {**entry, "needs": needs}, absent))
    rules.sort(key=lambda rule: (LEVELS.index(rule.level), rule.is_case, topic_rank(rule.topic)))
    return {rule.id: _expand_needs(rule, rules[:place]) for place, rule in enumerate(rules)}


def find_rules(rules: Mapping[str, Rule], name: str) -> list[Rule]:
    """The rules that an id, a pattern or a topic names. The environment may be left out."""
    pattern = name.strip().lower()
    found = [
        rule
        for rule in rules.values()
        if rule.topic == pattern or any(fnmatchcase(each, pattern) for each in rule.spellings)
    ]
    if not found:
        known = [*rules, *(rule.name for rule in rules.values())]
        raise InputError(f"There is no rule {name!r}.{did_you_mean(pattern, known)}")
    return found


def _read_rule(environment: str, entry: Mapping[str, Any], absent: Set[str]) -> Rule:
    def ids(key: str) -> tuple[str, ...]:
        return tuple(f"{environment}.{name}" for name in entry.get(key, ()) if name not in absent)

    topic = entry.get("topic") or entry["name"].partition(".")[0]
    return Rule(
        id=f"{environment}.{entry['name']}",
        level=entry["level"],
        topic=topic,
        statement=" ".join(entry["statement"].split()),
        hint=" ".join(entry.get("hint", "").split()),
        hints=tuple(entry.get("hints", {}).items()),
        needs=ids("needs"),
        requires=tuple(entry.get("requires", ())),
        only_for=entry.get("only_for"),
        departure=entry.get("departure"),
        aspect=entry.get("aspect") or ("surface" if topic == "surface" else "behaviour"),
        reached_through=ids("reached_through"),
        may_not_arise=entry.get("may_not_arise", False),
        owed=entry.get("owed", False),
        essential=entry.get("essential", False),
        advice=entry.get("advice", False),
        withheld=entry.get("withheld", False),
        unmarked=entry.get("unmarked", False),
        points=entry.get("points", 0.0),
    )


def topic_rank(topic: str) -> int:
    """Its place in a report. A spec's own topics come after the usual ones."""
    return TOPICS.index(topic) if topic in TOPICS else len(TOPICS)


def topics_of(rules: Iterable[Any]) -> list[str]:
    """The topics that some rules have, in order."""
    return sorted(dict.fromkeys(rule.topic for rule in rules), key=topic_rank)


def _expand_needs(rule: Rule, earlier: list[Rule]) -> Rule:
    """A pattern such as `dynamics.*` stands for the matching rules that come earlier.

    It never makes behaviour depend on seeds or on the surface, nor seeds on the surface.
    """
    needs: list[str] = []
    aspects = ASPECTS[: ASPECTS.index(rule.aspect) + 1]
    ids = [r.id for r in earlier if r.aspect in aspects and not (r.is_case or r.advice)]
    for need in rule.needs:
        needs += filter(re.compile(translate(need)).match, ids) if "*" in need else [need]
    return replace(rule, needs=tuple(dict.fromkeys(needs)))
