"""What a handout holds, and what it must not. test_handout_wheel.py installs and runs the wheel."""

import ast
import importlib
import inspect
import io
import os
import re
import site
import subprocess
import sys
import tomllib
import zipfile
from functools import cache
from pathlib import Path

import pytest
from typer.testing import CliRunner

from flightspec.conformance.checks.shards import is_handed_out
from flightspec.conformance.cli import app
from flightspec.conformance.envs.routing import engine, no_engine
from flightspec.conformance.envs.routing.checks import outcomes
from flightspec.conformance.grading.envs.rubric import read_rubric
from flightspec.conformance.grading.handout.build import make_handout, write_handout
from flightspec.conformance.grading.handout.files import Withheld, choose_modules
from flightspec.conformance.grading.handout.starters import flight4d, routing
from flightspec.conformance.grading.handout.terms import make_starter, read_terms
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.reference.flight4d import constants
from flightspec.spec import NAMES, TOPICS, InputError, load

HIDDEN = ["dynamics.pulse-neutral", "mask.dead-end", "api.isolated", "reward.lockstep"]
RUBRICS = {
    "flight4d": f'version = 2\nlevel = "exact"\nhidden = {[*HIDDEN, "api.loads"]}',
    "routing": 'version = 2\nspec = "routing"\nlevel = "exact"\nhidden = ["reward.earliness"]',
    # Every topic but `api` is hidden.
    **{
        f"hidden {spec}": f'version = 2\nspec = "{spec}"\nhidden = {[*TOPICS[1:]]}'
        for spec in NAMES
    },
}
# Whatever moves an aircraft or a passenger, draws a scenario, or builds a mask or an observation.
NO_ENGINE = {
    "flight4d": {"constants", "actions", "streams"},
    "routing": {"network", "network_file", "network_faults", "request", "streams", "actions"},
}
RECORDS = {"Trip", "Leg", "Reward", "reward", "start"}
# Functions and constants that only `exact` needs, and that share a file with what students get.
OF_EXACT = {
    "flight4d": {
        "mutate_returned_values",
        "play_on",
        "simulator_edges",
        "geometry",
        "slot_test",
        "HOTSPOT_SHARE",
    },
    "routing": {
        "mutate_returned_values",
        "first_rows",
        "mean_delay",
        "cancellation_rate",
        "world_hash",
        "fly",
    },
}
CUT_FILES = r"/(envs/.*|reference/.*|common/(?!probes)\w+)\.py$"
"""The files from which checks and their helpers are dropped."""
EVERY_RUBRIC = [
    name if name in NAMES else pytest.param(name, marks=pytest.mark.slow) for name in RUBRICS
]
IMPORT_EVERYTHING = """
import ast, importlib, pathlib, sys
for path in pathlib.Path("flightspec").rglob("*.py"):
    module = importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    assert pathlib.Path(module.__file__).samefile(path)
    for node in ast.walk(ast.parse(path.read_bytes())) if path.stem != "options" else ():
        if isinstance(node, ast.ImportFrom) and node.module.startswith("flightspec"):
            if ".policies." not in node.module:
                exec(ast.unparse(node), {})
from flightspec.conformance.plugins import load_plugin
load_plugin(sys.argv[1])
"""


@pytest.fixture(scope="module")
def rubric_of(tmp_path_factory):
    def read(text):
        path = tmp_path_factory.mktemp("rubric") / "rubric.toml"
        path.write_text(text)
        return read_rubric(path)

    return read


@pytest.fixture(scope="module")
def made(rubric_of):
    @cache
    def make(spec):
        return make_handout(rubric_of(RUBRICS[spec]))

    return make


def inside(handout):
    with zipfile.ZipFile(io.BytesIO(handout.files[handout.wheel])) as wheel:
        return {name: wheel.read(name).decode() for name in wheel.namelist()}


@cache
def definitions(source):
    kinds = ast.FunctionDef | ast.ClassDef
    return {node.name for node in ast.parse(source).body if isinstance(node, kinds)}


