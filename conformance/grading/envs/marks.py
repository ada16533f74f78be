"""Turn the verdicts of a check into marks, in words that the student may read."""

from dataclasses import replace

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.verdicts import Evidence, Report, Verdict
from flightspec.conformance.grading.redactor import Redactor
from flightspec.conformance.grading.results import Mark, Remark, Stopped
from flightspec.conformance.grading.workspace import status_of

ON_SECRET_SEEDS = "This happened only on secret seeds"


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
    lines = [evidence.details, evidence.config_text and f"config: {evidence.config_text}"]
    lines += [evidence.actions and f"actions: {evidence.actions}"]
    return redactor.redact("", evidence.summary, "\n".join(filter(None, lines)), evidence.error)


def merge_rounds(public: list[Mark], secret: list[Mark]) -> list[Mark]:
    """The verdicts of both rounds, with a failure's evidence from the public one if it has any.

    A rule that passed in public stays passed if a secret seed only kept it from being reached.
    """
    shown = {mark.rule: mark for mark in public if mark.status == "failed"}
    unreached = {mark.rule for mark in secret if mark.unreached}
    shown |= {
        mark.rule: mark for mark in public if mark.status == "passed" and mark.rule in unreached
    }
    merged = []
    for mark in secret:
        if mark.status == "failed" and mark.rule not in shown and mark.remark:
            text = ": it ".join(filter(None, [ON_SECRET_SEEDS, mark.remark.text]))
            mark = replace(mark, remark=replace(mark.remark, text=f"{text}."))
        kept = shown.get(mark.rule, mark)
        both_failed = kept.status == mark.status == "failed"
        merged.append(replace(kept, credit=min(kept.credit, mark.credit)) if both_failed else kept)
    return merged


def breakdown_in(report: Report, redactor: Redactor) -> Stopped | None:
    """What became of a submission that did not load, or whose process broke down."""
    for evidence in _evidence_of(report, "api.loads", "api.responsive"):
        if evidence.error:
            return Stopped(status_of(evidence.error), _tell_failure(evidence, redactor))
    return None


def never_ran(report: Report, redactor: Redactor) -> Stopped | None:
    """What became of a submission that exceptions kept from so much as starting an episode."""
    passed = {verdict.rule.name for verdict in report.verdicts if verdict.status == "passed"}
    raised = _evidence_of(report, "api.constructs", "api.no-exceptions")
    if raised and "api.reset-returns" not in passed:
        return Stopped("crashed", _tell_failure(raised[0], redactor))
    return None


def _evidence_of(report: Report, *rules: str) -> list[Evidence]:
    return [v.evidence for v in report.failures if v.evidence and v.rule.name in rules]


def _tell_failure(evidence: Evidence, redactor: Redactor) -> Remark:
    """Word a failure as a sentence that stands without its rule."""
    lead = "The environment failed:"
    return redactor.redact(lead, evidence.summary, evidence.details, evidence.error)


def missing_modules(report: Report) -> list[str]:
    """The packages whose import failed, in the order of the failures."""
    return [error.missing_module for error in _errors(report) if error.missing_module]


def lacks_the_class(report: Report) -> bool:
    """Whether the file was imported and had no such class, so that the error has no line."""
    return any(e.loading and e.exception == "ImportError" and not e.frames for e in _errors(report))


def _errors(report: Report) -> list[WorkerError]:
    return [v.evidence.error for v in report.failures if v.evidence and v.evidence.error]
