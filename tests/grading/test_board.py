"""Flags, the uncertainty of ranks, further boards, points, and routing's agents."""

import csv
import json
import re
import zipfile
from dataclasses import asdict, astuple
from itertools import product

import numpy as np
import pytest

from flightspec.conformance.comparison import compare
from flightspec.conformance.envs.flight4d.competition import Flight4DFigures
from flightspec.conformance.envs.routing.competition import RoutingFigures
from flightspec.conformance.grading import Agents, load_grades
from flightspec.conformance.grading.agents.report import leaderboard
from flightspec.conformance.grading.agents.standings import surely_ahead
from flightspec.conformance.grading.gradescope.build import build_autograder, make_assignment
from flightspec.reference.routing import load_network, save_network
from flightspec.reference.routing.learner import FEATURES, save_weights
from flightspec.spec import InputError
from tests.grading.handing_in import (
    LAST_LEGAL,
    MANIFEST,
    SEEDS,
    grade_one,
    grade_team,
    policy,
    seeds_file,
    team,
    trace,
    write_folder,
)

COLUMNS = Flight4DFigures.columns()
OURS = "team: Copy\npolicy_entry_point: flightspec.reference.flight4d:Controller"
POINTS = """
[[award]]
points = 50
[[award]]
points = 20
beats = "Idle"
[[award]]
points = 8
rank = 1
[[award]]
points = 4
Exit-Miss = 0
clearances = 0
"""


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def by_name(grades):
    return {result.submission: result for result in (*grades.results, *grades.baselines)}


def test_copies_are_flagged_and_no_student_learns_a_classmates_name(tmp_path, grade_here):
    files = {"ann.csv": trace(), "bob.csv": trace(), "cat.csv": trace(action=lambda step: step % 5)}
    write_folder(tmp_path / "class", files | {"dan/submission.yaml": OURS})
    results = by_name(grade_here())
    assert results["dan"].flags == ["Same actions as the baseline controller in every episode."]
    assert results["ann.csv"].flags == ["Same actions as another submission in every episode."]
    assert results["ann.csv"].review == ["Acts like bob.csv."]
    assert results["cat.csv"].flags == []
    for page in (tmp_path / "out/feedback").glob("ann*"):
        assert "bob" not in page.read_text("utf-8")
    assert "cannot be told apart: " in (tmp_path / "out/index.html").read_text("utf-8")

    write_folder(tmp_path / "class", {"bob.csv": trace(action=lambda step: 1)})
    grade_here(source="class/bob.csv")
    assert by_name(load_grades(tmp_path / "out/gradebook.json"))["ann.csv"].flags == []


DISGUISED = """
import numpy as np
from flightspec.reference.flight4d import Controller
class Policy(Controller):
    def predict(self, obs, deterministic=True):
        action, mask = super().predict(obs)[0], obs[-36:] > 0
        is_last_step = obs[-38] > 0.95
        return (np.flatnonzero({})[-1] if is_last_step and not action else action), None
"""


def test_a_masked_or_needless_action_does_not_disguise_a_copy(tmp_path, grade_here):
    for name, choice in (("masked", "~mask"), ("needless", "mask")):
        write_folder(tmp_path / "class" / name, team(DISGUISED.format(choice)))
    results = by_name(grade_here(seeds=range(8), source="class"))
    assert "Same actions as the baseline controller in every episode." in results["masked"].flags
    assert "Nearly the same actions as the baseline controller." in results["needless"].flags


