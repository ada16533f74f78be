"""Size the reward's terms against each other, before a training run is spent on them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, NamedTuple

from flightspec.conformance.core.candidates.confined import Sandbox
from flightspec.conformance.episodes.loop import SEEDS
from flightspec.conformance.episodes.task import Json, Record
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.output.terminal import columns
from flightspec.conformance.plugins.choice import make_task
from flightspec.conformance.policies.loader import check_policies
from flightspec.conformance.records import record
from flightspec.reference.flight4d import POLICIES
from flightspec.reference.flight4d.constants import FORMULA, SPEC
from flightspec.reference.flight4d.env import Costs
from flightspec.spec import InputError
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.validation import as_list
from flightspec.spec.support.words import counted

FORMAT = "flightspec.calibration.v1"
NO_BRAKE_RATIO: float = SPEC.file("calibration.toml")["no_brake_ratio"]["value"]
LESSER_TERMS = ("timeliness", "clearance")
WEIGHTS = ("w_safe", "w_clearance", "collision_rate", "gamma")
UNITS = {
    "safety": "a step with one conflict of severity 1",
    "timeliness": "a step with the whole fleet at its worst deviation",
    "clearance": "one clearance",
    "mid_air": "each step that a mid-air leaves unflown",
}
_ROUNDING = SPEC.tolerances["state"].absolute


class Caution(NamedTuple):
    kind: str
    message: str


@dataclass(frozen=True)
class Split:
    """One policy's episodes. Costs are discounted, and averaged over the worlds."""

    policy: str
    costs: dict[str, float]
    mid_airs: int
    clearances: float
    cheaper_to_crash: int
    """Episodes without a mid-air, in which one would at some step have cost less than the rest."""
    dearest_rest: float
    """The most that such a rest costs, for each step that a mid-air would be charged for."""


@dataclass(frozen=True)
class Calibration:
    config: Json
    seeds: Sequence[int]
    splits: list[Split]

    @property
    def prices(self) -> dict[str, float]:
        """What each term charges for its unit."""
        c = self.config
        return {
            "safety": FORMULA["safety_cost"](1, c["w_safe"]),
            "timeliness": FORMULA["timeliness_cost"](c["n_flights"], c["w_safe"], c["n_flights"]),
            "clearance": FORMULA["clearance_cost"](1, c["w_clearance"]),
            "mid_air": _charge(c["max_steps"] - 1, c),
        }

    @property
    def warnings(self) -> list[Caution]:
        return [*self._weights(), *self._outweighed(), *self._cheap_crashes()]

    @property
    def conclusion(self) -> Conclusion:
        """A warning is advice, so it fails nothing."""
        if count := len(self.warnings):
            finding = f"these weights have {counted(count, 'warning')}."
            return Conclusion(None, finding, next_step="Try others with --set before you train.")
        finding = "safety leads under every policy, and a crash never pays."
        return Conclusion(True, finding, next_step="These weights are fit to train with.")

    def to_json(self) -> Json:
        prices = self.prices
        return {
            "format": FORMAT,
            "spec": SPEC.stamp,
            "config": self.config,
            "seeds": list(self.seeds),
            "prices": prices,
            "ratios": {n: prices["safety"] / p if p else None for n, p in prices.items()},
            "policies": [asdict(split) for split in self.splits],
            "warnings": [caution._asdict() for caution in self.warnings],
        }

    def _weights(self) -> Iterator[Caution]:
        safety, clearance = self.prices["safety"], self.prices["clearance"]
        if not safety:
            yield Caution("no-safety", "w_safe is 0, so conflicts, delays and mid-airs are free.")
        elif clearance > safety:
            message = "One clearance outweighs a step of a head-on conflict. Lower w_clearance."
            yield Caution("outweighs-safety", message)
        elif safety >= NO_BRAKE_RATIO * clearance:
            yield Caution(
                "no-brake",
                f"At {ratio(safety, clearance)} in favour of acting, clearances are all but free, "
                "and a learner has little reason to stop giving them. Raise w_clearance.",
            )

    def _outweighed(self) -> Iterator[Caution]:
        for split in self.splits:
            for term in LESSER_TERMS:
                cost, safety = split.costs[term], split.costs["safety"]
                if cost > safety and not math.isclose(cost, safety, abs_tol=_ROUNDING):
                    message = f"the {term} term ({cost:.2f}) outweighs safety ({safety:.2f})."
                    yield Caution("outweighs-safety", f"Under {split.policy}, {message}")

    def _cheap_crashes(self) -> Iterator[Caution]:
        counts = [
            f"{split.cheaper_to_crash} of {split.policy}'s {len(self.seeds) - split.mid_airs}"
            for split in self.splits
            if split.cheaper_to_crash
        ]
        if counts:
            cure = "Raise w_safe."
            if self.config["w_safe"]:
                rate = max(split.dearest_rest for split in self.splits) / self.config["w_safe"]
                cure = f"A collision_rate of {math.ceil(rate * 100) / 100:g} would cover them all."
            yield Caution(
                "cheap-crash",
                f"A crash is cheaper than flying on at some step of {' and '.join(counts)} "
                f"episodes without a mid-air. {cure}",
            )


