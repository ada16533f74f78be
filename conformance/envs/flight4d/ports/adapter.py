"""Fit Flight4D's plays to a port: give it the original's scenarios, and fill in its state."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from flightspec.conformance.core.differences import Difference
from flightspec.conformance.core.findings import HELD, Finding, Violation
from flightspec.conformance.core.script import Reset
from flightspec.conformance.core.session import Adapter, Play, Session
from flightspec.conformance.core.trace import Episode, Frame, Instance
from flightspec.conformance.envs.flight4d.checks.scenario import scenario_given_to
from flightspec.conformance.envs.flight4d.exact.departures import departing
from flightspec.conformance.envs.flight4d.exact.plays import (
    PLAYS,
    pinned_cases,
    pinned_worlds,
    rare_scenarios,
)
from flightspec.conformance.envs.flight4d.plays import calls
from flightspec.conformance.envs.flight4d.ports import observed
from flightspec.conformance.envs.flight4d.ports.detection import Offer, detect_offer
from flightspec.conformance.envs.flight4d.ports.follower import Follower
from flightspec.conformance.envs.flight4d.ports.observed import COLUMNS, QUANTITIES
from flightspec.conformance.envs.flight4d.ports.scopes import Inference
from flightspec.conformance.envs.flight4d.rollout import (
    ExpectedStarts,
    Start,
    draw_start,
    given_start,
)
from flightspec.conformance.envs.flight4d.rows import Array
from flightspec.conformance.envs.flight4d.table import X, Y, readable_state
from flightspec.reference.flight4d.constants import AIRSPACE

OF_RARE_STARTS = (rare_scenarios, pinned_cases, pinned_worlds)
"""The plays whose situations come from the original's seeds."""
OF_OWN_DRAWS = (calls.change_range, calls.seed_the_constructor)
"""The plays that test the candidate's own generator, as the common ones do."""
_NAMES = ("x", "y", "its level", "its speed", "its direction's x", "its direction's y")


def adapter_for(session: Session) -> Adapter:
    """Try the candidate out, and return the adapter that it needs."""
    offer = detect_offer(replace(session, adapter=PlainState()))
    return PortAdapter(offer) if offer else PlainState()


class PlainState(Adapter):
    """Reads what `aircraft_state()` gives."""

    def complete(self, frame: Frame) -> None:
        if frame.state is not None and frame.event.episode:
            n_flights = frame.event.episode.config["n_flights"]
            if not readable_state(frame, n_flights):
                frame.state = observed.widen_plain_state(frame.state, n_flights)


@dataclass
class _Following:
    """An episode under way, whose state is still being inferred."""

    inference: Inference
    follower: Follower
    doubt: Violation | None = None
    """How the reset differed from the start that was due, until the first step decides."""
    placed: bool = False
    """Whether it did show every aircraft in its place."""


