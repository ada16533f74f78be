"""The docs are current, their links lead somewhere, and their commands and programs run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.grading.handing_in import need_sandbox
from tools.spec_pages import pages

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def commands_of(page):
    blocks = re.findall(r"^```console\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)
    return [line[2:] for block in blocks for line in block.splitlines() if line.startswith("$ ")]


def programs_of(page):
    return re.findall(r"^```python\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def test_the_generated_pages_are_current():
    assert [path.name for path, text in pages().items() if text_of(path) != text] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in text_of(PAGES[0])] == []


def test_the_vector_example_builds_its_batch_as_gymnasium_1_0_can(monkeypatch):
    monkeypatch.setattr("gymnasium.vector.SyncVectorEnv", lambda env_fns, copy=True: env_fns)
    shown = {}
    exec(programs_of(ROOT / "docs" / "vector.md")[0], shown)
    assert [lane().max_steps for lane in shown["make"](2, max_steps=7)] == [7, 7]


def shell(command, folder):
    environ = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environ["PATH"]])
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environ, capture_output=True, text=True
    )
    if "needs a sandbox" in done.stderr:
        need_sandbox()
    return done


def assert_graded_as_shown(page, command, done, folder):
    """An example class gets the board that its page shows."""
    out = folder / re.search(r"--out (\S+)", command)[1]
    shown = [line.split() for line in text_of(page).splitlines()]
    board = [line.split() for line in done.stdout.partition("\n\n")[0].splitlines()]
    assert len(json.loads((out / "gradebook.json").read_text())["results"]) == 5
    assert [row for row in board if row not in shown] == []
    assert done.stdout.splitlines()[-1].startswith("DONE: of 5 submissions, ")
    levels = {json.loads(path.read_text())["level"] for path in out.glob("scripts/*/*.json")}
    assert levels == ({"documented"} if " envs " in command else set()), "an appeal judges no more"


def first_grading(name):
    return next(line for line in commands_of(ROOT / "docs" / name) if " grade " in line)


EXAMPLE_CLASSES = [first_grading("grading.md"), first_grading("grading-agents.md")]
RUNNABLE = [page for page in PAGES if commands_of(page) or programs_of(page)]


@pytest.mark.slow
@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_the_commands_and_programs_shown_run(page, tmp_path):
    if any('"node ' in command for command in commands_of(page)) and not shutil.which("node"):
        pytest.skip("needs Node.js")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    with (tmp_path / "examples" / "gridworld" / "rubric.toml").open("a") as rubric:
        rubric.write("budget = 20000\n")  # a fifth of the usual search of a solution
    for command in commands_of(page):
        expected = re.search(r"# exits (\d)$", command)
        done = shell(command, tmp_path)
        assert done.returncode == (int(expected[1]) if expected else 0), (command, done)
        if page.name == "README.md" and expected:
            shown = re.search(r"```\n(FAILED.*?)```", text_of(page), re.DOTALL)[1]
            assert shown in done.stdout
        if command in EXAMPLE_CLASSES:
            assert_graded_as_shown(page, command, done, tmp_path)
    for program in programs_of(page):  # after the commands, whose files they may read
        (tmp_path / "shown.py").write_text(program, encoding="utf-8")
        done = shell("python shown.py", tmp_path)
        assert done.returncode == 0, (program, done.stderr)
