"""Routing's part in records and comparisons."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from flightspec.conformance.core.candidates.remote import UserCodeError
from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.core.differences import Difference
from flightspec.conformance.episodes.claim import ReplayMismatch
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.starts import checked_seed
from flightspec.conformance.episodes.task import (
    RETURN,
    Env,
    Json,
    Measure,
    NotARecord,
    PolicyAdapter,
    Record,
    Task,
    Transition,
    Trusted,
    pick,
)
from flightspec.reference import routing
from flightspec.reference.actions import read_action
from flightspec.reference.routing import Network, Request, Reward, Row, Trip
from flightspec.reference.routing.network_file import shipped_with_digest
from flightspec.reference.routing.request import ARGUMENTS
from flightspec.spec import InputError, load

SPEC = load("routing")
_SCHEDULE = ("id", "origin", "dest", "depart", "arrive")
_LEG = ("departure", "arrival", "resolved_airport")
_CLOCKS = ("ready", "deadline", "horizon")
_STANDING = ("reason", "airport", "clock")


class RoutingPolicy(PolicyAdapter):
    """One of the reference's pure policies, steering by an implementation's `info`."""

    def __init__(self, pure: routing.Policy, request: Request) -> None:
        self.pure, self.request = pure, request

    def act(self, frame: Transition) -> Any:
        try:
            return self.pure.choose(routing.trip_from_info(self.request, frame.info))
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"It cannot read the trip from info: {error!r}.") from None


class RoutingTask(Task):
    spec = SPEC
    tolerance = SPEC.tolerances["reward"]
    forfeit = 0.0
    measures = (RETURN, Measure("on_time", yes_no=True), Measure("arrived", yes_no=True))
    policies = tuple(routing.POLICIES)
    compared = tuple(routing.LAB_POLICIES)
    settings = ARGUMENTS
    numpy_starts = ("generator",)

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.request = routing.make_request(**settings)
        self.config = self.request.config()
        self.n_actions = self.request.network.slots
        self.step_limit = self.request.max_attempts + 1

    @classmethod
    def read_typed(cls, settings: Json, typed: Mapping[str, str]) -> Json:
        """Read `itinerary` as flights' ids, though `9E3308` is a number too, and local times."""
        if settings.get("itinerary") is not None:
            ids = typed["itinerary"].strip("[]()").split(",")
            settings = settings | {"itinerary": [id.strip(" '\"") for id in ids]}
        # `0000` is a clock as `0930` is, though Python takes it for a number.
        settings = settings | {n: typed[n] for n in _CLOCKS if typed.get(n) in ("000", "0000")}
        if settings.get("network") and any(isinstance(settings.get(n), str) for n in _CLOCKS):
            from flightspec.reference.routing.history.local_times import with_minutes

            return with_minutes(settings) | {"network": settings["network"]}
        return settings

    @classmethod
    def load_trusted(cls, given: Trusted) -> dict[str, Network]:
        """The networks by digest."""
        networks = map(routing.load_network, given.get("network", ()))
        return {network.digest: network for network in networks}

    @classmethod
    def of_expectation(
        cls, config: Json, trusted: dict[str, Network], folder: Path
    ) -> tuple[Self, dict[str, Network]]:
        """The expected task, whose network is a digest, a file, or else the first trusted one."""
        named = config.get("network", next(iter(trusted), None))
        if named is None:
            return cls(config), trusted
        if isinstance(named, str) and named in trusted:
            return cls(config | {"network": trusted[named]}), trusted
        is_file = isinstance(named, str) and (folder / named).is_file()
        network = routing.load_network(folder / named if is_file else named)
        return cls(config | {"network": network}), trusted | {network.digest: network}

    @classmethod
    def of_record(cls, config: Json, trusted: Mapping[str, Network]) -> Self:
        """A record names its network by digest. It never gets to name a file, or bring its own."""
        named = {"network": _network(config["network"], trusted)} if "network" in config else {}
        task = cls(config | named)
        if trusted:
            _network(task.request.network.digest, trusted)
        return task

    @classmethod
    def settings_of(cls, env: Env) -> Json:
        request = getattr(env, "request", None)
        if not isinstance(request, Request):
            return {}  # the spec names no attributes
        config = request.config()
        return config | {"network": request.network} if "network" in config else config

    @classmethod
    def knows_policy(cls, name: str) -> bool:
        return name in cls.policies or name.lower().endswith(".json")

    def policy(self, name: str) -> PolicyAdapter:
        if name in self.policies:
            return RoutingPolicy(routing.POLICIES[name](), self.request)
        from flightspec.reference.routing.learner import load_policy

        return RoutingPolicy(load_policy(name), self.request)

    def make_reference(self) -> Env:
        named: Json = {"network": self.request.network} if "network" in self.config else {}
        return routing.FlightRoutingEnv(**self.config | named)

    @cached_property
    def arguments(self) -> Json:
        return self.request.arguments()

    @property
    def identity(self) -> Json:
        network = self.request.network
        return {"network": {"name": network.name, "digest": network.digest}}

    def reset_into(self, scenario: Any) -> Json:
        match scenario:
            case {"world": world}:
                return {"seed": checked_seed(world)}
        raise InputError("a scenario names a world")

    def scenario(self, opening: Transition) -> Json:
        return {"world": plain(opening.info.get("world"))}

    def step_facts(self, before: Transition, action: int, after: Transition) -> Json:
        offered, leg = before.info.get("bookable"), after.info.get("leg")
        was_offered = leg and isinstance(offered, list | tuple) and action < len(offered)
        facts: Json = plain(
            {
                "flight": pick(before.info["bookable"][action], _SCHEDULE) if was_offered else None,
                "outcome": pick(after.info.get("outcome"), Row._fields),
                "leg": pick(leg, _LEG),
                **{name: after.info.get(name) for name in _STANDING},
            }
        )
        return facts

    def terms(self, frame: Transition) -> dict[str, float]:
        try:
            terms = {name: float(frame.info["reward_terms"][name]) for name in Reward._fields}
            if math.isfinite(sum(map(abs, terms.values()))):
                return terms
        except (LookupError, TypeError, ValueError, OverflowError):
            pass
        wanted = f"a number for each of {', '.join(Reward._fields)}"
        raise UserCodeError(f"The implementation's info['reward_terms'] must have {wanted}")

    def result_facts(self, last: Transition, steps: int) -> Json:
        facts = {name: plain(last.info.get(name)) for name in _STANDING}
        arrived, clock = facts["reason"] == "arrived", facts["clock"]
        on_time = arrived and isinstance(clock, int | float) and clock <= self.request.deadline
        return facts | {"arrived": arrived, "on_time": on_time}

    def expected(self, policy: PolicyAdapter, records: Sequence[Record]) -> dict[str, float] | None:
        try:
            pure = (
                policy.pure if isinstance(policy, RoutingPolicy) else _Asked(policy, self, records)
            )
            mean = routing.expectation(self.request, pure.probabilities)
        except routing.OverBudgetError:
            raise
        except InputError:
            return None
        return {"return": mean.reward, "on_time": mean.on_time, "arrived": mean.arrived}

    def default_config(self) -> Json:
        """The lab's defaults or, on another network, that network's own."""
        if "network" not in self.config:
            return routing.make_request().config()
        return routing.make_request(network=self.request.network).config() | {"network": None}

    def remarks(self) -> list[str]:
        request, network = self.request, self.request.network
        ready = network.clock_text(request.origin, request.ready)
        deadline = network.clock_text(request.destination, request.deadline)
        route = f"{request.origin} at {ready} to {request.destination} by {deadline}"
        remarks = [f"{network.name}: {route}.", *low_support_lines(network)]
        if network.epoch:
            remarks.append("These are chances under a model of the past, not forecasts.")
        return remarks


