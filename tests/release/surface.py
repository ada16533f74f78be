"""The public API, one line a promise. Run this file to print it."""

import importlib
import inspect

import typer

from flightspec.conformance.cli import app
from flightspec.conformance.plugin import OPTIONS
from flightspec.spec import NAMES, load

PACKAGES = (
    *("spec", "reference", "reference.flight4d", "reference.routing"),
    *(f"conformance.{job}" for job in ("checks", "records", "comparison", "grading")),
)


def python_names():
    for package in PACKAGES:
        module = importlib.import_module(f"flightspec.{package}")
        for name in module.__all__:
            value = getattr(module, name)
            takes_arguments = inspect.isfunction(value) or (
                inspect.isclass(value) and not issubclass(value, Exception)
            )
            arguments = inspect.signature(value).parameters if takes_arguments else ()
            yield " ".join([f"{module.__name__}.{name}:", *arguments]).removesuffix(":")


def commands(command, name):
    options = [opt for param in command.params for opt in param.opts if opt.startswith("--")]
    yield from [name, *(f"{name} {option}" for option in options)]
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {word}")


def surface():
    return [
        *python_names(),
        *commands(typer.main.get_command(app), "flightspec"),
        *(f"pytest {option}" for option in OPTIONS),
        *(rule for name in NAMES for rule in sorted(load(name).rules)),
    ]


if __name__ == "__main__":
    print(*surface(), sep="\n")
