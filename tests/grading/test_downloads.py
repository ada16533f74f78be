"""Bulk downloads of course systems, and classes inside something else."""

import time
import zipfile

import pytest

from flightspec.conformance.grading import Agents, Environments
from flightspec.conformance.grading.envs.entry import locate
from flightspec.conformance.grading.students.downloads import read_download
from flightspec.conformance.grading.students.finding import Finder
from flightspec.conformance.grading.students.roster import Roster
from flightspec.spec import InputError
from tests.grading.handing_in import (
    environment,
    gradebook,
    team,
    trace,
    write_folder,
    write_zip,
)

GOOD, BAD = environment(), environment({"mask.busy": "failed"})
METADATA = """---
submission_8:
  :submitters:
  - :name: Ann Lee
    :sid: '007'
    :email: ann@example.edu
  :created_at: 2026-03-02 00:10:00.500000000 -08:00
submission_9:
  :submitters:
  - :name: Ann Lee
    :sid: '007'
    :email: ann@example.edu
  :created_at: 2026-03-01 10:00:00.000000000 Z
submission_10:
  :submitters:
  - {":name": Bo Ray, ":sid": '12', ":email": bo@example.edu}
  :created_at: 2026-03-01 09:00:00.000000000 -08:00
"""
# In each, the first student's latest attempt is good, and the second student's is not.
DOWNLOADS = {
    "canvas": {
        "leeann_101_998_env.py": BAD,
        "leeann_LATE_101_1002_env-1.py": GOOD,
        "leeann_101_999_sim.py": "",
        "raybo_102_1000_my_env.py": BAD,
    },
    "moodle": {
        "Ann Lee_101_assignsubmission_file/env.py": GOOD,
        "Ann Lee_101_assignsubmission_onlinetext/onlinetext.html": "",
        "Bo Ray_102_assignsubmission_file_/env.py": BAD,
    },
    "moodle, flat": {
        "Ann Lee_101_assignsubmission_file_env.py": GOOD,
        "Ann Lee_101_assignsubmission_file_sim.py": "",
        "Bo Ray_102_assignsubmission_file_my_env.py": BAD,
    },
    "blackboard": {
        "HW_1_a_lee_attempt_2026-02-27-09-00-00_old.py": BAD,
        "HW_1_a_lee_attempt_2026-03-02-00-10-00_env.py": GOOD,
        "HW_1_a_lee_attempt_2026-03-02-00-10-00.txt": "Name: Ann Lee (a_lee)\r\nAssignment: HW_1",
        "HW_1_bray_attempt_2026-03-01-23-59-30_env.py": BAD,
        "HW_1_bray_attempt_2026-03-01-23-59-30.txt": "",
    },
    "brightspace": {
        "101-55 - Ann Lee - Feb 27, 2026 1130 PM/env.py": BAD,
        "101-55 - Ann Lee - Mar 2, 2026 1210 AM/env.py": GOOD,
        "102-55 - Bo Ray - Mar 1, 2026 905 PM/env.py": BAD,
        "index.html": "",
    },
    "github": {
        "hw-1-submissions/hw-1-ann-lee/env.py": GOOD,
        "hw-1-submissions/hw-1-ann-lee/README.md": "",
        "hw-1-submissions/hw-1-ann-ray/src/env.py": BAD,
    },
    "gradescope": {
        "assignment_5_export/submission_metadata.yml": METADATA,
        "assignment_5_export/submission_8/env.py": GOOD,
        "assignment_5_export/submission_9/env.py": BAD,
        "assignment_5_export/submission_10/env.py": BAD,
    },
}
STUDENTS = {
    "canvas": [("leeann", "101", "yes"), ("raybo", "102", "")],
    "moodle": [("Ann Lee", "101", ""), ("Bo Ray", "102", "")],
    "moodle, flat": [("Ann Lee", "101", ""), ("Bo Ray", "102", "")],
    "blackboard": [("Ann Lee", "a_lee", "yes"), ("bray", "bray", "")],
    "brightspace": [("Ann Lee", "101", "yes"), ("Bo Ray", "102", "")],
    "github": [("ann-lee", "ann-lee", ""), ("ann-ray", "ann-ray", "")],
    "gradescope": [("Ann Lee", "007", "yes"), ("Bo Ray", "12", "")],
}


