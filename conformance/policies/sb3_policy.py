"""A Stable-Baselines3 checkpoint as a policy. Only the worker imports this, since it unpickles."""

import importlib
import json
import pickle
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from stable_baselines3.common.save_util import json_to_data

# Only training uses these. As saved, they hold code that another Python cannot unpickle, or ask
# for a replay buffer of a gigabyte.
FOR_TRAINING = {
    **dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "delta_std"), 0.0),
    **dict.fromkeys(("clip_range_vf", "exploration_schedule", "delta_std_schedule")),
    "buffer_size": 1,
}
# A checkpoint does not name its algorithm. Some have a policy class of their own.
BY_POLICY = {
    "MaskableActorCriticPolicy": "sb3_contrib:MaskablePPO",
    "RecurrentActorCriticPolicy": "sb3_contrib:RecurrentPPO",
    "QRDQNPolicy": "sb3_contrib:QRDQN",
    "ARSPolicy": "sb3_contrib:ARS",
    "DQNPolicy": "stable_baselines3:DQN",
    "SACPolicy": "stable_baselines3:SAC",
    "TD3Policy": "stable_baselines3:TD3",
    "TQCPolicy": "sb3_contrib:TQC",
}
# The others share one, and differ in what they save.
BY_SETTING = {"cg_max_steps": "sb3_contrib:TRPO", "clip_range": "stable_baselines3:PPO"}
OTHERWISE = "stable_baselines3:A2C"


class Checkpoint:
    """Acts as the model did at home: with its masks, its statistics and its recurrent state."""

    def __init__(self, path: str, statistics: str | None = None, insist: bool = False) -> None:
        """`path` is the zip, or a folder of its contents. `statistics` is a saved `VecNormalize`.

        They are left out if training ended on raw observations, unless the caller does `insist`.
        """
        with tempfile.TemporaryDirectory() as scratch:
            if Path(path).is_dir():
                path = shutil.make_archive(f"{scratch}/checkpoint", "zip", path)
            self.model = _load(path)
        self.normaliser = None
        # It may be the older Gym's.
        self._is_discrete = type(self.model.action_space).__name__ == Discrete.__name__
        if statistics and (insist or (self._is_discrete and self._was_normalised() is not False)):
            self.normaliser = pickle.loads(Path(statistics).read_bytes())

    def describe(self) -> dict[str, Any]:
        """What the judge needs to tell whether it can act here. Empty unless it is discrete."""
        if not self._is_discrete:
            return {}
        return {
            "algorithm": type(self.model).__name__,
            "actions": int(self.model.action_space.n),
            "shape": list(self.model.observation_space.shape or ()),
            "normalises": bool(self.normaliser and self.normaliser.norm_obs),
            "lacks_statistics": self.normaliser is None and self._was_normalised() is True,
        }

    def reset(self) -> None:
        # DQN explores with this generator, which no global seed reaches.
        self.model.action_space.seed(np.random.randint(2**31))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> Any:
        if self.normaliser is not None:
            observation = self.normaliser.normalize_obs(observation)
        is_maskable = type(self.model).__name__ == "MaskablePPO"
        masks = {"action_masks": action_masks} if is_maskable else {}
        return self.model.predict(observation, state, episode_start, deterministic, **masks)

    def _was_normalised(self) -> bool | None:
        """Whether training normalised observations; None if the checkpoint does not show it.

        `_last_original_obs` is set by any `VecNormalize`, even one for rewards alone, and by DQN
        without one. So the mask decides: it is all 0 and 1 until it is normalised.
        """
        seen, original = self.model._last_obs, self.model._last_original_obs
        if seen is None:
            off_policy = hasattr(self.model, "replay_buffer")
            return None if original is None or off_policy else True
        if original is None or self._ends_in_mask(seen):
            return False
        return self._ends_in_mask(original) or None

    def _ends_in_mask(self, batch: Any) -> bool:
        if not isinstance(batch, np.ndarray):
            return False
        return bool(np.isin(batch[..., -self.model.action_space.n :], (0, 1)).all())


def _load(path: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("data"))
    facts = json_to_data(json.dumps({"policy_class": saved["policy_class"]}))
    fitting = [BY_POLICY.get(kind.__name__) for kind in facts["policy_class"].__mro__]
    fitting += [algorithm for setting, algorithm in BY_SETTING.items() if setting in saved]
    package, _, name = next(filter(None, fitting), OTHERWISE).partition(":")
    algorithm = getattr(importlib.import_module(package), name)
    return algorithm.load(path, device="cpu", custom_objects=FOR_TRAINING)
