"""Grade a class, from the folder of submissions to the folder of results."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from flightspec.conformance.core.archives import files_in
from flightspec.conformance.core.candidates.confined import Confinement, Sandbox, confine
from flightspec.conformance.grading.batch import Batch, WorkItem
from flightspec.conformance.grading.hiding import pack_course, reference_modules
from flightspec.conformance.grading.outputs import GRADEBOOK, protect_results, write_gradebook
from flightspec.conformance.grading.regrading import plan_run
from flightspec.conformance.grading.results import Grades
from flightspec.conformance.grading.saved import LOCK, OUR_FOLDERS, ResultCache, ResultFolder
from flightspec.conformance.grading.students.course import Attribution, ClassFiles
from flightspec.conformance.grading.students.downloads import SYSTEMS
from flightspec.conformance.grading.students.finding import Finder
from flightspec.conformance.grading.submissions import Submission, file_stem
from flightspec.conformance.grading.workers import open_workers
from flightspec.conformance.grading.workspace import Assignment, GradingConfig, release
from flightspec.conformance.policies.agent_files import TRACES, is_checkpoint
from flightspec.spec import InputError
from flightspec.spec.support.destinations import Kind, protect, sole_writer
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.validation import as_list
from flightspec.spec.support.words import counted

NO_SANDBOX = (
    "Student code will run WITHOUT a sandbox, since --sandbox is off. It can reach the network and "
    "every file that you can, other submissions, secret seeds and these results among them."
)


@dataclass(frozen=True)
class Options:
    """How to run, as opposed to what to ask of the class."""

    path: Sequence[str | Path] = ()
    """The course's own folders, for the import path."""
    sandbox: Sandbox = "auto"
    """Unless it is `off`, which trusts the code, no code runs where no sandbox works."""
    limits: Confinement = field(default_factory=Confinement)
    jobs: int | None = None
    scheduler: str | None = None
    private: Sequence[str | Path] = ()
    """More of the instructor's files that no submission may see, beside the assignment's own."""
    single: bool | None = None
    """Whether the source is one submission. By default, its contents decide."""
    announce: Callable[[str], None] = lambda message: None
    progress: Progress = unwatched
    roster: str | Path | None = None
    """The course system's gradebook or worksheet, to be written back filled in."""
    column: str | None = None
    """The roster's column for this assignment, where it has several."""
    adjustments: str | Path | None = None
    """A CSV file of student, points and reason. By default, `adjustments.csv` in the results."""
    due: str | None = None
    """The deadline, such as `2026-03-01 23:59`, for downloads that give times."""
    prune: bool = False
    """Whether to drop the rows of earlier runs that this one does not grade."""
    groups: str | Path | None = None
    """A CSV file of each student's group, where the roster has no such column."""
    force: bool = False
    """Whether to replace files in the folder of results that are not as `grade` left them."""


