"""`flightspec compare`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import argument, option, switch


def compare(
    *,
    policies: Annotated[
        list[str] | None,
        argument(
            "POLICY...",
            f"Each is {options.POLICY_HELP}. Without any, the usual built-in ones.",
        ),
    ] = None,
    worlds: options.Worlds,
    spec: options.Spec = None,
    settings: options.Settings,
    impl: options.Impl = None,
    cmd: options.Command = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = "auto",
    save: Annotated[Path | None, option("FILE", "Pin this run.")] = None,
    against: Annotated[
        Path | None, option("FILE", "Fail if a world differs from a pinned run.")
    ] = None,
    no_worse: Annotated[
        bool, switch("--no-worse", "With --against, fail only on a significant loss.")
    ] = False,
    json: options.Json = None,
    html: options.Html = None,
    force: options.Force = False,
) -> None:
    """Run policies over the same worlds, and give their paired differences."""
    from flightspec.conformance import comparison
    from flightspec.conformance.comparison.text import (
        comparison_lines,
        conclusion_of,
        regression_lines,
    )
    from flightspec.conformance.core.candidates.candidate import as_candidate
    from flightspec.conformance.output.conclusion import conclude
    from flightspec.conformance.output.terminal import progress_bar, say
    from flightspec.conformance.plugins.registry import load_plugin
    from flightspec.spec import InputError
    from flightspec.spec.support.destinations import Kind, protect
    from flightspec.spec.support.files import write_file, write_json

    if no_worse and against is None:
        raise InputError("--no-worse needs --against FILE, the run to be no worse than.")
    outputs = (save, Kind.PIN), (json, Kind.COMPARE_REPORT), (html, Kind.COMPARE_PAGE)
    inputs = [against, worlds.seeds, *settings.files.values(), *(policies or ())]
    protect(*outputs, inputs=inputs, force=force)
    if spec:
        load_plugin(spec)  # the pin may be of this plug-in
    pin = comparison.load_pin(against) if against else None
    plugin, config = settings.read(spec or (pin.spec if pin else None), policies=policies or ())
    asked: dict[str, Any] = {"spec": spec, "config": config, "policies": policies or ()}
    if worlds.given:
        asked["seeds"] = worlds.read(plugin)
    with progress_bar("Playing") as progress:
        result = comparison.compare(
            **(pin.arguments(**asked) if pin else asked),
            impl=as_candidate(impl, cmd, timeout),
            timeout=timeout,
            sandbox=sandbox,
            progress=progress,
        )
    regressions = pin.check(result) if pin else []
    say("\n".join(comparison_lines(result)))
    for regression in regressions:
        if regression.moved:
            say("\n".join(["", *regression_lines(regression, len(result.seeds))]))
    if json:
        checked = {"against": [regression.to_json() for regression in regressions]} if pin else {}
        write_json(json, result.to_json() | checked)
    if html:
        from flightspec.conformance.comparison.page import compare_page

        write_file(html, compare_page(result, regressions, no_worse))
    if save:
        comparison.save_pin(result, save, force=force)
        say(f"\nPinned this run in {save}.")
    raise typer.Exit(conclude(conclusion_of(result, regressions, no_worse)))
