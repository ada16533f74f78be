"""Rubrics and gradebooks of earlier releases must still open."""

import gzip
import shutil
from pathlib import Path

import pytest

from flightspec.conformance.checks import Candidate
from flightspec.conformance.cli.score import score
from flightspec.conformance.grading import Agents, Environments, Options, grade, load_grades
from flightspec.conformance.grading.envs.rubric import read_rubric
from flightspec.conformance.grading.students.adjustments import read_adjustments
from flightspec.conformance.solutions.judge import judge
from flightspec.conformance.solutions.key import PublicAssignment
from flightspec.spec import InputError
from tests.grading.handing_in import EXAMPLES, seeds_file, trace, write_folder

HERE, GRID = Path(__file__).parent, EXAMPLES / "gridworld"


def test_rubric_v1_opens():
    rubric = read_rubric(HERE / "rubric-v1.toml")
    assert (rubric.spec.name, rubric.entry_point) == ("flight4d", "Flight4DEnv")
    assert sum(rubric.worth.values()) == pytest.approx(100)
    assert rubric.hidden == {rule for rule in rubric.spec.rules if ".case." in rule}


def test_agents_gradebook_v1_opens():
    grades = load_grades(HERE / "grades-v1-agents.json")
    assert [(result.submission, result.rank) for result in grades.board()] == [
        ("good", 1),
        ("idle", None),
        ("hanging", None),
    ]
    assert grades.results[0].figures.congestion == 161


def test_environments_gradebook_v1_opens():
    grades = load_grades(HERE / "grades-v1-envs.json")
    (result,) = grades.results
    assert (result.level, result.max_score) == ("interface", 100)
    assert [mark.status for mark in result.for_student().marks] == ["passed", "failed", "blocked"]
    assert grades.pass_rates()[0]["rule"] == "flight4d.dynamics.pulse-neutral"


def test_rubric_v2_opens():
    rubric = read_rubric(HERE / "rubric-v2.toml")
    paid = [rule for rule in rubric.spec.rules.values() if rubric.worth[rule.id]]
    assert {rule.level for rule in paid} == {"interface", "documented"}
    assert (rubric.level, sum(rubric.worth.values())) == ("documented", pytest.approx(100))


def join(tmp_path, gradebook, assignment, late_work):
    """Grade late work into a folder of release 0.1.0's, whose spec has another digest."""
    out = write_folder(tmp_path / "out", {"gradebook.json": gradebook})
    before = load_grades(out / "gradebook.json")
    assert before.spec["digest"] != assignment.spec.digest
    grade(
        assignment, write_folder(tmp_path / "late", late_work), out, Options(sandbox="off", jobs=1)
    )
    after = load_grades(out / "gradebook.json")
    assert after.hashes == before.hashes
    for old, new in zip(before.results, after.results, strict=False):
        assert (old.score, old.figures, old.marks) == (new.score, new.figures, new.marks)
    return after.results


def test_late_work_joins_a_released_class_of_environments(tmp_path):
    gradebook = gzip.decompress((HERE / "grades-v1-default.json.gz").read_bytes())
    *_, late = join(tmp_path, gradebook, Environments(), {"cy.py": "x = ("})
    exact = sum(mark.max_points for mark in late.marks if mark.level == "exact")
    assert (late.submission, exact) == ("cy.py", pytest.approx(20))


def test_late_work_joins_a_released_class_of_agents(tmp_path):
    gradebook, agents = (HERE / "grades-v1-traces.json").read_bytes(), Agents(seeds_file(tmp_path))
    results = join(tmp_path, gradebook, agents, {"cy.csv": trace()})
    assert [result.rank for result in results] == [1, 3, 1]


def test_a_rubric_with_a_late_policy_opens():
    late = read_rubric(HERE / "rubric-v2-late.toml").late
    assert [late.share(days) for days in (1, 9)] == [0.1, 0.5]


@pytest.mark.slow
def test_a_class_of_release_0_2_keeps_its_scores_until_it_is_regraded(tmp_path):
    gradebook = gzip.decompress((HERE / "grades-v1-scoring-1.json.gz").read_bytes())
    out, said = write_folder(tmp_path / "out", {"gradebook.json": gradebook}), []
    before = load_grades(out / "gradebook.json").results
    work = "class Flight4DEnv:\n    def __init__(self):\n        raise NotImplementedError\n"
    write_folder(tmp_path, dict.fromkeys(["class/ann.py", "class/bo.py", "cy.py", "di.py"], work))
    options = Options(sandbox="off", jobs=1, announce=said.append)

    for name in ("cy.py", "di.py"):
        said.clear()
        late = grade(Environments(), tmp_path / name, out, options)
        assert any("The scoring differs: this run keeps 2 rows" in note for note in said)
        kept = load_grades(out / "gradebook.json").results[:2]
        assert [(r.score, r.marks) for r in kept] == [(r.score, r.marks) for r in before]

    said.clear()
    moves = grade(Environments(), tmp_path / "class", out, options).moves
    assert moves == [(row.submission, row.score, late.results[0].score) for row in before]
    assert not any("scoring differs" in note for note in said)


def test_adjustments_that_set_a_score_or_the_days_open():
    found = read_adjustments(HERE / "adjustments-v2.csv")
    changes = [(each.points, each.score, each.days_late) for each in found]
    assert changes == [(4.5, None, None), (0, 85.5, None), (0, None, 2)]


@pytest.mark.slow
def test_a_rubric_with_a_solution_opens(tmp_path):
    shutil.copy(GRID / "solution.py", write_folder(tmp_path, {"layout.py": ""}))
    rubric = read_rubric(shutil.copy(HERE / "rubric-v2-solution.toml", tmp_path))
    (key,) = rubric.solution.keys
    assert (key.arguments, key.tolerance, key.ignored_info) == ("{'slip': 0.25}", 0.001, ["debug*"])
    assert (rubric.late.cap, sum(rubric.worth.values())) == (0.5, pytest.approx(100))


@pytest.mark.slow
def test_an_assignments_file_v1_opens():
    public = PublicAssignment.read(HERE / "assignment-v1.json.gz")
    report = judge(Candidate(f"{GRID / 'class' / 'small_prize.py'}:GridEnv"), public.keys)
    assert [verdict.rule.name for verdict in report.failures] == ["solution.rewards"]
    assert sum(public.worth.values()) == pytest.approx(public.max_score)


def test_a_gradebook_by_a_solution_opens(tmp_path):
    text = gzip.decompress((HERE / "grades-v1-solution.json.gz").read_bytes())
    grades = load_grades(write_folder(tmp_path, {"grades.json": text}) / "grades.json")
    assert [result.score for result in grades.board()] == [100, 84.83, 74]
    assert 0 < max(mark.credit for mark in grades.board()[1].marks) < 1


def test_score_refuses_a_timeout_of_0_as_the_other_commands_do():
    with pytest.raises(InputError, match="timeout"):
        score(assignment=HERE / "assignment-v1.json.gz", timeout=0)
