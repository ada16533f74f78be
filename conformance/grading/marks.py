"""Turn the verdicts of a check into marks, in words that the student may read."""

from flightspec.conformance.core.verdicts import Evidence, Report, Verdict
from flightspec.conformance.grading.redactor import Redactor
from flightspec.conformance.grading.results import Mark, Remark, Stopped
from flightspec.conformance.grading.workspace import status_of


def mark_rules(report: Report, redactor: Redactor) -> list[Mark]:
    """A mark for each rule that was asked for, or whose failure blocks one that was."""
    return [
        Mark(
            rule=rule.id,
            level=rule.level,
            topic=rule.topic,
            statement=rule.statement,
            status=verdict.status,
            hint=_hint(verdict),
            remark=_remark(verdict, redactor),
            blocked_by=verdict.blocked_by,
            unreached=verdict.unreached,
            credit=verdict.credit,
        )
        for verdict in report.verdicts
        if (rule := verdict.rule) and (verdict.selected or verdict.status == "failed")
    ]


def _hint(verdict: Verdict) -> str:
    """The hint for loading is about a command line, which a student did not write."""
    helps = verdict.status == "failed" and verdict.rule.name != "api.loads"
    return verdict.hint if helps else ""


def _remark(verdict: Verdict, redactor: Redactor) -> Remark | None:
    if verdict.evidence:
        return _tell(verdict.evidence, redactor)
    return Remark(verdict.reason) if verdict.reason else None


def _tell(evidence: Evidence, redactor: Redactor) -> Remark:
    config = ", ".join(f"{name}={value!r:.60}" for name, value in evidence.config.items())
    lines = [evidence.details, config and f"config: {config}"]
    lines += [evidence.actions and f"actions: {evidence.actions}"]
    return redactor.redact("", evidence.summary, "\n".join(filter(None, lines)), evidence.error)


def breakdown_in(report: Report, redactor: Redactor) -> Stopped | None:
    """What became of a submission that did not load, or whose process broke down."""
    for verdict in report.failures:
        evidence = verdict.evidence
        if verdict.rule.name in ("api.loads", "api.responsive") and evidence and evidence.error:
            return Stopped(status_of(evidence.error), tell_failure(evidence, redactor))
    return None


def tell_failure(evidence: Evidence, redactor: Redactor) -> Remark:
    """As a sentence that stands without its rule."""
    return redactor.redact(
        "The environment failed:", evidence.summary, evidence.details, evidence.error
    )


def missing_modules(report: Report) -> list[str]:
    """The packages whose import failed, in the order of the failures."""
    errors = [v.evidence.error for v in report.failures if v.evidence and v.evidence.error]
    return [error.missing_module for error in errors if error.missing_module]
