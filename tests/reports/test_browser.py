"""The pages in headless Chromium, from local files."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flightspec.conformance.core.script import SAMPLED, Make, Reset, Step, script_text
from flightspec.conformance.grading.outputs import write_outputs
from flightspec.conformance.grading.saved import ResultFolder
from flightspec.conformance.records import record_actions, write_records
from tests.reports.helpers import HOSTILE, LAYOUT_FAULTS, a_class, hub, recorded, run

pytestmark = pytest.mark.slow
playwright = pytest.importorskip("playwright.sync_api", reason="needs the dev-slow extra")
expect = playwright.expect
PHONE = {"width": 320, "height": 740}


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A phone's. The test fails on any message, error, alert or request beyond local files."""
    page, trouble = browser.new_page(viewport=PHONE), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    yield page
    trouble += page.evaluate(f"() => {{ {LAYOUT_FAULTS} }}")
    page.close()
    assert trouble == []


@pytest.fixture
def show(page, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def show(*words):
        _, said = run(capsys, *words, "--html", "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        return said

    return show


def test_the_slider_moves_the_aircraft(page, show, tmp_path):
    show("replay", recorded(tmp_path / "r.jsonl", "controller", [43]))
    blip, slider = page.locator(".blip").first, page.get_by_role("slider")
    start = blip.get_attribute("transform")
    expect(page.locator(".predicted")).to_have_count(3)
    page.keyboard.press("ArrowRight")  # with nothing focused
    expect(page.locator(".now")).to_contain_text("Step 1, 2 s")
    expect(blip).not_to_have_attribute("transform", start)
    slider.press("End")
    expect(page.locator("[aria-current=step]")).to_contain_text("the horizon is reached")
    expect(page.locator(".predicted")).to_have_count(0)
    page.get_by_role("button", name="Play").click()
    expect(page.locator("output")).not_to_have_text("50 of 50")
    slider.fill("20")
    expect(page.get_by_role("button", name="Play")).to_be_visible()
    page.locator("[data-step='3']").click()
    expect(slider).to_have_value("3")


def test_a_rewind_opens_on_both_branches(page, show, tmp_path):
    path = recorded(tmp_path / "r.jsonl", "controller", [43])
    said = show("replay", path, "--rewind", 1, "--action", "idle", "--then", "idle")
    expect(page.get_by_role("slider")).to_have_value("1")
    expect(page.locator(".pane h3 .badge")).to_contain_text(["kept apart", "mid-air"])
    expect(page.locator(".fork")).to_be_visible()
    expect(page.locator(".timeline [data-fork]")).to_have_count(2)
    expect(page.locator(".gap")).to_contain_text("part after step 1")
    expect(page.locator(".gap")).to_contain_text(said.split()[-1])
    expect(page.locator(".pane:visible .badge")).to_contain_text("mid-air")
    page.locator(".switch button").first.click()
    expect(page.locator(".pane:visible .badge")).to_contain_text("kept apart")


def test_a_reader_rewinds_and_takes_another_flight(page, show, tmp_path):
    show("replay", recorded(tmp_path / "r.jsonl", "nonstop", [99]))
    outcomes = page.locator(".pane h3 .badge")
    page.get_by_role("button", name="Take F3").click()
    expect(outcomes).to_have_count(1)
    expect(page.locator(".row")).to_contain_text("F3-donor-0")
    page.get_by_role("slider").press("Home")
    page.get_by_role("button", name="Take F2").press("Enter")
    expect(outcomes).to_contain_text(["cancelled", "on time"])
    expect(page.get_by_role("slider")).to_be_focused()
    page.get_by_role("button", name="Take F6").click()
    expect(page.locator(".pane h3").last).to_contain_text("step 0: F2, then at step 1: F6")
    gap, controls = (page.locator(name).bounding_box() for name in (".gap", ".controls"))
    assert gap["y"] >= controls["y"] + controls["height"]
    page.get_by_role("button", name="Close this branch").click()
    expect(outcomes).to_have_count(1)


def test_the_grid_opens_a_world_by_keyboard(page, show):
    show("compare", "nonstop", "lookahead", "--seed", 90, "--worlds", 16)
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog", name="Seed 99")
    expect(dialog.locator(".pane h3")).to_contain_text("nonstop C cancelled")
    dialog.get_by_role("button", name="lookahead").click()
    expect(dialog.locator(".pane")).to_have_count(2)
    page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    expect(page.locator(":focus")).to_have_attribute("data-open", "99")
    expect(page.locator(":focus")).to_contain_text("99")
    page.wait_for_function("() => !history.state")
    page.keyboard.press("Enter")
    expect(dialog).to_be_visible()
    page.go_back()
    expect(dialog).to_be_hidden()
    expect(page.locator("h1")).to_contain_text("nonstop, lookahead")


def test_a_verified_record_opens_its_replay(page, show, tmp_path):
    show("verify", recorded(tmp_path / "r.jsonl", "idle", [42]))
    page.get_by_role("button", name="Replay").click()
    expect(page.locator("dialog .pane h3")).to_contain_text("mid-air")
    expect(page.locator("dialog .panel")).to_contain_text("Mid-air between")


def test_the_arrow_keys_keep_the_focus_in_the_player(page, show, tmp_path):
    show("replay", recorded(tmp_path / "r.jsonl", "nonstop", [99]))
    page.get_by_role("button", name="Take F2").press("ArrowRight")
    expect(page.locator("output")).to_have_text("1 of 1")
    expect(page.get_by_role("slider")).to_be_focused()


def test_a_rewritten_page_does_not_reopen_the_old_replay(page, show, capsys):
    show("compare", "nonstop", "--worlds", 1)
    page.locator("[data-open]").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    run(capsys, "compare", "greedy", "--worlds", 1, "--html", "page.html")
    page.reload()
    page.wait_for_timeout(300)  # a replay opens only once it is unpacked
    expect(page.get_by_role("dialog")).to_be_hidden()
    page.locator("[data-open]").click()
    expect(page.get_by_role("dialog")).to_contain_text("greedy")
    page.keyboard.press("Escape")
    expect(page.locator("h1")).to_contain_text("greedy")


def test_a_clicked_branch_is_not_named_after_another_policy(page, show):
    show("compare", "lookahead", "optimal", "--set", "deadline=475", "--worlds", 1)
    page.locator("[data-open][data-branch='1']").first.click()
    page.get_by_role("slider").press("ArrowRight")
    page.get_by_role("button", name="Take F6").click()
    name = "Back to step 0: F2, then at step 1: F6, then optimal"
    expect(page.locator(".switch button")).to_have_text(["optimal", name])


def test_long_verdicts_fit_a_phone(page, show, tmp_path):
    played = [record_actions("flight4d", {"w_safe": w}, 1234567890, [0] * 50) for w in (3, 3, 30)]
    write_records(played, tmp_path / "r.jsonl")
    show("verify", "r.jsonl")
    expect(page.locator("table")).to_contain_text("seed 1234567890, task 2")


def test_a_check(page, show):
    impl = f"{Path(__file__).with_name('mistaken.py')}:Stingy"
    show("check", impl, "--spec", "routing", "--level", "documented")
    expect(page.locator(".verdict")).to_contain_text("reaches only level interface")
    expect(page.locator(".finding").first).to_be_in_viewport()
    expect(page.locator(".failure .route").first).to_be_visible()
    page.locator(".topic summary", has_text="failed").first.press("Enter")
    expect(page.locator(".topic a").first).to_be_visible()


def test_the_pasted_calls_of_any_environment_show_its_failure(page, show, tmp_path):
    script = [Make("env"), Reset("env", 1), *[Step("env", 1, SAMPLED)] * 9]
    (tmp_path / "s.json").write_text(script_text(script, "gymnasium"))
    show("check", f"{Path(__file__).with_name('mistaken.py')}:WearsOut", "--script", "s.json")
    calls = page.locator(".failure details", has_text="env.step(").first
    calls.locator("summary").click()
    pasted = calls.locator("pre").inner_text()
    assert SAMPLED not in pasted
    (tmp_path / "pasted.py").write_text(pasted)
    done = subprocess.run([sys.executable, "pasted.py"], capture_output=True, text=True)
    assert "RuntimeError: worn out by int64" in done.stderr


def test_a_hubs_map(page, show, tmp_path):
    network = hub(tmp_path / "hub.json")
    path = recorded(tmp_path / "r.jsonl", "nonstop", [1], config={"network": str(network)})
    show("replay", path, "--network", network)
    expect(page.locator(".port")).to_have_count(41)


@pytest.mark.parametrize("deadline", [1690, 2000])
def test_a_long_board_shows_the_flight_taken_under_a_steady_map(page, show, tmp_path, deadline):
    network = hub(tmp_path / "hub.json", 20, carrier="ZZZ")
    config = {"network": str(network), "deadline": deadline}
    write_records([record_actions("routing", config, 1, [19])], tmp_path / "r.jsonl")
    show("replay", "r.jsonl", "--network", network)
    taken, board = page.locator(".board [aria-current]"), page.locator(".frame .scroll")
    assert page.evaluate(f"() => {{ {LAYOUT_FAULTS} }}") == []
    row, box = taken.bounding_box(), board.bounding_box()
    assert box["y"] < row["y"] < box["y"] + box["height"] < box["y"] + PHONE["height"]
    before = page.locator(".route").bounding_box()
    page.keyboard.press("ArrowRight")
    assert page.locator(".route").bounding_box() == before


def test_a_hubs_board_fits_a_comparisons_dialog(page, show, tmp_path):
    network = hub(tmp_path / "hub.json", 3, carrier="ZZZ")
    show("compare", "nonstop", "greedy", "--network", network, "--worlds", 1)
    page.locator("[data-open]").first.click()
    expect(page.locator("dialog .board")).to_be_visible()


def test_a_comparison_with_exact_figures(page, show):
    show("compare", "nonstop", "lookahead", "--worlds", 2)
    expect(page.locator("table")).to_contain_text("exact 0.7731")


def test_a_comparison_of_five_measures(page, show):
    show("compare", "idle", "random", "--worlds", 2, "--seed", 1234567)
    expect(page.locator(".worlds button").first).to_contain_text("1234567")


def test_a_team_named_script_stays_text(page, tmp_path):
    write_outputs(a_class("agents"), ResultFolder(tmp_path))
    page.goto((tmp_path / "index.html").as_uri())
    expect(page.locator("table")).to_contain_text(HOSTILE)
    page.get_by_role("link", name="first #1").first.click()
    expect(page.locator("header")).to_contain_text(f"Team: {HOSTILE}")