@pytest.fixture
def find(tmp_path, tmp_path_factory):
    """The submissions in tmp_path/class, without grading them."""

    def submissions(single=None, roster=None):
        roster = roster and Roster(write_folder(tmp_path, {"r.csv": roster}) / "r.csv")
        finder = Finder(Environments(), (), tmp_path_factory.mktemp("scratch"), roster)
        return finder.find(tmp_path / "class", single)[0]

    return submissions


@pytest.mark.parametrize("form", ["folder", "zip", "enclosed zip"])
@pytest.mark.parametrize("system", DOWNLOADS)
def test_a_download_gives_each_student_a_row_for_the_latest_attempt(
    tmp_path, grade_briefly, system, form
):
    if form == "folder":
        write_folder(tmp_path / "class", DOWNLOADS[system])
    else:
        write_zip(tmp_path / "class" / "all.zip", DOWNLOADS[system])
    grade_briefly("class/all.zip" if form == "zip" else "class", due="2026-03-01 23:59-08:00")
    rows = gradebook(tmp_path / "out").values()
    assert [(row["student"], row["student_id"], row["late"]) for row in rows] == STUDENTS[system]
    assert [(row["status"], row["score"] == "100") for row in rows] == [
        ("graded", True),
        ("graded", False),
    ]


def test_an_agents_files_get_their_names_back(tmp_path, grade_here, quiet):
    files = {f"leeann_101_{n}_{name}": text for n, (name, text) in enumerate(team().items())}
    write_zip(tmp_path / "all.zip", files | {"raybo_102_9_mine-2.csv": trace()})
    ann, bo = grade_here(source="all.zip").results
    assert (ann.figures, ann.student_id, bo.status) == (quiet, "101", "graded")


def test_one_students_late_work_replaces_only_an_earlier_attempt(
    tmp_path, grade_briefly, grade_here
):
    write_folder(tmp_path / "class", DOWNLOADS["canvas"])
    write_folder(tmp_path, {"raybo_LATE_102_2000_env.py": GOOD})
    grade_briefly()
    grade_briefly("raybo_LATE_102_2000_env.py")
    grade_briefly()
    rows = gradebook(tmp_path / "out")
    assert [(name, row["score"]) for name, row in rows.items()] == [
        ("leeann_101", "100"),
        ("raybo_102", "100"),
    ]
    assert "raybo_102 keeps the later attempt that is graded here." in grade_here.said


@pytest.mark.parametrize(
    ("files", "status", "words"),
    [
        ({"a_101_1_env.py": GOOD, "a_101_2_env_final.py": GOOD}, "refused", "in env_final.py"),
        ({"A_1_assignsubmission_onlinetext_/onlinetext.html": ""}, "refused", "No file"),
    ],
)
def test_nothing_is_guessed(tmp_path, grade_briefly, files, status, words):
    write_folder(tmp_path / "class", files)
    (result,) = grade_briefly().results
    assert (result.status, words in result.message) == (status, True)


def test_attempts_that_cannot_be_ordered_stop_the_run(tmp_path, grade_briefly):
    write_folder(tmp_path / "class", {f"1-2 - A - {n} März 2026 1130/env.py": GOOD for n in (1, 2)})
    with pytest.raises(InputError, match=r"1 März 2026 1130 and .* cannot be read"):
        grade_briefly()


def test_a_year_in_every_name_is_no_canvas_id(tmp_path, grade_briefly):
    write_folder(tmp_path / "class", {"ann_2026_1_env.py": GOOD, "bo_2026_1_env.py": GOOD})
    assert [result.origin for result in grade_briefly().results] == [None, None]


