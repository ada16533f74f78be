"""A whole class: the outputs, resuming, and the command."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import BrokenExecutor

import psutil
import pytest

from flightspec.conformance.grading import Agents, Options, grade, load_grades
from flightspec.conformance.grading.board import show_board
from flightspec.conformance.grading.results import Result
from flightspec.conformance.grading.saved import LOG
from flightspec.conformance.grading.workspace import GradedSubmission
from flightspec.conformance.records import verify
from flightspec.spec import InputError
from tests.grading.handing_in import (
    COMMAND,
    COURSE,
    SEEDS,
    gradebook,
    policy,
    sandbox_mode,
    seeds_file,
    team,
    trace,
    write_folder,
    write_zip,
)

TRACES = {"a.csv": trace(), "b.csv": trace(), "c.csv": trace(action=lambda step: 0)}


def test_every_file_has_a_row_and_ties_share_a_rank(tmp_path, grade_here):
    write_folder(tmp_path / "class", TRACES | {"notes.pdf": "", "bad.zip": "", ".DS_Store": ""})
    grades = grade_here()
    rows = gradebook(tmp_path / "out")
    assert ",".join(rows["a.csv"]).startswith(
        "submission,status,rank,failed,congestion,exit_miss,clearances,touched"
    )
    assert {name: (row["status"], row["rank"]) for name, row in rows.items()} == {
        "a.csv": ("graded", "1"),
        "b.csv": ("graded", "1"),
        "c.csv": ("graded", "3"),
        "bad.zip": ("refused", ""),
        "notes.pdf": ("not-gradable", ""),
    }
    assert all((tmp_path / "out" / row["feedback"]).is_file() for row in rows.values())
    assert [result.submission for result in grades.baselines] == ["idle", "random", "controller"]
    assert load_grades(tmp_path / "out" / "gradebook.json") == grades


def test_the_records_verify(tmp_path, grade_here):
    write_folder(tmp_path / "class", TRACES)
    grade_here()
    summary = verify([tmp_path / "out" / "records"]).summary
    assert (summary.verified, summary.exit_code) == (3 * len(SEEDS), 0)


def test_one_team_name_twice_is_flagged_on_both(tmp_path, grade_here):
    for name, called in (("1", "Blue"), ("2", "blue "), ("3", "Red")):
        write_zip(tmp_path / "class" / f"{name}.zip", team(manifest=f"team: '{called}'"))
    grade_here()
    flagged = ["Duplicate team" in row["flags"] for row in gradebook(tmp_path / "out").values()]
    assert flagged == [True, True, False]


@pytest.mark.skipif(sys.platform != "linux", reason="such file names")
def test_students_text_stays_text(tmp_path, grade_here, capsys):
    name = '=HYPERLINK("x");@SUM(1)\\e[2J[red]\\n+1'
    write_zip(
        tmp_path / "class" / "-1+\x1b[2J\udcff.zip",
        team(manifest=f'team: "{name}"'.replace('"x"', "x")),
    )
    show_board(grade_here())
    ((submission, row),) = gradebook(tmp_path / "out").items()
    assert submission == "'-1+\\x1b[2J\\udcff.zip"
    assert row["team"] == "'=HYPERLINK(x);'@SUM(1)\\x1b[2J[red]\\n+1"
    written = [path.read_text() for path in (tmp_path / "out").rglob("*.*") if path.is_file()]
    assert all("\x1b" not in text for text in (*written, capsys.readouterr().out))


def test_secret_seeds_are_only_in_the_instructors_files(tmp_path, grade_here):
    write_zip(tmp_path / "class" / "a.zip", team(policy("raise OSError('tell' + 'tale')")))
    seeds = grade_here([987654321]).hashes["seeds"]
    for path in (tmp_path / "out" / "gradebook.csv", *(tmp_path / "out" / "feedback").iterdir()):
        text = path.read_text(encoding="utf-8")
        assert "raised OSError (policy.py, line 4)" in text
        assert not any(secret in text for secret in ("987654321", "telltale", seeds))
    assert "telltale" in (tmp_path / "out" / "gradebook.json").read_text()


def test_only_what_changed_is_regraded(tmp_path, grade_here):
    folder, out = write_folder(tmp_path / "class", TRACES), tmp_path / "out"
    first = grade_here()
    assert (grade_here(), grade_here.graded) == (first, [])

    write_folder(folder, {"b.csv": TRACES["c.csv"], "d.csv": trace(), "e.csv": trace()})
    (folder / "c.csv").unlink()
    assert [result.rank for result in grade_here(prune=True).results] == [1, 4, 1, 1]
    assert sorted(grade_here.graded) == ["b.csv", "d.csv", "e.csv"]
    assert not list(out.rglob("c.csv*"))

    (out / "saved" / "a.csv.json").write_text('{"version": 1, "ke')
    (out / "records" / "d.csv.jsonl.gz").unlink()
    grade_here(source="class/e.csv")
    grade_here()
    assert sorted(grade_here.graded) == ["a.csv", "d.csv"]
    grade_here(SEEDS[:2])
    assert len(grade_here.graded) == 4


@pytest.mark.parametrize("first_try", ["timed-out", "lost"])
def test_a_time_out_or_lost_worker_is_retried_once_alone(tmp_path, grade_here, first_try):
    def flaky(terms, parcel):
        tries = grade_here.graded.count(parcel.name)
        if parcel.name == "b.csv" or (parcel.name, tries) == ("a.csv", 1):
            if first_try == "lost":
                raise BrokenExecutor
            return GradedSubmission(Result(parcel.name, "timed-out"))
        return GradedSubmission(Result(parcel.name))

    write_folder(tmp_path / "class", TRACES)
    grade_here.grade_archive = flaky
    statuses = [result.status for result in grade_here().results]
    assert statuses == ["graded", "grader-error" if first_try == "lost" else "timed-out", "graded"]
    assert [sorted(grade_here.graded[:3]), sorted(grade_here.graded[3:])] == [
        ["a.csv", "b.csv", "c.csv"],
        ["a.csv", "b.csv"],
    ]
    grade_here()
    assert bool(grade_here.graded) == (first_try == "lost")  # our own faults are never kept


@pytest.mark.parametrize(
    ("source", "out", "cause"),
    [
        ("nowhere", "out", "no file or folder"),
        ("empty", "out", "no submissions"),
        (".", ".", "own"),
    ],
)
def test_a_wrong_call_names_the_cause(tmp_path, source, out, cause):
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=cause):
        grade(Agents(), tmp_path / source, tmp_path / out)


def test_a_workbook_of_seeds_is_named_as_one(tmp_path):
    with pytest.raises(InputError, match="is a spreadsheet workbook"):
        Agents(write_zip(tmp_path / "seeds.csv", {"xl/workbook.xml": ""}))


@pytest.mark.slow
def test_a_dry_run_prints_the_feedback(tmp_path):
    folder = write_folder(tmp_path / "mine", team(policy("return 1 / 0")))
    arguments = ["agents", ".", "--seeds", seeds_file(tmp_path), "--sandbox", sandbox_mode()]
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert "mine: crashed" in done.stdout
    assert "return 1 / 0" in done.stdout


@pytest.mark.slow
def test_the_class_is_finished_after_a_local_worker_dies(tmp_path):
    folder, killed = write_folder(tmp_path / "class", TRACES), []
    others = set(psutil.Process().children())

    def kill_the_worker(done, total):
        if done == 4:
            killed.extend(set(psutil.Process().children()) - others)
            killed[0].kill()

    options = Options(sandbox=sandbox_mode(), jobs=1, progress=kill_the_worker)
    grades = grade(Agents(seeds_file(tmp_path)), folder, tmp_path / "out", options)
    assert (len(killed), [result.rank for result in grades.results]) == (1, [1, 1, 3])


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="signals")
@pytest.mark.parametrize("how", ["Ctrl-C", "kill", "kill the group"])
def test_an_interrupted_run_leaves_nothing_running_and_resumes(tmp_path, how):
    folder, started, go = write_folder(tmp_path / "class", TRACES), tmp_path / "on", tmp_path / "go"
    top = f"open({str(started)!r}, 'w')\nwhile not os.path.exists({str(go)!r}): pass"
    write_zip(folder / "waits.zip", team(policy(top=top)))
    command = [*COMMAND, "agents", folder, "--out", tmp_path / "out", "--sandbox", "off"]
    command += ["--seeds", seeds_file(tmp_path), "--jobs", "1", "--timeout", "99"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    env = os.environ | {"TMPDIR": str(tmp_path)}
    grader = subprocess.Popen(command, start_new_session=True, env=env, **pipes)
    try:
        wait_for(started.exists)
        family = psutil.Process(grader.pid).children(recursive=True)
        send = os.kill if how == "kill" else os.killpg
        send(grader.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
        said = grader.communicate(timeout=60)[1]
    finally:
        grader.kill()
    wait_for(lambda: all(map(is_gone, family)))
    if how == "Ctrl-C":
        assert (grader.returncode, "resumes" in said, "Traceback" in said) == (130, True, False)

    go.touch()
    resumed = subprocess.run(command, check=True, **pipes)
    assert "3 of 4 results were saved already" in resumed.stderr
    assert {row["status"] for row in gradebook(tmp_path / "out").values()} == {"graded"}


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    folder = write_folder(tmp_path / "class", TRACES)
    slow = policy("import time; time.sleep(0.01); return 1 + int(obs[0] > 0), None", "import envs")
    for number in range(4):
        write_zip(folder / f"{number}.zip", team(slow))
    write_zip(folder / "raises.zip", team(policy("1 / 0")))
    assignment, killed = Agents(seeds_file(tmp_path)), []
    grade(assignment, folder, tmp_path / "local", Options([COURSE], sandbox_mode(), jobs=2))

    layout = {"n_workers": 2, "threads_per_worker": 1, "local_directory": tmp_path / "dask"}
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster,
        distributed.Client(cluster) as client,
    ):
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]

        def kill_a_busy_worker(done, total):
            if done == len(assignment.baselines()):
                wait_for(lambda: any(worker.children() for worker in workers))
                killed.append(max(workers, key=lambda worker: len(worker.children())))
                killed[0].kill()

        address = cluster.scheduler_address
        options = Options([COURSE], sandbox_mode(), scheduler=address, progress=kill_a_busy_worker)
        grade(assignment, folder, tmp_path / "cluster", options)

    def contents(out):
        found = {p.relative_to(out): p.read_bytes() for p in out.rglob("*") if p.is_file()}
        log = (out / LOG).relative_to(out)  # its lines are in the order in which results came
        return found | {log: sorted(found[log].splitlines())}

    assert killed
    assert contents(tmp_path / "cluster") == contents(tmp_path / "local")
