"""Options that say what agents compete on, for `grade agents` and `grade gradescope agents`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from flightspec.conformance.cli.settings import read_settings

Spec = Annotated[
    str | None,
    typer.Option("--spec", metavar="NAME", help="What agents compete on: flight4d or routing."),
]
Points = Annotated[
    Path | None,
    typer.Option("--points", metavar="FILE", help="Turns agents' ranks or figures into points."),
]


def agent_terms(spec: str | None, pairs: list[str] | None, network: str | None) -> dict[str, Any]:
    """Arguments of `Agents`, as plain JSON. The network travels as a file, and is left out."""
    config = read_settings(pairs, network)
    config.pop("network", None)
    return {name: given for name, given in {"spec": spec, "config": config}.items() if given}
