"""Gather the commands that are installed, ours and the plug-ins', and list them in `--help`."""

import dataclasses
import importlib
import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import partial, wraps
from importlib.util import find_spec
from itertools import pairwise
from types import ModuleType
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperGroup

from flightspec.conformance.cli.options import FromPlugins, Group
from flightspec.conformance.discovery import (
    Option,
    find_options,
    options_for,
    plugin_modules,
    read_beside,
)

OURS = {
    "For the author of an environment": ("check", "diff", "rules"),
    "For a researcher": ("record", "verify", "compare", "replay"),
    "For an instructor": ("handout", "grade"),
    "For a student": ("score",),
}
"""By heading. Each is in the module of its name, which a handout's wheel may lack."""
Function = Callable[..., Any]


class Commands(TyperGroup):
    """`flightspec` itself, which finds its commands when it is called."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [word for arg in args for word in arg.split("=", 1)]
        self.sections = find_commands([spec for flag, spec in pairwise(words) if flag == "--spec"])
        self.commands = {c.name: c for section in self.sections.values() for c in section}
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for heading, commands in self.sections.items():
            with formatter.section(heading):
                formatter.write_dl([(f"{c.name:9}", c.get_short_help_str(200)) for c in commands])


def find_commands(specs: Sequence[str] = ()) -> dict[str, list[Any]]:
    """The commands by heading. `specs` may name plug-ins that are not installed."""
    options = {module: find_options([module], _warn) for module in plugin_modules(specs)}
    found = list(_our_commands([option for own in options.values() for option in own]))
    for module, own in options.items():
        found += read_beside(module, "commands", partial(_plugin_commands, own), _warn)
    sections: dict[str, list[Any]] = {}
    for heading, command in found:
        if any(command.name == other.name for section in sections.values() for other in section):
            _warn(f"A plug-in's command {command.name} is left out, since that name is taken.")
        else:
            sections.setdefault(heading, []).append(command)
    return sections


def _our_commands(options: list[Option]) -> Iterator[tuple[str, Any]]:
    for heading, names in OURS.items():
        for name in names:
            if find_spec(module := f"{__package__}.{name}"):
                yield heading, _build(getattr(importlib.import_module(module), name), options)


def _plugin_commands(options: list[Option], module: ModuleType) -> list[tuple[str, Any]]:
    return [(module.HEADING, _build(command, options)) for command in module.COMMANDS]


def _build(command: Function | Group, options: list[Option]) -> Any:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    if not isinstance(command, Group):
        app.command()(_flatten(command, options))
        return typer.main.get_command(app)
    app.callback(help=command.help, no_args_is_help=True)(lambda: None)
    for function in command.commands:
        app.command()(_flatten(function, options))
    group = typer.main.get_command(app)
    group.name = command.name
    return group


def _flatten(function: Function, options: list[Option]) -> Function:
    """The function with one parameter for each option, which is what Typer reads.

    A parameter that is a dataclass stands for its fields, and one that is marked `FromPlugins`
    for the plug-ins' options.
    """
    own = list(_leaves(function))
    taken = {"help", "class", *(parameter.name.rstrip("_") for parameter in own)}
    parameters, brought = [], []
    for parameter in own:
        if (mark := _mark_of(parameter)) is None:
            parameters.append(parameter)
            continue
        for option in options_for(mark.use, options).values():
            if option.name in taken:
                _warn(
                    f"A plug-in's --{option.flag} is left out of {function.__name__}: it is taken."
                )
            else:
                parameters.append(_parameter_for(option, mark))
                brought.append(option.name)

    @wraps(function)
    def flat(**values: Any) -> Any:
        return _call(function, values, {name: values[name] for name in brought if values[name]})

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def _parameters(function: Function) -> list[inspect.Parameter]:
    return list(inspect.signature(function, eval_str=True).parameters.values())


def _leaves(function: Function) -> Iterator[inspect.Parameter]:
    for parameter in _parameters(function):
        if _is_group(parameter):
            yield from _leaves(parameter.annotation)
        else:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)


def _call(function: Function, values: dict[str, Any], from_plugins: dict[str, Any]) -> Any:
    arguments = {}
    for parameter in _parameters(function):
        if _is_group(parameter):
            arguments[parameter.name] = _call(parameter.annotation, values, from_plugins)
        elif _mark_of(parameter):
            arguments[parameter.name] = from_plugins
        else:
            arguments[parameter.name] = values[parameter.name]
    return function(**arguments)


def _is_group(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)


def _mark_of(parameter: inspect.Parameter) -> FromPlugins | None:
    return next((m for m in get_args(parameter.annotation) if isinstance(m, FromPlugins)), None)


def _parameter_for(option: Option, mark: FromPlugins) -> inspect.Parameter:
    kind: Any = str | None
    text = getattr(option, mark.use)
    if mark.use == "records":
        kind, text = list[str] | None, f"{text} May be repeated."
    declared = Annotated[kind, typer.Option(f"--{option.flag}", metavar=option.metavar, help=text)]
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, keyword, default=None, annotation=declared)


def _warn(problem: str) -> None:
    typer.echo(f"warning: {problem}", err=True)
