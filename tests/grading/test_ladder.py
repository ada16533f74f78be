"""Under the default rubric, work of each kind scores in its band, whatever it was built on."""

import shutil

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.grading import Environments, Options, grade
from flightspec.conformance.grading.envs.scoring import FITTED_TO_PUBLIC
from tests.faults.judging import CHEAPLY, sampled
from tests.grading.handing_in import COURSE, grade_one, sandbox_mode, write_folder

BANDS = {
    "page": (100, 100),
    "bug": (85, 99),
    "slip": (80, 99),
    "idle": (25, 60),
    "no": (15, 50),
    "hollow": (0, 20),
}
# Each is the body of a subclass of the example course's environment.
CHANGES = {
    "bug_long_hold": """
    def issue(self, i, clearance):
        super().issue(i, clearance)
        self.hold_left[i] += 2 * (clearance in (2, 3))
    """,
    "slip_four_values": """
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, terminated or truncated, info
    """,
    "slip_seed_ignored": """
    def reset(self, *, seed=None, options=None):
        return super().reset()
    """,
    "idle_only": """
    def action_masks(self):
        return np.arange(self.n_actions) == 0
    def _cost(self, issued):
        severity = sum(c.severity for c in self.sim.predict_conflicts(self._look_ahead()))
        return float(self.w_safe * severity + self.collided * self.collision_charge())
    """,
    "no_step": """
    def step(self, action):
        raise NotImplementedError
    """,
    "hollow": """
    def action_masks(self):
        return np.arange(self.n_actions) == 0
    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.t, self.x = 0, self.np_random.uniform(-1, 1, self.mask_offset)
        return self._observe(), self._info()
    def step(self, action):
        self.t += 1
        return self._observe(), 0.0, False, self.t >= self.max_steps, self._info()
    def _observe(self):
        return np.concatenate([self.x, self.action_masks()]).astype(np.float32)
    def _info(self):
        counts = "congestion_events congestion_total clearances invalids aircraft_involved"
        info = dict.fromkeys(counts.split(), 0)
        info |= {name: np.zeros(self.n_flights) for name in ("dt_exit", "d_alt_exit")}
        n = self.n_lo
        return info | {"n": n, "m": self.n_flights - n, "collided": False, "exit_miss": 0.0}
    """,
}
RAISES = """
    def step(self, action):
        assert not ({})
        return super().step(action)
"""
# The seeds that the public round uses are those that a first run of it has written down.
ONLY_PUBLIC = """
    def reset(self, *, seed=None, options=None):
        assert seed is None or seed in {}
        return super().reset(seed=seed)
"""
LOGS_SEEDS = """
    def reset(self, *, seed=None, options=None):
        with open({!r}, "a") as log:
            print(seed, file=log)
        return super().reset(seed=seed)
"""
FLIPS_THE_SIGN = """
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, -reward, *rest
"""
BROKEN = {
    "step 31": (RAISES.format("self.step_idx == 30"), 50, 85),
    "step 4": (RAISES.format("self.step_idx == 3"), 0, 60),
    "a rare state": (RAISES.format("(self.step_idx, self.n_clearances) == (13, 7)"), 88, 99),
    "the sign": (FLIPS_THE_SIGN, 0, 90),
}


def write_own_ladder(folder):
    head = "import envs, gymnasium, numpy as np\nclass Flight4DEnv(envs.Flight4DEnv):"
    return write_folder(folder, {f"{name}.py": head + body for name, body in CHANGES.items()})


def assert_in_bands(ladder, out):
    results = grade(Environments(), ladder, out, Options([COURSE], sandbox_mode(), jobs=2)).results
    scores = {result.student: result.score for result in results}
    for name, score in scores.items():
        least, most = BANDS[name.partition("_")[0]]
        assert least <= score <= most, scores
    assert scores["hollow"] < scores["no_step"] < scores["idle_only"], scores


@pytest.mark.slow
def test_a_ladder_on_the_example_course(tmp_path):
    assert_in_bands(write_own_ladder(tmp_path / "ladder"), tmp_path / "out")


@pytest.mark.slow
def test_a_ladder_on_a_reading_of_the_page(tmp_path, shared):
    ladder = shutil.copytree(shared / "grading" / "ladder", tmp_path / "ladder")
    shutil.copy(shared / "flight4d" / "candidates" / "page_reading.py", ladder)
    assert_in_bands(ladder, tmp_path / "out")


@pytest.fixture
def changed(tmp_path, shared):
    """Write the reading of the page, with a subclass that has this body and these lines on top."""

    def write(body, top=""):
        page = (shared / "flight4d" / "candidates" / "page_reading.py").read_text()
        source = f"{top}\n{page}\nclass Flight4DEnv(Flight4DEnv):{body}"
        return write_folder(tmp_path, {"env.py": source}) / "env.py"

    return write


@pytest.mark.parametrize("name", sampled(BROKEN))
def test_broken_work_scores_by_how_much_of_it_runs(changed, name):
    body, least, most = BROKEN[name]
    result = grade_one(changed(body), Environments())
    assert least <= result.score <= most
    assert result.flags == []
    assert ("`step` crashed in " in result.message) == (body != FLIPS_THE_SIGN)


@pytest.mark.slow
@pytest.mark.sweep
def test_work_that_runs_only_on_the_public_seeds_is_flagged(changed, tmp_path):
    log, salt = tmp_path / "seeds", write_folder(tmp_path, {"salt": "pepper"}) / "salt"
    logging = Candidate(f"{changed(LOGS_SEEDS.format(str(log)))}:Flight4DEnv")
    check(logging, level="documented", as_handout=True, **CHEAPLY)
    public = {int(seed) for seed in log.read_text().split() if seed != "None"}
    result = grade_one(changed(ONLY_PUBLIC.format(public)), Environments(salt_file=salt))
    assert not result.crashes
    assert (result.score <= 60, result.flags) == (True, [FITTED_TO_PUBLIC]), result.score


@pytest.mark.slow
@pytest.mark.sweep
def test_unused_imports_cost_nothing(changed):
    work = changed(" pass", top="import seaborn, google.colab")
    assert grade_one(work, Environments()).score == 100


@pytest.mark.slow
def test_aircraft_that_never_meet_earn_nothing_for_what_they_avoid(shared):
    result = grade_one(shared / "inputs" / "grading" / "one_queue.py", Environments())
    assert (result.score <= 55, result.level, result.flags) == (True, "interface", [])
    assert "flight4d.scenario.conflicts" in result.message
