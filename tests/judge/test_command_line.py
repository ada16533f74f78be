import json
import re
import shlex
import shutil
from dataclasses import replace
from functools import partial
from importlib.metadata import version

import pytest

from flightspec.conformance.checks.run import check
from flightspec.conformance.cli.options import Settings
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.arguments import read_arguments
from flightspec.conformance.core.script import Make, Reset, Step, load_script, script_text
from flightspec.conformance.core.selection import accept_known, read_known_failures, select
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec import InputError, load, schema
from flightspec.spec.support.validation import read_json_file
from tests.judge.commands import ROOT, flightspec
from tests.reports.helpers import run

LATE = "examples.late_pulse.Flight4DEnv"
NEUTRAL = "flight4d.dynamics.pulse-neutral"
MAKE, RESET = {"op": "make", "on": "env"}, {"op": "reset", "on": "env"}
PULSE = [Make("env"), Reset("env", 0), Step("env", 13), *[Step("env", 0)] * 10]
QUIET_PULSE = [Make("env", {"n_range": (1, 1)}), Reset("env", 21), Step("env", 6), *PULSE[3:]]


@pytest.fixture
def here(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return partial(run, capsys)


@pytest.fixture(scope="module")
def late_pulse():
    return check(LATE, script=QUIET_PULSE)


@pytest.mark.slow
def test_a_failure_is_shrunk_and_its_rerun_line_works(tmp_path):
    code, output = flightspec(tmp_path, "check", LATE, "--topic", "dynamics", "--json", "r.json")
    assert code == 1
    assert output.startswith(f"FAILED {NEUTRAL} (documented)")
    assert output.count("FAILED") == 1

    report = read_json_file(tmp_path / "r.json", schema("check"))
    rules = {rule["id"]: rule for rule in report["rules"]}
    assert report["level"] is None  # the other topics were skipped
    assert rules["flight4d.mask.idle"]["status"] == "skipped"
    assert rules["flight4d.dynamics.lockstep"]["status"] == "blocked"
    assert re.fullmatch(r"SPD_(UP|DN)_T\(\d\), idle x9", rules[NEUTRAL]["evidence"]["actions"])

    rerun = shlex.split(re.search(r"rerun: +flightspec (.*)", output)[1])
    code, output = flightspec(tmp_path, *rerun)
    assert (code, output.splitlines()[0]) == (1, f"FAILED {NEUTRAL} (documented)")
    assert flightspec(tmp_path, "check", *rerun[2:])[0] == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", ""], "name is empty"),
        (["check", "--level", "best"], "Choose from interface"),
        (["check", "--rule", "mask.bussy"], "Did you mean 'mask.busy'"),
        (["check", "--topic", "dynamics", "--level", "interface"], "No rule has"),
        (["check", "--script", "absent.json"], "Cannot read absent.json"),
        (["check", "nowhere.Env"], "No module named"),
        (["verify", "a.jsonl", "--timeout", "-5"], "more than 0 seconds"),
        (["compare", "--seeds", "1,2,3"], "use --seed and --worlds"),
        (["verify", ROOT / "tests/formats/run-v1.json"], "compare --against"),
        (["rules", "nothing"], "There is no rule"),
        (["check", "--rule", "routing.mask.*"], "Choose it with --spec"),
        (["record", "a.Env", "--impl", "b.Env", "--policy", "idle", "--out", "a"], "Name one"),
        (["check", "--impl", "nowhere.Env"], "No module named 'nowhere'"),
        (["record", "--policy", "lookahed", "--out", "a.jsonl"], "Did you mean 'lookahead'?"),
        (["check", "--script", ROOT / "tests/formats/run-v1.json"], "is 'flightspec.run.v1', not"),
    ],
)
def test_a_wrong_call_exits_2(here, arguments, words):
    code, output = here(*arguments)
    assert code == 2
    assert words in output


def test_rules_are_listed_and_explained(here):
    listing = here("rules")[1]
    assert all(rule in listing for name in ("flight4d", "routing") for rule in load(name).rules)
    assert "departs from its page" in here("rules", "dynamics.short-hold")[1]


