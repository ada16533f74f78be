"""Work out what agent a submission holds: code, a checkpoint, a file of weights, or a trace."""

import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Literal

from flightspec.conformance.core.archives import files_in
from flightspec.conformance.core.candidates.candidate import parse_code_name
from flightspec.conformance.episodes.competition import Competition
from flightspec.conformance.episodes.task import Task
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.conformance.policies.manifest import NAMES, Manifest, find_manifests
from flightspec.spec import InputError
from flightspec.spec.support.files import read_head

USUAL_CHECKPOINT = "model/policy.zip"
TRACES = (".csv", ".tsv", ".csv.txt")
MOST_NAMED = 5
_HEAD_BYTES = 2**16
PARTS = ("data", "policy.pth")
_PICKLES = (".pkl", ".pickle", "")
_NOISE = re.compile(r"vec[\W_]?norm(ali[sz](ed?|ation))?|stats|[\W_]")


@dataclass(frozen=True)
class AgentFiles:
    """What to run, and how."""

    kind: Literal["code", "checkpoint", "weights", "trace"]
    folder: Path
    source: str
    """The entry point of code, or else a path from the folder."""
    environment: str | None = None
    """The entry point of the team's own environment."""
    deterministic: bool = True
    statistics: tuple[str, ...] = ()
    """The files that may be a checkpoint's `VecNormalize`, from the folder."""
    statistics_named: bool = False

    @property
    def runs_code(self) -> bool:
        """Whether it is code, or a checkpoint, which runs code when it is unpickled."""
        return self.kind in ("code", "checkpoint")

    @property
    def path(self) -> Path:
        return self.folder / self.source


def competition_of(task: Task) -> Competition | None:
    """Find the competition of the task's plug-in, if it has one."""
    return get_plugin(task.spec.name).competition


def agent_of_file(path: Path, task: Task | None) -> AgentFiles | None:
    """Find the agent that this one file is, if it is one, with any statistics that lie near it."""
    nearby = [*path.parent.iterdir(), *path.with_suffix("").glob("*.pkl")]
    return _of_file(path, path.parent, task, nearby)


def holds_agent(folder: Path, task: Task) -> bool:
    """Tell whether a folder's files are a submission, and not just its wrapping."""
    if find_manifests(folder):
        return True
    if any(map(_is_zipped_submission, files_in(folder, ".zip"))):
        return False  # it counts, and not a trace that was uploaded with it
    try:
        return find_agent(folder, task) is not None
    except InputError:
        return True  # it holds several, which loading it will say


def agent_of_manifest(manifest: Manifest, task: Task) -> AgentFiles:
    """Find the agent that a manifest names, or else the one beside it."""
    folder, entries = manifest.folder, manifest.entries
    named = entries.get("policy_entry_point", "").replace("\\", "/")
    if named.lower().endswith((".zip", *TRACES)) or (named and _is_weights(named, task)):
        agent = _of_file(_inside(folder, named), folder, task, files_in(folder, ""))
        if agent is None:
            raise InputError(f"{named!r:.100} is not a checkpoint that a model's save() wrote.")
    elif named:
        agent = AgentFiles("code", folder, named)
    elif (folder / USUAL_CHECKPOINT).is_file():
        agent = _checkpoint(folder / USUAL_CHECKPOINT, folder, files_in(folder, ""))
    elif (agent := find_agent(folder, task)) is None:
        raise InputError(
            f"The manifest has no policy_entry_point, and there is no {USUAL_CHECKPOINT} beside it."
        )
    if statistics := entries.get("vecnormalize", "").replace("\\", "/"):
        if agent.kind != "checkpoint":
            raise InputError("`vecnormalize` goes with a checkpoint. Code must load its own.")
        _inside(folder, statistics)
        agent = replace(agent, statistics=(statistics,), statistics_named=True)
    environment = _own_environment(manifest, task) if agent.kind != "trace" else None
    return replace(agent, environment=environment, deterministic=manifest.deterministic)


def find_agent(folder: Path, task: Task, traces_first: bool = True) -> AgentFiles | None:
    """The agent in a folder in which nothing names one. Raises `InputError` if several are equal.

    A trace is told from a training log by its header, and weights from settings by loading.
    """
    files, competition = files_in(folder, ""), competition_of(task)
    if len(files) == 1 and (only := _of_file(files[0], folder, task, ())):
        return only
    tables = [path for path in files if path.name.lower().endswith(TRACES)]
    traces = [p for p in tables if competition and competition.is_trace(read_head(p, _HEAD_BYTES))]
    models = [path for path in files if _is_model(path, task)]
    models += filter(is_unzipped_checkpoint, sorted({path.parent for path in files}))
    usual = [path for path in models if path.as_posix().endswith(f"/{USUAL_CHECKPOINT}")]
    found = (traces if traces_first else []) or usual or models or traces
    if len(found) > 1:
        names = ", ".join(path.relative_to(folder).as_posix() for path in found[:MOST_NAMED])
        raise InputError(
            f"There are several agents in it: {names}. Hand in one, or name it as "
            f"policy_entry_point in {NAMES[0]}. If it is a whole class's work, unzip it first."
        )
    return _of_file(found[0], folder, task, files) if found else None


