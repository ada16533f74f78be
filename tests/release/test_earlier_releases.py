"""Whatever an earlier release wrote opens in this one, and gives the same results."""

import json
import shutil
import subprocess
import sys

import jsonschema
import pytest

from flightspec.conformance.grading import load_grades
from flightspec.spec import schema
from tests.grading.handing_in import need_sandbox
from tests.judge.commands import ROOT
from tests.release import releases
from tests.reports.helpers import run

pytestmark = pytest.mark.slow
TRIP = "--from DTW --to ROC --date 2019-01-22"
COURSE = "--rubric examples/rubric.toml --path examples/course"
WRITTEN = (
    "record --policy controller --worlds 3 --out flights.jsonl.gz",
    "record --policy greedy --format lab --worlds 1 --out export.json",
    "record --policy idle --format csv --out agents/idle.csv",
    "history ingest month.csv --out history",
    f"history network history {TRIP} --out day.json",
    "train --network day.json --episodes 200 --out weights.json",
    "record --policy weights.json --network day.json --worlds 3 --out trips.jsonl",
    "compare idle controller --worlds 4 --save flights-pin.json --json comparison.json",
    "compare --spec routing --save trips-pin.json",
    "verify flights.jsonl.gz --json verification.json",
    "check examples/late_pulse.py:Flight4DEnv --rule dynamics.pulse-neutral --json check.json",
    "grade agents agents --out agent-grades",
    f"grade envs class {COURSE} --out env-grades",
)
SINCE_THE_SECOND = (
    "diff Pendulum-v1 --save pendulum.jsonl.gz --episodes 2 --steps 20",
    "diff Pendulum-v1 Pendulum-v1 --set-b g=9.81 --episodes 1",
    "grade agents agents --points examples/points.toml --out point-grades",
)


@pytest.mark.parametrize("commit", [releases.FIRST, releases.SECOND])
def test_every_file_of_an_earlier_release_opens(commit, tmp_path, capsys, monkeypatch):
    need_sandbox()
    old, home = releases.install(tmp_path, commit), tmp_path / "home"
    later = SINCE_THE_SECOND if commit != releases.FIRST else ()
    shutil.copytree(tmp_path / "source" / "examples", home / "examples")
    for folder in ("class", "late", "agents"):
        (home / folder).mkdir()
    (home / "class" / "empty.py").write_text("")
    shutil.copy(home / "examples" / "class" / "subtly_wrong.py", home / "class")
    subprocess.run(
        [sys.executable, ROOT / "examples/history/make_sample.py", home / "month.csv"], check=True
    )
    for line in (*WRITTEN, *later):
        done, fails = old(line, home), line.startswith("check") or "--set-b" in line
        assert done.returncode == fails, (line, done.stdout, done.stderr)
    monkeypatch.chdir(home)

    def new(line, code=0):
        found, said = run(capsys, *line.split())
        assert found == code, (line, said)
        return said

    assert "4 of 4 records verified" in new("verify flights.jsonl.gz export.json")
    assert "3 of 3 records verified" in new("verify trips.jsonl --network day.json")
    new("replay flights.jsonl.gz --html replay.html")
    new("compare --against flights-pin.json")
    new("compare --against trips-pin.json")
    new(f"history network history {TRIP} --out again.json")
    new("record --policy weights.json --network again.json --worlds 3 --out again.jsonl")
    results = [
        [json.loads(line)["result"] for line in (home / name).read_text().splitlines()]
        for name in ("trips.jsonl", "again.jsonl")
    ]
    assert results[0] == results[1]
    script = ".flightspec/flight4d.dynamics.pulse-neutral.json"
    assert "pulse-neutral" in new(f"check examples/late_pulse.py:Flight4DEnv --script {script}", 1)
    for name in ("check", "comparison", "verification"):
        jsonschema.validate(json.loads((home / f"{name}.json").read_text()), schema(name))

    if later:
        new("diff Pendulum-v1 --against pendulum.jsonl.gz")
        new("diff Pendulum-v1 Pendulum-v1 --set-b g=9.81 --script .flightspec/diff.json", 1)
        (scored,) = load_grades(home / "point-grades" / "gradebook.json").results
        new(later[-1])
        (again,) = load_grades(home / "point-grades" / "gradebook.json").results
        assert (again.score, again.figures) == (scored.score, scored.figures)

    before = {
        name: load_grades(home / name / "gradebook.json").results
        for name in ("env-grades", "agent-grades")
    }
    (home / "late" / "late.py").write_text("")
    new(f"grade envs late --class {COURSE} --out env-grades")
    shutil.copy(home / "agents" / "idle.csv", home / "late.csv")
    new("grade agents late.csv --out agent-grades")
    for name, rows in before.items():
        after = {row.submission: row for row in load_grades(home / name / "gradebook.json").results}
        assert len(after) == len(rows) + 1
        for row in rows:
            kept = after[row.submission]
            assert (kept.score, kept.figures, kept.marks) == (row.score, row.figures, row.marks)