class PortAdapter(PlainState):
    """Acts on what a candidate offers. For one with the original's seeds and state, it is idle."""

    def __init__(self, offer: Offer) -> None:
        self.offer = offer
        self.given_in: Collection[Play] = ()
        if offer.give_scenarios:
            every = [play for play in PLAYS if play not in OF_OWN_DRAWS]
            self.given_in = OF_RARE_STARTS if offer.shows_state else every
        self.needs_own_draws = not (offer.shows_state or offer.obstacle)
        self._to_give: WeakKeyDictionary[Instance, np.random.Generator] = WeakKeyDictionary()
        self._starts: WeakKeyDictionary[Instance, ExpectedStarts] = WeakKeyDictionary()
        self._under_way: WeakKeyDictionary[Instance, _Following] = WeakKeyDictionary()

    def rewrite(self, instance: Instance, call: Reset, play: Play | None) -> Reset:
        """Add the scenario that the original would draw."""
        config = instance.config
        if call.options is None:
            wanted = play in self.given_in
        else:  # shrinking may have changed the number of aircraft
            wanted = (
                play is None
                and given_start(call.options.get("scenario"), config["n_flights"]) is None
            )
        if not wanted:
            return call
        if call.seed is not None or instance not in self._to_give:
            self._to_give[instance] = np.random.default_rng(call.seed or 0)
        start = draw_start(self._to_give[instance], config["n_range"], config["n_flights"])
        return replace(call, options=start.options)

    def complete(self, frame: Frame) -> None:
        episode = frame.event.episode
        if self.offer.shows_state or episode is None:
            super().complete(frame)
            return
        frame.state, frame.inferred = None, True
        if frame.action is None:
            self._under_way.pop(episode.instance, None)
            self._begin(episode, frame)
        elif following := self._under_way.pop(episode.instance, None):
            self._go_on(following, episode, frame)

    def _begin(self, episode: Episode, frame: Frame) -> None:
        episode.inference = inference = Inference(self.offer.obstacle)
        start = self._starts.setdefault(episode.instance, ExpectedStarts()).next(episode)
        if (features := observed.features_of(frame, episode.config["n_flights"])) is None:
            return
        if start and self._starts_as_due(episode, start, features):
            return
        drawn = scenario_given_to(episode) is None
        if drawn and self.offer.shows_starts and not inference.obstacle:
            inference.estimate = observed.state_from_observation(features)

    def _starts_as_due(self, episode: Episode, start: Start, features: Array) -> bool:
        """Compare a reset with the start that was due. If it differs, the first step decides."""
        quirks, frame = self.offer.quirks, episode.frames[0]
        follower = Follower(start, episode.config, quirks, frame.event.trace.model.precision)
        following = _Following(episode.inference, follower)
        off = _differing(features, follower.state, quirks.trusted_at_reset)
        if not np.count_nonzero(off):
            self._accept_start(following, episode)
            return True
        wrong = set(QUANTITIES[off.any(axis=0)].tolist())
        following.placed = "position" in quirks.trusted_at_reset - wrong
        following.doubt = _first_difference(frame, features, follower.state, off)
        self._under_way[episode.instance] = following
        if len(wrong) > 1:
            self._reject_start(following, episode, following.doubt)
        return False

    def _accept_start(self, following: _Following, episode: Episode) -> None:
        """Begin to follow an episode that starts as was due."""
        inference, start = following.inference, episode.frames[0]
        inference.obstacle, inference.estimate = self.offer.obstacle, None
        is_told_apart = self.offer.quirks.trusted & {"position", "heading"}
        if scenario_given_to(episode) is None and is_told_apart:
            inference.seed_finding = _seed_rule(following.follower.start), HELD
        if inference.obstacle:
            return
        if divergence := following.follower.divergence_at_reset(start):
            start.state, inference.diverged_for = divergence
        else:
            start.state, inference.followed = following.follower.start, 1
            self._under_way[episode.instance] = following

    def _reject_start(self, following: _Following, episode: Episode, violation: Violation) -> None:
        """Record that an episode starts with other aircraft than were due."""
        inference = following.inference
        if scenario_given_to(episode) is not None:
            found = f"{violation.subject} is not as the scenario gave it: {violation.message}"
            inference.obstacle = found
            return
        rule, finding = _seed_rule(following.follower.start), Finding(1, violation)
        features = observed.features_of(episode.frames[0], episode.config["n_flights"])
        if rule == "scenario.lost" and features is not None:
            inside = not _is_lost(observed.state_from_observation(features))
            finding = departing("lost-scenario", finding, follows_page=inside)
        inference.seed_finding = rule, finding

    def _go_on(self, following: _Following, episode: Episode, frame: Frame) -> None:
        inference, follower, earlier = following.inference, following.follower, episode.frames[-2]
        features = observed.features_of(frame, follower.n_flights)
        if features is None or not follower.step(frame.action or 0, earlier.mask):
            return
        if doubt := following.doubt:
            following.doubt = None
            trusted = self.offer.quirks.trusted
            if following.placed and not _is_lost(follower.state):
                trusted -= {"speed", "heading"}  # two positions show them
            if _differing(features, follower.state, trusted).any():
                if inference.seed_finding is None:
                    message = f"at reset, {doubt.message}"
                    self._reject_start(
                        following, episode, replace(doubt, event=frame.event, message=message)
                    )
                return
            inference.confirmed_late = True
            self._accept_start(following, episode)
            if not self._under_way.pop(episode.instance, None):
                return
        if follower.unwitnessed and inference.witnessed is None:
            inference.witnessed = inference.followed
        if divergence := follower.divergence(frame, earlier, features):
            frame.state, inference.diverged_for = divergence
        else:
            frame.state, inference.followed = follower.state, inference.followed + 1
            self._under_way[episode.instance] = following


def _is_lost(start: Array) -> bool:
    return bool((np.abs(start[:, [X, Y]]) >= AIRSPACE).any())


def _seed_rule(start: Array) -> str:
    return "scenario.lost" if _is_lost(start) else "scenario.seed-for-seed"


def _differing(features: Array, state: Array, trusted: frozenset[str]) -> Array:
    counted = [name in trusted for name in QUANTITIES.tolist()]
    off: Array = observed.differing(features, state) & counted
    return off


def _first_difference(frame: Frame, features: Array, due: Array, off: Array) -> Violation:
    """Name how the first aircraft differs. Its position comes last, as it follows from the rest."""
    aircraft = int(off.any(axis=1).argmax())
    feature = next(k for k in (*range(2, len(COLUMNS)), 0, 1) if off[aircraft, k])
    seen = observed.state_from_observation(features)
    values = (round(state[aircraft, COLUMNS[feature]].item(), 4) for state in (seen, due))
    difference = Difference(f"by the observation, {_NAMES[feature]}", *values)
    violation = Violation.of(frame.event, difference, f"aircraft {aircraft}")
    return replace(violation, focus=(aircraft,))
