"""`flightspec diff` finds the first difference between any two implementations, or none."""

import gzip
import json
import re
import shutil
import sys

import gymnasium
import pytest

from flightspec.conformance.checks import Candidate
from flightspec.conformance.core.script import Step
from flightspec.conformance.diff import diff, save_outputs
from flightspec.conformance.testing import assert_same
from flightspec.spec import InputError
from tests.anyenv import envs
from tests.judge.commands import ROOT, flightspec

ENVS = "tests.anyenv.envs"
WALK, BONUS = f"{ENVS}:Walk", f"{ENVS}:BonusAfterTwoRights"
BRIEF = {"episodes": 8, "steps": 12, "budget": 0}


def test_the_first_difference_is_shrunk_and_counted():
    result = diff(WALK, BONUS, **BRIEF)
    assert result.difference.field == "reward"
    assert result.difference.expected - result.difference.actual == pytest.approx(1e-4)
    assert [call.action for call in result.evidence.script if isinstance(call, Step)] == [1, 1]
    assert result.episodes == 8 > result.differing["reward"] > 0


def test_the_tolerance_and_ignored_keys_are_honoured():
    assert_same(envs.Walk, envs.BonusAfterTwoRights, tolerance=1e-3, **BRIEF)
    with pytest.raises(AssertionError, match=r"info.steps differs\n +A: +0\n +B: +missing"):
        assert_same(envs.Walk, envs.ClockInInfo, ignore_info=["tick"], **BRIEF)


def test_nested_actions_reach_both_sides_alike():
    result = diff(f"{ENVS}:EverySpace", f"{ENVS}:EverySpace", **BRIEF)
    assert (result.same, result.steps) == (True, 8 * 12)


def test_episodes_are_compared_as_far_as_different_spaces_allow():
    result = diff("MountainCar-v0", "CartPole-v1", **BRIEF)
    assert [space.field for space in result.spaces] == [
        "action_space.n",
        "observation_space.shape[0]",
    ]
    assert (result.difference.field, result.evidence.step) == ("reward", 1)
    assert set(result.differing) == {"reward"}  # CartPole raises on an action that it lacks


def test_sides_that_part_at_a_reset_are_told_of_the_comparison_in_distribution():
    assert "--in-distribution" in diff(WALK, f"{ENVS}:SeedIgnored", **BRIEF).text()
    assert "--in-distribution" not in diff(WALK, BONUS, **BRIEF).text()


def test_an_exception_on_one_side_is_a_difference():
    result = diff(WALK, f"{ENVS}:RaisesLate", **BRIEF)
    assert (result.evidence.step, result.difference.expected) == (5, "raised ZeroDivisionError")
    assert "in reward" in result.evidence.details


def test_a_side_that_differs_from_itself_is_named():
    assert "A differs from itself" in diff(f"{ENVS}:SeedIgnored", WALK, **BRIEF).text()


@pytest.mark.slow
def test_each_side_has_its_own_import_path_arguments_and_python(tmp_path):
    (tmp_path / "old").mkdir()
    for folder, stride in ((tmp_path, 0.1), (tmp_path / "old", 0.2)):
        source = f"from {ENVS} import Walk\ndef make(stride={stride}):\n    return Walk(stride)"
        (folder / "mine.py").write_text(source)
    line = ("diff", "mine:make", "mine:make", "--path-a", "old", "--episodes", "2", "--steps", "9")
    line += ("--budget", "200")
    code, said = flightspec(tmp_path, *line, "--python-a", sys.executable, "--json", "out.json")
    first = json.loads((tmp_path / "out.json").read_text())["first"]
    assert (code, first["field"], first["step"]) == (1, "observation[0]", 1)
    assert flightspec(tmp_path, *re.search("rerun: +flightspec (.*)", said)[1].split())[0] == 1
    assert flightspec(tmp_path, *line, "--set-b", "stride=0.2")[0] == 0


def test_a_folder_from_which_nothing_is_imported_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Nothing of .* is in .*: it was imported from .*envs.py"):
        diff(Candidate(WALK, path=(tmp_path,), path_first=True), WALK, **BRIEF)


def test_each_side_is_shown_with_its_file_and_version():
    text = diff("CartPole-v1", WALK, **BRIEF).text()
    assert re.search(rf"^A: CartPole-v1 \(.*cartpole.py, version {gymnasium.__version__}\)", text)
    assert re.search(r"\nB: .*envs.py\)", text)


def test_keys_that_flatten_in_another_order_are_another_space(shared):
    file = shared / "inputs" / "environments.py"
    [space] = diff(f"{file}:KeysAsWritten", f"{file}:KeysSorted", **BRIEF).spaces
    assert space.field == "the order of the keys of observation_space"


@pytest.mark.slow
def test_the_search_finds_an_ending_that_random_episodes_are_too_short_for(shared):
    file = shared / "inputs" / "environments.py"
    result = diff(f"{file}:Cave", f"{file}:Shorter", episodes=1, budget=8000)
    assert (result.same, result.evidence.step > 400) == (False, True)


