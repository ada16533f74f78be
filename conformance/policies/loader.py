"""The one way to name a policy: built in, a user's class, or whatever a student may hand in."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from flightspec.conformance.core.archives import (
    MAX_BYTES,
    TOO_BIG,
    files_in,
    pack,
    pack_files,
    unpack,
    unpack_submission,
    walk,
)
from flightspec.conformance.core.candidates import Candidate, WorkerClient
from flightspec.conformance.core.candidates.candidate import CALL_SECONDS, parse_code_name
from flightspec.conformance.core.candidates.confined import (
    Confinement,
    PrivateCopy,
    Sandbox,
    confine,
    require_mode,
    scratch_folder,
)
from flightspec.conformance.core.candidates.remote import RemoteObject, Unloadable, UserCodeError
from flightspec.conformance.core.candidates.sandbox import bubblewrap, library_folders
from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Task, Transition
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.policies.agent_files import (
    TRACES,
    AgentFiles,
    agent_of_file,
    agent_of_manifest,
    competition_of,
    find_agent,
    holds_agent,
)
from flightspec.conformance.policies.manifest import NAMES, find_manifests, read_manifest
from flightspec.conformance.policies.remote import (
    POLICY_PROBES,
    RemotePolicy,
    SubmittedPolicy,
    entry_point_of,
)
from flightspec.spec import InputError
from flightspec.spec.support.files import read_file
from flightspec.spec.support.words import did_you_mean

SB3_MODULES = ("stable_baselines3", "sb3_contrib", "torch")
SB3_ADVICE = 'In a clone: pip install ".[sb3]"'


class TracePolicy(PolicyAdapter):
    """Takes the actions that a trace lists for each seed."""

    def __init__(self, trace: Mapping[int, Sequence[int]], first_step: int = 0) -> None:
        self.trace, self.first_step = trace, first_step

    def begin(self, seed: int) -> None:
        if seed not in self.trace:
            raise InputError("The trace has no rows for this seed. Try --seeds public.")
        self._actions = iter(self.trace[seed][self.first_step :])

    def act(self, frame: Transition) -> int:
        return next(self._actions)


class _CatchingUp(PolicyAdapter):
    """A submission that takes over after some actions, and is first shown the episode so far."""

    def __init__(self, policy: SubmittedPolicy, after: Sequence[int]) -> None:
        self.policy, self.after = policy, after

    def begin(self, seed: int) -> None:
        self.policy.begin(seed)
        self._behind = True

    def act(self, frame: Transition) -> int:
        if self._behind:
            self._behind = False
            self._catch_up(frame)
        return self.policy.act(frame)

    def _catch_up(self, now: Transition) -> None:
        engine = ReferenceEngine(self.policy.task)
        frames = [engine.reset({"seed": self.policy.seed}), *engine.steps(self.after)]
        if frames[-1].observation.tobytes() == now.observation.tobytes():
            for frame, action in zip(frames, self.after, strict=False):
                self.policy.act(frame)
                self.policy.overrule(action)
        elif self.policy.own_env:
            raise InputError("Its own environment can follow only an episode that a seed starts.")


@contextmanager
def open_policy(
    name: str,
    task: Task,
    timeout: float | None = None,
    *,
    after: Sequence[int] = (),
    sandbox: Sandbox = "auto",
    path: Sequence[Path] = (),
) -> Iterator[PolicyAdapter]:
    """Load the policy called `name`, on `task`.

    That is a built-in one, a user's class, a checkpoint, a trace, or a submission's zip or folder.
    A submission's code and a checkpoint run in the sandbox or not at all, unless `sandbox` is off.
    `timeout` is the seconds that one call of the user's code may take. `after` holds the actions
    that will have been played when the policy takes over. `path` has more folders to import from.
    """
    require_mode(sandbox)
    seconds = CALL_SECONDS if timeout is None else timeout
    with ExitStack() as stack:
        if task.knows_policy(name):
            yield task.policy(name)
        elif _is_path(name):
            agent, files = _read_agent(Path(name).resolve(), task, stack)
            if not agent.runs_code:
                yield data_policy(agent, task, first_step=len(after))
                return
            candidate = _candidate_of(agent, files, task, seconds, sandbox, stack, path)
            policy = stack.enter_context(SubmittedPolicy(agent, task, candidate))
            _load(policy)
            yield _CatchingUp(policy, after) if after or agent.environment else policy
        else:
            _require_class_name(name, task)
            yield _open_code(Candidate(name, path=tuple(path), timeout=seconds), task, stack)


@contextmanager
def open_guide(name: str, plugin: Plugin, timeout: float) -> Iterator[PolicyAdapter]:
    """Load a policy for the explorer. Under a spec with no task, that is code or a checkpoint."""
    with ExitStack() as stack:
        if plugin.task:
            yield stack.enter_context(open_policy(name, plugin.task({}), timeout))
        elif _is_path(name) and (agent := agent_of_file(Path(name).resolve(), None)):
            candidate = _candidate_of(agent, agent.path, None, timeout, "auto", stack)
            statistics = agent.statistics[0] if len(agent.statistics) == 1 else None
            arguments = {"path": agent.source, "statistics": statistics, "insist": True}
            yield _open_code(candidate, None, stack, arguments)
        elif parse_code_name(name).module and not _is_path(name):
            yield _open_code(Candidate(name, timeout=timeout), None, stack)
        else:
            raise InputError(
                f"{name} is no policy. Name a function of the observation as file.py:function, "
                "a class with `predict`, or a Stable-Baselines3 checkpoint."
            )


def _open_code(
    candidate: Candidate, task: Task | None, stack: ExitStack, arguments: Json | None = None
) -> RemotePolicy:
    client = WorkerClient(candidate, task.spec.name if task else "", [POLICY_PROBES])
    remote = RemoteObject(stack.enter_context(client), "policy")
    remote.load()
    return RemotePolicy(remote, task, arguments)


def _candidate_of(
    agent: AgentFiles,
    files: Path,
    task: Task | None,
    seconds: float,
    sandbox: Sandbox,
    stack: ExitStack,
    path: Sequence[Path] = (),
) -> Candidate:
    """What runs an agent: a copy of its `files` in the sandbox, unless that is off."""
    path = [*path, *_python_path()]
    if sandbox == "off":
        return Candidate(entry_point_of(agent), None, agent.folder, (Path.cwd(), *path), seconds)
    limits = replace(_sandboxed(bubblewrap()), call_seconds=seconds)
    copy = PrivateCopy(stack.enter_context(scratch_folder()), limits)
    return _copy_agent(agent, files, task, copy, path)


def check_policies(names: Iterable[str], task: Task, sandbox: Sandbox = "auto") -> None:
    """Refuse, before any of them plays, a name that is no policy or that would lack its sandbox."""
    require_mode(sandbox)
    runs_code = False
    for name in names:
        if task.knows_policy(name):
            continue
        if _is_path(name):
            with ExitStack() as stack:
                runs_code |= _read_agent(Path(name).resolve(), task, stack)[0].runs_code
        else:
            _require_class_name(name, task)
    if runs_code and sandbox != "off":
        _sandboxed(bubblewrap())


def data_policy(
    agent: AgentFiles, task: Task, seeds: Sequence[int] | None = None, first_step: int = 0
) -> PolicyAdapter:
    """Read weights or a trace, which run none of a submission's code. A trace must have `seeds`."""
    if agent.kind == "weights":
        try:
            return task.policy(str(agent.path))
        except InputError as error:  # its folder may be a temporary one
            raise InputError(str(error).replace(str(agent.path), agent.source)) from None
    if (competition := competition_of(task)) is None:
        raise InputError(f"{task.spec.title} takes no action traces.")
    return TracePolicy(competition.read_trace(read_file(agent.path), seeds, task), first_step)


