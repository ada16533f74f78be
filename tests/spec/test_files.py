"""The spec's own files are well formed, and agree with each other."""

import graphlib
import tomllib

import jsonschema
import pytest

from flightspec.conformance.plugins import load_plugin
from flightspec.spec import LEVELS, NAMES, ROOT, TOPICS, load, schema

EVERY_SPEC = schema("spec-files")["$defs"]
FLIGHT4D = schema("flight4d-files")["$defs"]


@pytest.mark.parametrize("path", sorted(ROOT.rglob("*.schema.json")), ids=lambda path: path.name)
def test_schemas_are_schemas(path):
    jsonschema.Draft202012Validator.check_schema(load("flight4d").file(path))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("file", sorted(EVERY_SPEC.keys() - {"rules"}))
def test_common_files_keep_their_schemas(name, file):
    jsonschema.validate(load(name).file(f"{file}.toml"), EVERY_SPEC[file])


@pytest.mark.parametrize("file", FLIGHT4D)
def test_flight4d_files_keep_their_schemas(file):
    (path,) = (ROOT / "flight4d").glob(f"{file}.*")
    jsonschema.validate(load("flight4d").file(path.name), FLIGHT4D[file])


@pytest.mark.parametrize("name", NAMES)
def test_rule_files_keep_their_schema_and_repeat_no_name(name):
    paths = [ROOT / "common" / "rules.toml", *(ROOT / name / "rules").glob("*.toml")]
    files = [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]
    for file in files:
        jsonschema.validate(file, EVERY_SPEC["rules"])
    spec = load(name)
    written = [
        rule for file in files for rule in file["rule"] if spec.traits >= {*rule.get("traits", ())}
    ]
    assert len(spec.rules | spec.advice) == len(written) + len(spec.cases)


def test_vector_rules_keep_the_schema_of_rules():
    file = load("flight4d").vector_file
    rules = [file["defaults"] | rule for rule in file["rule"]]
    jsonschema.validate({"rule": rules}, EVERY_SPEC["rules"])


@pytest.mark.parametrize("name", NAMES)
def test_rules_need_real_rules_of_no_higher_level_and_in_no_circle(name):
    rules = load(name).rules
    for rule in rules.values():
        assert rule.topic in TOPICS
        for need in rule.needs:
            assert LEVELS.index(rules[need].level) <= LEVELS.index(rule.level), (rule.id, need)
    order = graphlib.TopologicalSorter({rule.id: rule.needs for rule in rules.values()})
    assert len(list(order.static_order())) == len(rules)


@pytest.mark.parametrize("name", NAMES)
def test_physics_never_depends_on_the_reward_or_the_observation(name):
    rules = load(name).rules
    for rule in rules.values():
        if rule.topic in ("scenario", "dynamics", "mask", "termination"):
            assert not {rules[need].topic for need in rule.needs} & {"reward", "observation"}


@pytest.mark.parametrize("name", NAMES)
def test_every_rule_has_one_check(name):
    checks = load_plugin(name).all_checks
    checked = ["api.loads", *checks.of_episodes, *checks.of_traces]
    spec = load(name)
    assert sorted(checked) == sorted(rule.name for rule in (spec.rules | spec.advice).values())


def test_every_departure_has_a_rule_and_a_pinned_case():
    spec = load("flight4d")
    for pinned in (True, False):
        rules = [rule for rule in spec.rules.values() if rule.name.startswith("case.") == pinned]
        assert {rule.departure for rule in rules} - {None} == spec.departures.keys()
