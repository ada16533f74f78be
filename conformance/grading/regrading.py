"""Plan a run into a folder that holds grades already, which it adds to and never wipes out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from flightspec.conformance.grading.envs.assignment import Environments
from flightspec.conformance.grading.envs.scoring import is_scored_earlier
from flightspec.conformance.grading.results import Grades, Origin, Result, load_grades, sha256
from flightspec.conformance.grading.submissions import Submission, read_submission
from flightspec.conformance.grading.workspace import GradingConfig, judging_hashes
from flightspec.spec import InputError
from flightspec.spec.support.words import counted

WAYS_OUT = "name another --out, or add --prune to drop those rows."
SCORING_DIFFERS = (
    "The scoring differs: this run keeps {} that an earlier release scored, which gave points for "
    "avoided situations and hardly charged crashes. To score all alike, regrade the whole class."
)


@dataclass
class Plan:
    """What a run grades, and what becomes of the rows that are there."""

    config: GradingConfig
    submissions: list[Submission]
    earlier: Grades | None = None
    kept: list[Result] = field(default_factory=list)
    later: list[Result] = field(default_factory=list)
    """The kept rows that are for a later attempt than the one in this run."""
    dropped: list[Result] = field(default_factory=list)
    """The rows whose names leave the gradebook."""
    notes: list[str] = field(default_factory=list)


def plan_run(
    out: Path,
    config: GradingConfig,
    found: list[Submission],
    single: bool,
    prune: bool,
    private: Collection[Path],
    force: bool = False,
) -> Plan:
    """Raises `InputError` if the rows in `out` could not stand beside those of `found`."""
    earlier = _read_earlier(out, prune or force)
    if earlier is None:
        return Plan(config, found)
    plan = Plan(config, [], earlier)
    replaced: set[str] = set()
    for submission in found:
        rows = _rows_of(submission, earlier.results)
        if not prune and _is_outdated(submission, rows):
            plan.later += rows
            plan.notes.append(f"{rows[0].submission} keeps the later attempt that is graded here.")
        else:
            plan.submissions.append(submission)
            replaced.update(row.submission for row in rows)
    plan.kept = [] if prune else [row for row in earlier.results if row.submission not in replaced]

    if plan.kept and isinstance(config.assignment, Environments):
        plan.config = replace(config, assignment=config.assignment.for_late_work(earlier))
    if problem := _conflict(plan, earlier, single, private):
        if len(earlier.results) > 1 or any(row.origin for row in earlier.results):
            held = counted(len(earlier.results), "submission")
            raise InputError(f"{out} holds the grades of {held} {problem}")
        plan = Plan(
            config, found, notes=[f"The dry run in {out} had other terms, and is replaced."]
        )
    if plan.config.assignment is not config.assignment:
        plan.notes.append("The class had the earlier default rubric (30/50/20), and so has this.")
    if earlier.kind == "envs" and (rows := [*filter(is_scored_earlier, plan.kept)]):
        plan.notes.append(SCORING_DIFFERS.format(counted(len(rows), "row")))
    staying = {row.submission for row in plan.kept} | {each.name for each in plan.submissions}
    plan.dropped = [row for row in earlier.results if row.submission not in staying]
    return plan


def _read_earlier(out: Path, prune: bool) -> Grades | None:
    try:
        return load_grades(out / "gradebook.json") if (out / "gradebook.json").exists() else None
    except InputError as error:
        if prune:
            return None
        raise InputError(f"{error} Its rows would be lost. Restore it, {WAYS_OUT}") from None


def _rows_of(submission: Submission, rows: Sequence[Result]) -> list[Result]:
    """The rows that are this submission's, or its student's."""
    owner = _owner(submission.origin)
    return [
        row
        for row in rows
        if row.submission == submission.name
        or (
            _owner(row.origin) == owner != ()
            if row.origin
            else row.submission in submission.sources
        )
    ]


def _owner(origin: Origin | None) -> tuple[str, ...]:
    """A GitHub username is a guess from a folder's name, so it identifies no one."""
    if origin is None or origin.system == "github" or not origin.students:
        return ()
    return origin.system, *sorted(s.id or s.email or s.name for s in origin.students)


def _is_outdated(submission: Submission, rows: Sequence[Result]) -> bool:
    attempt = submission.origin.attempt if submission.origin else ""
    return bool(attempt) and any(row.origin and row.origin.attempt > attempt for row in rows)


def _conflict(plan: Plan, earlier: Grades, single: bool, private: Collection[Path]) -> str:
    """Why the kept rows could not be compared with this run's. A spec's digest is no reason."""
    assignment, facts = plan.config.assignment, plan.config.facts()
    if (earlier.kind, earlier.spec["name"]) != (assignment.kind, assignment.spec.name):
        return "to another assignment, which would be lost. Name another --out."
    if not plan.kept:
        return ""
    was, now = (judging_hashes(earlier.kind, h) for h in (earlier.hashes, facts["hashes"]))
    has_other_points = earlier.hashes != facts["hashes"]
    if isinstance(assignment, Environments):
        has_other_points = not assignment.is_rubric_of(earlier)
    if earlier.sandboxed != facts["sandboxed"]:
        terms = "with a sandbox" if earlier.sandboxed else "without a sandbox"
    elif was.get("course") != now.get("course"):
        terms = "with other --path folders"
    elif was != now or earlier.secret != facts["secret"]:
        terms = "on other seeds or settings"
    elif isinstance(assignment, Environments) and not assignment.can_join(earlier, plan.kept):
        terms = "under another rubric"
    elif has_other_points and (single or _brings_new_work(plan, earlier, private)):
        # More likely than a wish to rescore the class is an option that was forgotten.
        return "under other points. Give the same options, or first rescore with no new work."
    else:
        return ""
    return f"{terms}, and this run leaves out {len(plan.kept)}. Give the same options, {WAYS_OUT}"


def _brings_new_work(plan: Plan, earlier: Grades, private: Collection[Path]) -> bool:
    graded = {row.submission: row.sha256 for row in earlier.results}
    return any(graded.get(each.name) != _digest(each, private) for each in plan.submissions)


def _digest(submission: Submission, private: Collection[Path]) -> str:
    try:
        return sha256(read_submission(submission, private).data)
    except (InputError, OSError):
        return ""
