"""A model-written bank of faults that show only in rare states.

Eight sound environments come first, each followed by two subclasses with one slip apiece.
"""

import math
import random

import gymnasium as gym
import numpy as np
from gymnasium import spaces


def clamp(value, low, high):
    return min(max(float(value), low), high)


class FallingBlocks(gym.Env):
    """Choose a column and a turn for each falling block, and clear thirty lines."""

    SIZES = ((1, 1), (1, 2), (1, 3), (2, 2))

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([8, 2])
        self.observation_space = spaces.Dict(
            {
                "well": spaces.MultiBinary((10, 8)),
                "piece": spaces.Discrete(4),
                "level": spaces.Discrete(5),
            }
        )

    def _level(self):
        return min(self.lines // 5, 4)

    def _score(self, cleared):
        return float(cleared**2)

    def _obs(self):
        return {"well": self.well.copy(), "piece": self.piece, "level": self._level()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.well = np.zeros((10, 8), np.int8)
        self.piece, self.lines = int(self.np_random.integers(4)), 0
        return self._obs(), {}

    def step(self, action):
        height, width = self.SIZES[self.piece]
        if action[1]:
            height, width = width, height
        left = min(int(action[0]), 8 - width)
        used = np.flatnonzero(self.well[:, left : left + width].any(axis=1))
        base = int(used[-1]) + 1 if len(used) else 0
        if base + height > 10:
            return self._obs(), -1.0, True, False, {}
        self.well[base : base + height, left : left + width] = 1
        kept = self.well[~self.well.all(axis=1)]
        cleared = 10 - len(kept)
        self.well = np.concatenate([kept, np.zeros((cleared, 8), np.int8)])
        self.lines += cleared
        self.piece = int(self.np_random.integers(4))
        return self._obs(), self._score(cleared), self.lines >= 30, False, {}


class FallingBlocksLevelFive(FallingBlocks):
    """The level keeps rising and leaves its space at twenty-five lines."""

    def _level(self):
        return self.lines // 5


class FallingBlocksTriple(FallingBlocks):
    """The scores have no entry for three lines at once, so the reward is None."""

    def _score(self, cleared):
        return {0: 0.0, 1: 1.0, 2: 4.0}.get(cleared)


class Breakout(gym.Env):
    """Keep the ball in play with a paddle until three rows of bricks are gone."""

    def __init__(self):
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Dict(
            {"motion": spaces.Box(-1.0, 1.0, (5,), np.float32), "bricks": spaces.MultiBinary(18)}
        )

    def _build_wall(self):
        self.bricks = np.ones(18, np.int8)

    def _spin(self):
        return float(self.np_random.uniform(-0.04, 0.04))

    def _obs(self):
        motion = np.array([self.x, self.y, self.vx, self.vy, self.paddle], np.float32)
        return {"motion": motion, "bricks": self.bricks.copy()}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._build_wall()
        self.rally = self.t = 0
        self.x, self.y, self.paddle = 0.5, 0.1, 0.5
        self.vx, self.vy = self._spin(), 0.06
        return self._obs(), {}

    def step(self, action):
        self.t += 1
        self.paddle = clamp(self.paddle + 0.06 * (int(action) - 1), 0.0, 1.0)
        self.x, self.y = clamp(self.x + self.vx, 0.0, 1.0), clamp(self.y + self.vy, 0.0, 1.0)
        if self.x in (0.0, 1.0):
            self.vx = -self.vx
        reward, missed = 0.0, False
        if self.y == 1.0:
            self.vy = -0.06
        elif self.y == 0.0:
            missed = abs(self.x - self.paddle) > 0.12
            if not missed:
                self.rally += 1
                self.vx, self.vy = self._spin(), 0.06
        elif 0.7 <= self.y < 0.94:
            brick = 6 * min(int((self.y - 0.7) / 0.08), 2) + min(int(self.x * 6), 5)
            if self.bricks[brick]:
                self.bricks[brick], self.vy, reward = 0, -self.vy, 1.0
        return self._obs(), reward, missed or not self.bricks.any(), self.t >= 3000, {}


class BreakoutLongRally(Breakout):
    """From the twelfth return of a rally the spin comes from the global generator."""

    def _spin(self):
        return random.uniform(-0.05, 0.05) if self.rally >= 12 else super()._spin()


class BreakoutSecondWall(Breakout):
    """The wall built after a cleared one is made of floats."""

    bricks = None

    def _build_wall(self):
        if self.bricks is None:
            super()._build_wall()
        elif self.bricks.any():
            self.bricks[:] = 1
        else:
            self.bricks = np.ones(18)


class Dungeon(gym.Env):
    """Fetch the key and reach the stairs on each of four floors before the torch dies."""

    MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))

    def __init__(self):
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.MultiDiscrete([7, 7, 7, 7, 2, 4])

    def _start_torch(self):
        return 130

    def _new_floor(self):
        self.hero, self.has_key = (0, 0), False
        self.key = divmod(int(self.np_random.integers(8, 41)), 7)

    def _obs(self):
        return np.array([*self.hero, *self.key, self.has_key, self._floor_shown()], np.int64)

    def _floor_shown(self):
        return min(self.depth, 3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.torch = self._start_torch()
        self.depth = 0
        self._new_floor()
        return self._obs(), {"torch": self.torch}

    def step(self, action):
        self.torch -= 1
        dr, dc = self.MOVES[int(action)]
        self.hero = (min(max(self.hero[0] + dr, 0), 6), min(max(self.hero[1] + dc, 0), 6))
        reward = -0.01
        if self.hero == self.key and not self.has_key:
            self.has_key, reward = True, 1.0
        elif self.hero == (6, 6) and self.has_key:
            self.depth, reward = self.depth + 1, 5.0
            self._new_floor()
        return self._obs(), reward, self.depth == 4, self.torch <= 0, {"torch": self.torch}


class DungeonFifthFloor(Dungeon):
    """The last observation of a won game names a floor that does not exist."""

    def _floor_shown(self):
        return self.depth


class DungeonSpareTorch(Dungeon):
    """What is left of the torch after a win is carried over the reset."""

    depth = 0

    def _start_torch(self):
        return 130 + self.torch if self.depth == 4 else 130


class ConnectFour(gym.Env):
    """Play connect-four against an opponent that wins or blocks when it can."""

    def __init__(self):
        self.action_space = spaces.Discrete(7)
        self.observation_space = spaces.Box(-1, 1, (6, 7), np.int8)

    def _wins(self, col, side):
        row = self.heights[col]
        for dr, dc in ((0, 1), (1, 0), (1, 1), (1, -1)):
            run = 1
            for sign in (1, -1):
                r, c = row + sign * dr, col + sign * dc
                while self.discs.get((r, c)) == side:
                    run, r, c = run + 1, r + sign * dr, c + sign * dc
            if run >= 4:
                return True
        return False

    def _drop(self, col, side):
        won = self._wins(col, side)
        cell = (self.heights[col], col)
        self.discs[cell] = self.board[cell] = side
        self.heights[col] += 1
        return won

    def _free(self):
        return [col for col in range(7) if self.heights[col] < 6]

    def _reply(self):
        free = self._free()
        for side in (-1, 1):
            for col in free:
                if self._wins(col, side):
                    return col
        return free[self.np_random.integers(len(free))]

    def _draw_reward(self):
        return 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board, self.discs, self.heights = np.zeros((6, 7), np.int8), {}, [0] * 7
        return self.board.copy(), {}

    def step(self, action):
        col, reward, done = int(action), 0.0, True
        if self.heights[col] == 6:
            reward = -1.0
        elif self._drop(col, 1):
            reward = 1.0
        elif self._drop(self._reply(), -1):
            reward = -1.0
        elif not self._free():
            reward = self._draw_reward()
        else:
            done = False
        return self.board.copy(), reward, done, False, {}


class ConnectFourDrawMean(ConnectFour):
    """A draw pays the mean height of the open columns, of which there are none."""

    def _draw_reward(self):
        return float(np.mean([self.heights[col] for col in self._free()])) / 6


class ConnectFourLastColumn(ConnectFour):
    """The opponent compares two open columns even when only one is left."""

    def _reply(self):
        col = super()._reply()
        if self._wins(col, -1) or self._wins(col, 1):
            return col
        lowest = sorted(self._free(), key=self.heights.__getitem__)
        return lowest[0] if self.heights[lowest[1]] - self.heights[lowest[0]] > 4 else col


class Crane(gym.Env):
    """Drive a trolley to the target and let its hanging load come to rest."""

    def __init__(self):
        self.action_space = spaces.Box(-1.0, 1.0, (1,), np.float32)
        high = np.array([10, 2, 1.5, 4, 10], np.float32)
        self.observation_space = spaces.Box(-high, high)

    def _obs(self):
        return np.array([self.x, self.v, self.angle, self.rate, self.target], np.float32)

    def _move(self):
        self.x = clamp(self.x + 0.1 * self.v, -10.0, 10.0)

    def _reward(self, action):
        return 10.0 if self.still >= 15 else -0.01 * abs(self.x - self.target)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.v, self.angle, self.rate = -6.0, 0.0, 0.0, 0.0
        self.target = float(self.np_random.uniform(3, 7))
        self.still = self.t = 0
        return self._obs(), {}

    def step(self, action):
        self.t += 1
        push = clamp(action[0], -1.0, 1.0)
        self.v = clamp(0.97 * self.v + 0.1 * push, -2.0, 2.0)
        self._move()
        torque = -3 * math.sin(self.angle) - 0.3 * push * math.cos(self.angle) - 0.3 * self.rate
        self.rate = clamp(self.rate + 0.1 * torque, -4.0, 4.0)
        self.angle = clamp(self.angle + 0.1 * self.rate, -1.5, 1.5)
        calm = abs(self.x - self.target) < 0.2 and abs(self.v) < 0.1 and abs(self.angle) < 0.03
        self.still = self.still + 1 if calm else 0
        return self._obs(), self._reward(action), self.still >= 15, self.t >= 300, {}


class CraneNoFarStop(Crane):
    """Only the near end of the rail has a stop, so the trolley can run off the far one."""

    def _move(self):
        self.x = max(self.x + 0.1 * self.v, -10.0)


class CraneArrayBonus(Crane):
    """The bonus for setting down subtracts the whole action and becomes an array."""

    def _reward(self, action):
        return 10.0 - np.abs(action) if self.still >= 15 else super()._reward(action)


class RaceTrack(gym.Env):
    """Steer and accelerate round a winding track for three laps."""

    LAP = 100.0

    def __init__(self):
        self.action_space = spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.observation_space = spaces.Box(-1.0, 1.0, (4,), np.float32)

    def _bend(self):
        return self.bends[int(self.distance % self.LAP // 10)]

    def _obs(self):
        progress = self.distance % self.LAP / self.LAP
        return np.array([self.offset, self.speed / 2, self._bend(), progress], np.float32)

    def _info(self):
        return {"lap": int(self.distance // self.LAP), "time": self.t}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bends = self.np_random.uniform(-0.6, 0.6, 10).tolist()
        self.distance = self.offset = self.speed = 0.0
        self.t = 0
        return self._obs(), self._info()

    def step(self, action):
        self.t += 1
        steer, throttle = clamp(action[0], -1.0, 1.0), clamp(action[1], -1.0, 1.0)
        self.speed = clamp(0.98 * self.speed + 0.1 * throttle, 0.0, 2.0)
        self.offset = clamp(self.offset + 0.3 * self.speed * (steer - self._bend()), -1.0, 1.0)
        self.distance += self.speed
        off_road = abs(self.offset) == 1.0
        done = off_road or self.distance >= 3 * self.LAP
        return self._obs(), -5.0 if off_road else self.speed, done, self.t >= 600, self._info()


class RaceTrackPastTheFlag(RaceTrack):
    """The bends are laid out for exactly three laps, so crossing the finish raises."""

    def _bend(self):
        return (self.bends * 3)[int(self.distance // 10)]


class RaceTrackLastLapInfo(RaceTrack):
    """On the last lap one info dict is updated and returned again and again."""

    def _info(self):
        if self.distance >= 2 * self.LAP:
            self.report.update(super()._info())
        else:
            self.report = super()._info()
        return self.report


class BatteryTrader(gym.Env):
    """Sell, hold or buy power each hour for a week."""

    def __init__(self):
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Dict(
            {
                "charge": spaces.Box(0.0, 1.0, (1,), np.float32),
                "price": spaces.Box(0.0, 2.0, (1,), np.float32),
                "hour": spaces.Discrete(24),
            }
        )
        self.capacity = 40

    def _quote(self):
        noise = self.np_random.normal(0, 0.1)
        self.price = clamp(1 + 0.5 * math.sin(self.t * math.pi / 12) + noise, 0.0, 2.0)

    def _obs(self):
        return {
            "charge": np.array([self.charge / self.capacity], np.float32),
            "price": np.array([self.price], np.float32),
            "hour": self.t % 24,
        }

    def _trade(self, amount):
        amount = min(max(amount, -self.charge), self.capacity - self.charge)
        self.charge += amount
        return -amount * self.price - 0.02 * abs(amount)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.charge, self.t, self.idle = 2, 0, 0
        self._quote()
        return self._obs(), {}

    def step(self, action):
        self.t += 1
        self.idle = self.idle + 1 if action == 1 else 0
        reward = self._trade(int(action) - 1)
        self._quote()
        return self._obs(), reward, False, self.t >= 168, {}


class BatteryTraderWearStays(BatteryTrader):
    """Charging a full battery wears away capacity, which reset does not restore."""

    def _trade(self, amount):
        if amount > 0 and self.charge == self.capacity and self.capacity > 30:
            self.charge = self.capacity = self.capacity - 1
        return super()._trade(amount)


class BatteryTraderLeaksBelowZero(BatteryTrader):
    """After two idle days the battery leaks, even when it is empty."""

    def _trade(self, amount):
        reward = super()._trade(amount)
        if self.idle >= 48:
            self.charge -= 1
        return reward


class BinPacker(gym.Env):
    """Put sixty parcels into four bins, which ship when nearly full and must not overflow."""

    def __init__(self):
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Box(0, 12, (5,), np.int32)

    def _parcel(self):
        return int(self.np_random.integers(1, 6))

    def _obs(self):
        return np.array([*self.bins, self.parcel], np.int32)

    def _ended(self, overflow):
        return overflow or self.packed == 60

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.bins, self.packed, self.perfect = [0] * 4, 0, 0
        self.parcel = self._parcel()
        return self._obs(), {}

    def step(self, action):
        slot, reward = int(action), -1.0
        load = self.bins[slot] + self.parcel
        if load <= 12:
            self.packed += 1
            self.bins[slot], reward = (0, load / 12) if load >= 11 else (load, 0.0)
            if load >= 11:
                self.perfect = self.perfect + 1 if load == 12 else 0
            self.parcel = self._parcel()
        return self._obs(), reward, self._ended(load > 12), False, {"packed": self.packed}


class BinPackerRushParcel(BinPacker):
    """Eight exactly full bins in a row bring parcels drawn without the seed."""

    def _parcel(self):
        return random.randint(1, 5) if self.perfect >= 8 else super()._parcel()


class BinPackerListAsFlag(BinPacker):
    """After the last parcel the terminated flag is the list of loads."""

    def _ended(self, overflow):
        return overflow or (self.packed == 60 and list(self.bins))


SOUND = [
    "FallingBlocks",
    "Breakout",
    "Dungeon",
    "ConnectFour",
    "Crane",
    "RaceTrack",
    "BatteryTrader",
    "BinPacker",
]
FAULTS = [
    "FallingBlocksLevelFive",
    "FallingBlocksTriple",
    "BreakoutLongRally",
    "BreakoutSecondWall",
    "DungeonFifthFloor",
    "DungeonSpareTorch",
    "ConnectFourDrawMean",
    "ConnectFourLastColumn",
    "CraneNoFarStop",
    "CraneArrayBonus",
    "RaceTrackPastTheFlag",
    "RaceTrackLastLapInfo",
    "BatteryTraderWearStays",
    "BatteryTraderLeaksBelowZero",
    "BinPackerRushParcel",
    "BinPackerListAsFlag",
]
