import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

from flightspec.conformance.checks.page import check_page
from flightspec.conformance.checks.run import check
from flightspec.conformance.checks.summary import summary_lines
from flightspec.conformance.comparison import compare
from flightspec.conformance.comparison.page import REFERENCE_DIFFERS, compare_page
from flightspec.conformance.core.reach import Reach
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.conformance.core.verdicts import Verdict
from flightspec.conformance.envs.flight4d.drawing import close_up
from flightspec.conformance.grading.board import overview_page
from flightspec.conformance.grading.feedback import feedback_page, feedback_path
from flightspec.conformance.grading.outputs import write_outputs
from flightspec.conformance.grading.results import Remark
from flightspec.conformance.grading.saved import ResultFolder
from flightspec.reference.flight4d import Flight
from tests.records.helpers import changed, sample, save
from tests.reports.helpers import HOSTILE, Page, a_class, recorded, run, unpacked

MISTAKEN = Path(__file__).with_name("mistaken.py")


def report_on(name, spec, kwargs, *actions):
    script = [Make("env", kwargs), Reset("env", 43), *(Step("env", a) for a in actions)]
    return check(f"{MISTAKEN}:{name}", spec, script=script)


@pytest.fixture(scope="module")
def sector_report():
    return report_on("Generous", "flight4d", {}, 4, 0, 0)


@pytest.fixture(scope="module")
def trip_report():
    return report_on("Stingy", "routing", {"deadline": 500}, 2)


def with_evidence(report, **changes):
    failure = report.failures[0]
    return replace(
        report, verdicts=[replace(failure, evidence=replace(failure.evidence, **changes))]
    )


def test_a_failure_has_its_rule_calls_values_and_drawing(sector_report):
    failure = sector_report.failures[0]
    page = Page(check_page(sector_report, {failure.rule.id: "flightspec check again"}))
    assert ("svg", "sector") in [(tag, given.get("class")) for tag, given in page.tags]
    for words in (
        failure.rule.statement.replace("`", ""),
        failure.evidence.message,
        "env.reset(seed=43)",
        "FL_INC2_T(0)",
        f"hold, {5 - failure.evidence.step} left",
        "flightspec check again",
        "in this script",
        *sector_report.spec.rules,
    ):
        assert words in page.text


def test_a_routing_failure_draws_the_trip_under_its_own_settings(trip_report):
    text = Page(check_page(trip_report, {})).text
    assert "deadline 500" in text
    assert trip_report.failures[0].evidence.infos[-1]["outcome"]["id"] in text


def test_a_wrong_clock_is_marked_in_the_unit_of_the_message():
    report = report_on("SlowClock", "routing", {}, 1)
    clock = report.failures[0].evidence.infos[-1]["clock"]
    drawn = re.search("<figure>.*?</figure>", check_page(report, {}), re.DOTALL)[0]
    assert (f">clock {clock}<" in drawn, f">expected {clock - 180}<" in drawn) == (True, True)
    assert not re.search(r"\d\d:\d\d", drawn)


def test_a_flight_that_should_be_bookable_is_drawn():
    html = check_page(report_on("HidesAFlight", "routing", {}), {})
    assert "F1missing from yours" in Page(html).text
    assert 'class="arc disputed"' in html


def test_a_close_up_tells_apart_aircraft_that_are_in_one_place():
    flights = [Flight(90.0, 200.0, 290.0 + 12 * n, 0.0, 0.0) for n in range(10)]
    far = Flight(0.0, 200.0, 290.0, 9000.0, 0.0)
    tags = close_up([*flights, far], focus=[2]).tags
    assert sorted(tag.number for tag in tags) == list(range(10))
    rims = [complex(*map(float, tag.rim.split())) for tag in tags]
    assert min(abs(a - b) for n, a in enumerate(rims) for b in rims[:n]) > 40
    assert close_up([flights[0], far], focus=[0]) is None


def whole_report(report, failed=0, **changes):
    """As if the whole suite had run, and its first rules had failed and blocked six more."""
    rules, evidence = list(report.spec.rules.values())[::-1], report.failures[0].evidence
    ids = [rule.id for rule in rules[:failed]]
    verdicts = [Verdict(rule, "failed", 1, evidence) for rule in rules[:failed]]
    roots = [ids] * 4 + [ids[1:], ids[2:]] if failed else []
    verdicts += [
        Verdict(rule, "blocked", reason=f"{causes[0]} failed", blocked_by=tuple(causes))
        for rule, causes in zip(rules[failed:], roots, strict=False)
    ]
    verdicts += [Verdict(rule, "passed", 1) for rule in rules[len(verdicts) :]]
    return replace(report, verdicts=verdicts, whole_suite=True, **changes)