def _is_path(name: str) -> bool:
    try:
        return bool(name) and Path(name).exists()
    except OSError:  # such as a name too long for a file's
        return False


def _require_class_name(name: str, task: Task) -> None:
    if ":" not in name and ("/" in name or name.lower().endswith((".zip", *TRACES))):
        raise InputError(f"There is no file or folder {name}.")
    if not parse_code_name(name).module:
        raise InputError(
            f"{task.spec.title} has no policy {name!r}.{did_you_mean(name.lower(), task.policies)} "
            f"Choose from {', '.join(task.policies)}, or name a class of your own as pkg:Class, "
            "a checkpoint, or a submission's zip or folder."
        )


def _read_agent(path: Path, task: Task, stack: ExitStack) -> tuple[AgentFiles, Path]:
    """Find the agent at `path`, and the folder or the one file that is its submission."""
    if path.is_file():
        if agent := agent_of_file(path, task):
            return agent, path
        if path.suffix.lower() != ".zip":
            advice = f" Name the class in it, as {path.name}:Class." if path.suffix == ".py" else ""
            raise InputError(f"{path} is not a checkpoint, a trace or a submission.{advice}")
    folder, zips = path, [path] if path.is_file() else files_in(path, ".zip")
    if len(zips) == 1 and (path.is_file() or not holds_agent(path, task)):
        if zips[0].stat().st_size > MAX_BYTES:
            raise InputError(f"{zips[0]} is {TOO_BIG}.")
        folder = stack.enter_context(scratch_folder()) / "submission"
        unpack_submission(zips[0].read_bytes(), folder, partial(holds_agent, task=task))
    if find_manifests(folder):
        return agent_of_manifest(read_manifest(folder), task), folder
    if agent := find_agent(folder, task):
        return agent, folder
    raise InputError(f"{path} holds no {NAMES[0]}, and no checkpoint or trace.")