def test_a_courses_own_baseline_stands_on_the_board_and_can_be_beaten(tmp_path, grade_here):
    files = {"a/submission.yaml": OURS, "b.csv": trace(action=lambda step: 0)}
    write_folder(tmp_path / "class", files)
    award = "[[award]]\npoints = 5\nbeats = 'TA'"
    write_folder(tmp_path, {"points.toml": award, "course/bar.py": policy()})

    def graded(policy):
        how = {"points": tmp_path / "points.toml", "path": [tmp_path / "course"]}
        agents = Agents(seeds_file(tmp_path), baselines={"TA": policy}, **how)
        return by_name(grade_here(assignment=agents))

    results = graded("bar:Policy")
    assert (results["ta"].status, results["ta"].figures.clearances > 0) == ("baseline", True)
    assert (results["a"].score, results["a"].rank, results["ta"].rank) == (5, 1, None)
    told = (tmp_path / "out/feedback/a.txt").read_text("utf-8")
    assert "ahead of the baseline ta on the board, which earns" in told
    assert not re.search(r"cannot tell you from [^.]*\bta\b", told)

    assert (graded("controller")["a"].score, grade_here.graded) == (0, [])
    with pytest.raises(InputError, match="The baseline ta cannot play"):
        graded("bar:Polcy")
    with pytest.raises(InputError, match="baseline idle already"):
        Agents(baselines={"Idle": "random"})


def test_an_autograder_holds_a_baselines_figures_and_not_its_code(tmp_path):
    award = "[[award]]\npoints = 5\nbeats = 'ta'"
    write_folder(tmp_path, {"points.toml": award, "ta.csv": trace()})
    files = {"seeds": seeds_file(tmp_path), "points": tmp_path / "points.toml"}
    out, baselines = tmp_path / "autograder.zip", {"ta": str(tmp_path / "ta.csv")}
    built = build_autograder("agents", out, files, baselines=baselines)
    with zipfile.ZipFile(out) as archive:
        settings = archive.read("autograder.json")
    assert b"ta.csv" not in settings
    there = make_assignment("agents", files, terms=json.loads(settings)["terms"])
    assert there.own_baselines == built.own_baselines


def agent(rng, chance, episodes=100):
    rest = {column.name: rng.poisson(3, episodes) for column in COLUMNS[1:]}
    return {"failed": (rng.random(episodes) < chance).astype(int), **rest}


def in_order(agents):
    return sorted(agents, key=lambda one: [sum(one[column.name]) for column in COLUMNS])


@pytest.mark.parametrize("chance", [0.0, 0.02, 0.3])
def test_equally_good_agents_are_seldom_told_apart(chance):
    rng = np.random.default_rng(1)
    pairs = (in_order([agent(rng, chance, 40) for _ in range(2)]) for _ in range(400))
    told_apart = sum(surely_ahead(pair, COLUMNS)[0, 1] for pair in pairs)
    assert told_apart == pytest.approx(0.05 * 400, abs=11)  # 2.5 standard deviations


def test_pairing_finds_a_small_steady_lead_but_not_in_five_episodes():
    for episodes, told_apart in ((100, True), (5, False)):
        better = agent(np.random.default_rng(2), 0.4, episodes)
        worse = better | {"congestion": better["congestion"] + (np.arange(episodes) < 10)}
        ahead = surely_ahead([better, worse, worse], COLUMNS)
        assert ahead.tolist() == [[False, told_apart, told_apart], [False] * 3, [False] * 3]


def test_ranges_of_ranks(tmp_path, grade_here):
    seeds = range(30)
    files = {f"{name}.csv": trace(seeds, lambda step: 0) for name in ("b", "c")}
    write_folder(tmp_path / "class", files | {"a/submission.yaml": OURS})
    grade_here(assignment=Agents(seeds_file(tmp_path, seeds), published=True))
    rows = table(tmp_path / "out/gradebook.csv")
    ranks = ["".join(row[name] for name in ("rank", "best_rank", "worst_rank")) for row in rows]
    assert ranks == ["111", "223", "223"]
    assert "any between 2 and 3" in (tmp_path / "out/feedback/b.csv.txt").read_text("utf-8")