def calibrate(
    config: Mapping[str, Any] | None = None,
    seeds: Sequence[int] = SEEDS,
    progress: Progress = unwatched,
    policies: Sequence[str] = (),
    timeout: float | None = None,
    sandbox: Sandbox = "auto",
) -> Calibration:
    """Play each built-in policy, and any other `policies`, and split what each pays.

    All play the worlds of the same `seeds`, under `config`. `timeout` is the seconds that one call
    of a user's code may take. `sandbox` is as for `record`.
    """
    task = make_task(SPEC.name, config)
    whole, names = task.config, list(dict.fromkeys([*POLICIES, *as_list(policies)]))
    check_policies(names, task, sandbox)
    splits: list[Split] = []
    if not seeds:
        raise InputError("Calibration needs at least one world.")
    for policy in names:
        episodes = []
        for played in record(
            policy, seeds, spec=SPEC.name, config=whole, timeout=timeout, sandbox=sandbox
        ):
            episodes.append(_weigh(played))
            progress(len(splits) * len(seeds) + len(episodes), len(names) * len(seeds))
        splits.append(_split(policy, episodes, whole))
    return Calibration(whole, seeds, splits)


def ratio(first: float, second: float) -> str:
    """Write a ratio such as `86:1` or `1:3`."""
    if not first or not second:
        return f"{bool(first):d}:{bool(second):d}"
    times = max(first, second) / min(first, second)
    figure = f"{times:.0f}" if times >= 10 else f"{times:.2g}"
    return f"{figure}:1" if first >= second else f"1:{figure}"


class _Episode(NamedTuple):
    costs: dict[str, float]
    collided: bool
    clearances: int
    dearest_rest: float


def _weigh(played: Record) -> _Episode:
    steps, config, result = played["steps"], played["config"], played["result"]
    gamma = config["gamma"]
    costs = {
        term: math.fsum(-step["terms"][term] * gamma**t for t, step in enumerate(steps)) + 0.0
        for term in Costs._fields
    }
    rest = dearest = 0.0
    # A mid-air in step k is charged at once, in place of the discounted steps after k.
    if not result["collided"]:
        for k in range(len(steps) - 1, 0, -1):
            rest = gamma * (rest - steps[k]["reward"])
            dearest = max(dearest, rest / (config["max_steps"] - k))
    return _Episode(costs, result["collided"], result["clearances"], dearest)


def _split(policy: str, episodes: list[_Episode], config: Json) -> Split:
    charge = _charge(config["max_steps"] - 1, config)
    return Split(
        policy,
        costs={term: fmean(episode.costs[term] for episode in episodes) for term in Costs._fields},
        mid_airs=sum(episode.collided for episode in episodes),
        clearances=fmean(episode.clearances for episode in episodes),
        cheaper_to_crash=sum(episode.dearest_rest > charge + _ROUNDING for episode in episodes),
        dearest_rest=max(episode.dearest_rest for episode in episodes),
    )


def _charge(step: int, config: Json) -> float:
    weights = config["max_steps"], config["collision_rate"], config["w_safe"]
    return float(FORMULA["mid_air_cost"](step, *weights))


def calibration_lines(calibration: Calibration) -> list[str]:
    """Lay a calibration out for the terminal."""
    weights = ", ".join(f"{name}={calibration.config[name]:g}" for name in WEIGHTS)
    prices, worlds = calibration.prices, len(calibration.seeds)
    ratios = {term: ratio(prices["safety"], p) for term, p in prices.items()} | {"safety": ""}
    by_design = [[_label(term), f"{prices[term]:g}", ratios[term], UNITS[term]] for term in prices]
    measured = ["policy", *map(_label, prices), "total", *(f"safety:{t}" for t in LESSER_TERMS)]
    return [
        f"Flight4DEnv with {weights}",
        "",
        *columns([["term", "price", "safety:term", "paid for"], *by_design], words=(0, -1)),
        "",
        f"Mean discounted cost of an episode, over the same {counted(worlds, 'world')}",
        *columns([measured, *map(_row, calibration.splits)]),
        "",
        *(
            f"{s.policy}: a mid-air in {s.mid_airs} of {worlds}, {s.clearances:.1f} clearances each"
            for s in calibration.splits
        ),
    ]


def _row(split: Split) -> list[str]:
    costs = {term: round(cost, 9) for term, cost in split.costs.items()}
    ratios = [ratio(costs["safety"], costs[term]) if costs[term] else "-" for term in LESSER_TERMS]
    return [split.policy, *(f"{c:.2f}" for c in (*costs.values(), sum(costs.values()))), *ratios]


def _label(term: str) -> str:
    return term.replace("_", "-")
