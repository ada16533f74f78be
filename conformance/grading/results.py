"""What grading finds: a `Result` for each submission, and the `Grades` of a class."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from flightspec.conformance.core.crashes import Crashes
from flightspec.conformance.core.verdicts import Status as RuleStatus
from flightspec.conformance.episodes.competition import Figures
from flightspec.conformance.plugins.registry import working_plugins
from flightspec.spec import InputError, schema
from flightspec.spec.loader import format_of
from flightspec.spec.support.validation import read_json_file
from flightspec.spec.support.words import counted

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
ROSTER_LISTS = {
    "missing": "Sent nothing",
    "unknown": "Not on the roster",
    "unplaced": "In a group, or sent nothing",
}
HIDDEN_FAILED = "A rule that is not shown failed."
AFTER_HIDDEN_FAILURE = (
    "Topic: {topics}. The handout cannot check it.\nRead that part of the assignment again, "
    "and test each case in it that no listed rule covers."
)
NOT_GRADED_YET = "The grader could not judge this, which says nothing about your work."
MOSTLY_BLOCKED = (
    "Most of the lost points are for rules that were only blocked, so the work may be better than "
    "its score. It is worth reading."
)


def sha256(data: bytes | str) -> str:
    """The hash by which a gradebook says what was graded."""
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


@dataclass(frozen=True)
class Remark:
    """Something to tell a student."""

    text: str
    details: str = ""
    withheld: str = ""
    """The whole story, for the instructor alone, where it could give a secret away."""


@dataclass(frozen=True)
class Student:
    """A person as a course system knows them. Any part may be empty."""

    name: str = ""
    id: str = ""
    email: str = ""
    username: str = ""
    """Where a download gives one beside its own number for the student."""

    @property
    def label(self) -> str:
        known_by = self.id or self.email
        return f"{self.name} ({known_by})" if self.name and known_by else self.name or known_by


@dataclass(frozen=True)
class Origin:
    """What a course system's download says about a submission."""

    system: str
    students: tuple[Student, ...]
    submitted: str = ""
    """When, in ISO form."""
    attempt: str = ""
    """Sorts after that of the same student's earlier attempts."""
    late: bool = False
    feedback_prefix: str = ""
    """How a feedback file's name must begin, for the system to find its student."""
    feedback_suffix: str = ""
    """That of the student's own file, whose name Canvas gives to the feedback."""
    days_late: int | None = None
    """The days begun since the deadline, where the download or the roster tells."""

    @property
    def is_anonymous(self) -> bool:
        return self.system == "canvas" and self.students[0].id.startswith("anon_")


@dataclass(frozen=True)
class Adjustment:
    """A change that the instructor makes to a student's score."""

    student: str
    """Empty in the one that a late policy makes."""
    points: float
    """What is added. In a result, that is whatever the change came to."""
    reason: str
    score: float | None = None
    """The score that takes the place of any other."""
    days_late: int | None = None
    """The days that the late policy counts, whatever the download says."""

    def __str__(self) -> str:
        """As the student is told."""
        if self.score is not None:
            change = f"The instructor set the score to {self.score:g}."
        elif not self.student:
            change = f"The score includes {self.points:+g} for lateness."
        elif self.days_late is not None and not self.points:
            change = f"The instructor counts it as {counted(self.days_late, 'day')} late."
        else:
            change = f"The score includes {self.points:+g} from the instructor."
        return f"{change} {self.reason}".strip()


