"""The spec as a student's wheel has it: the rules that they may see, and the data those use."""

import ast
import json
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from flightspec.conformance.core.statuses import ENDS_PLAY
from flightspec.conformance.grading.handout.files import Module
from flightspec.conformance.grading.handout.terms import Terms
from flightspec.spec import ROOT, Rule, Spec

WITHHELD = "Only the grader checks this rule."
PROSE = ("meaning", "description")


def listed_names(terms: Terms) -> set[str]:
    """The strings in the data's lists, by which code may look things up."""
    tables = [terms.spec.file(name) for name in terms.trimmed]
    entries = [entry for table in tables for entry in table.values()]
    return {name for entry in entries for name in entry.get("names", ())}


def spec_files(
    terms: Terms,
    modules: Collection[Module],
    checked: Collection[Rule],
    withheld: Collection[Rule],
    worth: Mapping[str, float],
    total: float,
) -> dict[str, bytes]:
    """By their place in the wheel. Of a `withheld` rule there is only its id, level and points.

    `worth` has the points of the visible rules, and `total` those of all.
    """
    spec, strings = terms.spec, {text for module in modules for text in module.strings}
    strings |= listed_names(terms)
    about = {k: v for k, v in spec.file("about.toml").items() if not k.startswith("cases_")}
    stubs = [
        {"name": r.name, "level": r.level, "topic": r.topic, "aspect": r.aspect}
        | {"statement": WITHHELD, "withheld": True, "points": worth[r.id]}
        for r in withheld
    ]
    own = {
        **_data(terms, strings),
        "about.toml": about | {"handout": True, "max_score": total},
        "rules/rules.toml": {"rule": [*_rule_entries(spec, checked, worth), *stubs]},
    }
    contents = {f"{spec.name}/{name}": data for name, data in own.items()}
    contents["common/rules.toml"] = {"rule": []}
    for path in (*(ROOT / "common").glob("*.toml"), *_schemas(modules)):
        if path.suffix == ".json" or path.name in strings:
            data = _without_prose(_load(path))
            contents.setdefault(path.relative_to(ROOT).as_posix(), data)
    return {f"flightspec/spec/{name}": _dump(name, data) for name, data in sorted(contents.items())}


def general_files(spec: Spec, modules: Collection[Module]) -> dict[str, bytes]:
    """The data for an assignment that has a solution as its spec, all of which students may see."""
    paths = {ROOT / "solution.toml", *spec.folder.rglob("*.toml"), *ROOT.glob("common/*.toml")}
    paths.update(_schemas(modules))
    return {
        f"flightspec/spec/{p.relative_to(ROOT).as_posix()}": p.read_bytes() for p in sorted(paths)
    }


def _rule_entries(
    spec: Spec, checked: Collection[Rule], worth: Mapping[str, float]
) -> Iterator[dict[str, Any]]:
    """In the spec's order, naming no other rule. A student always hears that code does not run."""
    shipped = {rule.id: rule for rule in checked}
    others = {rule.name for rule in spec.rules.values() if rule.id not in shipped}
    for entry in spec.written_rules:
        rule = shipped.get(f"{spec.name}.{entry['name']}")
        if rule and spec.traits >= set(entry.get("traits", ())):
            yield entry | {
                "needs": [shipped[need].name for need in rule.needs if need in shipped],
                "reached_through": [
                    name for name in entry.get("reached_through", ()) if name not in others
                ],
                "unmarked": not (rule.advice or rule.id in worth or rule.name in ENDS_PLAY),
                "points": worth.get(rule.id, 0.0),
            }


def _data(terms: Terms, strings: set[str]) -> dict[str, Any]:
    data = {name: _load(path) for name, path in terms.spec_files(terms.files).items()}
    # A name may be put together, as in f"feature_{name}".
    prefixes = {text for text in strings if text.endswith("_")}
    named = {prefix + text for prefix in ("", *prefixes) for text in strings}
    for file, entries in terms.exact_entries.items():
        data[file] = {name: entry for name, entry in data[file].items() if name not in entries}
    # A formula uses only earlier ones, and constants.
    for limit in data["parameters.toml"].get("joint", {}).values():
        named.update(re.findall(r"\w+", limit["expression"]))
    for name, formula in reversed(data["formulas.toml"].items()):
        if name in named:
            named.update(set(re.findall(r"\w+", formula["expression"])) - {*formula["arguments"]})
    for file in terms.trimmed:
        data[file] = {k: v for k, v in data[file].items() if k in named or v.get("attribute")}
    return {name: _without_prose(contents) for name, contents in data.items()}


def _schemas(modules: Collection[Module]) -> Iterator[Path]:
    for node in (node for module in modules for node in module.nodes):
        match node:
            case ast.Call(ast.Name("schema" | "format_of"), [ast.Constant(str(name))]):
                yield ROOT / "schemas" / f"{name}.schema.json"


def _without_prose(data: Any) -> Any:
    """Explanations describe the original. That of a joint limit is an error's message."""
    if isinstance(data, list):
        return list(map(_without_prose, data))
    if not isinstance(data, dict):
        return data
    return {
        key: "" if key in PROSE and isinstance(value, str) else _without_prose(value)
        for key, value in data.items()
    } | {key: data[key] for key in {"joint"} & data.keys()}


def _load(path: Path) -> Any:
    text = path.read_text("utf-8")
    return tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)


def _dump(name: str, data: Any) -> bytes:
    if name.endswith(".json"):
        return json.dumps(data).encode()
    return "".join(f"{_toml(key)} = {_toml(value)}\n" for key, value in data.items()).encode()


def _toml(value: Any) -> str:
    """As an inline value. Strings, numbers and booleans are written as in JSON."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(k)} = {_toml(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
