"""Run each policy over the same worlds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, count
from statistics import fmean
from typing import Any

from flightspec.conformance.comparison.paired import CONFIDENCE, Pair, pair_up
from flightspec.conformance.core.candidates.confined import Sandbox
from flightspec.conformance.episodes.engines import Engines, Impl
from flightspec.conformance.episodes.loop import SEEDS, play_worlds
from flightspec.conformance.episodes.starts import checked_seeds
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Record, Task
from flightspec.conformance.plugins.choice import make_task
from flightspec.conformance.policies.loader import check_policies, open_policy
from flightspec.spec import InputError
from flightspec.spec.loader import format_of
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.validation import as_list

FORMAT = format_of("comparison")


@dataclass(frozen=True)
class Run:
    policy: str
    records: list[Record] = field(repr=False)
    means: dict[str, float]
    expected: dict[str, float] | None
    """The exact means over all worlds, where the environment can compute them."""
    expected_left_out: str | None = None
    """Why they were left out, if it was for the work that they would take."""

    @property
    def results(self) -> list[Json]:
        return [record["result"] for record in self.records]

    @property
    def reasons(self) -> dict[str, int]:
        return dict(Counter(str(result["reason"]) for result in self.results).most_common())


@dataclass(frozen=True)
class Comparison:
    task: Task
    seeds: list[int]
    impl: str | None
    runs: list[Run]
    pairs: list[Pair]

    def to_json(self) -> Json:
        names = ["reason", *(measure.name for measure in self.task.measures)]
        parts = ("policy", "means", "reasons", "expected", "expected_left_out")
        return {
            "format": FORMAT,
            "spec": self.task.spec.stamp,
            "impl": self.impl,
            "config": self.task.config,
            "seeds": self.seeds,
            "confidence": CONFIDENCE,
            "remarks": self.task.remarks(),
            "runs": [
                {
                    **{part: getattr(run, part) for part in parts},
                    "worlds": [{name: result[name] for name in names} for result in run.results],
                }
                for run in self.runs
            ],
            "pairs": [pair.to_json() for pair in self.pairs],
        }


def compare(
    policies: Sequence[str] = (),
    seeds: Iterable[int] = SEEDS,
    *,
    spec: str | None = None,
    config: Mapping[str, Any] | None = None,
    impl: Impl = None,
    timeout: float | None = None,
    progress: Progress = unwatched,
    sandbox: Sandbox = "auto",
) -> Comparison:
    """Every policy against every other. With none named, the built-in ones.

    `timeout` is the seconds that one call of a user's code may take.
    A submission's code or a checkpoint runs in the sandbox or not at all, unless `sandbox` is off.
    """
    policies = as_list(policies)
    task, worlds = make_task(spec, config, policies), list(checked_seeds(seeds))
    policies = policies or task.compared or task.policies
    if not worlds or len(set(worlds)) < len(worlds):
        raise InputError("A comparison needs at least one seed, and no seed twice.")
    check_policies(policies, task, sandbox)
    played, runs = count(1), []
    with Engines(impl, timeout) as engines:
        engine = engines.on(task)
        for name, label in zip(policies, _labels(policies), strict=True):
            with open_policy(name, task, timeout, sandbox=sandbox) as policy:
                records = []
                for record in play_worlds(engine, policy, label, worlds):
                    records.append(record)
                    progress(next(played), len(policies) * len(worlds))
                runs.append(_summarise(label, policy, records, task))
    pairs = [
        pair_up((first.policy, second.policy), (first.results, second.results), worlds, task)
        for first, second in combinations(runs, 2)
    ]
    return Comparison(task, worlds, engines.name, runs, pairs)


def _labels(names: Sequence[str]) -> list[str]:
    """The names, numbered where a policy is compared with itself."""
    repeats = (names[:place].count(name) for place, name in enumerate(names))
    return [f"{name} ({n + 1})" if n else name for name, n in zip(names, repeats, strict=True)]


def _summarise(label: str, policy: PolicyAdapter, records: list[Record], task: Task) -> Run:
    for record in records:
        if problem := unmeasurable(record["result"], task):
            where = f"Policy {label}, seed {record['start']['seed']}"
            raise InputError(f"{where}: the implementation's {problem}.")
    means = {m.name: fmean(record["result"][m.name] for record in records) for m in task.measures}
    try:
        return Run(label, records, means, task.expected(policy, records))
    except InputError as over_budget:
        return Run(label, records, means, None, str(over_budget))


def unmeasurable(result: Json, task: Task) -> str | None:
    for measure in task.measures:
        value = result.get(measure.name)
        if not isinstance(value, int | float) or not abs(value) < 1e150:  # so that squares fit
            return f"{measure.name} is {value!r:.40}, not a finite number"
    return None
