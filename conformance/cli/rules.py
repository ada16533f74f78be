"""`flightspec rules`"""

from typing import Annotated

import typer


def rules(
    rule: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="A rule to explain, a topic, or a pattern: 'mask.*'."),
    ] = None,
    spec: Annotated[
        str | None, typer.Option(metavar="NAME", help="flight4d or routing. Both by default.")
    ] = None,
) -> None:
    """List the rules, or explain one."""
    from flightspec.conformance.reports.rules import explain_rule, list_rules
    from flightspec.conformance.reports.text import say
    from flightspec.spec import NAMES, load
    from flightspec.spec.rules import find_rules

    specs = [load(name) for name in ([spec] if spec else NAMES)]
    if rule is None:
        say("\n\n".join(map(list_rules, specs)))
    else:
        found = find_rules({id: r for each in specs for id, r in each.rules.items()}, rule)
        say("\n\n".join(map(explain_rule, found)))
