"""What an environment supplies to the judge. Shared code knows environments only through this."""

import importlib
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flightspec.conformance.checks.findings import Checks
from flightspec.conformance.checks.script import Script
from flightspec.conformance.checks.trace import Trace
from flightspec.spec import Spec, load

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from flightspec.conformance.checks.stage import Stage

Config = dict[str, Any]
Play = Callable[["Stage"], None]


@dataclass(frozen=True)
class Environment:
    spec: Spec
    reference: str
    """The reference engine, named as a candidate is."""
    arguments: tuple[str, ...]
    """The constructor arguments that every implementation takes. Scripts pass them all."""
    essential_arguments: tuple[str, ...]
    """Those that even a variant must take, to be scored."""
    configure: Callable[[Mapping[str, Any]], Config]
    """The whole configuration for some arguments. Raises `InputError` outside the limits."""
    count_actions: Callable[[Config], int]
    step_limit: Callable[[Config], int]
    """The most steps that an episode can have."""
    name_action: Callable[[int], str]
    sample_config: Callable[[random.Random], Config]
    """Arguments for the common plays."""
    views: Callable[[Sequence[Trace]], Iterable[Any]]
    """Some traces' episodes in the form that this environment's checks read."""
    checks: Checks[Any]
    plays: tuple[Sequence[Play], Sequence[Play]]
    """Seeded scripts and directed play, for each lane. The first lane has the common plays too."""
    search: Callable[[], "SearchStrategy[Script]"]
    probes: Path | None = None
    """A file of functions that run in the worker. One named `state` runs after each step."""
    find_lacks: Callable[["Stage"], set[str]] = lambda stage: set()
    """Optional features that the candidate turns out not to have."""
    script_on_network: Callable[[str | Path], Script] | None = None
    """Episodes on a network file of the user's, where the environment has such files."""
    is_edge: Callable[[Config], bool] = lambda config: False
    """Whether a reader of the page might fairly refuse this configuration."""


def environment_named(name: str) -> Environment:
    module = importlib.import_module(f"flightspec.conformance.{load(name).name}.environment")
    environment: Environment = module.ENVIRONMENT
    return environment
