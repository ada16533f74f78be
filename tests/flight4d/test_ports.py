"""Ports are judged on their outputs, and blamed for the right thing."""

import re
import shutil

import pytest

from flightspec.conformance.checks import check
from flightspec.conformance.checks.page import check_page
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.script import Make, Reset, Step

PORTS = "tests.faults.flight4d.ports:"
HIDDEN = "tests.faults.flight4d.hidden:"
JAVASCRIPT = "node examples/flight4d-js/adapter.js"
SCRIPT = [Make("env"), Reset("env", 1000), *(Step("env", a) for a in (6, 10, 16, *[0] * 12))]
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
MISTAKES = {
    "ConvergingOnDifferentLevels": (
        "[...hotspot, sharedLevel,",
        "[...hotspot, random.pick(LEVELS),",
        "traffic.shared-level",
    ),
    "HeadingsStopAt342": (
        "random.uniform(0, FULL_TURN)",
        "random.uniform(0, 342)",
        "traffic.spread",
    ),
    "LowerLevelsPreferred": (
        "sharedLevel = random.pick(LEVELS)",
        "sharedLevel = LEVELS[random.pick(range(5)) + 5 * (random.uniform(0, 1) > 0.8)]",
        "traffic.spread",
    ),
    "SpeedFixedByHeading": (
        "random.pick(SPEEDS), heading]",
        "SPEEDS[Math.floor(heading / 36)], heading]",
        "traffic.independent",
    ),
    "TwoConvergeTooOften": (
        "n = lo + random.pick(range(hi - lo + 1))",
        "n = random.uniform(0, 1) < 0.145 ? lo : lo + random.pick(range(hi - lo + 1))",
        "scenario.n-uniform",
    ),
}
"""By its class in the bank: the JavaScript port's text, that with the mistake, and the rule."""
FORMS = ("Python, hidden", "JavaScript, hidden", "JavaScript, shown", "Python, shown")


def mistaken_port(mistake, form, folder):
    if form == "Python, shown":
        return PORTS + mistake
    if form == "Python, hidden":
        source = (
            f"from {PORTS[:-1]} import {mistake}, hidden\nPort = hidden({mistake}, scenario=True)"
        )
        (folder / "port.py").write_text(source)
        return f"{folder / 'port.py'}:Port"
    engine = shutil.copytree("examples/flight4d-js", folder / "port") / "engine.js"
    engine.write_text(engine.read_text().replace(*MISTAKES[mistake][:2]))
    option = " --state" if form == "JavaScript, shown" else ""
    return Candidate(command=f"node {engine.with_name('adapter.js')}{option}")


def failures(report):
    """Of behaviour and seeds."""
    return [v.rule.name for v in report.failures if v.rule.aspect != "surface"]


@pytest.mark.parametrize("port", ["Bare", "PlainState"])
def test_a_correct_port_keeps_the_rules_that_need_a_state(port):
    report = check(PORTS + port, script=SCRIPT, behaviour=True)
    assert report.passed, failures(report)
    assert report["flight4d.dynamics.lockstep"].status == "passed"
    assert report["flight4d.surface.state"].status == "failed"


@pytest.mark.parametrize(
    ("port", "rule"),
    [
        ("WrongAtReset", "observation.position"),
        ("WrongAtOneReset", "observation.position"),
        ("WrongForOneSeed", "scenario.seed-for-seed"),
    ],
)
def test_a_wrong_observation_is_told_from_another_scenario(port, rule):
    report = check(PORTS + port, script=SCRIPT)
    assert failures(report) == [rule]
    again = check(PORTS + port, script=report[f"flight4d.{rule}"].evidence.script)
    assert failures(again) == [rule]


def test_another_speed_through_the_same_point_is_another_scenario():
    """With this seed, the last aircraft reaches the point that was drawn for it on step 1."""
    script = [Make("env"), Reset("env", 61), Step("env", 0), Step("env", 0)]
    report = check(HIDDEN + "BackgroundNeverAtTopSpeed", script=script)
    assert failures(report) == ["scenario.seed-for-seed"]


