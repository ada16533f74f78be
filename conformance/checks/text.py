"""A check's report in words, for the command line and for pytest alike."""

import textwrap
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import get_args

from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import CALL_SECONDS, shell_line
from flightspec.conformance.core.points import crash_cost, earned_shares
from flightspec.conformance.core.script import script_text
from flightspec.conformance.core.verdicts import Report, Status, Verdict
from flightspec.conformance.output.reruns import save_reproducer, save_script
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.conformance.plugins.registry import source_of
from flightspec.conformance.reproducers import of_check
from flightspec.spec import LEVELS
from flightspec.spec.loader import SINGLE_ENV
from flightspec.spec.rules import INVARIANT
from flightspec.spec.support.words import counted

STATUSES: tuple[Status, ...] = get_args(Status)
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
    files = {f"{INVARIANT}.{each.name}": _relative(Path(each.file)) for each in report.invariants}
    for verdict in report.failures:
        if verdict.evidence and verdict.evidence.script:
            text = script_text(
                verdict.evidence.script, report.spec.name, verdict.evidence.repeats, level
            )
            if path := save_script(verdict.rule.id, text, owner):
                own = (
                    ["--invariants", files[verdict.rule.name]] if verdict.rule.name in files else []
                )
                words = ["flightspec", "check", *who, *own, "--script", path]
                commands[verdict.rule.id] = shell_line(words)
    return commands


def _naming(candidate: Candidate) -> list[str]:
    """The arguments of `check` that run this candidate again, in the same way."""
    words = ["--cmd", candidate.command] if candidate.command else [candidate.name]
    for folder in map(Path, candidate.import_path()[1:]):
        if folder != Path.cwd():
            words += ["--path", _relative(folder)]
    words += [w for name, v in candidate.arguments.items() for w in ("--set", f"{name}={v!r}")]
    if candidate.timeout != CALL_SECONDS:
        words += ["--timeout", f"{candidate.timeout:g}"]
    return words


def _relative(path: Path) -> str:
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def failure_heading(verdict: Verdict) -> str:
    status = "KNOWN FAILURE" if verdict.known else "FAILED"
    return f"{status} {verdict.rule.id} ({verdict.rule.level})"


def failure_text(verdict: Verdict, rerun: str | None = None) -> str:
    return f"{failure_heading(verdict)}\n{failure_body(verdict, rerun)}"


def failure_body(verdict: Verdict, rerun: str | None = None) -> str:
    rule, evidence = verdict.rule, verdict.evidence
    assert evidence is not None
    config = ", ".join(f"{name}={value!r:.60}" for name, value in evidence.config.items())
    labelled = {
        "config": config,
        "earlier": evidence.earlier,
        "actions": evidence.actions,
        "hint": verdict.hint,
    }
    lines = [_wrap(rule.statement), textwrap.indent(evidence.summary, "  ")]
    lines += [textwrap.indent(evidence.details, "    ")] if evidence.details else []
    lines += [_wrap(text, f"{label}:".ljust(9)) for label, text in labelled.items() if text]
    lines += [f"  rerun:   {rerun}"] if rerun else []
    lines += evidence.reproducer_line
    return escape_control_chars("\n".join(lines))


def _wrap(text: str, label: str = "") -> str:
    indents = f"  {label}", " " * (2 + len(label))
    return textwrap.fill(
        text, WIDTH, initial_indent=indents[0], subsequent_indent=indents[1], break_on_hyphens=False
    )


def summary_lines(report: Report, dashes: str = "--") -> list[str]:
    """What is left to say after the failures. The last line names the level reached."""
    asked = [verdict for verdict in report.verdicts if verdict.selected]
    lines = [line for verdict in report.advice for line in _advice_lines(verdict)]
    if others := [v.rule.id for v in report.failures if not v.decides and not _blocks(v, report)]:
        lines.append(f"failed, but not about behaviour: {', '.join(others)}")
    for status in ("blocked", "skipped"):
        reasons = Counter(_reason(v, report) for v in asked if v.status == status)
        lines += [
            f"{counted(count, 'rule')} {status}: {reason}" for reason, count in reasons.items()
        ]
    if withheld := [verdict.rule.id for verdict in asked if verdict.rule.withheld]:
        lines.append(f"the grader's alone: {', '.join(withheld)}")
    lines += _unexercised_lines(asked) if report.whole_suite else []
    lines += [*report.notes, *report.reach.gaps]
    if report.whole_suite:
        lines += report.reach.text_lines(report.steps, dashes)
    lines += seed_line(report, dashes)
    for level in LEVELS:
        counts = Counter(verdict.status for verdict in asked if verdict.rule.level == level)
        if counts:
            tally = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
            lines.append(f"{level:<11}{tally}")
    lines += [behaviour_line(report)] if covers_a_level(report) else []
    lines += score_lines(report)
    return [escape_control_chars(line) for line in (*lines, _with_caveats(report))]


def _unexercised_lines(asked: list[Verdict]) -> list[str]:
    """The rules that never arose. One that knows how to bring itself about says so."""
    advice = {
        v.rule.id: dict(v.rule.hints).get(v.status) for v in asked if v.status == "unexercised"
    }
    lines = [f"{id} was not judged: {how}" for id, how in advice.items() if how]
    others = ", ".join(id for id, how in advice.items() if not how)
    return [f"never exercised: {others}", *lines] if others else lines