def test_every_rule_can_be_explained(here):
    code, output = here("rules", "*")
    headings = re.findall(r"^(\S+) \(", output, re.MULTILINE)
    specs = [get_plugin(name).spec for name in ("flight4d", "routing", "gymnasium")]
    every = [id for spec in specs for id in spec.rules | spec.advice | spec.vector_rules]
    assert (code, headings) == (0, every)
    assert "routing.mask.buffer" in here("rules", "mask")[1]


def test_the_version(tmp_path):
    assert flightspec(tmp_path, "--version") == (0, f"flightspec {version('flightspec')}\n")


def test_a_csv_file_gets_a_trace(here, tmp_path):
    here("record", "--policy", "idle", "--worlds", "1", "--out", "mine.CSV")
    assert (tmp_path / "mine.CSV").read_text().startswith("id,action\ns0000042_t00,0\n")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3,5", (3, 5)),
        ("[3, 5]", [3, 5]),
        ("9.81", 9.81),
        ("930", 930),
        ("0930", "0930"),  # a clock, and no count of minutes
        ("18:30", "18:30"),
        ("8x8", "8x8"),
        ("a,b", "a,b"),
        ("'12'", "12"),
        ("false", False),
        ("None", None),
    ],
)
def test_every_command_reads_a_value_alike(text, value):
    pairs = [f"deadline={text}"]
    assert read_arguments(pairs) == Settings({}, pairs).read(None)[1] == {"deadline": value}


def test_midnight_is_a_clock_too():
    assert Settings({}, ["deadline=0000"]).read(None)[1] == {"deadline": "0000"}


@pytest.mark.parametrize("text", ["9E3308,F5", "[9E3308, F5]", "('9E3308', 'F5')"])
def test_an_itinerary_keeps_its_ids_as_typed(text):
    assert Settings({}, [f"itinerary={text}"]).read(None)[1] == {"itinerary": ["9E3308", "F5"]}


def test_selection_takes_ids_and_patterns_in_any_case():
    chosen = select(load("flight4d"), "Documented", rules=["MASK.busy", "flight4d.*.horizon"])
    assert [rule.name for rule in chosen] == ["mask.busy", "termination.horizon"]


def test_a_blocked_selection_fails_and_shows_its_cause():
    report = check(LATE, script=QUIET_PULSE, rules=["dynamics.lockstep"])
    assert not report.passed
    assert [verdict.rule.id for verdict in report.failures] == [NEUTRAL]


def test_known_failures_go_green_and_stale_ones_are_reported(late_pulse, tmp_path):
    file = tmp_path / "known.txt"
    file.write_bytes(
        b"\xef\xbb\xbf# ours\r\n\r\n Dynamics.Pulse-Neutral, mask.idle # old\r\nmask.bussy\r\n"
    )
    report = accept_known(replace(late_pulse, whole_suite=True), read_known_failures(file))
    assert not late_pulse.passed
    assert report.passed
    assert report[NEUTRAL].status == "failed"
    assert report.level == "interface"
    assert "flight4d.mask.idle now passes" in report.notes[0]
    assert "names no rule. Did you mean 'flight4d.mask.busy'" in report.notes[1]


def test_scripts_are_saved_whole(tmp_path):
    (tmp_path / "script.json").write_text(script_text(PULSE, "flight4d"))
    assert load_script(tmp_path / "script.json") == ("flight4d", PULSE)


