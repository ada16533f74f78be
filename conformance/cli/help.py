"""`flightspec --help`, with the commands grouped by who uses them."""

from typing import Any

from typer.core import TyperGroup

GROUPS = {
    "For the author of an environment": ("check", "diff", "rules"),
    "For a researcher": ("record", "verify", "compare", "replay", "calibrate"),
    "For an instructor": ("handout", "grade"),
    "For routing on real flights": ("history", "train"),
}


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:9}", self.commands[name].get_short_help_str(200)) for name in names]
                )