class ScoreChange(NamedTuple):
    submission: str
    before: float | None
    after: float | None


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
    blocked_by: tuple[str, ...] = ()
    """The failed rules that kept it from being judged."""
    unreached: bool = False
    """Whether its situation never arose."""
    credit: float = 0.0
    """The share of its points that it earns though it has not passed."""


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
    student: str = ""
    student_id: str = ""
    origin: Origin | None = None
    review: list[str] = field(default_factory=list)
    """Flags for the instructor alone. They are worked out afresh in every run."""
    adjustments: list[Adjustment] = field(default_factory=list)
    """Those that `score` includes."""
    unadjusted: float | None = None
    """The score before them, if there are any."""
    instructor_notes: list[str] = field(default_factory=list)
    """What grading it found that is for the instructor alone, such as an option to add."""
    crashes: Crashes = field(default_factory=Crashes)
    """How much of an environment ran on the public seeds."""
    secret_crashes: Crashes = field(default_factory=Crashes)
    scoring: int = 1
    """The edition of the scoring of environments under which it was judged."""

    @property
    def worst_crashes(self) -> Crashes:
        """The counts on the public or on the secret seeds, whichever show that less ran."""
        counts = filter(None, (self.crashes, self.secret_crashes))
        return min(counts, key=lambda each: each.share_run, default=self.crashes)

    def crash_counts(self) -> list[str]:
        """A sentence for each set of seeds on which it crashed."""
        rounds = {"public": self.crashes, "secret": self.secret_crashes}
        return [f"On the {seeds} seeds, {counts}." for seeds, counts in rounds.items() if counts]

    def for_student(self) -> "Result":
        """What a student may see, from which all their feedback is made.

        It has no hidden rule and no withheld text. Where rules carry points, one that carries none
        is left out, unless it blocks one that does. `details` has only the hidden rules' points.
        """
        marks = [mark for mark in self.marks if not mark.hidden]
        if any(mark.max_points for mark in self.marks):
            causes = {rule for mark in marks if mark.max_points for rule in mark.blocked_by}
            marks = [mark for mark in marks if mark.max_points or mark.rule in causes]
        shown = {mark.rule: mark for mark in marks}
        remarks = [replace(remark, withheld="") for remark in self.remarks]
        hidden = [mark for mark in self.marks if mark.hidden and mark.max_points]
        if topics := ", ".join(dict.fromkeys(m.topic for m in hidden if m.status == "failed")):
            remarks.append(Remark(HIDDEN_FAILED, AFTER_HIDDEN_FAILURE.format(topics=topics)))
        own = replace(
            self,
            marks=[_censor(mark, shown) for mark in marks],
            remarks=remarks,
            flags=[flag for flag in self.flags if flag != MOSTLY_BLOCKED],
            details={"not shown": points_of(hidden)} if hidden else {},
            review=[],
            instructor_notes=[],
        )
        if self.status == "grader-error" and "missing_module" not in self.details:
            own.message, own.remarks = NOT_GRADED_YET, []  # the cause is the instructor's to mend
        return own

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Result":
        origin = data.get("origin")
        students = tuple(Student(**student) for student in origin["students"]) if origin else ()
        parts: dict[str, Any] = {
            "figures": data["figures"] and _read_figures(data["figures"]),
            "remarks": [Remark(**remark) for remark in data["remarks"]],
            "marks": [*map(_read_mark, data["marks"])],
            "origin": origin and Origin(**origin | {"students": students}),
            "adjustments": [Adjustment(**each) for each in data.get("adjustments", ())],
        }
        parts |= {name: Crashes(**data.get(name, {})) for name in ("crashes", "secret_crashes")}
        return cls(**data | parts)


def points_of(marks: Sequence[Mark], digits: int = 2) -> tuple[float, float]:
    """The points that some marks earned, and the most that they could."""
    earned, most = sum(mark.points for mark in marks), sum(mark.max_points for mark in marks)
    return round(earned, digits), round(most, digits)


def _censor(mark: Mark, shown: dict[str, Mark]) -> Mark:
    if not mark.blocked_by:
        return replace(mark, remark=mark.remark and replace(mark.remark, withheld=""))
    causes = tuple(rule for rule in mark.blocked_by if rule in shown)
    reason = f"{causes[0]} failed" if causes else "a rule that is not shown failed"
    if causes and mark.max_points and not shown[causes[0]].max_points:
        reason = "something else must hold first"
    return replace(mark, remark=Remark(reason), blocked_by=causes)


def _read_mark(data: dict[str, Any]) -> Mark:
    remark = data["remark"] and Remark(**data["remark"])
    parts: dict[str, Any] = {"remark": remark, "blocked_by": tuple(data.get("blocked_by", ()))}
    return Mark(**data | parts)


def _read_figures(values: dict[str, float]) -> Figures:
    """As the class of the competition that has these figures."""
    for plugin in working_plugins():
        kind = plugin.competition.figures if plugin.competition else None
        if kind and values.keys() == {column.name for column in kind.columns()}:
            return kind(**values)
    raise InputError(f"No installed plug-in has the figures {', '.join(values):.100}.")


class Stopped(Exception):
    """A submission can be graded no further. Any `note` is for the instructor alone."""

    def __init__(self, status: Status, remark: Remark | str, note: str = "") -> None:
        super().__init__(status, remark, note)
        self.status, self.note = status, note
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
    """One for each submission, by name."""
    baselines: list[Result]
    details: dict[str, Any] = field(default_factory=dict)
    """Plain JSON that the assignment concluded about the whole class."""
    adjustments: list[Adjustment] = field(default_factory=list)
    """All of the instructor's, whether or not they found their row."""
    roster: dict[str, list[str]] = field(default_factory=dict)
    """With a roster: who or what has no match, by the keys of `ROSTER_LISTS`."""
    moves: list[ScoreChange] = field(default_factory=list, compare=False)
    """The scores that this run changed. They are not stored."""
    single: bool = field(default=False, compare=False)
    """Whether this run was given one submission, and not a class. It is not stored."""

    def board(self) -> list[Result]:
        """Submissions and baselines, best first, and then those without a score."""

        def order(result: Result) -> tuple[float, ...]:
            if result.figures:
                return 0, *result.figures.standing()
            return (1,) if result.score is None or self.kind == "agents" else (0, -result.score)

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
        stored = {k: v for k, v in asdict(self).items() if k not in ("moves", "single")}
        return {"format": format_of("grades"), **stored, "rules": self.pass_rates()}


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
    facts |= {key: data.get(key, {}) for key in ("details", "roster")}
    adjustments = [Adjustment(**each) for each in data.get("adjustments", ())]
    return Grades(**facts, results=results, baselines=baselines, adjustments=adjustments)
