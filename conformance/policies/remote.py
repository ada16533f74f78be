"""Users' policies, acting from another process."""

import zlib
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from flightspec.conformance.core.candidates import Candidate, WorkerClient
from flightspec.conformance.core.candidates.remote import RemoteObject
from flightspec.conformance.core.candidates.values import packed
from flightspec.conformance.episodes.competition import DEFAULT_ACTION
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Task, Transition
from flightspec.conformance.policies.agent_files import MOST_NAMED, AgentFiles, competition_of
from flightspec.reference.actions import read_action
from flightspec.spec import InputError

POLICY_PROBES = Path(__file__).with_name("probes.py")
CHECKPOINT_LOADER = "flightspec.conformance.policies.sb3_policy:Checkpoint"
Mask = NDArray[np.bool_]


class Unusable(InputError):
    """A policy loads, and cannot act here."""


class BadAnswer(InputError):
    """`predict` returned no action. `what` is in our words, and `value` is in the policy's."""

    def __init__(self, what: str, value: str) -> None:
        super().__init__(f"{what}: {value[:200]}")
        self.what, self.value = what, value[:200]


def mask_in(observation: Any, task: Task) -> Mask:
    mask: Mask = observation[-task.n_actions :] > 0
    return mask


class RemotePolicy(PolicyAdapter):
    """A user's object that has Stable-Baselines3's `predict`. Each episode's seed seeds it."""

    def __init__(
        self, remote: RemoteObject, task: Task | None, arguments: Json | None = None
    ) -> None:
        """`arguments` are for its constructor. With no `task`, it acts on frames with masks."""
        self.remote, self._task, self.arguments = remote, task, arguments or {}
        self._given_mask: Any = None
        self.deterministic = True
        self._wants_mask: bool | None = None

    def begin(self, seed: int) -> None:
        self._begin_from(f"{seed}".encode())

    def act(self, frame: Transition) -> Any:
        self._given_mask = getattr(frame, "mask", None)
        answer = self._predict(frame.observation)
        if "action" not in answer:
            wanted = "must return (action, state) from predict()"
            raise self.remote.bad_result(f"{wanted}, not {answer['instead']:.60}")
        return answer["action"]

    def _begin_from(self, entropy: bytes) -> None:
        """Begin an episode, with the policy's global generators seeded from `entropy`."""
        self.remote.make(self.arguments)
        self.remote.probe("begin_episode", zlib.crc32(entropy))
        if self._wants_mask is None:
            self._wants_mask = self.remote.probe("wants_mask") is True

    def _predict(self, observation: Any) -> Json:
        """Its `action` for `observation`, or what it returned `instead`."""
        options: Json = {"deterministic": self.deterministic}
        if self._wants_mask:
            options["action_masks"] = self._mask(observation)
        sent = packed(observation) if isinstance(observation, np.ndarray) else observation
        answer = self.remote.probe("act", sent, options)
        return answer if isinstance(answer, dict) else {"instead": ""}

    def _mask(self, observation: Any) -> Mask:
        mask: Mask = mask_in(observation, self._task) if self._task else self._given_mask
        return mask


def entry_point_of(agent: AgentFiles) -> str:
    """What the worker builds."""
    return CHECKPOINT_LOADER if agent.kind == "checkpoint" else agent.source


