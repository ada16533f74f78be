"""The course's published seeds and scores."""

from dataclasses import astuple

import pytest

from flightspec.conformance.envs.flight4d.competition import COMPETITION
from flightspec.conformance.envs.flight4d.competition import Flight4DFigures as Figures
from flightspec.conformance.grading import Agents
from flightspec.conformance.grading.instructor_files import read_salt, read_seeds
from flightspec.spec import InputError
from tests.grading.handing_in import grade_one, seeds_file

PUBLISHED = {
    "ppo": (10, 176, 0.1288, 2089, 477),
    "rule-based": (20, 96, 0.5700, 727, 231),
    "random": (76, 667, 0.7012, 2947, 497),
    "noop": (100, 752, 0.0, 0, 0),
}


def as_published(figures):
    return tuple(round(figure, 4) for figure in astuple(figures))


def baseline(name):
    return Agents().baselines()[name]().result.figures


def test_the_public_seeds():
    seeds = COMPETITION.public_seeds()
    assert (len(set(seeds)), *seeds[:2], seeds[-1]) == (100, 1829385696, 912778539, 778030222)


@pytest.mark.parametrize("name", ["rule-based", "random", "noop"])
def test_the_published_traces_give_the_published_rows(shared, name):
    result = grade_one(shared / "grading" / f"{name}.csv", Agents())
    assert as_published(result.figures) == PUBLISHED[name]


@pytest.mark.parametrize(("ours", "theirs"), [("random", "random"), ("idle", "noop")])
def test_our_baselines_give_the_published_rows(ours, theirs):
    assert as_published(baseline(ours)) == PUBLISHED[theirs]


def test_our_controller_fails_no_episode_and_is_the_least_congested():
    figures = baseline("controller")
    assert figures.failed == 0
    assert figures.congestion < min(row[1] for row in PUBLISHED.values())


def test_exit_miss_ranks_in_steps():
    fewer_clearances, nearer = Figures(1, 2, 0.1012, 3, 4), Figures(1, 2, 0.0988, 9, 4)
    assert fewer_clearances.standing() < nearer.standing()
    assert Figures(1, 2, 0.0974, 9, 4).standing() < fewer_clearances.standing()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_seed_and_salt_files_as_editors_save_them(tmp_path, encoding):
    path = tmp_path / "file"
    path.write_bytes("# final\r\n\r\n7\r\n 0  # easy\r\n12".encode(encoding))
    assert read_seeds(path) == (7, 0, 12)
    path.write_bytes("pepper mill\r\n".encode(encoding))
    assert read_salt(path) == "pepper mill"


@pytest.mark.parametrize(
    ("text", "cause"),
    [("1\n-2\n", "line 2"), ("1\n2.5\n", "line 2"), ("4\n5\n4\n", "lines 1 and 3"), ("#\n", "no")],
)
def test_a_bad_seed_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "seeds").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_seeds(tmp_path / "seeds")


def test_seeds_are_secret_unless_public_or_published(tmp_path):
    assert not Agents(seeds_file(tmp_path)).secret
    assert Agents(seeds_file(tmp_path, [1, 2])).secret
    assert not Agents(seeds_file(tmp_path, [1, 2]), published=True).secret
