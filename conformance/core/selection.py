"""Which rules the caller asks for, and which failures they already know of."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from flightspec.conformance.core.candidates.candidate import parse_code_name
from flightspec.conformance.core.statuses import ENDS_RUN
from flightspec.conformance.core.verdicts import Report
from flightspec.spec import LEVELS, NAMES, InputError, Rule, Spec
from flightspec.spec.rules import find_rules, topics_of
from flightspec.spec.support.files import decode, read_file
from flightspec.spec.support.validation import as_list
from flightspec.spec.support.words import did_you_mean

LEAST_JUDGED = 1 / 3
"""The share of a topic's rules that known failures must leave judged."""


def select(
    spec: Spec, level: str = LEVELS[-1], topics: Sequence[str] = (), rules: Sequence[str] = ()
) -> list[Rule]:
    """The rules up to a level, narrowed to some topics and to some ids or patterns."""
    topics, rules = as_list(topics), as_list(rules)
    highest = LEVELS.index(_one_of(level, LEVELS, "level"))
    topics = [_one_of(topic, topics_of(spec.rules.values()), "topic") for topic in topics]
    for name in rules:
        if (other := _full_id(spec, name).partition(".")[0]) != spec.name:
            raise InputError(f"The rules of {other} are not {spec.name}'s. Choose it with --spec.")
    named = {rule.id for name in rules for rule in find_rules(spec.rules, name)}
    chosen = [
        rule
        for rule in spec.rules.values()
        if LEVELS.index(rule.level) <= highest
        and (not topics or rule.topic in topics)
        and (not rules or rule.id in named)
        and (topics or rules or not rule.unmarked)
    ]
    if not chosen:
        raise InputError("No rule has that level, topic and id. `flightspec rules` lists them.")
    return chosen


def with_needs(spec: Spec, rules: Iterable[Rule]) -> set[str]:
    """The names of these rules, and of all whose failure could explain theirs."""
    found = {rule.id: rule for rule in rules}
    waiting = list(found.values())
    while waiting:
        for need in waiting.pop().needs:
            if need not in found and need in spec.rules:
                found[need] = spec.rules[need]
                waiting.append(found[need])
    return {rule.name for rule in found.values()}


def _full_id(spec: Spec, name: str) -> str:
    """A rule's name is `topic.rule`, and its id has the spec's name in front of that."""
    name = name.strip().lower()
    for rule in spec.added:
        if name in rule.spellings:
            return rule.id
    first, *rest = name.split(".")
    is_id = first in (spec.name, *NAMES) or (len(rest) == 2 and first.isidentifier())
    return name if is_id else f"{spec.name}.{name}"


def _one_of(word: str, known: Sequence[str], what: str) -> str:
    if word.strip().lower() not in known:
        raise InputError(f"There is no {what} {word!r}. Choose from {', '.join(known)}.")
    return word.strip().lower()


def read_known_failures(path: Path) -> list[str]:
    """Rule ids, apart by lines, spaces, commas or semicolons, with `#` comments.

    After `NAME:`, the rest of a line is for that environment, and gives entries `NAME: id`.
    """
    entries = []
    for line in decode(read_file(path), path).splitlines():
        name, colon, ids = line.partition("#")[0].rpartition(":")
        scope = name.strip(""" \t"'""") + ": " if colon else ""
        entries += [scope + id for id in re.findall(r"""[^\s,;"']+""", ids)]
    return entries


def is_named_by(impl: str, pattern: str) -> bool:
    """Whether a name or a pattern means an implementation. It may leave the module out."""
    names, pattern = (
        (impl.lower(), parse_code_name(impl).attribute.lower()),
        pattern.strip().lower(),
    )
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


def known_for(impl: str, entries: Sequence[str]) -> list[str]:
    """The known failures that hold for one implementation."""
    split = (entry.rpartition(":") for entry in as_list(entries))
    return [id.strip() for name, colon, id in split if not colon or is_named_by(impl, name)]


def known_ids(spec: Spec, entries: Sequence[str]) -> dict[str, str]:
    """Each entry of a known-failures list, by the rule id that it means."""
    return {_full_id(spec, entry): entry for entry in as_list(entries)}


def accept_known(report: Report, entries: Sequence[str]) -> Report:
    """Stop known failures from failing the run. They still hold the level back."""
    known, notes = known_ids(report.spec, entries), []
    too_broad = _left_unjudged(report, known) if report.whole_suite else {}
    for rule_id, topics in too_broad.items():
        del known[rule_id]
        notes.append(
            f"{rule_id} cannot be a known failure, as it leaves {', '.join(topics)} essentially "
            "unjudged. Mend it first."
        )
    for rule_id, entry in known.items():
        if rule_id in report.spec.rules:
            applies = report.spec.rules[rule_id].applies_to(report.lacks)
            if applies and report[rule_id].status == "passed" and report.whole_suite:
                notes.append(f"The known failure {rule_id} now passes. Remove it from the file.")
        elif rule_id.startswith(f"{report.spec.name}."):
            hint = did_you_mean(rule_id, report.spec.rules)
            notes.append(f"The known failure {entry!r} names no rule.{hint}")
    verdicts = [
        replace(verdict, known=True)
        if (verdict.status == "failed" and verdict.rule.id in known)
        or (verdict.blocked_by and set(verdict.blocked_by) <= known.keys())
        else verdict
        for verdict in report.verdicts
    ]
    return replace(report, verdicts=verdicts, notes=(*report.notes, *notes))


def _left_unjudged(report: Report, known: Collection[str]) -> dict[str, list[str]]:
    """For each known failure, the topics of which it blocks so much that little was judged."""
    found = defaultdict(list)
    for topic in topics_of(report.spec.rules.values()):
        asked = [v for v in report.verdicts if v.selected and v.decides and v.rule.topic == topic]
        asked = [v for v in asked if not v.rule.is_case] or asked
        judged = sum(verdict.status in ("passed", "failed") for verdict in asked)
        excused = [v for v in asked if v.blocked_by and set(v.blocked_by) <= set(known)]
        if judged < LEAST_JUDGED * (judged + len(excused)):
            [(cause, _)] = Counter(verdict.blocked_by[0] for verdict in excused).most_common(1)
            found[cause].append(topic)
    # Whatever passed before a hang or a crash, the rest of the run was never played.
    for verdict in report.failures:
        if verdict.rule.name in ENDS_RUN and verdict.rule.id in known:
            found.setdefault(verdict.rule.id, ["the rest of the run"])
    return found
