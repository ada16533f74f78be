"""A model-written bank of faults that show only in rare states.

Eight sound Gymnasium environments come first. Each then has two subclasses with one slip each.
"""

import math
import random

import gymnasium as gym
import numpy as np
from gymnasium import spaces

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
MAZE = (
    "###########",
    "#...#.....#",
    "#.#.#.###.#",
    "#.#...#...#",
    "#.#####.###",
    "#...#...#.#",
    "###.#.###.#",
    "#...#.....#",
    "#.#######.#",
    "#.....#...#",
    "###########",
)


class KeyMaze(gym.Env):
    """Fetch the key from one end of a maze and carry it to the door at the other."""

    KEY = (9, 5)
    DOOR = (9, 7)
    STARTS = ((1, 1), (1, 2), (1, 3), (3, 3))

    def __init__(self):
        self.action_space = spaces.Discrete(4)
        self.observation_space = spaces.Dict(
            {"position": spaces.MultiDiscrete([11, 11]), "key": spaces.Discrete(2)}
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pos = self._start()
        self.key = 0
        self.t = 0
        return self._obs(), {}

    def _start(self):
        return self.STARTS[self.np_random.integers(len(self.STARTS))]

    def _obs(self):
        return {"position": np.array(self.pos, dtype=np.int64), "key": self.key}

    def _take_key(self):
        if self.key:
            return 0.0
        self.key = 1
        return 0.5

    def _open_door(self):
        return 1.0

    def step(self, action):
        self.t += 1
        dr, dc = MOVES[int(action)]
        row, col = self.pos[0] + dr, self.pos[1] + dc
        reward = -0.01
        if MAZE[row][col] != "#":
            self.pos = (row, col)
            if self.pos == self.KEY:
                reward += self._take_key()
        won = self.pos == self.DOOR and self.key > 0
        if won:
            reward += self._open_door()
        return self._obs(), reward, won, self.t >= 120, {}


class Snake(gym.Env):
    """Snake on an 8 by 8 board, won at a length of 24."""

    SIZE = 8
    GOAL = 24

    def __init__(self):
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Box(0, 3, (self.SIZE, self.SIZE), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.body = [(4, 3), (4, 2), (4, 1)]
        self.heading = 1
        self.hunger = 0
        self.food = self._place_food()
        return self._obs(), {}

    def _free_cells(self):
        taken = set(self.body)
        return [(r, c) for r in range(self.SIZE) for c in range(self.SIZE) if (r, c) not in taken]

    def _place_food(self):
        free = self._free_cells()
        return free[self.np_random.integers(len(free))]

    def _obs(self):
        board = np.zeros((self.SIZE, self.SIZE), dtype=np.uint8)
        for cell in self.body:
            board[cell] = 1
        board[self.body[0]] = 2
        board[self.food] = 3
        return board

    def _starve(self):
        return self._obs(), -1.0, False, True, {}

    def step(self, action):
        self.heading = (self.heading + int(action) - 1) % 4
        dr, dc = MOVES[self.heading]
        head = (self.body[0][0] + dr, self.body[0][1] + dc)
        if min(head) < 0 or max(head) >= self.SIZE or head in self.body[:-1]:
            return self._obs(), -1.0, True, False, {}
        self.body.insert(0, head)
        if head == self.food:
            self.hunger = 0
            self.food = self._place_food()
            return self._obs(), 1.0, len(self.body) >= self.GOAL, False, {}
        self.body.pop()
        self.hunger += 1
        if self.hunger >= 150:
            return self._starve()
        return self._obs(), 0.0, False, False, {}


class Stacker(gym.Env):
    """Drop a sliding block on a tower, losing the overhang, until it is 12 rows high."""

    COLS = 10
    ROWS = 12

    def __init__(self):
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.MultiDiscrete([self.COLS, self.COLS, 4, 2, self.ROWS + 1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.base, self.width = 3, 3
        self.height = self.combo = self.t = 0
        self._spawn()
        return self._obs(), {}

    def _spawn(self):
        self.rightward = int(self.np_random.integers(2))
        self.x = 0 if self.rightward else self.COLS - self.width

    def _obs(self):
        values = [self.x, self.base, self.width, self.rightward, self.height]
        return np.array(values, dtype=np.int64)

    def _score(self):
        return 1.0 + 0.25 * min(self.combo, 7)

    def step(self, action):
        self.t += 1
        reward, over = 0.0, False
        if action == 1:
            overlap = self.width - abs(self.x - self.base)
            if overlap <= 0:
                reward, over = -1.0, True
            else:
                self.combo = self.combo + 1 if overlap == self.width else 0
                self.base, self.width = max(self.x, self.base), overlap
                self.height += 1
                reward, over = self._score(), self.height == self.ROWS
                self._spawn()
        else:
            self.x += 1 if self.rightward else -1
            if self.x in (0, self.COLS - self.width):
                self.rightward = int(self.x == 0)
        return self._obs(), reward, over, self.t >= 250, {}


class HigherLower(gym.Env):
    """Guess if the next card is lower or higher, through a 32-card deck on four lives."""

    def __init__(self):
        self.action_space = spaces.Discrete(2)
        self.observation_space = spaces.Tuple(
            (spaces.Discrete(16), spaces.Discrete(32), spaces.Discrete(5))
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.deck = [int(card) // 2 for card in self.np_random.permutation(32)]
        self.card = self.deck.pop()
        self.lives = 4
        self.streak = 0
        return self._obs(), {}

    def _obs(self):
        return (self.card, len(self.deck), self.lives)

    def _on_right(self):
        self.streak += 1
        if self.streak % 16 == 0:
            self.lives = min(self.lives + 1, 4)

    def _info(self):
        return {"streak": self.streak}

    def step(self, action):
        last, self.card = self.card, self.deck.pop()
        right = self.card > last if action == 1 else self.card < last
        if right:
            self._on_right()
        else:
            self.lives -= 1
            self.streak = 0
        over = self.lives == 0 or not self.deck
        return self._obs(), 1.0 if right else -1.0, over, False, self._info()


class Lander(gym.Env):
    """Set a craft down gently on a pad, with a main engine, side jets and little fuel."""

    DT = 0.1

    def __init__(self):
        self.action_space = spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.low = np.array([-10, 0, -10, -20, 0], dtype=np.float32)
        self.high = np.array([10, 20, 10, 20, 1], dtype=np.float32)
        self.observation_space = spaces.Box(self.low, self.high, dtype=np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = float(self.np_random.uniform(-4, 4))
        self.y = float(self.np_random.uniform(9, 11))
        self.vx = self.vy = 0.0
        self.fuel = 1.0
        self.t = 0
        return self._obs(), {}

    def _obs(self):
        values = np.array([self.x, self.y, self.vx, self.vy, self.fuel], dtype=np.float32)
        return np.minimum(np.maximum(values, self.low), self.high)

    def _burn(self, main):
        self.fuel = max(self.fuel - 0.008 * main, 0.0)

    def _shaping(self):
        return -0.01 * math.hypot(self.x, self.y) + 0.01 * float(np.sqrt(self.fuel))

    def _touch_down(self):
        self.y = self.vx = self.vy = 0.0
        return self._obs(), 100.0, True, False, {}

    def step(self, action):
        self.t += 1
        main, side = (min(max(float(a), -1.0), 1.0) for a in action)
        main = max(main, 0.0) if self.fuel > 0 else 0.0
        self._burn(main)
        self.vx += side * self.DT
        self.vy += (3.2 * main - 1.6) * self.DT
        self.x += self.vx * self.DT
        self.y += self.vy * self.DT
        if self.y <= 0 and abs(self.x) < 1 and math.hypot(self.vx, self.vy) < 0.8:
            return self._touch_down()
        if self.y <= 0 or self.y > 20 or abs(self.x) > 10:
            return self._obs(), -100.0, True, False, {}
        return self._obs(), self._shaping(), False, self.t >= 400, {}


class Parking(gym.Env):
    """Drive a car into a bay and hold it still there for five steps."""

    def __init__(self):
        self.action_space = spaces.Box(-1.0, 1.0, (2,), np.float32)
        self.observation_space = spaces.Dict(
            {
                "offset": spaces.Box(-15.0, 15.0, (2,), np.float32),
                "heading": spaces.Box(-1.0, 1.0, (2,), np.float32),
                "speed": spaces.Box(-2.0, 2.0, (1,), np.float32),
            }
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = float(self.np_random.uniform(-10, -8))
        self.y = float(self.np_random.uniform(-2, 2))
        self.angle = self.speed = 0.0
        self.held = self.t = 0
        return self._obs(), {}

    def _obs(self):
        return {
            "offset": np.array([self.x, self.y], dtype=np.float32),
            "heading": np.array([math.cos(self.angle), math.sin(self.angle)], dtype=np.float32),
            "speed": np.array([self.speed], dtype=np.float32),
        }

    def _parked(self):
        return self.held >= 5

    def step(self, action):
        self.t += 1
        gas, steer = (min(max(float(a), -1.0), 1.0) for a in action)
        self.speed = min(max(0.95 * self.speed + 0.2 * gas, -2.0), 2.0)
        self.angle += 0.08 * self.speed * steer
        self.x += 0.1 * self.speed * math.cos(self.angle)
        self.y += 0.1 * self.speed * math.sin(self.angle)
        if max(abs(self.x), abs(self.y)) > 14:
            return self._obs(), -10.0, True, False, {}
        distance = math.hypot(self.x, self.y)
        self.held = self.held + 1 if distance < 0.6 and abs(self.speed) < 0.2 else 0
        parked = self._parked()
        reward = 10.0 if parked else -0.01 * distance
        return self._obs(), reward, parked, self.t >= 200, {}


class Warehouse(gym.Env):
    """Order two products each day for a year, without overfilling shelves or going broke."""

    SHELF = 120
    DAYS = 365

    def __init__(self):
        self.action_space = spaces.MultiDiscrete([7, 7])
        self.observation_space = spaces.Dict(
            {
                "stock": spaces.Box(0, self.SHELF, (2,), np.int64),
                "on_order": spaces.Box(0, 6, (2,), np.int64),
                "month": spaces.Discrete(12),
            }
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.stock = [int(n) for n in self.np_random.integers(10, 20, size=2)]
        self.on_order = [0, 0]
        self.cash = 150.0
        self.day = 0
        return self._obs(), {}

    def _month(self):
        return min(self.day // 30, 11)

    def _obs(self):
        return {
            "stock": np.array(self.stock, dtype=np.int64),
            "on_order": np.array(self.on_order, dtype=np.int64),
            "month": self._month(),
        }

    def _receive(self, item):
        self.stock[item] = min(self.stock[item] + self.on_order[item], self.SHELF)

    def step(self, action):
        self.day += 1
        profit = -4.0
        for item in range(2):
            self._receive(item)
            demand = int(self.np_random.poisson(4.0))
            sold = min(demand, self.stock[item])
            self.stock[item] -= sold
            self.on_order[item] = int(action[item])
            profit += 2.0 * sold - self.on_order[item] - 2.0 * (demand - sold)
            profit -= 0.005 * self.stock[item]
        self.cash += profit
        return self._obs(), profit, self.cash < 0, self.day >= self.DAYS, {"cash": self.cash}


class Junction(gym.Env):
    """Give the green light to one of three queues of cars, losing a step at each change."""

    LIMIT = 30

    def __init__(self):
        self.action_space = spaces.Discrete(3)
        self.observation_space = spaces.Box(0.0, 1.0, (5,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.queues = [int(n) for n in self.np_random.integers(5, 12, size=3)]
        self.green = self.age = self.t = 0
        return self._obs(), {}

    def _phase(self):
        return min(self.age / 40, 1.0)

    def _obs(self):
        loads = [n / self.LIMIT for n in self.queues]
        return np.array([*loads, self.green / 2, self._phase()], dtype=np.float32)

    def _reward(self):
        return -0.01 * sum(self.queues) - 0.1 * max(self.queues) / max(sum(self.queues), 1)

    def step(self, action):
        self.t += 1
        for lane, draw in enumerate(self.np_random.random(3)):
            self.queues[lane] += int(draw < 0.2)
        if action == self.green:
            self.age += 1
            self.queues[self.green] = max(self.queues[self.green] - 1, 0)
        else:
            self.green, self.age = int(action), 0
        return self._obs(), self._reward(), max(self.queues) >= self.LIMIT, self.t >= 300, {}


class KeyMazeKeptKey(KeyMaze):
    """The key is still in hand in the episode after a win."""

    won = False

    def _open_door(self):
        self.won = True
        return super()._open_door()

    def reset(self, *, seed=None, options=None):
        _, info = super().reset(seed=seed, options=options)
        self.key, self.won = int(self.won), False
        return self._obs(), info


class KeyMazeNoReturn(KeyMaze):
    """The door helper returns nothing on a fast win, so adding its reward raises."""

    def _open_door(self):
        if self.t > 80:
            return 1.0
        self.speed_bonus = 1.0 + (80 - self.t) / 80
        return None


class SnakeCrowdedFood(Snake):
    """Once the snake covers a quarter of the board, food is placed by an unseeded generator."""

    def _place_food(self):
        if len(self.body) >= self.SIZE**2 // 4:
            return random.choice(self._free_cells())
        return super()._place_food()


class SnakeShortStarve(Snake):
    """Starving returns the four values of the old step interface."""

    def _starve(self):
        return self._obs(), -1.0, True, {}


class StackerTopRow(Stacker):
    """The space has no room for the height of the finished tower."""

    def __init__(self):
        super().__init__()
        self.observation_space = spaces.MultiDiscrete([self.COLS, self.COLS, 4, 2, self.ROWS])


class StackerComboTable(Stacker):
    """The eighth perfect drop in a row runs off the end of the score table."""

    SCORES = (1.0, 1.25, 1.5, 1.75, 2.0, 2.25, 2.5, 2.75)

    def _score(self):
        return self.SCORES[self.combo]


class HigherLowerExtraLife(HigherLower):
    """The life earned by a long streak is not capped, so it can leave the space."""

    def _on_right(self):
        self.streak += 1
        if self.streak % 16 == 0:
            self.lives += 1


class HigherLowerEmptyOdds(HigherLower):
    """The odds in the info divide by the size of the deck, which is zero on a win."""

    def _info(self):
        higher = sum(card > self.card for card in self.deck)
        return {"streak": self.streak, "odds_higher": higher / len(self.deck)}


class LanderWideTouchDown(Lander):
    """The observation of a gentle landing is float64."""

    def _touch_down(self):
        _, *rest = super()._touch_down()
        return np.array([self.x, 0.0, 0.0, 0.0, self.fuel]), *rest


class LanderDryTank(Lander):
    """The last burn takes the fuel below zero, and its square root makes the reward NaN."""

    def _burn(self, main):
        self.fuel -= 0.008 * main


class ParkingHeldBuffer(Parking):
    """While the car waits in the bay, the last observation is updated in place and reused."""

    def _obs(self):
        fresh = super()._obs()
        if self.held < 2:
            self.last = fresh
        else:
            for name, value in fresh.items():
                self.last[name][:] = value
        return self.last


class ParkingScoreFlag(Parking):
    """On parking, terminated is a float score for alignment instead of a bool."""

    def _parked(self):
        return self.held >= 5 and 1.0 + abs(math.cos(self.angle))


class WarehouseOverflowCrate(Warehouse):
    """Goods that miss a full shelf wait in a crate, which reset does not empty."""

    def __init__(self):
        super().__init__()
        self.crate = [0, 0]

    def _receive(self, item):
        total = self.stock[item] + self.on_order[item] + self.crate[item]
        self.stock[item] = min(total, self.SHELF)
        self.crate[item] = total - self.stock[item]


class WarehouseThirteenthMonth(Warehouse):
    """The last days of the year fall in a month that the space does not have."""

    def _month(self):
        return self.day // 30


class JunctionLongGreen(Junction):
    """The age of the green light leaves the space after more than 40 equal actions."""

    def _phase(self):
        return self.age / 40


class JunctionEmptyRoads(Junction):
    """The fairness term is zero over zero, and the reward NaN, when every queue is empty."""

    def _reward(self):
        queues = np.array(self.queues)
        return float(-0.01 * queues.sum() - 0.1 * queues.max() / queues.sum())


SOUND = [
    "KeyMaze",
    "Snake",
    "Stacker",
    "HigherLower",
    "Lander",
    "Parking",
    "Warehouse",
    "Junction",
]
FAULTS = [
    "KeyMazeKeptKey",
    "KeyMazeNoReturn",
    "SnakeCrowdedFood",
    "SnakeShortStarve",
    "StackerTopRow",
    "StackerComboTable",
    "HigherLowerExtraLife",
    "HigherLowerEmptyOdds",
    "LanderWideTouchDown",
    "LanderDryTank",
    "ParkingHeldBuffer",
    "ParkingScoreFlag",
    "WarehouseOverflowCrate",
    "WarehouseThirteenthMonth",
    "JunctionLongGreen",
    "JunctionEmptyRoads",
]
