"""The protocol's schema against real traffic, and the JavaScript example as a candidate."""

import json
import shutil
import subprocess

import jsonschema
import pytest

from flightspec.conformance.checks.run import check
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.process import Process
from flightspec.conformance.core.candidates.values import encode
from flightspec.conformance.core.script import Get, Invoke, Make, Reset, Step
from flightspec.spec import schema
from tests.routing.judging import PROJECT, with_status

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
JAVASCRIPT = Candidate(command="node examples/routing-js/adapter.js", folder=PROJECT)
PYTHON = Candidate("flightspec.reference.routing:FlightRoutingEnv")
SCRIPT = [
    *(Make("env", {"profile": "clear"}), Reset("env", 3), Invoke("env", "action_masks")),
    *(Step("env", 1), Step("env", 0), Step("env", 0), Invoke("env", "step", (0,))),
    *(Reset("env", ask_mask=False), Get("env", "bases")),
]


def validate(message, part):
    definitions = schema("protocol")["$defs"]
    chosen = {"$defs": definitions, "$ref": f"#/$defs/{part}"}
    jsonschema.Draft202012Validator(chosen).validate(message)


def calls_sent_to(candidate, script, monkeypatch):
    lines, send = [], Process.send

    def listen(process, call, *args):
        lines.append(encode(call))
        send(process, call, *args)

    monkeypatch.setattr(Process, "send", listen)
    assert check(candidate, "routing", script=script).passed
    return lines


@pytest.mark.parametrize(
    ("candidate", "extra"),
    [(PYTHON, [Step("env", 2, "0-d array")]), pytest.param(JAVASCRIPT, [], marks=needs_node)],
    ids=["python", "javascript"],
)
def test_real_traffic_keeps_the_schema(candidate, extra, monkeypatch):
    lines = calls_sent_to(candidate, SCRIPT + extra, monkeypatch)
    again = subprocess.run(
        candidate.argv(), input="\n".join(lines) + "\n", capture_output=True, text=True, cwd=PROJECT
    )
    replies, calls = map(json.loads, again.stdout.splitlines()), list(map(json.loads, lines))
    assert {"start", "make", "reset", "step", "call"} <= {call["op"] for call in calls}
    for call in calls:
        validate(call, "call")
        for _ in call.get("actions", [None]):
            reply = next(replies)
            validate(reply, "reply" if call["op"] in ("call", "get") else f"{call['op']}-reply")
            if reply.get("halt"):
                break
    assert next(replies, None) is None


@pytest.mark.parametrize(
    ("message", "part"),
    [
        ({"op": "step", "on": "env", "action": 1, "watch": []}, "call"),
        ({"value": [None, 0, False, {}]}, "step-reply"),
        ({"value": [None, {}], "mask": {"value": [1, 0]}}, "reset-reply"),
        ({"error": "no"}, "reply"),
    ],
)
def test_the_schema_refuses_mistakes(message, part):
    with pytest.raises(jsonschema.ValidationError):
        validate(message, part)


@pytest.mark.slow
@needs_node
def test_the_javascript_engine_passes_all_that_it_has():
    report = check(JAVASCRIPT, "routing")
    lacking = {
        r.name for r in report.spec.rules.values() if {"python", "observation"} & {*r.requires}
    }
    assert with_status(report, "skipped") == lacking
    assert set(report.counts) == {"passed", "skipped"}
    assert (report.behaviour, report.same_seeds) == ("exact", True)
    assert report.lacks == ("observation", "python")
