"""Rubrics and gradebooks of earlier releases must still open."""

from pathlib import Path

import pytest

from flightspec.conformance.grading import load_grades
from flightspec.conformance.grading.envs.rubric import read_rubric

HERE = Path(__file__).parent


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
