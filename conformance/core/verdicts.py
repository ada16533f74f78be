"""Verdicts, and the report that holds them."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.candidates import Candidate, WorkerError
from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.compared import Compared
from flightspec.conformance.core.crashes import Crashes
from flightspec.conformance.core.discrepancies import Discrepancy
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.script import Script, script_to_json
from flightspec.spec import LEVELS, Rule, Spec
from flightspec.spec.loader import SINGLE_ENV, format_of

FORMAT = format_of("check")
Status = Literal["passed", "failed", "blocked", "skipped", "unexercised"]


@dataclass(frozen=True)
class Evidence:
    """Where a rule was broken, and a script that breaks it again."""

    message: str
    place: str = ""
    """Such as `seed 7, step 11`."""
    expected: Any = None
    actual: Any = None
    details: str = ""
    config: dict[str, Any] = field(default_factory=dict)
    """The constructor arguments that differ from the defaults."""
    seed: int | None = None
    step: int | None = None
    actions: str = ""
    earlier: str = ""
    """The seeds and actions of the episodes that its instance had played before."""
    script: Script = field(default_factory=list)
    repeats: int = 1
    """How often a rerun plays the script, as it breaks the rule only by chance."""
    checksums: list[int] = field(default_factory=list)
    """That of the observation at each step of the episode, by which loops in it are found."""
    states: list[Any] = field(default_factory=list)
    """What the `state` probe saw at each step of the episode, as far as the violation."""
    infos: list[dict[str, Any]] = field(default_factory=list)
    focus: tuple[int, ...] = ()
    """The numbers of those whom it concerns, for a drawing to mark."""
    error: WorkerError | None = None
    """The exception or breakdown that it reports, if any."""
    discrepancy: Discrepancy | None = None
    """For a whole sample: how its distribution differs. Such a script is not shrunk."""
    cause: str = ""
    """The key of the one among its rule's `hints` that fits."""
    compared: Compared | None = None
    """What a reproducer asserts. None if no one place shows it."""
    reproducer: str | None = None
    """The path of that file, once it is saved."""
    reproducer_asserts: bool | None = None
    """False if the failure is no plain assertion, so that the file only makes the calls."""

    @property
    def summary(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message

    @property
    def config_text(self) -> str:
        """The constructor arguments, as in `n_range=(3, 5), seed=1`."""
        return ", ".join(f"{name}={value!r:.60}" for name, value in self.config.items())

    @property
    def reproducer_line(self) -> list[str]:
        """The line of a report that names the reproducer, if there is one."""
        caveat = "" if self.reproducer_asserts else " (makes the calls, and asserts nothing)"
        return [f"  reproducer: {self.reproducer}{caveat}"] if self.reproducer else []

    def to_json(self) -> dict[str, Any]:
        names: tuple[str, ...] = (
            "place",
            "expected",
            "actual",
            "details",
            "config",
            "seed",
            "step",
            "actions",
        )
        names += ("earlier", "repeats", "reproducer", "reproducer_asserts")
        fields = {name: _jsonable(plain(getattr(self, name))) for name in names}
        if self.discrepancy:
            fields["distribution"] = self.discrepancy.to_json()
        return {"message": self.summary, **fields, "script": script_to_json(self.script)}


@dataclass(frozen=True)
class Verdict:
    rule: Rule
    status: Status
    count: int = 0
    """How often the rule's situation arose."""
    evidence: Evidence | None = None
    reason: str = ""
    """Why it was blocked or skipped."""
    blocked_by: tuple[str, ...] = ()
    """The failed rules at the root of a blocked one."""
    selected: bool = True
    known: bool = False
    """A failure that the caller's known-failures file accepts, or one blocked only by such."""
    decides: bool = True
    """False if only behaviour decides the run, and this rule is about something else."""
    lacking: tuple[str, ...] = ()
    """The features for want of which it was skipped."""
    unreached: bool = False
    """Whether its situation never arose, in traces that its check could read."""
    credit: float = 0.0
    """The share of its points that it earns though it has not passed."""
    explained_by: "Verdict | None" = None
    """Advice that it needs and that was broken, which is the likely cause of its failure."""

    @property
    def hint(self) -> str:
        """The hint that fits the evidence."""
        cause = self.evidence.cause if self.evidence else ""
        own = dict(self.rule.hints).get(cause, self.rule.hint)
        if (advice := self.explained_by) and advice.evidence:
            return f"The likely cause: {advice.evidence.message}. {advice.hint} Otherwise: {own}"
        return own

    @property
    def counts_against(self) -> bool:
        unmet = self.status in ("failed", "blocked")
        return unmet and self.selected and self.decides and not self.known

    def to_json(self) -> dict[str, Any]:
        of_rule = ("id", "level", "topic", "aspect", "statement")
        own = ("status", "count", "reason", "blocked_by", "known")
        return {
            **{name: getattr(self.rule, name) for name in of_rule},
            **{name: getattr(self, name) for name in own},
            "evidence": self.evidence.to_json() if self.evidence else None,
        }


@dataclass(frozen=True)
class Report:
    """Every rule's verdict, in the order in which failures should be read."""

    spec: Spec
    impl: str
    verdicts: list[Verdict]
    steps: int = 0
    seed: int | None = None
    """The seed of a thorough search."""
    notes: tuple[str, ...] = ()
    whole_suite: bool = True
    """False when one saved script was run, which proves no level."""
    thorough: bool = False
    advice: tuple[Verdict, ...] = ()
    """What nothing forbids, but the user would want to hear of. It is never a failure."""
    lacks: tuple[str, ...] = ()
    """The optional features that the candidate does not have."""
    precision: str = "float64"
    reach: Reach = field(default_factory=Reach)
    candidate: Candidate | None = None
    aid: str | None = None
    """Which generators the worker seeded, for a candidate whose `reset` ignores its seed."""
    invariants: tuple[Invariant, ...] = ()
    crashes: Crashes = field(default_factory=Crashes)
    """How much ran of the plays that every check makes."""
    further_crashes: Crashes = field(default_factory=Crashes)
    """The same for the rounds that a salt or a seed adds."""

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.status == "failed"]

    @property
    def passed(self) -> bool:
        return not (self.reach.gaps or any(verdict.counts_against for verdict in self.verdicts))

    @property
    def only_behaviour_decides(self) -> bool:
        return not all(verdict.decides for verdict in self.verdicts)

    @property
    def loaded(self) -> bool:
        return all(verdict.rule.name != "api.loads" for verdict in self.failures)

    @property
    def level(self) -> str | None:
        """The highest level at which nothing is failed, blocked or skipped.

        The rules of an optional feature do not hold it back. Python's surface is not optional.
        """
        owed = {"python", SINGLE_ENV}
        return self._highest_level(
            [v for v in self.verdicts if not v.lacking or owed & {*v.lacking}]
        )

    @property
    def behaviour(self) -> str | None:
        """The highest level over the behaviour rules, but for those of features that it lacks."""
        judged = [v for v in self.verdicts if v.rule.aspect == "behaviour" and not v.lacking]
        return self._highest_level(judged)

    @property
    def same_seeds(self) -> bool | None:
        """Whether a seed gives the original's scenario; None if the run could not tell."""
        of_seeds = [v for v in self.verdicts if v.rule.aspect == "seeds" and not v.rule.is_case]
        statuses = {verdict.status for verdict in of_seeds if not verdict.lacking}
        if "failed" in statuses:
            return False
        return True if statuses - {"unexercised"} == {"passed"} and self.whole_suite else None

    def _highest_level(self, verdicts: list[Verdict]) -> str | None:
        if self.spec.is_handout or self.reach.gaps:
            return None
        unmet = [v for v in verdicts if v.status not in ("passed", "unexercised")]
        lowest = min((LEVELS.index(v.rule.level) for v in unmet), default=len(LEVELS))
        return LEVELS[lowest - 1] if lowest and self.whole_suite else None

    @property
    def counts(self) -> Counter[Status]:
        return Counter(verdict.status for verdict in self.verdicts)

    def __getitem__(self, rule_id: str) -> Verdict:
        return {verdict.rule.id: verdict for verdict in self.verdicts}[rule_id]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "spec": self.spec.stamp,
            "impl": self.impl,
            "level": self.level,
            "behaviour": self.behaviour,
            "same_seeds": self.same_seeds,
            "lacks": list(self.lacks),
            "precision": self.precision,
            "passed": self.passed,
            "failures": [verdict.rule.id for verdict in self.failures],
            "steps": self.steps,
            "reached": self.reach.to_json(self.steps),
            "seed": self.seed,
            "notes": self.notes,
            "advice": [
                {"id": v.rule.id, "statement": v.rule.statement}
                | {"message": v.evidence and v.evidence.summary, "hint": v.hint}
                for v in self.advice
            ],
            "rules": [verdict.to_json() for verdict in self.verdicts],
        }


def _jsonable(value: Any) -> Any:
    """Strict JSON has no NaN, and no form for a foreign object."""
    if isinstance(value, dict):
        return {key: _jsonable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_jsonable(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, int | str | None) else repr(value)