def _is_weights(name: str, task: Task) -> bool:
    return name not in task.policies and task.knows_policy(name)


def _is_model(path: Path, task: Task) -> bool:
    if _is_weights(str(path), task):
        with suppress(InputError):
            return task.policy(str(path)) is not None
    return path.suffix.lower() == ".zip" and is_checkpoint(path)


def _of_file(
    path: Path, folder: Path, task: Task | None, nearby: Sequence[Path]
) -> AgentFiles | None:
    source = path.relative_to(folder).as_posix()
    if is_checkpoint(path) or is_unzipped_checkpoint(path):
        return _checkpoint(path, folder, nearby)
    if task is None:  # only a checkpoint suits any environment
        return None
    if path.name.lower().endswith(TRACES):
        return AgentFiles("trace", folder, source)
    return AgentFiles("weights", folder, source) if _is_weights(str(path), task) else None


def _checkpoint(path: Path, folder: Path, nearby: Sequence[Path]) -> AgentFiles:
    source, *statistics = (
        file.relative_to(folder).as_posix() for file in (path, *statistics_for(path, nearby))
    )
    return AgentFiles("checkpoint", folder, source, statistics=tuple(statistics))


def _inside(folder: Path, name: str) -> Path:
    """The file that a manifest names, which must have been handed in with it."""
    path = folder / name
    with suppress(OSError, ValueError):
        if not (Path(name).anchor or ".." in Path(name).parts) and path.is_file():
            return path
    raise InputError(f"The manifest names {name!r:.100}, and there is no such file in its folder.")


def _own_environment(manifest: Manifest, task: Task) -> str | None:
    entry_point, competition = manifest.entries.get("env_entry_point"), competition_of(task)
    if entry_point is None:
        return None
    name, rules = parse_code_name(entry_point), competition.rules if competition else {}
    brought = any((manifest.folder / own).exists() for own in (name.package, f"{name.package}.py"))
    if ".".join(name) in rules.get("stock_environments", ()) and not brought:
        return None
    if "gate" not in rules:
        raise InputError(
            f"Agents for {task.spec.title} read the stock observation, so the manifest may not "
            "have env_entry_point. Change the observation inside predict()."
        )
    return entry_point.replace("\\", "/")


def names_in_zip(path: Path) -> list[str]:
    """The names in a zip, or none if it cannot be read as one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return []


def _is_zipped_submission(path: Path) -> bool:
    """Whether `path` is a zip with a manifest in it."""
    return any(PureWindowsPath(name).name.lower() in NAMES for name in names_in_zip(path))


def is_checkpoint(path: Path) -> bool:
    """Whether `path` is a zip that a model's `save` wrote."""
    return set(PARTS) <= set(names_in_zip(path))


def is_unzipped_checkpoint(folder: Path) -> bool:
    return all((folder / part).is_file() for part in PARTS)


def is_statistics(path: Path) -> bool:
    """Whether `path` is a pickle of a `VecNormalize`, whatever it is called."""
    if path.suffix.lower() not in _PICKLES or not (path.is_file() and os.access(path, os.R_OK)):
        return False
    head = read_head(path, _HEAD_BYTES)
    return head.startswith(b"\x80") and (b"VecNormalize" in head or b"obs_rms" in head)


def statistics_for(checkpoint: Path, files: Iterable[Path]) -> list[Path]:
    """The likeliest statistics of `checkpoint` among `files`. Several are equally likely.

    A name that matches counts first, as `ppo_vecnormalize_500_steps.pkl` does `ppo_500_steps.zip`.
    Then comes a file in the same folder. One that is named for another checkpoint is passed over.
    """
    own = _bare(checkpoint)
    others = {_bare(path) for path in checkpoint.parent.glob("*.zip")} - {own, ""}
    found = [path for path in files if _bare(path) not in others and is_statistics(path)]

    def distance(path: Path) -> tuple[bool, bool]:
        return _bare(path) != own, path.parent != checkpoint.parent

    nearest = min(map(distance, found), default=None)
    return sorted(path for path in found if distance(path) == nearest)


def _bare(path: Path) -> str:
    return _NOISE.sub("", path.stem.lower())