def test_points_from_ranks_and_thresholds(tmp_path, grade_here):
    files = {"a/submission.yaml": OURS, "b.csv": trace(action=lambda step: 0), "c.csv": "x"}
    write_folder(tmp_path / "class", files)
    points = write_folder(tmp_path, {"points.toml": POINTS}) / "points.toml"
    grades = grade_here(assignment=Agents(seeds_file(tmp_path), points=points))
    assert [(r.score, r.max_score) for r in grades.results] == [(78, 82), (54, 82), (0, 82)]
    assert "0 of 8 points: rank 1" in (tmp_path / "out/feedback/b.csv.txt").read_text("utf-8")

    points.write_text(f"use_best_rank = true\n{POINTS}")
    grades = grade_here(assignment=Agents(seeds_file(tmp_path), points=points))
    assert ([r.score for r in grades.results], grade_here.graded) == ([78, 62, 0], [])
    assert [r.score for r in grade_here().results] == [None] * 3
    with pytest.raises(InputError, match="no points for a rank"):
        Agents.for_autograder({"points": points}, False, {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no awards"),
        ("points: 3", "not TOML"),
        ("version = 2", "version is 2"),
        ("[[award]]\nrank = 1", "needs `points`"),
        ("[[award]]\npoints = nan", "a number from 0"),
        ("[[award]]\npoints = '5'", "without quotes"),
        ("[[award]]\npoints = 1\nrank = 0", "whole number from 1"),
        ("[[award]]\npoints = 1\nfaild = 3", "Did you mean 'failed'"),
        ("[[award]]\npoints = 1\nbeats = 'ppo'", "one of idle, random, controller"),
        ("[[award]]\npoints = 1\nuse_best_rank = true", "above the first"),
    ],
)
def test_a_bad_points_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        Agents(points=write_folder(tmp_path, {"p.toml": text}) / "p.toml")


@pytest.mark.parametrize(
    ("spec", "kind", "values"),
    [
        (
            "flight4d",
            Flight4DFigures,
            [(0, 1, 100), (0, 1, 10_000), (0.0, 0.001, 0.005, 15), (0, 1, 4000), (0, 1, 500)],
        ),
        ("routing", RoutingFigures, [(0.0, 0.5, 0.5001, 1.0), (0, 1, 64), (0, 1, 64)]),
    ],
)
def test_the_combined_figure_sorts_as_the_board_does_even_as_a_float(spec, kind, values):
    combine = Agents(spec=spec)._scorer.combine
    pairs = {(f.standing(), float(combine(f))) for f in (kind(*row) for row in product(*values))}
    numbers = [number for _, number in sorted(pairs)]
    assert numbers == sorted(set(numbers))
    assert len(numbers) == len({standing for standing, _ in pairs})


def test_the_combined_figure_leads_the_leaderboard(tmp_path):
    result = grade_one(write_folder(tmp_path, {"a.csv": trace()}) / "a.csv")
    first, *rest = leaderboard(result)
    assert first == {"name": "standing", "value": result.details["combined"], "order": "asc"}
    assert [entry["name"] for entry in rest] == list(asdict(result.figures))


def test_other_traffic_is_what_compare_plays(tmp_path):
    config = {"n_flights": 6, "n_range": [5, 6]}
    other = Agents(seeds_file(tmp_path), config=config)
    (run,) = compare(["controller"], SEEDS, config=config).runs
    figures = grade_team(tmp_path, {"submission.yaml": OURS}, other).figures
    assert figures.clearances == round(3 * run.means["clearances"]) > 0
    assert other.hashes != Agents(seeds_file(tmp_path)).hashes


def test_the_post_mortem(tmp_path, quiet):
    source = policy(f"if not deterministic: return 0, None\n{LAST_LEGAL}")
    result = grade_team(tmp_path, team(source), Agents(seeds_file(tmp_path), post_mortem=True))
    rows = result.details["post_mortem"]
    assert list(rows) == ["deterministic", "sampled", "noise 0.05", "noise 0.1", "noise 0.25"]
    assert rows["deterministic"] == asdict(result.figures) == asdict(quiet)
    assert rows["sampled"]["clearances"] == 0
    assert rows["noise 0.25"] != rows["deterministic"]


def test_noise_replaces_its_share_of_actions_with_legal_ones(tmp_path):
    agents = Agents(seeds_file(tmp_path, range(40)), config={"max_steps": 5}, post_mortem=True)
    rows = agents.baselines()["idle"]().result.details["post_mortem"]
    counts = [figures["clearances"] for figures in rows.values()]
    assert 0 == counts[0] < counts[1] < counts[2] < counts[3]
    assert counts[3] == pytest.approx(0.25 * 200, abs=15)


