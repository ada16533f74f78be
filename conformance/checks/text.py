"""A check's failures in words, for the command line and for pytest alike."""

import textwrap
from dataclasses import replace
from pathlib import Path

from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import CALL_SECONDS, shell_line
from flightspec.conformance.core.script import script_text
from flightspec.conformance.core.verdicts import Report, Verdict
from flightspec.conformance.output.reruns import save_reproducer, save_script
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.conformance.plugins.choice import GENERAL_SPEC
from flightspec.conformance.plugins.registry import source_of
from flightspec.conformance.reproducers import of_check
from flightspec.spec import LEVELS
from flightspec.spec.rules import INVARIANT
from flightspec.spec.support.words import short_path

WIDTH = 100


def save_reproducers(report: Report) -> Report:
    """Save a Python file for each failure, and return the report with their paths."""

    def saved(verdict: Verdict) -> Verdict:
        if verdict.status != "failed" or not (verdict.evidence and report.candidate):
            return verdict
        text, asserts = of_check(report, verdict)
        path = save_reproducer(
            verdict.rule.name, text, (report.spec.name, _owner(report.candidate))
        )
        evidence = replace(verdict.evidence, reproducer=path, reproducer_asserts=asserts)
        return replace(verdict, evidence=evidence)

    return replace(report, verdicts=list(map(saved, report.verdicts)))


def _owner(candidate: Candidate) -> list[str]:
    return _naming(replace(candidate, timeout=CALL_SECONDS))


def save_reruns(report: Report) -> dict[str, str]:
    """Save each failure's script, and return the command that reruns it, by rule id."""
    candidate = report.candidate
    assert candidate is not None
    who, source = _naming(candidate), source_of(report.spec.name)
    if report.precision != "float64":
        who += ["--precision", report.precision]
    if candidate.command is None and report.only_behaviour_decides:
        who.append("--behaviour")
    if source != report.spec.name:
        who += ["--spec", source]
    level = max((v.rule.level for v in report.verdicts if v.selected), key=LEVELS.index)
    commands, owner = {}, _owner(candidate)
    invariants = {
        f"{INVARIANT}.{each.name}": ["--invariants", short_path(each.file).as_posix()]
        for each in report.invariants
    }
    for verdict in report.failures:
        if (evidence := verdict.evidence) and evidence.script:
            text = script_text(evidence.script, report.spec.name, evidence.repeats, level)
            if path := save_script(verdict.rule.id, text, owner):
                words = [*who, *invariants.get(verdict.rule.name, ()), "--script", path]
                commands[verdict.rule.id] = shell_line(["flightspec", "check", *words])
    return commands


def _naming(candidate: Candidate) -> list[str]:
    """The arguments of `check` that run this candidate again, in the same way."""
    words = ["--cmd", candidate.command] if candidate.command else [candidate.name]
    for folder in map(Path, candidate.import_path()[1:]):
        if folder != Path.cwd():
            words += ["--path", short_path(folder).as_posix()]
    words += [w for name, v in candidate.arguments.items() for w in ("--set", f"{name}={v!r}")]
    if candidate.timeout != CALL_SECONDS:
        words += ["--timeout", f"{candidate.timeout:g}"]
    return words


def has_levels(spec: str) -> bool:
    """Whether levels, aspects and seeds mean anything: they compare with an original."""
    return spec != GENERAL_SPEC


def failure_heading(verdict: Verdict) -> str:
    rule = verdict.rule
    level = f" ({rule.level})" if has_levels(rule.id.partition(".")[0]) else ""
    return f"{'KNOWN FAILURE' if verdict.known else 'FAILED'} {rule.id}{level}"


def failure_text(verdict: Verdict, rerun: str | None = None) -> str:
    return f"{failure_heading(verdict)}\n{failure_body(verdict, rerun)}"


def failure_body(verdict: Verdict, rerun: str | None = None) -> str:
    rule, evidence = verdict.rule, verdict.evidence
    assert evidence is not None
    labelled = {
        "config": evidence.config_text,
        "earlier": evidence.earlier,
        "actions": evidence.actions,
        "hint": verdict.hint,
    }
    lines = [wrap(rule.statement), textwrap.indent(evidence.summary, "  ")]
    lines += [textwrap.indent(evidence.details, "    ")] if evidence.details else []
    lines += [wrap(text, f"{label}:".ljust(9)) for label, text in labelled.items() if text]
    lines += [f"  rerun:   {rerun}"] if rerun else []
    lines += evidence.reproducer_line
    return escape_control_chars("\n".join(lines))


def wrap(text: str, label: str = "") -> str:
    """Fill a paragraph, indented, after its `label`."""
    indents = f"  {label}", " " * (2 + len(label))
    return textwrap.fill(
        text, WIDTH, initial_indent=indents[0], subsequent_indent=indents[1], break_on_hyphens=False
    )


def failures_to_show(report: Report) -> list[Verdict]:
    """Those that decide the run, or that block a rule which does."""
    return [v for v in report.failures if v.decides or _blocks(v, report)]


def _blocks(failure: Verdict, report: Report) -> bool:
    return any(v.counts_against and failure.rule.id in v.blocked_by for v in report.verdicts)
