"""The public API, one line a promise. Run this file to print it."""

import importlib
import inspect

import typer

from flightspec.conformance.cli import app
from flightspec.conformance.pytest_plugin import OPTIONS
from flightspec.spec import NAMES, load

PACKAGES = (
    *("spec", "reference", "reference.flight4d", "reference.routing"),
    "reference.routing.learner",
    *(f"conformance.{job}" for job in ("checks", "records", "comparison", "grading")),
)


def python_names():
    classes = set()
    for package in PACKAGES:
        module = importlib.import_module(f"flightspec.{package}")
        for name in module.__all__:
            value = getattr(module, name)
            yield entry(f"{module.__name__}.{name}", value)
            if inspect.isclass(value) and value not in classes:
                classes.add(value)
                for member, part in members(value).items():
                    yield entry(f"{module.__name__}.{name}.{member}", part)


def entry(name, value):
    is_class = inspect.isclass(value) and not issubclass(value, Exception)
    arguments = inspect.signature(value).parameters if is_class or inspect.isfunction(value) else ()
    return " ".join([f"{name}:", *(a for a in arguments if a != "self")]).removesuffix(":")


def members(kind):
    """Methods and properties of our own. The constructor's line already names the fields."""
    fields = () if issubclass(kind, Exception) else inspect.signature(kind).parameters
    ours = [vars(base) for base in reversed(kind.__mro__) if "flightspec" in base.__module__]
    found = {name: part for space in ours for name, part in space.items()}
    return {n: found[n] for n in sorted(found) if not n.startswith("_") and n not in fields}


def commands(command, name):
    options = [
        opt
        for param in command.params
        for opt in (*param.opts, *param.secondary_opts)
        if opt.startswith("--")
    ]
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
