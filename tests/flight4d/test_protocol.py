"""The exchange that docs/protocol.md shows is real, and a line that breaks it is explained."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.shards import Shard, open_session
from flightspec.conformance.checks.summary import summary_lines
from flightspec.conformance.checks.text import failure_text
from flightspec.conformance.core.candidates import WorkerClient, WorkerError
from flightspec.conformance.core.candidates.candidate import shell_line
from flightspec.conformance.core.candidates.process import Process
from flightspec.conformance.core.candidates.values import decode, encode
from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.script import Invoke, Make, Reset, Step
from flightspec.spec import Tolerance

ROOT = Path(__file__).parents[2]
SCRIPT = [
    Make("env", {"n_flights": 1, "n_range": (1, 1), "max_steps": 2}),
    Reset("env", 7, options={"scenario": {"n": 1, "flights": [[-6000, 0, 326, 270, 0]]}}),
    *[Step("env", 0)] * 3,
    Invoke("env", "action_masks"),
    *(Invoke("env", "set_n_range", (1, hi)) for hi in (1, 2)),
]


def shown(mark):
    page = (ROOT / "docs" / "protocol.md").read_text(encoding="utf-8")
    return re.findall(rf"^{mark} (.*(?:\n .*)*)", page, re.MULTILINE)


def exchange_with(candidate, monkeypatch):
    calls, send = [], Process.send

    def listen(process, call, *args):
        calls.append(json.loads(encode(call)))
        send(process, call, *args)

    monkeypatch.setattr(Process, "send", listen)
    with open_session(Shard("flight4d", candidate)) as session:
        return calls, [event.reply for event in session.run(SCRIPT).events]


def assert_holds(real, written):
    assert first_difference(real, written, "reply", Tolerance(1e-7)) is None


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_exchange_is_that_of_the_javascript_port(monkeypatch):
    port = Candidate(command="node examples/flight4d-js/adapter.js --state", folder=ROOT)
    calls, replies = exchange_with(port, monkeypatch)
    assert calls == list(map(json.loads, shown(">")))
    for real, written in zip(replies, map(decode, shown("<")[1:]), strict=True):
        assert_holds(real, written)


def test_the_python_worker_gives_the_same_replies(monkeypatch):
    calls, replies = exchange_with(Candidate("flightspec.reference:Flight4DEnv"), monkeypatch)
    assert calls[1:] == list(map(json.loads, shown(">")[1:]))
    spaces, *others, refusal = map(decode, shown("<")[1:])
    assert_holds(replies[0]["value"]["action_space"], spaces["value"]["action_space"])
    assert replies[-1].keys() == refusal.keys()
    for real, written in zip(replies[1:-1], others, strict=True):
        assert real.keys() == written.keys()
        if state := written.pop("state", None):  # the probe's rows begin as the plain state's do
            assert np.array_equal(real["state"]["value"][:, :5], [state["value"][0][:5]])
        assert_holds(real, written)


def program_that_steps_with(line, folder):
    """It answers as the page does, but for its steps."""
    replies = [" ".join(reply.split()) for reply in shown("<")]
    answers = dict(zip(("start", "make", "reset"), replies, strict=False))
    (folder / "port.py").write_text(
        "import json, sys\n"
        "for call in sys.stdin:\n"
        f"    print({answers!r}.get(json.loads(call)['op'], {line!r}), flush=True)\n"
    )
    return Candidate(command=shell_line([sys.executable, "-S", "port.py"]), folder=folder)


STEP = "[null, 0, false, false, {}]"


@pytest.mark.parametrize(
    ("line", "cause", "cure"),
    [
        (f'[{{"value": {STEP}}}]', "its replies as one list", "one line for each action"),
        (f"[{STEP}, {STEP}]", "its replies as one list", "one line for each action"),
        (f'{{"value": [{STEP}, {STEP}]}}', "its steps as one list", "one line for each action"),
        (f'{{"value": [{{"value": {STEP}}}]}}', "its steps as one list", "one line for each"),
        (STEP, "neither a value nor an error", '{"value": ...}'),
        ("{}", "neither a value nor an error", "null for no value"),
        ("{", "not JSON", "on one line"),
        ("stepping...", "not JSON: 'stepping...'", "stderr"),
        ('{"error": "no"}', "an error without a message", '"message"'),
        ('{"value": {"$type": "array", "data": [1]}}', "KeyError('dtype')", "typed array"),
    ],
)
def test_a_line_that_is_no_reply_is_told_its_cause(line, cause, cure, tmp_path):
    client = WorkerClient(program_that_steps_with(line, tmp_path), "flight4d")
    with client, pytest.raises(WorkerError) as raised:
        list(client.step("env", [0, 0]))
    assert cause in raised.value.message
    assert cure in raised.value.details


def test_the_rules_that_a_protocol_error_kept_from_running_are_blocked(tmp_path):
    report = check(program_that_steps_with("{", tmp_path), exitfirst=True, side_by_side=False)
    broken = report["flight4d.api.responsive"]
    assert "Stdout carries the protocol" in failure_text(broken)
    assert report["flight4d.api.deterministic"].blocked_by == (broken.rule.id,)
    skipped = [v for v in report.verdicts if v.status == "skipped"]
    assert all("python" in verdict.rule.requires for verdict in skipped), summary_lines(report)
