"""A team's policy, and any environment of its own, piloting from another process."""

import importlib.util
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flightspec.conformance.candidates import Breakdown, Connection
from flightspec.conformance.candidates.candidate import STARTUP_FACTOR
from flightspec.conformance.candidates.connection import describe_error
from flightspec.conformance.candidates.process import Message
from flightspec.conformance.candidates.values import packed
from flightspec.conformance.checks.stage import MAX_CRASHES
from flightspec.conformance.grading.agents.flying import TASK, Mishap, Moment
from flightspec.conformance.grading.agents.manifest import Manifest
from flightspec.conformance.grading.desk import OUR_FAULT, Desk, missing_module, status_of
from flightspec.conformance.grading.results import Remark, Stopped
from flightspec.conformance.grading.seeds import COMPETITION
from flightspec.conformance.records.policies import POLICY_PROBES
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
    if entry_point.replace(":", ".") not in COMPETITION["stock_environments"]:
        return False
    package = re.split("[.:]", entry_point)[0]
    return not any((folder / name).exists() for name in (package, f"{package}.py"))


def refuse_to_blame(happened: str) -> None:
    """Raises `Stopped` if the code lacked something that it is the instructor's to provide."""
    missing = missing_module(happened)
    if missing in COMPETITION["course_packages"]:
        advice = f"the course's package `{missing}` was not found. Add its folder with --path"
        raise Stopped("grader-error", f"{OUR_FAULT}: {advice}.")
    if missing and missing in SB3_MODULES and importlib.util.find_spec(missing) is None:
        advice = f'{missing} is not installed. In a clone: pip install ".[sb3]"'
        raise Stopped("grader-error", f"{OUR_FAULT}: {advice}.")


class TeamPilot:
    """Use it as a context manager. With the stock environment, the team never sees a seed."""

    def __init__(self, team: Team, desk: Desk) -> None:
        self.team, self.narrator = team, desk.narrator
        candidate = desk.candidate(team.policy, team.folder)
        self.connection = Connection(candidate, SPEC.name, [POLICY_PROBES])
        self._loaded, self._crashes, self._own_ended = False, 0, False
        self._wants_mask = False

    def __enter__(self) -> "TeamPilot":
        return self

    def __exit__(self, *details: object) -> None:
        self.connection.hang_up()

    def __call__(self, moment: Moment) -> int:
        if not self._loaded:
            self._load()
        try:
            return self._choose(moment)
        except Breakdown as breakdown:
            refuse_to_blame(breakdown.message)
            remark = self._tell(moment, "the code", breakdown.message, breakdown.details)
            if breakdown.kind != "raised":
                self._loaded, self._crashes = False, self._crashes + 1
                if status_of(breakdown) != "crashed" or self._crashes >= MAX_CRASHES:
                    raise Stopped(status_of(breakdown), remark) from None
            raise Mishap(remark) from None

    def _load(self) -> None:
        calls: list[Message] = [{"op": "make", "on": "policy", "kwargs": self.team.arguments}]
        if self.team.environment:
            kwargs = {name: DEFAULT[name] for name in COMPETITION["team_arguments"]}
            calls += [
                {"op": "make", "on": "env", "target": self.team.environment, "kwargs": kwargs}
            ]
        try:
            for call in calls:
                self._ask(call, self.connection.candidate.timeout * STARTUP_FACTOR)
            can_predict = self._probe("can_predict")
            self._wants_mask = can_predict is True and self._probe("wants_mask") is True
        except Breakdown as breakdown:
            refuse_to_blame(breakdown.message)
            name = self.team.arguments.get("path", self.team.policy)
            remark = self.narrator.tell(f"Loading {name}", breakdown.message, breakdown.details)
            status = "unloadable" if breakdown.kind == "raised" else status_of(breakdown)
            raise Stopped(status, remark) from None
        if can_predict is not True:
            raise Stopped("unloadable", f"{self.team.policy} has no method `predict`.")
        self._loaded = True

    def _choose(self, moment: Moment) -> int:
        if not moment.actions:
            self._own_ended = False
            # From the observation, which the team sees anyway, and not from the seed.
            self._probe("begin_episode", zlib.crc32(moment.frame.observation.tobytes()))
        observation = (
            self._observe_own(moment) if self.team.environment else moment.frame.observation
        )
        if observation is None:
            return IDLE
        options: dict[str, Any] = {"deterministic": self.team.deterministic}
        if self._wants_mask:
            options["action_masks"] = moment.frame.observation[-TASK.n_actions :] > 0
        return self._read(self._probe("act", packed(observation), options), moment)

    def _observe_own(self, moment: Moment) -> Any:
        """The team's environment follows the scored one. None once it has ended."""
        if self._own_ended:
            return None
        call: Message = {"op": "reset", "seed": moment.seed}
        if moment.actions:
            call = {"op": "step", "actions": moment.actions[-1:]}
        match self._ask(call | {"on": "env", "watch": []}):
            case [_, _, terminated, truncated, _] if terminated is True or truncated is True:
                self._own_ended = True
                return None
            case [np.ndarray() as observation, *_]:
                return observation
        raise Breakdown("raised", f"gave no observation from its environment's {call['op']}()")

    def _read(self, answer: Any, moment: Moment) -> int:
        match answer:
            case {"action": action}:
                while isinstance(action, list) and len(action) == 1:
                    action = action[0]
                try:
                    return read_action(action, TASK.n_actions)
                except InputError:
                    wanted = f"one whole number from 0 to {TASK.n_actions - 1}"
                    lead, value = f"predict() gave an action that is not {wanted}", repr(action)
            case _:
                lead = "predict() returned something other than the pair (action, state)"
                value = str(answer.get("instead")) if isinstance(answer, dict) else ""
        remark = self._tell(moment, f"{lead}:", value[:200])
        if self.narrator.secret:
            remark = Remark(f"{self._when(moment)} {lead}.", withheld=remark.withheld)
        raise Stopped("refused", remark)

    def _when(self, moment: Moment) -> str:
        step = "" if self.narrator.secret else f" (seed {moment.seed}), step {len(moment.actions)}"
        return f"In episode {moment.episode}{step},"

    def _tell(self, moment: Moment, who: str, happened: str, details: str = "") -> Remark:
        return self.narrator.tell(f"{self._when(moment)} {who}", happened, details)

    def _probe(self, probe: str, *args: Any) -> Any:
        return self._ask({"op": "get", "on": "policy", "probe": probe, "args": args})

    def _ask(self, call: Message, seconds: float | None = None) -> Any:
        """An exception in the team's code is a `Breakdown` too, though the process lives on."""
        (reply,) = self.connection.ask(call, seconds)
        if "value" in reply:
            return reply["value"]
        error = reply["error"]
        raise Breakdown("raised", describe_error(error), str(error.get("traceback", ""))[-8000:])
