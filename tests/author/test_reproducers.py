"""A reproducer needs no flightspec, fails while the fault is there, and passes once it is not."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.text import failure_text, save_reproducers
from flightspec.conformance.core.candidates.worker.environments import AIDS
from flightspec.conformance.core.script import SAMPLED, Get, Make, Reset, Step
from flightspec.conformance.diff import diff, save_outputs
from flightspec.conformance.reproducers import helpers
from flightspec.conformance.reproducers.calls import Maker
from flightspec.conformance.reproducers.source import Source, literal
from tests.author.test_invariants import FULL_CART, RULES
from tests.faults.flight4d.bank import faults
from tests.faults.judging import sampled
from tests.functional.test_functions import JAX, with_jax
from tests.judge.commands import ROOT, flightspec

PLAIN, UNUSUAL, OWN = "tests.anyenv.envs", "tests.anyenv.unusual", "tests.author.envs"
BATCHES, FUNCTIONS, WALK = "tests.vector.batches", "tests.functional.functions", f"{PLAIN}:Walk"
CHEAPLY = {"budget": 0, "side_by_side": False, "exitfirst": True}
FLIGHT4D_FAULTS = faults()
BRIEF = {"episodes": 4, "steps": 20, "budget": 0}


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # a file is rewritten within the second


def mine(name, file="mine"):
    """Make a class the user's own, which `mine` can later replace."""
    Path(f"{file}.py").write_text("from {} import {} as Env\n".format(*name.split(":")))
    return f"{file}:Env"


def run(path):
    source = Path(path).read_text(encoding="utf-8")
    imports = [n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert "flightspec" not in "".join(map(ast.unparse, imports))
    return subprocess.run([sys.executable, path], capture_output=True, text=True)


def assert_tells(path, mended):
    """It fails by an assertion or in the user's code, and not by a slip of its own."""
    faulty = run(path)
    assert faulty.returncode == 1, Path(path).read_text()
    assert "NameError" not in faulty.stderr
    mine(mended)
    assert (done := run(path)).returncode == 0, Path(path).read_text() + done.stderr


def failure_of(candidate, rule, spec="gymnasium", **options):
    report = check(candidate, spec, **CHEAPLY | {"rules": [rule]} | options)
    return save_reproducers(report)[f"{spec}.{rule}"]


def script_of(actions):
    return [Make("env"), Reset("env", 1), *(Step("env", action, SAMPLED) for action in actions)]


FAULTS = [
    (f"{PLAIN}:Momentum", "api.reset-forgets", WALK),
    (f"{PLAIN}:SeedZero", "api.seed-zero", WALK),
    (f"{PLAIN}:SeedIgnored", "api.deterministic", WALK),
    (f"{PLAIN}:GlobalNoise", "api.isolated", WALK),
    (f"{PLAIN}:SetOrder", "api.same-in-any-process", WALK),
    (f"{PLAIN}:ClockInInfo", "info.deterministic", WALK),
    (f"{PLAIN}:NestedBuffer", "api.fresh-buffers", WALK),
    (f"{PLAIN}:JustOutside", "observation.in-space", WALK),
    (f"{BATCHES}:IntegerFlags", "vector.returns", f"{BATCHES}:Port"),
    (f"{PLAIN}:NoSpaces", "api.spaces", WALK),
    (f"{OWN}:NaNAtTheWall", "reward.finite", WALK),
    (f"{OWN}:FourResults", "api.step-returns", WALK),
    (f"{OWN}:ResetGivesNoInfo", "api.reset-returns", WALK),
    (f"{OWN}:Exits", "api.responsive", WALK),
    (f"{UNUSUAL}:ResetRaises", "api.no-exceptions", WALK),
    (f"{UNUSUAL}:SummedAtFirst", "reward.shape", f"{UNUSUAL}:TwoCosts"),
    (f"{UNUSUAL}:ThreeDeclared", "reward.shape", f"{UNUSUAL}:TwoObjectives"),
    (f"{UNUSUAL}:ChanceUnderANumPyKey", "api.deterministic", f"{UNUSUAL}:NumPyKeys"),
    (f"{OWN}:EverySpaceRaises", "api.no-exceptions", f"{PLAIN}:EverySpace"),
    (f"{OWN}:RefusesAnOrder", "api.no-exceptions", f"{UNUSUAL}:TakesObjects"),
    (f"{BATCHES}:RaisesWhenTwoEnd", "vector.no-exceptions", f"{BATCHES}:Port"),
    (f"{BATCHES}:IntegerInfoMasks", "vector.info-masks", f"{BATCHES}:Port"),
    (f"{BATCHES}:ReusedRewards", "vector.fresh-buffers", f"{BATCHES}:Port"),
    (f"{BATCHES}:UnseededAutoreset", "vector.deterministic", f"{BATCHES}:Port"),
    (f"{BATCHES}:HeedsIgnoredAction", "vector.ignored-action", f"{BATCHES}:Port"),
    (f"{BATCHES}:AutoresetKeepsHolds", "vector.autoreset-forgets", f"{BATCHES}:Port"),
]


@pytest.mark.parametrize(("faulty", "rule", "mended"), sampled(FAULTS, every=4))
def test_it_tells_the_fault_from_its_cure(faulty, rule, mended):
    assert_tells(failure_of(mine(faulty), rule).evidence.reproducer, mended)


@pytest.mark.parametrize("fault", sampled(sorted(FLIGHT4D_FAULTS), every=70))
def test_none_of_flight4ds_bank_passes_on_its_fault_or_fails_without_it(fault):
    rule = FLIGHT4D_FAULTS[fault].removeprefix("flight4d.")
    evidence = failure_of(mine(fault), rule, "flight4d", budget=None).evidence
    if evidence.reproducer_asserts:
        assert_tells(evidence.reproducer, "tests.faults.flight4d.engine:Flight4D")
    else:
        assert run(evidence.reproducer).returncode == 125


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"), [("ThirdEpisodeRaises", "earlier:"), ("RefusesNumPyIntegers", "np.int64")]
)
def test_it_keeps_the_earlier_episodes_and_the_types_that_matter(name, words):
    failure = failure_of(mine(f"{OWN}:{name}"), "api.no-exceptions")
    assert words in failure_text(failure) + Path(failure.evidence.reproducer).read_text()
    assert_tells(failure.evidence.reproducer, WALK)


