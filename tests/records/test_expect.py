import json

import pytest

from flightspec.conformance.records import record, record_actions, verify
from flightspec.reference import routing
from flightspec.spec import InputError
from tests.records.helpers import VIA_DENVER, judge, lab_sample, sample, save

EXPECT = {"spec": "routing", "config": VIA_DENVER, "seeds": {"first": 42, "count": 4}}


def test_a_whole_set_passes(tmp_path):
    records = [lab_sample(), *(sample(seed=seed) for seed in (45, 44, 43))]
    save(tmp_path, *records)
    (tmp_path / "expect.json").write_text(json.dumps(EXPECT), encoding="utf-8-sig")
    summary = verify(tmp_path, expect=tmp_path / "expect.json").summary
    assert (summary.exit_code, summary.verified) == (0, 4)


def test_missing_unfinished_and_repeated_seeds(tmp_path):
    unfinished = record_actions("routing", VIA_DENVER, 43, [1])
    summary = verify(save(tmp_path, sample(), unfinished, sample()), expect=EXPECT).summary
    gaps = {"seeds": 4, "missing": [44, 45], "unfinished": [43], "repeated": [42]}
    assert (summary.coverage.to_json(), summary.exit_code) == (gaps, 1)
    assert summary.mean_earned == sample()["result"]["return"] / 4


def test_leaving_out_a_bad_world_fails_and_earns_no_mean(tmp_path):
    expect = {"spec": "flight4d", "config": {"max_steps": 6}, "seeds": [42, 43]}
    summary = verify(save(tmp_path, sample("flight4d")), expect=expect).summary
    assert (summary.verified, summary.exit_code, summary.mean_earned) == (1, 1, None)


@pytest.mark.parametrize(
    ("true", "field"),
    [
        (next(record("nonstop")), "config.deadline"),
        (next(record("nonstop", config=VIA_DENVER | {"rebook_delay": 5})), "config.rebook_delay"),
        (sample("flight4d"), "spec.name"),
        (sample(seed=46), "start.seed"),
        (sample(seed=42 + 2**31), "start.seed"),
        (sample() | {"start": {"scenario": {"world": 42}}}, "start"),
    ],
)
def test_a_true_record_of_another_task(true, field, tmp_path):
    assert judge(tmp_path, true).status == "verified"
    verdict = judge(tmp_path, true, expect=EXPECT)
    assert (verdict.status, verdict.difference.field) == ("rejected", field)
    assert not verdict.earned


def test_the_network_may_be_a_file_a_digest_or_left_to_the_option(tmp_path):
    network = routing.load_network(routing.load_network("crossroads").data() | {"name": "mine"})
    routing.save_network(network, tmp_path / "net.json")
    true = next(record("nonstop", config={"network": network}))
    for config, networks in [
        ({"network": "net.json"}, []),
        ({"network": network.digest}, [network]),
        ({}, [network]),
    ]:
        expect = save(tmp_path, {"spec": "routing", "config": config, "seeds": [42]}, name="e.json")
        assert judge(tmp_path, true, expect=expect, networks=networks).status == "verified"
        assert judge(tmp_path, sample(), expect=expect, networks=networks).status == "rejected"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seeds": []}, "seeds"),
        ({"seeds": {"first": 0, "count": 10**12}}, "number of worlds"),
        ({"config": {"dedline": 5}}, "Did you mean 'deadline'"),
        ({"sedes": 1}, "sedes"),
        ({"config": {"deadline": None}}, "config.deadline is null.*expect 540"),
        ({"config": {"ready": None}}, "config.ready is null"),
    ],
)
def test_a_bad_expectation_is_a_wrong_call(change, cause, tmp_path):
    with pytest.raises(InputError, match=f"e.json.*{cause}"):
        verify(tmp_path, expect=save(tmp_path, EXPECT | change, name="e.json"))


def test_null_may_switch_an_option_off(tmp_path):
    expect = EXPECT | {"config": VIA_DENVER | {"rebook_delay": None}}
    assert judge(tmp_path, sample(), expect=expect).status == "verified"


@pytest.mark.parametrize(
    ("held", "cause"),
    [(b"", "it is empty"), (b" \r\n", "it is empty"), (b"PK\x03\x04\x14\0", "workbook")],
)
def test_a_file_that_holds_no_expectation_says_what_it_holds(held, cause, tmp_path):
    (tmp_path / "e.csv").write_bytes(held)
    with pytest.raises(InputError, match=cause):
        verify(tmp_path, expect=tmp_path / "e.csv")
