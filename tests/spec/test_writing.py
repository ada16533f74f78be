import pytest

from flightspec.spec import InputError
from flightspec.spec.support.files import write_file


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "latest.json").symlink_to(tmp_path / "monday.json")
    write_file(tmp_path / "latest.json", "{}")
    assert (tmp_path / "latest.json").is_symlink()
    assert (tmp_path / "monday.json").read_text() == "{}"


def test_a_name_that_is_not_unicode_is_spelt_out(tmp_path):
    write_file(tmp_path / "new" / "report.txt", "caf\udce9")
    assert (tmp_path / "new" / "report.txt").read_text() == r"caf\udce9"


def test_a_folder_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=f"Cannot write {tmp_path}"):
        write_file(tmp_path, "text")