def test_blocked_rules_are_counted_as_in_the_terminal(trip_report):
    report = whole_report(trip_report, failed=3)
    on_page = re.findall(r"Blocks(\d+) other", Page(check_page(report, {})).text)
    in_terminal = re.findall(r"(\d+) rules? blocked", "\n".join(summary_lines(report)))
    assert on_page == in_terminal == ["4", "1", "1"]


def test_the_page_gives_advice_and_ends_in_the_terminals_words(trip_report):
    advice = (trip_report.failures[0],)
    report = whole_report(trip_report, precision="float32", advice=advice)
    text = Page(check_page(report, {})).text
    assert summary_lines(report)[-1] in text
    assert advice[0].evidence.message in text


def test_a_failure_that_does_not_decide_comes_after_the_verdict(trip_report):
    report = whole_report(trip_report)
    aside = replace(trip_report.failures[0], rule=report.verdicts[0].rule, decides=False)
    text = Page(check_page(replace(report, verdicts=[aside, *report.verdicts[1:]]), {})).text
    assert text.index("PASS:") < text.index("not required of a port")


def test_the_page_says_what_was_reached_and_its_banner_what_weakens_the_verdict(trip_report):
    lines = [{"file": "/cave.py", "lines": 9, "unrun": [["step", 4, 6]]}]
    reach = Reach(episodes=3, longest=40, budget=100, search_steps=100, lines=lines)

    def banner_and_text(reach):
        html = check_page(whole_report(trip_report, reach=reach), {})
        return Page(re.search("<header>.*</header>", html, re.DOTALL)[0]).text, Page(html).text

    banner, text = banner_and_text(reach)
    assert "No episode ended. This was a small search, of 100 steps." in banner
    assert "in 3 episodes (0 terminated, 0 truncated); the longest 40 steps" in text
    assert "Never ran: cave.py: 4-6 (step)." in text
    banner, _ = banner_and_text(replace(reach, gaps=["The search was cut off."]))
    assert ("FAIL:" in banner, "The search was cut off." in banner) == (True, True)


def test_one_topic_proves_no_level(trip_report):
    report = whole_report(trip_report)
    verdicts = [replace(v, selected=v.rule.topic == "mask") for v in report.verdicts]
    text = Page(check_page(replace(report, verdicts=verdicts), {})).text
    assert "Only some rules were asked for." in text
    assert ("reaches level" in text, "not reached" in text) == (False, False)


@pytest.mark.parametrize(
    "state",
    [
        None,
        [],
        [None],
        ["text"],
        [np.zeros(3)],
        [np.full((5, 11), np.nan)],
        [np.full((5, 11), 1e300)],
        [np.zeros((0, 11))],
        [np.zeros((4, 11)), np.zeros((5, 11))],
    ],
)
def test_a_state_that_cannot_be_drawn_costs_only_the_drawing(sector_report, state):
    page = Page(check_page(with_evidence(sector_report, states=state), {}))
    assert page.count("svg") == 0
    assert sector_report.failures[0].evidence.message in page.text


def test_no_info_breaks_the_page(trip_report):
    *earlier, last = trip_report.failures[0].evidence.infos
    for key in last:
        for odd in (None, HOSTILE, float("nan"), 10**400, [HOSTILE], {"id": 1}, np.zeros(2)):
            report = with_evidence(trip_report, infos=[*earlier, last | {key: odd}])
            assert "<img" not in check_page(report, {})


def test_a_candidates_text_stays_text(sector_report):
    report = with_evidence(sector_report, message=HOSTILE, details="\u202e\ud800", actual=HOSTILE)
    page = Page(check_page(replace(report, impl=HOSTILE), {}))
    assert (page.count("script"), page.count("img")) == (0, 0)
    assert HOSTILE in page.text
    assert r"\u202e\ud800" in page.text


def test_every_world_of_every_policy_has_a_cell_and_a_replay(tmp_path, capsys):
    path = tmp_path / "p.html"
    assert run(capsys, "compare", "nonstop", "greedy", "--worlds", 6, "--html", path)[0] == 0
    html = path.read_text("utf-8")
    page = Page(html)
    cells = [given for _, given in page.tags if given.get("title", "").startswith("Seed")]
    assert [(c["data-branch"], c["data-open"]) for c in cells] == [
        (branch, str(seed)) for branch in "01" for seed in range(42, 48)
    ]
    assert unpacked(html).keys() == {cell["data-open"] for cell in cells}
    low, high = compare(["nonstop", "greedy"], range(42, 48)).pairs[0].contrasts["return"].interval
    assert f"{low:+.4f} to {high:+.4f}" in page.text


