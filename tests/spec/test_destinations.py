"""An output replaces only an earlier output of its own kind, and has one writer at a time."""

import errno
import fcntl
import gzip
import os
import zipfile
from pathlib import Path

import pytest

from flightspec.spec import InputError
from flightspec.spec.support.destinations import Kind, kind_of, protect, sole_writer
from flightspec.spec.support.files import write_file

FORMATS = Path(__file__).parents[1] / "formats"
RELEASED = {
    "calibration-v1.json": Kind.CALIBRATE_REPORT,
    "check-v1.json": Kind.CHECK_REPORT,
    "checks-v1.json": Kind.CHECK_REPORT,
    "comparison-v1.json": Kind.COMPARE_REPORT,
    "grades-v1-agents.json": Kind.GRADES,
    "grades-v1-default.json.gz": Kind.GRADES,
    "history-v1/manifest.json": Kind.HISTORY,
    "network-v1.json": Kind.NETWORK,
    "outputs-v1.jsonl.gz": Kind.SAVED_OUTPUTS,
    "record-v1.jsonl": Kind.RECORDS,
    "run-v1.json": Kind.PIN,
    "script-v1.json": Kind.SCRIPT,
    "verification-v1.json": Kind.VERIFY_REPORT,
    "weights-v1.json": Kind.WEIGHTS,
}


@pytest.mark.parametrize(("name", "own"), RELEASED.items())
def test_a_released_output_is_replaced_by_its_own_kind_alone(name, own, tmp_path):
    (path := tmp_path / "out").write_bytes((FORMATS / name).read_bytes())
    protect((path, own))
    for other in set(Kind) - {own}:
        with pytest.raises(InputError, match=f"holds {own.title}.*--force"):
            protect((path, other))
        protect((path, other), force=True)


@pytest.mark.parametrize(
    "content",
    [
        b"# My project\n",
        b"<!doctype html><title>My flightspec course</title>",
        b'{"runs": [{"format": "flightspec.check.v1"}]}',
        b'{"format": "flightspec.network.v1", "name": "typed by hand"}',
        (FORMATS / "expect-v1.json").read_bytes(),
        b"student,grade\n",
        gzip.compress(b"notes"),
        b"\x1f\x8b damaged",
        b"PK\3\4 damaged",
        b"\xff\xfe\0",
    ],
)
def test_a_file_of_the_users_is_of_no_kind(content, tmp_path):
    (path := tmp_path / "out.json").write_bytes(content)
    for kind in Kind:
        with pytest.raises(InputError, match="not an earlier output"):
            protect((path, kind))


@pytest.mark.parametrize(
    ("names", "kind"),
    [(["run_autograder", "autograder.json"], Kind.AUTOGRADER), (["al/autograder.json"], None)],
)
def test_a_zip_is_told_by_its_names(names, kind, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "")
    assert kind_of(tmp_path / "a.zip") is kind


def test_the_suffix_decides_for_a_video(tmp_path):
    (tmp_path / "a.GIF").write_bytes(b"GIF89a")
    protect((tmp_path / "a.GIF", ".gif"))
    with pytest.raises(InputError, match="would be lost"):
        protect((tmp_path / "a.GIF", ".mp4"))


def test_an_empty_file_and_a_device_have_nothing_to_lose(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "empty.gz").write_bytes(gzip.compress(b""))
    protect((tmp_path / "empty.gz", Kind.RECORDS))
    protect((tmp_path / "empty", None), (os.devnull, None), ("/dev/stdout", Kind.PIN))


def test_force_replaces_no_input(tmp_path):
    with pytest.raises(InputError, match="already uses"):
        protect((tmp_path / "a", Kind.PIN), inputs=[tmp_path / "a"], force=True)


def test_standard_output_keeps_what_it_holds(capfd):
    os.write(1, b"a log\n")
    protect(("/dev/stdout", Kind.CHECK_REPORT))
    write_file("/dev/stdout", "a report\n")
    assert capfd.readouterr().out == "a log\na report\n"


@pytest.mark.filterwarnings("ignore:.*flock")
@pytest.mark.parametrize("error", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_a_second_writer_is_refused_where_there_are_no_locks(error, tmp_path, monkeypatch):
    def no_locks(*arguments):
        raise OSError(error, os.strerror(error))

    monkeypatch.setattr(fcntl, "flock", no_locks)
    path = tmp_path / "out.jsonl"
    for _ in range(2):
        with sole_writer(path), pytest.raises(InputError, match="Another run"), sole_writer(path):
            pass
    assert list(tmp_path.iterdir()) == []
