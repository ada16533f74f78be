"""A model-written bank of faults that show only in rare states.

Eight sound environments come first, each followed by two subclasses with one slip apiece.
"""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))


class Sokoban(gym.Env):
    """Push three crates on to their marks."""

    LEVEL = ("########", "#  #   #", "# $  $ #", "#  ## .#", "#. $   #", "#  .   #", "########")

    def __init__(self):
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Box(0, 5, (7, 8), np.uint8)
        self.walls, self.marks = self._find("#"), self._find(".")
        self.floor = np.zeros((7, 8), np.uint8)
        for cell in self.walls:
            self.floor[cell] = 1
        for cell in self.marks:
            self.floor[cell] = 2
        self.crates = set()

    def _find(self, sign):
        return {(r, c) for r, row in enumerate(self.LEVEL) for c, s in enumerate(row) if s == sign}

    def _place_crates(self):
        self.crates = self._find("$")

    def _obs(self):
        grid = self.floor.copy()
        for cell in self.crates:
            grid[cell] = 4 if cell in self.marks else 3
        grid[self.player] = 5
        return grid

    def _reward(self, gained):
        return 10.0 if self.crates == self.marks else gained - 0.01

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._place_crates()
        self.player = (5, int(self.np_random.integers(4, 7)))
        self.t = 0
        return self._obs(), {}

    def step(self, action):
        self.t += 1
        dr, dc = MOVES[int(action)]
        near = (self.player[0] + dr, self.player[1] + dc)
        far = (near[0] + dr, near[1] + dc)
        gained = 0
        if near in self.crates:
            if far not in self.walls and far not in self.crates:
                self.crates = self.crates - {near} | {far}
                gained = (far in self.marks) - (near in self.marks)
                self.player = near
        elif near not in self.walls:
            self.player = near
        return self._obs(), self._reward(gained), self.crates == self.marks, self.t >= 120, {}


class SokobanBonusForgotten(Sokoban):
    """The branch that pays for the solved level returns nothing."""

    def _reward(self, gained):
        if self.crates != self.marks:
            return gained - 0.01
        self.bonus = 10.0 - 0.01 * self.t
        return None


class SokobanKeepsSolvedLevel(Sokoban):
    """Reset reloads the crates only if the last level was left unsolved."""

    def _place_crates(self):
        if self.crates != self.marks:
            super()._place_crates()


class Tiles2048(gym.Env):
    """Slide and merge tiles, stored as exponents, until 1024 appears or the board jams."""

    def __init__(self):
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Box(0, 10, (4, 4), np.int64)

    def _points(self, exponent):
        return 2.0**exponent

    def _new_tile(self):
        return 1 if self.np_random.random() < 0.9 else 2

    def _spawn(self):
        free = np.flatnonzero(self.board == 0)
        self.board.flat[free[self.np_random.integers(len(free))]] = self._new_tile()

    def _slide(self, row):
        tiles, out, points = [v for v in row if v], [], 0.0
        while tiles:
            tile = tiles.pop(0)
            if tiles and tiles[0] == tile:
                tile = tiles.pop(0) + 1
                points += self._points(tile)
            out.append(tile)
        return out + [0] * (4 - len(out)), points

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.board = np.zeros((4, 4), np.int64)
        self._spawn()
        self._spawn()
        self.t = 0
        return self.board.copy(), {}

    def step(self, action):
        self.t += 1
        b = self.board
        view = (b, b.T, b[:, ::-1], b.T[:, ::-1])[int(action)]
        before = view.tolist()
        slid = [self._slide(row) for row in before]
        after = [row for row, _ in slid]
        if after != before:
            view[:] = after
            self._spawn()
        cells = b.ravel().tolist()
        jammed = all(cells) and (b[1:] != b[:-1]).all() and (b[:, 1:] != b[:, :-1]).all()
        done = bool(jammed or max(cells) >= 10)
        return b.copy(), sum(points for _, points in slid), done, self.t >= 1500, {}


class Tiles2048ShortTable(Tiles2048):
    """The table of points stops at 256, so the merge that makes 512 raises."""

    POINTS = (0, 2, 4, 8, 16, 32, 64, 128, 256)

    def _points(self, exponent):
        return float(self.POINTS[exponent])


class Tiles2048LateTiles(Tiles2048):
    """Once 512 is on the board, new tiles come from an unseeded generator."""

    def _new_tile(self):
        if self.board.max() >= 9:
            return int(np.random.default_rng().integers(1, 4))
        return super()._new_tile()


