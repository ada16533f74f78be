"""The spec's formulas, for compiled code."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from numba import float64
from numba.extending import intrinsic

from flightspec.reference.fast.compiling import compiled
from flightspec.reference.flight4d.constants import OBSERVATION, SPEC


def _type_fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return float64(float64, float64, float64), lambda _, builder, __, values: builder.fma(*values)


fma = intrinsic(_type_fma)


@compiled
def hypot(x: float, y: float) -> float:
    """The correctly rounded length, as `math.hypot` gives it. C's can differ in the last bit.

    One Newton step from the plain root, on a residual that fused operations make exact.
    """
    long, short = max(abs(x), abs(y)), min(abs(x), abs(y))
    if short == 0.0:
        return long
    if not 1e-140 < long < 1e140:  # the squares would leave the range of a float
        return math.hypot(x, y)
    root = math.sqrt(fma(long, long, short * short))
    square, long_square = root * root, long * long
    residual: float = (
        fma(-short, short, square - long_square)
        + fma(root, root, -square)
        - fma(long, long, -long_square)
    )
    return root - residual / (2.0 * root)


def _function(name: str, arguments: Sequence[str], expression: str) -> Callable[..., Any]:
    """Compile an expression of the spec, which the loader has checked against its whitelist."""
    names = {"__name__": __name__, "exp": math.exp, "hypot": hypot, "tanh": math.tanh}
    function: Callable[..., Any] = eval(f"lambda {', '.join(arguments)}: {expression}", names)
    function.__name__ = function.__qualname__ = name
    return compiled(function)


def _formula(name: str) -> Callable[..., float]:
    return _function(name, SPEC.formulas[name].arguments, SPEC.formulas[name].expanded)


def _features(group: str, arguments: str) -> Callable[..., tuple[float, ...]]:
    """One function that gives a group of the observation's features, in the spec's order."""
    formulas = [SPEC.formulas[f"feature_{name}"] for name in OBSERVATION[group]]
    values = "".join(f"float({formula.expanded}), " for formula in formulas)
    return _function(group, arguments.split(), f"({values})")


seconds = _formula("seconds")
look_ahead = _formula("look_ahead")
hold_counter = _formula("hold_counter")
pulse_counter = _formula("pulse_counter")
pulse_seconds = _formula("pulse_seconds")

projected_exit = _formula("projected_exit")
crossing_time = _formula("crossing_time")
levels_off = _formula("levels_off")
deviation = _formula("deviation")
miss = _formula("miss")

severity = _formula("severity")
nearness = _formula("nearness")
safety_cost = _formula("safety_cost")
timeliness_cost = _formula("timeliness_cost")
clearance_cost = _formula("clearance_cost")
mid_air_cost = _formula("mid_air_cost")

aircraft_features = _features(
    "features",
    "x y level speed ux uy dt_exit d_alt_exit received hold_left pulse_left hold_steps "
    "worst how_near",
)
global_features = _features("globals", "step max_steps clearances max_clearances")