def test_an_agent_that_raised_gets_a_warning_and_not_a_green_banner():
    grades = a_class("agents")
    clean = grades.results[1]
    assert 'class="verdict good"' in feedback_page(grades, clean)
    html = feedback_page(grades, replace(clean, remarks=[Remark("It raised.")]))
    assert 'class="verdict warn"><b>Graded, with errors.' in html


def test_the_agents_overview_says_whom_it_counts():
    grades = a_class("agents")
    own, course = grades.results
    grades = replace(grades, results=[own, replace(course, marks=[])])
    html = overview_page(grades, {own.submission: "a", course.submission: "b"})
    assert "an environment of their own are checked: 1 of the 2" in Page(html).text


def test_yes_no_intervals_are_drawn_on_one_scale(monkeypatch):
    monkeypatch.setattr("flightspec.conformance.timelines.player.PACKED_BYTES", 0)
    comparison = compare(["nonstop", "greedy"], range(42, 106), config={"deadline": 475})
    _, on_time, arrived = re.findall('class="span" d="(.*?)"', compare_page(comparison))
    assert (on_time, arrived) == ("M-6 0H6", "M83 0H100")


def test_replays_that_do_not_fit_are_left_out_and_the_page_says_so(monkeypatch):
    monkeypatch.setattr("flightspec.conformance.timelines.player.PACKED_BYTES", 12_000)
    comparison = compare(["nonstop", "greedy"], range(42, 54))
    html = compare_page(comparison)
    kept = unpacked(html)
    assert str(comparison.pairs[0].widest[0][0]) in kept
    assert 0 < len(kept) < 12
    assert f"the replays of {len(kept)} of them" in Page(html).text


def test_a_replay_that_is_not_the_implementations_says_so():
    html = compare_page(compare(["nonstop"], [43], impl=f"{MISTAKEN}:Stingy"))
    assert REFERENCE_DIFFERS in unpacked(html)["43"]


def test_a_pinned_run_is_reported(tmp_path, capsys):
    pin, page = tmp_path / "pin.json", tmp_path / "p.html"
    run(capsys, "compare", "nonstop", "--worlds", 3, "--save", pin)
    against = ("compare", "--against", pin, "--html", page)
    assert run(capsys, *against)[0] == 0
    assert "as pinned in every world" in page.read_text("utf-8")
    assert run(capsys, *against, "--impl", f"{MISTAKEN}:Stingy")[0] == 1
    assert "nonstop moved in" in page.read_text("utf-8")


@pytest.mark.parametrize(("policy", "fails"), [("lookahead", False), ("greedy", True)])
def test_no_worse_is_red_only_for_a_loss(policy, fails, tmp_path, capsys):
    pin, page = tmp_path / "pin.json", tmp_path / "p.html"
    run(capsys, "compare", "random", "--spec", "routing", "--worlds", 16, "--save", pin)
    code, said = run(capsys, "compare", policy, "--against", pin, "--no-worse", "--html", page)
    html = page.read_text("utf-8")
    assert (code, '"card failure"' in html, '"verdict bad"' in html) == (fails, fails, fails)
    assert f"{policy} moved in" in html
    assert said.splitlines()[-1] in Page(html).text


