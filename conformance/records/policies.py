"""Policies by name: the environment's own, or a user's class in another process."""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from flightspec.conformance.candidates import Candidate
from flightspec.conformance.records.foreign import Foreign, ForeignFailure
from flightspec.conformance.records.task import Frame, Json, Policy, Task
from flightspec.spec import InputError
from flightspec.spec.errors import did_you_mean

_NO_ARGUMENTS: Json = {}


class UserPolicy(Policy):
    """A class that is built with no arguments and has Stable-Baselines3's `predict`."""

    def __init__(self, foreign: Foreign, n_actions: int) -> None:
        self.foreign, self.n_actions = foreign, n_actions
        self._wants_mask = False

    def begin(self, seed: int) -> None:
        self.foreign.make(_NO_ARGUMENTS)
        self._wants_mask = self.foreign.probe("begin_episode", zlib.crc32(f"{seed}".encode()))

    def act(self, frame: Frame) -> Any:
        seen = frame.observation
        extras = {"action_masks": seen[-self.n_actions :] > 0} if self._wants_mask else {}
        match self.foreign.probe("predict", seen, extras):
            case [action, _]:
                return action
            case other:
                wanted = "must return (action, state) from predict()"
                raise ForeignFailure(f"{self.foreign.name} {wanted}, not {other!r:.60}")


@contextmanager
def open_policy(name: str, task: Task, timeout: float | None = None) -> Iterator[Policy]:
    check_policy_name(name, task)
    if task.knows_policy(name):
        yield task.policy(name)
    else:
        candidate = Candidate(name) if timeout is None else Candidate(name, timeout=timeout)
        with closing(Foreign(candidate, task)) as foreign:
            yield UserPolicy(foreign, task.n_actions)


def check_policy_name(name: str, task: Task) -> None:
    if not task.knows_policy(name) and not {":", "."} & set(name):
        hint = did_you_mean(name.lower(), task.policies)
        raise InputError(
            f"{task.spec.title} has no policy {name!r}.{hint} Choose from "
            f"{', '.join(task.policies)}, or name a class of your own as pkg:Class."
        )
