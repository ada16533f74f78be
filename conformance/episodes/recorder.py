"""Turn an episode's frames into a record. Writing and verifying both go through here."""

import math
from typing import Any

import numpy as np

from flightspec.conformance.episodes.task import Json, Record, Task, Transition
from flightspec.reference.streams import numpy_streams_changed
from flightspec.spec.loader import format_of

FORMAT = format_of("record")


class Recorder:
    """One episode, as it is played."""

    def __init__(self, task: Task, start: Json, opening: Transition) -> None:
        self.task, self.start, self.frame = task, start, opening
        self.scenario = task.scenario(opening)
        self.steps: list[Json] = []

    def add(self, action: int, frame: Transition) -> Json:
        step = {
            "action": action,
            **self.task.step_facts(self.frame, action, frame),
            "terminated": frame.terminated,
            "truncated": frame.truncated,
            "terms": self.task.terms(frame),
            "reward": frame.reward,
        }
        self.steps.append(step)
        self.frame = frame
        return step

    def result(self) -> Json:
        return {
            "steps": len(self.steps),
            "finished": self.frame.ended,
            **self.task.result_facts(self.frame, len(self.steps)),
            "terms": _totals([step["terms"] for step in self.steps]),
            "return": math.fsum(step["reward"] for step in self.steps),
        }

    def record(self, policy: str | None = None) -> Record:
        return {
            "format": FORMAT,
            "spec": self.task.spec.stamp,
            **({"policy": policy} if policy else {}),
            **({"numpy_changed": np.__version__} if numpy_streams_changed() else {}),
            "config": self.task.config,
            **self.task.identity,
            "start": self.start,
            "scenario": self.scenario,
            "steps": self.steps,
            "result": self.result(),
        }


def actions_of(record: Record) -> list[int]:
    return [step["action"] for step in record["steps"]]


def _totals(terms: list[Any]) -> dict[str, float] | None:
    if not terms or None in terms:
        return None
    return {name: math.fsum(step[name] for step in terms) for name in terms[0]}
