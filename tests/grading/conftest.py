from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from flightspec.conformance.grading import Agents, Options, batch, grade, run
from tests.grading.handing_in import SEEDS, grade_team, seeds_file, team


@pytest.fixture(scope="session")
def quiet(tmp_path_factory):
    """The figures of the usual test policy, handed in with nothing odd about it."""
    result = grade_team(tmp_path_factory.mktemp("quiet"), team())
    assert (result.status, result.flags) == ("graded", [])
    assert result.figures.clearances > 0
    return result.figures


@pytest.fixture
def grade_here(tmp_path, monkeypatch):
    """Grade tmp_path/class in threads of this process, and list what was graded and said."""

    @contextmanager
    def threads(jobs, scheduler):
        with ThreadPoolExecutor(2) as executor:
            yield executor, lambda: 2

    def counted(config, archive):
        grade_class.graded.append(archive.name)
        return grade_class.grade_archive(config, archive)

    def grade_class(seeds=SEEDS, source="class", assignment=None, **how):
        grade_class.graded, grade_class.said = [], []
        assignment = assignment or Agents(seeds_file(tmp_path, seeds))
        options = Options(sandbox="off", announce=grade_class.said.append, **how)
        return grade(assignment, tmp_path / source, tmp_path / "out", options)

    grade_class.grade_archive = batch.grade_archive
    monkeypatch.setattr(run, "open_workers", threads)
    monkeypatch.setattr(run, "setup_problem", lambda confinement: None)
    monkeypatch.setattr(batch, "grade_archive", counted)
    return grade_class
