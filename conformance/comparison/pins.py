"""Pin a run, and check a later one against it, world by world."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flightspec.conformance.comparison.paired import Pair, pair_up, without_terms
from flightspec.conformance.comparison.runs import Comparison, Run, unmeasurable
from flightspec.conformance.core.differences import Difference, first_difference, show_apart
from flightspec.conformance.episodes.claim import ReplayMismatch, require_same
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.task import RETURN, FilePath, Json, Record, Task
from flightspec.conformance.plugins.choice import task_kind
from flightspec.conformance.plugins.registry import get_plugin, load_plugin
from flightspec.conformance.records.claims import check_version
from flightspec.reference.streams import numpy_streams_changed
from flightspec.spec import InputError, schema
from flightspec.spec.loader import format_of
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.files import write_file
from flightspec.spec.support.validation import read_json_file

FORMAT = format_of("run")


@dataclass(frozen=True)
class Regression:
    """One policy now, against the same policy as it was pinned."""

    pair: Pair
    moved: list[tuple[int, Difference]]
    """Each world that moved: its seed, and the first field that differs."""

    @property
    def worse(self) -> list[str]:
        """Where it lost significantly. Only the return and yes/no outcomes count."""
        deciding = (
            c for c in self.pair.contrasts.values() if c.measure.yes_no or c.measure == RETURN
        )
        return [contrast.measure.name for contrast in deciding if contrast.verdict == "worse"]

    def fails(self, no_worse: bool = False) -> bool:
        """Whether it moved at all or, with `no_worse`, lost significantly."""
        return bool(self.worse if no_worse else self.moved)

    def to_json(self) -> Json:
        moved = [{"seed": seed, "change": describe_move(found)} for seed, found in self.moved]
        return {"moved": moved, "worse": self.worse, "pair": self.pair.to_json()}


@dataclass(frozen=True)
class Pin:
    path: Path
    spec: str
    config: Json
    policies: dict[str, list[Json]]

    @property
    def seeds(self) -> list[int]:
        return [int(world["seed"]) for world in next(iter(self.policies.values()))]

    def arguments(
        self,
        policies: Sequence[str] = (),
        seeds: Sequence[int] = (),
        spec: str | None = None,
        config: Json | None = None,
    ) -> Json:
        """Arguments for `compare` that repeat the pinned run, but for those given."""
        if spec is not None and load_plugin(spec).name != self.spec:
            raise InputError(f"{self.path} pins a run of {self.spec}, not of {spec}.")
        if not policies and not set(self.policies) <= set(task_kind(self.spec).policies):
            # A file is data: it never gets to choose which code is run.
            raise InputError(
                f"Name the policies to run. {self.path} pins {', '.join(self.policies)}."
            )
        return {
            "policies": policies or list(self.policies),
            "seeds": seeds or self.seeds,
            "spec": self.spec,
            "config": self.config | (config or {}),
        }

    def check(self, comparison: Comparison) -> list[Regression]:
        """One for each policy, failures last. The task and the seeds must be the pinned ones."""
        self._require_task(comparison.task, comparison.seeds)
        names = self._match([run.policy for run in comparison.runs])
        pairs = zip(comparison.runs, names, strict=True)
        found = [self._check_run(run, name, comparison.task) for run, name in pairs]
        return sorted(found, key=lambda one: (bool(one.worse), bool(one.moved)))

    def _require_task(self, task: Task, seeds: Sequence[int]) -> None:
        try:
            require_same(task.spec.name, self.spec, "spec")
            require_same(task.config, self.config, "config")
            require_same(list(seeds), self.seeds, "seeds")
        except ReplayMismatch as untrue:
            change = describe_move(untrue.difference)
            raise InputError(f"{self.path} pins another task: {change}.") from None
        if "seed" in task.numpy_starts and numpy_streams_changed():
            raise InputError(
                "This NumPy draws other worlds from a seed than the spec's NumPy does."
            )

    def _match(self, names: Sequence[str]) -> list[str]:
        """The pinned name for each. New names stand, in order, for the pinned ones left over."""
        new = [name for name in names if name not in self.policies]
        left_over = [name for name in self.policies if name not in names]
        if new and len(new) != len(left_over):
            raise InputError(
                f"{self.path} pins {', '.join(self.policies)}, and not {', '.join(new)}. New names "
                f"stand for the pinned ones left over, so name {len(left_over) or 'none'} of them."
            )
        return [name if name in self.policies else left_over.pop(0) for name in names]

    def _check_run(self, run: Run, name: str, task: Task) -> Regression:
        pinned, moved = self.policies[name], []
        for record, then in zip(run.records, pinned, strict=True):
            if problem := unmeasurable(then["result"], task):
                raise InputError(f"{self.path}: {name}, seed {then['seed']}: {problem}.")
            now = _world(record)
            # The later values are the typed ones: a file may spell the float 0.0 as 0.
            found = first_difference(then["result"], now["result"], "result", task.tolerance)
            if found := _changed_action(then["actions"], now["actions"]) or found:
                moved.append((now["seed"], Difference(found.field, found.expected, found.actual)))
        results = run.results, [world["result"] for world in pinned]
        pair = pair_up((run.policy, f"pinned {name}"), results, self.seeds, task)
        return Regression(replace(pair, differs_otherwise=bool(moved)), moved)


def describe_move(difference: Difference) -> str:
    now, then = show_apart(difference.actual, difference.expected)
    return f"{difference.field} is {now}, and was pinned as {then}"


def save_pin(comparison: Comparison, path: FilePath, *, force: bool = False) -> None:
    """Pin a run in `path`, one world a line, so that a change reads well in a diff.

    Only with `force` does it replace a file that holds anything but a pinned run.
    """
    protect((path, Kind.PIN), force=force)
    task = comparison.task
    header = json.dumps({"format": FORMAT, "spec": task.spec.stamp, "config": task.config})
    runs = [
        f"{json.dumps(run.policy)}: [\n" + ",\n".join(json.dumps(_world(r)) for r in run.records)
        for run in comparison.runs
    ]
    write_file(path, header[:-1] + ', "policies": {\n' + "\n],\n".join(runs) + "\n]}}\n")


def load_pin(path: FilePath) -> Pin:
    data = read_json_file(Path(path), schema("run"))
    pin = Pin(Path(path), data["spec"]["name"], data["config"], data["policies"])
    try:
        check_version(data["spec"]["version"], get_plugin(pin.spec).spec)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if any([world["seed"] for world in worlds] != pin.seeds for worlds in pin.policies.values()):
        raise InputError(f"{path}: its policies do not all have the same seeds.")
    return pin


def _world(record: Record) -> Json:
    result = without_terms(record["result"])
    return {"seed": record["start"]["seed"], "actions": actions_of(record), "result": result}


def _changed_action(then: list[int], now: list[int]) -> Difference | None:
    pairs = enumerate(zip(then, now, strict=False), start=1)
    found = (first_difference(a, b, f"the action of step {step}") for step, (a, b) in pairs)
    return next(filter(None, found), None) or first_difference(len(then), len(now), "result.steps")
