import ast
import re
from pathlib import Path

import pytest

from flightspec.conformance.grading import similarity
from flightspec.conformance.grading.handout import starters
from flightspec.conformance.grading.similarity import COURSE, REFERENCE, find_similar

pytest.importorskip("copydetect")
ROOT = Path(__file__).parents[2]
STARTER = Path(starters.__file__).with_name("flight4d.py").read_text()
# Two unrelated programs stand for honest work.
ONE, ANOTHER = ((ROOT / "spec" / name).read_text() for name in ("loader.py", "rules.py"))


def disguised(source):
    """With other names, no docstrings, no comments and another layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for field in ("id", "arg", "attr"):
            name = getattr(node, field, None)
            if name and name not in __builtins__ and not name.startswith("__"):
                setattr(node, field, f"my_{name}")
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            node.body = node.body[1:] or node.body
    return "\n\n# All my own work.\n" + ast.unparse(tree).replace("\n", "\r\n")


def resembled(found):
    return {name: [match.other for match in matches] for name, matches in found.matches.items()}


def test_a_disguised_copy_is_flagged_on_both_sides_and_honest_work_is_not():
    work = {"a": {"x.py": ONE}, "b": {"y.py": ANOTHER}, "c": {"z.py": disguised(ONE)}}
    found = find_similar(work, "flight4d")
    assert resembled(found) == {"a": ["c"], "c": ["a"]}
    assert found.flags("a")[0].startswith("It resembles c (")
    assert found.flags("b") == found.notes == []


def test_a_copy_is_found_under_padding_and_its_passage_is_given_by_file_and_line():
    padded = {"a.py": ONE, "b.py": "\n" * 7 + "class Padding:\n    x = 1\n" + ANOTHER}
    [match] = find_similar({"a": padded, "b": {"y.py": ANOTHER}}, "routing").matches["a"]
    own, theirs = match.passages[0]
    lines = ANOTHER.count("\n")
    assert match.other_share > 0.99 > 0.5 > match.share
    assert (own.file, own.first_line, own.last_line) == ("b.py", 12, lines + 9)
    assert (theirs.file, theirs.first_line, theirs.last_line) == ("y.py", 3, lines)
    assert own.text == theirs.text


@pytest.mark.parametrize(
    ("spec", "file", "source"),
    [
        ("flight4d", "reference/flight4d/env.py", REFERENCE),
        ("flight4d", "examples/course/envs/flight_4d.py", COURSE),
        ("routing", "reference/routing/trip.py", REFERENCE),
    ],
)
def test_a_copy_of_our_solutions_is_flagged(spec, file, source):
    found = find_similar({"a": {"env.py": disguised((ROOT / file).read_text())}}, spec)
    assert resembled(found) == {"a": [source]}


def test_the_starter_and_what_the_course_gave_are_left_out():
    work = {name: {"env.py": STARTER, "lib.py": ONE} for name in "ab"}
    work |= {name: {"env.py": disguised(STARTER)} for name in "cd"}
    assert resembled(find_similar(work, "flight4d")) == {"a": ["b"], "b": ["a"]}
    assert not find_similar(work, "flight4d", given=[ONE]).matches


def test_an_independent_reading_of_the_page_is_not_flagged(shared):
    page = (shared / "flight4d/candidates/page_reading.py").read_text()
    assert not find_similar({"a": {"env.py": page}}, "flight4d").matches


def test_a_large_ring_is_flagged_whole_with_few_passages_each():
    found = find_similar({f"s{n}": {"x.py": ANOTHER} for n in range(30)}, "routing")
    assert {len(matches) for matches in found.matches.values()} == {similarity.MOST_MATCHES}
    assert found.flags("s29")[-1] == "It resembles 26 more."


def test_the_page_escapes_names_and_code():
    code = ANOTHER.replace("LEVELS = ", 'LEVELS = "</pre><img src=x>", ')
    page = find_similar({"<b>a": {"<i>.py": code}, "b": {"y.py": code}}, "routing").page()
    assert "&lt;/pre&gt;&lt;img" in page
    assert not re.search("<img|<b>a|<i>", page)


def test_empty_broken_and_oversized_work_stops_nothing():
    odd = {"none": {}, "empty": {"a.py": ""}, "broken": {"a.py": "def (\0'''\ud800"}}
    found = find_similar(odd | {"big": {"a.py": "x = 1\n" * 10**5, "b.py": ONE}}, "routing")
    assert not found.matches
    assert found.notes == ["big is too large: 1 of 2 files were compared."]
    assert not find_similar({}, "corridor").matches


def test_it_says_what_it_could_not_compare(monkeypatch, tmp_path):
    monkeypatch.setattr(similarity, "COURSE_FOLDERS", (tmp_path, tmp_path))
    [note] = find_similar({"a": {"x.py": ONE}}, "flight4d").notes
    assert note.startswith("Nothing was compared with examples/course")
    monkeypatch.setattr(similarity.importlib.util, "find_spec", lambda name: None)
    assert ".[similarity]" in find_similar({"a": {"x.py": ONE}}, "flight4d").notes[0]
