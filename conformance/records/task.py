"""What an environment supplies to records and comparisons. Shared code knows only this."""

import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import gymnasium

from flightspec.conformance.candidates.candidate import require_name
from flightspec.spec import NAMES, Spec, Tolerance, load

if TYPE_CHECKING:
    from flightspec.conformance.records.claims import Claim
    from flightspec.conformance.records.engines import Engine

Json = dict[str, Any]
Record = dict[str, Any]
"""One episode as plain JSON, in the format of `spec/schemas/record.schema.json`."""
Env = gymnasium.Env[Any, Any]
FilePath = str | os.PathLike[str]
Writer = Callable[["Engine", Iterable[Record]], Iterator[str]]


class Frame(NamedTuple):
    """What a reset or a step returned, and what the task's probe then saw."""

    observation: Any
    info: Mapping[str, Any]
    probed: Any = None
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


@dataclass(frozen=True)
class Measure:
    """A field of a record's result that comparisons report."""

    name: str
    higher_is_better: bool = True
    yes_no: bool = False


RETURN = Measure("return")


class Policy(ABC):
    def begin(self, seed: int) -> None:  # noqa: B027 (most policies have no memory)
        """Forget the last episode."""

    @abstractmethod
    def act(self, frame: Frame) -> Any: ...


class Task(ABC):
    """One environment under one configuration."""

    spec: ClassVar[Spec]
    tolerance: ClassVar[Tolerance]
    forfeit: ClassVar[float | None]
    """What an episode earns unless it is verified and finished."""
    measures: ClassVar[tuple[Measure, ...]]
    policies: ClassVar[tuple[str, ...]]
    """The names of the built-in policies."""
    settings: ClassVar[tuple[str, ...]]
    """The names that a configuration may have."""
    sizes: ClassVar[tuple[str, ...]] = ()
    """The parameters whose maximum bounds the work of a replay."""
    numpy_starts: ClassVar[tuple[str, ...]] = ("seed", "generator")
    """The kinds of start whose scenario depends on NumPy's random streams."""
    probes: ClassVar[ModuleType | None] = None
    """Has `scenario(env)`, run after a reset, and `state(env)`, run after a step."""
    writers: ClassVar[Mapping[str, Writer]] = {}
    """Other formats that `record` writes: each gives a piece of text for a record."""
    readers: ClassVar[Sequence[Callable[[Json], "Claim | None"]]] = ()
    """Other formats that `verify` reads: each gives None for a document that is not its own."""

    config: Json
    """The whole configuration, as records hold it."""
    n_actions: int
    step_limit: int

    @abstractmethod
    def __init__(self, settings: Mapping[str, Any]) -> None:
        """From a user's settings over the defaults. Raises `InputError` outside the limits."""

    @classmethod
    def load_networks(cls, sources: Sequence[Any]) -> dict[str, Any]:
        """By digest. An environment that has no networks loads none."""
        return {}

    @classmethod
    def of_record(cls, config: Json, networks: Mapping[str, Any]) -> Self:
        """From a configuration that nobody vouches for, and the networks that the caller does."""
        return cls(config)

    @classmethod
    @abstractmethod
    def settings_of(cls, env: Env) -> Json:
        """As much of a live environment's configuration as it shows."""

    @classmethod
    def knows_policy(cls, name: str) -> bool:
        return name in cls.policies

    @abstractmethod
    def policy(self, name: str) -> Policy:
        """A policy that `knows_policy`."""

    @abstractmethod
    def make_reference(self) -> Env: ...

    @property
    def arguments(self) -> Json:
        """For a candidate's constructor."""
        return self.config

    @property
    def identity(self) -> Json:
        """Fields of a record that name the data that the configuration stands on."""
        return {}

    @abstractmethod
    def reset_into(self, scenario: Any) -> Json:
        """The arguments of a `reset` that starts from a record's scenario."""

    @abstractmethod
    def scenario(self, opening: Frame) -> Json | None: ...

    @abstractmethod
    def step_facts(self, before: Frame, action: int, after: Frame) -> Json:
        """A step's own fields, causes before effects."""

    @abstractmethod
    def terms(self, frame: Frame) -> dict[str, float] | None:
        """The parts that a step's reward is the sum of, if the implementation shows them."""

    @abstractmethod
    def result_facts(self, last: Frame, steps: int) -> Json:
        """`reason`, and every measure but the return."""

    def expected(self, policy: Policy, records: Sequence[Record]) -> dict[str, float] | None:
        """The exact mean of each measure over all worlds, where that can be computed."""
        return None

    def remarks(self) -> list[str]:
        """Sentences that a reader of results on this task should see."""
        return []


def task_kind(spec: str) -> type[Task]:
    module = importlib.import_module(f"flightspec.conformance.{load(spec).name}.recording")
    kind: type[Task] = module.TASK
    return kind


def task_kinds() -> list[type[Task]]:
    return [task_kind(name) for name in NAMES]


def make_task(
    spec: str | None = None,
    config: Mapping[str, Any] | None = None,
    policies: Sequence[str] = (),
    format: str | None = None,
) -> Task:
    """With no `spec`, the one that most of the settings, policies and format belong to."""
    policies = [require_name(policy) for policy in policies]

    def fit(kind: type[Task]) -> int:
        settings = sum(name in kind.settings for name in config or ())
        return settings + sum(map(kind.knows_policy, policies)) + (format in kind.writers)

    return (task_kind(spec) if spec else max(task_kinds(), key=fit))(config or {})


def pick(fields: Any, names: Iterable[str]) -> Json | None:
    """The named parts of something that an implementation returned, which may be anything."""
    return {name: fields.get(name) for name in names} if isinstance(fields, Mapping) else None