def test_verdicts_on_records(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("flightspec.conformance.records.page.MOST_LISTED", 2)
    path = recorded(tmp_path / "r.jsonl", "nonstop", range(42, 46))
    first, *rest = path.read_text().splitlines()
    forged = json.loads(first)
    forged["steps"][0]["airport"] = "<img>"
    path.write_text("\n".join([json.dumps(forged), "not JSON", *rest]))
    outputs = ("--html", tmp_path / "p.html", "--json", tmp_path / "p.json")
    assert run(capsys, "verify", path, *outputs)[0] == 1
    html = (tmp_path / "p.html").read_text("utf-8")
    page = Page(html)
    for words in ("1 rejected", "1 unreadable", "3 verified", "The first 2 are listed", "'<img>'"):
        assert words in page.text
    assert unpacked(html).keys() == {"rejected-0", "verified-0", "verified-1"}


def test_verify_words_each_record_alike_in_the_terminal_and_on_the_page(tmp_path, capsys):
    path = recorded(tmp_path / "r.jsonl", "nonstop", [42, 44])
    expect = save(tmp_path, {"spec": "routing", "seeds": [42]}, name="e")
    _, said = run(capsys, "verify", path, "--expect", expect, "--html", tmp_path / "p.html")
    for text in (said, Page((tmp_path / "p.html").read_text("utf-8")).text):
        assert text.count("0.9500") == 2  # the record's, and the mean
        assert text.lower().count("seed 44") == 1


def verify_page(tmp_path, capsys, one, *options):
    run(capsys, "verify", save(tmp_path, one), "--html", tmp_path / "p.html", *options)
    return (tmp_path / "p.html").read_text("utf-8")


def test_a_rejected_records_replay_says_why_and_that_it_stops(tmp_path, capsys):
    html = verify_page(tmp_path, capsys, changed(sample(), ("steps", 0, "airport"), "ORD"))
    text = Page(unpacked(html)["rejected-0"]).text
    assert "rejected at step 1: airport is claimed as 'ORD', but the true value is 'DEN'" in text
    assert "The replay stops at step 1" in text
    assert not any(words in text for words in ("As recorded", "unfinished", "Return "))


def test_the_banner_names_the_expected_seeds_that_are_missing(tmp_path, capsys):
    path = recorded(tmp_path / "r.jsonl", "nonstop", [42])
    expect = save(tmp_path, {"spec": "routing", "seeds": [42, 43, 45]}, name="e")
    _, said = run(capsys, "verify", path, "--expect", expect, "--html", tmp_path / "p.html")
    html = (tmp_path / "p.html").read_text("utf-8")
    banner = re.search("<header>.*</header>", html, re.DOTALL)[0]
    assert "Missing seeds: 43, 45" in banner
    for verdict in (banner, said.splitlines()[-1]):
        assert "1 of 3 expected seeds have a finished record" in verdict


def test_a_true_record_that_was_not_expected_wears_no_good_badge(tmp_path, capsys):
    wanted = {"spec": "routing", "config": {"deadline": 475}, "seeds": [1]}
    html = verify_page(tmp_path, capsys, sample(), "--expect", save(tmp_path, wanted, name="e"))
    assert "badge warn" not in html
    assert re.findall('class="badge (.*?)"', unpacked(html)["rejected-0"]) == ["bad"]


@pytest.mark.parametrize("kind", ["envs", "agents"])
def test_the_board_marks_a_flagged_row(kind):
    grades = a_class(kind)
    html = overview_page(grades, {result.submission: "a" for result in grades.results})
    rows = re.search("<table>.*?</table>", html, re.DOTALL)[0].split("<tr")
    assert ["first #1" in row for row in rows if "flagged" in row] == [True]


def test_a_false_result_opens_at_the_last_step(tmp_path, capsys):
    html = verify_page(tmp_path, capsys, changed(sample(), ("result", "return"), 5.0))
    assert [given["data-step"] for _, given in Page(html).tags if "data-open" in given] == ["2"]
    assert 'class="versus"' in html


def test_a_reason_that_is_no_pair_of_values_is_a_sentence(tmp_path, capsys):
    expect = save(
        tmp_path, {"spec": "routing", "config": {"deadline": 475}, "seeds": [1]}, name="e"
    )
    for one, options, sentence in [
        (sample(), ("--expect", expect), "seed 42 is not among the expected seeds"),
        (changed(sample(), ("steps", 0, "action"), 99), (), "an action is from 0 to 7, not 99"),
    ]:
        html = verify_page(tmp_path, capsys, one, *options)
        assert (sentence in html, 'class="versus"' in html) == (True, False)


@pytest.mark.parametrize("kind", ["envs", "agents"])
def test_a_student_sees_nothing_hidden_and_the_instructor_sees_all(kind, tmp_path):
    grades = a_class(kind)
    write_outputs(grades, ResultFolder(tmp_path))
    mine = (tmp_path / feedback_path(grades.results[0], ".html")).read_text("utf-8")
    for secret in ("concealed", "CONCEALED", "WITHHELD", "SEEDS-HASH", "Other Team", "<script"):
        assert secret not in mine
    assert "seed 7: it is late" in mine

    overview = Page((tmp_path / "index.html").read_text("utf-8"))
    assert "1 of 2 flight4d.mask.concealed" in overview.text
    assert (HOSTILE in overview.text, overview.count("script")) == (True, 0)
    links = [unquote(given["href"]) for tag, given in overview.tags if tag == "a"]
    assert len(set(links)) == 2
    assert all((tmp_path / link).is_file() for link in links)


@pytest.mark.slow
@pytest.mark.parametrize("workers", [[], ["-n", "2"]])
def test_under_pytest(workers, tmp_path):
    impl = ["--impl", f"{MISTAKEN}:Stingy", "--impl-spec", "routing", "--impl-html", "p.html"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "conformance",
        *impl,
        "--impl-level=documented",
        "--impl-topic=reward",
        *workers,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout
    assert "--script .flightspec/routing.reward" in (tmp_path / "p.html").read_text("utf-8")


@pytest.mark.slow
def test_a_page_of_64_worlds_holds_them_all_in_under_3_mb():
    html = compare_page(compare(spec="flight4d"))
    assert len(html.encode()) < 3_000_000
    assert len(unpacked(html)) == 64
