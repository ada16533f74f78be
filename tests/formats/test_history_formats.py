"""Files written by earlier releases must still open."""

from datetime import UTC, datetime
from pathlib import Path

from flightspec.reference.routing import bookable, make_request, start
from flightspec.reference.routing.history.store import open_store
from flightspec.reference.routing.learner import load_policy

HERE = Path(__file__).parent


def test_history_v1_opens():
    store = open_store(HERE / "history-v1")
    flights = store.flights().collect()
    assert store.manifest["sources"][0]["dropped"] == {"repeat": 1}
    assert flights["departure"][0] == datetime(2019, 1, 15, 13, 30, tzinfo=UTC)
    assert flights.select("cancelled", "diverted", "arrival_delay", "diversion_airport").rows() == [
        (False, False, 5, None),
        (True, False, None, None),
        (False, True, None, "DEN"),
    ]


def test_weights_v1_open():
    trip = start(make_request(deadline=475), 0)
    assert bookable(trip)[load_policy(HERE / "weights-v1.json").choose(trip)].dest == "DEN"
