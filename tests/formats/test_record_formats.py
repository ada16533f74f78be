from pathlib import Path

import pytest

from flightspec.conformance.comparison import compare, load_pin
from flightspec.conformance.records import verify
from flightspec.spec import schema
from flightspec.spec.support.validation import read_json_file

HERE = Path(__file__).parent


def test_record_v1():
    verdicts = verify(HERE / "record-v1.jsonl").verdicts
    assert [(v.task.spec.name, v.finished) for v in verdicts] == [
        ("flight4d", True),
        ("routing", True),
    ]


def test_lab_export_v1_and_expect_v1():
    summary = verify(HERE / "lab-export-v1.json", expect=HERE / "expect-v1.json").summary
    assert (summary.verified, summary.exit_code) == (1, 0)


def test_run_v1():
    pin = load_pin(HERE / "run-v1.json")
    assert [regression.moved for regression in pin.check(compare(**pin.arguments()))] == [[], []]


@pytest.mark.parametrize("name", ["check", "verification", "comparison"])
def test_reports_v1(name):
    report = read_json_file(HERE / f"{name}-v1.json", schema(name))
    assert report["format"] == f"flightspec.{name}.v1"
