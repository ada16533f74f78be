"""`flightspec verify`"""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import argument, option, switch

_VERIFIED_SHOWN = 20
_STYLES = {"verified": "", "rejected": "red", "unreadable": "yellow"}


def verify(
    *,
    paths: Annotated[list[Path], argument("PATH...", "Files of records, or folders of them.")],
    expect: Annotated[
        Path | None, option("FILE", "The configuration and seeds that records must have.")
    ] = None,
    trusted: options.Trusted,
    spec: options.RecordsSpec = None,
    impl: options.Impl = None,
    cmd: options.Command = None,
    timeout: options.Timeout = None,
    precision: options.Precision = "float64",
    no_budget: Annotated[
        bool, switch("--no-budget", "Replay a record however much work it takes.")
    ] = False,
    all_: Annotated[
        bool, switch("--all", f"List every verified record, not only {_VERIFIED_SHOWN}.")
    ] = False,
    json: options.Json = None,
    html: options.Html = None,
    force: options.Force = False,
) -> None:
    """Replay records, and say of each whether it is verified, rejected or unreadable."""
    from flightspec.conformance.core.candidates.candidate import as_candidate
    from flightspec.conformance.output.conclusion import conclude
    from flightspec.conformance.output.terminal import say
    from flightspec.conformance.plugins import load_plugin
    from flightspec.conformance.records.text import (
        conclusion_of,
        summary_lines,
        verdict_line,
        with_json_report,
    )
    from flightspec.conformance.records.verifier import Verifier
    from flightspec.spec.support.destinations import Kind, protect

    if spec:
        load_plugin(spec)
    inputs = [*paths, expect, *chain(*trusted.values())]
    protect((json, Kind.VERIFY_REPORT), (html, Kind.VERIFY_PAGE), inputs=inputs, force=force)
    candidate = as_candidate(impl, cmd, timeout)
    verifier = Verifier(paths, candidate, expect, trusted, precision, not no_budget)
    summary = verifier.summary
    verdicts = with_json_report(verifier, json) if json else verifier
    if html:
        from flightspec.conformance.records.page import with_html_report

        verdicts = with_html_report(verdicts, verifier, html)
    for verdict in verdicts:
        if verdict.status != "verified" or all_ or summary.verified <= _VERIFIED_SHOWN:
            say(verdict_line(verdict), _STYLES[verdict.status])
        elif summary.verified == _VERIFIED_SHOWN + 1:
            say("... further verified records are listed only with --all", "dim")
    if lines := summary_lines(summary):
        say("\n".join(["", *lines]))
    conclude(conclusion_of(verifier))
    raise typer.Exit(summary.exit_code)
