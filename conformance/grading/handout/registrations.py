"""Find the statements that register each rule's check."""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from types import FunctionType
from typing import Any

from flightspec.conformance.core.findings import Checks
from flightspec.conformance.grading.handout.source import Module, Part


def find_registrations(checks: Checks[Any], modules: Iterable[Module]) -> dict[str, list[Part]]:
    """By rule name: the definition whose decorator names it, or else the statement that fits best.

    That is a loop or a call which names the rule, or the functions that its check is made of.
    """
    parts = [part for module in modules for part in module.parts]
    found: dict[str, list[Part]] = {}
    for part in parts:
        for decorator in getattr(part.node, "decorator_list", ()):
            for name in _rules_named(decorator, checks.names):
                found.setdefault(name, []).append(part)
    effects = [part for part in parts if part.is_effect]
    for name, check in (*checks.of_episodes.items(), *checks.of_traces.items()):
        if name not in found:
            functions = list(_functions_in(check))
            fits = {
                part: (name in part.strings, sum(_uses(part, each) for each in functions))
                for part in effects
            }
            best = max(fits.values(), default=())
            if not any(best):
                raise LookupError(f"No statement seems to register the check of {name}.")
            found[name] = [part for part in effects if fits[part] == best]
    return found


def unregister(parts: Iterable[Part], names: Collection[str]) -> None:
    """Take these rules' decorators off, since another check may call their functions."""
    for part in parts:
        if isinstance(node := part.node, ast.FunctionDef):
            node.decorator_list = [d for d in node.decorator_list if not _rules_named(d, names)]


def _rules_named(decorator: ast.expr, names: Collection[str]) -> list[str]:
    match decorator:
        case ast.Call(function, [ast.Constant(str(name)), *_]) if name in names:
            return [] if ast.unparse(function) == "play" else [name]
    return []


def _functions_in(check: object) -> Iterator[FunctionType]:
    inner: list[object] = []
    if isinstance(check, partial):
        inner = [check.func, *check.args]
    elif isinstance(check, FunctionType):
        yield check
        inner = [cell.cell_contents for cell in check.__closure__ or ()]
    for each in inner:
        if each is not check:
            yield from _functions_in(each)


def _uses(part: Part, function: FunctionType) -> bool:
    first, last = part.node.lineno, part.node.end_lineno or 0
    inside = function.__module__ == part.module.name
    inside &= first <= function.__code__.co_firstlineno <= last
    names = {node.id for node in part.nodes if isinstance(node, ast.Name)}
    return inside or function.__qualname__.partition(".")[0] in names