@pytest.mark.parametrize(
    ("files", "rows"),
    [
        (["hw/ann.py", "hw/bo.py"], ["ann.py", "bo.py"]),
        (["a/b/ann.py", "a/b/bo/env.py", "notes.txt"], ["ann.py", "bo", "notes.txt"]),
        (["hw/ann/env.py", "hw/bo/src/env.py"], ["ann", "bo"]),
        (["s1/ann_101_1_env.py", "s2/bo_102_2_env.py"], ["ann_101", "bo_102"]),
        (["ann/env_2026_03_01.py", "bo/src/env_1_2_final.py"], ["ann", "bo"]),
        (["ann/env.py", "ann/test_env.py", "ann/README"], ["ann"]),
    ],
)
def test_a_class_inside_an_enclosing_folder_is_a_class(tmp_path, find, files, rows):
    write_folder(tmp_path / "class", dict.fromkeys(files, GOOD))
    assert [submission.name for submission in find()] == rows


@pytest.mark.parametrize("name", ["cs_101_2026_all.zip", "2025-2026 - CS 101 - Spring 2026"])
def test_a_class_with_a_name_like_one_students_is_a_class(tmp_path, grade_briefly, name):
    (write_zip if name.endswith(".zip") else write_folder)(tmp_path / name, DOWNLOADS["moodle"])
    assert len(grade_briefly(name).results) == 2


def test_agents_inside_an_enclosing_folder_are_a_class(tmp_path, grade_here):
    write_folder(tmp_path / "class" / "hw", {"ann.csv": trace(), "bo/trace.csv": trace()})
    assert [result.submission for result in grade_here().results] == ["ann.csv", "bo"]


def test_a_zip_of_two_is_refused_unless_it_is_called_a_class(tmp_path, grade_briefly):
    write_zip(tmp_path / "two.zip", {"ann.py": GOOD, "bo.py": GOOD})
    (result,) = grade_briefly("two.zip").results
    assert (result.status, "--class" in result.instructor_notes[0]) == ("refused", True)
    assert len(grade_briefly("two.zip", single=False).results) == 2


def test_two_equal_modules_are_refused_and_a_deeper_one_is_flagged(tmp_path, grade_briefly):
    write_folder(tmp_path / "tie", {"ann/env.py": GOOD, "bo/env.py": GOOD})
    with pytest.raises(InputError, match=r"ann/env\.py and Flight4DEnv in bo/env\.py"):
        locate(tmp_path / "tie", "env:Flight4DEnv")
    write_zip(tmp_path / "a.zip", {"env.py": GOOD, "old/env.py": BAD})
    (result,) = grade_briefly("a.zip").results
    assert result.flags == ["env.py:Flight4DEnv was graded, and not the class in old/env.py."]


def test_one_students_link_does_not_stop_a_zipped_class(tmp_path, grade_briefly):
    with zipfile.ZipFile(write_zip(tmp_path / "all.zip", DOWNLOADS["github"]), "a") as archive:
        link = zipfile.ZipInfo("hw-1-submissions/hw-1-ann-lee/data")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, "../elsewhere")
    assert [result.status for result in grade_briefly("all.zip").results] == ["graded", "graded"]


@pytest.mark.parametrize(
    ("due", "late"),
    [("2026-03-01", ""), ("2026-03-01T23:59-08:00", ""), ("2026-03-01 9:00", "yes")],
)
def test_a_deadline_lasts_to_the_end_of_its_minute(tmp_path, grade_briefly, due, late):
    write_folder(tmp_path / "class", DOWNLOADS["blackboard"])
    grade_briefly(due=due)
    assert gradebook(tmp_path / "out")["bray"]["late"] == late


@pytest.mark.parametrize("system", [name for name in DOWNLOADS if name != "github"])
def test_each_section_may_have_a_zipped_or_enclosed_download(tmp_path, find, system):
    write_zip(tmp_path / "class" / "a.zip", DOWNLOADS[system])
    write_folder(tmp_path / "class", {f"b/all/z{n}_{n}_1_env.py": GOOD for n in (8, 9)})
    write_zip(tmp_path / "class" / "zoe.zip", {"env_1_2_final.py": GOOD})
    ids = [student_id for _, student_id, _ in STUDENTS[system]]
    found = [each.origin and each.origin.students[0].id for each in find()]
    assert found == [*ids, "8", "9", None]


