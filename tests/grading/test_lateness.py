"""The late policy, and the adjustments that set a score or the days late."""

import pytest

from flightspec.conformance.grading import Agents
from flightspec.conformance.grading.envs.rubric import read_rubric
from flightspec.conformance.grading.lateness import days_after, days_in_status, read_deadline
from flightspec.spec import InputError
from tests.grading.handing_in import RUBRIC, gradebook, seeds_file, trace, write_folder
from tests.grading.test_downloads import BAD, DOWNLOADS, GOOD

LATE = f"{RUBRIC}\n[late]\nper_day = 0.1\ncap = '25%'"
DUE = "2026-03-01 23:59"
CLASS = {
    "HW_ann_attempt_2026-03-01-23-59-59_env.py": GOOD,
    "HW_bo_attempt_2026-03-02-00-00-00_env.py": GOOD,
    "HW_cy_attempt_2026-03-03-09-00-00_env.py": BAD,
    "HW_di_attempt_2026-03-20-09-00-00_env.py": GOOD,
}


def scores(grades):
    return [result.score for result in grades.results]


@pytest.fixture
def adjusted(tmp_path, grade_briefly):
    def grade_with(lines, files=CLASS, rubric=LATE, **how):
        write_folder(tmp_path / "class", files)
        write_folder(tmp_path, {"changes.csv": f"student,points,score,days_late,reason\n{lines}"})
        return grade_briefly(rubric=rubric, adjustments=tmp_path / "changes.csv", due=DUE, **how)

    return grade_with


def test_each_day_begun_costs_a_share_up_to_the_cap(tmp_path, grade_briefly, grade_here):
    write_folder(tmp_path / "class", CLASS)
    with pytest.raises(InputError, match="needs the deadline"):
        grade_briefly(rubric=LATE)
    assert scores(grade_briefly(rubric=LATE, due=DUE)) == [100, 90, 60, 75]
    row = gradebook(tmp_path / "out")["cy"]
    told = (tmp_path / "out" / row["feedback"]).read_text()
    assert "-15 for lateness. It was 2 days late. Late work loses 10%" in told
    assert (row["late"], row["adjustment"]) == ("yes", "-15")

    assert scores(grade_briefly(rubric=LATE)) == [100, 90, 60, 75]  # the deadline is kept
    assert scores(grade_briefly(rubric=LATE, due="2026-03-03")) == [100, 100, 75, 75]
    assert (scores(grade_briefly()), grade_here.graded) == ([100, 100, 75, 100], [])


@pytest.mark.parametrize(
    ("time", "days"),
    [("2026-03-02T07:59:59.5+00:00", 0), ("2026-03-02T08:00:00Z", 1), ("2026-03-03T00:00:00", 2)],
)
def test_days_are_counted_from_the_deadline_in_any_zone(time, days):
    assert days_after(read_deadline(f"{DUE}-08:00"), time) == days


@pytest.mark.parametrize(
    ("status", "days"),
    [
        ("Submitted - 10 mins late", 1),
        ("2 days late", 2),
        ("1 day 3 hours late", 2),
        ("Late", None),
    ],
)
def test_moodles_status_gives_the_days(status, days):
    assert days_in_status(status) == days


def test_moodles_lateness_lasts_through_a_run_without_the_worksheet(tmp_path, grade_briefly):
    sheet = "Identifier,Full name,Status,Grade\nParticipant 101,Ann Lee,Submitted{},\n"
    write_folder(tmp_path / "class", DOWNLOADS["moodle"])
    roster = write_folder(tmp_path, {"w.csv": sheet.format(" - 1 day 2 hours late")}) / "w.csv"
    assert scores(grade_briefly(rubric=LATE, roster=roster)) == [80, 75]
    assert scores(grade_briefly(rubric=LATE)) == [80, 75]
    roster.write_text(sheet.format(""))  # after an extension
    assert scores(grade_briefly(rubric=LATE, roster=roster)) == [100, 75]


def test_canvas_gives_no_days_so_the_instructor_is_asked_for_them(adjusted):
    grades = adjusted("", DOWNLOADS["canvas"])
    assert scores(grades) == [100, 75]
    assert "Give its days_late" in grades.results[0].review[-1]
    grades = adjusted("101,,,2,From SpeedGrader", DOWNLOADS["canvas"])
    assert (scores(grades), grades.results[0].review[-1]) == ([80, 75], "Handed in late.")


def test_a_set_score_is_final_and_points_come_after_lateness(tmp_path, adjusted, grade_briefly):
    lines = "bo,,,0,Extension\ncy,5,,,Appeal\ndi,,88,,Read by hand"
    assert scores(adjusted(lines)) == [100, 100, 65, 88]
    told = (tmp_path / "out" / "feedback" / "di.txt").read_text()
    assert "The instructor set the score to 88. Read by hand" in told
    assert "lateness" not in told
    assert scores(grade_briefly(rubric=LATE.replace("0.1", "0.2"))) == [100, 100, 61.25, 88]
    assert scores(adjusted("")) == [100, 90, 60, 75]


def test_a_row_that_waits_can_be_given_a_score(adjusted, monkeypatch):
    monkeypatch.setattr("flightspec.conformance.grading.envs.assignment.check", None)
    assert scores(adjusted("ann,,0,,Left out sim.py\nbo,5,,,Appeal")) == [0, None, None, None]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("ann,5,80,,Both", "is set, and is changed in another way"),
        ("ann,,80,,One\nann,,70,,Another", "line 3: the score of ann is set"),
        ("ann,,,1,One\nann,,,2,Another", "a second time"),
        ("ann,,850,,Typo", "Give the score on that scale"),
        ("ann,,-5,,Minus", "'-5' is not a score"),
        ("ann,,,1.5,Half", "not a whole number of days"),
        ("ann,=80,,,Formula", "give it in a column `score`"),
        ("ann,,,,Nothing", "no number of points"),
    ],
)
def test_an_adjustment_that_is_in_doubt_is_refused(adjusted, lines, cause):
    with pytest.raises(InputError, match=cause):
        adjusted(lines)


def test_days_late_need_a_policy(adjusted):
    with pytest.raises(InputError, match=r"no \[late\] policy"):
        adjusted("ann,,,1,Late", rubric=RUBRIC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("late = 0.1", "is a table"),
        ("[late]\nper_day = 10", "share from 0 to 1"),
        ("[late]\nper_day = nan", "share from 0 to 1"),
        ("[late]\ncap = 0.5", "needs `per_day`"),
        ("[late]\nperday = 0.1", "Did you mean 'per_day'"),
        ("[late]\nper_day = 0.1\nlevel = 'exact'", "above the first"),
    ],
)
def test_a_bad_late_policy_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_rubric(write_folder(tmp_path, {"rubric.toml": text}) / "rubric.toml")


def test_a_late_policy_alone_leaves_the_default_points(tmp_path):
    path = write_folder(tmp_path, {"rubric.toml": "[late]\nPer-Day = '10 %'"}) / "rubric.toml"
    assert read_rubric(path).worth == read_rubric().worth


def test_agents_points_have_a_late_policy_too(tmp_path, grade_here):
    write_folder(tmp_path / "class", {name.replace("env.py", "a.csv"): trace() for name in CLASS})
    write_folder(tmp_path, {"points.toml": "[late]\nper_day = 0.25\n[[award]]\npoints = 8"})
    agents = Agents(seeds_file(tmp_path), points=tmp_path / "points.toml")
    assert scores(grade_here(assignment=agents, due=DUE)) == [8, 6, 4, 0]
