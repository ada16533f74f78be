"""Notebooks, graded as they are handed in."""

import json
import runpy

import pytest

from flightspec.conformance.grading import Environments
from flightspec.conformance.grading.notebooks import convert_notebooks
from tests.grading.handing_in import environment, grade_one, write_folder


def notebook(*cells):
    """A cell that begins with `# Title` is text."""
    kinds = ["markdown" if cell.startswith("# Title") else "code" for cell in cells]
    listed = [
        {"cell_type": kind, "metadata": {}, "source": cell.splitlines(keepends=True)}
        for kind, cell in zip(kinds, cells, strict=True)
    ]
    return json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": listed})


@pytest.mark.parametrize(
    "cells",
    [
        ["!pip install it's \\\n  more\n%matplotlib inline\nx = 1", "len?\npip install a-b"],
        ["x = 0\nif True:\n    !ls (\n    x = 1\nfiles = !ls"],
        ["%%bash\nexit 1", "%%time\n%time x = 1", "display(x)"],
        ["x = (7\n  % 3\n  != 0)\nx = 7 \\\n  % 3"],
        ['x = """\n%d\n!"""\nx = int(x == "\\n%d\\n!")'],
        ["  x = 0\n  if True:\n      x = 1"],
        ["ls = [1]\nx = 0", "from __future__ import annotations\nx: Later = ls [0]"],
        ["%%writefile env.py\nONE = 1", "x = int('ONE' in open(__file__[:-12] + '.py').read())"],
    ],
)
def test_magics_and_shell_lines_are_left_out_and_python_is_not(tmp_path, cells):
    (module,) = convert_notebooks(write_folder(tmp_path, {"env.ipynb": notebook(*cells)}))
    assert runpy.run_path(str(module))["x"] == 1


@pytest.mark.parametrize("mistake", ["1 / 0", "def f(:"])
def test_an_error_is_given_by_cell(tmp_path, mistake):
    cells = notebook("# Title", "class Flight4DEnv: pass", f"!ls\n\n{mistake}")
    path = write_folder(tmp_path, {"My env.ipynb": cells}) / "My env.ipynb"
    result = grade_one(path, Environments())
    assert result.status == "unloadable"
    assert "(My env.ipynb, cell 3, line 3)" in result.message
    assert "env.py" not in str(result)
    details = [mark.remark.details for mark in result.marks if mark.status == "failed"]
    assert f"My env.ipynb, cell 3, line 3\n    {mistake}" in details[0]


def test_a_script_is_graded_before_its_notebook(tmp_path, grade_envs):
    wrong = notebook(environment({"mask.busy": "failed"}))
    files = {"a.ipynb": wrong, "b/env.ipynb": wrong, "b/env.py": environment(), "b/x.ipynb": "{"}
    write_folder(tmp_path / "class", files | {"c.ipynb": "[]"})
    a, b, c = grade_envs().results
    assert (a.message, b.score) == ("It fails flight4d.mask.busy.", 100)
    assert "not the class in b/env.ipynb" in b.flags[0]
    assert (c.status, "not a notebook" in c.message) == ("refused", True)


def test_a_cell_may_write_into_a_package_and_append_but_not_leave_the_folder(tmp_path):
    cells = ["%%writefile envs/a.py\nx = 1", "%%writefile -a ./envs/a.py\nx += 1"]
    files = {"work/n.ipynb": notebook(*cells, "%%writefile ../out.py\nx = 1")}
    convert_notebooks(write_folder(tmp_path, files) / "work")
    assert runpy.run_path(str(tmp_path / "work" / "envs" / "a.py"))["x"] == 2
    assert not (tmp_path / "out.py").exists()


@pytest.mark.parametrize(
    ("magic", "path"),
    [
        ("%%writefile /content/env.py", "env.py"),
        ("#@title Mine\n\n%%writefile '/content/envs/my-env.py'", "envs/my-env.py"),
        ("%%writefile /content/drive/MyDrive/RL course/env.py", "env.py"),
        ("%%writefile submission.yaml", "submission.yaml"),
    ],
)
def test_colabs_files_are_written_beside_the_notebook(tmp_path, magic, path):
    cells = notebook(f"{magic}\nx = 1", "#@title Set up\n%%bash\napt-get install x", "y = 2")
    (module,) = convert_notebooks(write_folder(tmp_path, {"n.ipynb": cells}))
    assert (tmp_path / path).read_text() == "x = 1\n"
    assert runpy.run_path(str(module))["y"] == 2
