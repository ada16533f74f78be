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
from flightspec.conformance.checks.trace import Unreadable
from flightspec.conformance.flight4d import probes
from flightspec.conformance.flight4d.checks.mask import expect_legal
from flightspec.conformance.flight4d.checks.registry import checks
from flightspec.conformance.flight4d.log import SEEN, STATE, Array, Log
from flightspec.reference.flight4d import Flight4DEnv
from flightspec.reference.flight4d.constants import (
    FEATURE_NAMES,
    GLOBAL_NAMES,
    N_CLEARANCES,
    N_FEATS,
    N_GLOBALS,
)
from flightspec.reference.flight4d.env import Costs
from flightspec.spec import InputError

# In causal order, so that the first to differ is the nearest to the mistake.
STATE_FIELDS = ("t_target", "hold_left", "pulse_left", "level", "speed", "x", "y", "t_exit_actual")
_COLUMNS = [probes.STATE_COLUMNS.index(name) for name in STATE_FIELDS]


@lru_cache(maxsize=64)
def _engine(*config: tuple[str, Any]) -> Flight4DEnv:
    return Flight4DEnv(**dict(config))


class Shadow:
    """What the reference gives for the same start and actions. Rows past its last are padding."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.env = _engine(*log.config.items())
        self.results: list[tuple[Any, ...]] = []
        self.costs: list[Costs] = []
        self.states: list[Array] = []
        self._fly()
        self.flown = log.step < len(self.results)
        self.state = self._padded(self.states)[:, :, _COLUMNS]
        theirs = log.state[:, :, _COLUMNS]
        self.agrees = agree(theirs, self.state, STATE) | (np.isnan(theirs) & np.isnan(self.state))
        self.in_step = np.logical_and.accumulate(self.flown & self.agrees.all(axis=(1, 2)))
        self.seen = self.column(0)

    def _fly(self) -> None:
        log, env = self.log, self.env
        heading = np.degrees(np.arctan2(log.uy[0], log.ux[0]))
        flights = np.stack([log.x[0], log.y[0], log.level[0], log.speed[0], heading], axis=1)
        try:
            seen, info = env.reset(options={"scenario": flights.tolist()})
        except InputError:
            raise Unreadable("scenario.levels") from None
        self._keep((seen, 0.0, False, False, info))
        for earlier, action in zip(log.frames, log.episode.actions, strict=False):
            seen, _, terminated, truncated, _ = self.results[-1]
            legal = bool(seen[env.mask_offset + action])
            if (
                terminated
                or truncated
                or (earlier.mask is not None and earlier.mask[action] != legal)
            ):
                return
            self._keep(env.step(action))

    def _keep(self, result: tuple[Any, ...]) -> None:
        self.results.append(result)
        self.costs.append(self.env.costs)
        self.states.append(probes.state(self.env))

    def _padded(self, rows: list[Any]) -> Array:
        return np.array(rows + rows[-1:] * (len(self.log.frames) - len(rows)))

    def column(self, index: int) -> Array:
        return self._padded([result[index] for result in self.results])

    def info(self, key: str) -> Array:
        return self._padded([result[-1][key] for result in self.results])


@lru_cache(maxsize=1)
def shadow_of(log: Log) -> Shadow:
    return Shadow(log)


def _earliest(findings: list[Finding]) -> Finding:
    """The first breach in time; of those in one step, the first listed."""
    broken = [(f.breach.event.index, place) for place, f in enumerate(findings) if f.breach]
    return findings[min(broken)[1]] if broken else findings[0]


@checks.episode("dynamics.lockstep")
def dynamics(log: Log) -> Iterator[Finding]:
    _ = log.episode.masks  # without them, a wrong mask would be taken for wrong dynamics
    shadow = shadow_of(log)
    yield Finding(int(shadow.in_step.sum()))
    if (shadow.flown & ~shadow.in_step).any():
        differs = ~shadow.agrees & shadow.flown[:, None, None]
        yield _earliest(
            [
                log.expect(name, getattr(log, name), shadow.state[..., k], differs[..., k], STATE)
                for k, name in enumerate(STATE_FIELDS)
            ]
        )


@checks.episode("mask.lockstep")
def mask(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    legal = shadow.seen[:, shadow.env.mask_offset :] > 0
    yield Finding(int(shadow.in_step.sum()))
    if (log.episode.masks != legal)[shadow.in_step].any():
        in_step = shadow.in_step[:, None]
        each = [(c, legal[:, 1 + c :: N_CLEARANCES]) for c in range(N_CLEARANCES)]
        yield _earliest([expect_legal(log, c, expected, in_step) for c, expected in each])


@checks.episode("termination.lockstep")
def termination(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    yield log.expect("terminated", log.terminated, shadow.column(2), shadow.in_step)
    yield log.expect("truncated", log.truncated, shadow.column(3), shadow.in_step)


def _same_ending(log: Log, shadow: Shadow) -> Array:
    """The frames in step whose `terminated` agrees too, since much follows from it."""
    same: Array = shadow.in_step & (log.terminated == shadow.column(2))
    return same


@checks.episode("info.lockstep")
def info(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    where, findings = _same_ending(log, shadow), []
    for key in shadow.results[0][-1]:
        if key not in ("n", "m"):  # these belong to the scenario
            actual, expected = log.info(key), shadow.info(key)
            rows = where[:, None] if actual.ndim > 1 else where
            if expected.dtype.kind == "f":
                findings.append(log.expect(key, actual, expected, rows, log.info_tolerance))
            else:
                findings.append(log.expect(key, actual, expected, rows))
    yield _earliest(findings)


@checks.episode("observation.lockstep")
def observation(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    expected, where = shadow.seen[:, : shadow.env.mask_offset].astype(float), shadow.in_step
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
        yield _earliest(findings)


@checks.episode("reward.lockstep")
def reward(log: Log) -> Iterator[Finding]:
    shadow = shadow_of(log)
    where = _same_ending(log, shadow) & (log.step > 0)
    finding = log.expect("the reward", log.reward, shadow.column(1), where, log.reward_tolerance)
    if breach := finding.breach:
        costs = shadow.costs[breach.event.step]._asdict().items()
        terms = ", ".join(f"{name.replace('_', '-')} {cost:.7g}" for name, cost in costs)
        finding = replace(finding, breach=replace(breach, details=f"The costs due: {terms}."))
    yield finding
