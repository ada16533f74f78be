"""`flightspec check`"""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import FromPlugins, argument, option, switch

if TYPE_CHECKING:
    from flightspec.conformance.checks import Report
    from flightspec.conformance.checks.many import Row
    from flightspec.spec import Spec

ROW_STYLES = {"passed": "", "failed": "red", "not checked": "yellow"}


def check(
    *,
    impl: Annotated[
        list[str] | None,
        argument(
            "IMPL",
            "pkg.Class, pkg:Class, path/file.py:Class, a factory, or module:GymId-v0. "
            "Several, or a pattern of ids such as 'mypkg:Maze-*', give a row each. "
            "Without it, the reference.",
        ),
    ] = None,
    spec: options.Spec = None,
    also_impl: options.AlsoImpl = None,
    cmd: options.Command = None,
    set_: options.Arguments = None,
    level: Annotated[
        str | None, option("NAME", "The bar: interface, documented or exact (the default).")
    ] = None,
    topic: Annotated[list[str] | None, option("NAME", "Only this topic. May be repeated.")] = None,
    rule: Annotated[list[str] | None, option("ID", "Only this rule. May be repeated.")] = None,
    invariants: Annotated[
        list[Path] | None, option("FILE", "Functions that must hold after every step.")
    ] = None,
    exclude: Annotated[
        list[str] | None, option("NAME", "Leave out this environment, or pattern. May be repeated.")
    ] = None,
    jobs: Annotated[
        int | None, option("N", "Environments at a time. One a core by default.", min=1)
    ] = None,
    script: options.Script = None,
    plugin_options: Annotated[dict[str, str], FromPlugins("check")],
    known_failures: Annotated[
        Path | None, option("FILE", "Ids of rules that may fail, one a line.")
    ] = None,
    thorough: Annotated[bool, switch("--thorough", "Search for longer.")] = False,
    seed: Annotated[int | None, option("N", "Repeat a search.")] = None,
    budget: options.Budget = None,
    policy: options.Guide = None,
    behaviour: Annotated[
        bool, switch("--behaviour", "Let only behaviour decide, as for a port.")
    ] = False,
    precision: options.Precision = "float64",
    exitfirst: Annotated[bool, switch("--exitfirst", "Stop at the first failure.", "-x")] = False,
    timeout: options.Timeout = None,
    json: options.Json = None,
    html: options.Html = None,
    path: options.ImportPath = None,
    force: options.Force = False,
) -> None:
    """Judge implementations against the spec, rule by rule."""
    from flightspec.conformance.checks import many, plan, run
    from flightspec.conformance.core.candidates.arguments import read_arguments
    from flightspec.conformance.core.script import level_of_script
    from flightspec.conformance.core.selection import read_known_failures
    from flightspec.conformance.output.terminal import progress_bar
    from flightspec.conformance.plugins.registry import source_of
    from flightspec.spec import InputError
    from flightspec.spec.support.destinations import Kind, protect

    inputs = [script, known_failures, *(invariants or ()), *plugin_options.values()]
    protect((json, Kind.CHECK_REPORT), (html, Kind.CHECK_PAGE), inputs=inputs, force=force)
    names = [*(impl or ()), *([] if also_impl is None else [also_impl])]
    spec = many.spec_for(names, spec)
    plugin, calls = plan.plugin_and_script(spec, script, plugin_options)
    candidate = plan.candidate_for(plugin, names[0] if names else None, cmd, timeout)
    candidate = replace(candidate, path=tuple(path or ()), arguments=read_arguments(set_))
    given: dict[str, Any] = {
        "level": level or (script and level_of_script(script)) or "exact",
        "topics": topic or (),
        "rules": rule or (),
        "invariants": plan.invariants_for(candidate, invariants or ()),
        "known_failures": read_known_failures(known_failures) if known_failures else (),
        "script": calls,
        "thorough": thorough,
        "seed": seed,
        "budget": budget,
        "policy": policy,
        "behaviour": behaviour,
        "precision": precision,
        "exitfirst": exitfirst,
        **plugin_options,
    }
    spec = source_of(plugin.name) if spec or script else None
    if not (many.is_many(names) or (exclude and names)):
        with progress_bar("Checking") as progress:
            report = run.check(candidate, spec, progress=progress, **given)
        raise typer.Exit(_tell_one(report, json, html))
    if script:
        raise InputError("A script is one environment's, so name only that one.")
    # A wrong call is refused once, and every environment is searched from the same seed.
    given["seed"] = plan.plan_check(
        candidate, spec, plan.CheckOptions.of_keywords(given)
    ).options.seed
    candidates = many.find_environments(names, candidate, exclude or ())
    given["side_by_side"] = jobs is None and len(candidates) == 1
    checks = {each.name: partial(run.check, each, spec, **given) for each in candidates}
    with closing(many.check_each(checks, jobs)) as rows:
        raise typer.Exit(_tell_many(rows, list(checks), plugin.spec, exitfirst, json, html))


def _tell_one(report: "Report", json: Path | None, html: Path | None) -> int:
    """Save and print the report of one implementation, and return the exit code."""
    from flightspec.conformance.checks import summary, text
    from flightspec.conformance.output.conclusion import STYLES
    from flightspec.conformance.output.terminal import say
    from flightspec.spec.support.files import write_file, write_json

    report = text.save_reproducers(report)
    reruns = text.save_reruns(report) if report.whole_suite else {}
    if json:
        write_json(json, report.to_json())
    if html:
        from flightspec.conformance.checks.page import check_page

        write_file(html, check_page(report, reruns))
    for verdict in text.failures_to_show(report):
        say(text.failure_heading(verdict), "yellow" if verdict.known else "bold red")
        say(text.failure_body(verdict, reruns.get(verdict.rule.id)) + "\n")
    *lines, conclusion = summary.summary_lines(report)
    for line in lines:
        say(line)
    say(conclusion, STYLES[report.passed])
    return 0 if report.passed else 1 if report.loaded else 2


def _tell_many(
    rows: Iterable["Row"],
    names: list[str],
    spec: "Spec",
    exitfirst: bool,
    json: Path | None,
    html: Path | None,
) -> int:
    """Print each row as it comes, and then the failures. Returns the exit code."""
    from flightspec.conformance.checks import many
    from flightspec.conformance.checks.page import row_data, write_rows
    from flightspec.conformance.output.conclusion import conclude
    from flightspec.conformance.output.terminal import say
    from flightspec.spec.support.words import counted

    say(f"Checking {counted(len(names), 'environment')} against {spec.name}.")
    done: list[Row] = []
    for row in rows:
        done.append(row.saved())
        count = f"{len(done)}/{len(names)}".rjust(2 * len(str(len(names))) + 1)
        say(f"{count}  {row.line(max(map(len, names)))}", ROW_STYLES[row.status])
        if exitfirst and row.status != "passed":
            break
    unchecked = "The run stopped at its first failure."
    done += [many.Row(name, error=unchecked) for name in names[len(done) :]]
    data = [row_data(row, bool(html)) for row in done]
    write_rows(data, spec, json, html)
    for paragraph in (*many.failure_paragraphs(done), *many.note_lines(data)):
        say(f"\n{paragraph}")
    return conclude(many.conclusion_of_rows(data, spec))
