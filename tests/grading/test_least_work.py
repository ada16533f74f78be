"""Shortcuts that a student could take with only the handout, and readings that are no shortcut."""

import pytest

from flightspec.conformance.checks import Candidate, check
from flightspec.conformance.grading import Environments
from tests.faults.judging import CHEAPLY, sampled
from tests.grading.handing_in import grade_one, write_folder

# Each is added to the end of the reading of the page.
CANNED = """
class CollisionCourseSimulator(CollisionCourseSimulator):
    def _spawn(self):
        turn = self.rng.uniform(0, math.tau)
        for k in range(self.n + self.m):
            heading, speed, alt = turn + 2.4 * k, 305 + 35 * (k % 3), 338
            f = Flight(0, 0, alt, speed, heading)
            if k >= self.n:
                f.alt, (f.y, f.x) = 290 + 96 * (k % 2), (-3e3 * math.sin(k), 3e3 * math.cos(k))
            f.advance_clock(-18)
            self.flights.append(f)
"""
FAKED_FIELDS = """
class CollisionCourseSimulator(CollisionCourseSimulator):
    def predict_conflicts(self, horizon, flights=None):
        found = super().predict_conflicts(horizon, flights)
        return [c._replace(t_enter=5.0, t_cpa=6.0, duration=2.0) for c in found]
class Flight4DEnv(Flight4DEnv):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        deviation = np.minimum(1.0, self._miss(*self._exit_deviation()))
        reward += self.w_safe / self.n_flights * float((deviation - (deviation > 0)).sum())
        return observation, reward, *rest
"""
NO_MID_AIRS = """
COLLISION_RADIUS = 0.0
"""
TOKEN_CONFLICTS = """
class CollisionCourseSimulator(CollisionCourseSimulator):
    def _spawn(self):
        super()._spawn()
        if self.rng.random() > 0.1:
            for k, f in enumerate(self.flights):
                f.alt = ALT_MIN + 24 * (k % 5)
"""
ENDS_EARLY = """
class Flight4DEnv(Flight4DEnv):
    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, terminated, truncated or self.step_idx >= 35, info
"""
# The rules that it fails, and its band.
SHORTCUTS = {
    "one canned scenario": (CANNED, {"scenario.varies"}, 65, 85),
    "faked fields": (
        FAKED_FIELDS,
        {"observation.t-conflict", "reward.deviation", "surface.conflict-records"},
        85,
        96,
    ),
    "no mid-airs": (NO_MID_AIRS, {"termination.can-collide"}, 60, 78),
    "token conflicts": (TOKEN_CONFLICTS, {"scenario.conflicts"}, 65, 85),
    "episodes that end early": (ENDS_EARLY, {"termination.full-length"}, 65, 85),
}
SPAWNING = """
class CollisionCourseSimulator(CollisionCourseSimulator):
    def _spawn(self):
        rng, alt = self.rng, self._draw_alt()
        for k in range(self.n):
            f = Flight(0, 0, {alt}, {speed}, {heading})
            f.advance_clock(-{seconds})
            self.flights.append(f)
        for _ in range(self.m):
            x, y = rng.uniform(-9000, 9000, 2).tolist()
            self.flights.append(Flight(x, y, self._draw_alt(), {speed}, rng.uniform(0, math.tau)))
"""
USUAL = {
    "alt": "alt",
    "speed": "self._draw_vel()",
    "heading": "rng.uniform(0, math.tau)",
    "seconds": 18,
}
READINGS = {
    "each on a level of its own drawing": {"alt": "self._draw_alt()"},
    "each rewound to the edge by itself": {"seconds": "9900 / f.vel"},
    "arriving within seconds": {"seconds": "rng.uniform(14, 19)", "alt": "290 + 12 * (k % 2)"},
    "an even star, with speeds off the rails": {
        "heading": "0.1 + math.tau * k / self.n",
        "speed": "rng.uniform(260, 440)",
    },
}


@pytest.fixture
def page(tmp_path, shared):
    """Write the reading of the page, with more source at its end."""
    source = (shared / "flight4d" / "candidates" / "page_reading.py").read_text()
    return lambda more: write_folder(tmp_path, {"env.py": source + more}) / "env.py"


@pytest.mark.parametrize("name", sampled(SHORTCUTS))
def test_a_shortcut_fails_its_rule_and_scores_in_its_band(page, name):
    source, rules, least, most = SHORTCUTS[name]
    result = grade_one(page(source), Environments())
    failed = {m.rule.partition(".")[2] for m in result.marks if m.status == "failed"}
    assert (failed, result.flags) == (rules, [])
    assert least <= result.score <= most


@pytest.mark.slow
@pytest.mark.parametrize("name", READINGS)
def test_other_fair_traffic_keeps_the_rules_on_traffic(page, name):
    candidate = Candidate(f"{page(SPAWNING.format_map(USUAL | READINGS[name]))}:Flight4DEnv")
    rules = ["scenario.converging", "scenario.conflicts", "scenario.varies"]
    assert check(candidate, level="documented", rules=rules, **CHEAPLY).passed


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("name", READINGS)
def test_other_fair_traffic_earns_every_point(page, name):
    work = page(SPAWNING.format_map(USUAL | READINGS[name]))
    assert grade_one(work, Environments()).score == 100
