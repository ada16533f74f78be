"""Rosters written back, and an instructor's adjustments."""

import zipfile

import pytest

from flightspec.conformance.grading.students.adjustments import read_adjustments
from flightspec.conformance.grading.students.roster import Roster
from flightspec.spec import InputError
from tests.grading.handing_in import environment, gradebook, write_folder
from tests.grading.test_downloads import DOWNLOADS

RUBRIC = "version = 2\n[points.rule]\n'mask.busy' = 25\n'mask.resume' = 75"
# Each export with a place for the grades of 100% and 75%, and what those grades are.
ROSTERS = {
    "canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Flight4D (77),Current Score\n"
        "    Points Possible,,,,,20.00,(read only)\n"
        '"Lee, Ann",101,102,alee,A,{},\n"Ray, Bo",102,5,bray,A,{},\n"Cruz, Zoë",103,6,zc,A,EX,\n'
        '"Student, Test",999,,x,A,,\n',
        ("20", "15"),
        "raybo_102_1000_feedback.html",
    ),
    "moodle": (
        "\ufeffIdentifier;Full name;Status;Grade;Maximum Grade;Feedback comments\n"
        "Participant 101;Ann Lee;Submitted - 10 mins late;{};10,00;Good\n"
        "Participant 102;Bo Ray;Submitted;{};10,00;See me\n"
        "Participant 103;Zoë Cruz;No submission;;10,00;\n",
        ("10", "7,5"),
        "Bo Ray_102_assignsubmission_file_feedback.html",
    ),
    "blackboard": (
        "Last Name\tFirst Name\tUsername\tTotal [Total Pts: up to 50 Score] |1\t"
        "HW [Total Pts: 50 Score] |2\n"
        "Lee\tAnn\ta_lee\t\t{}\nRay\tBo\tBRAY\t\t{}\nCruz\tZoë\tzc\t\t\n",
        ("50", "37.5"),
        "BRAY_feedback.html",
    ),
    "brightspace": (
        "OrgDefinedId,Last Name,First Name,HW Points Grade <Numeric MaxPoints:4>,"
        "End-of-Line Indicator\n#102,Lee,Ann,{},#\n#7,Ray,Bo,{},#\n#101,Cruz,Zoë,,#\n",
        ("4", "3"),
        "102-55 - Bo Ray - Mar 1, 2026 905 PM - feedback.html",
    ),
    "github": (
        "identifier,github_username,name,points_awarded\n"
        "s1,Ann-Lee,Ann Lee,{}\ns2,ann-ray,Ann Ray,{}\ns3,,Zoë Cruz,\n",
        ("100", "75"),
        "s2_feedback.html",
    ),
    "gradescope": (
        "Name,SID,Email,Total Score\nAnn Lee,7,,{}\nB. Ray,,bo@example.edu,{}\nZoë Cruz,3,,\n",
        ("100", "75"),
        "Bo_Ray_12",
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("system", ROSTERS)
def test_a_roster_comes_back_with_only_its_grades_changed(tmp_path, grade_envs, system, encoding):
    form, grades, feedback_name = ROSTERS[system]

    def export(*grades):
        text = form.format(*grades).replace("\n", "\r\n")
        return (text if encoding == "utf-8" else text.lstrip("\ufeff")).encode(encoding)

    write_folder(tmp_path / "class", DOWNLOADS[system] | {"export.csv": export("", "")})
    lists = grade_envs(rubric=RUBRIC, roster=tmp_path / "class" / "export.csv").roster
    assert (tmp_path / "out" / "upload" / "export.csv").read_bytes() == export(*grades)
    assert (["Cruz" in name for name in lists["missing"]], lists["unknown"]) == ([True], [])
    with zipfile.ZipFile(tmp_path / "out" / "upload" / "feedback.zip") as archive:
        (name,) = (name for name in archive.namelist() if name.startswith(feedback_name))
        assert b"75 of 100" in archive.read(name)
    if system == "moodle":
        assert [row["late"] for row in gradebook(tmp_path / "out").values()] == ["yes", ""]


def test_a_doubtful_match_is_listed_and_not_filled_in(tmp_path, grade_envs):
    names = ["ann_lee.py", "bo.py", "bo/env.py", "who.py", "zoë.py", "zoë.pdf"]
    write_folder(tmp_path / "class", dict.fromkeys(names, environment()))
    people = "Name,Email\nAnn Lee,a@x.edu\nAnn Lee,b@x.edu\nBo Ray,bo@x.edu\nZoë Cruz,zoë@x.edu\n"
    write_folder(tmp_path, {"list.csv": people})
    assert grade_envs(roster=tmp_path / "list.csv").roster == {
        "missing": [],
        "unknown": ["who.py"],
        "ambiguous": [
            "ann_lee.py could be Ann Lee (a@x.edu) or Ann Lee (b@x.edu)",
            "Bo Ray (bo@x.edu) has bo and bo.py",
        ],
    }
    lines = (tmp_path / "out" / "upload" / "list.csv").read_text("utf-8").splitlines()
    assert [line.rpartition(",")[2] for line in lines] == ["flightspec", "", "", "", "100"]
    assert (tmp_path / "out" / "gradebook.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert gradebook(tmp_path / "out")["zoë.py"]["student"] == "Zoë Cruz"


def test_a_repository_alone_finds_its_student(tmp_path, grade_envs):
    people = "identifier,github_username\ns1,lee\ns2,ann-lee\n"
    write_folder(tmp_path, {"late/hw-1-ann-lee/env.py": environment(), "list.csv": people})
    (result,) = grade_envs("late", roster=tmp_path / "list.csv").results
    assert result.student_id == "s2"


def test_a_column_is_chosen_by_name_and_never_guessed(tmp_path):
    path = write_folder(tmp_path, {"r.csv": "Student,ID,HW 1 (5),HW 10 (6)\nAnn,1,,"}) / "r.csv"
    assert [Roster(path, name).column for name in ("hw 1", "HW 10 (6)")] == [2, 3]
    with pytest.raises(InputError, match=r"'HW 1 \(5\)', 'HW 10 \(6\)'. Choose one with --column"):
        Roster(path)
    with pytest.raises(InputError, match="Did you mean 'HW 10'"):
        Roster(path, "HW10")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("ID,Grade,Max Points\n1,,ten", "maximum grade 'ten'"),
        (b"PK\x03\x04", "Save it as CSV"),
        ("a,b\n1,2", "needs a header"),
        ("ID\n", "no students"),
    ],
)
def test_a_bad_roster_is_refused_before_anything_is_graded(tmp_path, grade_envs, data, cause):
    write_folder(tmp_path, {"r.csv": data, "class/a.py": environment()})
    with pytest.raises(InputError, match=cause):
        grade_envs(roster=tmp_path / "r.csv")
    assert not (tmp_path / "out").exists()


