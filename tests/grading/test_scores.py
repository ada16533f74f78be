"""From verdicts to points and feedback."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from flightspec.conformance.grading import Environments, Grades, load_grades
from flightspec.conformance.grading.board import show_changes
from flightspec.conformance.grading.feedback import feedback_text
from flightspec.conformance.grading.gradescope.autograder import gradescope_results
from flightspec.conformance.grading.results import MOSTLY_BLOCKED
from flightspec.conformance.grading.similarity import find_similar
from flightspec.spec import InputError
from tests.grading.handing_in import environment, grade_one, gradebook, write_folder

POINTS = """
[points.rule]
"mask.busy" = 10
"mask.resume" = 20
"info.clearances" = 30
"reward.safety" = 40
"""
RUBRIC = f"version = 2\nlevel = 'documented'{POINTS}"
HIDING = f"hidden = ['reward']\n{RUBRIC}"


@pytest.fixture
def feedback(tmp_path, grade_envs):
    """Grade one file with these verdicts: its result, and its feedback as text and as a page."""

    def grade_file(verdicts, rubric=RUBRIC, **how):
        write_folder(tmp_path, {"env.py": environment(verdicts)})
        (result,) = grade_envs("env.py", rubric, **how).results
        files = (tmp_path / "out" / "feedback" / f"env.py.{kind}" for kind in ("txt", "html"))
        return result, *(file.read_text("utf-8") for file in files)

    return grade_file


@pytest.mark.parametrize(
    ("rubric", "other", "score"),
    [
        (RUBRIC, {}, 100),
        (RUBRIC, {"info.clearances": "failed"}, 70),
        (RUBRIC, {"mask.busy": "failed"}, 70),
        (RUBRIC, {"info.clearances": "failed", "mask.busy": "blocked by info.clearances"}, 40),
        (f"version = 1{POINTS}", {"mask.busy": "failed"}, 70),
    ],
)
def test_what_never_arose_earns_nothing_beside_a_fault_in_its_topic(feedback, rubric, other, score):
    rubric = rubric.replace("mask.resume", "mask.speed-rails")
    assert feedback({"mask.speed-rails": "unexercised"} | other, rubric)[0].score == score


@pytest.mark.parametrize("rubric", [RUBRIC, f"version = 1{POINTS}"])
def test_a_situation_that_is_owed_earns_nothing_unless_it_arose(feedback, rubric):
    result, text, _ = feedback({"mask.resume": "unexercised"}, rubric)
    assert result.score == 80
    assert "the situation never arose" in text


def test_feedback_leads_with_what_costs_most_counting_what_it_blocks(feedback):
    verdicts = {"mask.busy": "failed", "info.clearances": "failed"}
    result, *forms = feedback(verdicts)
    assert result.message == "It fails flight4d.info.clearances and 1 more."
    assert all(form.index("info.clearances") < form.index("mask.busy") for form in forms)

    result, *forms = feedback(verdicts | {"reward.safety": "blocked by mask.busy"})
    assert result.message == "It fails flight4d.mask.busy and 1 more."
    assert all("Blocked by this: 1 rule (0 of 40 points)".lower() in f.lower() for f in forms)


def test_a_rule_that_is_worth_nothing_is_never_a_failure(feedback):
    result, *forms = feedback({"dynamics.resume": "failed"})
    assert (result.score, result.message) == (100, "")
    assert not any("dynamics.resume" in form or "wrong on" in form for form in forms)

    result, text, page = feedback(
        {"dynamics.resume": "failed", "mask.resume": "blocked by dynamics.resume"}
    )
    assert (result.score, result.message) == (80, "")
    assert "FAILED" not in text
    for form in (text, page):
        assert "this must hold first" in form
        assert "wrong on public seed" in form
        assert "dynamics.resume" not in form


def test_a_hidden_failure_is_told_but_not_named(feedback):
    _, *forms = feedback({"reward.safety": "failed"}, HIDING)
    for form in forms:
        assert "A rule that is not shown failed." in form
        assert "Topic: reward. The handout cannot check it." in form
        assert "0 of 40 points" in form
        assert "reward.safety" not in form


def test_hidden_rules_that_all_pass_earn_all_their_points(feedback):
    _, text, _ = feedback({}, "version = 2\nhidden = ['mask.idle', 'info.c*', 'dynamics.resume']")
    earned, most = re.search(r"not shown +(\S+) of (\S+) points", text).groups()
    assert earned == most


@pytest.mark.parametrize(("blocked", "flagged"), [("mask.busy", False), ("reward.safety", True)])
def test_a_row_is_flagged_when_most_of_its_loss_is_only_blocked(feedback, blocked, flagged):
    result, *_ = feedback({"info.clearances": "failed", blocked: "blocked by info.clearances"})
    assert result.flags == [MOSTLY_BLOCKED] * flagged
    assert result.for_student().flags == []


def test_with_a_salt_only_the_public_seeds_give_evidence(tmp_path, feedback):
    salt = write_folder(tmp_path, {"salt": "pepper"}) / "salt"
    verdicts = {"mask.busy": "failed", "reward.safety": "failed in secret"}
    result, *forms = feedback(verdicts, salt=salt)
    assert result.score == 50
    for form in forms:
        assert "wrong on public seed" in form
        assert "only on secret seeds" in form
        assert "wrong on secret seed" not in form
    assert "wrong on secret seed" in (tmp_path / "out" / "gradebook.json").read_text()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "Your file defines no class Flight4DEnv."),
        ("class Flight4DEnv:\n def __init__(s, **k): raise OSError('no')", "no (env.py, line 2)"),
    ],
)
def test_a_salt_hides_nothing_that_happens_before_it_is_used(tmp_path, source, message):
    write_folder(tmp_path, {"env.py": source, "salt": "pepper"})
    result = grade_one(tmp_path / "env.py", Environments(salt_file=tmp_path / "salt"))
    assert result.message.endswith(message)
    assert not any("pkg.Class" in mark.hint for mark in result.marks)
    grades = Grades("envs", Environments().spec.stamp, True, False, {}, [result], [])
    assert "secret seeds" not in feedback_text(grades, result.for_student())


def test_new_points_rescore_the_whole_class_and_run_no_code(
    tmp_path, grade_envs, grade_here, capsys
):
    wrong = environment({"mask.busy": "failed"})
    write_folder(tmp_path, {"class/ann.py": environment(), "class/bob.py": wrong})
    write_folder(tmp_path, {"late/cy.py": wrong})
    grade_envs(rubric=RUBRIC)
    grade_envs("late", RUBRIC)
    grades = grade_envs(
        rubric="hidden = ['mask']\n" + RUBRIC.replace("10", "35").replace("40", "15")
    )
    assert grade_here.graded == []
    assert [row["score"] for row in gradebook(tmp_path / "out").values()] == ["100", "65", "65"]
    assert "mask.busy" not in (tmp_path / "out" / "feedback" / "cy.py.txt").read_text()
    show_changes(grades)
    assert capsys.readouterr().out == "\nScores that moved\n  bob.py: 90 -> 65\n  cy.py: 90 -> 65\n"


def test_a_judge_that_trips_over_its_own_input_refuses_no_student(feedback, monkeypatch):
    def check(*arguments, **how):
        raise InputError("max_steps must be at least 1")

    monkeypatch.setattr("flightspec.conformance.grading.envs.assignment.check", check)
    result, *_ = feedback({})
    assert (result.status, result.score) == ("grader-error", None)


def test_late_work_without_the_classs_rubric_is_refused(tmp_path, grade_envs):
    write_folder(tmp_path, dict.fromkeys(["class/a.py", "class/b.py", "late/c.py"], environment()))
    before = grade_envs(rubric=RUBRIC)
    with pytest.raises(InputError, match="under other points"):
        grade_envs("late")
    with pytest.raises(InputError, match="under another rubric"):
        grade_envs("late", "version = 1")
    assert load_grades(tmp_path / "out" / "gradebook.json") == before


def test_late_work_is_compared_with_the_class_and_only_the_instructor_is_told(
    tmp_path, grade_envs, monkeypatch
):
    pytest.importorskip("copydetect")
    monkeypatch.setattr("flightspec.conformance.grading.outputs.find_similar", find_similar)
    copied = Path(textwrap.__file__).read_text("utf-8") + environment()
    write_folder(tmp_path, {"class/a.py": copied, "class/b.py": environment(), "c.py": copied})
    out = tmp_path / "out"
    grade_envs()
    assert not (out / "similarity.html").exists()
    grade_envs("c.py")
    rows = gradebook(out).values()
    assert [(row["flags"][:17], row["score"]) for row in rows] == [
        ("It resembles c.py", "100"),
        ("", "100"),
        ("It resembles a.py", "100"),
    ]
    assert 'href="similarity.html"' in (out / "index.html").read_text("utf-8")
    assert not any("resembles" in page.read_text("utf-8") for page in (out / "feedback").iterdir())


def test_gradescope_shows_no_total_with_hidden_points_in_it(tmp_path, grade_envs):
    shown = []
    for verdicts in ({"mask.busy": "failed"}, {"mask.busy": "failed", "reward.safety": "failed"}):
        write_folder(tmp_path, {"env.py": environment(verdicts)})
        grades = grade_envs("env.py", HIDING)
        grades.results[0].sha256 = ""
        results = gradescope_results(grades)
        assert sum(test["score"] for test in results["tests"]) == grades.results[0].score
        assert results["tests"].pop()["visibility"] == "after_published"
        shown.append(json.dumps(results))
    assert shown[0] == shown[1]
    assert "Score: 50 of 60." in shown[0]


@pytest.mark.parametrize(
    ("top", "points", "score"), [("", 10, 80), ("", 0, 100), ("hidden = ['termination']", 10, 100)]
)
def test_an_essential_rule_scales_the_others_if_it_is_shown_with_points(
    feedback, top, points, score
):
    rubric = f'{top}\n{RUBRIC}"termination.full-length" = {points}'
    result, *forms = feedback({"termination.full-length": "failed"}, rubric)
    assert result.score == score
    assert all(("earn 80% of their points" in form) == (score == 80) for form in forms)