@cache
def _sandboxed(program: str | None) -> Confinement:
    """Try this bubblewrap `program` once. Total time is free, as the user chooses the worlds."""
    return confine(Confinement(total_seconds=math.inf), "require")


def _copy_agent(
    agent: AgentFiles, files: Path, task: Task | None, copy: PrivateCopy, path: Sequence[Path]
) -> Candidate:
    """Copy a submission and the course's code, and nothing that lies beside them."""
    try:
        if files.is_dir():
            data, root = pack(files), files
        else:
            named = [(name, agent.folder / name) for name in (agent.source, *agent.statistics)]
            data, root = pack_files(named, files.name), agent.folder
        unpack(data, copy.files)
        copy.add_course([pack_files(_course_files(task, files, path).items(), "The course's code")])
    except OSError as error:
        raise InputError(f"Cannot copy {error.filename or files}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{error} If you trust the code, add --sandbox off.") from None
    return copy.candidate(entry_point_of(agent), copy.files / agent.folder.relative_to(root))


def _python_path() -> list[Path]:
    return [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]


def _course_files(task: Task | None, submission: Path, folders: Sequence[Path]) -> dict[str, Path]:
    """List what stands in for `--path`: the course's packages here, and the code in `folders`.

    Only modules and packages count, since these folders may hold a salt or other teams' work too.
    """
    competition = competition_of(task) if task else None
    course_packages = competition.rules.get("course_packages", ()) if competition else ()
    entries = [Path(name + ending) for name in course_packages for ending in ("", ".py")]
    for folder in folders:
        if folder.is_dir() and folder not in library_folders():
            entries += sorted(folder.iterdir())
    files: dict[str, Path] = {}
    for entry in entries:
        if entry.suffix == ".py" and entry.is_file():
            files.setdefault(entry.name, entry)
        elif os.access(entry / "__init__.py", os.R_OK) and f"{entry.name}/__init__.py" not in files:
            inside = walk(entry, {submission}, follow_links=True)
            files |= {path.relative_to(entry.parent).as_posix(): path for path in inside}
    return files


def _load(policy: SubmittedPolicy) -> None:
    try:
        policy.load()
    except UserCodeError as failure:
        error, advice = failure.error, ""
        if error.missing_module in SB3_MODULES:
            advice = f". {SB3_ADVICE}"
        elif error.missing_module:
            advice = ". If that is the course's or yours, set PYTHONPATH to its folder."
        source = policy.agent.source
        raise Unloadable(f"Cannot load {source}: it {error.message}{advice}", error) from None
