"""How routing agents are ranked: by what they earn on the same worlds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from flightspec.conformance.episodes.competition import Competition, Figures
from flightspec.conformance.episodes.loop import SEEDS
from flightspec.conformance.episodes.task import Json
from flightspec.spec import load

SPEC = load("routing")
_RULES = SPEC.file("competition.toml")


@dataclass(frozen=True)
class RoutingFigures(Figures):
    reward: float = field(metadata={"higher_is_better": True, "step": _RULES["reward_step"]})
    on_time: int = field(metadata={"higher_is_better": True})
    arrived: int = field(metadata={"higher_is_better": True})


class RoutingCompetition(Competition):
    spec = SPEC
    figures = RoutingFigures

    def public_seeds(self) -> tuple[int, ...]:
        return tuple(SEEDS)

    def score_episode(self, result: Json, errored: bool) -> Mapping[str, float]:
        if errored:
            return {"reward": 0.0, "on_time": 0, "arrived": 0}
        on_time, arrived = int(result["on_time"]), int(result["arrived"])
        return {"reward": result["return"], "on_time": on_time, "arrived": arrived}

    def is_failure(self, result: Json) -> bool:
        return not result["arrived"]


COMPETITION = RoutingCompetition()
