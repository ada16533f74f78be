"""A rubric: which spec, where its implementation is, and what each rule is worth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from flightspec.conformance.core.selection import select
from flightspec.conformance.grading.envs import solution as solutions
from flightspec.conformance.grading.instructor_files import read_toml, require_known_keys
from flightspec.conformance.grading.lateness import LatePolicy, read_late_policy
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec import LEVELS, ROOT, TOPICS, InputError, Rule, Spec, schema
from flightspec.spec.support.validation import schema_problem

Points = dict[str, dict[str, float]]
DEFAULT = ROOT / "rubric.toml"
VERSION_1_POINTS = {"level": {"interface": 30, "documented": 50, "exact": 20}}
VERSION_1_DEFAULT_SHA256 = "2f827052140350089f9af66fbfa01264821599a67d9d4a85ee83a7ae8f2ec869"
"""How a gradebook names the rubric that was the default in version 1."""
EARLIER_DEFAULT_SHA256 = "6d1bc52a96f849bcdc18aa4a0b85ae05f4c2e88273d500674b3fac2e3356e994"
"""The same for release 0.2.0, whose default had today's level and other weights."""


@dataclass(frozen=True)
class Rubric:
    """What an environment is graded against."""

    spec: Spec
    entry_point: str | None
    worth: dict[str, float]
    """Points by rule id. Every rule is here, those above `level` with 0."""
    hidden: frozenset[str]
    """The ids of the rules that students are never shown."""
    sha256: str
    level: str = LEVELS[-1]
    """The ceiling: no rule above it is judged."""
    late: LatePolicy | None = None
    solution: solutions.Solution | None = None
    """The instructor's own, which takes the place of a spec."""


def read_rubric(path: str | Path | None = None) -> Rubric:
    """Read the rubric in the file `path`, by default our own."""

    def build(entries: dict[str, Any], digest: str) -> Rubric:
        if "solution" in _validated(entries):
            return _build_on_solution(entries, digest, Path(path or "").resolve().parent)
        for key in entries.keys() & solutions.KEYS:
            raise InputError(f'`{key}` needs a solution, as in `solution = "solution.py:GridEnv"`.')
        return _build(entries, digest)

    return read_toml(path or DEFAULT, build)


def version_1_default() -> Rubric:
    """The rubric under which version 1 graded a class that had none."""
    return _build({"version": 1}, VERSION_1_DEFAULT_SHA256)


def _build(entries: dict[str, Any], digest: str) -> Rubric:
    default = read_toml(DEFAULT, lambda entries, digest: entries)
    version = entries.get("version", 2 if entries.keys() & {"level", "late"} else 1)
    if version == 1 and "level" in entries:
        raise InputError("`level` is new in version 2. Write `version = 2`.")
    spec = get_plugin(entries.get("spec", default["spec"]).strip().lower()).spec
    by_default = version > 1 and "points" not in entries
    level = entries.get("level", default["level"] if by_default else LEVELS[-1]).strip().lower()
    if by_default:
        points = _fit(default["points"], select(spec, level))
    else:
        points = entries.get("points", VERSION_1_POINTS)
    hidden = _hidden(spec, entries)
    worth = _share_out(spec, points, select(spec, level), f"up to the level {level!r}")
    entry_point, late = entries.get("entry_point"), read_late_policy(entries)
    return Rubric(spec, entry_point, worth, hidden, digest, level, late)


def _build_on_solution(entries: dict[str, Any], digest: str, folder: Path) -> Rubric:
    """Points for single rules are added to the default ones, unless topics have points too."""
    for key in entries.keys() & {"spec", "level"}:
        raise InputError(f"The solution is the spec, so leave out `{key}`.")
    late = read_late_policy(entries)
    solution, points = solutions.read_solution(entries, folder), entries.get("points", {})
    pots = [points] if points.keys() - {"rule"} else [solution.default_points(), points]
    spec, worth = solution.spec, dict.fromkeys(solution.spec.rules, 0.0)
    for each in filter(None, pots):
        shared = _share_out(spec, each, solution.kept, "that the solution gives a chance to keep")
        worth = {id: worth[id] + shared[id] for id in worth}
    entry_point, hidden = entries.get("entry_point", solution.class_name), _hidden(spec, entries)
    return Rubric(spec, entry_point, worth, hidden, digest, late=late, solution=solution)


def _fit(points: Points, rules: list[Rule]) -> Points:
    """The default points, scaled to the topics and names that these rules have.

    A topic with nothing above `interface` is worth no more than `api`.
    """
    present = {name for rule in rules for name in (rule.topic, rule.name)}
    thin = {rule.topic for rule in rules} - {r.topic for r in rules if r.level != LEVELS[0]}
    most = dict.fromkeys(thin, points["topic"]["api"])
    fitted = {
        by: {name: min(pot, most.get(name, pot)) for name, pot in pots.items() if name in present}
        for by, pots in points.items()
    }
    scale = _total(points) / _total(fitted)
    return {by: {name: pot * scale for name, pot in pots.items()} for by, pots in fitted.items()}


def _total(points: Points) -> float:
    return sum(sum(pots.values()) for pots in points.values())


def _validated(entries: dict[str, Any]) -> dict[str, Any]:
    form = schema("rubric")
    if not entries:
        raise InputError("It is empty. For the default points, name no rubric.")
    require_known_keys(entries, form["properties"])
    points = entries.get("points")
    for name, pot in _flatten(points) if isinstance(points, dict) else ():
        key = name.partition(".")[2] or name
        if key in form["properties"] and (key != "level" or isinstance(pot, str)):
            raise InputError(f"`{key}` is inside [points]. Move it above the first [table].")
        if "." not in name:
            raise InputError(f"Put `{key}` under [points.level], [points.topic] or [points.rule].")
    if isinstance(entries.get("hidden"), str):
        entries["hidden"] = [entries["hidden"]]
    if problem := schema_problem(entries, form):
        raise InputError(f"{problem}.")
    return entries


def _share_out(
    spec: Spec, points: dict[str, Any], among: list[Rule], which: str
) -> dict[str, float]:
    """Each entry's points are shared equally among its rules in `among`, and entries add up."""
    worth = dict.fromkeys(spec.rules, 0.0)
    judged = {rule.id for rule in among}
    for by, pots in points.items():
        for name, pot in _flatten(pots):
            if math.isnan(pot):
                raise InputError(f"The points for {name!r} are not a number.")
            rules = [rule for rule in _rules_by(spec, by, name) if rule.id in judged]
            if pot and not rules:
                raise InputError(f"{name!r} has points, but no rule {which}.")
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


def _hidden(spec: Spec, entries: dict[str, Any]) -> frozenset[str]:
    """The ids of the rules that `hidden` names, each by its level, its topic or its own name."""
    kinds = dict.fromkeys((*TOPICS, *(rule.topic for rule in spec.rules.values())), "topic")
    kinds |= dict.fromkeys(LEVELS, "level")
    named = ((kinds.get(name.strip().lower(), "rule"), name) for name in entries.get("hidden", ()))
    return frozenset(rule.id for by, name in named for rule in _rules_by(spec, by, name))