def phrases(*texts):
    runs = (re.findall(r"\w+", text.lower()) for text in texts)
    return {" ".join(words[at : at + 8]) for words in runs for at in range(len(words) - 7)}


def test_students_can_check_every_visible_flight4d_rule_below_exact(made):
    handout, rules = made("flight4d"), load("flight4d").rules.values()
    visible = [rule for rule in rules if rule.name not in (*HIDDEN, "api.loads")]
    assert handout.checked == [rule for rule in visible if rule.level != "exact"]
    assert handout.withheld == [rule for rule in visible if rule.level == "exact"]
    assert [rule.name for rule in handout.unhidden] == ["api.loads"]


def test_students_can_check_routing_but_for_what_needs_its_engine(made):
    checked = {rule.name for rule in made("routing").checked}
    assert {"scenario.start", "dynamics.whole-row", "mask.buffer", "reward.deadline"} <= checked
    assert "termination.stranded" not in checked
    assert {r.name for r in made("routing").withheld if r.level != "exact"} == outcomes.checks.names


@pytest.mark.parametrize("spec", NAMES)
def test_the_wheel_has_no_engine(made, spec):
    for name, text in inside(made(spec)).items():
        if name.startswith("flightspec/reference/") and Path(name).stem not in NO_ENGINE[spec]:
            assert definitions(text) <= (RECORDS if spec == "routing" else set()), name
        assert not re.search(r"^class .*\bEnv\b|gymnasium\.register\(", text, re.MULTILINE), name


@pytest.mark.parametrize("spec", NAMES)
def test_the_wheel_has_no_vectors_cases_or_normative_text(made, spec):
    names = "\n".join(inside(made(spec)))
    assert not re.search(
        r"\.md$|vectors|cases\.json|worlds\.json|hash\.json|rare-seeds", names, re.M
    )
    assert not re.search(
        "departures.toml|exact/|grading/|records/|" + "|".join({*NAMES} - {spec}), names
    )


@pytest.mark.parametrize("spec", NAMES)
def test_the_wheel_has_no_words_of_an_exact_or_hidden_rule(made, spec):
    handout, whole = made(spec), load(spec)
    shown = [*handout.checked, *handout.unhidden, *whole.advice.values()]
    secret = [rule for rule in whole.rules.values() if rule not in shown]
    texts = [text for rule in secret for text in (rule.statement, rule.hint)]
    texts += [text for departure in whole.departures.values() for text in departure.values()]
    texts += [path.read_text() for path in whole.folder.rglob("*.md")]
    allowed = phrases(*(text for rule in shown for text in (rule.statement, rule.hint)))
    forbidden = phrases(*texts) - allowed
    for name, text in inside(handout).items():
        if not name.endswith(".json"):  # data, which the chapters list by name
            prose = re.findall(r"""'(.*?)'|"(.*?)["]""", text)
            assert not phrases(*map("".join, prose)) & forbidden, name


@pytest.mark.parametrize("spec", NAMES)
def test_the_wheel_has_no_helper_that_only_exact_needs(made, spec):
    code = [text for name, text in inside(made(spec)).items() if re.search(CUT_FILES, name)]
    assert OF_EXACT[spec] & set(re.findall(r"\w+", "\n".join(code))) == set()


@pytest.mark.parametrize("rubric", EVERY_RUBRIC)
def test_the_wheels_code_has_every_name_that_it_uses(made, rubric, tmp_path):
    """Each module is imported, with nothing else of ours in reach, and the plug-in is valid."""
    handout = made(rubric)
    zipfile.ZipFile(io.BytesIO(handout.files[handout.wheel])).extractall(tmp_path)
    cut = [name for name in inside(handout) if re.search(CUT_FILES, name)]
    undefined = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F821,F822", *cut]
    libraries = os.pathsep.join(site.getsitepackages())
    for command in (undefined, [sys.executable, "-S", "-c", IMPORT_EVERYTHING, rubric.split()[-1]]):
        environ = os.environ | {"PYTHONPATH": libraries}
        done = subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("rubric", EVERY_RUBRIC)
