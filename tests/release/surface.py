"""What a line of an API pin means, and whether it still holds."""

import ast
import importlib
import inspect
import pkgutil
from functools import cache
from pathlib import Path

import typer

from flightspec.conformance.cli import app
from flightspec.conformance.plugins import load_plugin
from flightspec.conformance.pytest_plugin import OPTIONS
from flightspec.reference import Flight4DEnv

PACKAGES = (
    *("spec", "reference", "reference.flight4d", "reference.routing", "reference.routing.learner"),
    *("conformance.checks", "conformance.records", "conformance.comparison"),
    *("conformance.grading", "conformance.diff", "conformance.testing"),
)
SPECS = ("flight4d", "routing", "gymnasium")
Parameter = inspect.Parameter
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def pinned(file):
    lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def exported_names():
    for package in PACKAGES:
        module = importlib.import_module(f"flightspec.{package}")
        yield from (f"{module.__name__}.{name}" for name in module.__all__)


@cache
def words():
    """Every command, option and rule id."""
    specs = [load_plugin(name).spec for name in SPECS]
    return [
        *commands(typer.main.get_command(app), "flightspec"),
        *(f"pytest {option}" for option in OPTIONS),
        *(id for spec in specs for id in sorted(spec.rules | spec.advice | spec.vector_rules)),
    ]


def commands(command, name):
    options = (opt for param in command.params for opt in (*param.opts, *param.secondary_opts))
    yield from [name, *(f"{name} {option}" for option in options if option.startswith("--"))]
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(subcommand, f"{name} {word}")


def parameters(value):
    found = inspect.signature(value).parameters.values()
    return [parameter for parameter in found if parameter.name != "self"]


def written(value):
    """A signature as the pin writes it. `...` is a default that is no literal."""

    def plain(parameter):
        default = parameter.default
        if default is not Parameter.empty:
            try:
                ast.literal_eval(repr(default))
            except (ValueError, SyntaxError):
                default = ...
        return parameter.replace(annotation=Parameter.empty, default=default)

    return str(inspect.Signature(map(plain, parameters(value)))).replace("Ellipsis", "...")


def require(line):
    """Raises unless the line holds: `name`, `name(signature)`, `Class().attribute`, or a word."""
    if not line.startswith("flightspec."):
        assert line in words()
    elif "()." in line:
        kind, _, attribute = line.partition("().")
        assert hasattr(instance_of(kind), attribute)
    elif "(" in line:
        name, _, signature = line.partition("(")
        then = parameters(eval(f"lambda {signature[:-1]}: None"))
        require_calls_to_work(then, parameters(pkgutil.resolve_name(name)))
    else:
        owner, _, name = line.rpartition(".")
        assert name in dir(pkgutil.resolve_name(owner))


def require_calls_to_work(then, now):
    """Arguments may be added, with defaults. None may move, or lose or change its default."""
    by_name = {parameter.name: parameter for parameter in now}
    in_order = [[p.name for p in each if p.kind in POSITIONAL] for each in (then, now)]
    assert in_order[0] == in_order[1][: len(in_order[0])]
    for old in then:
        new = by_name.pop(old.name)
        assert new.kind in (old.kind, Parameter.POSITIONAL_OR_KEYWORD), old.name
        if old.default is not Parameter.empty:
            assert new.default is not Parameter.empty, old.name
            assert old.default in (..., new.default), old.name
    for new in by_name.values():
        assert new.default is not Parameter.empty or "VAR" in new.kind.name, new.name


@cache
def instance_of(name):
    """One that is ready for use."""
    kind = pkgutil.resolve_name(name)
    arguments = {"Spec": ["flight4d"], "CollisionCourseSimulator": [2, 1], "Flight": [0, 200, 290]}
    made = kind(*arguments.get(kind.__name__, ()))
    if kind is Flight4DEnv or kind.__name__ == "FlightRoutingEnv":
        made.reset(seed=0)
    return made
