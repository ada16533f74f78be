"""Let Hypothesis write scripts. It only generates: judging and shrinking are ours."""

import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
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

    with _isolated():
        collect()
    for script in scripts:
        session.run(
            [
                replace(c, kwargs=session.complete(c.kwargs)) if isinstance(c, Make) else c
                for c in script
            ]
        )
        advance()


@contextmanager
def _isolated() -> Iterator[None]:
    """Keep Hypothesis from the user's folder, and from the source of whatever is imported.

    It would parse every module outside `site-packages` for constants to draw. That takes seconds,
    and makes a seed's scripts depend on how flightspec is installed and on who calls it.
    """
    from hypothesis import configuration

    # Its older releases lack this module, and parse nothing.
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    with ExitStack() as undo:
        undo.enter_context(warnings.catch_warnings(action="ignore"))  # they are not the user's
        home = undo.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        configuration.set_hypothesis_home_dir(home)
        undo.callback(configuration.set_hypothesis_home_dir, None)
        gather = getattr(providers, "_get_local_constants", None)  # no setting turns it off
        if gather and hasattr(providers, "Constants"):
            vars(providers)["_get_local_constants"] = vars(providers)["Constants"]  # empty
            undo.callback(setattr, providers, "_get_local_constants", gather)
        yield