def test_the_wheel_has_no_check_of_an_exact_or_hidden_rule(made, rubric):
    spec = rubric.split()[-1]
    handout, checks = made(rubric), get_plugin(spec).all_checks
    files, shipped = inside(handout), {rule.name for rule in (*handout.checked, *handout.unhidden)}
    shipped |= {rule.name for rule in load(spec).advice.values()}
    left_out = [
        (check.__module__.replace(".", "/") + ".py", check.__name__)
        for name, wrapped in (checks.of_episodes | checks.of_traces).items()
        if name not in shipped and inspect.isfunction(wrapped)
        for check in [inspect.getclosurevars(wrapped).nonlocals.get("check", wrapped)]
        if inspect.isfunction(check)
    ]
    assert len(left_out) > 10
    assert not [(file, name) for file, name in left_out if name in definitions(files.get(file, ""))]


@pytest.mark.parametrize("spec", NAMES)
def test_students_get_the_plays_that_the_grader_judges_the_lower_levels_on(spec):
    whole = get_plugin(spec)
    theirs = importlib.import_module(f"{read_terms(whole.spec).package}.documented").PLUGIN
    assert list(theirs.plays) == [play for play in whole.plays if is_handed_out(play, whole.spec)]


def test_routings_stand_in_has_each_function_of_the_engines_with_its_parameters():
    def signatures(module):
        functions = inspect.getmembers(module, inspect.isfunction)
        own = [(n, f) for n, f in functions if f.__module__ == module.__name__ and n[0] != "_"]
        return {name: list(inspect.signature(function).parameters) for name, function in own}

    assert signatures(no_engine) == signatures(engine) != {}


def test_a_hidden_rule_is_named_nowhere(made):
    handout = made("flight4d")
    everything = "\n".join([*inside(handout).values(), handout.files["rules.html"].decode()])
    assert [name for name in HIDDEN if name in everything] == []


@pytest.mark.parametrize(
    ("spec", "needed", "exact"),
    [
        ("flight4d", {"severity", "DT"}, {"deviation", "nearness", "HOTSPOT_SHARE", "SLOT_SLACK"}),
        ("routing", {"arrival_term", "WORLDS"}, {"day_share", "FNV_PRIME", "HASH_RANGE"}),
    ],
)
def test_the_wheel_has_no_formula_or_constant_that_only_exact_needs(made, spec, needed, exact):
    files = inside(made(spec))
    texts = (files[f"flightspec/spec/{spec}/{name}.toml"] for name in ("formulas", "constants"))
    names = {name for text in texts for name in tomllib.loads(text)}
    assert exact <= {*load(spec).formulas, *load(spec).constants}
    assert (needed - names, exact & names) == (set(), set())


@pytest.mark.parametrize(
    ("spec", "root", "chain"),
    [
        ("flight4d", "exact.plays", r"exact\.plays$"),
        ("flight4d", "rollout", r"rollout imports .*flightspec\.reference\."),
        ("routing", "checks.outcomes", r"outcomes imports flightspec\.reference\.routing"),
    ],
)
def test_a_file_that_imports_what_is_withheld_stops_the_build(spec, root, chain):
    terms = read_terms(load(spec))
    with pytest.raises(Withheld, match=chain):
        choose_modules([f"{terms.package}.{root}"], terms)


@pytest.mark.slow
def test_the_page_has_each_visible_rule_with_its_points(rubric_of):
    rubric = 'hidden = "mask.busy"\n[points.rule]\n"mask.idle" = 7.5\n"mask.busy" = 2\n'
    handout = make_handout(rubric_of(rubric + '"mask.lockstep" = 1'))
    page = handout.files["rules.html"].decode()
    assert re.findall(r'<li id="flight4d\.(.*?)"><span class="small">(.*?)<', page) == [
        ("mask.idle", "7.5 points"),
        ("mask.lockstep", "1 point"),
    ]
    assert "out of 10.5 points" in page
    assert "not shown carry 2 points" in page