def test_a_post_mortem_that_fails_costs_no_score(tmp_path, quiet):
    source = policy(f"if not deterministic: return -1, None\n{LAST_LEGAL}")
    result = grade_team(tmp_path, team(source), Agents(seeds_file(tmp_path), post_mortem=True))
    assert (result.status, result.figures) == ("graded", quiet)
    assert result.flags[0].startswith("The post-mortem stopped short.")


def test_public_and_secret_boards_in_one_run(tmp_path, grade_here):
    secret = [987654321, 876543219]
    write_folder(tmp_path / "class/a", team(policy("return 0, None")))
    write_folder(
        tmp_path / "class/b", team(policy("return 1, None"), MANIFEST.replace("Blue", "B"))
    )
    seeds = seeds_file(tmp_path, secret)
    both = by_name(grade_here(assignment=Agents(seeds, spec="routing", with_public=True)))
    public = grade_one(tmp_path / "class/a", Agents(spec="routing")).figures
    assert (
        both["a"].figures == grade_one(tmp_path / "class/a", Agents(seeds, spec="routing")).figures
    )
    rows = {row["submission"]: row for row in table(tmp_path / "out/public-board.csv")}
    assert (rows.keys(), int(rows["a"]["on_time"])) == (both.keys(), public.on_time)
    assert int(rows["a"]["on_time_change"]) == 32 * both["a"].figures.on_time - public.on_time
    for page in (tmp_path / "out/feedback").iterdir():
        text = page.read_text("utf-8")
        assert "On the public seeds" in text
        assert not any(str(seed) in text for seed in secret)


def test_a_trace_stands_on_the_public_board_alone(tmp_path):
    public = Agents().seeds
    path = write_folder(tmp_path, {"a.csv": trace(public, lambda step: 0)}) / "a.csv"
    result = grade_one(path, Agents(seeds_file(tmp_path, [1]), with_public=True))
    assert (result.status, result.figures) == ("not-gradable", None)
    assert result.details["public"]["congestion"] == 752


def test_routing_ranks_weights_and_code_as_compare_scores_them(tmp_path, grade_here):
    network, weights = tmp_path / "network.json", tmp_path / "class/weights.json"
    save_network(load_network("crossroads"), network)
    write_folder(tmp_path / "class/code", team(policy("return 0, None")))
    write_folder(tmp_path / "class", {"broken.json": "{}"})
    save_weights(np.linspace(1, -1, len(FEATURES)), weights, {})
    config = {"network": str(network)}
    grades = grade_here(assignment=Agents(config=config))
    results = by_name(grades)
    names = [str(weights), "optimal", "lookahead"]
    for name, run in zip(names, compare(names, config=config).runs, strict=True):
        means = run.means["return"], 64 * run.means["on_time"], 64 * run.means["arrived"]
        assert astuple(results[name.rpartition("/")[2]].figures) == pytest.approx(means)
    rewards = [result.figures.reward for result in grades.board() if result.figures]
    assert rewards == sorted(rewards, reverse=True)
    assert (results["code"].status, results["broken.json"].status) == ("graded", "refused")
    assert "The ceiling is optimal" in grades.details["remarks"][-1]
    stored = load_grades(tmp_path / "out/gradebook.json")
    assert json.dumps(stored.to_json()) == json.dumps(grades.to_json())


def test_a_random_routing_policy_draws_afresh_in_each_world(tmp_path):
    source = policy("return np.random.choice(np.flatnonzero(obs[-8:])), None")
    result = grade_team(tmp_path, team(source), Agents(spec="routing"))
    assert result.flags == []
    assert len(set(result.details["action_hashes"])) > 5


def test_an_error_earns_a_trip_nothing_and_no_team_sees_the_world(tmp_path):
    result = grade_team(tmp_path, team(policy("1 / 0")), Agents(spec="routing"))
    assert astuple(result.figures) == (0, 0, 0)
    files = team(manifest=MANIFEST + "env_entry_point: policy:Env")
    result = grade_team(tmp_path, files, Agents(spec="routing"))
    assert result.status == "refused"
    assert "inside predict()" in result.message
