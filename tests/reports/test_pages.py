import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

from flightspec.conformance.checks.page import check_page
from flightspec.conformance.checks.run import check
from flightspec.conformance.comparison import compare
from flightspec.conformance.comparison.page import REFERENCE_DIFFERS, compare_page
from flightspec.conformance.core.script import Make, Reset, Step
from flightspec.conformance.grading.outputs import feedback_path, write_outputs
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
        "proves no level",
        *sector_report.spec.rules,
    ):
        assert words in page.text


def test_a_routing_failure_draws_the_trip_under_its_own_settings(trip_report):
    text = Page(check_page(trip_report, {})).text
    assert "deadline 08:20" in text
    assert trip_report.failures[0].evidence.infos[-1]["outcome"]["id"] in text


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


def test_replays_that_do_not_fit_are_left_out_and_the_page_says_so(monkeypatch):
    monkeypatch.setattr("flightspec.conformance.player.html.PACKED_BYTES", 12_000)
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


@pytest.mark.parametrize("kind", ["envs", "agents"])
def test_a_student_sees_nothing_hidden_and_the_instructor_sees_all(kind, tmp_path):
    grades = a_class(kind)
    write_outputs(grades, tmp_path)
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
