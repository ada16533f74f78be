"""Vector environments over the references: faithful ones of many kinds, and ones with a fault."""

import functools
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from gymnasium.wrappers import vector as vector_wrappers

from flightspec.reference import Flight4DEnv
from flightspec.reference.routing import FlightRoutingEnv

NEXT_STEP, SAME_STEP, DISABLED = AutoresetMode


def over(kind, single):
    def make(num_envs, autoreset_mode=NEXT_STEP, **kwargs):
        lanes = [functools.partial(single, **kwargs)] * num_envs
        return kind(lanes, autoreset_mode=autoreset_mode)

    return make


def vec_env_over(single):
    def make(num_envs, **kwargs):
        from stable_baselines3.common.vec_env import DummyVecEnv

        return DummyVecEnv([functools.partial(single, **kwargs)] * num_envs)

    return make


class Walk(gymnasium.Env):
    """A cheap environment with nested spaces, a clock, a timer that is not shown, and masks."""

    action_space = spaces.Dict(push=spaces.Box(-1, 1, (2,)), wait=spaces.Discrete(3, start=1))
    observation_space = spaces.Dict(
        place=spaces.Box(-99, 99, (2,)),
        rest=spaces.Tuple([spaces.Discrete(13), spaces.Text(2, charset="0123456789")]),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.clock, self.hold_left = self.np_random.uniform(-1, 1, 2), 0, np.zeros(1)
        return self._observe(), {"far": 0.0}

    def step(self, action):
        assert self.action_space.contains(action)
        self.hold_left = np.maximum(self.hold_left - 1, 2 * (action["wait"] == 3))
        self.place = self.place + action["push"] * (0.2 if self.hold_left[0] else 0.6)
        self.clock, far = self.clock + 1, float(np.abs(self.place).max())
        info = {"far": far} | ({"late": self.clock} if self.clock > 3 else {})
        return self._observe(), -far, far > 1.8, self.clock == 12, info

    def _observe(self):
        return {"place": self.place.astype(np.float32), "rest": (self.clock, str(self.clock))}


class Strict(gymnasium.Env):
    """It raises for a masked action, always starts alike, and slips by chance."""

    action_space, observation_space = spaces.Discrete(3), spaces.Discrete(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def action_masks(self):
        return np.arange(3) != self.place % 3

    def step(self, action):
        assert self.action_masks()[action]
        self.place += int(self.np_random.random() < 0.7)
        return self.place, float(action), self.place == 5, False, {}


class PaidAtTheEnd(Walk):
    """Its `paid` is the integer 0 until the end, so Gymnasium's batches cut the last one."""

    def step(self, action):
        *returned, info = super().step(action)
        return *returned, {"paid": info["far"] if any(returned[2:]) else 0}


sync_flight4d, async_flight4d = (over(k, Flight4DEnv) for k in (SyncVectorEnv, AsyncVectorEnv))
sync_routing, async_routing = (over(k, FlightRoutingEnv) for k in (SyncVectorEnv, AsyncVectorEnv))
dummy_flight4d, dummy_routing, dummy_strict = map(
    vec_env_over, (Flight4DEnv, FlightRoutingEnv, Strict)
)
sync_strict, sync_paid_at_the_end = (over(SyncVectorEnv, k) for k in (Strict, PaidAtTheEnd))
gymnasium.register("WalkBatch-v0", entry_point=f"{__name__}:Port")
gymnasium.register("OnlyWalkBatch-v0", vector_entry_point=f"{__name__}:Port")


class Port(VectorEnv):
    """A faithful batch, written out so that a subclass can change one thing."""

    single = Walk
    modes = (NEXT_STEP, SAME_STEP, DISABLED)

    def __init__(self, num_envs, autoreset_mode=None, **kwargs):
        self.mode = AutoresetMode(autoreset_mode or self.modes[0])
        if self.mode not in self.modes:
            raise ValueError(self.mode)
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": self.mode}
        self.envs = [self.single(**kwargs) for _ in range(num_envs)]
        self.single_action_space = self.envs[0].action_space
        self.single_observation_space = self.envs[0].observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.seen, self.due = [None] * num_envs, np.zeros(num_envs, bool)

    def seeds(self, seed):
        if isinstance(seed, list):
            return seed
        return [None if seed is None else seed + lane for lane in range(self.num_envs)]

    def reset(self, *, seed=None, options=None):
        options, info = dict(options or {}), {}
        chosen, seeds = self.chosen(options), self.seeds(seed)
        for lane in np.flatnonzero(chosen):
            self.seen[lane], own = self.envs[lane].reset(seed=seeds[lane], options=options or None)
            info = self._add_info(info, own, lane)
        self.forget(chosen)
        return self.stack(self.seen), self.finish(info)

    def chosen(self, options):
        return options.pop("reset_mask", np.ones(self.num_envs, bool))

    def forget(self, chosen):
        self.due = self.due & ~chosen

    def restart(self, lane, action):
        return self.envs[lane].reset()

    def final(self, lane, seen, info):
        return {"final_obs": seen, "final_info": info}

    def step_lane(self, lane, action):
        if self.due[lane]:
            seen, info = self.restart(lane, action)
            return seen, 0.0, False, False, info
        seen, reward, terminated, truncated, info = self.envs[lane].step(action)
        if self.mode is SAME_STEP and (terminated or truncated):
            last = seen, info
            self.seen[lane], self.first_info = seen, info = self.restart(lane, action)
            info = info | self.final(lane, *last)
        return seen, reward, terminated, truncated, info

    def step(self, actions):
        rows = [self.step_lane(*pair) for pair in enumerate(iterate(self.action_space, actions))]
        seen, rewards, terminated, truncated, infos = zip(*rows, strict=True)
        self.seen, info = list(seen), {}
        for lane, own in enumerate(infos):
            info = self._add_info(info, own, lane)
        terminated, truncated = np.array(terminated), np.array(truncated)
        self.due = (terminated | truncated) & (self.mode is NEXT_STEP)
        return (
            self.stack(seen),
            self.pay(np.array(rewards)),
            terminated,
            truncated,
            self.finish(info),
        )

    def stack(self, seen):
        space = self.single_observation_space
        return concatenate(space, seen, create_empty_array(space, self.num_envs))

    def pay(self, rewards):
        return rewards

    def finish(self, info):
        return info

    def call(self, name, *args):
        return tuple(getattr(env, name)(*args) for env in self.envs)


def by_keywords(**kwargs):
    return Port(**kwargs)


def fixed_size():
    return Port(4)


# Valid variety


class DenseFinals(Port):
    """`final_obs` is a whole batch, and a key that every lane has comes without a mask."""

    modes = (SAME_STEP,)

    def finish(self, info):
        if "final_obs" in info:
            pairs = zip(info["final_obs"], self.seen, strict=True)
            info["final_obs"] = self.stack([now if last is None else last for last, now in pairs])
        return {key: v for key, v in info.items() if not (key.startswith("_") and v.all())}


class SpawnedSeeds(Port):
    """Each lane has a generator of its own, but not that of `seed + i`, and lists are refused."""

    def seeds(self, seed):
        if seed is None:
            return super().seeds(seed)
        children = np.random.SeedSequence(int(seed)).spawn(self.num_envs)
        return [int(child.generate_state(1)[0]) >> 1 for child in children]


class SeedsBySize(SpawnedSeeds):
    """A lane's seed depends on the size of the batch, as a split key's may."""

    def seeds(self, seed):
        return super().seeds(seed if seed is None else seed + 1000 * self.num_envs)


class OwnAutoresetStream(Port):
    def restart(self, lane, action):
        return self.envs[lane].reset(seed=int(self.envs[lane].np_random.integers(2**31)))


class NoPartialResets(Port):
    """It overlooks a `reset_mask`, and declares no mode."""

    modes = (NEXT_STEP,)

    def __init__(self, num_envs, **kwargs):
        kwargs.pop("autoreset_mode", None)
        super().__init__(num_envs, **kwargs)
        self.metadata = {}

    def chosen(self, options):
        options.pop("reset_mask", None)
        return super().chosen(options)


# Faults


class RaisesWhenTwoEnd(Port):
    def step(self, actions):
        returned = super().step(actions)
        if (ended := np.flatnonzero(returned[2] | returned[3])).size:
            ended.item()
        return returned


class RewardMissing(Port):
    def pay(self, rewards):
        return rewards[1:] if self.num_envs > 1 else rewards


class IntegerFlags(Port):
    def step(self, actions):
        seen, rewards, terminated, truncated, info = super().step(actions)
        return seen, rewards, terminated.astype(int), truncated, info


class UnbatchedSpace(Port):
    def __init__(self, num_envs, autoreset_mode=None, **kwargs):
        super().__init__(num_envs, autoreset_mode, **kwargs)
        self.observation_space = self.single_observation_space


class IntegerInfoMasks(Port):
    def finish(self, info):
        return {k: v.astype(int) if k.startswith("_") else v for k, v in info.items()}


class ReusedRewards(Port):
    def pay(self, rewards):
        buffer = vars(self).setdefault("buffer", rewards)
        buffer[:] = rewards
        return buffer


class UnseededAutoreset(Port):
    def restart(self, lane, action):
        self.envs[lane].np_random = np.random.default_rng()
        return super().restart(lane, action)


class Early(Port):
    """It declares the next step, and restarts in the same one."""

    modes = (NEXT_STEP,)

    def step_lane(self, lane, action):
        seen, reward, terminated, truncated, info = self.envs[lane].step(action)
        if terminated or truncated:
            seen, _ = self.restart(lane, action)
        return seen, reward, terminated, truncated, info


class Late(Port):
    modes = (NEXT_STEP,)

    def forget(self, chosen):
        super().forget(chosen)
        self.waiting = getattr(self, "waiting", chosen) & ~chosen

    def step_lane(self, lane, action):
        if self.due[lane]:
            self.waiting[lane] = True
            return self.seen[lane], 0.0, False, False, self.last_info[lane]
        self.due[lane], self.waiting[lane] = self.waiting[lane], False
        returned = super().step_lane(lane, action)
        vars(self).setdefault("last_info", {})[lane] = returned[-1]
        return returned


class HeedsIgnoredAction(Port):
    def restart(self, lane, action):
        if self.mode is NEXT_STEP:
            self.envs[lane].np_random.random(int(action["wait"]) if self.single is Walk else action)
        return super().restart(lane, action)


class FinalIsNextFirst(Port):
    def final(self, lane, seen, info):
        return super().final(lane, self.seen[lane], info)


class OnlyFinalIsNextFirst(FinalIsNextFirst):
    modes = (SAME_STEP,)


class FinalInfoIsNextFirst(Port):
    def final(self, lane, seen, info):
        return super().final(lane, seen, self.first_info)


class OnlyFinalInfoIsNextFirst(FinalInfoIsNextFirst):
    modes = (SAME_STEP,)


class NoFinals(Port):
    def final(self, lane, seen, info):
        return {"final_info": info}


class AutoresetKeepsHolds(Port):
    def restart(self, lane, action):
        holds = self.envs[lane].hold_left.copy()
        returned = super().restart(lane, action)
        self.envs[lane].hold_left[:] = holds
        return returned


class AutoresetRepeatsSeed(Port):
    def restart(self, lane, action):
        return self.envs[lane].reset(seed=self.envs[lane].np_random_seed)


class ResetLeavesAutoresetDue(Port):
    def forget(self, chosen):
        if not chosen.all():
            super().forget(chosen)


class DeclaresOneMode(Port):
    def __init__(self, num_envs, autoreset_mode=None, **kwargs):
        super().__init__(num_envs, autoreset_mode, **kwargs)
        self.metadata = {"autoreset_mode": NEXT_STEP}


class OverlooksResetMask(Port):
    def chosen(self, options):
        options.pop("reset_mask", None)
        return super().chosen(options)


class ResetClearsAllHolds(Port):
    def restart(self, lane, action):
        for env in self.envs:
            env.hold_left[:] = 0
        return super().restart(lane, action)


class SumsOverLanes(Port):
    def pay(self, rewards):
        return np.where(rewards != 0, rewards.sum(), 0.0)


class SharedGenerator(Port):
    def reset(self, *, seed=None, options=None):
        if seed is not None:
            rng = np.random.default_rng(int(seed))
            for env in self.envs:
                env.np_random = rng
        return super().reset(options=options)


class SharedGeneratorThatSlips(SharedGenerator):
    single = Strict


class OneSeedForAll(Port):
    def seeds(self, seed):
        return seed if isinstance(seed, list) else [seed] * self.num_envs


class FirstOfTheList(Port):
    def seeds(self, seed):
        return super().seeds(seed[0] if isinstance(seed, list) else seed)


class DividesBySize(Port):
    def pay(self, rewards):
        return rewards / self.num_envs


class SpawnedAndDividesBySize(SpawnedSeeds, DividesBySize):
    pass


class WrongPastThirtyTwo(Port):
    def pay(self, rewards):
        return np.where(np.arange(self.num_envs) < 32, rewards, 0.0)


class NarrowInfo(Port):
    """With more than one lane, an `info` value is cut to a byte."""

    def finish(self, info):
        for key in {"far", "clock"} & info.keys() if self.num_envs > 1 else ():
            info[key] = info[key].astype(np.int8)
        return info


def with_statistics(num_envs, autoreset_mode=NEXT_STEP):
    return vector_wrappers.RecordEpisodeStatistics(
        over(SyncVectorEnv, Walk)(num_envs, autoreset_mode)
    )


def shifted_rewards(num_envs, autoreset_mode=NEXT_STEP):
    return vector_wrappers.TransformReward(Port(num_envs, autoreset_mode), lambda paid: paid + 1)


def shifted_and_early(num_envs, autoreset_mode=NEXT_STEP):
    return vector_wrappers.TransformReward(Early(num_envs, autoreset_mode), lambda paid: paid + 1)


class CountsTheAutoreset(Port):
    modes = (NEXT_STEP,)

    def reset(self, *, seed=None, options=None):
        chosen = self.chosen(dict(options or {}))
        self.lengths = np.where(chosen, 0, getattr(self, "lengths", 0))
        return super().reset(seed=seed, options=options)

    def step(self, actions):
        *returned, info = super().step(actions)
        lengths, ended = self.lengths + 1, returned[2] | returned[3]
        self.lengths = np.where(ended, 0, lengths)
        return *returned, info | {"episode": {"l": lengths}, "_episode": ended}


class InSubprocesses(Port):
    """It is taken for a batch of processes, and so is reused. Each one that is built is counted."""

    processes = ()

    def __init__(self, num_envs, autoreset_mode=None, log=None):
        super().__init__(num_envs, autoreset_mode)
        if log:
            with Path(log).open("a") as file:
                file.write(f"{num_envs}\n")


class ReusedAndLeavesAutoresetDue(InSubprocesses, ResetLeavesAutoresetDue):
    pass


class BuildsOneLaneOnly(Port):
    def __init__(self, num_envs, autoreset_mode=None):
        assert num_envs == 1
        super().__init__(num_envs, autoreset_mode)


class OverpaysThirdLane(Port):
    def step(self, actions):
        seen, rewards, *rest = super().step(actions)
        return seen, rewards * np.where(np.arange(self.num_envs) == 2, -1, 1), *rest


def __getattr__(name):
    """`Late_routing` is the class `Late`, with lanes of routing."""
    kind, _, spec = name.rpartition("_")
    ports = {"routing": FlightRoutingEnv, "flight4d": Flight4DEnv}
    if kind not in globals() or spec not in ports:
        raise AttributeError(name)
    return type(name, (globals()[kind],), {"single": ports[spec]})
