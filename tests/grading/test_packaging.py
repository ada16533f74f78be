"""Zips, folders and manifests, as students make them."""

import io
import os
import stat
import zipfile

import pytest

from flightspec.conformance.core import archives
from flightspec.conformance.grading.submissions import file_stem, read_archive
from flightspec.conformance.policies.manifest import read_manifest
from flightspec.spec import InputError
from tests.grading.handing_in import (
    MANIFEST,
    grade_one,
    grade_team,
    policy,
    team,
    write_folder,
    write_zip,
)

ENTRIES = {"team": "Blue", "policy_entry_point": "policy:Policy"}


def manifest_of(tmp_path, data, name="submission.yaml"):
    return read_manifest(write_folder(tmp_path, {name: data}))


def test_a_zip_from_windows(tmp_path, quiet):
    files = {
        "Blue\\": "",
        "Blue\\Submission.yml": MANIFEST.replace("\n", "\r\n").encode("utf-16"),
        "Blue\\policy.py": policy(),
    }
    assert grade_one(write_zip(tmp_path / "BLUE.ZIP", files)).figures == quiet


def test_a_zip_from_a_mac_inside_a_course_sites_folder(tmp_path, quiet):
    files = {f"Blue/{name}": data for name, data in team().items()}
    files |= {"__MACOSX/submission.yaml": "\0", "Blue/old/submission.yaml": "team: Old"}
    write_zip(tmp_path / "Blue_123_assignsubmission_file_" / "Blue.zip", files)
    assert grade_one(tmp_path / "Blue_123_assignsubmission_file_").figures == quiet


@pytest.mark.parametrize(
    "data",
    [
        "\ufeff" + MANIFEST.replace("\n", "\r\n"),
        MANIFEST.encode("utf-16-le"),
        MANIFEST.replace(": ", ":\t"),
        "---\nTeam: 'Blue'  # us\nPolicy-Entry-Point: policy:Policy\nenv_entry_point: null\n",
        MANIFEST + "env_entry_point: None\ndeterministic:\n",
    ],
)
def test_a_manifest_reads_the_same_however_it_was_typed(tmp_path, data):
    manifest = manifest_of(tmp_path, data)
    assert (manifest.entries, manifest.flags, manifest.deterministic) == (ENTRIES, [], True)


@pytest.mark.parametrize("name", ["007", "no", "None", "1e3"])
def test_a_team_name_stays_as_typed(tmp_path, name):
    assert manifest_of(tmp_path, f"team: {name}").entries["team"] == name


@pytest.mark.parametrize("word", ['"false"', "False", "no", "0"])
def test_deterministic_false(tmp_path, word):
    assert manifest_of(tmp_path, f"deterministic: {word}").deterministic is False


@pytest.mark.parametrize(
    ("key", "likely"),
    [
        ("determinstic", "deterministic"),
        ("policy_entrypoint", "policy_entry_point"),
        ("env", "env_entry_point"),
        ("team_name", "team"),
    ],
)
def test_a_misspelt_key_is_named_with_the_likely_one(tmp_path, key, likely):
    (flag,) = manifest_of(tmp_path, f"{key}: x").flags
    assert f"'{key}'" in flag
    assert f"Did you mean '{likely}'?" in flag


def test_a_refusal_keeps_the_misspelt_key_that_explains_it(tmp_path):
    result = grade_team(tmp_path, team(manifest="team: Blue\npolicy_entrypoint: policy:Policy"))
    assert (result.status, result.team) == ("refused", "Blue")
    assert "no model/policy.zip" in result.message
    assert "policy_entry_point" in result.flags[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"policy.py": "", "log.csv": ""}, "no submission.yaml"),
        ({}, "no submission.yaml"),
        (team(manifest="policy_entry_point: policy:Policy"), "must name the team"),
        (team(manifest=""), "team: NAME"),
        (team(manifest="team:Blue"), "with the space"),
        (team(manifest="team: a\nnotes: b: c"), "line 2 is not YAML"),
        (team(manifest="team: a\nteam: b"), "`team` is given twice"),
        (team(manifest=MANIFEST + "deterministic: maybe"), "true or false, not 'maybe'"),
        (team(manifest="team: " + "[" * 5000), "not YAML"),
        ({"a/submission.yaml": "", "b/submission.yaml": ""}, "a/submission.yaml and b/"),
        ({"a": "", "a/b": ""}, "cannot be a file"),
        ({"x" * 300: ""}, "cannot be a file"),
    ],
)
def test_a_submission_that_cannot_be_read_names_the_cause(tmp_path, files, cause):
    result = grade_team(tmp_path, files)
    assert result.status == "refused"
    assert cause in result.message


def zipped(entry, data=b"", compression=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("first.txt", "")
        archive.writestr(entry, data, compression)
    return packed.getvalue()


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        *[(zipped(n), "escape") for n in ("../x", "a/../../x", "..\\x", "/x", "C:\\x", "a/C:x")],
        (zipped(link("weights"), b"../x"), "is a link"),
        (zipped("zeros", bytes(2000)), "past the limit"),
        (zipped("x", b"", zipfile.ZIP_BZIP2), "unusual compression"),
        (zipped("x")[:-9], "not a zip"),
        (b"Rar!", "not a zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsafe_zip_is_refused_before_anything_is_written(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match=cause):
        archives.unpack(data, tmp_path / "into")
    assert [path.name for path in tmp_path.rglob("*")] == ["into"]


def test_a_damaged_zip_is_always_refused_or_read(tmp_path):
    whole = zipped("policy.py", policy().encode())
    refused = 0
    for place in range(len(whole)):
        try:
            archives.unpack(whole[:place] + b"\xff" + whole[place + 1 :], tmp_path)
        except InputError:
            refused += 1
    assert refused > len(whole) / 2


def test_a_folder_with_a_link_is_refused(tmp_path):
    folder = write_folder(tmp_path / "blue", team())
    (folder / "weights").symlink_to(write_folder(tmp_path, {"salt": "x"}) / "salt")
    with pytest.raises(InputError, match="'weights' is a link"):
        read_archive(folder, ())


def test_a_folders_hash_ignores_dates_caches_and_virtual_environments(tmp_path):
    clean = write_folder(tmp_path / "1" / "blue", team())
    clutter = {"__pycache__/policy.pyc": "", "env/pyvenv.cfg": "", ".DS_Store": ""}
    used = write_folder(tmp_path / "2" / "blue", team() | clutter)
    assert read_archive(clean, ()) == read_archive(used, ())


def test_output_names_are_safe_and_distinct():
    names = ["a b.zip", "a_b.zip", "a;b.zip", "-rf", "..", "\udcff", "x" * 255, "x" * 254]
    stems = set(map(file_stem, names))
    assert len(stems) == len(names)
    assert all(stem.isascii() and stem[0] not in ".-" and len(stem) < 120 for stem in stems)


@pytest.mark.parametrize(
    ("on_windows", "names"),
    [(False, ["Q: why?.txt", "aux.py"]), (True, ["%61ux.py", "Q%3A why%3F.txt"])],
)
def test_one_odd_name_does_not_stop_a_class(tmp_path, monkeypatch, on_windows, names):
    if os.name == "nt" and not on_windows:
        pytest.skip("Windows has no such names")
    monkeypatch.setattr(archives, "WINDOWS", on_windows)
    files = dict.fromkeys(["ann/Q: why?.txt", "ann/aux.py"], "")
    archives.unpack_download(write_zip(tmp_path / "class.zip", files), tmp_path / "class")
    assert sorted(path.name for path in (tmp_path / "class" / "ann").iterdir()) == names