class _Asked(routing.Policy):
    """A user's policy as a function of the observation, if that is all that its episodes show."""

    def __init__(self, policy: PolicyAdapter, task: RoutingTask, records: Sequence[Record]) -> None:
        super().__init__()
        self.policy, self.task = policy, task
        self._slots: dict[bytes, int] = {}
        for record in records:
            trip = routing.start(task.request, record["start"]["seed"])
            for action in actions_of(record):
                if self.choose(trip) != action:
                    raise InputError("The policy is random, or has a memory.")
                trip = routing.step(trip, action)

    def choose(self, trip: Trip) -> int:
        seen = routing.observe(trip)
        if (key := seen.tobytes()) not in self._slots:
            self.policy.begin(0)
            action = self.policy.act(Transition(seen, {}))
            self._slots[key] = read_action(action, self.task.n_actions)
        return self._slots[key]


def low_support_lines(network: Network) -> list[str]:
    flights = network.flights.values()
    thin = sum(f.pool.low_support or f.planning_pool.low_support for f in flights)
    return [f"Flights with a low-support pool: {thin:,} of {len(flights):,}."] if thin else []


def _network(digest: Any, trusted: Mapping[str, Network]) -> Network:
    if not isinstance(digest, str):
        raise InputError("config.network must be a digest")
    if network := trusted.get(digest) if trusted else shipped_with_digest(digest):
        return network
    if trusted:
        given = " or ".join(f"{known.name} ({known.digest:.12})" for known in trusted.values())
        message = f"it is a record of the network with digest {digest:.12}, not of {given}"
        raise ReplayMismatch(
            Difference("network.digest", digest, next(iter(trusted))), message=message
        )
    raise NotARecord(f"its network has the digest {digest:.12}: give that file with --network")
