"""What grading finds: a `Result` for each submission, and the `Grades` of a class."""

from collections import Counter, defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from flightspec.conformance.core.verdicts import Status as RuleStatus
from flightspec.conformance.episodes.competition import Figures
from flightspec.conformance.plugins.registry import working_plugins
from flightspec.spec import InputError, schema
from flightspec.spec.loader import format_of
from flightspec.spec.support.validation import read_json_file

Kind = Literal["agents", "envs"]
Status = Literal[
    "graded",
    "baseline",
    "refused",
    "unloadable",
    "gate-failed",
    "crashed",
    "timed-out",
    "over-limit",
    "not-gradable",
    "grader-error",
]
EARNING = ("passed", "unexercised")


@dataclass(frozen=True)
class Remark:
    """Something to tell a student."""

    text: str
    details: str = ""
    withheld: str = ""
    """The whole story, for the instructor alone, where it could give a secret away."""


@dataclass(frozen=True)
class Mark:
    """One rule's verdict on one submission."""

    rule: str
    level: str
    topic: str
    statement: str
    status: RuleStatus
    points: float = 0.0
    max_points: float = 0.0
    hidden: bool = False
    hint: str = ""
    remark: Remark | None = None
    """The evidence of a failure, or why the rule was blocked or skipped."""


@dataclass
class Result:
    submission: str
    status: Status = "graded"
    message: str = ""
    """Why it has this status. Like the flags, it holds no secret and names no hidden rule."""
    sha256: str = ""
    flags: list[str] = field(default_factory=list)
    """What deserves a look, though it changed no score."""
    remarks: list[Remark] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    """For an environment every rule, and for an agent with its own environment the gate's."""
    team: str = ""
    recorded: dict[str, str] = field(default_factory=dict)
    rank: int | None = None
    figures: Figures | None = None
    failed_episodes: list[int] = field(default_factory=list)
    """Places in the seed list, from 1."""
    score: float | None = None
    max_score: float | None = None
    level: str = ""
    details: dict[str, Any] = field(default_factory=dict)
    """Plain JSON that is the assignment's own, such as an agent's figures in each episode."""

    def for_student(self) -> "Result":
        """Without hidden rules and withheld text. Whatever goes to a student is made from this."""
        marks = [
            replace(mark, remark=mark.remark and replace(mark.remark, withheld=""))
            for mark in self.marks
            if not mark.hidden
        ]
        remarks = [replace(remark, withheld="") for remark in self.remarks]
        return replace(self, marks=marks, remarks=remarks, details={})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Result":
        parts: dict[str, Any] = {
            "figures": data["figures"] and _read_figures(data["figures"]),
            "remarks": [Remark(**remark) for remark in data["remarks"]],
            "marks": [
                Mark(**mark | {"remark": mark["remark"] and Remark(**mark["remark"])})
                for mark in data["marks"]
            ],
        }
        return cls(**data | parts)


def _read_figures(values: dict[str, float]) -> Figures:
    """As the class of the competition that has these figures."""
    for plugin in working_plugins():
        kind = plugin.competition.figures if plugin.competition else None
        if kind and values.keys() == {column.name for column in kind.columns()}:
            return kind(**values)
    raise InputError(f"No installed plug-in has the figures {', '.join(values):.100}.")


class Stopped(Exception):
    """A submission can be graded no further."""

    def __init__(self, status: Status, remark: Remark | str) -> None:
        super().__init__(status, remark)
        self.status = status
        self.remark = Remark(remark) if isinstance(remark, str) else remark


@dataclass(frozen=True)
class Grades:
    kind: Kind
    spec: dict[str, str]
    secret: bool
    sandboxed: bool
    hashes: dict[str, str]
    """SHA-256 of the rubric, the seeds and any of the course's folders."""
    results: list[Result]
    """One for each file found, by name."""
    baselines: list[Result]
    details: dict[str, Any] = field(default_factory=dict)
    """Plain JSON that the assignment concluded about the whole class."""

    def board(self) -> list[Result]:
        """Submissions and baselines, best first, and then those without a score."""

        def order(result: Result) -> tuple[float, ...]:
            if result.figures:
                return 0, *result.figures.standing()
            return (1,) if result.score is None else (0, -result.score)

        return sorted([*self.baselines, *self.results], key=order)

    def pass_rates(self) -> list[dict[str, Any]]:
        """A row for each rule, those most often failed first."""
        by_rule: dict[str, list[Mark]] = defaultdict(list)
        for result in self.results:
            for mark in result.marks:
                by_rule[mark.rule].append(mark)
        rows = [_pass_rate(marks) for marks in by_rule.values()]
        return sorted(rows, key=lambda row: (-row["failed"], row["pass_rate"]))

    def to_json(self) -> dict[str, Any]:
        return {"format": format_of("grades"), **asdict(self), "rules": self.pass_rates()}


def _pass_rate(marks: list[Mark]) -> dict[str, Any]:
    counts, rule = Counter(mark.status for mark in marks), marks[0]
    return {
        **{"rule": rule.rule, "level": rule.level, "topic": rule.topic, "hidden": rule.hidden},
        "pass_rate": round(sum(mark.status in EARNING for mark in marks) / len(marks), 4),
        **{status: counts[status] for status in get_args(RuleStatus)},
        "statement": rule.statement,
    }


def load_grades(path: str | Path) -> Grades:
    """Read a `gradebook.json`."""
    data = read_json_file(Path(path), schema("grades"))
    results, baselines = ([*map(Result.from_json, data[key])] for key in ("results", "baselines"))
    facts = {key: data[key] for key in ("kind", "spec", "secret", "sandboxed", "hashes")}
    return Grades(**facts, results=results, baselines=baselines, details=data.get("details", {}))