def seed_line(report: Report, dashes: str = "--") -> list[str]:
    """How to repeat a search that had a seed."""
    if report.seed is None:
        return []
    thorough = f"{dashes}thorough " if report.thorough else ""
    return [f"search seed: {report.seed} (repeat it with {thorough}{dashes}seed {report.seed})"]


def _with_caveats(report: Report) -> str:
    """The last line, with whatever weakens it."""
    caveats = report.reach.caveats if report.whole_suite and report.passed else []
    if report.reach.gaps:
        caveats = ["flightspec could not check all that it should, so this is no pass."]
    line = _conclusion(report)
    return " ".join([f"{line.removesuffix('.')}.", *caveats]) if caveats else line


def score_lines(report: Report) -> list[str]:
    """What a handout's check of every rule would earn from the grader, as far as it can tell."""
    judged = [verdict for verdict in report.verdicts if not verdict.rule.withheld]
    marked = [verdict for verdict in judged if verdict.rule.points]
    is_whole = report.whole_suite and all(v.selected and v.status != "skipped" for v in marked)
    if not (marked and is_whole):
        return []
    shares = earned_shares({verdict.rule: verdict.status for verdict in judged}, report.crashes)
    earned = sum(verdict.rule.points * shares[verdict.rule.id] for verdict in marked)
    most = sum(verdict.rule.points for verdict in marked)
    crashes = report.crashes
    lines = [f"{crashes}. {crash_cost(crashes)}"] if crashes.share_run < 1 else []
    lines.append(f"score: {round(earned, 2):g} of {round(most, 2):g}")
    if rest := round(report.spec.file("about.toml")["max_score"] - most, 2):
        lines[-1] += f", and {counted(rest, 'more point')} that only the grader can give"
    return lines


def _reason(verdict: Verdict, report: Report) -> str:
    if SINGLE_ENV in report.lacks and {SINGLE_ENV, "python"} & set(verdict.lacking):
        return "only a single environment can keep them"
    return verdict.reason


def failures_to_show(report: Report) -> list[Verdict]:
    """Those that decide the run, or that block a rule which does."""
    return [v for v in report.failures if v.decides or _blocks(v, report)]


def _blocks(failure: Verdict, report: Report) -> bool:
    return any(v.counts_against and failure.rule.id in v.blocked_by for v in report.verdicts)


def _advice_lines(verdict: Verdict) -> list[str]:
    message = verdict.evidence.message if verdict.evidence else verdict.rule.statement
    return [f"advice ({verdict.rule.id}): {message}", _wrap(verdict.hint)]


def covers_a_level(report: Report) -> bool:
    """Whether every rule of the lowest level was asked for, without which no level is proved."""
    lowest = [v for v in report.verdicts if v.rule.level == LEVELS[0]]
    return report.whole_suite and all(v.selected for v in lowest) and not report.spec.is_handout


def behaviour_line(report: Report) -> str:
    """`behaviour: exact, without observation; same seeds: yes`"""
    lacks, without = list(report.lacks), ""
    if SINGLE_ENV in lacks:
        lacks = [feature for feature in lacks if feature not in (SINGLE_ENV, "python")]
        without = ", as a vector environment"
    without += f", without {', '.join(lacks)}" if lacks else ""
    precision = "" if report.precision == "float64" else f" in {report.precision}"
    seeds = {True: "yes", False: "no", None: "unknown"}[report.same_seeds]
    return f"behaviour: {report.behaviour or 'none'}{precision}{without}; same seeds: {seeds}"


def partial_scope(report: Report) -> str:
    """What a run of some rules has shown."""
    asked = [verdict for verdict in report.verdicts if verdict.selected]
    asked = [verdict for verdict in asked if not verdict.rule.withheld]
    topics = ", ".join(dict.fromkeys(verdict.rule.topic for verdict in asked))
    passed = sum(verdict.status == "passed" for verdict in asked)
    checked = f"{passed} of {counted(len(asked), 'rule')} checked passed ({topics})"
    if report.spec.is_handout:
        return f"{checked}. The grader may check more than this handout can."
    return f"{checked}. Only some rules were asked for, which proves no level."


def _conclusion(report: Report) -> str:
    who = f"{report.impl} against {report.spec.name} {report.spec.version}"
    if not report.whole_suite:
        broken = counted(len(report.failures), "rule") if report.failures else "no rule"
        return f"{who}: this script breaks {broken}. One script proves no level."
    if report.loaded and not covers_a_level(report):
        return f"{who}: {partial_scope(report)}"
    if SINGLE_ENV in report.lacks:
        return f"{who}: behaviour {report.behaviour or 'none'}, as a vector environment"
    if report.only_behaviour_decides:
        reached = f"behaviour {report.behaviour or 'none'}"
        return f"{who}: {reached} (with Python's surface and the seeds: {report.level or 'none'})"
    lacks = f", without {', '.join(report.lacks)}" if report.level and report.lacks else ""
    return f"{who}: highest level reached: {report.level or 'none'}{lacks}"
