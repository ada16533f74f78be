"""Write a starter from a solution's signatures and docstrings. No other code is carried over."""

import ast
from collections.abc import Iterable
from contextlib import suppress

HEAD = """from __future__ import annotations

import gymnasium as gym
import numpy as np"""
KEPT_DECORATORS = ("property", "staticmethod", "classmethod")
USUAL = """
def __init__(self): ...
def reset(self, *, seed=None, options=None): ...
def step(self, action): ...
"""
"""The methods that a starter has even if the solution inherits them from a library."""


def write_starter(sources: Iterable[str], name: str, new_name: str) -> str:
    """`sources` begin with the solution's own file, and `name` is its class or factory."""
    modules = [ast.parse(source) for source in sources]
    defined: dict[str, ast.AST] = {}
    for node in (node for module in reversed(modules) for node in module.body):
        match node:
            case ast.ClassDef(name=key) | ast.FunctionDef(name=key):
                defined[key] = node
            case ast.Assign([ast.Name(key)], value) | ast.AnnAssign(ast.Name(key), _, value) if (
                value
            ):
                defined[key] = value
    ancestry = [defined[name]] if name in defined else []
    for child in ancestry:  # it grows as it goes
        bases = (defined.get(ast.unparse(base)) for base in getattr(child, "bases", ()))
        ancestry += [base for base in bases if base and base not in ancestry]

    methods: dict[str, ast.FunctionDef] = {}
    if ancestry and isinstance(factory := ancestry[0], ast.FunctionDef):
        factory.args.args.insert(0, ast.arg("self"))
        methods["__init__"] = factory
    classes = [node for node in ancestry if isinstance(node, ast.ClassDef)]
    for node in (*(node for each in classes for node in each.body), *ast.parse(USUAL).body):
        if isinstance(node, ast.FunctionDef) and (node.name == "__init__" or node.name[0] != "_"):
            methods.setdefault(node.name, node)
    told = next(filter(None, map(ast.get_docstring, classes)), None)
    parts = [f"{_docstring(ast.get_docstring(modules[0]), 0)}\n{HEAD}\n".lstrip()]
    parts.append(f"class {new_name}(gym.Env):\n{_docstring(told, 4)}".rstrip())
    parts += [_stub(key, method, defined) for key, method in methods.items()]
    return "\n\n".join(parts) + "\n"


def _stub(name: str, method: ast.FunctionDef, defined: dict[str, ast.AST]) -> str:
    arguments = method.args
    arguments.defaults = [_literal(each, defined) for each in arguments.defaults]
    arguments.kw_defaults = [each and _literal(each, defined) for each in arguments.kw_defaults]
    decorators = [d for d in map(ast.unparse, method.decorator_list) if d in KEPT_DECORATORS]
    returns = f" -> {ast.unparse(method.returns)}" if method.returns and name != "__init__" else ""
    lines = [f"    @{decorator}\n" for decorator in decorators]
    lines.append(f"    def {name}({ast.unparse(arguments)}){returns}:\n")
    return "".join(
        [*lines, _docstring(ast.get_docstring(method), 8), "        raise NotImplementedError"]
    )


def _literal(default: ast.expr, defined: dict[str, ast.AST]) -> ast.expr:
    """A default with a named constant written out. Any other code becomes None."""
    value = defined.get(ast.unparse(default), default)
    with suppress(ValueError, TypeError, SyntaxError):
        return ast.parse(repr(ast.literal_eval(ast.unparse(value))), mode="eval").body
    return ast.Constant(None)


def _docstring(text: str | None, indent: int) -> str:
    if not text:
        return ""
    text = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    end = "\n" if "\n" in text or text.endswith('"') else ""
    lines = f'"""{text}{end}"""'.split("\n")
    return "".join(f"{' ' * indent}{line}".rstrip() + "\n" for line in lines)
