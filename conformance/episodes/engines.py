"""Where episodes are played: on the reference in this process, or on a candidate in its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from flightspec.conformance.core.candidates import Candidate, WorkerClient
from flightspec.conformance.core.candidates.candidate import as_candidate
from flightspec.conformance.core.candidates.remote import RemoteObject
from flightspec.conformance.episodes import probes
from flightspec.conformance.episodes.starts import checked_seed, generator_state, kind_of
from flightspec.conformance.episodes.task import Env, Json, NotARecord, Task, Transition

Impl = str | Candidate | None


class Engine(ABC):
    """An implementation of one task, which plays one episode at a time."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.tolerance = task.tolerance
        """How far a claim may lie from what this engine gives."""

    def reset(self, start: Json) -> Transition:
        match kind_of(start):
            case "seed":
                return self._reset({"seed": checked_seed(start["seed"])})
            case "generator":
                self._set_generator(generator_state(start["generator"]))
                return self._reset({})
        return self._reset(self.task.reset_into(start["scenario"]))

    @abstractmethod
    def steps(self, actions: Sequence[int]) -> Iterator[Transition]:
        """A frame for each action, as far as the episode's end."""

    @abstractmethod
    def _reset(self, arguments: Json) -> Transition: ...

    @abstractmethod
    def _set_generator(self, state: Json) -> None: ...


class Engines:
    """Gives each task its engine, all on one implementation. Use it as a context manager."""

    def __init__(self, impl: Impl = None, timeout: float | None = None) -> None:
        self.candidate = as_candidate(impl, timeout=timeout)
        self.name = self.candidate.name if self.candidate else None
        self._remotes: dict[str, RemoteObject] = {}
        self._stack = ExitStack()

    def __enter__(self) -> "Engines":
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def on(self, task: Task) -> Engine:
        name = task.spec.name
        if self.candidate is None:
            return ReferenceEngine(task)
        if name not in self._remotes:
            files = [Path(str(module.__file__)) for module in (probes, task.probes) if module]
            remote = RemoteObject(WorkerClient(self.candidate, name, files), "it")
            self._stack.enter_context(remote.client)
            remote.load()
            self._remotes[name] = remote
        return CandidateEngine(task, self._remotes[name])


class ReferenceEngine(Engine):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.env = task.make_reference()

    def steps(self, actions: Sequence[int]) -> Iterator[Transition]:
        for action in actions:
            frame = step_frame(self.task, self.env, self.env.step(action))
            yield frame
            if frame.ended:
                return

    def _reset(self, arguments: Json) -> Transition:
        return opening_frame(self.task, self.env, self.env.reset(**arguments))

    def _set_generator(self, state: Json) -> None:
        probes.set_generator(self.env, state)


def opening_frame(task: Task, env: Env, returned: tuple[Any, Any]) -> Transition:
    return Transition(*returned, task.probes and task.probes.scenario(env))


def step_frame(task: Task, env: Env, returned: tuple[Any, ...]) -> Transition:
    observation, reward, terminated, truncated, info = returned
    probed = task.probes and task.probes.state(env)
    return Transition(observation, info, probed, float(reward), bool(terminated), bool(truncated))


class CandidateEngine(Engine):
    def __init__(self, task: Task, env: RemoteObject) -> None:
        super().__init__(task)
        self.env, self._lacks = env, env.client.lacks
        self._probed = bool(task.probes) and "python" not in self._lacks
        self._arguments = task.arguments
        if "arguments" in self._lacks:
            if task.config != type(task)({}).config:
                raise NotARecord(f"{env.name} takes no arguments, so only the defaults can run")
            self._arguments = {}

    def steps(self, actions: Sequence[int]) -> Iterator[Transition]:
        for frame in self.env.steps(actions, watch=["state"] if self._probed else []):
            if not abs(frame.reward) < 1e300:  # NaN is not, and sums of these stay finite
                raise self.env.bad_result(f"gave the reward {frame.reward!r:.40}")
            yield frame._replace(reward=float(frame.reward))

    def _reset(self, arguments: Json) -> Transition:
        self.env.make(self._arguments)
        frame = self.env.reset(**arguments)
        return frame._replace(state=self.env.probe("scenario") if self._probed else None)

    def _set_generator(self, state: Json) -> None:
        if "python" in self._lacks:
            raise NotARecord("only a Python implementation can start from a generator's state")
        self.env.make(self._arguments)
        self.env.probe("set_generator", state)
