"""How routing agents are ranked: by what they earn on the same worlds."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from flightspec.conformance.episodes.competition import Competition, Figures
from flightspec.conformance.episodes.loop import SEEDS
from flightspec.conformance.episodes.task import Json, Task
from flightspec.reference.routing import OverBudgetError
from flightspec.spec import load

SPEC = load("routing")
CEILING = "optimal"
_RULES = SPEC.file("competition.toml")


@dataclass(frozen=True)
class RoutingFigures(Figures):
    reward: float = field(metadata={"higher_is_better": True, "step": _RULES["reward_step"]})
    on_time: int = field(metadata={"higher_is_better": True})
    arrived: int = field(metadata={"higher_is_better": True})


class RoutingCompetition(Competition):
    spec = SPEC
    figures = RoutingFigures
    starts_alike = True

    def public_seeds(self) -> tuple[int, ...]:
        return tuple(SEEDS)

    def score_episode(self, result: Json, errored: bool) -> Mapping[str, float]:
        if errored:
            return {"reward": 0.0, "on_time": 0, "arrived": 0}
        on_time, arrived = int(result["on_time"]), int(result["arrived"])
        return {"reward": result["return"], "on_time": on_time, "arrived": arrived}

    def is_failure(self, result: Json) -> bool:
        return not result["arrived"]

    def most_per_episode(self, task: Task) -> Mapping[str, float]:
        weights = ("W_DEADLINE", "W_ARRIVAL", "W_EARLINESS")
        return {"reward": sum(SPEC.constants[name] for name in weights), "on_time": 1, "arrived": 1}

    def remarks(self, task: Task) -> list[str]:
        exact = None
        with suppress(OverBudgetError):
            exact = task.expected(task.policy(CEILING), [])
        if exact is None:
            return task.remarks()
        return [
            *task.remarks(),
            f"The ceiling is {CEILING}, with a mean over all worlds of {exact['return']:.4f}. "
            "On a sample of worlds, another policy may be luckier.",
        ]


COMPETITION = RoutingCompetition()