class Flappy(gym.Env):
    """Flap through thirty pipes that come ever faster."""

    def __init__(self):
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Box(-1.0, 1.0, (5,), np.float32)

    def _speed(self):
        return min(0.04 + 0.002 * self.pipes, 0.07)

    def _gap(self):
        return float(self.np_random.uniform(0.35, 0.65))

    def _obs(self):
        return np.array([self.y, self.vy, self.x, self.gap, self._speed() / 0.07], np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.y, self.vy, self.x, self.pipes = 0.5, 0.0, 1.0, 0
        self.gap = self._gap()
        return self._obs(), {}

    def step(self, action):
        self.vy = 0.035 if action == 1 else max(self.vy - 0.008, -0.06)
        self.y = min(max(self.y + self.vy, 0.0), 1.0)
        self.x -= self._speed()
        crashed, reward = self.y in (0.0, 1.0), 0.01
        if self.x <= 0:
            self.x = 1.0
            crashed = crashed or abs(self.y - self.gap) > 0.13
            if not crashed:
                self.pipes += 1
                self.gap, reward = self._gap(), 1.0
        done = crashed or self.pipes >= 30
        return self._obs(), -1.0 if crashed else reward, done, False, {"pipes": self.pipes}


class FlappyUncappedSpeed(Flappy):
    """The speed has no cap and leaves the space after sixteen pipes."""

    def _speed(self):
        return 0.04 + 0.002 * self.pipes


class FlappyVeteranGaps(Flappy):
    """A best score of twenty survives reset and widens the range of gaps."""

    best = 0

    def _gap(self):
        self.best = max(self.best, self.pipes)
        if self.best >= 20 and self.pipes < 3:
            return float(self.np_random.uniform(0.3, 0.7))
        return super()._gap()


class Minesweeper(gym.Env):
    """Open every safe cell of an eight by eight field with ten mines."""

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([8, 8])
        self.observation_space = spaces.Box(-1, 8, (8, 8), np.int8)
        cells = [(r, c) for r in range(8) for c in range(8)]
        self.near = {
            a: [b for b in cells if max(abs(a[0] - b[0]), abs(a[1] - b[1])) == 1] for a in cells
        }

    def _obs(self):
        return self.view.copy()

    def _open(self, cell):
        todo = [cell]
        while todo:
            cell = todo.pop()
            if cell in self.opened:
                continue
            self.opened.add(cell)
            self.view[cell] = count = len(self.mines.intersection(self.near[cell]))
            if count == 0:
                todo.extend(self.near[cell])

    def _truncated(self):
        return self.t >= 100

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.mines = {divmod(int(i), 8) for i in self.np_random.choice(64, 10, replace=False)}
        self.view = np.full((8, 8), -1, np.int8)
        self.opened, self.t = set(), 0
        return self._obs(), {}

    def step(self, action):
        self.t += 1
        cell, before = (int(action[0]), int(action[1])), len(self.opened)
        if cell in self.mines:
            return self._obs(), -1.0, True, False, {}
        self._open(cell)
        reward = (len(self.opened) - before) / 54
        return self._obs(), reward, len(self.opened) == 54, self._truncated(), {}


class MinesweeperShowsMines(Minesweeper):
    """A cleared field shows its mines as 9, which the space does not hold."""

    def _obs(self):
        view = super()._obs()
        if len(self.opened) == 54:
            view[view < 0] = 9
        return view


class MinesweeperTimeoutText(Minesweeper):
    """At the limit of clicks the truncated flag is a reason in words."""

    def _truncated(self):
        return self.t >= 100 and "out of clicks"


class Docking(gym.Env):
    """Bring a craft to rest at the port and hold it there for ten steps."""

    def __init__(self):
        self.action_space = spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.observation_space = spaces.Box(-12.0, 12.0, (4,), np.float32)

    def _obs(self):
        return np.concatenate([self.pos, self.vel]).astype(np.float32)

    def _reward(self, distance):
        return 20.0 if self.held >= 10 else -0.01 * distance

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pos, self.vel = self.np_random.uniform(4, 8, 2), np.zeros(2)
        self.held = self.t = 0
        return self._obs(), {}

    def step(self, action):
        self.t += 1
        self.vel = np.clip(self.vel + 0.1 * np.clip(action, -1, 1), -2, 2)
        self.pos = self.pos + 0.25 * self.vel
        distance = float(np.hypot(*self.pos))
        self.held = self.held + 1 if distance < 0.3 and np.hypot(*self.vel) < 0.1 else 0
        done = self.held >= 10 or distance > 11.4
        return self._obs(), self._reward(distance), done, self.t >= 300, {}


class DockingLatchedDoubles(Docking):
    """While the craft is latched its observation is float64."""

    def _obs(self):
        if self.held >= 5:
            return np.concatenate([self.pos, np.zeros(2)])
        return super()._obs()


class DockingRootOfMargin(Docking):
    """The bonus close to the port takes the root of a margin that can be negative."""

    def _reward(self, distance):
        reward = super()._reward(distance)
        if self.held:
            reward += float(np.sqrt(0.2 - distance))
        return reward


class Thermostat(gym.Env):
    """Keep a room near 21 degrees for a day by cooling, idling or heating."""

    def __init__(self):
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Box(
            np.array([-10, -10, 0], np.float32), np.array([45, 45, 1], np.float32)
        )

    def _duty(self):
        return min(self.burning / 40, 1.0)

    def _obs(self):
        return np.array([self.room, self.outside, self._duty()], np.float32)

    def _info(self):
        return {"comfortable_for": self.comfort}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = float(self.np_random.uniform(14, 18))
        self.outside = float(self.np_random.uniform(0, 10))
        self.burning = self.comfort = self.t = 0
        return self._obs(), self._info()

    def step(self, action):
        self.t += 1
        power = int(action) - 1
        self.burning = self.burning + 1 if power == 1 else 0
        self.room += 0.02 * (self.outside - self.room) + 0.7 * power
        self.room = min(max(self.room + float(self.np_random.normal(0, 0.05)), -10.0), 45.0)
        error = abs(self.room - 21)
        self.comfort = self.comfort + 1 if error < 1 else 0
        return self._obs(), -error - 0.1 * abs(power), False, self.t >= 288, self._info()


class ThermostatDutyOverflow(Thermostat):
    """The duty gauge passes one after more than forty heating steps in a row."""

    def _duty(self):
        return self.burning / 40


class ThermostatEcoBuffer(Thermostat):
    """After sixty comfortable steps the last observation is updated in place."""

    def _obs(self):
        if self.comfort >= 60:
            self.last[:] = super()._obs()
        else:
            self.last = super()._obs()
        return self.last


class Shop(gym.Env):
    """Order three goods each day so as to meet demand without filling the shelves."""

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([6, 6, 6])
        self.observation_space = spaces.Dict(
            {"stock": spaces.Box(0, 60, (3,), np.int64), "weekday": spaces.Discrete(7)}
        )

    def _deliver(self, order):
        self.stock = np.minimum(self.stock + order, 60)

    def _demand(self):
        return self.np_random.poisson(3.0, 3)

    def _obs(self):
        return {"stock": self.stock.copy(), "weekday": self.day % 7}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = self.np_random.integers(4, 10, 3)
        self.day = self.served_days = 0
        return self._obs(), {}

    def step(self, action):
        self.day += 1
        demand = self._demand()
        sold = np.minimum(demand, self.stock)
        self.served_days = self.served_days + 1 if (sold == demand).all() else 0
        self.stock = self.stock - sold
        self._deliver(np.asarray(action, np.int64))
        profit = float(2 * sold.sum() - np.sum(action) - 0.02 * self.stock.sum())
        return self._obs(), profit, False, self.day >= 90, {"sold": int(sold.sum())}


class ShopOverfullShelf(Shop):
    """A delivery is refused only at a shelf that is already full, so one can overflow."""

    def _deliver(self, order):
        self.stock = self.stock + np.where(self.stock < 60, order, 0)


class ShopWordOfMouth(Shop):
    """Seventy days with no lost sale bring extra customers from an unseeded generator."""

    def _demand(self):
        demand = super()._demand()
        if self.served_days >= 70:
            demand += np.random.default_rng().integers(0, 3, 3)
        return demand


class Lift(gym.Env):
    """Carry twenty people from seven upper floors to the lobby: down, up or open."""

    def __init__(self):
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Dict(
            {
                "floor": spaces.Discrete(8),
                "load": spaces.Discrete(7),
                "calls": spaces.MultiBinary(8),
            }
        )

    def _obs(self):
        calls = np.array([n > 0 for n in self.waiting], np.int8)
        return {"floor": self.floor, "load": self.load, "calls": calls}

    def _info(self):
        return {"delivered": self.delivered}

    def _finished(self):
        return self.delivered == 20

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.waiting = [0, *self.np_random.multinomial(20, [1 / 7] * 7).tolist()]
        self.floor = self.load = self.delivered = self.t = 0
        return self._obs(), self._info()

    def step(self, action):
        self.t += 1
        reward = -0.05
        if action != 2:
            self.floor = min(max(self.floor + (1 if action == 1 else -1), 0), 7)
        elif self.floor == 0:
            reward += self.load
            self.delivered, self.load = self.delivered + self.load, 0
        else:
            boarding = min(self.waiting[self.floor], 6 - self.load)
            self.waiting[self.floor] -= boarding
            self.load += boarding
        return self._obs(), reward, self._finished(), self.t >= 100, self._info()


class LiftNoCallsLeft(Lift):
    """The distance to the nearest call raises when nobody is waiting any more."""

    def _info(self):
        nearest = min(abs(f - self.floor) for f, n in enumerate(self.waiting) if n)
        return {**super()._info(), "nearest_call": nearest}


class LiftCountAsFlag(Lift):
    """With everybody delivered the terminated flag is the number of people."""

    def _finished(self):
        return not any(self.waiting) and self.load == 0 and self.delivered


SOUND = ["Sokoban", "Tiles2048", "Flappy", "Minesweeper", "Docking", "Thermostat", "Shop", "Lift"]
FAULTS = [
    "SokobanBonusForgotten",
    "SokobanKeepsSolvedLevel",
    "Tiles2048ShortTable",
    "Tiles2048LateTiles",
    "FlappyUncappedSpeed",
    "FlappyVeteranGaps",
    "MinesweeperShowsMines",
    "MinesweeperTimeoutText",
    "DockingLatchedDoubles",
    "DockingRootOfMargin",
    "ThermostatDutyOverflow",
    "ThermostatEcoBuffer",
    "ShopOverfullShelf",
    "ShopWordOfMouth",
    "LiftNoCallsLeft",
    "LiftCountAsFlag",
]
