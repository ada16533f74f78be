"""Fly the reference beside the candidate, from the candidate's own scenario.

It stops only when the state or the episode's end differs. Until then every other output is
compared on its own, so that each mistake is named once.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from flightspec.conformance.checks.compare import agree
from flightspec.conformance.checks.findings import Finding
from flightspec.conformance.checks.trace import Episode, Unreadable
from flightspec.conformance.flight4d import probes
from flightspec.conformance.flight4d.checks.mask import expect_legal
from flightspec.conformance.flight4d.checks.registry import checks
from flightspec.conformance.flight4d.log import SEEN, STATE, Log
from flightspec.conformance.flight4d.rows import Array
from flightspec.reference.flight4d import Flight4DEnv
from flightspec.reference.flight4d.constants import (
    FEATURE_NAMES,
    GLOBAL_NAMES,
    N_CLEARANCES,
    N_FEATS,
    N_GLOBALS,
)
from flightspec.spec import InputError

# In causal order, so that the first to differ is the nearest to the mistake.
STATE_FIELDS = ("t_target", "hold_left", "pulse_left", "level", "speed", "x", "y", "t_exit_actual")
_COLUMNS = [probes.STATE_COLUMNS.index(name) for name in STATE_FIELDS]


@lru_cache(maxsize=64)
def _engine(*config: tuple[str, Any]) -> Flight4DEnv:
    return Flight4DEnv(**dict(config))


def _state(env: Flight4DEnv) -> list[Any]:
    """One list for each of STATE_FIELDS."""
    sector = env.sector
    motion = [(f.altitude, f.velocity, f.x, f.y) for f in sector.sim.flights]
    counters = sector.t_target.tolist(), sector.hold_left.tolist(), sector.pulse_left.tolist()
    return [*counters, *zip(*motion, strict=True), sector.t_exit_actual.tolist()]


class Shadow:
    """What the reference gives for the same starts and actions, row for row."""

    def __init__(self, log: Log) -> None:
        self.mask_offset = N_FEATS * log.n_flights + N_GLOBALS
        heading = np.degrees(np.arctan2(log.uy, log.ux))
        aircraft = np.stack([log.x, log.y, log.level, log.speed, heading], axis=2)
        starts = zip(log.episodes, aircraft[log.step == 0].tolist(), strict=True)
        rows = [row for episode, flights in starts for row in self._follow(episode, flights)]
        flown, results, self.costs, states = zip(*rows, strict=True)
        seen, reward, terminated, truncated, self.infos = zip(*results, strict=True)
        self.seen, self.reward = np.array(seen), np.array(reward)
        self.terminated, self.truncated = np.array(terminated), np.array(truncated)

        self.state, theirs = np.array(states).transpose(0, 2, 1), log.state[:, :, _COLUMNS]
        agrees = agree(theirs, self.state, STATE) | (np.isnan(theirs) & np.isnan(self.state))
        # A lost aircraft can be due out at the very end of a step, where rounding decides.
        recorded = np.fmax(theirs[..., -1], self.state[..., -1])
        only_one = np.isnan(theirs[..., -1] + self.state[..., -1])
        agrees[..., -1] |= only_one & agree(recorded, log.now, STATE)
        self.differs = ~agrees & np.array(flown)[:, None, None]
        astray = self.differs.any(axis=(1, 2))
        self.in_step = np.array(flown) & (log.so_far(astray) + log.at_reset(astray) == 0)

    def _follow(self, episode: Episode, flights: list[list[float]]) -> Iterator[tuple[Any, ...]]:
        """One row a frame. Once the two cannot take the same step, the last row is repeated."""
        env, flown = _engine(*episode.config.items()), True
        try:
            seen, info = env.reset(options={"scenario": flights})
        except InputError:
            raise Unreadable("scenario.levels") from None
        result = (seen, 0.0, False, False, info)
        yield flown, result, env.costs, _state(env)
        for earlier, action in zip(episode.frames, episode.actions, strict=False):
            seen, _, terminated, truncated, _ = result
            legal = seen[env.mask_offset + action]
            flown = flown and not (terminated or truncated)
            flown = flown and (earlier.mask is None or earlier.mask[action] == legal)
            if flown:
                result = env.step(action)
            yield flown, result, env.costs, _state(env)

    def info(self, key: str) -> Array:
        return np.array([info[key] for info in self.infos])


@lru_cache(maxsize=1)
def shadow_of(log: Log) -> Shadow:
    return Shadow(log)


def _earliest(log: Log, findings: list[Finding]) -> Finding:
    """The first breach in time; of those in one step, the first listed."""
    broken = [(log.row_of(f.breach), place) for place, f in enumerate(findings) if f.breach]
    return findings[min(broken)[1]] if broken else findings[0]


@checks.episode("dynamics.lockstep")
def dynamics(log: Log) -> Iterator[Finding]:
    _ = log.masks  # without them, a wrong mask would be taken for wrong dynamics
    shadow = shadow_of(log)
    yield Finding(int(shadow.in_step.sum()))
    if (differs := shadow.differs).any():
        yield _earliest(
            log,
            [
                log.expect(name, getattr(log, name), shadow.state[..., k], differs[..., k], STATE)
                for k, name in enumerate(STATE_FIELDS)
            ],
        )


@checks.episode("mask.lockstep")
def mask(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    legal = shadow.seen[:, shadow.mask_offset :] > 0
    yield Finding(int(shadow.in_step.sum()))
    if (log.masks != legal)[shadow.in_step].any():
        in_step = shadow.in_step[:, None]
        each = [(c, legal[:, 1 + c :: N_CLEARANCES]) for c in range(N_CLEARANCES)]
        yield _earliest(log, [expect_legal(log, c, expected, in_step) for c, expected in each])


@checks.episode("termination.lockstep")
def termination(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    yield log.expect("terminated", log.terminated, shadow.terminated, shadow.in_step)
    yield log.expect("truncated", log.truncated, shadow.truncated, shadow.in_step)


def _same_ending(log: Log, shadow: Shadow) -> Array:
    """The frames in step whose `terminated` agrees too, since much follows from it."""
    same: Array = shadow.in_step & (log.terminated == shadow.terminated)
    return same


@checks.episode("info.lockstep")
def info(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    where, findings = _same_ending(log, shadow), []
    for key in shadow.infos[0]:
        if key not in ("n", "m"):  # these belong to the scenario
            actual, expected = log.info(key), shadow.info(key)
            rows = where[:, None] if actual.ndim > 1 else where
            if expected.dtype.kind == "f":
                findings.append(log.expect(key, actual, expected, rows, log.info_tolerance))
            else:
                findings.append(log.expect(key, actual, expected, rows))
    yield _earliest(log, findings)


@checks.episode("observation.lockstep")
def observation(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    expected, where = shadow.seen[:, : shadow.mask_offset].astype(float), shadow.in_step
    yield Finding(int(where.sum()))
    if not agree(log.features, expected, SEEN)[where].all():
        findings = [
            log.expect(
                f"feature {name}",
                log.feature(name),
                expected[:, k:-N_GLOBALS:N_FEATS],
                where[:, None],
                SEEN,
            )
            for k, name in enumerate(FEATURE_NAMES)
        ]
        findings += [
            log.expect(f"the {name} feature", log.features[:, k], expected[:, k], where, SEEN)
            for k, name in enumerate(GLOBAL_NAMES, start=-N_GLOBALS)
        ]
        yield _earliest(log, findings)


@checks.episode("reward.lockstep")
def reward(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    where = _same_ending(log, shadow) & (log.step > 0)
    finding = log.expect("the reward", log.reward, shadow.reward, where, log.reward_tolerance)
    if breach := finding.breach:
        costs = shadow.costs[log.row_of(breach)]._asdict().items()
        terms = ", ".join(f"{name.replace('_', '-')} {cost:.7g}" for name, cost in costs)
        finding = replace(finding, breach=replace(breach, details=f"The costs due: {terms}."))
    yield finding
