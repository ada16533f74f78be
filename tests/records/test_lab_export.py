import json

import pytest

from flightspec.conformance.envs.routing import lab_export
from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.plugins.choice import make_task
from flightspec.conformance.records import record_actions, verify
from flightspec.spec import InputError
from tests.records.helpers import changed, judge, lab_sample, sample


def test_the_labs_own_exports_verify_with_the_actions_that_were_played(shared):
    index = json.loads((shared / "routing/exports-index.json").read_text())
    index = [entry for entry in index if entry["file"].startswith("exports/")]
    assert verify(shared / "routing/exports").summary.verified == len(index) == 14
    for entry in index:
        [verdict] = verify(shared / "routing" / entry["file"]).verdicts
        assert verdict.earned == pytest.approx(entry["reward"], abs=1e-12)
        if entry["reason"] != "invalid_action":  # any empty slot gives the same export
            assert actions_of(verdict.record) == entry["actions"]


def test_the_labs_own_comparisons(shared, tmp_path):
    for entry in json.loads((shared / "routing/comparisons.json").read_text())[4:8]:
        config = dict(entry["config"])
        seed, config["max_attempts"] = config.pop("seed"), config.pop("maxAttempts")
        export = exported(config, seed, []) | {"comparison": entry["comparison"]}
        assert judge(tmp_path, export).status == "verified"


def exported(config, seed, actions):
    engine = ReferenceEngine(make_task("routing", config))
    true = record_actions("routing", config, seed, actions)
    return json.loads(next(lab_export.write(engine, [true])))


@pytest.mark.parametrize(
    ("config", "actions", "reason"),
    [
        ({}, [7], "invalid_action"),
        ({}, [1, 5], "invalid_action"),
        ({"buffer": 600}, [3], "no_candidates"),
        ({"buffer": 600}, [], "in_progress"),
        ({}, [0], "no_candidates"),
        ({}, [1], "in_progress"),
    ],
)
def test_steps_that_leave_no_leg_are_inferred(config, actions, reason, tmp_path):
    verdict = judge(tmp_path, exported(config, 42, actions) | {"comparison": None})
    assert (verdict.status, verdict.record["result"]["reason"]) == ("verified", reason)


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        (("episode", "config", "deadline"), 540, "episode.config.deadline"),
        (("episode", "legs", 1, "flight", "id"), "F9", "episode.legs[1].flight.id"),
        (("episode", "legs", 1, "flight", "arrive"), 460, "episode.legs[1].flight.arrive"),
        (("episode", "reason"), "no_candidates", "episode.reason"),
        (("comparison", "rows", 2, "onTime"), 64, "comparison.rows[2].onTime"),
        (("comparison", "count"), 0, "comparison.count"),
        (("comparison", "seedStart"), 42 + 2**31, "comparison.seedStart"),
        (("config", "seed"), 42 + 2**31, "config.seed"),
    ],
)
def test_a_forged_field_is_named(path, value, field, tmp_path):
    verdict = judge(tmp_path, changed(lab_sample(), path, value))
    assert (verdict.status, verdict.difference.field, verdict.earned) == ("rejected", field, 0)


@pytest.mark.parametrize(
    "edit", [lambda s: s[1:], lambda s: s[:1], lambda s: s * 2, lambda s: s[::-1]]
)
def test_dropped_added_and_reordered_legs(edit, tmp_path):
    export = lab_sample()
    export["episode"]["legs"] = edit(export["episode"]["legs"])
    assert judge(tmp_path, export).status == "rejected"


def test_comparison_rows_may_be_reordered_but_not_repeated(tmp_path):
    export = lab_sample()
    rows = export["comparison"]["rows"]
    rows.reverse()
    assert judge(tmp_path, export).status == "verified"
    rows[0] = rows[1]
    assert judge(tmp_path, export).status == "rejected"


def test_a_huge_comparison_is_not_played(tmp_path):
    verdict = judge(tmp_path, changed(lab_sample(), ("comparison", "count"), 10**9))
    assert verdict.status == "unreadable"
    assert "256" in verdict.message


def test_the_format_has_no_room_for_other_networks():
    engine = ReferenceEngine(make_task("routing", {"network": "crossroads"}))
    with pytest.raises(InputError, match="only the lab's"):
        next(lab_export.write(engine, [sample()]))
