"""Draw the scripts of batches, by playing them."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from flightspec.conformance.common.plays import SEEDS
from flightspec.conformance.core.batches.player import BatchPlayer, PlayedBatch
from flightspec.conformance.core.batches.probes.lanes import DISABLED
from flightspec.conformance.core.batches.script import BatchScript, Move
from flightspec.conformance.core.model import Config
from flightspec.conformance.core.script import Make
from flightspec.conformance.core.session import Round

WIDE, WIDE_IN_SUBPROCESSES = 35, 6
"""The lanes of the widest batch: past a block of 32, and a multiple of no usual width."""
WIDE_STEPS = 6
FEWEST_STEPS, MOST_STEPS = 24, 150
LONGEST_WAIT = 1_010
"""Steps to wait for a first episode to end, where the spec sets no horizon."""
EAGERNESS = (1.0, 0.3, 0.08, 0.6)
"""How often each lane does not idle, so that episodes end at different steps and in all ways."""
PARTIAL_RESET_CHANCE = 0.1


def draw_scripts(player: BatchPlayer, rounds: Iterable[Round]) -> Iterator[BatchScript]:
    """Draw each round's scripts. A slow candidate gets the least that tests each rule, first."""
    share = player.session.effort.share
    for name in rounds:
        rng = random.Random(f"{name} vector")
        least = _least_scripts(player, rng) if share < 1 else ()
        usual = islice(_usual_scripts(player, rng), None if share == 1 else int(share * 8))
        yield from (batch.script for batch in chain(least, usual))


def _least_scripts(player: BatchPlayer, rng: random.Random) -> Iterator[PlayedBatch]:
    """A few steps of several lanes, and a whole episode of one lane in each mode that restarts."""
    offers = player.offers
    draw = partial(_draw, player, rng, player.session.complete({}))
    yield draw(2, offers.default_mode)
    partly = next((mode for mode in offers.modes if mode in offers.partial_modes), None)
    yield draw(2, partly or offers.default_mode, listed=True, interrupted=True)
    for mode in [mode for mode in offers.modes if mode != DISABLED] or [DISABLED]:
        if (batch := draw(1, mode, patient=True)).first_end is None:
            return
        yield batch


def _usual_scripts(player: BatchPlayer, rng: random.Random) -> Iterator[PlayedBatch]:
    """In each mode, the defaults and another configuration. Then a wide batch, and one more."""
    session, draw = player.session, partial(_draw, player, rng)
    defaults, ends = session.complete({}), session.effort.share == 1
    for mode in player.offers.modes:
        batch = draw(defaults, 4, mode, patient=ends)
        ends = batch.first_end is not None and session.effort.share == 1
        yield batch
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
) -> PlayedBatch:
    """Play until each lane is well into a later episode. `interrupted` adds partial resets."""
    seeds = [rng.randrange(1, SEEDS - count) for _ in range(count)]
    seed = seeds if listed and player.offers.takes_lists else seeds[0]
    script = BatchScript(config, count, mode, seed, idle=0)
    opened, space, model = player.open(script), player.action_space, player.session.model
    if not model.is_discrete:
        script = replace(script, idle=space.sample(rng))
    horizon = model.step_limit(model.configure(config))
    wait = max(horizon + 2, LONGEST_WAIT * ("own-horizon" not in player.session.model.spec.traits))
    most = int(min(most, player.session.effort.longest))
    fewest, batch = min(FEWEST_STEPS, most), PlayedBatch(player, opened, script)

    def choose(lane: int) -> object:
        mask = batch.mask_of(lane)
        if rng.random() > EAGERNESS[lane % len(EAGERNESS)] and space.allows(script.idle, mask):
            return script.idle
        action = space.sample(rng, None if model.has_masks and rng.random() < 0.05 else mask)
        return script.idle if action is None else action

    def moves() -> Iterator[Move]:
        ends, last = [0] * count, most
        for step in range(wait + most):
            ends = [n + lane.ended for n, lane in zip(ends, batch.calls[-1].lanes, strict=True)]
            if patient and not any(ends) and step < wait:
                last = max(most, step + fewest)
            enough = step >= fewest and min(ends) > 0 and sum(ends) >= 2 * count
            if enough or step >= last:
                return
            if interrupted and mode in player.offers.partial_modes and step:
                just_ended = any(lane.ended for lane in batch.calls[-1].lanes)
                chance = 0.5 if just_ended else PARTIAL_RESET_CHANCE
                is_due = step == most - 2 and not any(c.reset_mask for c in batch.calls)
                if rng.random() < chance or is_due:
                    chosen = 1 + rng.randrange(count - 1)  # so that lane 0 plays its episodes out
                    yield Move("reset", [lane == chosen for lane in range(count)])
                    ends[chosen] += not ends[chosen]
            yield Move("step", [choose(lane) for lane in range(count)])

    batch.play(moves())
    player.remember(batch)
    return batch
