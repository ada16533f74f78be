"""Fly the reference beside the candidate, from the candidate's own scenario."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from flightspec.conformance.core.compare import agree
from flightspec.conformance.core.findings import cached_on_argument
from flightspec.conformance.core.trace import Episode, Unreadable
from flightspec.conformance.envs.flight4d.batch import STATE, EpisodeBatch
from flightspec.conformance.envs.flight4d.probes import ABSENT, STATE_COLUMNS
from flightspec.conformance.envs.flight4d.rounding import rounding_of
from flightspec.conformance.envs.flight4d.rows import Array, within
from flightspec.reference.flight4d import Flight4DEnv
from flightspec.reference.flight4d.actions import IDLE, split_action
from flightspec.reference.flight4d.constants import CLEARANCES, N_FEATS, N_GLOBALS
from flightspec.reference.flight4d.phases import issue
from flightspec.spec import InputError

# In causal order, so that the first to differ is the nearest to the mistake.
STATE_FIELDS = ("t_target", "hold_left", "pulse_left", "level", "speed", "x", "y", "t_exit_actual")
_COLUMNS = [STATE_COLUMNS.index(name) for name in STATE_FIELDS]


@lru_cache(maxsize=64)
def _engine(*config: tuple[str, Any]) -> Flight4DEnv:
    return Flight4DEnv(**dict(config))


def _state(env: Flight4DEnv) -> list[Any]:
    """One list for each of STATE_FIELDS."""
    sector = env.sector
    motion = [(f.altitude, f.velocity, f.x, f.y) for f in sector.sim.flights]
    counters = sector.t_target.tolist(), sector.hold_left.tolist(), sector.pulse_left.tolist()
    return [*counters, *zip(*motion, strict=True), sector.t_exit_actual.tolist()]


def follow(env: Flight4DEnv, action: int, legal: bool) -> tuple[Any, float, bool, bool, Any]:
    """Step the reference, taking the action as `legal` or not, whatever its own mask says."""
    if action == IDLE or env.action_masks()[action] == legal:
        return env.step(action)
    if legal:
        aircraft, clearance = split_action(action)
        issue(env.sector, aircraft, CLEARANCES[clearance], env)
    else:
        env.n_invalids += 1
    seen, reward, terminated, truncated, info = env.step(IDLE)
    return seen, reward - env.w_clearance * legal, terminated, truncated, info


def _is_pulse(action: int) -> bool:
    return action != IDLE and CLEARANCES[split_action(action)[1]].kind == "pulse"


class ReferenceRollout:
    """What the reference gives for the same starts and actions, row for row."""

    def __init__(self, batch: EpisodeBatch) -> None:
        self.float32 = batch.float32
        self.mask_offset = N_FEATS * batch.n_flights + N_GLOBALS
        heading = np.degrees(np.arctan2(batch.uy, batch.ux))
        aircraft = np.stack([batch.x, batch.y, batch.level, batch.speed, heading], axis=2)
        starts = zip(batch.episodes, aircraft[batch.step == 0].tolist(), strict=True)
        rows = [row for episode, flights in starts for row in self._follow(episode, flights)]
        flown, results, self.costs, states = zip(*rows, strict=True)
        seen, reward, terminated, truncated, self.infos = zip(*results, strict=True)
        self.seen, self.reward = np.array(seen), np.array(reward)
        self.terminated, self.truncated = np.array(terminated), np.array(truncated)

        self.state = np.array(states).transpose(0, 2, 1)
        self.differs = ~self._agrees(batch) & np.array(flown)[:, None, None]
        astray = self.differs.any(axis=(1, 2))
        self.in_step = np.array(flown) & (batch.so_far(astray) + batch.at_reset(astray) == 0)

    def _agrees(self, batch: EpisodeBatch) -> Array:
        theirs, rounding = batch.state[:, :, _COLUMNS], rounding_of(batch)
        agrees = agree(theirs, self.state, STATE) | (np.isnan(theirs) & np.isnan(self.state))
        if batch.float32:
            time, place, none = rounding.seconds, rounding.metres, 0 * rounding.metres
            errors = np.stack([time, none, none, none, none, place, place, time], axis=2)
            agrees |= within(theirs, self.state, STATE, errors)
        # A lost aircraft can be due out at the very end of a step, where rounding decides.
        recorded = np.fmax(theirs[..., -1], self.state[..., -1])
        only_one = np.isnan(theirs[..., -1] + self.state[..., -1])
        agrees[..., -1] |= only_one & within(recorded, batch.now, STATE, rounding.seconds)
        shown_alike: Array = agrees | (theirs == ABSENT)
        return shown_alike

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
            legal = bool(seen[env.mask_offset + action])
            alike = earlier.mask is None or earlier.mask[action] == legal
            flown = flown and not (terminated or truncated)
            flown = flown and (alike or (self.float32 and _is_pulse(action)))
            if flown:
                result = env.step(action) if alike else follow(env, action, not legal)
            yield flown, result, env.costs, _state(env)

    def info(self, key: str) -> Array:
        return np.array([info[key] for info in self.infos])


@cached_on_argument
def rollout_of(batch: EpisodeBatch) -> ReferenceRollout:
    return ReferenceRollout(batch)
