"""What students' policies do, and what becomes of them."""

import sys

import pytest

from flightspec.conformance.grading.agents import team as team_module
from tests.grading.handing_in import (
    COURSE,
    LAST_LEGAL,
    MANIFEST,
    SEEDS,
    grade_one,
    grade_team,
    policy,
    team,
    trace,
    write_folder,
)

COUNTING = """
episode = 0
def reset(self):
    self.episode, self.step = self.episode + 1, -1
"""


def test_printing_changes_nothing(tmp_path, quiet):
    noise = (
        f"print(3); os.write(1, b'{{}}\\n\\xff'); print('x' * 9999, file=sys.stderr)\n{LAST_LEGAL}"
    )
    assert grade_team(tmp_path, team(policy(noise, top="print('hello')"))).figures == quiet


def test_an_exception_fails_its_episode_which_idles_to_the_end(tmp_path):
    source = policy(
        "self.step += 1\nif (self.episode, self.step) == (2, 4): print(17); [][0]\n"
        "return self.step % 9, None",
        members=COUNTING,
    )
    result = grade_team(tmp_path, team(source))
    idling = trace(SEEDS[1:2], lambda step: step * (step < 4)) + trace(SEEDS[::2])
    twin = grade_one(write_folder(tmp_path, {"twin.csv": idling}) / "twin.csv")
    assert result.status == "graded"
    assert result.failed_episodes == sorted({2, *twin.failed_episodes})
    assert result.figures.standing()[1:] == twin.figures.standing()[1:]
    for fact in (f"episode 2 (seed {SEEDS[1]}), step 4", "IndexError", "policy.py, line 5"):
        assert fact in result.message


def test_an_episode_that_was_going_well_still_fails_on_an_exception(tmp_path):
    controller = "from flightspec.reference.flight4d import Controller"
    predict = "self.step += 1\nassert (self.episode, self.step) != (1, 49)\n"
    source = policy(f"{predict}return Controller().predict(obs)", controller, COUNTING)
    assert grade_team(tmp_path, team(source)).failed_episodes == [1]


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        (policy("sys.exit(0)"), "crashed", "called exit(0)"),
        (policy(top="sys.exit(0)"), "unloadable", "called exit(0)"),
        (policy("os._exit(0)"), "crashed", "exited with status 0"),
        (policy("return 0 None"), "unloadable", "policy.py, line 4"),
        (policy(members="def __init__(self, env): pass"), "unloadable", "TypeError"),
        ("class Policy: pass", "unloadable", "no method `predict`"),
        (policy("return 3"), "refused", "the pair (action, state): 3"),
    ],
    ids=lambda value: value[-20:],
)
def test_code_that_cannot_fly_says_why(tmp_path, source, status, words):
    result = grade_team(tmp_path, team(source))
    assert (result.status, result.team) == (status, "Blue")
    assert words in result.message


def test_a_process_that_dies_once_costs_one_episode(tmp_path):
    once = "if not os.path.exists('died'): open('died', 'w'); os.abort()"
    result = grade_team(tmp_path, team(policy(f"{once}\n{LAST_LEGAL}")))
    assert result.status == "graded"
    assert result.message.startswith("1 of 3 episodes")


def test_an_endless_loop_is_stopped_and_located(tmp_path):
    result = grade_team(tmp_path, team(policy("while True: pass")), call_seconds=2)
    assert (result.status, result.figures) == ("timed-out", None)
    assert "policy.py, line 4" in result.message or sys.platform == "win32"


@pytest.mark.parametrize(
    ("action", "named"),
    [
        ("np.full(36, 0.25)", "[0.25, 0.25"),
        ("-1", "-1"),
        ("36", "36"),
        ("3.9", "3.9"),
        ("np.nan", "nan"),
    ],
)
def test_a_bad_action_is_refused_by_name(tmp_path, action, named):
    result = grade_team(tmp_path, team(policy(f"return {action}, None")))
    assert (result.status, result.figures) == ("refused", None)
    assert f"0 to 35: {named}" in result.message


def test_whole_numbers_count_in_any_form(tmp_path):
    forms = "[3, 3.0, np.array([3]), np.array(3), np.float32(3), np.uint8(3), [[3]]]"
    source = policy(f"self.step += 1\nreturn {forms}[self.step % 7], None", members=COUNTING)
    threes = write_folder(tmp_path, {"threes.csv": trace(action=lambda step: 3)}) / "threes.csv"
    assert grade_team(tmp_path, team(source)).figures == grade_one(threes).figures


def test_reset_is_called_before_each_episode(tmp_path):
    source = policy("self.step += 1\nreturn self.step % 9, None", members=COUNTING)
    twin = write_folder(tmp_path, {"twin.csv": trace()}) / "twin.csv"
    assert grade_team(tmp_path, team(source)).figures == grade_one(twin).figures


