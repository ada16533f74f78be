"""A check ends with one line, which agrees with its report."""

from dataclasses import replace

import pytest

from flightspec.conformance.checks.many import Row, conclusion_of_rows
from flightspec.conformance.checks.page import check_page, row_data
from flightspec.conformance.checks.summary import summary_lines
from flightspec.conformance.checks.text import failure_text
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.statuses import narrow, stop_early
from flightspec.conformance.core.verdicts import Evidence, Report, Verdict
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.plugins.registry import get_plugin
from tests.reports.helpers import Page

NEUTRAL, SEEDS = "flight4d.dynamics.pulse-neutral", "flight4d.scenario.seed-for-seed"


def report_of(name="flight4d", failed=(), known=False, port=False, asked=None, **fields):
    """A whole run, in which every rule passed that is not `failed` or lacking."""
    spec, lacks = get_plugin(name).spec, fields.get("lacks", ())

    def verdict(rule):
        if lacking := tuple(feature for feature in rule.requires if feature in lacks):
            return Verdict(rule, "skipped", reason="lacking", lacking=lacking)
        if rule.id in failed:
            return Verdict(rule, "failed", 1, Evidence("it is wrong"), known=known)
        return Verdict(rule, "passed", 1)

    rules = spec.rules.values()
    verdicts = [replace(verdict(r), decides=r.aspect == "behaviour" or not port) for r in rules]
    if asked:
        verdicts = narrow(verdicts, [rule.id for rule in rules if asked(rule)])
    return Report(spec, "my.Env", verdicts, **fields)


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({}, "PASS: my.Env breaks no rule of the flight4d spec, and reaches level exact. To"),
        ({"failed": [NEUTRAL]}, f"reaches only level interface. Fix {NEUTRAL}, and check again."),
        ({"failed": [NEUTRAL], "known": True}, "level interface. It has 1 known failure. Fix"),
        ({"failed": [SEEDS]}, "If it is a port, add --behaviour."),
        ({"failed": [SEEDS], "port": True}, "level exact. Its seeds do not give the original's"),
        ({"failed": ["flight4d.api.loads"]}, "FAIL: my.Env could not be loaded"),
        ({"asked": lambda rule: rule.level != "exact"}, "documented. Next, try --level exact."),
        ({"asked": lambda rule: rule.topic == "mask"}, "spec. Only some rules were asked for."),
        ({"asked": lambda rule: rule.id != NEUTRAL}, "Only some rules were asked for."),
        ({"whole_suite": False}, "Only one script was played."),
        ({"reach": Reach(episodes=3)}, "No episode ended."),
        ({"reach": Reach(gaps=["The search broke."])}, "FAIL: flightspec could not check all"),
        ({"precision": "float32"}, "tolerances of float32"),
        (
            {"name": "routing", "lacks": ("networks", "routes")},
            "exact. It lacks networks, routes, wh",
        ),
        (
            {"name": "routing", "lacks": ("routes",), "asked": lambda r: "routes" in r.requires},
            "No rule was seen to hold.",
        ),
    ],
)
def test_the_last_line_agrees_with_the_json_and_the_page(how, words):
    report = report_of(**how)
    *summary, last = summary_lines(report)
    assert words in last
    assert last.startswith("PASS: " if report.to_json()["passed"] else "FAIL: ")
    assert last in Page(check_page(report, {})).text
    assert not any("failed" in line for line in summary) or not report.passed or how["known"]


@pytest.mark.parametrize("failed", [[], ["gymnasium.api.deterministic"]])
def test_any_environment_hears_of_no_level(failed):
    report = report_of("gymnasium", failed)
    said = [*map(failure_text, report.failures), *summary_lines(report)]
    said += Page(check_page(report, {})).text.split()
    for word in ("level", "Levels", "interface", "(interface)", "original's", "behaviour:"):
        assert word not in " ".join(said).split()


def test_a_run_that_stopped_early_does_not_blame_what_the_candidate_lacks():
    report = report_of(failed=[NEUTRAL], port=True, lacks=("python", "observation"))
    said = summary_lines(replace(report, verdicts=stop_early(report.verdicts)))
    [skipped] = [line for line in said if "skipped:" in line]
    assert skipped.endswith("the run stopped at its first failure")


def test_many_environments_end_in_one_line():
    def last_line(*rows):
        data = [row_data(row, drawn=False) for row in rows]
        return str(conclusion_of_rows(data, get_plugin("flight4d").spec))

    good, endless = Row("a", report_of()), Row("b", report_of(reach=Reach(episodes=3)))
    assert last_line(good, endless).startswith("PASS: of 2 environments")
    assert "2 passed. b: No episode ended." in last_line(good, endless)
    unchecked, bad = Row("c", error="no module"), Row("d", report_of(failed=[NEUTRAL]))
    assert last_line(good, unchecked).startswith("FAIL:")
    assert last_line(good, unchecked, bad).endswith("1 failed, 1 not checked. Start with d.")


def test_a_name_cannot_pose_as_a_line_of_its_own():
    assert str(Conclusion(False, "a\nPASS: b\x1b[1A")) == r"FAIL: a PASS: b\x1b[1A"
