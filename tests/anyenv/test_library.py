"""No false alarm on Gymnasium's own environments and wrappers, as far as they are installed."""

import gymnasium
import pytest

from flightspec.conformance.checks import check
from tests.anyenv import library
from tests.faults.judging import sampled

IDS = [
    name
    for name, spec in gymnasium.registry.items()
    if str(spec.entry_point).startswith("gymnasium.envs.")
]
WRAPPERS = [*library.SINGLE, *(f"vector_{name}" for name in library.VECTOR)]
TRUE_FAULTS = {
    # Its Box2D world outlasts a reset, so on many seeds a used instance parts from a new one.
    # And a hull that somersaults has an angle beyond the bounds of its space.
    "BipedalWalker-v3": {"api.reset-forgets", "observation.in-space"},
    "BipedalWalkerHardcore-v3": {"api.reset-forgets", "observation.in-space"},
    # With the main engine held, the lander flies out of the top of its observation space.
    "LunarLander-v3": {"observation.in-space"},
    "LunarLanderContinuous-v3": {"observation.in-space"},
    # After a truncation, a next-step autoreset keeps the discounted return, which `reset` clears.
    "vector_NormalizeReward": {"vector.autoreset-forgets"},
}
"""The rules that one may fail, each confirmed without flightspec. A later release may mend it."""


def failures(target):
    report = check(target, "gymnasium", budget=1000, shrinking=False, side_by_side=False)
    assert not report.reach.gaps
    return {verdict.rule.name for verdict in report.failures}


@pytest.mark.parametrize("name", sampled(sorted(IDS, key=lambda name: "FrozenLake" not in name)))
def test_an_environment_passes(name):
    try:
        gymnasium.make(name).close()
    except (ImportError, gymnasium.error.DependencyNotInstalled) as error:
        pytest.skip(f"it is not installed: {error}")
    assert failures(name) <= TRUE_FAULTS.get(name, set())


@pytest.mark.parametrize(
    "name", sampled(sorted(WRAPPERS, key=lambda name: name != "NormalizeObservation"))
)
def test_a_wrapper_passes(name):
    kind = name.removeprefix("vector_")
    try:
        getattr(library, name)(*[] if kind == name else [1]).close()
    except (AttributeError, ImportError, gymnasium.error.DependencyNotInstalled) as error:
        pytest.skip(f"it is not installed: {error}")
    assert failures(f"{library.__name__}:{name}") <= TRUE_FAULTS.get(name, set())
