"""Policies by name: the environment's own, or a user's class in another process."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flightspec.conformance.core.candidates import Candidate, WorkerClient
from flightspec.conformance.core.candidates.names import parse_code_name
from flightspec.conformance.core.candidates.remote import RemoteObject
from flightspec.conformance.core.candidates.values import packed
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Task, Transition
from flightspec.spec import InputError
from flightspec.spec.support.words import did_you_mean

POLICY_PROBES = Path(__file__).with_name("policy_probes.py")


class RemotePolicy(PolicyAdapter):
    """A user's object that has Stable-Baselines3's `predict`."""

    def __init__(
        self,
        remote: RemoteObject,
        task: Task,
        arguments: Json | None = None,
        deterministic: bool = True,
    ) -> None:
        """`arguments` are for its constructor, and `deterministic` is for `predict`."""
        self.remote, self.task = remote, task
        self.arguments, self.deterministic = arguments or {}, deterministic
        self._wants_mask: bool | None = None

    def begin(self, seed: int) -> None:
        self.begin_from(f"{seed}".encode())

    def begin_from(self, entropy: bytes) -> None:
        """Begin an episode, with the policy's global generators seeded from `entropy`."""
        self.remote.make(self.arguments)
        self.remote.probe("begin_episode", zlib.crc32(entropy))
        if self._wants_mask is None:
            self._wants_mask = self.remote.probe("wants_mask") is True

    def act(self, frame: Transition) -> Any:
        answer = self.predict(frame.observation, frame)
        if "action" not in answer:
            wanted = "must return (action, state) from predict()"
            raise self.remote.bad_result(f"{wanted}, not {answer['instead']:.60}")
        return answer["action"]

    def predict(self, observation: Any, frame: Transition) -> Json:
        """Its `action` for `observation`, or what it returned `instead`. `frame` has the mask."""
        options: Json = {"deterministic": self.deterministic}
        if self._wants_mask:
            options["action_masks"] = frame.observation[-self.task.n_actions :] > 0
        sent = packed(observation) if hasattr(observation, "tobytes") else observation
        answer = self.remote.probe("act", sent, options)
        return answer if isinstance(answer, dict) else {"instead": ""}


@contextmanager
def open_policy(name: str, task: Task, timeout: float | None = None) -> Iterator[PolicyAdapter]:
    """The task's built-in policy called `name`, or else the user's class of that name.

    `timeout` is the seconds that one call of the user's code may take.
    """
    check_policy_name(name, task)
    if task.knows_policy(name):
        yield task.policy(name)
    else:
        candidate = Candidate(name) if timeout is None else Candidate(name, timeout=timeout)
        with WorkerClient(candidate, task.spec.name, [POLICY_PROBES]) as client:
            remote = RemoteObject(client, "policy")
            remote.load()
            yield RemotePolicy(remote, task)


def check_policy_name(name: str, task: Task) -> None:
    if not task.knows_policy(name) and not parse_code_name(name).module:
        raise InputError(
            f"{task.spec.title} has no policy {name!r}.{did_you_mean(name.lower(), task.policies)} "
            f"Choose from {', '.join(task.policies)}, or name a class of your own as pkg:Class."
        )