@pytest.mark.slow
def test_the_search_finds_a_reward_that_random_play_seldom_earns():
    richer = Candidate("FrozenLake-v1", arguments={"reward_schedule": (100, 0, 0)})
    result = diff("FrozenLake-v1", richer, episodes=1, budget=8000)
    assert (result.difference.field, result.difference.expected) == ("reward", 100)


def test_saved_outputs_stand_for_a_side(tmp_path):
    assert save_outputs(WALK, tmp_path / "walk.gz", **BRIEF) == 8
    assert diff(None, WALK, against=tmp_path / "walk.gz").steps == 8 * 12
    assert diff(None, BONUS, against=tmp_path / "walk.gz").difference.field == "reward"
    lines = gzip.decompress((tmp_path / "walk.gz").read_bytes()).splitlines(keepends=True)
    for damaged in (b"", lines[0] + lines[1][:99], lines[0] + b'{"calls": [{"op": "x"}]}', b"[1]"):
        (tmp_path / "walk.gz").write_bytes(gzip.compress(damaged))
        with pytest.raises(InputError, match=r"damaged|incomplete|not a file of"):
            diff(None, WALK, against=tmp_path / "walk.gz")


def test_outputs_are_gzipped_only_under_such_a_name(tmp_path):
    save_outputs(WALK, tmp_path / "walk.jsonl", **BRIEF)
    assert (tmp_path / "walk.jsonl").read_text().startswith('{"format": "flightspec.outputs.v1"')
    assert diff(None, WALK, against=tmp_path / "walk.jsonl").steps == 8 * 12


def test_edited_outputs_may_have_empty_lines_but_no_unknown_call(tmp_path):
    save_outputs(WALK, path := tmp_path / "walk.jsonl", **BRIEF)
    text = path.read_text()
    path.write_text(text + " \n\n")
    assert diff(None, WALK, against=path).same
    path.write_text(text.replace("as the space samples it", "sampled", 1))
    with pytest.raises(InputError, match="line 2 is damaged"):
        diff(None, WALK, against=path)


def test_outputs_that_are_cut_at_any_line_are_refused(tmp_path):
    save_outputs(WALK, path := tmp_path / "walk.jsonl", **BRIEF)
    lines = path.read_bytes().splitlines(keepends=True)
    for kept in (*(lines[:count] for count in range(1, len(lines))), [lines[0], *lines[2:]]):
        for saved in (b"".join(kept), gzip.compress(b"".join(kept))):
            path.write_bytes(saved)
            with pytest.raises(InputError, match="is incomplete"):
                diff(None, WALK, against=path)


def test_outputs_without_a_count_open_and_say_what_cannot_be_told(tmp_path):
    frozen = ROOT / "tests" / "formats" / "outputs-v1.jsonl.gz"
    (path := tmp_path / "walk.jsonl").write_bytes(gzip.decompress(frozen.read_bytes()))
    assert "cannot be told whether the file is whole" in diff(None, WALK, against=path).text()
    path.write_bytes(frozen.read_bytes()[:-4])
    with pytest.raises(InputError, match="cut short"):
        diff(None, WALK, against=path)


@pytest.mark.parametrize("name", ["outputs-v1.jsonl.gz", "outputs-v1-counted.jsonl"])
def test_the_frozen_outputs_still_open(name):
    result = diff(None, WALK, against=ROOT / "tests" / "formats" / name)
    assert (result.same, result.notes) == (True, ())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{WALK}", "Name two implementations"),
        (f"{WALK} --save old.jsonl --json report.json", "--save compares nothing"),
        (f"{WALK} nowhere:Env", "No module named 'nowhere'"),
        (f"{WALK} {WALK} --set-b pace=1", "unexpected keyword argument 'pace'"),
        (f"{WALK} {WALK} --tolerance -1", "from 0"),
    ],
)
def test_a_wrong_call_exits_2(tmp_path, line, words):
    code, said = flightspec(tmp_path, "diff", *line.split())
    assert (code, words in said) == (2, True), said


@pytest.mark.slow
def test_directed_play_finds_what_a_variant_changed():
    variant = f"{ROOT}/examples/late_pulse.py:Flight4DEnv"
    result = diff("flightspec.reference:Flight4DEnv", variant, "flight4d", episodes=1, budget=0)
    assert re.fullmatch(r"SPD_(UP|DN)_T\(\d+\)", result.evidence.actions)
    assert 0 < sum(result.differing.values()) < result.episodes


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
def test_a_program_may_be_a_side():
    program = Candidate(command=f"node {ROOT}/examples/routing-js/adapter.js")
    result = diff(program, "flightspec.reference:FlightRoutingEnv", "routing", episodes=4)
    assert (result.same, result.episodes > 100) == (True, True), result.text()
