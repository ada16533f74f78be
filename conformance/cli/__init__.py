"""The `flightspec` command. Each command loads what it needs only when it runs."""

import importlib
import importlib.util
import sys

import typer

app = typer.Typer(
    name="flightspec",
    help="Does this behave as the specification says? "
    "Exits 0 for a pass, 1 for a failed verdict, and 2 for a wrong call or unreadable input.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for _name in ("check", "rules", "record", "verify", "compare", "replay", "calibrate", "train"):
    if importlib.util.find_spec(f"{__name__}.{_name}"):
        app.command(_name)(getattr(importlib.import_module(f"{__name__}.{_name}"), _name))
for _name in ("grade", "history"):
    if importlib.util.find_spec(f"{__name__}.{_name}"):
        app.add_typer(importlib.import_module(f"{__name__}.{_name}").app, name=_name)


def main() -> None:
    try:
        app()
    except ValueError as error:
        from flightspec.conformance.reports.text import say
        from flightspec.spec import InputError

        if not isinstance(error, InputError):
            raise
        say(f"error: {error}", "red", stderr=True)
        sys.exit(2)
