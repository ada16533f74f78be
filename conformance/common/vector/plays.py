"""Draw the scripts of batches, by playing them."""

import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.common.vector.player import BatchPlayer, OpenBatch
from flightspec.conformance.common.vector.script import BatchScript, Move
from flightspec.conformance.common.vector.trace import (
    BatchTrace,
)
from flightspec.conformance.core.model import Config
from flightspec.conformance.core.script import Make

WIDE, WIDE_IN_SUBPROCESSES = 35, 6
"""The lanes of the widest batch: past a block of 32, and a multiple of no usual width."""
WIDE_STEPS = 6
FEWEST_STEPS, MOST_STEPS = 24, 150
LONGEST_WAIT = 1_010
"""Steps to wait for a first episode to end, where the spec sets no horizon."""
EAGERNESS = (1.0, 0.3, 0.08, 0.6)
"""How often each lane does not idle, so that episodes end at different steps and in all ways."""
PARTIAL_RESET_CHANCE = 0.1


def draw_scripts(player: BatchPlayer, rng: random.Random) -> Iterator[BatchTrace]:
    """Draw and play scripts: in each mode, the defaults and another configuration."""
    session, draw = player.session, partial(_draw, player, rng)
    defaults, ends = session.complete({}), True
    for mode in player.offers.modes:
        trace = draw(defaults, 4, mode, patient=ends)
        ends = trace.first_end is not None
        yield trace
    for mode in player.offers.modes:
        yield draw(_sample_config(player, rng), 3, mode, listed=True, interrupted=True)
    wide = WIDE_IN_SUBPROCESSES if player.offers.in_subprocesses else WIDE
    yield draw(defaults, wide, player.offers.default_mode, most=WIDE_STEPS)
    yield draw(_sample_config(player, rng), 5, player.offers.default_mode)


def _sample_config(player: BatchPlayer, rng: random.Random) -> Config:
    """Draw arguments that a batch of one accepts. Another rule is about those it refuses."""
    session = player.session
    config = session.complete(session.model.sample_config(rng))
    return config if session.run([Make("env", config)], False).made else session.complete({})


def _draw(
    player: BatchPlayer,
    rng: random.Random,
    config: Config,
    count: int,
    mode: str,
    *,
    listed: bool = False,
    interrupted: bool = False,
    patient: bool = False,
    most: int = MOST_STEPS,
) -> BatchTrace:
    """Play until each lane is well into a later episode. `interrupted` adds partial resets."""
    seeds = [rng.randrange(1, SEEDS - count) for _ in range(count)]
    seed = seeds if listed and player.offers.takes_lists else seeds[0]
    script = BatchScript(config, count, mode, seed, idle=0)
    batch, space, model = player.open(script), player.action_space, player.session.model
    if not model.is_discrete:
        script = replace(script, idle=space.sample(rng))
    horizon = model.step_limit(model.configure(config))
    wait = max(horizon + 2, LONGEST_WAIT * ("own-horizon" not in player.session.model.spec.traits))
    effort = player.session.effort
    wait, most = effort.repeats(wait), min(most, int(min(effort.longest, MOST_STEPS)))

    def choose(lane: int) -> object:
        mask = batch.mask_of(lane)
        if rng.random() > EAGERNESS[lane % len(EAGERNESS)] and space.allows(script.idle, mask):
            return script.idle
        action = space.sample(rng, None if model.has_masks and rng.random() < 0.05 else mask)
        return script.idle if action is None else action

    def moves(batch: OpenBatch) -> Iterator[Move]:
        ends, last = [0] * count, most
        for step in range(wait + most):
            ends = [
                n + lane.ended for n, lane in zip(ends, batch.trace.calls[-1].lanes, strict=True)
            ]
            if patient and not any(ends) and step < wait:
                last = max(most, step + FEWEST_STEPS)
            enough = step >= FEWEST_STEPS and min(ends) > 0 and sum(ends) >= 2 * count
            if enough or step >= last:
                return
            if interrupted and mode in player.offers.partial_modes and step:
                just_ended = any(lane.ended for lane in batch.trace.calls[-1].lanes)
                if rng.random() < (0.5 if just_ended else PARTIAL_RESET_CHANCE):
                    chosen = 1 + rng.randrange(count - 1)  # so that lane 0 plays its episodes out
                    yield Move("reset", [lane == chosen for lane in range(count)])
                    ends[chosen] += not ends[chosen]
            yield Move("step", [choose(lane) for lane in range(count)])

    trace = batch.play(script, moves)
    player.remember(trace)
    return trace
