"""No output option destroys a file of the user's."""

import shutil

import pytest

from flightspec.spec.support.files import write_file
from tests.judge.commands import ROOT, flightspec, pytest_in


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "runs").mkdir()
    for name in ("a.jsonl", "runs/b.jsonl"):
        shutil.copy(ROOT / "tests/formats/record-v1.jsonl", tmp_path / name)
    shutil.copy(ROOT / "tests/formats/verification-v1.json", tmp_path / "report.json")
    for name in ("known.txt", "mine.py", "runs/cut.json"):
        (tmp_path / name).write_text("mask.idle")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check --known-failures known.txt --json known.txt", "already uses known.txt"),
        ("check mine.py:Env --json mine.py", "holds code"),
        ("check --json known.txt/report.json", "is not a folder"),
        ("check --html runs", "it is a folder"),
        ("record --policy mine.py:Policy --out mine.py", "holds code"),
        ("verify --json a.jsonl runs/b.jsonl", "holds records"),
        ("verify runs --html runs/cut.json", "among the files to verify"),
        ("verify runs --json report.json --impl nowhere.Env", "Cannot load"),
    ],
)
def test_a_refused_command_changes_no_file(folder, line, words):
    before = contents(folder)
    code, output = flightspec(folder, *line.split())
    assert (code, contents(folder)) == (2, before)
    assert words in output


def test_nor_does_pytest(folder):
    options = ("--impl-known-failures=known.txt", "--impl-json=known.txt")
    assert "already uses known.txt" in pytest_in(folder, "conformance", *options)[1]


def test_a_page_may_be_written_again_beside_its_records(folder):
    (folder / "runs" / "cut.json").unlink()
    codes = [flightspec(folder, "verify", "runs", "--html", "runs/page.html")[0] for _ in "12"]
    assert codes == [0, 0]


def test_a_private_file_stays_private(folder):
    (folder / "report.json").chmod(0o600)
    write_file(folder / "report.json", "{}")
    assert (folder / "report.json").stat().st_mode & 0o777 == 0o600
