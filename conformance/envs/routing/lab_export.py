"""The lab page's own export, which lists legs and not actions."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

from flightspec.conformance.core.differences import Difference
from flightspec.conformance.envs.routing.recording import RoutingTask
from flightspec.conformance.episodes.claim import (
    Claim,
    ReplayMismatch,
    SchemaError,
    check_length,
    require_same,
)
from flightspec.conformance.episodes.engines import Engine
from flightspec.conformance.episodes.loop import SEEDS, play_worlds
from flightspec.conformance.episodes.recorder import Recorder
from flightspec.conformance.episodes.task import Json, NotARecord, Record
from flightspec.reference import routing
from flightspec.reference.routing.state import WORLDS
from flightspec.spec import InputError, schema

_SCHEMA = schema("lab-export")
_VERSIONS = {key: part["const"] for key, part in _SCHEMA["properties"].items() if "const" in part}
_MOST_WORLDS = _SCHEMA["properties"]["comparison"]["properties"]["count"]["maximum"]
_SCOPE = "An invented network, replayed by flightspec. It predicts nothing about real flights."
# The lab's names, and ours.
_SETTINGS = {name: name for name in ("scenario", "profile", "horizon", "deadline", "buffer")}
_SETTINGS["maxAttempts"] = "max_attempts"
_OUTCOME = {name: name for name in ("id", "cancelled", "diverted", "reached")} | {
    "depDelay": "dep_delay",
    "arrDelay": "arr_delay",
    "divDelay": "div_delay",
    "divAirport": "div_airport",
}
_LEG = {"departure": "departure", "arrival": "arrival", "resolvedAirport": "resolved_airport"}
POLICY_NAMES = {"lookahead": "deadline"}
"""The lab's name for each of our policies that it calls otherwise."""
_LAST_COMPARISON: WeakKeyDictionary[Engine, Json] = WeakKeyDictionary()


def write(engine: Engine, records: Iterable[Record]) -> Iterator[str]:
    """One export as the page saves it, or several as JSON lines."""
    if engine.task.config.keys() != set(_SETTINGS.values()):
        raise InputError("The lab's format holds only the lab's own networks and six settings.")
    records, first = iter(records), list[Record]()
    try:
        first.extend(islice(records, 2))
    except BaseException:
        yield from write(engine, first)  # so that what was played is kept
        raise
    for record in chain(first, records):
        if record["start"]["seed"] >= WORLDS:
            raise InputError(f"The lab's seeds end at {WORLDS - 1}.")
        seed_start = min(first[0]["start"]["seed"], WORLDS - len(SEEDS))
        episode = _episode(record)
        export = {**_VERSIONS, "scope": _SCOPE, "config": episode["config"], "episode": episode}
        export["comparison"] = _comparison(engine, seed_start, len(SEEDS))
        yield json.dumps(export, indent=2 if len(first) == 1 else None) + "\n"


def read(document: Json) -> Claim | None:
    is_ours = str(document.get("version")).startswith(_VERSIONS["version"].partition(".")[0])
    return LabClaim(RoutingTask, document) if is_ours else None


