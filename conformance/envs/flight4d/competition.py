"""The course's competition: its figures, public seeds, traces and gate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flightspec.conformance.envs.flight4d.traces import read_trace
from flightspec.conformance.episodes.competition import Competition, Figures
from flightspec.conformance.episodes.task import Json, Task
from flightspec.reference.flight4d.constants import SPEC

_RULES = SPEC.file("competition.toml")


@dataclass(frozen=True)
class Flight4DFigures(Figures):
    failed: int
    congestion: int
    exit_miss: float = field(metadata={"step": _RULES["exit_miss_step"]})
    clearances: int
    touched: int


class Flight4DCompetition(Competition):
    spec = SPEC
    figures = Flight4DFigures

    def public_seeds(self) -> tuple[int, ...]:
        return self.seeds_from_salt(self.rules["public_salt"])

    def score_episode(self, result: Json, errored: bool) -> Mapping[str, float]:
        return {
            "failed": int(errored or result["failed"]),
            "congestion": result["congestion_total"],
            "exit_miss": result["exit_miss"],
            "clearances": result["clearances"],
            "touched": result["aircraft_involved"],
        }

    def is_failure(self, result: Json) -> bool:
        return bool(result["failed"])

    def read_trace(self, data: bytes, seeds: Sequence[int], task: Task) -> dict[int, list[int]]:
        return read_trace(data, seeds, task)

    def gate_rules(self) -> list[str]:
        gate, rules = self.rules["gate"], SPEC.rules.values()
        return [r.id for r in rules if r.level == gate["level"] or r.topic in gate["topics"]]


COMPETITION = Flight4DCompetition()
