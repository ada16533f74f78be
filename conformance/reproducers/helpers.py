# mypy: ignore-errors
"""What a reproducer may use. Each is copied into the files that name it, and never imported."""

import copy
import inspect
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import gymnasium as gym
import numpy as np


def assert_same(actual, expected, atol=0, rtol=0):
    """Compare nested values. NaN equals NaN, and the tolerances are for floats."""
    if isinstance(expected, Mapping):
        assert isinstance(actual, Mapping), f"{actual!r} is no dict"
        assert set(actual) == set(expected), f"the keys {list(actual)} are not {list(expected)}"
        for key in expected:
            assert_same(actual[key], expected[key], atol, rtol)
    elif isinstance(expected, (list, tuple)):
        assert len(actual) == len(expected), f"{actual!r} is not as long as {expected!r}"
        for mine, theirs in zip(actual, expected, strict=True):
            assert_same(mine, theirs, atol, rtol)
    else:
        mine, theirs = np.asarray(actual), np.asarray(expected)
        kinds = {mine.dtype.kind, theirs.dtype.kind}
        assert mine.shape == theirs.shape, f"the shape {mine.shape} is not {theirs.shape}"
        assert "b" not in kinds or kinds == {"b"}, f"only one of {actual}, {expected} is boolean"
        if "f" in kinds:
            np.testing.assert_allclose(mine, theirs, rtol, atol)
        else:
            np.testing.assert_array_equal(mine, theirs)


def in_process(function, hash_seed=1, python=sys.executable, timeout=None):
    """Return what a function of this file returns in a new process."""
    code = (
        "import pathlib, pickle, runpy, sys; file, name, out = sys.argv[1:];"
        "pathlib.Path(out).write_bytes(pickle.dumps(runpy.run_path(file)[name]()))"
    )
    with tempfile.TemporaryDirectory() as folder:
        out, environ = Path(folder, "out"), {**os.environ, "PYTHONHASHSEED": str(hash_seed)}
        command = [python, "-c", code, __file__, function.__name__, out]
        subprocess.run(command, env=environ, timeout=timeout, check=True)
        assert out.exists(), "the process ended before its last call had returned"
        return pickle.loads(out.read_bytes())


def outcome_of(function):
    """Say whether a function returns, or what it raises."""
    try:
        function()
    except Exception as error:
        return f"raised {type(error).__name__}"
    return "returned"


class Recorded:
    """An environment that keeps all that it has returned, each with a copy from that moment."""

    def __init__(self, env):
        self.env, self.returned, self.copies = env, [], []

    def __getattr__(self, name):
        if name.startswith("__"):  # as `copy` and `pickle` ask for
            raise AttributeError(name)

        def recorded(*args, **kwargs):
            self.returned.append(getattr(self.env, name)(*args, **kwargs))
            self.copies.append(copy.deepcopy(self.returned[-1]))
            return self.returned[-1]

        return recorded if name in ("reset", "step", "action_masks") else getattr(self.env, name)


def play_copy(source, how, actions):
    """Return what a copy gives for some actions, as far as the episode's end, and for a reset."""
    import cloudpickle

    twin = copy.deepcopy(source) if how == "deep copy" else pickle.loads(cloudpickle.dumps(source))
    returned = []
    for action in actions:
        returned.append(copy.deepcopy(twin.step(action)))
        if any(returned[-1][2:4]):
            break
    return [*returned, twin.reset()]


def assert_frame(frame, mode):
    """Hold what `render` returned to the type and shape of its mode."""
    if mode.endswith("_list"):
        assert isinstance(frame, list), type(frame)
        for each in frame:
            assert_frame(each, mode.removesuffix("_list"))
    elif mode == "rgbd_tuple":
        for part, kind in zip(frame, ["rgb_array", "depth_array"], strict=True):
            assert_frame(part, kind)
    elif mode.endswith("_array"):
        assert isinstance(frame, np.ndarray), type(frame)
        is_rgb = frame.dtype == np.uint8 and frame.shape[2:] == (3,) and frame.size > 0
        assert is_rgb if mode == "rgb_array" else frame.ndim == 2, (frame.dtype, frame.shape)
    else:
        assert isinstance(frame, str) or hasattr(frame, "getvalue"), type(frame)