class LabClaim(Claim):
    schema_name = "lab-export"

    def read(self) -> None:
        export = self.document
        for key, known in _VERSIONS.items():
            if export.get(key) != known:
                raise NotARecord(f"its {key} is {export.get(key)!r:.60}, and this reads {known!r}")
        match export:
            case {
                "config": {"seed": seed} as config,
                "episode": {"config": _, "legs": list(legs)},
                "comparison": None | {"count": int(), "seedStart": int(), "rows": list()},
            } if export.keys() <= _SCHEMA["properties"].keys():
                check_length(legs)
                self.config = {ours: config.get(theirs) for theirs, ours in _SETTINGS.items()}
                self.start = {"seed": seed}
                return
        raise SchemaError("it does not have the fields of an export")

    def check(self, engine: Engine, recorder: Recorder) -> None:
        export, claimed = self.document, self.document["episode"]
        tolerance = engine.tolerance
        _require_worlds("config.seed", self.start["seed"], 1)
        config = _config(recorder.record())
        require_same(export["config"], config, "config")
        require_same(claimed["config"], config, "episode.config")
        actions = self._actions()
        for action, frame in zip(actions, engine.steps(actions), strict=False):
            recorder.add(action, frame)
        true = _episode(recorder.record())
        for index, legs in enumerate(zip(claimed["legs"], true["legs"], strict=False)):
            require_same(legs[0], legs[1], f"episode.legs[{index}]", tolerance, index + 1)
        if len(claimed["legs"]) > len(true["legs"]):
            raise _unflown(claimed["legs"], len(true["legs"]), recorder)
        require_same(claimed, true, "episode", tolerance)
        if export["comparison"] is not None:
            self._check_comparison(engine, export["comparison"])

    def _actions(self) -> list[int]:
        """Each leg's slot, while it has one. Two reasons come from a last step that adds no leg."""
        episode = self.document["episode"]
        actions: list[int] = []
        trip = routing.start(routing.make_request(**self.config), self.start["seed"])
        for leg in episode["legs"]:
            offered = [flight.id for flight in routing.bookable(trip)]
            if _flight_id(leg) not in offered:
                return actions
            actions.append(offered.index(_flight_id(leg)))
            trip = routing.step(trip, actions[-1])
        empty_slot = len(routing.bookable(trip))
        if not trip.finished and episode.get("reason") == routing.step(trip, empty_slot).reason:
            actions.append(empty_slot)
        return actions

    def _check_comparison(self, engine: Engine, claimed: Json) -> None:
        first, count = claimed["seedStart"], claimed["count"]
        if not 1 <= count <= _MOST_WORLDS:
            allowed = f"from 1 to {_MOST_WORLDS}"
            message = f"a comparison covers {allowed} worlds, not {count!r:.40}"
            raise ReplayMismatch(Difference("comparison.count", count, allowed), message=message)
        _require_worlds("comparison.seedStart", first, count)
        true = _comparison(engine, int(first), int(count))
        order = [row.get("policy") if isinstance(row, dict) else None for row in claimed["rows"]]
        if all(row["policy"] in order for row in true["rows"]):  # their order says nothing
            true = true | {"rows": sorted(true["rows"], key=lambda r: order.index(r["policy"]))}
        require_same(claimed, true, "comparison", engine.tolerance)


def _require_worlds(field: str, first: int, count: int) -> None:
    if not 0 <= first <= WORLDS - count:
        allowed = f"from 0 to {WORLDS - count}"
        message = f"{field} is {allowed} in the lab, not {first!r:.40}"
        raise ReplayMismatch(Difference(field, first, allowed), message=message)


def _flight_id(leg: Any) -> Any:
    match leg:
        case {"flight": {"id": id_}}:
            return id_
    return None


def _unflown(legs: list[Any], flown: int, recorder: Recorder) -> ReplayMismatch:
    if recorder.frame.ended:
        message = f"the trip ended at leg {flown}, but the export has {len(legs)} legs"
        return ReplayMismatch(Difference("episode.legs", len(legs), flown), flown + 1, message)
    claimed, field = _flight_id(legs[flown]), f"episode.legs[{flown}].flight.id"
    offered = [_flight_id({"flight": f}) for f in recorder.frame.info.get("bookable") or ()]
    message = f"{field} is {claimed!r:.40}, but the bookable flights were {offered}"
    return ReplayMismatch(Difference(field, claimed, offered), flown + 1, message)


def _renamed(fields: Json | None, names: dict[str, str]) -> Json:
    return {theirs: (fields or {}).get(ours) for theirs, ours in names.items()}


def _config(record: Record) -> Json:
    return _renamed(record["config"], _SETTINGS) | {"seed": record["start"]["seed"]}


def _episode(record: Record) -> Json:
    result = record["result"]
    terms = result["terms"] or routing.Reward()._asdict()
    return {
        "config": _config(record),
        **{name: result[name] for name in ("reason", "airport", "clock")},
        "legs": [
            {"flight": step["flight"], "outcome": _renamed(step["outcome"], _OUTCOME)}
            | _renamed(step["leg"], _LEG)
            for step in record["steps"]
            if step["leg"]
        ],
        "reward": terms | {"total": result["return"]},
    }


def _comparison(engine: Engine, first: int, count: int) -> Json:
    """The lab's table of policies. The last is kept, since a file's exports tend to share it."""
    last = _LAST_COMPARISON.get(engine)
    if last is None or (last["seedStart"], last["count"]) != (first, count):
        rows = [_row(engine, name, range(first, first + count)) for name in routing.LAB_POLICIES]
        last = _LAST_COMPARISON[engine] = {"count": count, "seedStart": first, "rows": rows}
    return last


def _row(engine: Engine, name: str, seeds: range) -> Json:
    records = play_worlds(engine, engine.task.policy(name), name, seeds)
    results = [record["result"] for record in records]
    return {
        "policy": POLICY_NAMES.get(name, name),
        "arrived": sum(result["arrived"] for result in results),
        "onTime": sum(result["on_time"] for result in results),
        "meanReward": math.fsum(result["return"] for result in results) / len(results),
        "reasons": dict(Counter(str(result["reason"]) for result in results)),
    }
