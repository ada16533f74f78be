"""Workers that are lost or late, and a command whose output goes nowhere."""

import os
import subprocess
import sys
import time

import pytest

from flightspec.conformance.grading import Agents, Options, grade, workers
from flightspec.spec import InputError
from tests.grading.handing_in import COMMAND, gradebook, seeds_file, trace, write_folder


@pytest.mark.slow
def test_a_script_that_grades_needs_no_main_guard(tmp_path):
    write_folder(tmp_path / "class", {"a.csv": trace()})
    (tmp_path / "script.py").write_text(
        "import threading\n"
        "from flightspec.conformance.grading import Agents, Options, grade\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        f"agents, options = Agents({str(seeds_file(tmp_path))!r}), Options(sandbox='off', jobs=1)\n"
        "print(grade(agents, 'class', 'out', options).results[0].status)\n"
    )
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path) == b"graded\n"


@pytest.mark.slow
def test_the_files_are_written_though_nobody_reads_the_output(tmp_path):
    write_folder(tmp_path / "class", {"a.csv": trace(), "b.csv": trace()})
    closed, pipe = os.pipe()
    os.close(closed)
    line = [*COMMAND, "agents", "class", "--seeds", seeds_file(tmp_path), "--sandbox", "off"]
    done = subprocess.run([*line, "--jobs", "1"], cwd=tmp_path, stdout=pipe, stderr=pipe)
    os.close(pipe)
    assert (done.returncode, len(gradebook(tmp_path / "grades"))) == (0, 2)


@pytest.fixture
def cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    layout = {"n_workers": 1, "threads_per_worker": 1, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **layout) as cluster:
        yield cluster


@pytest.mark.slow
def test_a_worker_that_joins_later_widens_the_run(cluster):
    with workers.open_workers(None, cluster.scheduler_address) as (_, width):
        before = width()
        cluster.scale(2)
        cluster.wait_for_workers(2, timeout=60)
        assert width() == 2 * before


@pytest.mark.slow
def test_the_run_ends_when_the_last_worker_is_lost(tmp_path, cluster, monkeypatch):
    def lose_the_worker(done, total):
        if done == 0:
            cluster.scale(0)
            while cluster.scheduler.workers:
                time.sleep(0.05)

    monkeypatch.setattr(workers, "RESTART_SECONDS", 1)
    folder = write_folder(tmp_path / "class", {"a.csv": trace()})
    options = Options(sandbox="off", scheduler=cluster.scheduler_address, progress=lose_the_worker)
    with pytest.raises(InputError, match="The workers are gone"):
        grade(Agents(seeds_file(tmp_path)), folder, tmp_path / "out", options)
