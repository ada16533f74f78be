"""The test vectors are well formed and current, and agree with the originals' recordings."""

import gzip
import json

import jsonschema
import pytest

from flightspec.reference import Flight4DEnv
from flightspec.spec import NAMES, load, schema
from tests.faults.flight4d.engine import Flight4D
from tests.faults.routing.engine import Routing
from tools.vectors.detection import measure
from tools.vectors.files import folder_of, generate, read
from tools.vectors.replay import differences, frame_differences, replay, reset_frame

VECTORS = {name: read(name) for name in NAMES}


def episodes_of(name):
    return [episode for vectors in VECTORS[name].values() for episode in vectors["episodes"]]


def frames_of(episode):
    return [episode["start"], *episode["steps"]]


def test_they_are_under_two_megabytes():
    assert sum(path.stat().st_size for name in NAMES for path in folder_of(name).iterdir()) < 2e6


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_they_keep_their_schemas(name):
    infos = jsonschema.Draft202012Validator(load(name).file("info.schema.json"))
    for vectors in VECTORS[name].values():
        jsonschema.validate(vectors, schema("vectors"))
    for episode in episodes_of(name):
        for frame in frames_of(episode):
            infos.validate(frame["info"])


@pytest.mark.parametrize("name", NAMES)
def test_they_are_current(name):
    """If not, run `python -m tools.vectors`."""
    fresh = generate(name)
    assert fresh.keys() == VECTORS[name].keys()
    for stem, stored in VECTORS[name].items():
        tolerances = stored["tolerances"]
        assert fresh[stem] | {"episodes": None} == stored | {"episodes": None}
        for new, old in zip(fresh[stem]["episodes"], stored["episodes"], strict=True):
            head = {key: new[key] for key in new.keys() - {"start", "steps"}}
            assert list(differences(old, head, tolerances["info"], old["name"])) == []
            for actual, expected in zip(frames_of(old), frames_of(new), strict=True):
                assert list(frame_differences(actual, expected, tolerances, old["name"])) == []


@pytest.mark.parametrize("name", NAMES)
def test_each_is_a_whole_episode_with_a_name_of_its_own(name):
    for vectors in VECTORS[name].values():
        assert len({episode["name"] for episode in vectors["episodes"]}) == len(vectors["episodes"])
    for episode in episodes_of(name):
        *earlier, last = (step["terminated"] or step["truncated"] for step in episode["steps"])
        assert (any(earlier), last) == (False, True)


def test_routings_show_every_ending():
    endings = {episode["steps"][-1]["info"]["reason"] for episode in episodes_of("routing")}
    assert endings == load("routing").file("reasons.toml").keys()


@pytest.mark.parametrize(("name", "engine"), [("flight4d", Flight4D), ("routing", Routing)])
def test_the_fault_banks_correct_engine_agrees(name, engine):
    assert [line for vectors in VECTORS[name].values() for line in replay(engine, vectors)] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_they_catch_the_banks_behaviour_faults(name):
    caught = measure(name)
    missed = [fault for fault in caught if not caught[fault]]
    assert len(missed) < 0.05 * len(caught), missed


def test_a_seed_gives_its_episodes_start():
    seeds = VECTORS["flight4d"]["seeds"]
    for episode in seeds["episodes"]:
        start = reset_frame(Flight4DEnv(**episode["config"]), seed=episode["seed"])
        assert list(frame_differences(start, episode["start"], seeds["tolerances"], "")) == []


@pytest.mark.parametrize(
    ("actual", "expected"),
    [(1.002, 1), (float("nan"), 1), (True, 1), (0, False), ([1], [1, 1]), ({}, {"a": None})],
)
def test_the_comparison_sees_a_difference(actual, expected):
    assert list(differences(actual, expected, {"absolute": 1e-3, "relative": 0}, "value"))


def test_flight4ds_match_the_originals_recordings(shared):
    def key(config, episode):
        whole = load("flight4d").configure(config)
        return str(whole), episode.get("seed"), *(step["action"] for step in episode["steps"])

    seeds = VECTORS["flight4d"]["seeds"]
    tolerances, ours = seeds["tolerances"], {key(e["config"], e): e for e in seeds["episodes"]}
    with gzip.open(shared / "flight4d" / "episodes.jsonl.gz") as lines:
        recordings = {key(r["kwargs"], r): r for r in map(json.loads, lines) if not r["resets"]}
    both = ours.keys() & recordings.keys()
    assert len(both) >= 6
    for episode, recording in ((ours[k], recordings[k]) for k in both):
        flights = episode["scenario"]["flights"]
        assert (
            list(differences(recording["start"]["flights"], flights, tolerances["info"], "")) == []
        )
        for frame, expected in zip(frames_of(recording), frames_of(episode), strict=True):
            actual = frame | {
                "observation": frame["obs"],
                "mask": frame["obs"][-len(expected["mask"]) :],
            }
            assert list(frame_differences(actual, expected, tolerances, episode["name"])) == []


def test_routings_match_the_labs_recordings(shared):
    ours = [(e["config"] | {"seed": e["seed"]}, e) for e in VECTORS["routing"]["lab"]["episodes"]]
    matched = 0
    for recorded in map(json.loads, (shared / "routing/trips.jsonl").read_text().splitlines()):
        recorded["config"]["max_attempts"] = recorded["config"].pop("maxAttempts")
        for steps in (episode["steps"] for config, episode in ours if config == recorded["config"]):
            matched += 1
            assert [step["action"] for step in steps] == recorded["actions"]
            assert [step["info"]["outcome"]["id"] for step in steps] == recorded["outcome_ids"]
            assert steps[-1]["reward"] == pytest.approx(recorded["reward"], abs=1e-12)
            for name in ("reason", "airport", "clock"):
                assert steps[-1]["info"][name] == recorded[name]
    assert matched >= 7
