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
    on_numbers: Callable[..., Any]
    on_arrays: Callable[..., Any]


def compile_formulas(
    entries: Mapping[str, Mapping[str, Any]], constants: Mapping[str, Any]
) -> dict[str, Formula]:
    """Compile each entry. An expression may use its arguments, constants and earlier formulas."""
    on_numbers = {"__builtins__": {}, **_ON_NUMBERS, **constants}
    on_arrays = {"__builtins__": {}, **_ON_ARRAYS, **constants}
    formulas = {}
    for name, entry in entries.items():
        arguments, expression = tuple(entry["arguments"]), " ".join(entry["expression"].split())
        _refuse_foreign_syntax(name, expression, arguments, known={*on_numbers, *arguments})
        code = compile(f"lambda {', '.join(arguments)}: {expression}", f"<formula {name}>", "eval")
        on_numbers[name], on_arrays[name] = eval(code, on_numbers), eval(code, on_arrays)
        formulas[name] = Formula(
            name, arguments, expression, entry["meaning"], on_numbers[name], on_arrays[name]
        )
    return formulas


def in_one_call(formulas: Sequence[Formula]) -> Callable[..., tuple[Any, ...]]:
    """Several formulas of one file as one function of all their arguments, for hot loops."""
    arguments = ", ".join(dict.fromkeys(name for f in formulas for name in f.arguments))
    values = "".join(f"({formula.expression}), " for formula in formulas)
    function: Callable[..., tuple[Any, ...]] = eval(
        f"lambda *, {arguments}: ({values})", formulas[0].on_numbers.__globals__
    )
    return function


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
