"""Let Hypothesis write scripts. It only generates: judging and shrinking are ours."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flightspec.conformance.core.script import Make, Script
from flightspec.conformance.core.session import Session

Strategy = Callable[[], Any]
"""Gives a Hypothesis strategy of scripts. It is a function, since Hypothesis is slow to import."""


def search(
    session: Session, strategy: Strategy, examples: int, seed: int, advance: Callable[[], None]
) -> None:
    """Play `examples` scripts that `strategy` draws from `seed`, and call `advance` after each."""
    import hypothesis
    from hypothesis import configuration

    scripts: list[Script] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(  # all explicit, since the defaults change under CI
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy())
    def collect(script: Script) -> None:
        scripts.append(script)

    # Hypothesis keeps caches in the current folder, which is the user's.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        configuration.set_hypothesis_home_dir(home)
        try:
            collect()
        finally:
            configuration.set_hypothesis_home_dir(None)
    for script in scripts:
        session.run(
            [
                replace(c, kwargs=session.complete(c.kwargs)) if isinstance(c, Make) else c
                for c in script
            ]
        )
        advance()