def grade(
    assignment: Assignment, source: str | Path, out: str | Path, options: Options | None = None
) -> Grades:
    """Grade submissions into a folder of results, beside any that it holds already.

    Args:
        assignment: `Environments(...)` or `Agents(...)`.
        source: A folder of submissions, a course system's download, or one submission.
        out: The folder of results.
        options: How to run.

    Returns:
        The grades, with the rows of `source` alone.
    """
    options = options or Options()
    source, out = Path(source).resolve(), Path(out).resolve()
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    if out == source or any(source.is_relative_to(out / name) for name in OUR_FOLDERS):
        raise InputError("--out must be a folder of its own, not that of the submissions.")
    class_files = ClassFiles(
        out, options.roster, options.column, options.groups, options.adjustments, options.due
    )
    secrets = [
        *as_list(options.private),
        *filter(None, [options.roster, options.groups, options.adjustments]),
    ]
    secrets += assignment.private_files
    private = {out, *(Path(path).resolve() for path in secrets)}
    folders = [Path(folder) for folder in as_list(options.path)]
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flightspec-")))
        finder = Finder(
            assignment,
            private | {folder.resolve() for folder in folders},
            scratch,
            class_files.roster,
        )
        found, single = finder.find(source, options.single)
        if not (out / LOCK).exists():  # in a folder of ours, it is judged when it is read
            protect((out / GRADEBOOK, Kind.GRADES), inputs=secrets, force=options.force)
        _say_what_was_found(source, found, single, options)
        course = _pack_course(assignment, folders, source, single, private)
        executor, width = stack.enter_context(open_workers(options.jobs, options.scheduler))
        runs_code = assignment.kind == "envs" or any(map(_may_hold_code, found))
        confinement = _confine(options, (source, scratch, *private), executor, runs_code)
        stack.enter_context(sole_writer(out, out / LOCK, options.announce, patience=None))
        config = GradingConfig(assignment, confinement, course, release())
        plan = plan_run(out, config, found, single, options.prune, private, options.force)
        written = ResultFolder(out)
        attribution = Attribution(class_files, plan, written)
        protect_results(written, plan, attribution.upload_files(), secrets, options.force)
        stack.callback(_say_what_was_copied, written, options)
        for note in (*plan.notes, *attribution.notes):
            options.announce(note)

        cache, baselines = ResultCache(written), list(assignment.baselines())
        entries: list[WorkItem] = [*plan.submissions, *baselines]  # the short jobs fill the end
        batch = Batch(
            plan.config, cache, executor, private, lambda n: options.progress(n, len(entries))
        )
        options.progress(0, len(entries))
        batch.run(entries, width)
        results = [batch.results[submission] for submission in plan.submissions]
        grades, notes = write_gradebook(
            plan, results, [batch.results[b] for b in baselines], attribution
        )
        for row in plan.dropped:
            cache.forget(file_stem(row.submission))
    if batch.reused:
        notes.insert(0, f"{batch.reused} of {len(results)} results were saved already, and reused.")
    for note in notes:
        options.announce(note)
    names = {row.submission for row in (*results, *plan.later)}
    own = [result for result in grades.results if result.submission in names]
    return replace(grades, results=own, single=single)


def _say_what_was_found(
    source: Path, found: list[Submission], single: bool, options: Options
) -> None:
    systems = [submission.origin.system for submission in found if submission.origin]
    if single and options.single is None and source.is_dir():
        options.announce(f"{source} looks like one submission. If it holds several, add --class.")
    elif systems and not single:
        options.announce(
            f"Read as a download from {SYSTEMS[systems[0]]}: {counted(len(systems), 'submission')}."
        )


def _say_what_was_copied(out: ResultFolder, options: Options) -> None:
    if out.copies:
        options.announce(f"The earlier files that may hold edits of yours are in {out.copies}.")


def _pack_course(
    assignment: Assignment, folders: list[Path], source: Path, single: bool, private: set[Path]
) -> tuple[bytes, ...]:
    """Zip the `--path` folders, without the class's work or anything else that is secret."""
    modules = reference_modules() if assignment.kind == "envs" and folders else ()
    work = {source}
    is_course_code = any(map(source.parent.samefile, filter(Path.is_dir, folders)))
    if single and not is_course_code and not (source.parent / "__init__.py").exists():
        work.add(source.parent)  # the rest of the class lies there
    return tuple(pack_course(folder, private | work, modules) for folder in folders)


def _may_hold_code(agent: Submission) -> bool:
    """False only for traces and weights, and for what is no submission."""
    paths = [
        p for top in agent.files.values() for p in (files_in(top, "") if top.is_dir() else [top])
    ]
    is_data = (p.name.lower().endswith((*TRACES, ".json")) and not is_checkpoint(p) for p in paths)
    return agent.is_work and not all(is_data)


def _confine(
    options: Options, hidden: tuple[Path, ...], executor: Executor, runs_code: bool
) -> Confinement:
    """Try the sandbox where the submissions will run. A worker on which it fails runs nothing."""
    limits = replace(options.limits, hidden=(*options.limits.hidden, *hidden))
    try:
        confinement = executor.submit(confine, limits, options.sandbox).result()
    except InputError:
        if runs_code or options.sandbox != "auto":
            raise
        return replace(limits, sandboxed=True)  # so any code that did turn up could not start
    except Exception as error:
        raise InputError(f"The workers cannot run flightspec: {error!r}.") from None
    if options.sandbox == "off":
        options.announce(NO_SANDBOX)
    return confinement
