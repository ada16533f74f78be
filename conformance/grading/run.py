"""Grade a class, from the folder of submissions to the folder of results."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from flightspec.conformance.core.archives import pack
from flightspec.conformance.core.candidates.confined import Confinement
from flightspec.conformance.core.candidates.sandbox import bubblewrap
from flightspec.conformance.grading.batch import Batch, WorkItem
from flightspec.conformance.grading.cache import OUR_FOLDERS, ResultCache
from flightspec.conformance.grading.earlier import classmates
from flightspec.conformance.grading.hashes import sha256
from flightspec.conformance.grading.outputs import write_outputs
from flightspec.conformance.grading.results import Grades, Result
from flightspec.conformance.grading.submissions import by_name, list_entries
from flightspec.conformance.grading.workers import open_workers
from flightspec.conformance.grading.workspace import (
    Assignment,
    Comparative,
    GradingConfig,
    release,
    setup_problem,
)
from flightspec.spec import InputError
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.validation import as_list
from flightspec.spec.support.words import counted

Sandbox = Literal["auto", "require", "off"]
NO_SANDBOX = (
    "Student code will run WITHOUT a sandbox: {why} It can reach the network and every file that "
    "you can, other submissions, secret seeds and these results among them."
)


@dataclass(frozen=True)
class Options:
    """How to run, as opposed to what to ask of the class."""

    path: Sequence[str | Path] = ()
    """The course's own folders, for the import path."""
    sandbox: Sandbox = "auto"
    limits: Confinement = field(default_factory=Confinement)
    jobs: int | None = None
    scheduler: str | None = None
    private: Sequence[str | Path] = ()
    """The instructor's files, such as the salt, which no submission may see."""
    single: bool | None = None
    """Whether the source is one submission. By default, its contents decide."""
    announce: Callable[[str], None] = lambda message: None
    progress: Progress = unwatched


def grade(
    assignment: Assignment, source: str | Path, out: str | Path, options: Options | None = None
) -> Grades:
    """Grade a folder of submissions, or one, and write every output."""
    options, source, out = options or Options(), Path(source).resolve(), Path(out).resolve()
    private = {out, *(Path(path).resolve() for path in as_list(options.private))}
    folders = [Path(folder) for folder in as_list(options.path)]
    paths = _find(assignment, source, out, options, private | {f.resolve() for f in folders})
    course = tuple(pack_course(folder, {source, *private}) for folder in folders)
    entries: list[WorkItem] = [*paths, *assignment.baselines()]  # the short jobs fill the end
    with open_workers(options.jobs, options.scheduler) as (executor, width):
        confinement = _confine(options, (source, *private), executor)
        config = GradingConfig(assignment, confinement, course, release())
        others = classmates(out, _facts(config), source.name if paths == [source] else None)
        batch = Batch(
            config,
            ResultCache(out),
            executor,
            private,
            lambda done: options.progress(done, len(entries)),
        )
        options.progress(0, len(entries))
        batch.run(entries, width)
    if paths != [source]:
        batch.forget_absent()
    if batch.reused:
        options.announce(f"{batch.reused} of {len(paths)} results were saved already, and reused.")
    baselines = [batch.results[name] for name in assignment.baselines()]
    results = [batch.results[path] for path in paths]
    whole_class = sorted([*others, *results], key=lambda result: by_name(result.submission))
    grades = _conclude(config, whole_class, baselines)
    write_outputs(grades, out)
    if others:
        options.announce(f"The gradebook keeps its {counted(len(others), 'other submission')}.")
    return replace(grades, results=results)


def is_single(assignment: Assignment, source: Path) -> bool:
    try:
        return not source.is_dir() or assignment.is_one_submission(source)
    except (OSError, InputError):
        return False  # what cannot be read is reported in its own row


def _find(
    assignment: Assignment, source: Path, out: Path, options: Options, ours: set[Path]
) -> list[Path]:
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    if out == source or any(source.is_relative_to(out / name) for name in OUR_FOLDERS):
        raise InputError("--out must be a folder of its own, not that of the submissions.")
    if is_single(assignment, source) if options.single is None else options.single:
        return [source]
    paths = list_entries(source, ours)
    if not paths:
        raise InputError(f"{source} has no submissions in it.")
    return paths


def pack_course(folder: Path, private: set[Path]) -> bytes:
    """Each submission gets its own copy, which leaves out the class's work and the secrets."""
    if not folder.is_dir():
        raise InputError(f"--path: there is no folder {folder}.")
    if folder.resolve() in private:
        raise InputError(f"--path {folder} would show students each other's work or the results.")
    try:
        earlier_results = {path.parent.resolve() for path in folder.rglob("gradebook.json")}
        return pack(folder.resolve(), private | earlier_results, follow_links=True)
    except OSError as error:
        raise InputError(f"--path: cannot read {error.filename}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"--path: {error} Name a folder with the course's code alone.") from None


def _confine(options: Options, hidden: tuple[Path, ...], executor: Executor) -> Confinement:
    """Try the sandbox where the submissions will run."""
    if options.sandbox not in get_args(Sandbox):
        raise InputError(f"--sandbox is auto, require or off, not {options.sandbox!r}.")
    bare = replace(options.limits, sandboxed=False, hidden=hidden)
    sandboxed = replace(bare, sandboxed=True)
    why: str | None = "--sandbox is off."
    if options.sandbox != "off":
        why = _ask(executor, _sandbox_problem, sandboxed)
    if why is None:
        return sandboxed
    if options.sandbox == "require":
        raise InputError(f"--sandbox require: {why} Nothing was run.")
    options.announce(NO_SANDBOX.format(why=why))
    if problem := _ask(executor, setup_problem, bare):
        raise InputError(f"No submission could run here: {problem}")
    return bare


def _ask(
    executor: Executor, question: Callable[[Confinement], str | None], confinement: Confinement
) -> str | None:
    try:
        return executor.submit(question, confinement).result()
    except Exception as error:
        raise InputError(f"The workers cannot run flightspec: {error!r}.") from None


def _sandbox_problem(confinement: Confinement) -> str | None:
    if bubblewrap() is None:
        return "bubblewrap is not installed (on Debian: apt install bubblewrap)."
    problem = setup_problem(confinement)
    return problem and f"bubblewrap does not work here: {problem.rstrip('.')}."


def _conclude(config: GradingConfig, results: list[Result], baselines: list[Result]) -> Grades:
    """What depends on the whole class, and so is never saved."""
    assignment = config.assignment
    for result in results:
        result.max_score = assignment.max_score
        if result.max_score is not None and result.status == "refused":
            result.score, result.level = 0.0, "none"
    grades = Grades(**_facts(config), results=results, baselines=baselines)
    if isinstance(assignment, Comparative):
        assignment.conclude(grades)
    return grades


def _facts(config: GradingConfig) -> dict[str, Any]:
    assignment = config.assignment
    course = {"course": sha256(b"".join(config.course))} if config.course else {}
    return {
        "kind": assignment.kind,
        "spec": assignment.spec.stamp,
        "secret": assignment.secret,
        "sandboxed": config.confinement.sandboxed,
        "hashes": assignment.hashes | course,
    }
