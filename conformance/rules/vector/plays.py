"""Draw trials, by playing them."""

import math
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from flightspec.conformance.core.model import Config
from flightspec.conformance.core.script import Make, Reset, Script
from flightspec.conformance.rules.plays import SEEDS
from flightspec.conformance.rules.vector.player import BatchPlayer, OpenBatch
from flightspec.conformance.rules.vector.runs import BatchRun
from flightspec.conformance.rules.vector.trial import Trial, TrialMove

WIDE, WIDE_IN_SUBPROCESSES = 35, 6
"""Past a block of 32 lanes, and a multiple of no usual width."""
WIDE_STEPS = 6
FEWEST_STEPS, MOST_STEPS = 24, 150
LONGEST_WAIT = 1_010
"""Steps to wait for a first episode to end, where the spec sets no horizon."""
SECONDS_A_TRIAL = 0.6
"""Where time is short. A trial is played about ten times over."""
EAGERNESS = (1.0, 0.3, 0.08, 0.6)
"""How often each lane does not idle, so that episodes end at different steps and in all ways."""
PARTIAL_RESET_CHANCE = 0.1


def draw_trials(player: BatchPlayer, rng: random.Random) -> Iterator[BatchRun]:
    """For each mode, the defaults with one seed and another configuration with a list."""
    session, draw = player.session, partial(_draw, player, rng)
    defaults, ends = session.complete({}), True
    for mode in player.modes:
        run = draw(defaults, 4, mode, patient=ends)
        ends = run.first_end is not None
        yield run
    for mode in player.modes:
        yield draw(_sample_config(player, rng), 3, mode, listed=True, interrupted=True)
    wide = WIDE_IN_SUBPROCESSES if player.in_subprocesses else WIDE
    yield draw(defaults, wide, player.default_mode, most=WIDE_STEPS)
    yield draw(_sample_config(player, rng), 5, player.default_mode)
    if options := _common_start(player, defaults, rng):
        yield draw(defaults, 4, player.default_mode, options=options)


def _sample_config(player: BatchPlayer, rng: random.Random) -> Config:
    """One that a batch of one accepts, since another rule is about those that it refuses."""
    session = player.session
    config = session.complete(session.model.sample_config(rng))
    return config if session.run([Make("env", config)], False).made else session.complete({})


def _common_start(player: BatchPlayer, config: Config, rng: random.Random) -> Config | None:
    """The options with which the plug-in sets a start, if the port's seeds are its own."""
    script: Script = [Make("env", config), Reset("env", rng.randrange(SEEDS))]
    episodes = player.session.run(script, judged=False).episodes
    return episodes[0].options if episodes else None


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
    options: Config | None = None,
) -> BatchRun:
    """Play until each lane is well into a later episode. `interrupted` adds partial resets."""
    seeds = [rng.randrange(1, SEEDS - count) for _ in range(count)]
    seed = seeds if listed and player.takes_lists else seeds[0]
    trial = Trial(config, count, mode, seed, idle=0, options=options)
    batch, space, model = player.open(trial), player.action_space, player.session.model
    if not model.is_discrete:
        trial = replace(trial, idle=space.sample(rng))
    horizon = model.step_limit(model.configure(config))
    wait = max(horizon + 2, LONGEST_WAIT * ("own-horizon" not in player.spec.traits))
    deadline = time.monotonic() + SECONDS_A_TRIAL if player.deadline < math.inf else math.inf

    def choose(lane: int) -> object:
        mask = batch.mask_of(lane)
        if rng.random() > EAGERNESS[lane % len(EAGERNESS)] and space.allows(trial.idle, mask):
            return trial.idle
        action = space.sample(rng, None if model.has_masks and rng.random() < 0.05 else mask)
        return trial.idle if action is None else action

    def moves(batch: OpenBatch) -> Iterator[TrialMove]:
        ends, last = [0] * count, most
        for step in range(wait + most):
            ends = [n + lane.ended for n, lane in zip(ends, batch.run.calls[-1].lanes, strict=True)]
            if patient and not any(ends) and step < wait:
                last = max(most, step + FEWEST_STEPS)
            enough = step >= FEWEST_STEPS and min(ends) > 0 and sum(ends) >= 2 * count
            if enough or step >= last or (step > 1 and time.monotonic() > deadline):
                return
            if interrupted and mode in player.partial_modes and step:
                just_ended = any(lane.ended for lane in batch.run.calls[-1].lanes)
                if rng.random() < (0.5 if just_ended else PARTIAL_RESET_CHANCE):
                    chosen = 1 + rng.randrange(count - 1)  # so that lane 0 plays its episodes out
                    yield TrialMove("reset", [lane == chosen for lane in range(count)])
                    ends[chosen] += not ends[chosen]
            yield TrialMove("step", [choose(lane) for lane in range(count)])

    run = batch.play(trial, moves)
    player.remember(run)
    return run
