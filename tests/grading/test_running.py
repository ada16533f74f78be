"""A score follows how much of the work runs, and a library that the grader lacks costs nothing."""

from dataclasses import replace

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.core.crashes import Crashes
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.conformance.grading import Environments
from flightspec.conformance.grading.envs import assignment as envs
from flightspec.conformance.grading.envs.scoring import FITTED_TO_PUBLIC
from tests.grading.handing_in import COURSE, environment, grade_one, write_folder

WHOLE = Crashes(resets=100, episodes=50, steps=1000)
POINTS = "version = 2\n[points.rule]\n'scenario.levels' = 20\n'mask.busy' = 80"
SCRIPT = [Make("env"), Reset("env", 1), Step("env", 0), Step("env", 0)]


def test_only_what_a_policy_would_meet_counts_as_a_crash(tmp_path):
    source = """
import envs
class Env(envs.Flight4DEnv):
    def reset(self, *, seed=None, options=None):
        self.odd = seed == 3
        assert seed != 4
        return super().reset(seed=seed)
    def step(self, action):
        assert self.action_masks()[action]
        result = super().step(action)
        return None if self.odd and self.step_idx == 3 else result
"""
    write_folder(tmp_path, {"env.py": source})
    idle, masked = [Step("env", 0)] * 5, Step("env", 7)
    script = [Make("env"), Reset("env", 1), *idle, Reset("env", 2), masked]
    script += [Reset("env", 3), *idle, Reset("env", 4)]
    crashes = check(Candidate("env:Env", folder=tmp_path, path=(COURSE,)), script=script).crashes
    assert str(crashes).endswith("and `step` crashed in 1 of 2 episodes")
    assert (crashes.crashed_resets, crashes.steps, crashes.crashed_steps) == (1, 7, 2)


@pytest.fixture
def crashing(tmp_path, grade_envs, monkeypatch):
    """Grade work that keeps every rule, and has these counts: its result and its feedback."""
    passing = envs.check

    def grade_with(public, secret=None):
        def check_with(*given, **how):
            return replace(passing(*given, **how), crashes=public, further_crashes=secret)

        monkeypatch.setattr(envs, "check", check_with)
        write_folder(tmp_path, {"env.py": environment(), "salt": "pepper"})
        (result,) = grade_envs(
            "env.py", POINTS, None if secret is None else tmp_path / "salt"
        ).results
        return result, (tmp_path / "out" / "feedback" / "env.py.txt").read_text()

    return grade_with


def test_crashes_in_step_cost_the_rules_that_need_steps_by_the_share_of_play(crashing):
    result, told = crashing(Crashes(100, 0, 50, 10, steps=990, crashed_steps=490))
    assert (result.score, result.flags) == (20 + 80 * (0.3 + 0.7 / 2), [])
    assert "`step` crashed in 10 of 50 episodes" in result.message
    assert "50% of the play ran without a crash" in told


def test_work_with_no_step_keeps_what_its_resets_earned(crashing):
    assert crashing(Crashes(100, 0, 50, 50))[0].score == 100


def test_crashing_on_secret_seeds_alone_is_charged_in_full_and_flagged(crashing):
    result, told = crashing(WHOLE, Crashes(resets=40, crashed_resets=40))
    assert (result.score, result.flags) == (30, [FITTED_TO_PUBLIC])
    assert "On the secret seeds, `reset` crashed in 40 of 40 episodes." in told


@pytest.fixture
def grade_with_top(tmp_path, monkeypatch):
    """Grade the example course's class, with some code above it, on one short script."""
    monkeypatch.setattr(
        envs,
        "check",
        lambda impl, spec, level, **how: check(impl, spec, level=level, script=SCRIPT),
    )

    def grade_file(top, body="pass"):
        source = f"{top}\nimport envs\nclass Flight4DEnv(envs.Flight4DEnv):\n    {body}\n"
        path = write_folder(tmp_path, {"env.py": source}) / "env.py"
        return grade_one(path, Environments(), [COURSE])

    return grade_file


def test_a_library_that_is_only_set_up_costs_nothing(grade_with_top):
    top = """
import absent_plots.pyplot as plt, google.colab
from google.colab import drive
drive.mount("/content/drive")
plt.rcParams["figure.figsize"] = (4, 3)
class Net(plt.Figure): pass
def show(figure: plt.Figure | None = None): plt.show()
try:
    import absent_speed
except ImportError:
    absent_speed = None
assert absent_speed is None
"""
    result = grade_with_top(top)
    assert (result.status, result.score) == ("graded", grade_with_top("").score)
    assert "The grader lacks absent_plots, google" in result.remarks[0].text


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("from absent import norm", "def step(self, action): return norm(action)"),
        ("import absent\nTAU = 2 * absent.pi", "pass"),
        ("", "def step(self, action): import absent.linalg; absent.linalg.solve()"),
        ("import absent", "@absent.jit\n    def step(self, action): pass"),
    ],
)
def test_work_that_needs_a_library_waits_with_no_score(grade_with_top, top, body):
    result = grade_with_top(top, body)
    assert (result.status, result.score) == ("grader-error", None)
    assert "needs the module `absent`" in result.message
    assert "--path" not in repr(result.for_student())
