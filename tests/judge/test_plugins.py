"""An environment is one object, and a broken one harms no other."""

import json
import re
import shutil

import pytest

from tests.judge.commands import ROOT, flightspec

SPEC = ("--spec", "corridor.plugin:PLUGIN")


@pytest.fixture
def home(tmp_path):
    shutil.copytree(ROOT / "examples" / "corridor" / "corridor", tmp_path / "corridor")
    return tmp_path


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def register(folder, name, value):
    """What pip leaves for an installed package. The current folder is on the import path."""
    about = folder / f"{name}-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(f"[flightspec.environments]\n{name} = {value}\n")


@pytest.mark.slow
def test_a_plugin_named_directly_finds_a_mistake_and_reruns_it(home):
    code, said = flightspec(home, "check", "corridor.mistake:Bounces", *SPEC, "--html", "page.html")
    assert re.findall("FAILED (.+) ", said) == ["corridor.dynamics.move"]
    page = (home / "page.html").read_text(encoding="utf-8")
    assert "the cell is 1, expected 0" in page
    assert ("<article" in page, "<figure" in page) == (True, False)  # it has no drawing
    assert code == 1
    code, said = flightspec(home, *re.search("rerun: +flightspec (.*)", said)[1].split())
    assert (code, said.split()[:2]) == (1, ["FAILED", "corridor.dynamics.move"])
    reproducer = home / re.search(r"reproducer: (\S+)", said)[1]
    assert 'assert_same(info.get("cell", "missing"), 0)' in reproducer.read_text(encoding="utf-8")


@pytest.mark.slow
def test_its_records_verify_and_replay_but_never_import_it(home):
    flightspec(home, "record", *SPEC, "--policy", "right", "--worlds", "2", "--out", "a.jsonl")
    said = flightspec(home, "verify", "a.jsonl", *SPEC, "--html", "a.html")[1]
    assert "2 of 2 records verified" in said
    assert "Outcome: terminated" in flightspec(home, "replay", "a.jsonl", *SPEC)[1]
    edit(home / "a.jsonl", '"name":"corridor"', f'"name":"{SPEC[1]}"')
    assert "2 unreadable" in flightspec(home, "verify", "a.jsonl")[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("plugin.py", "checks = Checks()", "checks = Chcks()", "NameError.*plugin.py, line"),
        ("plugin.py", "PLUGIN = Plugin(", "PLUGIN = dict(", "is a dict, not a"),
        ("plugin.py", '"mask.wall"', '"mask.walls"', "no check for the rule mask.wall"),
        ("plugin.py", "env.reset(seed)", "env.rest(seed)", "AttributeError.*plugin.py, line"),
        ("spec/rules/rules.toml", "level = ", "levle = ", "a mistake in .*rules.toml"),
        ("spec/rules/rules.toml", '["termination.goal"]', '["goal"]', "which is no rule"),
    ],
)
def test_a_broken_plugin_gives_one_message(home, file, old, new, said):
    edit(home / "corridor" / file, old, new)
    code, message = flightspec(home, "check", *SPEC)
    assert code == 2
    assert re.fullmatch(f"error: The plug-in corridor.plugin:PLUGIN .*{said}.*\n", message)


@pytest.mark.slow
def test_a_broken_plugin_and_one_without_records_harm_no_other_spec(home):
    (home / "broken.py").write_text("raise SystemExit('out of order')")
    register(home, "broken", "broken:PLUGIN")
    register(home, "corridor", "corridor.plugin:PLUGIN")
    edit(home / "corridor" / "plugin.py", "task=CorridorTask,", "")
    code, said = flightspec(
        home, "verify", ROOT / "tests/formats/record-v1.jsonl", "--json", "v.json"
    )
    assert (code, "broken" in said) == (0, False)
    assert json.loads((home / "v.json").read_text())["summary"]["verified"] == 2
    _, listed = flightspec(home, "rules")
    assert "corridor.mask.wall" in listed
    assert "broken (broken:PLUGIN) cannot be used" in listed
    _, refused = flightspec(home, "record", "--spec", "corridor", "--policy", "right", "--out", "a")
    assert "keeps no records" in refused


def test_the_core_names_no_environment():
    for path in (ROOT / "conformance" / "core").rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert not re.search("flight4d|routing|aircraft", text, re.IGNORECASE), path


@pytest.mark.slow
def test_a_topic_may_have_any_name_and_require_takes_a_frame(home):
    for file in ("plugin.py", "spec/rules/rules.toml"):
        edit(home / "corridor" / file, '"dynamics.move"', '"walking.move"')
    plugin = home / "corridor" / "plugin.py"
    edit(plugin, "    expect,\n", "    expect,\n    require,\n")
    edit(plugin, 'expect(after, "the cell", cell(after), due)', 'require(due, after, "at home")')
    code, said = flightspec(home, "check", *SPEC, "--topic", "walking", "--html", "page.html")
    assert (code, said.split()[:2]) == (1, ["FAILED", "corridor.walking.move"])
    assert re.search(r"step \d+: at home", said)
