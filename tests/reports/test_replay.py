import json
import re

import pytest

from flightspec.conformance.envs.routing.drawing import Departure
from flightspec.conformance.envs.routing.trip_map import TripMap
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.records import record_actions, write_records
from flightspec.conformance.replay.episode import find_record, replay_of, rewind
from flightspec.reference import routing
from tests.reports.helpers import HOSTILE, Page, hub, recorded, run


@pytest.fixture(scope="module")
def sector(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("records") / "sector.jsonl", "controller", [42, 43])


@pytest.fixture
def trip(tmp_path):
    """The nonstop is cancelled in this world, and the way through Denver is on time."""
    return recorded(tmp_path / "trip.jsonl", "nonstop", [99])


def test_a_sector_in_a_controllers_words(tmp_path, capsys):
    write_records([record_actions("flight4d", {}, 43, [4, 4] + [0] * 48)], tmp_path / "r.jsonl")
    code, said = run(capsys, "replay", tmp_path / "r.jsonl")
    assert code == 0
    for words in (
        "conflict predicted: 0 and 1",
        "FL_INC2_T(0): aircraft 0, climb 2 levels and hold",
        "aircraft 0 climbs to level 398",
        "masked, so nothing happens",
        "aircraft 0 descends to level 374, back on plan",
        "1 and 2 lose separation",
        "mid-air between 1 and 2",
        "Outcome: mid-air.",
    ):
        assert words in said


def test_a_rewind_shows_both_branches(trip, capsys):
    code, said = run(capsys, "replay", trip, "--rewind", 0, "--action", "f2")
    before, after = said.split("Back to step 0: F2, then optimal")
    assert code == 0
    assert "F3 to JFK, 02:30 to 08:00, chance 80%" in before
    assert "Outcome: cancelled." in before
    assert "take F5, DEN 04:20 to JFK 07:50" in after
    assert "Outcome: on time." in after


@pytest.mark.parametrize("spelling", ["11", "FL_INC2_T(1)", "fl_inc2_t:1", "FL_INC2_T 1"])
def test_a_sectors_branch_changes_one_action(sector, spelling):
    verdict, _ = find_record(sector, seed=43)
    actions = actions_of(verdict.record)
    actions[2] = 11
    branch = rewind(replay_of(verdict), 2, spelling)
    assert branch.result == record_actions("flight4d", {}, 43, actions)["result"]


def test_a_policy_may_finish_the_branch(sector):
    branch = rewind(replay_of(find_record(sector, 2)[0]), 1, "idle", then="idle")
    assert set(branch.actions[1:]) == {0}
    assert branch.result["finished"]


@pytest.mark.parametrize("config", [{}, {"network": "crossroads", "rebook_delay": 30}])
def test_every_offered_branch_is_what_optimal_would_fly(config, tmp_path):
    for seed in range(4):
        path = recorded(tmp_path / f"{seed}.jsonl", "greedy", [seed], config=config)
        world = replay_of(find_record(path)[0])
        world.offer_choices()
        taken = world.branches[0]
        states = routing.replay(routing.start(world.task.request, seed), taken.actions)
        for node, state in zip(taken.nodes, states, strict=True):
            assert sorted(node.offers) == list(range(len(routing.bookable(state))))
            for slot, index in node.offers.items():
                end = routing.play(routing.step(state, slot), routing.Optimal().choose)[0][-1]
                result = world.branches[index].result
                assert (result["reason"], result["clock"]) == (end.reason, end.clock)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--rewind", 0], "needs both --rewind K and --action A"),
        (["--rewind", 1, "--action", 0], "from 0 to 0, not 1"),
        (["--rewind", -1, "--action", 0], "from 0 to 0, not -1"),
        (["--rewind", 0, "--action", "F5"], "or a name: F1, F2, F3, F4"),
        (["--rewind", 0, "--action", 8], "a number from 0 to 7"),
        (["--rewind", 0, "--action", 0, "--then", "gredy"], "Did you mean 'greedy'"),
        (["--episode", 2], "has 1 record, so no episode 2"),
        (["--episode", 0], "count from 1"),
        (["--seed", 5], "no records of seed 5"),
    ],
)
def test_wrong_calls(trip, capsys, words, message):
    code, said = run(capsys, "replay", trip, *words)
    assert (code, message in said) == (2, True), said


def test_files_that_cannot_be_replayed_or_written(trip, tmp_path, capsys):
    (tmp_path / "empty.json").write_text("")
    assert run(capsys, "replay", tmp_path / "empty.json")[0] == 2
    assert run(capsys, "replay", tmp_path / "absent.json")[0] == 2
    assert run(capsys, "replay", trip, "--html", trip)[0] == 2
    assert run(capsys, "replay", trip)[0] == 0


