"""Find a plug-in's mistakes when it loads, and not in the middle of a run."""

import graphlib
import tomllib
from collections.abc import Iterator
from typing import Any

from flightspec.conformance.plugins.plugin import Plugin
from flightspec.spec import TOPICS, Spec, schema
from flightspec.spec.support.validation import schema_problem


def find_problem(plugin: Any) -> str | None:
    """What is wrong with `plugin`, as the end of a sentence, if anything is."""
    if not isinstance(plugin, Plugin):
        return f"is a {type(plugin).__name__}, not a flightspec.conformance.plugins.Plugin."
    if not plugin.spec.is_shipped and (problem := next(_file_problems(plugin.spec), None)):
        return problem  # the project's own tests read the shipped files
    return next(_rule_problems(plugin), None)


def _file_problems(spec: Spec) -> Iterator[str]:
    for kind, form in schema("spec-files")["$defs"].items():
        for path in sorted(spec.folder.glob("rules/*.toml" if kind == "rules" else f"{kind}.toml")):
            try:
                data = spec.file(str(path))
            except tomllib.TOMLDecodeError as error:
                yield f"has a file that is not TOML, {path}: {error}."
            else:
                if problem := schema_problem(data, form):
                    yield f"has a mistake in {path}: {problem}."
                for rule in data.get("rule", ()) if kind == "rules" else ():
                    if rule.get("topic", rule["name"].partition(".")[0]) not in TOPICS:
                        yield f"gives {rule['name']} none of the topics {', '.join(TOPICS)}."


def _rule_problems(plugin: Plugin) -> Iterator[str]:
    rules, checked = plugin.spec.rules, {"api.loads", *plugin.all_checks.names}
    for rule in rules.values():
        if rule.name not in checked and not rule.withheld:
            yield f"has no check for the rule {rule.name}."
        for need in set(rule.needs) - rules.keys() - plugin.spec.advice.keys():
            yield f"says that {rule.id} needs {need}, which is no rule."
    for name in sorted(
        plugin.checks.names - {rule.name for rule in (rules | plugin.spec.advice).values()}
    ):
        yield f"has a check for {name}, which is no rule of its spec."
    try:
        graphlib.TopologicalSorter({rule.id: rule.needs for rule in rules.values()}).prepare()
    except graphlib.CycleError as error:
        yield f"has rules that need each other: {', '.join(error.args[1])}."
