"""Policies by name: the environment's own, or a user's class in another process."""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from flightspec.conformance.candidates import Candidate
from flightspec.conformance.records.foreign import Foreign, ForeignFailure
from flightspec.conformance.records.task import Frame, Json, Policy, Task, task_kinds
from flightspec.spec import InputError
from flightspec.spec.support.words import did_you_mean

POLICY_PROBES = Path(__file__).with_name("policy_probes.py")
_NO_ARGUMENTS: Json = {}


class UserPolicy(Policy):
    """A class that is built with no arguments and has Stable-Baselines3's `predict`."""

    def __init__(self, foreign: Foreign, n_actions: int) -> None:
        self.foreign, self.n_actions = foreign, n_actions
        self._wants_mask: bool | None = None

    def begin(self, seed: int) -> None:
        self.foreign.make(_NO_ARGUMENTS)
        self.foreign.probe("begin_episode", zlib.crc32(f"{seed}".encode()))
        if self._wants_mask is None:
            self._wants_mask = self.foreign.probe("wants_mask")

    def act(self, frame: Frame) -> Any:
        seen = frame.observation
        extras = {"action_masks": seen[-self.n_actions :] > 0} if self._wants_mask else {}
        answer = self.foreign.probe("act", seen, {"deterministic": True, **extras})
        if "action" not in answer:
            wanted = "must return (action, state) from predict()"
            raise ForeignFailure(f"{self.foreign.name} {wanted}, not {answer['instead']:.60}")
        return answer["action"]


@contextmanager
def open_policy(name: str, task: Task, timeout: float | None = None) -> Iterator[Policy]:
    check_policy_name(name, task)
    if task.knows_policy(name):
        yield task.policy(name)
    else:
        candidate = Candidate(name) if timeout is None else Candidate(name, timeout=timeout)
        with closing(Foreign(candidate, task.spec.name, [POLICY_PROBES])) as foreign:
            yield UserPolicy(foreign, task.n_actions)


def check_policy_name(name: str, task: Task) -> None:
    if not task.knows_policy(name) and not {":", "."} & set(name):
        hint = did_you_mean(
            name.lower(), [p for kind in task_kinds() for p in kind.policies if p != name]
        )
        raise InputError(
            f"{task.spec.title} has no policy {name!r}.{hint} Choose from "
            f"{', '.join(task.policies)}, or name a class of your own as pkg:Class."
        )