def test_a_forged_record_shows_the_truth_and_fails(trip, tmp_path, capsys):
    forged = json.loads(trip.read_text())
    forged["steps"][0]["reward"] = 0.95
    trip.write_text(json.dumps(forged))
    code, said = run(capsys, "replay", trip, "--html", tmp_path / "p.html")
    assert code == 1
    for text in (said, Page((tmp_path / "p.html").read_text("utf-8")).text):
        assert "This record is rejected" in text
        assert "Return 0.0000" in text


def test_a_users_network_with_hostile_names_and_no_map(tmp_path, capsys):
    data = routing.load_network("crossroads").data()
    data |= {"name": "<i>net", "epoch": "2019-01-15T00:00:00Z"}
    data["airports"] = {code: {"zone": "America/Denver"} for code in data["airports"]}
    for flight in data["flights"]:
        flight["id"] = f"<i>{flight['id']}"
    network, page = tmp_path / "network.json", tmp_path / "p.html"
    network.write_text(json.dumps(data))
    path = recorded(tmp_path / "r.jsonl", "lookahead", [1], config={"network": str(network)})
    path.write_text(json.dumps(json.loads(path.read_text()) | {"policy": HOSTILE}))

    assert "give that file with --network" in run(capsys, "replay", path)[1]
    code, said = run(capsys, "replay", path, "--network", network, "--html", page)
    read = Page(page.read_text("utf-8"))
    assert (code, "MST" in said) == (0, True)
    assert (read.count("i"), read.count("img"), read.count("script")) == (0, 0, 1)
    assert HOSTILE in read.text


def test_the_labs_own_exports(shared, tmp_path, capsys):
    exports = sorted((shared / "routing" / "exports").glob("*.json"))
    assert exports
    for export in exports:
        code, said = run(capsys, "replay", export, "--html", tmp_path / "p.html")
        assert (code, "Outcome: " in said) == (0, True), said


def test_a_crowded_sector_names_only_some_pairs(tmp_path, capsys):
    crowd = {"n_flights": 20, "n_range": (20, 20)}
    path = recorded(tmp_path / "r.jsonl", "idle", [43], config=crowd)
    code, said = run(capsys, "replay", path, "--html", tmp_path / "p.html")
    assert (code, "and 145 more pairs" in said) == (0, True)
    assert "and 145 more conflicts" in (tmp_path / "p.html").read_text("utf-8")


