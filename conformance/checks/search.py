"""Let Hypothesis write scripts. It only generates: the ledger judges, and we shrink."""

import tempfile
from collections.abc import Callable
from dataclasses import replace

from flightspec.conformance.checks.script import Make, Script
from flightspec.conformance.checks.stage import Stage


def search(stage: Stage, examples: int, seed: int, advance: Callable[[], None]) -> None:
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
    @hypothesis.given(stage.environment.search())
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
        stage.run(
            [
                replace(c, kwargs=stage.complete(c.kwargs)) if isinstance(c, Make) else c
                for c in script
            ]
        )
        advance()