class SubmittedPolicy(RemotePolicy):
    """A submission's code or checkpoint, with any environment of its own beside the scored one.

    It is seeded from the first observation, so with the stock environment it never sees a seed.
    Use it as a context manager.
    """

    def __init__(self, agent: AgentFiles, task: Task, candidate: Candidate) -> None:
        self.agent, self.task, self.competition = agent, task, competition_of(task)
        self.client = WorkerClient(candidate, task.spec.name, [POLICY_PROBES])
        arguments: Json = {}
        if agent.kind == "checkpoint":
            only = agent.statistics[0] if len(agent.statistics) == 1 else None
            arguments = {"path": agent.source, "statistics": only, "insist": agent.statistics_named}
        super().__init__(RemoteObject(self.client, "policy"), task, arguments)
        self.remote.name, self.deterministic = agent.source, agent.deterministic
        own = agent.environment
        self.own_env = RemoteObject(self.client, "env", own) if own else None
        self.episode = self.seed = 0
        self.actions: list[int] = []
        self.left_own_env = False
        """Whether it has taken a legal action that its own environment masks."""
        self._seen: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.client.stop_process()

    def load(self) -> Json:
        """Build the policy and its environment, and give what a checkpoint says of itself."""
        self.remote.make(self.arguments)
        if self.own_env and self.competition:
            self.own_env.make(self.competition.team_arguments(self.task))
        if self.remote.probe("can_predict") is not True:
            raise Unusable(f"{self.agent.source} has no method `predict`.")
        if self.agent.kind != "checkpoint":
            return {}
        described = self.remote.probe("describe")
        facts = described if isinstance(described, dict) else {}
        if not self.episode:  # its words are told, so they must come before it has seen a seed
            self._require_fit(facts)
        return facts

    def _require_fit(self, facts: Json) -> None:
        """Raise `Unusable` for a checkpoint that, by its own account, cannot act as trained."""
        name = "The checkpoint" if self.agent.source == "." else self.agent.source
        wanted = self.task.n_actions
        if not facts:
            raise Unusable(
                f"{name} has no discrete action space, as with SAC or TD3. "
                f"The one here is Discrete({wanted})."
            )
        spec = "Was it trained on another environment, or with other settings?"
        if facts.get("actions") != wanted:
            raise Unusable(f"{name} has {facts.get('actions')!r:.9} actions, not {wanted}. {spec}")
        shape = list(self.task.make_reference().observation_space.shape or ())
        if not self.own_env and facts.get("shape") != shape:
            raise Unusable(
                f"{name} reads observations of shape {facts.get('shape')!r:.30}, and the stock "
                f"one's is {shape}. {spec} The manifest's env_entry_point names a team's own."
            )
        if facts.get("lacks_statistics"):
            raise Unusable(f"{name} was trained under VecNormalize, and {self._no_statistics()}")

    def begin(self, seed: int) -> None:
        self.episode, self.seed, self.actions = self.episode + 1, seed, []

    def act(self, frame: Transition) -> int:
        if not self.actions:
            entropy = frame.observation.tobytes()
            if self.competition and self.competition.starts_alike:
                entropy += f"{self.episode}".encode()
            self._begin_from(entropy)
        self._seen = self._follow(self.own_env) if self.own_env else frame.observation
        action = DEFAULT_ACTION if self._seen is None else self._read(self._predict(self._seen))
        if self.own_env and action != DEFAULT_ACTION and not self.legal(frame)[action]:
            self.left_own_env |= bool(mask_in(frame.observation, self.task)[action])
        self.actions.append(action)
        return action

    def legal(self, frame: Transition) -> Mask:
        """The actions that both environments allowed at the last `act`."""
        mask = mask_in(frame.observation, self.task)
        return mask if self._seen is None else mask & mask_in(self._seen, self.task)

    def overrule(self, action: int) -> None:
        """Take note that this was played in place of the last action."""
        self.actions[-1] = action

    def _mask(self, observation: Any) -> Mask:
        """The mask of the team's environment, whose wrapper may mask more than it shows."""
        shown, own = super()._mask(observation), self.own_env and self.own_env.probe("own_mask")
        fits = isinstance(own, np.ndarray) and own.shape == shown.shape
        return np.asarray(own, dtype=bool) if fits else shown

    def _follow(self, env: RemoteObject) -> Any:
        """The observation of the team's environment after the same actions. None once it ends."""
        if self.actions and self._seen is None:
            return None
        frame = next(env.steps(self.actions[-1:])) if self.actions else env.reset(self.seed)
        if frame.ended:
            return None
        seen = frame.observation
        if not isinstance(seen, np.ndarray) or seen.ndim != 1 or seen.size < self.task.n_actions:
            call = "step" if self.actions else "reset"
            raise env.bad_result(f"gave no observation from its environment's {call}()")
        return seen

    def _read(self, answer: Json) -> int:
        if "action" not in answer:
            what = "predict() returned something other than the pair (action, state)"
            raise BadAnswer(what, str(answer.get("instead")))
        action = answer["action"]
        while isinstance(action, list) and len(action) == 1:
            action = action[0]
        try:
            return read_action(action, self.task.n_actions)
        except InputError:
            wanted = f"one whole number from 0 to {self.task.n_actions - 1}"
            what = f"predict() gave an action that is not {wanted}"
            raise BadAnswer(what, repr(action)) from None

    def _no_statistics(self) -> str:
        if several := ", ".join(self.agent.statistics[:MOST_NAMED]):
            return (
                f"its statistics could be any of {several}. "
                "Keep one, or name it in the manifest as `vecnormalize`."
            )
        return (
            'its statistics are missing. Save them with env.save("vecnormalize.pkl"), and keep '
            "that file beside the checkpoint, in the folder or zip that you hand in."
        )