def test_global_generators_are_seeded(tmp_path):
    top = "import random\nSHIFT = random.randrange(9) + np.random.randint(9)"
    source = policy("return SHIFT + random.randrange(9) + np.random.randint(9), None", top)
    first, second = (grade_team(tmp_path, team(source)) for _ in range(2))
    assert (first.figures, first.flags) == (second.figures, [])


def test_a_replay_that_differs_is_flagged(tmp_path):
    result = grade_team(tmp_path, team(policy("return np.random.default_rng().integers(36), None")))
    assert result.status == "graded"
    assert result.flags[0].startswith("Not repeatable")


def test_weights_open_by_a_relative_path_and_deterministic_is_passed(tmp_path, quiet):
    predict = f"assert deterministic is False and open('model/w.txt').read() == '1'\n{LAST_LEGAL}"
    files = team(policy(predict), MANIFEST + 'deterministic: "false"') | {"model/w.txt": "1"}
    inside = {f"Blue final/{name}": data for name, data in files.items()}
    assert grade_team(tmp_path, inside).figures == quiet


def test_the_submission_comes_before_the_course_on_the_import_path(tmp_path, quiet):
    course = write_folder(tmp_path / "course", {"policy.py": "1/0", "competition/config.py": ""})
    files = team(policy(top="import competition.config"))
    assert grade_team(tmp_path, files, course=[course]).figures == quiet


def test_a_missing_course_folder_is_not_the_students_fault(tmp_path):
    files = team(manifest="team: Blue\npolicy_entry_point: agents.Sidestep")
    result = grade_team(tmp_path, files)
    assert result.status == "grader-error"
    assert "--path" in result.message
    assert grade_team(tmp_path, files, course=[COURSE]).status == "graded"


@pytest.mark.parametrize(
    ("package", "advice"),
    [("torch", r"\.\[sb3\]"), ("sb3_contrib", r"\.\[sb3\]"), ("jax", "Install it")],
)
def test_a_missing_package_is_not_the_students_fault(monkeypatch, package, advice):
    monkeypatch.setattr(team_module.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(team_module.Stopped, match=f"grader-error.*{package}.*{advice}"):
        team_module.refuse_to_blame(package)


def test_a_module_that_the_team_forgot_is_its_own_fault(tmp_path):
    assert grade_team(tmp_path, team(policy(top="import my_helpers"))).status == "unloadable"


def test_each_error_is_told_once_with_its_count(tmp_path):
    source = policy("if self.episode == 2: 1 / 0\n{}[self.episode]", members=COUNTING)
    first, second = grade_team(tmp_path, team(source)).remarks
    assert first.text.endswith("KeyError: 1 (policy.py, line 5)\nThis error ended 2 episodes: 1, 3")
    assert second.text.endswith("division by zero (policy.py, line 4)")


def test_a_recurrent_policy_gets_its_state_back(tmp_path):
    predict = "assert episode_start[0] == (state is None)\nstep = state or 0\n"
    source = policy(f"{predict}return step % 9, step + 1")
    source = source.replace("obs, ", "obs, state=None, episode_start=None, ")
    twin = write_folder(tmp_path, {"twin.csv": trace()}) / "twin.csv"
    assert grade_team(tmp_path, team(source)).figures == grade_one(twin).figures


@pytest.mark.parametrize("name", ["../seeds.txt.csv", "/etc/hostname.zip", "absent.zip"])
def test_a_manifest_names_only_files_of_its_own(tmp_path, name):
    files = {"seeds.txt.csv": trace(), "a/submission.yaml": f"team: A\npolicy_entry_point: {name}"}
    result = grade_team(tmp_path, files)
    assert result.status == "refused"
    assert "no such file in its folder" in result.message


def test_naming_the_stock_environment_needs_no_gate(tmp_path, quiet):
    result = grade_team(tmp_path, team(manifest=f"{MANIFEST}env_entry_point: envs:Flight4DEnv"))
    assert (result.figures, result.marks) == (quiet, [])


@pytest.mark.slow
def test_a_network_made_at_import_is_seeded(tmp_path):
    pytest.importorskip("torch")
    top = "import torch\nNET = torch.nn.Linear(103, 36)"
    source = policy("return NET(torch.from_numpy(obs)).argmax(), None", top)
    result = grade_team(tmp_path, team(source), call_seconds=60)
    assert (result.status, result.flags) == ("graded", [])


def test_a_policy_that_asks_for_the_mask_gets_it(tmp_path, quiet):
    source = policy("return int(np.flatnonzero(action_masks)[-1]), None")
    source = source.replace("deterministic=True", "deterministic=True, action_masks=None")
    assert grade_team(tmp_path, team(source)).figures == quiet
