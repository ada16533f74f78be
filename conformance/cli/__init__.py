"""The `flightspec` command. Each command loads what it needs only when it runs."""

import io
import sys
from typing import Annotated

import typer

from flightspec.conformance.cli import (
    calibrate,
    check,
    compare,
    diff,
    grade,
    grade_agents,
    handout,
    history,
    record,
    replay,
    rules,
    train,
    verify,
)

app = typer.Typer(
    name="flightspec",
    help="Does this behave as the specification says? "
    "Exits 0 for a pass, 1 for a failed verdict, and 2 for a wrong call or unreadable input.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"flightspec {version('flightspec')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


for _command in (
    *(check.check, diff.diff, rules.rules, record.record, verify.verify, compare.compare),
    *(replay.replay, calibrate.calibrate, train.train, handout.handout),
):
    app.command()(_command)
grade.app.command()(grade_agents.agents)
app.add_typer(grade.app, name="grade")
app.add_typer(history.app, name="history")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except Exception as error:
        from flightspec.conformance.output.terminal import say
        from flightspec.conformance.plugins.registry import blame_plugin
        from flightspec.spec import InputError

        if (problem := error if isinstance(error, InputError) else blame_plugin(error)) is None:
            raise
        say(f"error: {problem}", "red", stderr=True)
        sys.exit(2)
