"""Check a student's environment, and put the verdicts into words that the student may read."""

import re
from collections.abc import Collection, Mapping

from flightspec.conformance.candidates.confined import Confined
from flightspec.conformance.checks.verdicts import Evidence, Report, Verdict
from flightspec.conformance.grading.desk import status_of
from flightspec.conformance.grading.narrator import Narrator
from flightspec.conformance.grading.results import EARNING, Mark, Remark, Stopped

_RULE_ID = re.compile(r"\w+\.\w+\.[\w-]+")


def mark_rules(
    report: Report,
    narrator: Narrator,
    worth: Mapping[str, float],
    hidden: Collection[str] = (),
) -> list[Mark]:
    """A mark for each rule that was asked for, or whose failure blocks one that was."""
    return [
        Mark(
            rule=rule.id,
            level=rule.level,
            topic=rule.topic,
            statement=rule.statement,
            status=verdict.status,
            points=worth.get(rule.id, 0.0) * (verdict.status in EARNING),
            max_points=worth.get(rule.id, 0.0),
            hidden=rule.id in hidden,
            hint=rule.hint if verdict.status == "failed" else "",
            remark=_remark(verdict, narrator, hidden),
        )
        for verdict in report.verdicts
        if (rule := verdict.rule) and (verdict.selected or verdict.status == "failed")
    ]


def _remark(verdict: Verdict, narrator: Narrator, hidden: Collection[str]) -> Remark | None:
    if verdict.evidence:
        return _tell(verdict.evidence, narrator)
    reason = _RULE_ID.sub(
        lambda found: "a rule that is not shown" if found[0] in hidden else found[0], verdict.reason
    )
    return Remark(reason) if reason else None


def _tell(evidence: Evidence, narrator: Narrator) -> Remark:
    config = ", ".join(f"{name}={value!r:.60}" for name, value in evidence.config.items())
    lines = [evidence.details, config and f"config: {config}"]
    lines += [evidence.actions and f"actions: {evidence.actions}"]
    return narrator.tell("", evidence.summary, "\n".join(filter(None, lines)))


def breakdown_in(report: Report, candidate: Confined, narrator: Narrator) -> Stopped | None:
    """What became of a submission that did not load, or whose process broke down."""
    for verdict in report.failures:
        if verdict.rule.name in ("api.loads", "api.responsive") and verdict.evidence:
            status = status_of(candidate.breakdowns[-1]) if candidate.breakdowns else "unloadable"
            return Stopped(status, tell_failure(verdict.evidence, narrator))
    return None


def tell_failure(evidence: Evidence, narrator: Narrator) -> Remark:
    """As a sentence that stands without its rule."""
    return narrator.tell("The environment failed:", evidence.summary, evidence.details)
