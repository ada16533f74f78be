"""What a check says after its failures: a short summary, and its conclusion."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import get_args

from flightspec.conformance.checks.text import failures_to_show, has_levels, wrap
from flightspec.conformance.core.points import crash_cost, earned_shares, essential_cost
from flightspec.conformance.core.verdicts import Report, Status, Verdict
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.output.terminal import escape_control_chars
from flightspec.spec import LEVELS
from flightspec.spec.loader import SINGLE_ENV
from flightspec.spec.support.words import counted, listed

MOST_NAMED = 8
OF_ITS_KIND = {"python", SINGLE_ENV}
"""What a candidate lacks by being a program or a batch, and not by leaving something out."""


def summary_lines(report: Report, dashes: str = "--") -> list[str]:
    """The summary and, on the last line, the conclusion. `dashes` begin the name of an option."""
    lines = [line for verdict in report.advice for line in _advice_lines(verdict)]
    lines += [*report.notes, *report.reach.gaps]
    if report.whole_suite and report.loaded:
        lines += report.reach.text_lines(report.steps, dashes)
        lines += [*seed_line(report, dashes), *_unjudged_lines(report), *_tally_lines(report)]
        lines += score_lines(report)
    lines += [""] if lines and lines[-1] else []
    return [*map(escape_control_chars, lines), str(conclusion_of(report, dashes))]


def _advice_lines(verdict: Verdict) -> list[str]:
    message = verdict.evidence.message if verdict.evidence else verdict.rule.statement
    return [f"advice ({verdict.rule.id}): {message}", wrap(verdict.hint), ""]


def seed_line(report: Report, dashes: str = "--") -> list[str]:
    """How to repeat a search that had a seed."""
    if report.seed is None:
        return []
    thorough = f"{dashes}thorough " if report.thorough else ""
    return [f"search seed: {report.seed} (repeat it with {thorough}{dashes}seed {report.seed})"]


def deciding(report: Report) -> list[Verdict]:
    """The verdicts that the caller asked for, and that bear on the conclusion."""
    return [v for v in report.verdicts if v.selected and v.decides and not v.rule.withheld]


def _unjudged_lines(report: Report) -> Iterator[str]:
    """The rules that neither passed nor failed the run, by cause."""
    asked, shown = deciding(report), {verdict.rule.id for verdict in failures_to_show(report)}
    if excused := [v.rule.name for v in report.failures if v.rule.id not in shown]:
        yield f"not kept, and not required of a port: {listed(excused, MOST_NAMED)}"
    if withheld := [v.rule.id for v in report.verdicts if v.selected and v.rule.withheld]:
        yield f"the grader's alone: {', '.join(withheld)}"
    ways = {v.rule.id: dict(v.rule.hints).get(v.status) for v in asked if v.status == "unexercised"}
    if never := [id for id, how in ways.items() if not how]:
        yield f"never exercised: {', '.join(never)}"
    yield from (f"{id} was not judged: {how}" for id, how in ways.items() if how)
    # What it lacks is beside the point until it passes, and then the conclusion says it.
    unjudged = [v for v in asked if v.status in ("blocked", "skipped") and not v.lacking]
    for (status, reason), count in Counter((v.status, v.reason) for v in unjudged).items():
        yield f"{counted(count, 'rule')} {status}: {reason}"
    if report.passed and (count := sum(bool(OF_ITS_KIND & {*v.lacking}) for v in asked)):
        kind = "a single environment" if SINGLE_ENV in report.lacks else "a Python class"
        yield f"{counted(count, 'rule')} skipped, as only for {kind}"


def _tally_lines(report: Report) -> Iterator[str]:
    """How many rules have each status, level by level where levels count."""
    groups: dict[str, Counter[Status]] = defaultdict(Counter)
    by_level = proves_a_level(report)
    for verdict in sorted(deciding(report), key=lambda v: LEVELS.index(v.rule.level)):
        groups[f"{verdict.rule.level} rules" if by_level else "rules"][verdict.status] += 1
    for name, counts in groups.items():
        tally = ", ".join(f"{counts[each]} {each}" for each in get_args(Status) if counts[each])
        yield f"{f'{name}:':{max(map(len, groups)) + 1}} {tally}"


def score_lines(report: Report) -> list[str]:
    """What a handout's check of every rule would earn from the grader, as far as it can tell."""
    judged = [verdict for verdict in report.verdicts if not verdict.rule.withheld]
    marked = [verdict for verdict in judged if verdict.rule.points]
    is_whole = report.whole_suite and all(v.selected and v.status != "skipped" for v in marked)
    if not (marked and is_whole):
        return []
    statuses = {verdict.rule: verdict.status for verdict in judged}
    shares = earned_shares(statuses, report.crashes)
    earned = sum(verdict.rule.points * shares[verdict.rule.id] for verdict in marked)
    most = sum(verdict.rule.points for verdict in marked)
    crashes = report.crashes
    lines = [f"{crashes}. {crash_cost(crashes)}"] if crashes.share_run < 1 else []
    lines += filter(None, [essential_cost(statuses)])
    lines.append(f"score: {round(earned, 2):g} of {round(most, 2):g}")
    if rest := round(report.spec.file("about.toml")["max_score"] - most, 2):
        lines[-1] += f", and {counted(rest, 'more point')} that only the grader can give"
    return lines


