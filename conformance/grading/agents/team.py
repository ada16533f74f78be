"""A team's policy, and any environment of its own, acting from another process."""

import importlib.util
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates import ErrorKind, WorkerClient
from flightspec.conformance.core.candidates.client import MAX_BREAKDOWNS
from flightspec.conformance.core.candidates.names import parse_code_name
from flightspec.conformance.core.candidates.remote import RemoteObject, UserCodeError
from flightspec.conformance.episodes.policies import POLICY_PROBES, RemotePolicy
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Transition
from flightspec.conformance.grading.agents.episodes import COMPETITION, TASK, PolicyError
from flightspec.conformance.grading.agents.manifest import Manifest
from flightspec.conformance.grading.results import Remark, Stopped
from flightspec.conformance.grading.workspace import OUR_FAULT, Workspace, status_of
from flightspec.reference.actions import read_action
from flightspec.reference.flight4d.actions import IDLE
from flightspec.reference.flight4d.constants import DEFAULT, SPEC
from flightspec.spec import InputError

SB3_MODULES = ("stable_baselines3", "torch")
# Only training uses these, and as saved they hold code that another Python cannot unpickle.
TRAINING_SCHEDULES = {"learning_rate": 0.0, "lr_schedule": 0.0, "clip_range": 0.0}


@dataclass(frozen=True)
class Team:
    """What a manifest asks us to run."""

    folder: Path
    policy: str
    arguments: dict[str, Any]
    environment: str | None
    """None for the stock one."""
    deterministic: bool


def read_team(manifest: Manifest) -> Team:
    policy, arguments = manifest.entries.get("policy_entry_point"), {}
    if policy is None:
        checkpoint = COMPETITION["checkpoint"]
        if not (manifest.folder / checkpoint).is_file():
            raise InputError(
                f"The manifest has no policy_entry_point, and there is no {checkpoint} beside it."
            )
        policy = "stable_baselines3:PPO.load"
        arguments = {"path": checkpoint, "device": "cpu", "custom_objects": TRAINING_SCHEDULES}
    environment = manifest.entries.get("env_entry_point")
    if environment and _is_stock(environment, manifest.folder):
        environment = None
    policy, environment = policy.replace("\\", "/"), environment and environment.replace("\\", "/")
    return Team(manifest.folder, policy, arguments, environment, manifest.deterministic)


def _is_stock(entry_point: str, folder: Path) -> bool:
    name = parse_code_name(entry_point)
    if ".".join(name) not in COMPETITION["stock_environments"]:
        return False
    return not any((folder / own).exists() for own in (name.package, f"{name.package}.py"))


def refuse_to_blame(missing: str) -> None:
    """Raises `Stopped` if the `missing` package is the instructor's to provide."""
    if missing in COMPETITION["course_packages"]:
        advice = f"the course's package `{missing}` was not found. Add its folder with --path"
        raise Stopped("grader-error", f"{OUR_FAULT}: {advice}.")
    if missing in SB3_MODULES and importlib.util.find_spec(missing) is None:
        advice = f'{missing} is not installed. In a clone: pip install ".[sb3]"'
        raise Stopped("grader-error", f"{OUR_FAULT}: {advice}.")


class TeamPolicy(PolicyAdapter):
    """A team's policy, in a confined process. Use it as a context manager.

    With the stock environment, the team never sees a seed.
    """

    def __init__(self, team: Team, workspace: Workspace) -> None:
        self.team, self.redactor = team, workspace.redactor
        candidate = workspace.candidate(team.policy, team.folder)
        self.client = WorkerClient(candidate, SPEC.name, [POLICY_PROBES])
        remote = RemoteObject(self.client, "policy")
        self.policy = RemotePolicy(remote, TASK, team.arguments, team.deterministic)
        self.own_env = team.environment and RemoteObject(self.client, "env", team.environment)
        self._episode, self._loaded = 0, False

    def __enter__(self) -> "TeamPolicy":
        return self

    def __exit__(self, *details: object) -> None:
        self.client.stop_process()

    def begin(self, seed: int) -> None:
        self._episode, self._seed, self._own_ended = self._episode + 1, seed, False
        self._actions: list[int] = []

    def act(self, frame: Transition) -> int:
        if not self._loaded:
            self._load()
        try:
            self._actions.append(self._choose(frame))
        except UserCodeError as failure:
            error = failure.error
            refuse_to_blame(error.missing_module)
            remark = self.redactor.redact_error(f"{self._when()} the code", error)
            if error.loading or error.kind not in (ErrorKind.RAISED, ErrorKind.BAD_RESULT):
                self._loaded = False
                if status_of(error) != "crashed" or self.client.breakdowns >= MAX_BREAKDOWNS:
                    raise Stopped(status_of(error), remark) from None
            raise PolicyError(remark) from None
        return self._actions[-1]

    def _load(self) -> None:
        try:
            self.policy.remote.make(self.team.arguments)
            if self.own_env:
                self.own_env.make({name: DEFAULT[name] for name in COMPETITION["team_arguments"]})
            can_predict = self.policy.remote.probe("can_predict")
        except UserCodeError as failure:
            error = replace(failure.error, loading=True)
            refuse_to_blame(error.missing_module)
            name = self.team.arguments.get("path", self.team.policy)
            remark = self.redactor.redact_error(f"Loading {name}", error)
            raise Stopped(status_of(error), remark) from None
        if can_predict is not True:
            raise Stopped("unloadable", f"{self.team.policy} has no method `predict`.")
        self._loaded = True

    def _choose(self, frame: Transition) -> int:
        if not self._actions:
            # From the observation, which the team sees anyway, and not from the seed.
            self.policy.begin_from(frame.observation.tobytes())
        observation = self._observe(self.own_env) if self.own_env else frame.observation
        return IDLE if observation is None else self._read(self.policy.predict(observation, frame))

    def _observe(self, env: RemoteObject) -> Any:
        """The team's environment follows the scored one. None once it has ended."""
        if self._own_ended:
            return None
        frame = next(env.steps(self._actions[-1:])) if self._actions else env.reset(self._seed)
        self._own_ended = frame.ended
        if not frame.ended and not isinstance(frame.observation, np.ndarray):
            call = "step" if self._actions else "reset"
            raise env.bad_result(f"gave no observation from its environment's {call}()")
        return None if frame.ended else frame.observation

    def _read(self, answer: Json) -> int:
        if "action" in answer:
            action = answer["action"]
            while isinstance(action, list) and len(action) == 1:
                action = action[0]
            try:
                return read_action(action, TASK.n_actions)
            except InputError:
                wanted = f"one whole number from 0 to {TASK.n_actions - 1}"
                lead, value = f"predict() gave an action that is not {wanted}", repr(action)
        else:
            lead = "predict() returned something other than the pair (action, state)"
            value = str(answer.get("instead"))
        remark = self.redactor.redact(f"{self._when()} {lead}:", value[:200])
        if self.redactor.secret:
            remark = Remark(f"{self._when()} {lead}.", withheld=remark.withheld)
        raise Stopped("refused", remark)

    def _when(self) -> str:
        step = "" if self.redactor.secret else f" (seed {self._seed}), step {len(self._actions)}"
        return f"In episode {self._episode}{step},"