def test_an_editors_folder_does_not_hide_whose_repositories_they_are(tmp_path, grade_briefly):
    write_folder(tmp_path / "class", DOWNLOADS["github"] | {"hw-1-submissions/.idea/x.xml": ""})
    assert [result.student_id for result in grade_briefly().results] == ["", "ann-lee", "ann-ray"]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="sets the zone")
def test_a_deadline_is_in_the_users_zone_and_is_said_in_both(tmp_path, grade_briefly, grade_here):
    utc = METADATA.replace("2026-03-01 09:00:00.000000000 -08:00", "2026-03-02 07:59:30.5 Z")
    utc = utc.replace("00:10:00.500000000 -08:00", "08:00:00.5 Z")
    files = DOWNLOADS["gradescope"] | {"assignment_5_export/submission_metadata.yml": utc}
    write_folder(tmp_path / "class", files)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "PST8PDT,M3.2.0,M11.1.0")
            time.tzset()
            assert [r.origin.late for r in grade_briefly(due="2026-03-01 23:59").results] == [
                True,
                False,
            ]
    finally:
        time.tzset()
    said = "Work is due at 2026-03-01 23:59:59 PST, which is 2026-03-02 07:59:59 UTC."
    assert said in grade_here.said
    assert [result.origin.late for result in grade_briefly().results] == [True, False]


def download(folder, files):
    return read_download(sorted(write_folder(folder, files).iterdir()))


@pytest.mark.parametrize(
    ("name", "row", "student_id", "late", "file"),
    [
        ("anon_Zq81b_70_env.py", "anon_Zq81b", "anon_Zq81b", False, "env.py"),
        ("LATE_anon_12345_70_env.py", "anon_12345", "anon_12345", True, "env.py"),
        ("team_3_101_70_env.py", "team_3_101", "101", False, "env.py"),
        ("7_LATE_101_70_env.py", "7_101", "101", True, "env.py"),
        ("4dflyers_101_70_env-1-2.py", "4dflyers_101", "101", False, "env.py"),
        ("leeann_101_70_2026_env.py", "leeann_101", "101", False, "2026_env.py"),
    ],
)
def test_canvass_names_are_taken_apart(tmp_path, name, row, student_id, late, file):
    (found,) = download(tmp_path, {name: ""})
    assert (found.name, found.origin.students[0].id) == (row, student_id)
    assert (found.origin.late, [*found.files]) == (late, [file])


@pytest.mark.parametrize(
    ("uploaded", "named"),
    [("ppo-2.zip", "ppo-2.zip"), ("ppo-2-1.zip", "ppo-2.zip"), ("ppo-2.zip", "ppo.zip")],
)
def test_a_number_stays_in_a_name_that_the_students_files_use(tmp_path, uploaded, named):
    files = {"a_101_1_submission-1.yaml": f"policy_entry_point: {named}", f"a_101_2_{uploaded}": ""}
    (found,) = download(tmp_path, files)
    assert [*found.files] == ["submission.yaml", named]


def test_a_file_that_gives_way_to_a_later_one_is_flagged(tmp_path, grade_briefly):
    write_folder(tmp_path / "class", DOWNLOADS["canvas"])
    assert "later form of leeann_101_998_env.py" in grade_briefly().results[0].review[0]


@pytest.mark.parametrize(
    ("heads", "roster", "usernames"),
    [
        (["HW_1_s_ann", "HW_1_s_bo"], None, ["s_ann", "s_bo"]),
        (["Homework 1_a_lee"], None, ["a_lee"]),
        (["Lab_two_s_ann", "Lab_two_s_bo"], "Username\ns_ann\ns_bo\nbo", ["s_ann", "s_bo"]),
    ],
)
def test_a_username_stays_whole_without_a_receipt(tmp_path, find, heads, roster, usernames):
    files = {f"{head}_attempt_2026-03-01-10-00-00_env.py": GOOD for head in heads}
    write_folder(tmp_path / "class", files)
    assert [submission.name for submission in find(roster=roster)] == usernames


