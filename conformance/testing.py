"""`flightspec check` and `flightspec diff` as one-line assertions, for a user's own tests."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.checks.summary import summary_lines
from flightspec.conformance.checks.text import (
    failure_text,
    failures_to_show,
    save_reproducers,
)
from flightspec.conformance.diff import DiffResult, diff, diff_in_distribution
from flightspec.conformance.plugins.choice import GENERAL_SPEC
from flightspec.spec import InputError

__all__ = ["assert_conforms", "assert_same"]
Impl = str | Candidate | Callable[..., Any]


def assert_conforms(
    impl: Impl, spec: str = GENERAL_SPEC, *, arguments: dict[str, Any] | None = None, **options: Any
) -> None:
    """Fail, with the report, unless `impl` keeps the rules of `spec`.

    `impl` is a class or a factory that its module exports, a name such as a Gymnasium id, or a
    `Candidate`. `arguments` go to its constructor, and `options` to `check`: among them
    `invariants`, a list of functions that must hold after every step.
    """
    __tracebackhide__ = True
    report = check(_candidate(impl, arguments), spec, **options)
    if not report.passed:
        report = save_reproducers(report)
        failures = [failure_text(verdict) for verdict in failures_to_show(report)]
        raise AssertionError("\n\n".join([*failures, "\n".join(summary_lines(report))]))


def assert_same(
    a: Impl,
    b: Impl,
    spec: str | None = None,
    *,
    arguments: dict[str, Any] | None = None,
    in_distribution: bool = False,
    **options: Any,
) -> None:
    """Fail, with the first difference, unless `a` and `b` return the same for the same calls.

    Name each as for `assert_conforms`. `arguments` go to both, `spec` and `options` to `diff`.
    With `in_distribution`, they may draw their random numbers differently, and the options are
    those of `diff_in_distribution`.
    """
    __tracebackhide__ = True
    compare = diff_in_distribution if in_distribution else diff
    result = compare(_candidate(a, arguments), _candidate(b, arguments), spec, **options)
    if not result.same:
        shown = result.with_reproducer() if isinstance(result, DiffResult) else result
        raise AssertionError(shown.text())


def _candidate(impl: Impl, arguments: dict[str, Any] | None) -> Candidate:
    """It runs in a process of its own, which imports it as this one did."""
    if isinstance(impl, Candidate):
        return replace(impl, arguments={**(arguments or {}), **impl.arguments})
    if not isinstance(impl, str):
        module, name = (
            sys.modules.get(getattr(impl, "__module__", "")),
            getattr(impl, "__qualname__", "<"),
        )
        if "<" in name or not (file := getattr(module, "__file__", None)):
            advice = "Give a class or a function that is defined at the top level of a file."
            raise InputError(f"Another process cannot import {impl!r:.80}. {advice}")
        # pytest may have imported a test file under a name that no other process could find.
        by_file = impl.__module__ == "__main__" or "@pytest_ar" in vars(module)
        impl = f"{file if by_file else impl.__module__}:{name}"
    return Candidate(
        impl, path=tuple(Path(entry) for entry in sys.path if entry), arguments=arguments or {}
    )