def test_too_large_a_page_is_refused(sector, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("flightspec.conformance.timelines.player.MOST_ACTIONS_DRAWN", 100)
    code, said = run(capsys, "replay", sector, "--html", tmp_path / "p.html")
    assert (code, "too large for a page" in said) == (2, True)


def frames(html):
    return re.findall("<template data-frame>(.*?)</template>", html, re.DOTALL)


def ports(frame):
    return {c: at for at, c in re.findall(r'port \w*" transform="(.*?)".*?(\w+)</text>', frame)}


def passenger(frame):
    return re.search('"passenger" r="8" transform="(.*?)"', frame)[1]


def test_a_mid_air_is_marked_and_the_page_opens_there(tmp_path, capsys):
    path = recorded(tmp_path / "r.jsonl", "idle", [42])
    pair = re.search(
        "mid-air (between . and .)", run(capsys, "replay", path, "--html", tmp_path / "p")[1]
    )
    html = (tmp_path / "p").read_text("utf-8")
    *earlier, last = frames(html)
    assert f'data-opens="{len(earlier)}"' in html
    assert (f"Mid-air {pair[1]}" in last, last.count('<tr class="focus"')) == (True, 2)
    assert "close-up" in last


def test_a_second_choice_is_named_after_the_first(trip):
    world = replay_of(find_record(trip)[0])
    world.offer_choices(64)
    assert "Back to step 0: F2, then at step 1: F6, then optimal" in [
        b.name for b in world.branches
    ]


def test_a_hubs_airports_never_move(tmp_path, capsys):
    network = hub(tmp_path / "hub.json", 12)
    path = recorded(tmp_path / "r.jsonl", "nonstop", [1], config={"network": str(network)})
    run(capsys, "replay", path, "--network", network, "--html", tmp_path / "p")
    drawn = {
        port
        for frame in frames((tmp_path / "p").read_text("utf-8"))
        for port in ports(frame).items()
    }
    assert len(drawn) == len({code for code, _ in drawn}) == len({at for _, at in drawn}) == 13


def test_past_the_branch_limit_the_page_says_why_flights_are_not_buttons(trip, capsys, monkeypatch):
    page = trip.with_name("p.html")
    for limit, explained in ((64, False), (0, True)):
        monkeypatch.setattr("flightspec.conformance.replay.episode.BRANCHES", limit)
        run(capsys, "replay", trip, "--html", page)
        assert ("no room for more branches" in page.read_text("utf-8")) == explained
        assert "--rewind" not in page.read_text("utf-8")  # it cannot reach into a new branch


def test_the_way_back_does_not_hide_the_way_out():
    drawn = TripMap(routing.FlightRoutingEnv().request.network, [["SFO", "DEN", "JFK"]])
    assert abs(drawn.halfway("SFO", "JFK") - drawn.halfway("JFK", "SFO")) > 10


def test_a_passenger_in_the_air_hides_no_name_on_a_hubs_map(tmp_path):
    network = routing.load_network(hub(tmp_path / "hub.json", 20))
    codes = list(network.airports)
    drawn = TripMap(network, [codes])
    for flight in network.flights.values():
        dot = drawn.halfway(flight.origin, flight.dest, codes)
        offsets = [dot - (place + 22j) for place in drawn.at.values()]
        # A name is about 32 wide and 10 high, and the dot's radius is 8.
        assert not any(abs(to.real) < 24 and abs(to.imag) < 13 for to in offsets), flight.id


@pytest.mark.parametrize(
    ("row", "told", "caption", "arcs", "place"),
    [
        ({}, "diverted to WAB (row", "WAB", "diverted broken", "WAB"),
        ({"div_airport": "HUB"}, "diverted to HUB (row", "HUB", "broken", "HUB"),
        ({"div_airport": "MKE"}, "diverted to MKE (row", "MKE, off this map", "broken", None),
        ({"div_airport": None}, "to an unknown airport", "an unknown airport", "broken", None),
        ({"reached": True}, "diverted to WAB, then reached WAA", "WAB", "diverted diverted", "WAA"),
        (
            {"reached": True, "div_airport": "MKE"},
            "MKE, then",
            "MKE, off this map",
            "diverted",
            "WAA",
        ),
        ({"reached": True, "div_delay": 2000}, "WAB, and was still", "WAB", "diverted aloft", None),
    ],
)
def test_a_diversion_is_told_and_drawn(row, told, caption, arcs, place, tmp_path, capsys):
    network, page = hub(tmp_path / "hub.json", 3), tmp_path / "p.html"
    usual = {"id": "d", "diverted": True, "reached": False, "div_delay": 90, "div_airport": "WAB"}
    pools = {"all": {"rows": [usual | row]}}
    network.write_text(json.dumps(json.loads(network.read_text()) | {"pools": pools}))
    path = tmp_path / "r.jsonl"
    write_records([record_actions("routing", {"network": str(network)}, 1, [0])], path)
    assert told in run(capsys, "replay", path, "--network", network, "--html", page)[1]
    frame = frames(page.read_text("utf-8"))[1]
    assert f">Diverted to {caption}<" in frame
    assert re.findall('class="arc (.*?)"', frame) == arcs.split()
    assert ('"passenger"' in frame) == (place is not None or "aloft" in arcs)
    assert place is None or passenger(frame) == ports(frame)[place]


@pytest.mark.parametrize(
    ("chance", "text"),
    [(0, "0%"), (0.004, "<1%"), (0.64, "64%"), (0.996, ">99%"), (1 - 1e-16, "100%")],
)
def test_rounding_makes_no_flight_certain_or_hopeless(chance, text):
    assert Departure(0, "F1", "F1", "", "JFK", "", "", chance, False).chance_text == text


def test_a_frame_gives_reward_terms_as_the_terminal_does(tmp_path, capsys):
    path = recorded(tmp_path / "r.jsonl", "nonstop", [43])
    assert "earliness 0.0312" in run(capsys, "replay", path, "--html", tmp_path / "p")[1]
    assert "earliness0.03120.0312" in Page((tmp_path / "p").read_text("utf-8")).text


def test_a_flight_number_on_two_days_is_offered_by_day(tmp_path, capsys):
    network = hub(tmp_path / "hub.json", 3)
    path = recorded(tmp_path / "r.jsonl", "nonstop", [1], config={"network": str(network)})
    words = ("replay", path, "--network", network, "--rewind", 0, "--action")
    assert 'Give "ZZ1 Jan 03" or "ZZ1 Jan 04"' in run(capsys, *words, "zz1")[1]
    assert "take ZZ1 Jan 04, HUB Jan 04 06:40 EST" in run(capsys, *words, "ZZ1:jan04")[1]
    assert "Did you mean" not in run(capsys, *words, "ZZ411")[1]


def test_endings_agree_with_themselves(shared, tmp_path, capsys):
    def last_frame(name):
        [export] = (shared / "routing" / "exports").glob(f"{name}*")
        said = run(capsys, "replay", export, "--html", tmp_path / "p")[1]
        html = (tmp_path / "p").read_text("utf-8")
        return said, frames(html)[int(re.search(r'data-frames="[\d ]*?(\d+)"', html)[1])]

    said, frame = last_frame("horizon_passed_in_flight")
    assert "still in the air when the day ended" in said
    assert passenger(frame) not in ports(frame).values()
    said, frame = last_frame("unresolved_diversion_east_west")
    assert ("diverted to DEN" in said, passenger(frame)) == (True, ports(frame)["DEN"])
    assert "Nothing is bookable" not in last_frame("arrived_on_time")[1]