def test_the_first_script_format_still_opens():
    spec, script = load_script(ROOT / "tests" / "formats" / "script-v1.json")
    assert check(None, spec, script=script)[NEUTRAL].status == "passed"


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ([{"op": "reset", "on": "env"}], "before it is made"),
        ([{"op": "step", "on": "env"}], "'action' is a required property"),
        ([MAKE, {"op": "step", "on": "env", "action": 0}], "before any reset"),
        ([MAKE, RESET, {"op": "step", "on": "env", "action": 36}], "run from 0 to 35"),
        ([{"op": "make", "on": "env", "kwargs": {"n_flights": 0}}], "n_flights must be"),
    ],
)
def test_a_bad_script_is_explained(tmp_path, calls, words):
    header = {"format": "flightspec.script.v1", "spec": "flight4d"}
    (tmp_path / "bad.json").write_text(json.dumps(header | {"calls": calls}))
    with pytest.raises(InputError, match=words):
        check(script=str(tmp_path / "bad.json"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", ["corridor.plugin:PLUGIN", pytest.param("routing", marks=pytest.mark.sweep)]
)
def test_a_thorough_search_prints_its_seed_and_plays_more(tmp_path, spec):
    shutil.copytree(ROOT / "examples" / "corridor" / "corridor", tmp_path / "corridor")
    arguments = ["check", "--spec", spec, "--level", "interface", "--json", "r.json"]
    steps = []
    for extra in ([], ["--thorough"]):
        code, output = flightspec(tmp_path, *arguments, *extra)
        assert code == 0
        steps.append(json.loads((tmp_path / "r.json").read_text())["steps"])
    assert re.search(r"with --thorough --seed \d+", output)
    assert steps[1] > 4 * steps[0]


def saved(folder, *calls):
    script = {"format": "flightspec.script.v1", "spec": "flight4d", "calls": calls}
    (folder / "edited.json").write_text(json.dumps(script))
    return folder / "edited.json"


def test_counts_spelt_with_a_point_reach_the_candidate_whole(tmp_path):
    make = {"op": "make", "on": "env", "kwargs": {"n_range": [1.0, 2.0], "w_safe": 3.0}}
    call = {"op": "call", "on": "env", "method": "set_n_range", "args": [1.0, 3.0]}
    made, called = load_script(saved(tmp_path, make, call))[1]
    assert repr((made.kwargs, called.args)) == "({'n_range': [1, 2], 'w_safe': 3.0}, [1, 3])"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({"op": "get", "probe": "geometry"}, "A probe in the script has wrong arguments"),
        ({"op": "call", "method": "set_n_range", "args": ["a", "b"]}, "not of type 'integer'"),
        ({"op": "call", "method": "reset"}, "calls[2].method"),
    ],
)
def test_a_wrongly_edited_script_is_explained(here, tmp_path, call, words):
    calls = [fields | {"on": "env"} for fields in ({"op": "make"}, {"op": "reset"}, call)]
    code, output = here("check", "--script", saved(tmp_path, *calls))
    assert code == 2
    assert words in output


@pytest.mark.slow
def test_a_rerun_line_keeps_the_import_path_and_the_timeout(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "mine.py").write_text("from examples.late_pulse import Flight4DEnv")
    how = ["mine.Flight4DEnv", "--path", "src", "--timeout", "7"]
    output = flightspec(tmp_path, "check", *how, "--rule", NEUTRAL, "-x")[1]
    assert f"rerun:   flightspec check {' '.join(how)} --script" in output
    assert flightspec(tmp_path, "check", *how, "--script", f".flightspec/{NEUTRAL}.json")[0] == 1


def test_a_failure_that_stops_everything_cannot_be_known():
    report = check("nowhere.Env", known_failures="api.loads")
    assert not report.passed
    assert "cannot be a known failure" in report.notes[0]


def test_an_id_that_the_reference_took_is_not_judged_as_the_users(tmp_path):
    (tmp_path / "mine.py").write_text("import flightspec.reference")
    code, output = flightspec(tmp_path, "check", "mine:Flight4DEnv-v0")
    assert code == 2
    assert "leads to flightspec's own reference" in output


def test_a_windows_command_keeps_its_backslashes_and_loses_its_quotes(monkeypatch):
    monkeypatch.setattr("flightspec.conformance.core.candidates.candidate.WINDOWS", True)
    command = r'bin\node "C:\My Work\adapter.js"'
    assert Candidate(command=command).argv() == [r"bin\node", r"C:\My Work\adapter.js"]
