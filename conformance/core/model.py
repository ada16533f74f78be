"""What the core must know about an environment to play scripts on it and read their traces."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from flightspec.conformance.core.assertions import Invariant
from flightspec.spec import Spec

Config = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class EnvModel:
    """An environment's spec, and how its arguments decide its actions and its length."""

    spec: Spec
    count_actions: Callable[[Config], int] = lambda config: 0
    """The size of the action space, for a spec with the trait `discrete-actions`."""
    step_limit: Callable[[Config], int]
    """The most steps that an episode can have."""
    name_action: Callable[[Any], str] = str
    sample_config: Callable[[random.Random], Config] = lambda rng: {}
    """Draws constructor arguments for the common plays."""
    essential_arguments: tuple[str, ...] = ()
    """The constructor arguments that even a variant must take, to be scored."""
    optional_arguments: tuple[str, ...] = ()
    """Those of optional features. Scripts pass every other argument always."""
    make_config: Callable[[Mapping[str, Any]], Config] | None = None
    """Takes the place of `spec.configure`, where arguments depend on each other."""
    is_edge: Callable[[Config], bool] = lambda config: False
    """Whether a fair reader of the documentation might refuse this configuration."""

    split_done: Callable[[Mapping[str, Any]], bool] = lambda info: True
    """From its info, whether an episode whose step gave only `done` was terminated."""
    shows_new_episode: Callable[[Any, Any], bool] = lambda before, last: False
    """From an episode's last two frames, whether its last step began the next episode."""
    precision: str = "float64"
    """That of the candidate's arithmetic, as the caller gave it. Checks choose tolerances by it."""
    invariants: tuple[Invariant, ...] = ()
    """The caller's own rules."""

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def is_discrete(self) -> bool:
        """Whether the spec numbers the actions. If not, the candidate's own space gives them."""
        return "discrete-actions" in self.spec.traits

    @property
    def has_masks(self) -> bool:
        return "masks" in self.spec.traits

    @property
    def info_keys(self) -> list[str]:
        """The keys of `info` that the spec publishes."""
        return list(self.spec.info_schema["properties"])

    @property
    def arguments(self) -> list[str]:
        return [name for name in self.spec.parameters if name not in self.optional_arguments]

    def configure(self, arguments: Mapping[str, Any]) -> Config:
        """The whole configuration for some arguments. Raises `InputError` outside the limits."""
        return (self.make_config or self.spec.configure)(arguments)