def test_adjustments_count_once_and_survive_regrading(tmp_path, grade_envs, grade_here):
    def scores():
        return [row["score"] for row in gradebook(tmp_path / "out").values()]

    changes = "student,points,reason\n101,-10,A day late\nBo Ray,+2.5,Appeal\nBo Rey,1,Typo\n"
    write_folder(tmp_path / "class", DOWNLOADS["moodle"])
    write_folder(tmp_path, {"changes.csv": changes, "late/cy.py": environment()})
    grade_envs(rubric=RUBRIC, adjustments=tmp_path / "changes.csv")
    assert scores() == ["90", "77.5"]
    assert any("'Bo Rey' is not applied" in note for note in grade_here.said)
    grade_envs("late", RUBRIC)
    grade_envs(rubric=RUBRIC.replace("25", "5"))
    assert scores() == ["70", "77.5", "80"]
    ann = gradebook(tmp_path / "out")["Ann Lee_101"]
    assert ann["adjustment"] == "-10"
    assert "-10 from the instructor. A day late" in (tmp_path / "out" / ann["feedback"]).read_text()

    write_folder(tmp_path / "out", {"adjustments.csv": "student,points,reason\ncy,-999,Copied"})
    grade_envs(rubric=RUBRIC)
    assert scores() == ["100", "75", "0"]


def test_adjustments_read_the_same_from_a_european_spreadsheet(tmp_path):
    typed = "Changes\n\nReason;Student ;POINTS\nLate, a bit; ann ;−2,5\n;;\n"
    write_folder(tmp_path, {"a.csv": typed.encode("utf-16")})
    (read,) = read_adjustments(tmp_path / "a.csv")
    assert (read.student, read.points, read.reason) == ("ann", -2.5, "Late, a bit")


@pytest.mark.parametrize(
    ("row", "cause"),
    [("ann,10%,x", "not a number"), ("ann,2,5,x", "more cells"), (",1,x", "no student")],
)
def test_a_bad_adjustment_names_its_row(tmp_path, row, cause):
    write_folder(tmp_path, {"a.csv": f"student,points,reason\n{row}"})
    with pytest.raises(InputError, match=f"row 2.*{cause}"):
        read_adjustments(tmp_path / "a.csv")


def test_an_excuse_stays_and_a_totals_row_is_no_student(tmp_path, grade_envs, grade_here):
    form = "Student,ID,HW (7)\nAnn,101,{}\nBo,102,EX\nCy,103,EX\nTotal,104,\nTotal,,9\n,Mean,3\n"
    write_folder(tmp_path / "class", DOWNLOADS["canvas"] | {"r.csv": form.format("")})
    lists = grade_envs(roster=tmp_path / "class" / "r.csv").roster
    assert (tmp_path / "out" / "upload" / "r.csv").read_text() == form.format(100)
    assert lists["missing"] == ["Cy (103)", "Total (104)"]
    assert "Bo (102) is excused on the roster, so that cell stays." in grade_here.said


def test_our_earlier_comment_in_a_worksheet_gets_the_new_score(tmp_path, grade_envs):
    form = (
        "Identifier,Grade,Feedback comments\n"
        "Participant 101,{0},Score: {0} of 100. See the feedback file.\n"
        "Participant 102,75,Score: 75 of 100. See the feedback file. Then see me.\n"
    )
    write_folder(tmp_path / "class", DOWNLOADS["moodle"] | {"r.csv": form.format(12.5)})
    grade_envs(rubric=RUBRIC, roster=tmp_path / "class" / "r.csv")
    assert (tmp_path / "out" / "upload" / "r.csv").read_text() == form.format(100)


def test_a_file_that_is_not_unicode_is_named(tmp_path, grade_envs, grade_here):
    data = "student,points,reason\nZoë,1,Très bien\n".encode("cp1252")
    write_folder(tmp_path, {"r.csv": data, "class/Zoë.py": environment()})
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_adjustments(tmp_path / "r.csv")
    grade_envs(roster=tmp_path / "r.csv")
    assert any("r.csv is not UTF-8" in note for note in grade_here.said)


def test_an_adjustment_by_login_survives_a_run_without_the_roster(tmp_path, grade_envs, grade_here):
    write_folder(tmp_path / "class", DOWNLOADS["canvas"])
    changes = "student,points,reason\nalee,-10,Late\nzc,5,Ill\n"
    write_folder(tmp_path, {"r.csv": ROSTERS["canvas"][0], "out/adjustments.csv": changes})
    assert grade_envs(roster=tmp_path / "r.csv").results[0].score == 90
    assert any("on the roster, but has no graded work" in note for note in grade_here.said)
    assert grade_envs().results[0].score == 90