def test_the_starters_have_the_specs_signatures_and_numbers():
    for kind, spec in ((flight4d.Flight4DEnv, "flight4d"), (routing.FlightRoutingEnv, "routing")):
        defaults = [(p.name, p.default) for p in inspect.signature(kind).parameters.values()]
        assert defaults == [
            (name, load(spec).defaults[name]) for name in get_plugin(spec).arguments
        ]
    spec = load("flight4d")
    surface = {group: entry["names"] for group, entry in spec.file("surface.toml").items()}
    for name in surface["module"]:
        assert getattr(flight4d, name) == getattr(constants, name)
    for name, entry in spec.file("constants.toml").items():
        assert not entry.get("attribute") or getattr(flight4d.Flight4DEnv, name) == entry["value"]
    assert {*surface["attributes"]} <= flight4d.Flight4DEnv.__annotations__.keys()
    assert {*surface["conflict"]} <= flight4d.Conflict.__annotations__.keys()
    assert load("routing").constants["WORLDS"] == routing.WORLDS


@pytest.mark.parametrize("spec", NAMES)
def test_each_function_of_a_starter_is_a_docstring_and_nothing_else(made, spec):
    tree = ast.parse(made(spec).starter.text)
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        assert ast.get_docstring(function)
        assert [ast.unparse(each) for each in function.body[1:]] == ["raise NotImplementedError"]


@pytest.mark.parametrize(
    ("entry_point", "impl"),
    [
        ("Sector", "flight_4d.py:Sector"),
        ("envs.flight_4d.Flight4DEnv", "envs/flight_4d.py:Flight4DEnv"),
        ("mine.py:Sector", "mine.py:Sector"),
    ],
)
def test_the_starter_is_where_the_rubric_looks_for_it(rubric_of, entry_point, impl):
    rubric = rubric_of(f'version = 2\nentry_point = "{entry_point}"')
    starter = make_starter(rubric, read_terms(rubric.spec))
    assert starter.impl == impl
    assert starter.class_name in definitions(starter.text)


def test_the_starter_has_the_methods_of_exact_only_if_they_carry_points(made):
    default = make_starter(read_rubric(), read_terms(load("flight4d")))
    assert "norm_pos" not in default.text
    assert "norm_pos" in made("flight4d").starter.text


@pytest.mark.parametrize(
    ("rubric", "message"),
    [
        ('spec = "gymnasium"\nversion = 2', "no handout for gymnasium"),
        ('entry_point = "../up.py:Env"', "cannot define"),
        ('entry_point = "envs:Flight4DEnv-v0"', "cannot define"),
        ('hidden = "mask"\n[points.topic]\nmask = 5', "hides every rule"),
    ],
)
def test_a_rubric_that_can_have_no_handout_is_refused(rubric_of, rubric, message):
    with pytest.raises(InputError, match=message):
        make_handout(rubric_of(rubric))


def test_writing_again_replaces_the_wheel_and_never_someones_work(made, tmp_path):
    handout = made("flight4d")
    (tmp_path / "flightspec-0.1.0+handout.h0-py3-none-any.whl").write_text("with a rule now hidden")
    (tmp_path / "rules.html").write_bytes(handout.files["rules.html"] + b"with other points")
    write_handout(handout, tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == handout.files
    (tmp_path / handout.starter.file).write_text("my solution")
    with pytest.raises(InputError, match="would be lost"):
        write_handout(handout, tmp_path)
    assert (tmp_path / handout.starter.file).read_text() == "my solution"


@pytest.mark.slow
def test_the_command_says_what_students_cannot_check(tmp_path):
    (rubric := tmp_path / "rubric.toml").write_text(RUBRICS["routing"])
    done = CliRunner().invoke(app, ["handout", str(rubric), "--out", str(tmp_path)])
    assert done.exit_code == 0
    assert re.search(r"need the engine: .*termination\.stranded", done.output, re.DOTALL)
    assert (tmp_path / "networks" / "lab-west-east-storm.json").exists()


@pytest.mark.parametrize("spec", NAMES)
def test_the_page_and_the_starter_link_to_the_published_page(made, spec):
    (link,) = re.findall(r"https://\S+", made(spec).starter.text)
    assert f'href="{link}"' in made(spec).files["rules.html"].decode()
