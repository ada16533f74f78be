"""A check's report as a page, for one environment or for many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

from markupsafe import Markup

from flightspec.conformance.checks.many import Row, conclusion_of_rows
from flightspec.conformance.checks.rule_groups import RuleRow, by_level, by_topic
from flightspec.conformance.checks.summary import (
    conclusion_of,
    deciding,
    level_reached,
    proves_a_level,
    score_lines,
    seed_line,
    summary_lines,
)
from flightspec.conformance.checks.text import failures_to_show, has_levels
from flightspec.conformance.core.differences import show_apart
from flightspec.conformance.core.verdicts import Report, Verdict
from flightspec.conformance.episodes.viewer import Viewer
from flightspec.conformance.output.html import artist_for, render
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.conformance.reproducers import Reproducer, of_check
from flightspec.spec import Spec
from flightspec.spec.loader import format_of
from flightspec.spec.support.files import write_file, write_json
from flightspec.spec.support.words import counted


@dataclass(frozen=True)
class Failure:
    verdict: Verdict
    level: str
    """Empty where levels mean nothing."""
    values: tuple[str, str] | None
    """Actual and expected."""
    reproducer: Reproducer | None
    scene: Any
    rerun: str
    blocks: int
    """A blocked rule is counted once, under the failure that its reason names."""


def check_page(report: Report, reruns: Mapping[str, str], dashes: str = "--") -> str:
    """Render a report. `reruns` holds the command that shows a failure again, by rule id."""
    viewer, leading = get_plugin(report.spec.name).viewer, failures_to_show(report)
    levelled = has_levels(report.spec.name)
    listed = [_row(v, levelled) for v in report.verdicts if v.selected or v.status == "failed"]
    failures = {
        verdict.rule.id: _failure(verdict, report, viewer, reruns.get(verdict.rule.id, ""))
        for verdict in report.failures
    }
    ladder = [_row(v, levelled) for v in deciding(report)] if proves_a_level(report) else []
    return render(
        Path(__file__).with_name("check.html"),
        report=report,
        failures=[failures.pop(verdict.rule.id) for verdict in leading],
        others=list(failures.values()),
        conclusion=conclusion_of(report, dashes),
        dashes=dashes,
        score=score_lines(report),
        levels=by_level(ladder),
        level=level_reached(report),
        topics=by_topic(listed),
        artist=artist_for(viewer.template),
    )


def row_data(row: Row, drawn: bool, dashes: str = "--") -> dict[str, Any]:
    """A row as plain data for `write_rows`. If it is to be `drawn`, it has its part of the page."""
    facts = {name: getattr(row, name) for name in ("impl", "status", "remark", "caveats")}
    checked = None if row.problem else row.report
    notes = [*checked.notes, *seed_line(checked, dashes)] if checked else []
    return facts | {"notes": notes, "json": row.to_json(), "html": _row_html(row) if drawn else ""}


def _row_html(row: Row) -> str:
    failures, viewer = [], Viewer()
    if report := row.report:
        viewer, shown = get_plugin(report.spec.name).viewer, failures_to_show(report)
        failures = [_failure(v, report, viewer, row.reruns.get(v.rule.id, "")) for v in shown]
    return render(
        Path(__file__).with_name("row.html"),
        error=row.error,
        failures=failures,
        summary=summary_lines(report) if report else [],
        row_id=f"{row.impl}/",
        artist=artist_for(viewer.template),
    )


def write_rows(
    rows: Sequence[Mapping[str, Any]], spec: Spec, json: Path | None, html: Path | None
) -> None:
    """Write the report and the page of a run on many environments, as far as they are asked for."""
    conclusion = conclusion_of_rows(rows, spec)
    if json:
        facts = {"format": format_of("checks"), "spec": spec.stamp, "passed": conclusion.passed}
        write_json(json, facts | {"environments": [row["json"] for row in rows]})
    if html:
        shown = [{**row, "html": Markup(row["html"])} for row in rows]
        page = render(
            Path(__file__).with_name("many.html"),
            title=counted(len(rows), "environment"),
            rows=sorted(shown, key=itemgetter("status")),  # failed, not checked, passed
            conclusion=conclusion,
            spec=spec,
        )
        write_file(html, page)


def _row(verdict: Verdict, levelled: bool) -> RuleRow:
    rule, times = verdict.rule, f"held {counted(verdict.count, 'time')}"
    remarks = {"passed": times, "unexercised": "its situation never arose"}
    remark = remarks.get(verdict.status, verdict.reason)
    if verdict.known and not remark:
        remark = "known"
    level = rule.level if levelled else ""
    return RuleRow(rule.id, level, rule.topic, rule.statement, verdict.status, remark)


def _failure(verdict: Verdict, report: Report, viewer: Viewer, rerun: str) -> Failure:
    evidence = verdict.evidence
    assert evidence is not None
    compared = evidence.actual is not None or evidence.expected is not None
    return Failure(
        verdict,
        level=verdict.rule.level if has_levels(report.spec.name) else "",
        values=show_apart(evidence.actual, evidence.expected) if compared else None,
        reproducer=of_check(report, verdict) if report.candidate else None,
        scene=viewer.scene_of(evidence),
        rerun=rerun,
        blocks=sum(v.selected and v.blocked_by[:1] == (verdict.rule.id,) for v in report.verdicts),
    )