@pytest.mark.slow
def test_a_frame_is_drawn_in_the_mode_that_was_set():
    candidate = Candidate(mine(f"{UNUSUAL}:PaintsAlpha"), arguments={"render_mode": "rgb_array"})
    assert_tells(failure_of(candidate, "api.render").evidence.reproducer, f"{UNUSUAL}:Painted")


@pytest.mark.parametrize(
    ("name", "rule"),
    sampled(
        [("PythonIf", "api.jit"), ("CountsOnSelf", "api.pure"), ("CallbackMixesLanes", "api.vmap")]
    ),
)
def test_that_of_a_functional_environment_makes_its_calls_with_the_same_keys(
    name, rule, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(JAX), prepend=os.pathsep)
    candidate = with_jax(mine(f"{FUNCTIONS}:{name}"), stride=2)
    script = [*script_of([2]), Get("env", "transformations")]
    failure = failure_of(candidate, rule, script=script, shrinking=False)
    assert_tells(failure.evidence.reproducer, f"{FUNCTIONS}:Walk")


@pytest.mark.slow
def test_it_calls_the_users_own_invariant_and_runs_under_pytest():
    options = {"invariants": RULES, "script": script_of(FULL_CART)}
    failure = failure_of(mine(f"{OWN}:FullCartOverflows"), "invariant.score_never_falls", **options)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", failure.evidence.reproducer],
        capture_output=True,
        text=True,
    )
    assert " 1 failed " in done.stdout
    assert_tells(failure.evidence.reproducer, f"{OWN}:Miner")


@pytest.mark.slow
def test_a_rule_that_is_no_plain_assertion_says_so_and_gives_the_calls():
    failure = failure_of(mine(f"{BATCHES}:Late"), "vector.autoreset-timing")
    done = run(failure.evidence.reproducer)
    assert (done.returncode, "cannot be put as a plain assertion" in done.stderr) == (125, True)
    assert "asserts nothing" in failure_text(failure)


@pytest.mark.slow
def test_a_users_text_stays_text():
    note = '"""\'\'\'\nopen("ran", "w")\r open("ran", "w") # coding: utf-7 {env} {} \\\x00\u2028'
    candidate = Candidate(mine(f"{OWN}:RaisesText"), arguments={"note": note})
    failure = failure_of(candidate, "api.no-exceptions", script=script_of([1]))
    source = Path(failure.evidence.reproducer).read_text(encoding="utf-8")
    assert note in [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)]
    assert "ValueError" in run(failure.evidence.reproducer).stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "value",
    [
        {"a": (1,), 2: [None, b"\x00", 'say "it\'s"'], "c": {3}, "d": float("-inf")},
        np.float32(0.1),
        np.bool_(True),
        np.array([[1, 2]], np.uint8),
        np.zeros((0, 3), np.float32),
    ],
)
def test_a_literal_gives_its_value_back(value):
    assert repr(eval(literal(value))) == repr(value)


def test_whatever_a_file_may_borrow_comes_with_all_that_it_needs(tmp_path):
    names = [name for name in vars(helpers) if not name.startswith("_")]
    names += ["cast", "_overwrite", "call_in_each_way", *(aid.__name__ for aid in AIDS.values())]
    names += [Maker.of(Candidate("gymnax:Any-v0"), ["mutable-state"], source := Source()).factory]
    (tmp_path / "all.py").write_text(source.text([], [], [f"print(gymnax, {', '.join(names)})"]))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F", "all.py"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "All checks passed!\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "faulty", [f"{PLAIN}:BonusAfterTwoRights", f"{PLAIN}:RaisesLate", f"{UNUSUAL}:HugeDiscrete"]
)
def test_that_of_a_diff_passes_once_the_sides_agree(faulty):
    result = diff(mine(WALK, "old"), mine(faulty), **BRIEF).with_reproducer()
    assert_tells(result.evidence.reproducer, WALK)


@pytest.mark.slow
def test_that_of_a_diff_against_saved_outputs_holds_the_saved_value():
    save_outputs(mine(WALK), "saved.jsonl", **BRIEF)
    changed = mine(f"{PLAIN}:BonusAfterTwoRights")
    code, said = flightspec(".", "diff", changed, "--against", "saved.jsonl", "--json", "d.json")
    path = json.loads(Path("d.json").read_text())["first"]["reproducer"]
    assert (code, f"reproducer: {path}" in said) == (1, True)
    assert_tells(path, WALK)
