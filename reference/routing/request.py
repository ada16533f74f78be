"""A request: one passenger's task on one network, checked against that network's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

from flightspec.reference.routing.network import Flight, Network
from flightspec.reference.routing.network_file import SHIPPED, load_network
from flightspec.spec import InputError, Parameter, load
from flightspec.spec.support.words import did_you_mean

_SPEC = load("routing")
_LAB_CHOICES = ("scenario", "profile")
_NUMBERS = tuple(name for name in _SPEC.parameters if name not in _LAB_CHOICES)
ARGUMENTS = (*_SPEC.parameters, "network", "origin", "destination", "itinerary")
_LAB_NETWORKS = {
    f"lab-{scenario}-{profile}": {"scenario": scenario, "profile": profile}
    for scenario, profile in product(*(_SPEC.parameters[name].choices for name in _LAB_CHOICES))
}


@dataclass(frozen=True)
class Request:
    """One passenger's task, from `make_request`. Times are minutes from the network's epoch."""

    network: Network
    origin: str
    destination: str
    ready: int
    deadline: int
    horizon: int
    buffer: int
    max_attempts: int
    itinerary: tuple[Flight, ...]
    rebook_delay: int | None

    def config(self) -> dict[str, Any]:
        """The request as plain JSON: the lab's six arguments, or a network named by its digest.

        The other arguments appear only where they differ from the network's defaults.
        """
        network = self.network
        is_lab = network.name in _LAB_NETWORKS and network == load_network(network.name)
        config: dict[str, Any] = (
            dict(_LAB_NETWORKS[network.name]) if is_lab else {"network": network.digest}
        )
        for name in ("deadline", "horizon", "buffer", "max_attempts"):
            config[name] = getattr(self, name)
        for name in ("origin", "destination", "ready", "rebook_delay"):
            if getattr(self, name) != network.request.get(name, _SPEC.defaults.get(name)):
                config[name] = getattr(self, name)
        if self.itinerary:
            config["itinerary"] = [flight.id for flight in self.itinerary]
        return config

    def arguments(self) -> dict[str, Any]:
        """`config()` with the network written out, for an implementation in another process."""
        config = self.config()
        return config | {"network": self.network.data()} if "network" in config else config


def make_request(**arguments: Any) -> Request:
    """A checked request from `arguments`, which are those of `FlightRoutingEnv`.

    One that is left out, or None, takes the network's default.
    """
    for name in arguments:
        if name not in ARGUMENTS:
            hint = did_you_mean(name, ARGUMENTS)
            raise InputError(f"{_SPEC.title} has no parameter {name!r}.{hint}")
    given = {name: value for name, value in arguments.items() if value is not None}
    network = _network(given)
    values = {**network.request, **given}
    numbers = _numbers(network, values)
    origin, destination = _route(network, values)
    itinerary = _itinerary(network, values.get("itinerary", ()), origin, destination)
    return Request(network, origin, destination, itinerary=itinerary, **numbers)


def parameter_on(network: Network, name: str) -> Parameter:
    """The numeric argument `name`, with the default and limits that it has on `network`."""
    lab = _SPEC.parameters[name]
    low, high = network.limits.get(name, (lab.minimum, lab.maximum))
    return Parameter(name, lab.type, lab.meaning, network.request.get(name, lab.default), low, high)


def _network(given: Mapping[str, Any]) -> Network:
    chosen = {name: given[name] for name in _LAB_CHOICES if name in given}
    if "network" not in given:
        choices = (_SPEC.parameters[name] for name in _LAB_CHOICES)
        scenario, profile = (p.accept(chosen.get(p.name, p.default)) for p in choices)
        return load_network(f"lab-{scenario}-{profile}")
    if chosen:
        raise InputError(
            f"scenario and profile choose among the lab's networks, so they cannot go with "
            f"network. The shipped networks are {', '.join(SHIPPED)}."
        )
    return load_network(given["network"])


def _numbers(network: Network, values: Mapping[str, Any]) -> dict[str, Any]:
    parameters = [parameter_on(network, name) for name in _NUMBERS]
    numbers = {p.name: p.accept(values.get(p.name, p.default)) for p in parameters}
    _SPEC.require_joint_limits(numbers)
    return numbers


def _route(network: Network, values: Mapping[str, Any]) -> tuple[str, str]:
    for name in ("origin", "destination"):
        code = values[name]
        if not isinstance(code, str) or code not in network.airports:
            hint = did_you_mean(str(code).upper(), network.airports)
            raise InputError(f"{name}: {network.name!r} has no airport {code!r:.60}.{hint}")
    if values["origin"] == values["destination"]:
        raise InputError(f"origin and destination are both {values['origin']!r}.")
    return values["origin"], values["destination"]


def _itinerary(network: Network, ids: Any, origin: str, destination: str) -> tuple[Flight, ...]:
    is_list = isinstance(ids, Sequence) and not isinstance(ids, str)
    if not is_list or not all(isinstance(id_, str) for id_ in ids):
        raise InputError(f"itinerary must be a list of flight ids, not {ids!r:.60}")
    for id_ in ids:
        if id_ not in network.flights:
            hint = did_you_mean(id_, network.flights)
            raise InputError(f"itinerary: {network.name!r} has no flight {id_!r:.60}.{hint}")
    flights = tuple(network.flights[id_] for id_ in ids)
    if flights and (fault := _break_in(flights, origin, destination)):
        raise InputError(f"itinerary: {fault}.")
    return flights


def _break_in(flights: tuple[Flight, ...], origin: str, destination: str) -> str | None:
    if flights[0].origin != origin:
        return f"{flights[0].id} leaves from {flights[0].origin}, not from {origin}"
    for inbound, onward in pairwise(flights):
        if inbound.dest == destination:
            return f"{inbound.id} already reaches {destination}, but {onward.id} follows it"
        if onward.origin != inbound.dest:
            return f"{inbound.id} lands at {inbound.dest}, but {onward.id} leaves {onward.origin}"
        if onward.depart < inbound.arrive:
            return f"{onward.id} is scheduled to leave before {inbound.id} lands"
    if flights[-1].dest != destination:
        return f"{flights[-1].id} lands at {flights[-1].dest}, not at {destination}"
    return None
