"""Solutions of several kinds, and submissions that are each a solution with one change."""

from pathlib import Path

from tests.grading.handing_in import EXAMPLES, write_folder

HERE = Path(__file__).with_name("solutions")
# By name: the file, the class, and more lines for the rubric.
SOLUTIONS = {
    "grid": (EXAMPLES / "gridworld" / "solution.py", "GridEnv", ""),
    "puck": (HERE / "puck.py", "Puck", ""),
    "windy": (HERE / "puck.py", "Puck", "arguments = { wind = 0.01 }"),
    "shop": (HERE / "shop.py", "Shop", ""),
    "nim": (HERE / "nim.py", "Nim", ""),
    "cliff": (HERE / "cliff.py", "Cliff", ""),
}
RIGHT, SLIP, MECHANIC, INERT = (100, 100), (70, 97), (20, 75), (0, 45)
SEEDED = "super().reset(seed=seed)"
OTHER_DRAWS = (SEEDED, f"{SEEDED}; self.np_random.random(3)")
STUCK = ("if self._is_open(row, column):", "if False:")
TELEPORTS = (STUCK[0], "if (row := (row + 2 * column) % 5, column := (column + action) % 5):")
ANY_CELL = "cell = '...KGO'[self.np_random.integers(6)] if self.steps % 49 > 8 and row else '.'"
WRONG_START = ("-0.5, 0)", "-0.5, 0.2)")
NO_FRICTION = ("0.9 * self.v +", "0.999 * self.v +")
NO_PUSH = ("0.9 * self.v + 0.02 * push + gust", "0.0")

# By solution and name: the band, the topic that is charged, and the change.
CHANGES = {
    "grid": {
        "right": (RIGHT, None, ("", "")),
        "wrong prize": (SLIP, "rewards", ('"G": 10.0', '"G": 1.0')),
        "wrong cost": (SLIP, "rewards", ("-0.1)", "-1.0)")),
        "late limit": (SLIP, "endings", (">= 50", "> 50")),
        "wrong start": (SLIP, "starts", ("integers(3)", "integers(2)")),
        "wrong info": (SLIP, "info", ('50, {"steps"', '50, {"step"')),
        "wide space": (SLIP, "spaces", ("[5, 5, 2])", "[6, 6, 2])")),
        "open door": (MECHANIC, "observations", ('!= "D" or self.has_key', '!= "D" or True')),
        "no key": (MECHANIC, "observations", ('cell == "K"', "False")),
        "no slip": (MECHANIC, "observations", ("< self.slip", "< 0")),
        "no pit": (MECHANIC, "endings", ('".O.#."', '"...#."')),
        "never moves": (INERT, "observations", STUCK),
        "transposed": (
            SLIP,
            "observations",
            ("[self.row, self.column, s", "[self.column, self.row, s"),
        ),
        "nonsense": (INERT, "rewards", TELEPORTS, ("cell = MAP[self.row][self.column]", ANY_CELL)),
    },
    "puck": {
        "right": (RIGHT, None, ("self.x += self.v", "self.x = np.float32(self.x + self.v)")),
        "wrong prize": (SLIP, "rewards", ("20.0 *", "10.0 *")),
        "wrong start": (SLIP, "starts", WRONG_START),
        "both": (MECHANIC, "observations", WRONG_START, NO_FRICTION),
        "transposed": (SLIP, "observations", ("[self.x, self.v]", "[self.v, self.x]")),
        "no friction": (MECHANIC, "observations", NO_FRICTION),
        "only speeds up": (INERT, "observations", ("self.x += self.v", "pass")),
        "nonsense": (
            (0, 50),
            "endings",
            ("self.x += self.v", "self.x = 0.5 * push"),
            ("self.x > 1", "self.np_random.random() < 0.02"),
        ),
        "no bounce": (MECHANIC, "observations", ("-0.5 * self.v", "0.0")),
        "never moves": (INERT, "observations", NO_PUSH),
    },
    "windy": {
        "right": (RIGHT, None, ("normal(0, self.wind)", "standard_normal() * self.wind")),
        "wrong prize": (SLIP, "rewards", ("20.0 *", "10.0 *")),
        "wrong start": (SLIP, "starts", WRONG_START),
        "no wind": (MECHANIC, "observations", (" + gust", "")),
        "never moves": (INERT, "observations", NO_PUSH),
    },
    "shop": {
        "right": (RIGHT, None, ("3.0 * sold", "3 * sold")),
        "wrong price": (SLIP, "rewards", ("3.0 * sold", "2.0 * sold")),
        "wrong info": (SLIP, "info", ('{"sold": sold}', '{"sold": demand}')),
        "no delay": (MECHANIC, "observations", ("sold + self.ordered", "sold + int(action)")),
        "never moves": (
            INERT,
            "observations",
            ("self.day += 1", "self.day += 1; self.stock = 5; self.ordered = 0"),
        ),
    },
    "nim": {
        "right": (RIGHT, None, ("max(self.left, 1)", "self.left")),
        "wrong prize": (SLIP, "rewards", ("0, 1.0, True", "0, 2.0, True")),
        "all allowed": (SLIP, "masks", ("max(self.left, 1)", "3")),
        "no mask": (SLIP, "masks", ("def action_masks", "def _unused")),
        "timid opponent": (MECHANIC, "observations", ("min(3, self.left)", "1")),
    },
    "cliff": {
        "right": (RIGHT, None, ("-100.0", "-100")),
        "wrong prize": (SLIP, "rewards", ("10.0 if", "1.0 if")),
        "transposed": (
            SLIP,
            "observations",
            ("8 * self.row + self.column", "self.row + 3 * self.column"),
            ("16", "2"),
        ),
        "no cliff": (MECHANIC, "observations", ("fell = self.row == 2", "fell = False")),
        "never moves": (
            INERT,
            "observations",
            ("[(-1, 0), (0, 1), (1, 0), (0, -1)]", "[(0, 0)] * 4"),
        ),
    },
}


def write_assignment(folder, name, more=""):
    """Write a solution and its rubric, and return the rubric's path."""
    file, kind, lines = SOLUTIONS[name]
    rubric = f'solution = "solution.py:{kind}"\n{lines}\n{more}'
    write_folder(folder, {"solution.py": file.read_text(), "rubric.toml": rubric})
    return folder / "rubric.toml"


def changed(name, *changes):
    """The source of a solution, with each text replaced by its pair."""
    source = SOLUTIONS[name][0].read_text()
    for old, new in changes:
        assert old in source, old
        source = source.replace(old, new)
    return source