def make_batch(id, **kwargs):
    """Build the vector environment that an id names."""
    spec = gym.spec(id)
    if spec.entry_point is None:
        return gym.make_vec(spec, **kwargs)
    entry = spec.entry_point
    creator = gym.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
    return creator(**{**spec.kwargs, **kwargs})


class FromVecEnv:
    """A Stable-Baselines3 `VecEnv`, with the calls of a Gymnasium vector environment."""

    def __init__(self, factory, num_envs, **kwargs):
        size = "n_envs" if "n_envs" in inspect.signature(factory).parameters else "num_envs"
        self.env, self.num_envs = factory(**{size: num_envs}, **kwargs), num_envs
        self.single_action_space = self.env.action_space
        self.single_observation_space = self.env.observation_space

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.env.seed(seed)
        if options:
            self.env.set_options(options)
        return self.env.reset(), list(self.env.reset_infos)

    def step(self, actions):
        observations, rewards, dones, infos = self.env.step(actions)
        cut = np.array([info.get("TimeLimit.truncated", False) for info in infos]) & dones
        infos = [
            {**start, "final_obs": info.get("terminal_observation"), "final_info": info}
            if done
            else info
            for info, start, done in zip(infos, self.env.reset_infos, dones, strict=True)
        ]
        return observations, rewards, dones & ~cut, cut, infos


def stack(envs, actions):
    """Make a batch of one action for each lane."""
    space, utils = envs.single_action_space, gym.vector.utils
    return utils.concatenate(space, actions, utils.create_empty_array(space, len(actions)))


def lane_of(returned, lane, ended=False):
    """Take one lane's share of a reset or step. If it `ended`, that is its episode's last."""

    def share(value):
        if isinstance(value, Mapping):
            keys = [key for key in value if not (str(key)[:1] == "_" and key[1:] in value)]
            shown = [key for key in keys if f"_{key}" not in value or value[f"_{key}"][lane]]
            return {key: share(value[key]) for key in shown}
        if isinstance(value, tuple) and not isinstance(value[lane % len(value)], str):
            return tuple(map(share, value))
        return value[lane] if isinstance(value, (list, tuple)) or np.ndim(value) else value

    observation, *middle, info = map(share, returned)
    finals = {key: info.pop(key) for key in ("final_obs", "final_info") if key in info}
    if ended:
        observation, info = finals.get("final_obs", observation), finals.get("final_info", info)
    return observation, *middle, info


class OneLane:
    """A vector environment of one lane, as a single environment."""

    def __init__(self, envs):
        self.envs, self.begun = envs, None
        self.action_space = envs.single_action_space
        self.observation_space = envs.single_observation_space

    def reset(self, seed=None, options=None):
        begun, self.begun = self.begun, None
        if begun and seed is None and not options:
            return begun
        return copy.deepcopy(lane_of(self.envs.reset(seed=seed, options=options), 0))

    def step(self, action):
        returned = copy.deepcopy(self.envs.step(stack(self.envs, [action])))
        start, *_, info = lane_of(returned, 0)
        last = lane_of(returned, 0, ended=True)
        has_restarted = "final_obs" in (
            returned[4][0] if type(returned[4]) is list else returned[4]
        )
        self.begun = (start, info) if has_restarted and any(last[2:4]) else None
        return last


def assert_lanes(value, count, name):
    """Require an entry for each lane, and a boolean array for each mask in an info."""
    if isinstance(value, Mapping):
        for key, part in value.items():
            assert_lanes(part, count, f"{name}[{key!r}]")
            if str(key)[:1] == "_" and key[1:] in value:
                assert getattr(part, "dtype", None) == np.bool_, f"{name}[{key!r}] is {part!r}"
    elif not isinstance(value, tuple):
        assert np.iterable(value), f"{name} is {value!r}"
        assert len(value) == count, f"{name} has {len(value)} entries"
