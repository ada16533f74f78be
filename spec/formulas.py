"""Compile the spec's arithmetic expressions into functions, from a whitelist of syntax."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.Call, ast.BinOp, ast.UnaryOp),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.USub),
    *(ast.Compare, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq),
)
_ON_NUMBERS: dict[str, Any] = {
    "abs": abs,
    "exp": math.exp,
    "hypot": math.hypot,
    "max": max,
    "min": min,
    "tanh": math.tanh,
}
_ON_ARRAYS: dict[str, Any] = {
    "abs": np.abs,
    "exp": np.exp,
    "hypot": np.hypot,
    "max": np.maximum,
    "min": np.minimum,
    "tanh": np.tanh,
}


@dataclass(frozen=True)
class Formula:
    """One expression, compiled twice: engines call `on_numbers`, and checks `on_arrays`."""

    name: str
    arguments: tuple[str, ...]
    expression: str
    meaning: str
    expanded: str
    on_numbers: Callable[..., Any]
    on_arrays: Callable[..., Any]


def compile_formulas(
    entries: Mapping[str, Mapping[str, Any]], constants: Mapping[str, Any]
) -> dict[str, Formula]:
    """Compile each entry. An expression may use its arguments, constants and earlier formulas."""
    formulas: dict[str, Formula] = {}
    for name, entry in entries.items():
        arguments, expression = tuple(entry["arguments"]), " ".join(entry["expression"].split())
        known = {*_ON_NUMBERS, *constants, *formulas, *arguments}
        _refuse_foreign_syntax(name, expression, arguments, known)
        values = {key: repr(value) for key, value in constants.items() if key not in arguments}
        expanded = _expand(expression, values, formulas)
        on_numbers = _function(arguments, expanded, _ON_NUMBERS)
        on_arrays = _function(arguments, expanded, _ON_ARRAYS)
        formulas[name] = Formula(
            name, arguments, expression, entry["meaning"], expanded, on_numbers, on_arrays
        )
    return formulas


def in_one_call(formulas: Sequence[Formula], arguments: str) -> Callable[..., tuple[Any, ...]]:
    """Several formulas as one function, which gives a tuple. `arguments` names its arguments."""
    values = "".join(f"{formula.expanded}, " for formula in formulas)
    return _function(arguments.split(), f"({values})", _ON_NUMBERS)


def _function(arguments: Sequence[str], body: str, names: dict[str, Any]) -> Callable[..., Any]:
    function: Callable[..., Any] = eval(
        f"lambda {', '.join(arguments)}: {body}", {"__builtins__": {}, **names}
    )
    return function


def _expand(expression: str, values: Mapping[str, str], formulas: Mapping[str, Formula]) -> str:
    """Write out names and calls of other formulas, so that Python can fold the constants."""

    class Expander(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return ast.parse(values[node.id], mode="eval").body if node.id in values else node

        def visit_Call(self, node: ast.Call) -> ast.AST:
            self.generic_visit(node)
            if (called := formulas.get(getattr(node.func, "id", ""))) is None:
                return node
            given = dict(zip(called.arguments, map(ast.unparse, node.args), strict=True))
            return ast.parse(_expand(called.expanded, given, {}), mode="eval").body

    return ast.unparse(Expander().visit(ast.parse(expression, mode="eval")))


def _refuse_foreign_syntax(
    name: str, expression: str, arguments: tuple[str, ...], known: set[str]
) -> None:
    if not all(argument.isidentifier() for argument in arguments):
        raise ValueError(f"formula {name}: arguments must be plain names")
    for node in ast.walk(ast.parse(expression, mode="eval")):
        if not isinstance(node, _SYNTAX):
            raise ValueError(f"formula {name}: {type(node).__name__} is not allowed")
        if isinstance(node, ast.Constant) and not isinstance(node.value, int | float):
            raise ValueError(f"formula {name}: {node.value!r} is not a number")
        if isinstance(node, ast.Name) and (node.id not in known or node.id.startswith("_")):
            raise ValueError(f"formula {name}: unknown name {node.id}")
