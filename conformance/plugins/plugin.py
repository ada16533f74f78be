"""The one object by which flightspec knows an environment."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from flightspec.conformance.common import COMMON_CHECKS
from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.findings import Checks
from flightspec.conformance.core.invariants import checks_of, rule_of
from flightspec.conformance.core.model import EnvModel
from flightspec.conformance.core.search import Strategy
from flightspec.conformance.core.session import Play, Session
from flightspec.conformance.episodes.claim import Claim
from flightspec.conformance.episodes.competition import Competition
from flightspec.conformance.episodes.engines import Engine
from flightspec.conformance.episodes.task import Json, Record, Task
from flightspec.conformance.episodes.viewer import Viewer
from flightspec.spec import InputError, Spec

Writer = Callable[[Engine, Iterable[Record]], Iterator[str]]
Reader = Callable[[Json], Claim | None]


@dataclass(frozen=True, kw_only=True)
class Plugin(EnvModel):
    """An environment: its spec, its checks and plays, and any optional parts.

    It gets the common rules and plays too. Leaving an optional part out breaks nothing else.
    """

    reference: str
    """The reference engine, named as a candidate is."""
    checks: Checks[Any]
    """One check for each of the spec's own rules."""
    plays: Sequence[Play]
    """Seeded scripts and directed play that bring those rules' situations about."""
    search: Strategy | None = None
    probes: Path | tuple[Path, ...] | None = None
    """Files of functions that run in the worker. One named `state` runs after each step."""
    fit: Callable[[Session], Session] = lambda session: session
    """Tries a candidate out, and returns a session that knows what it lacks or needs."""
    option_plays: Mapping[str, Callable[[Any], Play]] = field(default_factory=dict)
    """For each option that the plug-in adds to `check`, what makes a play of its value."""

    task: type[Task] | None = None
    """For `record`, `verify`, `compare` and `replay`."""
    writers: Mapping[str, Writer] = field(default_factory=dict)
    """Other formats that `record` writes: each gives a piece of text for a record."""
    readers: Sequence[Reader] = ()
    """Other formats that `verify` reads: each gives None for a document that is not its own."""
    viewer: Viewer = field(default_factory=Viewer)
    """For timelines and pages. By default, they have no drawing."""
    competition: Competition | None = None
    """For `grade agents` and `--seeds public`. It needs a `task`."""

    @property
    def all_checks(self) -> Checks[Any]:
        return COMMON_CHECKS | self.checks

    def with_invariants(self, invariants: Sequence[Invariant]) -> Self:
        """This plug-in with a rule and a check for each of `read_invariants`' results."""
        if not invariants:
            return self
        rules = tuple(rule_of(each, self.name) for each in invariants)
        spec, checks = Spec(self.name, self.spec.folder, rules), checks_of(invariants)
        return replace(self, spec=spec, checks=self.checks | checks, invariants=tuple(invariants))

    def require_task(self) -> type[Task]:
        if self.task is None:
            raise InputError(f"The plug-in {self.name} has no `task`, so it keeps no records.")
        return self.task

    def require_competition(self) -> Competition:
        if self.competition is None:
            lacking = "so it ranks no agents and has no public seeds"
            raise InputError(f"The plug-in {self.name} has no `competition`, {lacking}.")
        return self.competition
