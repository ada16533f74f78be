"""Fly episodes on the reference, from which every figure comes."""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from flightspec.conformance.grading.results import Figures, Remark
from flightspec.conformance.records.engines import ReferenceEngine
from flightspec.conformance.records.recorder import Recorder
from flightspec.conformance.records.task import Frame, make_task
from flightspec.conformance.records.writing import as_line
from flightspec.reference.flight4d.actions import IDLE
from flightspec.reference.flight4d.constants import SPEC

TASK = make_task(SPEC.name, {})


class Moment(NamedTuple):
    """What a pilot is told when it must choose."""

    episode: int
    seed: int
    actions: list[int]
    frame: Frame


Pilot = Callable[[Moment], int]


class Mishap(Exception):
    """The pilot's code failed. The episode counts as failed, and idles to its end."""

    def __init__(self, remark: Remark) -> None:
        super().__init__(remark)
        self.remark = remark


@dataclass(frozen=True)
class Flown:
    actions: list[int]
    result: dict[str, Any]
    mishap: Remark | None
    record: bytes
    """A line of a records file, gzipped, if one was asked for."""

    @property
    def failed(self) -> bool:
        return self.mishap is not None or self.result["failed"]


def fly(seeds: Sequence[int], pilot: Pilot, recorded: bool = True) -> list[Flown]:
    engine = ReferenceEngine(TASK)
    return [_fly_one(engine, n, seed, pilot, recorded) for n, seed in enumerate(seeds, start=1)]


def _fly_one(
    engine: ReferenceEngine, number: int, seed: int, pilot: Pilot, recorded: bool
) -> Flown:
    recorder = Recorder(TASK, {"seed": seed}, engine.reset({"seed": seed}))
    actions: list[int] = []
    mishap = None
    while not recorder.frame.ended:
        try:
            action = IDLE if mishap else pilot(Moment(number, seed, actions, recorder.frame))
        except Mishap as raised:
            action, mishap = IDLE, raised.remark
        actions.append(action)
        recorder.add(action, next(engine.steps([action])))
    record = recorder.record()
    if mishap:
        record["note"] = f"Graded as failed. {mishap.text}"
    packed = gzip.compress(as_line(record).encode(), compresslevel=1, mtime=0) if recorded else b""
    return Flown(actions, record["result"], mishap, packed)


def add_up(episodes: Sequence[Flown]) -> Figures:
    return Figures(
        failed=sum(episode.failed for episode in episodes),
        congestion=sum(episode.result["congestion_total"] for episode in episodes),
        exit_miss=fmean(episode.result["exit_miss"] for episode in episodes),
        clearances=sum(episode.result["clearances"] for episode in episodes),
        touched=sum(episode.result["aircraft_involved"] for episode in episodes),
    )
