"""Fly the reference beside the candidate, from the candidate's own scenario.

It stops only when the state or the episode's end differs. Until then every other output is
compared on its own, so that each mistake is named once.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from flightspec.conformance.core.compare import agree
from flightspec.conformance.core.findings import Finding, cached_on_argument
from flightspec.conformance.core.trace import Episode, Unreadable
from flightspec.conformance.envs.flight4d import probes
from flightspec.conformance.envs.flight4d.batch import SEEN, STATE, EpisodeBatch
from flightspec.conformance.envs.flight4d.checks.mask import expect_legal
from flightspec.conformance.envs.flight4d.checks.registry import checks
from flightspec.conformance.envs.flight4d.rows import Array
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


class ReferenceRollout:
    """What the reference gives for the same starts and actions, row for row."""

    def __init__(self, batch: EpisodeBatch) -> None:
        self.mask_offset = N_FEATS * batch.n_flights + N_GLOBALS
        heading = np.degrees(np.arctan2(batch.uy, batch.ux))
        aircraft = np.stack([batch.x, batch.y, batch.level, batch.speed, heading], axis=2)
        starts = zip(batch.episodes, aircraft[batch.step == 0].tolist(), strict=True)
        rows = [row for episode, flights in starts for row in self._follow(episode, flights)]
        flown, results, self.costs, states = zip(*rows, strict=True)
        seen, reward, terminated, truncated, self.infos = zip(*results, strict=True)
        self.seen, self.reward = np.array(seen), np.array(reward)
        self.terminated, self.truncated = np.array(terminated), np.array(truncated)

        self.state, theirs = np.array(states).transpose(0, 2, 1), batch.state[:, :, _COLUMNS]
        agrees = agree(theirs, self.state, STATE) | (np.isnan(theirs) & np.isnan(self.state))
        # A lost aircraft can be due out at the very end of a step, where rounding decides.
        recorded = np.fmax(theirs[..., -1], self.state[..., -1])
        only_one = np.isnan(theirs[..., -1] + self.state[..., -1])
        agrees[..., -1] |= only_one & agree(recorded, batch.now, STATE)
        self.differs = ~agrees & np.array(flown)[:, None, None]
        astray = self.differs.any(axis=(1, 2))
        self.in_step = np.array(flown) & (batch.so_far(astray) + batch.at_reset(astray) == 0)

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


@cached_on_argument
def rollout_of(batch: EpisodeBatch) -> ReferenceRollout:
    return ReferenceRollout(batch)


def _earliest(batch: EpisodeBatch, findings: list[Finding]) -> Finding:
    """The first violation in time; of those in one step, the first listed."""
    broken = [(batch.row_of(f.violation), place) for place, f in enumerate(findings) if f.violation]
    return findings[min(broken)[1]] if broken else findings[0]


@checks.episode("dynamics.lockstep")
def dynamics(batch: EpisodeBatch) -> Iterator[Finding]:
    _ = batch.masks  # without them, a wrong mask would be taken for wrong dynamics
    rollout = rollout_of(batch)
    yield Finding(int(rollout.in_step.sum()))
    if (differs := rollout.differs).any():
        yield _earliest(
            batch,
            [
                batch.expect(
                    name, getattr(batch, name), rollout.state[..., k], differs[..., k], STATE
                )
                for k, name in enumerate(STATE_FIELDS)
            ],
        )


@checks.episode("mask.lockstep")
def mask(batch: EpisodeBatch) -> Iterator[Finding]:
    rollout = rollout_of(batch)
    legal = rollout.seen[:, rollout.mask_offset :] > 0
    yield Finding(int(rollout.in_step.sum()))
    if (batch.masks != legal)[rollout.in_step].any():
        in_step = rollout.in_step[:, None]
        each = [(c, legal[:, 1 + c :: N_CLEARANCES]) for c in range(N_CLEARANCES)]
        yield _earliest(batch, [expect_legal(batch, c, expected, in_step) for c, expected in each])


@checks.episode("termination.lockstep")
def termination(batch: EpisodeBatch) -> Iterator[Finding]:
    rollout = rollout_of(batch)
    yield batch.expect("terminated", batch.terminated, rollout.terminated, rollout.in_step)
    yield batch.expect("truncated", batch.truncated, rollout.truncated, rollout.in_step)


def _same_ending(batch: EpisodeBatch, rollout: ReferenceRollout) -> Array:
    """The frames in step whose `terminated` agrees too, since much follows from it."""
    same: Array = rollout.in_step & (batch.terminated == rollout.terminated)
    return same


@checks.episode("info.lockstep")
def info(batch: EpisodeBatch) -> Iterator[Finding]:
    rollout = rollout_of(batch)
    where, findings = _same_ending(batch, rollout), []
    for key in rollout.infos[0]:
        if key not in ("n", "m"):  # these belong to the scenario
            actual, expected = batch.info(key), rollout.info(key)
            rows = where[:, None] if actual.ndim > 1 else where
            if expected.dtype.kind == "f":
                findings.append(batch.expect(key, actual, expected, rows, batch.info_tolerance))
            else:
                findings.append(batch.expect(key, actual, expected, rows))
    yield _earliest(batch, findings)


@checks.episode("observation.lockstep")
def observation(batch: EpisodeBatch) -> Iterator[Finding]:
    rollout = rollout_of(batch)
    expected, where = rollout.seen[:, : rollout.mask_offset].astype(float), rollout.in_step
    yield Finding(int(where.sum()))
    if not agree(batch.features, expected, SEEN)[where].all():
        findings = [
            batch.expect(
                f"feature {name}",
                batch.feature(name),
                expected[:, k:-N_GLOBALS:N_FEATS],
                where[:, None],
                SEEN,
            )
            for k, name in enumerate(FEATURE_NAMES)
        ]
        findings += [
            batch.expect(f"the {name} feature", batch.features[:, k], expected[:, k], where, SEEN)
            for k, name in enumerate(GLOBAL_NAMES, start=-N_GLOBALS)
        ]
        yield _earliest(batch, findings)


@checks.episode("reward.lockstep")
def reward(batch: EpisodeBatch) -> Iterator[Finding]:
    rollout = rollout_of(batch)
    where = _same_ending(batch, rollout) & (batch.step > 0)
    finding = batch.expect(
        "the reward", batch.reward, rollout.reward, where, batch.reward_tolerance
    )
    if violation := finding.violation:
        costs = rollout.costs[batch.row_of(violation)]._asdict().items()
        terms = ", ".join(f"{name.replace('_', '-')} {cost:.7g}" for name, cost in costs)
        finding = replace(finding, violation=replace(violation, details=f"The costs due: {terms}."))
    yield finding