def test_a_name_that_fits_two_usernames_stops_the_run(tmp_path, find):
    write_folder(tmp_path / "class", {"HW_a_lee_attempt_2026-03-01-10-00-00_env.py": GOOD})
    with pytest.raises(InputError, match="could be from a_lee or lee"):
        find(roster="Username\nlee\na_lee")


PEOPLE = "Name,Username\nAnn Lee,ann\nBo Ray,bo\nCy Fox,cy\nDi Wu,di"


@pytest.mark.parametrize(
    ("first", "second", "roster"), [("section-1", "Sec B", None), ("monday", "friday", PEOPLE)]
)
@pytest.mark.parametrize("zipped", [False, True])
def test_sections_give_each_student_a_row(tmp_path, find, first, second, roster, zipped):
    write_folder(tmp_path / "class" / first, {"ann.py": GOOD, "bo/env.py": GOOD})
    files = {"all/cy/env.py": GOOD, "all/di/env.py": GOOD}
    if zipped:
        write_zip(tmp_path / "class" / f"{second}.zip", files)
    else:
        write_folder(tmp_path / "class" / second, files)
    assert [submission.name for submission in find(roster=roster)] == ["ann.py", "bo", "cy", "di"]


@pytest.mark.parametrize("single", [None, False])
def test_folders_that_may_be_sections_stop_the_run(tmp_path, find, single):
    files = ["am/ann_env.py", "am/bo/env.py", "pm/1001.py", "pm/1002.py"]
    write_folder(tmp_path / "class", dict.fromkeys(files, GOOD))
    with pytest.raises(
        InputError, match=r"am holds ann_env\.py and bo, so it may be a section"
    ) as refusal:
        find(single)
    assert "--class" not in str(refusal.value)
    (tmp_path / "class/am").rename(tmp_path / "class/section-1")
    (tmp_path / "class/pm/1002.py").unlink()
    assert [submission.name for submission in find(single)] == ["ann_env.py", "bo", "pm"]


def test_logs_beside_a_trace_are_no_section_but_other_traces_are(tmp_path):
    files = {"mine.csv": trace(), "losses.csv": "step,loss", "rewards.csv": "r,l,t"}
    for name in ("am", "pm"):
        write_folder(tmp_path / "class" / name, files)
    found, _ = Finder(Agents(), (), tmp_path).find(tmp_path / "class", None)
    assert [submission.name for submission in found] == ["am", "pm"]
    write_folder(tmp_path / "class" / "am", {"bo.csv": trace()})
    with pytest.raises(InputError, match="may be a section"):
        Finder(Agents(), (), tmp_path).find(tmp_path / "class", None)


def test_a_students_drafts_are_no_section(tmp_path, find):
    files = ["ann/env.py", "ann/old/env.py", "bo/bo_1.py", "bo/bo_2.py", "cy/sky.py"]
    plots = dict.fromkeys(["cy/plots.ipynb", "cy/study/one.ipynb"], "{}")
    write_folder(tmp_path / "class", dict.fromkeys(files, GOOD) | plots)
    assert [submission.name for submission in find()] == ["ann", "bo", "cy"]
    write_folder(tmp_path / "class", {"di/first.py": GOOD, "di/second.py": GOOD})
    assert [submission.name for submission in find(single=False)] == ["ann", "bo", "cy", "di"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_a_zips_names_are_read_without_the_flag_for_utf_8(tmp_path, find, encoding):
    name = "Zoë".encode(encoding)
    stand_in = "X" * len(name)
    files = {
        f"{who}_{n}_assignsubmission_file/env.py": GOOD for n, who in enumerate([stand_in, "Bo"])
    }
    path = write_zip(tmp_path / "class" / "all.zip", files)
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), name))
    assert [submission.name for submission in find()] == ["Bo_1", "Zoë_0"]
