"""`flightspec score`"""

from pathlib import Path
from typing import Annotated

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import argument, option

UNSURVEYED = "The grader will also test how likely each outcome is, which this check cannot."


def score(
    impl: Annotated[
        str | None, argument("IMPL", "Your file and class. By default, the starter's.")
    ] = None,
    assignment: Annotated[Path, option("FILE", "The handout's episodes and points.")] = Path(
        "assignment.json.gz"
    ),
    timeout: options.Timeout = None,
) -> None:
    """Score your work against the public episodes of an instructor's own solution."""
    from flightspec.conformance.checks.text import failure_body, failure_heading
    from flightspec.conformance.core.candidates.candidate import CALL_SECONDS, Candidate
    from flightspec.conformance.core.points import crash_cost, earned_shares
    from flightspec.conformance.output.conclusion import Conclusion, conclude
    from flightspec.conformance.output.terminal import say
    from flightspec.conformance.solutions.judge import BY_DISTRIBUTION, judge
    from flightspec.conformance.solutions.key import PublicAssignment
    from flightspec.spec.support.words import counted

    public = PublicAssignment.read(assignment)
    candidate = Candidate(impl or public.impl, timeout=CALL_SECONDS if timeout is None else timeout)
    report = judge(candidate, public.keys)
    verdicts, worth = report.verdicts, public.worth
    causes = {id for v in verdicts if v.rule.id in worth for id in (v.rule.id, *v.blocked_by)}
    failures = [verdict for verdict in report.failures if verdict.rule.id in causes]
    for verdict in failures:
        say(failure_heading(verdict), "bold red")
        say(failure_body(verdict, None) + "\n")

    credit = {verdict.rule.id: verdict.credit for verdict in verdicts}
    shares = earned_shares({v.rule: v.status for v in verdicts}, report.crashes, credit)
    rules = [verdict.rule for verdict in verdicts if verdict.rule.id in worth]
    for topic in dict.fromkeys(rule.topic for rule in rules):
        ids = [rule.id for rule in rules if rule.topic == topic]
        earned, most = sum(worth[id] * shares[id] for id in ids), sum(map(worth.__getitem__, ids))
        say(f"{topic:13}{round(earned, 2):g} of {round(most, 2):g}")
    earned, most = sum(worth[rule.id] * shares[rule.id] for rule in rules), sum(worth.values())
    finding = f"{candidate.name} scores {round(earned, 2):g} of {round(most, 2):g}"
    if rest := round(public.max_score - most, 2):
        finding += f", and the grader alone can give {counted(rest, 'more point')}"
    caveats = [*report.notes, *([UNSURVEYED] if BY_DISTRIBUTION in report.notes else [])]
    if report.crashes:
        caveats.append(f"{report.crashes}. {crash_cost(report.crashes)}")
    passed = round(most - earned, 2) == 0
    next_step = f"Fix {failures[0].rule.id}, and score it again." if failures else ""
    conclude(Conclusion(passed, f"{finding}.", caveats, next_step))
    raise typer.Exit(0 if passed else 1 if report.loaded else 2)