def test_a_port_that_offers_nothing_is_told_what_to_add():
    report = check(PORTS + "NothingToGoBy", script=SCRIPT, behaviour=True)
    assert failures(report) == ["dynamics.known-state", "scenario.seed-for-seed"]
    assert "ignored it" in report["flight4d.dynamics.known-state"].evidence.message
    assert report["flight4d.dynamics.motion"].blocked_by == ("flight4d.dynamics.known-state",)


def test_the_references_own_state_earns_a_port_nothing():
    script = [Make("env", {"n_range": (1, 1)}), Reset("env", 1), *[Step("env", 0)] * 50]
    report = check(HIDDEN + "ExitRoundedToTheStep", script=script)
    assert failures(report) == ["info.dt-exit-frozen"]
    assert report["flight4d.dynamics.exit-time"].status == "blocked"


@pytest.mark.slow
def test_a_mistake_in_a_given_scenario_gets_a_short_script_that_reruns():
    rule = "flight4d.dynamics.hold-returns"
    report = check(PORTS + "GivenAndWrong", behaviour=True, exitfirst=True, side_by_side=False)
    evidence = report[rule].evidence
    assert evidence.place.startswith("a given scenario")
    assert evidence.focus
    assert all(state is not None for state in evidence.states)
    assert len(evidence.script) < 20
    again = check(PORTS + "GivenAndWrong", script=evidence.script)
    assert again[rule].status == "failed"
    nothing_played = check(PORTS + "GivenAndWrong", script=[Make("env")])
    levels = "flight4d.scenario.levels"
    assert again[levels].count == nothing_played[levels].count  # we drew those aircraft


@pytest.mark.slow
def test_a_port_with_three_methods_and_the_originals_seeds_is_exact():
    report = check(PORTS + "Bare", behaviour=True, seeded_only=True, shrinking=False)
    assert (report.behaviour, report.same_seeds, report.passed) == ("exact", True, True)


@pytest.mark.slow
def test_a_failure_in_distribution_is_drawn():
    port, rule = PORTS + "TwoConvergeTooOften", "flight4d.scenario.n-uniform"
    report = check(port, behaviour=True, rules=[rule], exitfirst=True)
    evidence = report[rule].evidence
    assert re.fullmatch(r"n is 2 in 4\d\.\d% of episodes, against 33.3% in .*", evidence.message)
    assert check_page(report, {}).count('class="portion') == 6
    assert len(evidence.script) > 2000  # the whole sample, which no shrinking may thin


@needs_node
@pytest.mark.slow
@pytest.mark.parametrize(("mistake", "form"), [*zip(MISTAKES, FORMS, strict=False)])
def test_a_port_that_draws_another_task_breaks_the_statement(tmp_path, mistake, form):
    rule = MISTAKES[mistake][2]
    port = mistaken_port(mistake, form, tmp_path)
    report = check(port, behaviour=True, rules=[rule], exitfirst=True, side_by_side=False)
    assert report[f"flight4d.{rule}"].evidence.discrepancy


@needs_node
@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_default_check_of_it_fails_that_statement_alone(tmp_path, mistake, form):
    rule = MISTAKES[mistake][2]
    report = check(mistaken_port(mistake, form, tmp_path), behaviour=True)
    assert [v.rule.name for v in report.failures if v.decides] == [rule]
    assert report.behaviour == ("interface" if rule == "scenario.n-uniform" else "documented")


@needs_node
@pytest.mark.slow
@pytest.mark.parametrize("option", ["", pytest.param(" --state", marks=pytest.mark.sweep)])
def test_the_javascript_port_is_exact_with_its_own_generator(option):
    report = check(Candidate(command=JAVASCRIPT + option), seeded_only=True, shrinking=False)
    assert (report.behaviour, report.same_seeds, report.passed) == ("exact", False, True)
    of_behaviour = [v for v in report.verdicts if v.rule.aspect == "behaviour" and not v.lacking]
    assert [v.rule.name for v in of_behaviour if v.status != "passed"] == []
    assert any("could go unseen" in note for note in report.notes)
