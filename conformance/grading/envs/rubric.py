"""A rubric: which spec, where its implementation is, and what each rule is worth."""

import math
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flightspec.conformance.core.selection import select
from flightspec.conformance.grading.hashes import sha256
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec import LEVELS, ROOT, TOPICS, InputError, Rule, Spec, schema
from flightspec.spec.support.files import decode, read_file
from flightspec.spec.support.validation import schema_problem
from flightspec.spec.support.words import did_you_mean

DEFAULT = ROOT / "rubric.toml"


@dataclass(frozen=True)
class Rubric:
    spec: Spec
    entry_point: str | None
    worth: dict[str, float]
    """Points by rule id."""
    hidden: frozenset[str]
    sha256: str


def read_rubric(path: str | Path | None = None) -> Rubric:
    data = read_file(path or DEFAULT)
    try:
        entries = _parse(read_file(DEFAULT)) | _parse(data)
        spec = get_plugin(entries["spec"].strip().lower()).spec
        hidden = {rule.id for name in entries.get("hidden", ()) for rule in _named(spec, name)}
        worth = _share_out(spec, entries["points"])
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: it is not TOML: {error}{_quote(error, data)}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    return Rubric(spec, entries.get("entry_point"), worth, frozenset(hidden), sha256(data))


def _quote(error: tomllib.TOMLDecodeError, data: bytes) -> str:
    """The line at fault, and how TOML wants it."""
    if not (found := re.search(r"at line (\d+)", str(error))):
        return ""
    line = decode(data).split("\n")[int(found[1]) - 1].strip()
    return f'\n  {line:.100}\nPut text and rule ids in straight "quotes". Write points as 7 or 7.5.'


def _parse(data: bytes) -> dict[str, Any]:
    entries, form = tomllib.loads(decode(data)), schema("rubric")
    if not entries:
        raise InputError("It is empty. For the default points, name no rubric.")
    for key in entries:
        if key not in form["properties"]:
            raise InputError(f"There is no key {key!r}.{did_you_mean(key, form['properties'])}")
    points = entries.get("points")
    for name, _ in _flatten(points) if isinstance(points, dict) else ():
        if (key := name.rpartition(".")[2]) in form["properties"]:
            raise InputError(f"`{key}` is inside [points]. Move it above the first [table].")
        if "." not in name:
            raise InputError(f"Put `{key}` under [points.level], [points.topic] or [points.rule].")
    if isinstance(entries.get("hidden"), str):
        entries["hidden"] = [entries["hidden"]]
    if problem := schema_problem(entries, form):
        raise InputError(f"{problem}.")
    return entries


def _share_out(spec: Spec, points: dict[str, Any]) -> dict[str, float]:
    """Each entry's points are shared equally among its rules, and the entries add up."""
    worth = dict.fromkeys(spec.rules, 0.0)
    for by, pots in points.items():
        for name, pot in _flatten(pots):
            if math.isnan(pot):
                raise InputError(f"The points for {name!r} are not a number.")
            rules = _rules_by(spec, by, name)
            for rule in rules:
                worth[rule.id] += pot / len(rules)
    if not any(worth.values()):
        raise InputError("It awards no points.")
    return worth


def _flatten(pots: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, pot in pots.items():
        if isinstance(pot, dict):
            yield from _flatten(pot, f"{prefix}{name}.")
        else:
            yield prefix + name, pot


def _rules_by(spec: Spec, by: str, name: str) -> list[Rule]:
    if by == "level":
        return [rule for rule in select(spec, level=name) if rule.level == name.strip().lower()]
    return select(spec, topics=[name]) if by == "topic" else select(spec, rules=[name])


def _named(spec: Spec, name: str) -> list[Rule]:
    word = name.strip().lower()
    return _rules_by(
        spec, "level" if word in LEVELS else "topic" if word in TOPICS else "rule", name
    )
