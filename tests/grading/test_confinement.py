"""Limits, leftover children and the sandbox."""

import json
import os
import pickle
import socket
import subprocess
import sys
import time

import psutil
import pytest

from flightspec.conformance.core.candidates import (
    Candidate,
    ErrorKind,
    WorkerClient,
    WorkerError,
    confined,
    process,
    sandbox,
    usage,
)
from flightspec.conformance.grading import (
    Agents,
    Confinement,
    Environments,
    Options,
    Result,
    grade,
    workspace,
)
from flightspec.spec import ROOT, InputError
from tests.grading.handing_in import (
    LAST_LEGAL,
    SEEDS,
    grade_one,
    grade_team,
    need_sandbox,
    policy,
    seeds_file,
    team,
    trace,
    write_folder,
    write_zip,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these rely on process groups")
NOBODY = (65534, 65534)
FILL = """
for _ in range(200):
    file.write(bytes(2**20))
file.flush()
"""
LOOK_AROUND = """
import json, socket
def can(action):
    try:
        action()
        return True
    except OSError:
        return False
seen = {{path: can(lambda: open(path).read()[0]) for path in {paths!r}}}
seen["server"] = can(lambda: socket.create_connection(("127.0.0.1", {port}), 2))
seen["variable"] = "INSTRUCTORS_TOKEN" in os.environ
raise RuntimeError(json.dumps(sorted(os.path.basename(k) for k in seen if seen[k])))
"""


def test_memory_is_limited(tmp_path):
    hog = "self.hoard = np.ones(400 * 2**20, 'u1')\nimport time; time.sleep(9)"
    result = grade_team(tmp_path, team(policy(hog)), memory_mib=200)
    assert result.status == "over-limit"
    assert "more than 200 MiB" in result.message


def run_confined(home, source, **limits):
    """Import `source` in the sandbox, and return the error that stops it, if any."""
    need_sandbox()
    write_folder(home, {"code_of_theirs.py": f"import os, time\n{source}\nclass It: pass"})
    copy = confined.PrivateCopy(home, Confinement(sandboxed=True, **limits))
    with WorkerClient(copy.candidate("code_of_theirs:It", home), "flight4d") as client:
        try:
            client.start()
        except WorkerError as error:
            return error
    return None


@pytest.mark.parametrize("file", ["'/tmp/a'", "'/dev/shm/a'", "CDLL(None).memfd_create(b'a', 0)"])
def test_files_in_memory_count_against_the_limit(tmp_path, file):
    source = f"from ctypes import CDLL\nfile = open({file}, 'wb'){FILL}time.sleep(20)"
    error = run_confined(tmp_path, source, memory_mib=150)
    assert workspace.status_of(error) == "over-limit"
    assert "150 MiB of memory, counting the files" in error.message


@pytest.mark.parametrize("in_memory", [True, False])
def test_its_own_folder_counts_as_memory_only_where_it_is(tmp_path, monkeypatch, in_memory):
    devices = {tmp_path.stat().st_dev} if in_memory else set()
    monkeypatch.setattr(usage, "memory_devices", lambda: devices)
    error = run_confined(tmp_path, f"file = open('a', 'wb'){FILL}time.sleep(1)", memory_mib=150)
    (tmp_path / "a").unlink()
    assert (error and error.kind) == (ErrorKind.OUT_OF_MEMORY if in_memory else None)


def test_a_mapped_file_counts_once(tmp_path):
    source = """
from multiprocessing.shared_memory import SharedMemory
shared = SharedMemory(create=True, size=100 * 2**20)
shared.buf[::4096] = bytes(100 * 2**8)
time.sleep(0.7)
"""
    assert run_confined(tmp_path, source, memory_mib=190) is None


@pytest.mark.parametrize(
    ("limit", "source", "kind"),
    [
        ("MAX_NEW_FILES", "for n in range(99): open(f'{n}', 'w')", ErrorKind.TOO_MANY_FILES),
        ("MAX_NEW_FILES", "for n in range(99): open(f'/tmp/{n}', 'w')", ErrorKind.TOO_MANY_FILES),
        ("MAX_DISK_MIB", "open('a', 'wb').write(os.urandom(60 * 2**20))", ErrorKind.TOO_MANY_FILES),
        (
            "MAX_PROCESSES",
            "for n in range(60): os.posix_spawnp('sleep', ['sleep', '20'], {})",
            ErrorKind.TOO_MANY_PROCESSES,
        ),
    ],
)
def test_files_and_processes_are_limited(tmp_path, monkeypatch, limit, source, kind):
    monkeypatch.setattr(confined, limit, 50)
    monkeypatch.setattr(usage, "memory_devices", set)
    error = run_confined(tmp_path, f"{source}\ntime.sleep(20)")
    assert (error.kind, workspace.status_of(error)) == (kind, "over-limit")


def test_a_hidden_folder_is_hidden_through_a_link_and_cannot_be_filled(tmp_path, monkeypatch):
    library = write_folder(tmp_path / "lib/site-packages", {"secret/a": "", "plain/b": ""})
    (tmp_path / "lib64").symlink_to("lib")
    linked = tmp_path / "lib64/site-packages"
    monkeypatch.setattr(sys, "path", [*sys.path, str(library), str(linked)])
    source = f"""
for folder in {[str(library), str(linked)]}:
    assert (os.listdir(folder + '/plain'), os.listdir(folder + '/secret')) == (['b'], [])
    assert not os.access(folder + '/secret', os.W_OK)
"""
    assert run_confined(tmp_path / "home", source, hidden=(library / "secret",)) is None


@pytest.mark.parametrize(("seeds", "tries"), [(SEEDS, 2), ([987654321], 1)])
def test_code_that_could_have_kept_a_secret_seed_gets_no_second_try(
    tmp_path, grade_here, seeds, tries
):
    write_zip(tmp_path / "class" / "a.zip", team())
    grade_here.grade_archive = lambda config, archive: workspace.GradedSubmission(
        Result(archive.name, "timed-out")
    )
    grade_here(seeds, limits=Confinement(user=NOBODY))
    assert len(grade_here.graded) == tries


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp")
def test_code_that_has_no_sandbox_but_another_user_gets_no_network():
    source = f"""{confined.PRELUDE.read_text()}
filter_system_calls(refuse_network=True)
socket.socketpair()
socket.socket(socket.AF_UNIX)
socket.socket(socket.AF_INET)
"""
    said = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stderr
    assert f"line {len(source.splitlines())}," in said
    assert "PermissionError" in said


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_pages_that_children_share_count_once(tmp_path):
    top = """
        import multiprocessing, time
        hoard = np.ones(100 * 2**20, "u1")
        with multiprocessing.get_context("fork").Pool(4):
            time.sleep(1.2)
    """
    assert grade_team(tmp_path, team(policy(top=top)), memory_mib=300).status == "graded"


@pytest.mark.parametrize("top_level", [{"course-1.dist-info/top_level.txt": "course_kit"}, {}])
def test_an_editable_package_shows_in_the_sandbox_without_its_project(
    tmp_path, monkeypatch, top_level
):
    need_sandbox()
    project = write_folder(tmp_path / "project", {"course_kit/__init__.py": "", "solution.py": ""})
    installed = {
        "course.pth": str(project),
        "course-1.dist-info/METADATA": "Name: course",
        "course-1.dist-info/RECORD": "course.pth,,",
        "course-1.dist-info/direct_url.json": '{"dir_info": {"editable": true}}',
    }
    monkeypatch.syspath_prepend(write_folder(tmp_path / "site-packages", installed | top_level))
    monkeypatch.syspath_prepend(project)
    monkeypatch.setattr(sandbox, "editable_packages", sandbox.editable_packages.__wrapped__)
    write_folder(tmp_path, {"env.py": "import course_kit\nimport solution"})
    result = grade_one(tmp_path / "env.py", Environments(), sandboxed=True)
    assert result.remarks[0].text == "The grader lacks solution, and graded it without."


def test_what_goes_to_a_worker_holds_no_path_of_this_system(tmp_path):
    limits = Confinement(hidden=(tmp_path,))
    for assignment in (Agents(), Environments()):
        pickled = pickle.dumps(workspace.GradingConfig(assignment, limits, (), ""))
        assert b"pathlib" not in pickled
        assert pickle.loads(pickled).confinement == limits


def test_output_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MAX_OUTPUT_BYTES", 2**20)
    result = grade_team(tmp_path, team(policy("while True: print('x' * 999)")))
    assert result.status == "over-limit"
    assert "flooded" in result.message


def test_total_time_is_limited(tmp_path):
    slow = f"import time; time.sleep(0.2)\n{LAST_LEGAL}"
    result = grade_team(tmp_path, team(policy(slow)), total_seconds=1.5)
    assert result.status == "timed-out"
    assert "1.5 s in all" in result.message


@pytest.mark.parametrize("how", ["sandboxed", "limited", "trusted"])
def test_leftover_children_are_ended(tmp_path, how):
    if how == "sandboxed":
        need_sandbox()
    sleeper = f"[sys.executable, '-S', '-c', 'import time; time.sleep(60)', {str(tmp_path)!r}]"
    orphan = f"""
        import subprocess
        if os.fork() == 0:
            subprocess.Popen({sleeper}, start_new_session=True)
            os._exit(0)
        os.wait()
    """
    write_folder(tmp_path, team(policy(top=orphan)))
    copy = confined.PrivateCopy(tmp_path, Confinement(sandboxed=how == "sandboxed"))
    candidate = copy.candidate("policy:Policy", tmp_path)
    if how == "trusted":  # as `check` runs it
        candidate = Candidate("policy:Policy", folder=tmp_path)
    with WorkerClient(candidate, "flight4d") as client:
        client.start()
    for _ in range(50):
        commands = [found.info["cmdline"] or [] for found in psutil.process_iter(["cmdline"])]
        if not any(str(tmp_path) in command for command in commands):
            return
        time.sleep(0.1)
    pytest.fail("a child outlived its submission")


@pytest.mark.parametrize("mode", ["off", "auto"])
@pytest.mark.slow
def test_what_a_submission_can_see(tmp_path, monkeypatch, mode):
    if mode == "auto":
        need_sandbox()
    files = ["class/other.txt", "home/diary.txt", "out/earlier.txt", "course/lib.py"]
    write_folder(tmp_path, dict.fromkeys(files, "#"))
    seeds = seeds_file(tmp_path / "course")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("INSTRUCTORS_TOKEN", "1")
    paths = [str(tmp_path / name) for name in files[:3]] + [str(seeds)]
    paths += ["../course-0/lib.py", "../course-0/seeds.txt"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        top = LOOK_AROUND.format(paths=paths, port=server.getsockname()[1])
        write_zip(tmp_path / "class" / "nosy.zip", team(policy(top=top)))
        said = []
        options = Options([seeds.parent], mode, jobs=1, announce=said.append)
        nosy = grade(Agents(seeds), tmp_path / "class", tmp_path / "out", options).results[0]
    seen = json.loads(nosy.message.partition("RuntimeError: ")[2].rpartition(" (")[0])
    if mode == "auto":
        assert (seen, said) == (["lib.py"], [])
    else:
        assert seen == ["diary.txt", "earlier.txt", "lib.py", "other.txt", "seeds.txt", "server"]
        assert "WITHOUT a sandbox" in said[0]


def test_the_sandbox_hides_our_files_from_an_environment(tmp_path):
    need_sandbox()
    ours = [str(ROOT.with_name("reference") / "flight4d" / "env.py"), str(ROOT / "rubric.toml")]
    write_folder(tmp_path, {"env.py": f"import os\nraise OSError([*map(os.path.exists, {ours})])"})
    assert "[True, True]" in grade_one(tmp_path / "env.py", Environments()).message
    assert (
        "[False, False]" in grade_one(tmp_path / "env.py", Environments(), sandboxed=True).message
    )


@pytest.mark.parametrize(
    ("predict", "words"), [("while True: pass", "hung"), ("os.abort()", "crashed: Abort")]
)
@pytest.mark.slow
def test_a_breakdown_is_located_inside_the_sandbox_too(tmp_path, predict, words):
    need_sandbox()
    result = grade_team(tmp_path, team(policy(predict)), sandboxed=True, call_seconds=2)
    assert words in result.message
    assert "policy.py, line 4" in result.message


@pytest.fixture
def broken_bubblewrap(tmp_path, monkeypatch):
    fake = write_folder(tmp_path / "bin", {"bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1"})
    (fake / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{fake}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.usefixtures("broken_bubblewrap")
def test_grade_runs_nothing_without_a_sandbox(tmp_path):
    ran = tmp_path / "ran"
    path = write_zip(tmp_path / "a.zip", team(policy(top=f"open({str(ran)!r}, 'w')")))
    with pytest.raises(InputError, match=r"(?s)Nothing was run.* no namespaces.*--sandbox off"):
        grade(Agents(), path, tmp_path / "out", Options(jobs=1))
    assert not (tmp_path / "out").exists()
    assert not ran.exists()


@pytest.mark.usefixtures("broken_bubblewrap")
def test_traces_need_no_sandbox_but_a_checkpoint_of_any_name_does(tmp_path):
    write_folder(tmp_path / "class", {"a.csv": trace(), "b/trace.csv": trace()})
    given = Agents(seeds_file(tmp_path)), tmp_path / "class", tmp_path / "out", Options(jobs=1)
    assert [result.status for result in grade(*given).results] == ["graded"] * 2
    write_zip(tmp_path / "class/c.csv", {"data": "", "policy.pth": ""})
    with pytest.raises(InputError, match="Nothing was run"):
        grade(*given)


@pytest.mark.parametrize(
    ("platform", "advice"), [("linux", "install bubblewrap"), ("darwin", "Lima"), ("win32", "WSL")]
)
def test_the_refusal_says_how_to_get_a_sandbox_here(monkeypatch, platform, advice):
    monkeypatch.setattr(sandbox.shutil, "which", lambda name: None)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(InputError, match=advice):
        confined.confine(Confinement(), "auto")


@pytest.mark.parametrize(("mode", "user"), [("require", NOBODY), ("auto", (0, 0))])
def test_only_an_unprivileged_user_stands_in_for_the_sandbox(monkeypatch, mode, user):
    monkeypatch.setattr(sandbox, "bubblewrap", lambda: None)
    monkeypatch.setattr(confined, "setup_problem", lambda limits: None)
    assert confined.confine(Confinement(user=NOBODY), "auto") == Confinement(user=NOBODY)
    with pytest.raises(InputError, match="Nothing was run"):
        confined.confine(Confinement(user=user), mode)


@pytest.mark.usefixtures("broken_bubblewrap")
@pytest.mark.parametrize("said", ["loopback: Failed RTM_NEWADDR", "setting up uid map"])
def test_the_remedy_for_apparmor_is_named(tmp_path, said):
    (tmp_path / "bin" / "bwrap").write_text(f"#!/bin/sh\necho bwrap: {said} >&2; exit 1")
    assert "bwrap-userns-restrict" in confined.setup_problem(Confinement(sandboxed=True))


@pytest.mark.usefixtures("broken_bubblewrap")
def test_a_sandbox_that_breaks_later_is_not_the_students_fault(tmp_path):
    result = grade_team(tmp_path, team(), sandboxed=True)
    assert result.status == "grader-error"
    assert "no namespaces" in result.message


def test_a_full_disk_is_not_the_students_fault(tmp_path, monkeypatch):
    def unpack(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(workspace, "unpack_submission", unpack)
    result = grade_team(tmp_path, team())
    assert result.status == "grader-error"
    assert "No space left" in result.message