def proves_a_level(report: Report) -> bool:
    """Whether the spec has levels, and every rule of the lowest was asked for."""
    lowest = [v for v in report.verdicts if v.rule.level == LEVELS[0]]
    whole = report.whole_suite and all(verdict.selected for verdict in lowest)
    return whole and has_levels(report.spec.name) and not report.spec.is_handout


def level_reached(report: Report) -> str | None:
    """The one level that a user is told: that of the rules which decide the run."""
    if not proves_a_level(report):
        return None
    return report.behaviour if _is_port(report) else report.level


def _is_port(report: Report) -> bool:
    return report.only_behaviour_decides or not OF_ITS_KIND.isdisjoint(report.lacks)


def conclusion_of(report: Report, dashes: str = "--") -> Conclusion:
    """Whether the candidate passed, what that is worth, and what to do next."""
    who = f"{report.impl}, as a vector environment," if SINGLE_ENV in report.lacks else report.impl
    if not report.loaded:
        finding = f"{report.impl} could not be loaded."
        return Conclusion(False, finding, next_step="Check its name and its imports.")
    if any(verdict.counts_against for verdict in report.verdicts):
        return _failure(report, who, dashes)
    if not report.passed:
        finding = f"flightspec could not check all that it should of {report.impl}."
        return Conclusion(False, finding, next_step="Mend what stopped it, and check again.")
    if not report.whole_suite:
        again = "Now run the whole check again."
        finding = f"{who} breaks no rule of the {report.spec.name} spec in this script."
        return Conclusion(True, finding, ["Only one script was played."], again)
    return _pass(report, who, dashes)


def _failure(report: Report, who: str, dashes: str) -> Conclusion:
    spec = f"the {report.spec.name} spec"
    broken = [verdict for verdict in failures_to_show(report) if not verdict.known]
    if not broken:
        first = next(verdict for verdict in report.verdicts if verdict.counts_against)
        return Conclusion(False, f"{who} could not be held to all of {spec}: {first.reason}.")
    finding = f"{who} breaks {counted(len(broken), 'rule')} of {spec}"
    if not report.whole_suite:
        finding += " in this script"
    elif level := level_reached(report):
        finding += f", and reaches only level {level}"
    fix = f"Fix {broken[0].rule.id}{' first' if broken[1:] else ''}, and check again."
    if proves_a_level(report) and report.behaviour == LEVELS[-1] and not _is_port(report):
        fix += f" If it is a port, add {dashes}behaviour."
    return Conclusion(False, f"{finding}.", next_step=fix)


def _pass(report: Report, who: str, dashes: str) -> Conclusion:
    kind = "behaviour rule" if _is_port(report) and has_levels(report.spec.name) else "rule"
    known = _known(report)
    finding = f"{who} breaks no {'new ' if known else ''}{kind} of the {report.spec.name} spec"
    if level := level_reached(report):
        finding += f", and reaches level {level}"
    if _is_partial(report):
        next_step = "Check them all before you rely on it."
    elif known:
        next_step = f"Fix {known[0].rule.id} next."
    elif proves_a_level(report) and (higher := _levels_not_asked_for(report)):
        next_step = f"Next, try {dashes}level {higher[0]}."
    elif report.spec.is_handout:
        next_step = "The grader may check more, so test your own cases too."
    elif report.advice:
        next_step = "Nothing must be fixed, but read the advice."
    elif report.thorough:
        next_step = "There is nothing to fix."
    else:
        next_step = f"To search for longer, add {dashes}thorough."
    return Conclusion(True, f"{finding}.", caveats_of(report), next_step)


def _known(report: Report) -> list[Verdict]:
    return [verdict for verdict in report.failures if verdict.known and verdict.decides]


def _levels_not_asked_for(report: Report) -> list[str]:
    asked = {verdict.rule.level for verdict in report.verdicts if verdict.selected}
    left_out = {verdict.rule.level for verdict in report.verdicts} - asked
    return sorted(left_out, key=LEVELS.index)


def _is_partial(report: Report) -> bool:
    """Whether the caller left out rules, otherwise than by naming a lower level."""
    left_out = {v.rule.level for v in report.verdicts if not (v.selected or v.rule.unmarked)}
    return bool(
        left_out.difference(_levels_not_asked_for(report) if proves_a_level(report) else ())
    )


def caveats_of(report: Report) -> list[str]:
    """What weakens a pass, in the candidate or in how it was played."""
    caveats = list(report.reach.caveats)
    if all(verdict.status != "passed" for verdict in deciding(report)):
        caveats.append("No rule was seen to hold.")
    if known := _known(report):
        caveats.append(f"It has {counted(len(known), 'known failure')}.")
    skipped = [v.lacking for v in deciding(report) if v.lacking and not OF_ITS_KIND & {*v.lacking}]
    if features := ", ".join(sorted({feature for lacking in skipped for feature in lacking})):
        caveats.append(
            f"It lacks {features}, which leaves {counted(len(skipped), 'rule')} unjudged."
        )
    if report.precision != "float64":
        caveats.append(f"It was held to the tolerances of {report.precision}.")
    if has_levels(report.spec.name) and report.same_seeds is False and _is_port(report):
        caveats.append("Its seeds do not give the original's episodes.")
    if _is_partial(report):
        caveats.append("Only some rules were asked for.")
    return caveats
