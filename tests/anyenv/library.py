"""Gymnasium's own wrappers, each over one of its environments, as factories by name."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium import wrappers as single
from gymnasium.wrappers import vector


def make(name, **kwargs):
    return gymnasium.make(name, disable_env_checker=True, **kwargs)


class Pixels(gymnasium.ObservationWrapper):
    """A small picture of a pendulum's numbers, which is far quicker than its drawing."""

    def __init__(self, env):
        super().__init__(env)
        self.observation_space = spaces.Box(0, 255, (6, 4, 3), np.uint8)

    def observation(self, observation):
        return np.full((6, 4, 3), 128 + 15 * observation).astype(np.uint8)


BASES = {
    "pole": lambda: make("CartPole-v1"),
    "car": lambda: make("MountainCar-v0", max_episode_steps=30),
    "swing": lambda: make("Pendulum-v1", max_episode_steps=30),
    "pixels": lambda: Pixels(BASES["swing"]()),
    "keyed": lambda: single.TimeAwareObservation(BASES["pole"](), flatten=False),
    "drawn": lambda: make("FrozenLake-v1", render_mode="rgb_array"),
    "text": lambda: make("FrozenLake-v1", render_mode="ansi"),
}
SHARED = {
    "ClipAction": ("swing",),
    "ClipReward": ("swing", -2.0, -1.0),
    "DtypeObservation": ("pole", np.float64),
    "FilterObservation": ("keyed", ["obs"]),
    "FlattenObservation": ("keyed",),
    "GrayscaleObservation": ("pixels",),
    "NormalizeObservation": ("pole",),
    "NormalizeReward": ("swing",),
    "RecordEpisodeStatistics": ("pole",),
    "RescaleAction": ("swing", -1.0, 1.0),
    "RescaleObservation": ("swing", -1.0, 1.0),
    "ReshapeObservation": ("pole", (2, 2)),
    "ResizeObservation": ("pixels", (3, 2)),
    "TransformAction": ("swing", np.negative, None),
    "TransformObservation": ("swing", np.negative, None),
    "TransformReward": ("swing", np.exp),
}
"""Each wrapper's base and arguments. These wrap single environments and batches alike."""
SINGLE = SHARED | {
    "AddRenderObservation": ("drawn",),
    "AddWhiteNoise": ("pixels", 0.3),
    "Autoreset": ("pole",),
    "DelayObservation": ("pole", 2),
    "DiscretizeAction": ("swing", 5),
    "DiscretizeObservation": ("car", 5),
    "FrameStackObservation": ("pole", 3),
    "MaxAndSkipObservation": ("pixels", 3),
    "ObstructView": ("pixels", 0.2, 2),
    "OrderEnforcing": ("pole",),
    "PassiveEnvChecker": ("pole",),
    "RenderCollection": ("text",),
    "RepeatAction": ("pole", 2),
    "StickyAction": ("pole", 0.3, 2),
    "TimeAwareObservation": ("pole",),
    "TimeLimit": ("pole", 9),
}
VECTOR = SHARED | {
    "DictInfoToList": ("text",),
    "VectorizeTransformAction": ("swing", single.ClipAction),
    "VectorizeTransformObservation": ("keyed", single.FlattenObservation),
    "VectorizeTransformReward": ("swing", single.ClipReward),
}


def __getattr__(name):
    """`ClipAction` builds that wrapper, and `vector_ClipAction` the one for batches."""
    kind = name.removeprefix("vector_")
    if kind not in SINGLE | VECTOR:
        raise AttributeError(name)
    base, *arguments = (SINGLE | VECTOR)[kind]

    def wrapped():
        return getattr(single, kind)(BASES[base](), *arguments)

    def batch(num_envs, autoreset_mode="NextStep"):
        lanes = gymnasium.vector.SyncVectorEnv(
            [BASES[base]] * num_envs, autoreset_mode=autoreset_mode
        )
        bounds = {"min_reward": -1.0} if kind == "VectorizeTransformReward" else {}
        return getattr(vector, kind)(lanes, *arguments, **bounds)

    return wrapped if kind == name else batch
