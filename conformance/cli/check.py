"""`flightspec check`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import FromPlugins, argument, option, switch


def check(
    *,
    impl: Annotated[
        str | None,
        argument(
            "IMPL",
            "pkg.Class, pkg:Class, path/file.py:Class, a factory, or module:GymId-v0. "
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
    """Judge an implementation against the spec, rule by rule."""
    from flightspec.conformance.checks import plan, run
    from flightspec.conformance.checks.text import (
        failure_body,
        failure_heading,
        failures_to_show,
        save_reruns,
        summary_lines,
    )
    from flightspec.conformance.core.candidates.arguments import read_arguments
    from flightspec.conformance.core.script import level_of_script
    from flightspec.conformance.core.selection import read_known_failures
    from flightspec.conformance.output.terminal import progress_bar, say
    from flightspec.spec.support.destinations import Kind, protect
    from flightspec.spec.support.files import write_file, write_json

    inputs = [script, known_failures, *plugin_options.values()]
    protect((json, Kind.CHECK_REPORT), (html, Kind.CHECK_PAGE), inputs=inputs, force=force)
    plugin, calls = plan.plugin_and_script(spec, script, plugin_options)
    candidate = plan.candidate_for(plugin, options.one_impl(impl, also_impl), cmd, timeout)
    candidate = replace(candidate, path=tuple(path or ()), arguments=read_arguments(set_))
    with progress_bar("Checking") as progress:
        report = run.check(
            candidate,
            plugin.name if spec or script else None,
            level=level or (script and level_of_script(script)) or "exact",
            topics=topic or (),
            rules=rule or (),
            known_failures=read_known_failures(known_failures) if known_failures else (),
            script=calls,
            thorough=thorough,
            seed=seed,
            budget=budget,
            policy=policy,
            progress=progress,
            behaviour=behaviour,
            precision=precision,
            exitfirst=exitfirst,
            **plugin_options,
        )

    reruns = {} if script else save_reruns(report, candidate)
    if json:
        write_json(json, report.to_json())
    if html:
        from flightspec.conformance.checks.page import check_page

        write_file(html, check_page(report, reruns))
    for verdict in failures_to_show(report):
        say(failure_heading(verdict), "yellow" if verdict.known else "bold red")
        say(failure_body(verdict, reruns.get(verdict.rule.id)) + "\n")
    *lines, conclusion = summary_lines(report)
    say("\n".join(lines))
    say(conclusion, "bold green" if report.passed else "bold red")
    raise typer.Exit(0 if report.passed else 1 if report.loaded else 2)
