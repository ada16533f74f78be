"""`flightspec grade`: grade a class, or one submission."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import Group, argument, option, switch

if TYPE_CHECKING:
    from flightspec.conformance.grading import Confinement, Grades
    from flightspec.conformance.grading.workspace import Assignment

INTERRUPTED = 130

Out = Annotated[Path, option("DIR", "Where the results go. A rerun resumes from them.")]
Rubric = Annotated[Path | None, option("FILE", "The spec or your solution, and the points.")]
SaltFile = Annotated[Path | None, option("FILE", "A line that gives secret seeds.")]
Published = Annotated[
    bool, switch("--published", "Students know these seeds, so nothing is withheld.")
]
Course = Annotated[list[Path] | None, option("DIR", "A folder of the course's code. Repeatable.")]
Spec = Annotated[str | None, option("NAME", "What agents compete on: flight4d or routing.")]
Points = Annotated[Path | None, option("FILE", "Turns agents' ranks or figures into points.")]
Baselines = Annotated[
    list[str] | None, option("NAME=POLICY", "A baseline of the course's own. May be repeated.")
]


@dataclass(frozen=True)
class Limits:
    """What one submission may use."""

    timeout: options.Timeout = None
    time_limit: Annotated[
        float | None, option("SECONDS", "How long all of one submission may take.")
    ] = None
    memory: Annotated[int | None, option("MIB", "How much memory it may use.")] = None

    def over(self, usual: "Confinement") -> "Confinement":
        """The `usual` limits, with those that were given in their place."""
        given: dict[str, Any] = {
            "call_seconds": self.timeout,
            "total_seconds": self.time_limit,
            "memory_mib": self.memory,
        }
        return replace(usual, **{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class Grading:
    """What to grade and how, whatever the assignment."""

    source: Annotated[
        Path, argument("DIR", "A folder of submissions, a bulk download, or one submission.")
    ]
    out: Out = Path("grades")
    path: Course = None
    jobs: Annotated[int | None, option("N", "How many at once. By default, one a core.")] = None
    scheduler: Annotated[str | None, option("ADDRESS", "Grade on a Dask cluster.")] = None
    sandbox: options.Sandbox = "auto"
    limits: Limits
    single: Annotated[
        bool | None, switch("--single/--class", "What DIR is. By default, its contents decide.")
    ] = None
    roster: Annotated[
        Path | None, option("FILE", "The course system's gradebook, to be filled in.")
    ] = None
    column: Annotated[str | None, option("TITLE", "The roster's column for the grades.")] = None
    groups: Annotated[
        Path | None, option("FILE", "A CSV file of each student's group, for the roster.")
    ] = None
    adjustments: Annotated[
        Path | None, option("FILE", "A CSV file of student, points or score, and reason.")
    ] = None
    due: Annotated[str | None, option("TIME", 'The deadline, as "2026-03-01 23:59".')] = None
    prune: Annotated[
        bool, switch("--prune", "Drop the rows in --out that this run does not grade.")
    ] = False
    force: options.Force = False

    def run(self, assignment: "Assignment") -> None:
        """Grade and report."""
        from flightspec.conformance.grading import Confinement, Options, grade
        from flightspec.conformance.output.terminal import progress_bar, say

        announce = partial(say, style="yellow", stderr=True)
        given = {name: value for name, value in vars(self).items() if name not in ("source", "out")}
        given |= {"path": self.path or (), "limits": self.limits.over(Confinement())}
        how = Options(**given, announce=announce)
        try:
            with progress_bar("Grading") as progress:
                grades = grade(assignment, self.source, self.out, replace(how, progress=progress))
        except KeyboardInterrupt:
            saved = f"What was graded is saved in {self.out}, and the same command resumes."
            announce(f"Interrupted. {saved}")
            raise typer.Exit(INTERRUPTED) from None
        _report(grades, self.out, self.roster)


def envs(*, rubric: Rubric = None, salt_file: SaltFile = None, grading: Grading) -> None:
    """Grade implementations of an environment: .py files, notebooks, folders or zips."""
    from flightspec.conformance.grading import Environments
    from flightspec.conformance.output.terminal import progress_bar

    with progress_bar("Reading the rubric, and playing any solution"):
        assignment = Environments(rubric, salt_file)
    grading.run(assignment)


def agents(
    *,
    seeds: Annotated[str | None, option("FILE", "Seeds, one a line; or public.")] = None,
    salt_file: SaltFile = None,
    published: Published = False,
    with_public: Annotated[
        bool, switch("--with-public", "Beside the other seeds, score the public ones too.")
    ] = False,
    post_mortem: Annotated[
        bool, switch("--post-mortem", "Add figures under sampled and disturbed actions.")
    ] = False,
    spec: Spec = None,
    settings: options.Settings,
    points: Points = None,
    baseline: Baselines = None,
    grading: Grading,
) -> None:
    """Rank agents: zips and folders with submission.yaml, checkpoints, weights or traces."""
    from flightspec.conformance.grading import Agents

    seeds_file = Path(seeds) if seeds else None
    if seeds == options.PUBLIC and not Path(seeds).is_file():
        seeds_file, with_public = None, with_public or salt_file is not None
    assignment = Agents(
        seeds_file,
        salt_file,
        published,
        spec=spec,
        config=settings.read(spec)[1],
        with_public=with_public,
        post_mortem=post_mortem,
        points=points,
        baselines=_read_baselines(baseline),
        path=grading.path or (),
        sandbox=grading.sandbox,
    )
    grading.run(assignment)


def gradescope(
    *,
    kind: Annotated[str, argument("KIND", "envs or agents.")],
    out: Annotated[Path, option("FILE", "The zip to write.")] = Path("autograder.zip"),
    rubric: Rubric = None,
    seeds: Annotated[Path | None, option("FILE", "Seeds, one a line.")] = None,
    salt_file: SaltFile = None,
    published: Published = False,
    path: Course = None,
    spec: Spec = None,
    settings: options.Settings,
    points: Points = None,
    baseline: Baselines = None,
    sandbox: options.Sandbox = "auto",
    sb3: Annotated[bool, switch("--sb3", "Install Stable-Baselines3 there.")] = False,
    limits: Limits,
    force: options.Force = False,
) -> None:
    """Build the autograder zip to upload to Gradescope."""
    from flightspec.conformance.grading.gradescope.build import LIMITS, build_autograder
    from flightspec.conformance.output.conclusion import Conclusion, conclude
    from flightspec.conformance.output.terminal import say

    given = {"rubric": rubric, "seeds": seeds, "salt": salt_file, "points": points}
    files = {name: file for name, file in given.items() if file} | settings.files
    config = {k: v for k, v in settings.read(spec)[1].items() if k not in settings.files}
    terms = {name: value for name, value in {"spec": spec, "config": config}.items() if value}
    how = (limits.over(LIMITS), published, sb3, terms, force, _read_baselines(baseline), sandbox)
    if build_autograder(kind, out, files, path or (), *how).late:
        advice = "To apply it, grade Gradescope's export with --due."
        say(f"warning: an autograder leaves out the late policy. {advice}", "yellow", stderr=True)
    next_step = "Upload it under Configure Autograder, and keep it from students."
    conclude(Conclusion(None, f"{out} is the autograder.", next_step=next_step))


grade = Group("grade", "Grade a class, or one submission.", [envs, agents, gradescope])


def _read_baselines(given: list[str] | None) -> dict[str, str]:
    from flightspec.spec import InputError

    baselines = {}
    for text in given or ():
        name, _, policy = map(str.strip, text.partition("="))
        if not (name and policy) or name in baselines:
            raise InputError(
                f"--baseline is NAME=POLICY, with a name of its own, as in ta=ta.zip, not {text!r}."
            )
        baselines[name] = policy
    return baselines


def _report(grades: "Grades", out: Path, roster: Path | None) -> None:
    """Print the board. A class's run exits 0 whatever the grades, unless the grader failed."""
    from flightspec.conformance.grading import board
    from flightspec.conformance.output.conclusion import conclude
    from flightspec.conformance.output.terminal import say

    if grades.single:
        board.show_dry_run(grades)
    board.show_board(grades)
    board.show_changes(grades)
    written = f"{out / 'gradebook.csv'} and {out / 'index.html'}"
    say(f"\nWrote {written}, and feedback in {out / 'feedback'}.")
    if roster:
        upload = out / "upload"
        say(f"To import: {upload / roster.name}, and {upload / 'feedback.zip'}.")
    raise typer.Exit(conclude(board.conclusion_of(grades)))
