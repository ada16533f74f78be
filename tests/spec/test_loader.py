import pickle

import numpy as np
import pytest

from flightspec.spec import InputError, load
from flightspec.spec.formulas import compile_formulas

SPEC = load("flight4d")


def formulas(**expressions):
    entries = {
        name: {"arguments": ["a", "b"], "expression": expression, "meaning": ""}
        for name, expression in expressions.items()
    }
    return compile_formulas(entries, {"TEN": 10, "MINUS": -1})


@pytest.mark.parametrize(
    "expression",
    ["a.real", "[a]", "__builtins__", "open(a)", "'text'", "lambda: a", "a ** b", "c", "min(a=1)"],
)
def test_foreign_syntax_is_refused(expression):
    with pytest.raises(ValueError, match="formula f"):
        formulas(f=expression)


def test_a_formula_may_call_an_earlier_one_with_its_arguments_swapped():
    second = formulas(first="a - b * MINUS", second="min(TEN, 2 * first(b + 1, a - 4))")["second"]
    assert second.on_numbers(1, 3) == 2
    assert second.on_arrays(np.array([1, 50]), 3).tolist() == [2, 10]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"n_flight": 3}, "Did you mean 'n_flights'"),
        ({"n_flights": 3}, "n_range_hi=4, n_flights=3"),
        ({"n_range": (3, 2)}, "lo <= hi"),
        ({"n_range": (0, 2)}, "n_range must be two whole numbers from 1"),
        ({"n_range": 3}, "n_range must be"),
        ({"max_steps": 2.5}, "max_steps must be a whole number"),
        ({"max_steps": True}, "max_steps must be"),
        ({"w_safe": float("nan")}, "w_safe must be a number"),
        ({"gamma": "0.9"}, "gamma must be"),
    ],
)
def test_configurations_outside_the_limits_are_explained(given, message):
    with pytest.raises(InputError, match=message):
        SPEC.configure(given)


def test_configuration_comes_back_in_plain_types():
    config = SPEC.configure({"n_flights": np.int64(6), "n_range": [1.0, 6], "w_safe": 2})
    assert repr([config[key] for key in ("n_flights", "n_range", "w_safe")]) == "[6, (1, 6), 2.0]"


def test_a_spec_pickles_as_itself():
    assert pickle.loads(pickle.dumps(SPEC)) is SPEC
