"""Where episodes are played: on the reference in this process, or on a candidate in its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flightspec.conformance.candidates import Candidate
from flightspec.conformance.candidates.candidate import as_candidate
from flightspec.conformance.checks.trace import is_reward
from flightspec.conformance.records import probes
from flightspec.conformance.records.faults import NotARecord
from flightspec.conformance.records.foreign import Foreign, ForeignFailure
from flightspec.conformance.records.starts import checked_seed, generator_state, kind_of
from flightspec.conformance.records.task import Env, Frame, Json, Task

Impl = str | Candidate | None


class Engine(ABC):
    def __init__(self, task: Task) -> None:
        self.task = task

    def reset(self, start: Json) -> Frame:
        match kind_of(start):
            case "seed":
                return self._reset({"seed": checked_seed(start["seed"])})
            case "generator":
                self._set_generator(generator_state(start["generator"]))
                return self._reset({})
        return self._reset(self.task.reset_into(start["scenario"]))

    @abstractmethod
    def steps(self, actions: Sequence[int]) -> Iterator[Frame]:
        """A frame for each action, as far as the episode's end."""

    @abstractmethod
    def _reset(self, arguments: Json) -> Frame: ...

    @abstractmethod
    def _set_generator(self, state: Json) -> None: ...


class Engines:
    """Gives each task its engine, all on one implementation. Use it as a context manager."""

    def __init__(self, impl: Impl = None, timeout: float | None = None) -> None:
        self.candidate = as_candidate(impl, timeout=timeout)
        self.name = self.candidate.name if self.candidate else None
        self._foreign: dict[str, Foreign] = {}

    def __enter__(self) -> "Engines":
        return self

    def __exit__(self, *error: object) -> None:
        for foreign in self._foreign.values():
            foreign.close()

    def on(self, task: Task) -> Engine:
        if self.candidate is None:
            return ReferenceEngine(task)
        if task.spec.name not in self._foreign:
            files = [Path(str(module.__file__)) for module in (probes, task.probes) if module]
            self._foreign[task.spec.name] = Foreign(self.candidate, task.spec.name, files)
        return CandidateEngine(task, self._foreign[task.spec.name])


class ReferenceEngine(Engine):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.env = task.make_reference()

    def steps(self, actions: Sequence[int]) -> Iterator[Frame]:
        for action in actions:
            frame = step_frame(self.task, self.env, self.env.step(action))
            yield frame
            if frame.ended:
                return

    def _reset(self, arguments: Json) -> Frame:
        return opening_frame(self.task, self.env, self.env.reset(**arguments))

    def _set_generator(self, state: Json) -> None:
        probes.set_generator(self.env, state)


def opening_frame(task: Task, env: Env, returned: tuple[Any, Any]) -> Frame:
    return Frame(*returned, task.probes and task.probes.scenario(env))


def step_frame(task: Task, env: Env, returned: tuple[Any, ...]) -> Frame:
    observation, reward, terminated, truncated, info = returned
    probed = task.probes and task.probes.state(env)
    return Frame(observation, info, probed, float(reward), bool(terminated), bool(truncated))


class CandidateEngine(Engine):
    def __init__(self, task: Task, foreign: Foreign) -> None:
        super().__init__(task)
        self.foreign = foreign
        self._probed = bool(task.probes) and "python" not in foreign.lacks
        self._arguments = task.arguments
        if "arguments" in foreign.lacks:
            if task.config != type(task)({}).config:
                raise NotARecord(f"{foreign.name} takes no arguments, so only the defaults can run")
            self._arguments = {}

    def steps(self, actions: Sequence[int]) -> Iterator[Frame]:
        if not actions:
            return
        call = {"op": "step", "actions": actions, "watch": ["state"] * self._probed}
        for reply in self.foreign.replies(call):
            yield self._read_step(reply)

    def _read_step(self, reply: Json) -> Frame:
        probed = reply["state"].get("value") if self._probed and "state" in reply else None
        match reply["value"]:
            case [seen, reward, bool(ended), bool(cut), dict(info)] if is_reward(reward):
                if abs(reward) < 1e300:  # NaN is not, and sums of these stay finite
                    return Frame(seen, info, probed, float(reward), ended, cut)
                raise ForeignFailure(f"{self.foreign.name} gave the reward {reward!r:.40}")
        wanted = "(observation, reward, terminated, truncated, info)"
        raise ForeignFailure(f"{self.foreign.name} did not return {wanted} from step()")

    def _reset(self, arguments: Json) -> Frame:
        self.foreign.make(self._arguments)
        match self.foreign.value({"op": "reset", "watch": [], **arguments}):
            case [seen, dict(info)]:
                return Frame(seen, info, self.foreign.probe("scenario") if self._probed else None)
        raise ForeignFailure(f"{self.foreign.name} did not return (observation, info) from reset()")

    def _set_generator(self, state: Json) -> None:
        if "python" in self.foreign.lacks:
            raise NotARecord("only a Python implementation can start from a generator's state")
        self.foreign.make(self._arguments)
        self.foreign.probe("set_generator", state)
