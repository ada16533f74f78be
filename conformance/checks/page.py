"""A check's report as a page."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from flightspec.conformance.checks.rule_groups import RuleRow, by_level, by_topic
from flightspec.conformance.checks.text import (
    behaviour_line,
    covers_a_level,
    failures_to_show,
    partial_scope,
    score_lines,
)
from flightspec.conformance.core.differences import show_apart
from flightspec.conformance.core.script import Call, script_to_json
from flightspec.conformance.core.verdicts import Report, Verdict
from flightspec.conformance.episodes.viewer import Viewer
from flightspec.conformance.output.html import artist_for, render
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec.support.words import counted

LONGEST_VALUE = 60


@dataclass(frozen=True)
class Failure:
    verdict: Verdict
    values: tuple[str, str] | None
    """Actual and expected."""
    calls: list[str]
    scene: Any
    rerun: str
    blocks: int
    """A blocked rule is counted once, under the failure that its reason names."""


def check_page(report: Report, reruns: Mapping[str, str]) -> str:
    """`reruns` holds the command that shows a failure again, by rule id."""
    viewer, leading = get_plugin(report.spec.name).viewer, failures_to_show(report)
    asked = [_row(verdict) for verdict in report.verdicts if verdict.selected]
    listed = [_row(v) for v in report.verdicts if v.selected or v.status == "failed"]
    failures = {
        verdict.rule.id: _failure(verdict, report, viewer, reruns.get(verdict.rule.id, ""))
        for verdict in report.failures
    }
    whole = covers_a_level(report)
    return render(
        Path(__file__).with_name("check.html"),
        report=report,
        failures=[failures.pop(verdict.rule.id) for verdict in leading],
        others=list(failures.values()),
        behaviour=behaviour_line(report) if whole else "",
        scope="" if whole else partial_scope(report),
        score=score_lines(report),
        levels=by_level(asked) if whole else [],
        topics=by_topic(listed),
        artist=artist_for(viewer.template),
    )


def _row(verdict: Verdict) -> RuleRow:
    rule, times = verdict.rule, f"held {counted(verdict.count, 'time')}"
    remarks = {"passed": times, "unexercised": "its situation never arose"}
    remark = remarks.get(verdict.status, verdict.reason)
    if verdict.known and not remark:
        remark = "known"
    return RuleRow(
        rule.id, rule.level, rule.topic, rule.statement, verdict.status, remark, rule.aspect
    )


def _failure(verdict: Verdict, report: Report, viewer: Viewer, rerun: str) -> Failure:
    evidence = verdict.evidence
    assert evidence is not None
    compared = evidence.actual is not None or evidence.expected is not None
    runs = [(text, len(list(run))) for text, run in groupby(map(_call_text, evidence.script))]
    return Failure(
        verdict,
        values=show_apart(evidence.actual, evidence.expected) if compared else None,
        calls=[text if count == 1 else f"{text}  # {count} times" for text, count in runs],
        scene=viewer.scene_of(evidence),
        rerun=rerun,
        blocks=sum(v.selected and v.blocked_by[:1] == (verdict.rule.id,) for v in report.verdicts),
    )


def _call_text(call: Call) -> str:
    """As it would be typed in Python."""
    match script_to_json([call])[0]:
        case {"op": "make", "kwargs": kwargs}:
            return f"{call.on} = Env({', '.join(f'{k}={_brief(v)}' for k, v in kwargs.items())})"
        case {"op": "reset", "seed": seed}:
            return f"{call.on}.reset({'' if seed is None else f'seed={seed}'})"
        case {"op": "step", "action": action, "form": form}:
            return f"{call.on}.step({action}){'' if form == 'int' else f'  # as {form}'}"
        case {"op": "call", "method": method, "args": args}:
            return f"{call.on}.{method}({', '.join(map(_brief, args))})"
        case {"op": "get", "probe": probe}:
            return f"# flightspec's probe {json.dumps(probe)} looks at {call.on}"
    return "# the rest runs in a fresh process"


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
