"""Which rules the caller asks for, and which failures they already know of."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.core.verdicts import Report
from flightspec.spec import LEVELS, NAMES, TOPICS, InputError, Rule, Spec
from flightspec.spec.rules import find_rules
from flightspec.spec.support.files import decode, read_file
from flightspec.spec.support.validation import as_list
from flightspec.spec.support.words import did_you_mean


def select(
    spec: Spec, level: str = LEVELS[-1], topics: Sequence[str] = (), rules: Sequence[str] = ()
) -> list[Rule]:
    """The rules up to a level, narrowed to some topics and to some ids or patterns."""
    topics, rules = as_list(topics), as_list(rules)
    highest = LEVELS.index(_one_of(level, LEVELS, "level"))
    topics = [_one_of(topic, TOPICS, "topic") for topic in topics]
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
    ]
    if not chosen:
        raise InputError("No rule has that level, topic and id. `flightspec rules` lists them.")
    return chosen


def _full_id(spec: Spec, name: str) -> str:
    """A rule's name is `topic.rule`, and its id has the spec's name in front of that."""
    name = name.strip().lower()
    first, *rest = name.split(".")
    is_id = first in (spec.name, *NAMES) or (len(rest) == 2 and first.isidentifier())
    return name if is_id else f"{spec.name}.{name}"


def _one_of(word: str, known: Sequence[str], what: str) -> str:
    if word.strip().lower() not in known:
        raise InputError(f"There is no {what} {word!r}. Choose from {', '.join(known)}.")
    return word.strip().lower()


def read_known_failures(path: Path) -> list[str]:
    """Rule ids, apart by lines, spaces, commas or semicolons, with `#` comments."""
    text = decode(read_file(path))
    return re.findall(r"""[^\s,;"']+""", re.sub(r"#[^\r\n]*", "", text))


def accept_known(report: Report, entries: Sequence[str]) -> Report:
    """Stop known failures from failing the run. They still hold the level back."""
    known = {_full_id(report.spec, entry): entry for entry in as_list(entries)}
    notes = []
    if report.failures and not report.counts["passed"] and report.whole_suite:
        lead = report.failures[0].rule.id
        if known.pop(lead, None):
            notes.append(f"{lead} cannot be a known failure, as it keeps every rule from passing.")
    for rule_id, entry in known.items():
        if rule_id in report.spec.rules:
            if report[rule_id].status == "passed" and report.whole_suite:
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
