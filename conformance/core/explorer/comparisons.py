"""Watch the comparisons in the candidate's code, to learn how near each came to its other answer.

That distance, the branch distance of search-based testing, leads to a state that nothing in the
outputs hints at, such as a hidden counter at its limit.
"""

import ast
import copy
import math
import operator
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

COMPARE, WATCHED = "_flightspec_compare", "_flightspec_watched"
OPERATORS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
NUMBERS = frozenset((int, float, np.float64, np.float32, np.int64, np.int32, np.int8, np.uint8))
NO_MISS = math.inf, 0
MOST_A_STEP, GRACE = 12, 2_000
"""A comparison that is made more often in a step, as in a loop over pixels, is watched no more."""


class Comparisons(ast.NodeTransformer):
    """Rewrites `a < b` as a call that gives the same answer, and notes it."""

    def __init__(self, marks: bytearray) -> None:
        """Two `marks` are added for each comparison, which it sets when it is false and true."""
        self.marks = marks
        self.watched = bytearray()
        self.step = self.steps = 0
        """The number of the step that is being taken, in its episode and in the whole search."""
        self.gaps: dict[int, tuple[float, int]] = {}
        """For each mark that has never been set, this episode's nearest miss and its step."""
        self._sites: list[tuple[Callable[[Any, Any], Any], int]] = []
        self._calls: list[int] = []
        self._cheap = bytearray()
        self._seen: set[int] = set()

    @property
    def names(self) -> dict[str, Any]:
        """The globals that rewritten code needs."""
        return {COMPARE: self.compare, WATCHED: self.watched}

    def watch(self, on: bool) -> None:
        """Stop or start noting. A way that is only replayed has nothing new to show."""
        self.watched[:] = self._cheap if on else bytes(len(self._cheap))

    def compare(self, site: int, left: Any, right: Any) -> Any:
        function, mark = self._sites[site]
        answer = function(left, right)
        self._calls[site] = calls = self._calls[site] + 1
        if calls > GRACE and calls > MOST_A_STEP * self.steps:
            self.watched[site] = self._cheap[site] = 0
        if type(left) in NUMBERS and type(right) in NUMBERS:
            mark, other = (mark + 1, mark) if answer else (mark, mark + 1)
            self.marks[mark] = 1
            self._seen.add(mark)
            if other not in self._seen:
                try:
                    gap = abs(float(left) - float(right))
                except OverflowError:
                    return answer
                if gap < self.gaps.get(other, NO_MISS)[0]:
                    self.gaps[other] = gap, self.step
        return answer

    def is_reached(self, mark: int) -> bool:
        return mark in self._seen

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        operands = [node.left, *node.comparators]
        plain = all(type(op) in OPERATORS for op in node.ops) and not any(map(_is_text, operands))
        if not plain or not all(map(_is_name, operands[1:-1])):  # these are evaluated twice
            return node
        pairs = zip(node.ops, pairwise(operands), strict=True)
        parts = [self._watch(op, *pair) for op, pair in pairs]
        return ast.copy_location(ast.BoolOp(ast.And(), parts) if parts[1:] else parts[0], node)

    def _watch(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> ast.expr:
        site = ast.Constant(len(self._sites))
        self._sites.append((OPERATORS[type(op)], len(self.marks)))
        self._calls.append(0)
        self.watched.append(1)
        self._cheap.append(1)
        self.marks += bytes(2)
        return ast.IfExp(
            ast.Subscript(ast.Name(WATCHED, ast.Load()), site, ast.Load()),
            ast.Call(ast.Name(COMPARE, ast.Load()), [site, left, right], []),
            ast.Compare(copy.deepcopy(left), [op], [copy.deepcopy(right)]),
        )


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _is_name(node: ast.expr) -> bool:
    return _is_name(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name)
