"""Read and write networks."""

import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from flightspec.reference.routing.network import ROW_DEFAULTS, Airport, Flight, Network, Pool, Row
from flightspec.reference.routing.network_faults import first_fault
from flightspec.spec import InputError, load, schema
from flightspec.spec.support.destinations import Kind, protect
from flightspec.spec.support.files import write_file
from flightspec.spec.support.validation import whole_if_it_is, with_unique_keys
from flightspec.spec.support.words import did_you_mean

NetworkSource = Network | Mapping[str, Any] | str | os.PathLike[str]

_SPEC = load("routing")
SHIPPED = tuple(sorted(path.stem for path in (_SPEC.folder / "networks").glob("*.json")))


def load_network(source: NetworkSource) -> Network:
    """The network in `source`: plain data, a file's path, or a shipped one's name or digest."""
    if isinstance(source, Network):
        return source
    if isinstance(source, Mapping):
        return _checked(dict(source), "The network")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"network must be a name, a path or a network's data, not {source!r:.60}")
    if source in SHIPPED:
        return _shipped(source)
    if isinstance(source, str) and re.fullmatch("[0-9a-f]{64}", source):
        if network := shipped_with_digest(source):
            return network
        advice = "Pass that network's file (--network)."
        raise InputError(f"No shipped network has the digest {source[:12]}. {advice}")
    return _checked(_read(Path(source)), os.fspath(source))


def save_network(network: Network, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write `network` and its digest to `path`. If cut short, it leaves an earlier file whole.

    Only with `force` does it replace a file that it did not write.
    """
    protect((path, Kind.NETWORK), force=force)
    text = json.dumps({"digest": network.digest, **network.data()}, separators=(",", ":"))
    write_file(path, f"{text}\n")


@cache
def _shipped(name: str) -> Network:
    return _build(_SPEC.file(f"networks/{name}.json"))


def shipped_with_digest(digest: str) -> Network | None:
    """The shipped network that has this digest, if one does."""
    return next((network for network in map(_shipped, SHIPPED) if network.digest == digest), None)


def _read(path: Path) -> Any:
    limit = _SPEC.constants["MAX_NETWORK_BYTES"]
    try:
        if path.stat().st_size > limit:
            raise ValueError(f"it is larger than {limit >> 20} MB")
        return json.loads(
            path.read_bytes(), object_pairs_hook=with_unique_keys, parse_constant=_no_number
        )
    except FileNotFoundError:
        hint = did_you_mean(str(path), SHIPPED) or f" Shipped networks: {', '.join(SHIPPED)}."
        raise InputError(f"There is no network file {path}.{hint}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a network.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a network in JSON: {error}.") from None


def _no_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is not a number (write null for a missing delay)")


def _checked(data: Any, label: str) -> Network:
    if fault := first_fault(data):
        raise InputError(f"{label}: {fault}")
    network = _build(data)
    if "digest" in data and data["digest"] != network.digest:
        advice = "If the edit is meant, remove the digest."
        raise InputError(f"{label}: digest: the network was edited after it was written. {advice}")
    return network


def _build(data: Mapping[str, Any]) -> Network:
    pools = {name: _pool(name, entry) for name, entry in sorted(data["pools"].items())}
    flights = [_flight(entry, pools) for entry in data["flights"]]
    flights.sort(key=lambda flight: (flight.depart, flight.arrive, flight.id))
    untimed = schema("network")["properties"]["untimed_diversion"]["default"]
    return Network(
        name=data["name"],
        airports={code: Airport(**_whole(port)) for code, port in sorted(data["airports"].items())},
        flights={flight.id: flight for flight in flights},
        pools=pools,
        slots=int(data["slots"]),
        untimed_diversion=data.get("untimed_diversion", untimed),
        request=_whole(data["request"]),
        limits={name: (int(lo), int(hi)) for name, (lo, hi) in data.get("limits", {}).items()},
        epoch=datetime.fromisoformat(data["epoch"]).astimezone(UTC) if "epoch" in data else None,
        description=data.get("description", ""),
        source=json.loads(json.dumps(data.get("source", {})), parse_float=_number),
    )


def _pool(name: str, entry: Mapping[str, Any]) -> Pool:
    rows = tuple(Row(**ROW_DEFAULTS | _whole(row)) for row in entry["rows"])
    return Pool(name, rows, entry.get("level"), entry.get("low_support", False))


def _flight(entry: Mapping[str, Any], pools: Mapping[str, Pool]) -> Flight:
    pool, planning_pool = pools[entry["pool"]], pools[entry.get("planning_pool", entry["pool"])]
    fields: dict[str, Any] = _whole(entry) | {"pool": pool, "planning_pool": planning_pool}
    return Flight(**fields)


def _whole(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Turn floats like 480.0 into integers, so that they change neither clocks nor the digest."""
    return {name: whole_if_it_is(value) for name, value in entry.items()}


def _number(text: str) -> Any:
    return whole_if_it_is(float(text))
