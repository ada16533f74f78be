"""Plays that suit any environment: each makes twins that differ in one respect."""

import random
from itertools import cycle

import numpy as np

from flightspec.conformance.checks.environment import Config, Play
from flightspec.conformance.checks.script import FORMS, Restart
from flightspec.conformance.checks.stage import Actor, Stage

SEEDS = 2**31 - 1
TWIN_STEPS = 24
EXTRA_PROCESSES = 2


def wander(actor: Actor, rng: random.Random, steps: int = TWIN_STEPS) -> list[int]:
    """Take random actions, most of them legal, and return them."""
    actions: list[int] = []
    while actor.running and len(actions) < steps:
        mask = actor.frame.mask
        if mask is not None and mask.any() and rng.random() < 0.9:
            actions.append(int(rng.choice(np.flatnonzero(mask).tolist())))
        else:
            actions.append(rng.randrange(actor.instance.n_actions))
        actor.step(actions[-1])
    return actions


def _settings(stage: Stage, count: int) -> list[tuple[Config, int]]:
    """Configurations with a seed each, the default one first."""
    configs: list[Config] = [{}] + [
        stage.environment.sample_config(stage.rng) for _ in range(count - 1)
    ]
    return [(config, stage.rng.randrange(1, SEEDS)) for config in configs]


def repeat(stage: Stage) -> None:
    """The same seed twice, seed 0 among them, and then the same unseeded resets."""
    for config, seed in [*_settings(stage, 3), ({}, 0)]:
        with stage.script() as take:
            first = take.make("first", **config)
            played = []
            for start in (seed, None, None):
                first.reset(start)
                played.append((start, wander(first, stage.rng, TWIN_STEPS if start else 4)))
            second = take.make("second", **config)
            for start, actions in played:
                second.reset(start)
                second.step(*actions)


def reuse(stage: Stage) -> None:
    """A new instance, against one that was reset in the middle or at the end of other episodes."""
    for config, seed in _settings(stage, 4):
        with stage.script() as take:
            new = take.make("new", **config)
            new.reset(seed)
            actions = wander(new, stage.rng)
            used = take.make("used", **config)
            for steps in (stage.rng.randint(1, 4), stage.environment.step_limit(used.config)):
                used.reset(stage.rng.randrange(SEEDS))
                wander(used, stage.rng, steps)
                used.reset(seed)
                used.step(*actions)
            for start in (seed, seed, None, seed, None):  # with no step in between
                used.reset(start)


def interleave(stage: Stage) -> None:
    """One instance alone, against one that takes turns with another of a different set-up."""
    for (config, seed), (other_config, other_seed) in zip(
        _settings(stage, 3), _settings(stage, 3)[::-1], strict=True
    ):
        with stage.script() as take:
            alone = take.make("alone", **config)
            alone.reset(seed)
            actions = wander(alone, stage.rng)
            alone.reset()
            shared, other = take.make("shared", **config), take.make("other", **other_config)
            shared.reset(seed)
            other.reset(other_seed)
            for action in actions:
                if not wander(other, stage.rng, 1):
                    other.reset()
                shared.step(action)
            other.reset()
            shared.reset()


def ask_differently(stage: Stage) -> None:
    """Never ask for the mask, ask for it three times, and send actions as NumPy does."""
    for config, seed in _settings(stage, 3):
        with stage.script() as take:
            usual = take.make("usual", **config)
            usual.reset(seed)
            actions = wander(usual, stage.rng)
            quiet = take.make("quiet", **config)
            quiet.reset(seed, ask_mask=False)
            quiet.step(*actions, ask_mask=False)
            curious = take.make("curious", **config)
            curious.reset(seed)
            for action in actions:
                curious.call("action_masks")
                curious.call("action_masks")
                curious.step(action)
            if "python" not in stage.lacks:
                for shift in range(len(FORMS) - 1 if len(actions) < len(FORMS) else 1):
                    numpy = take.make("numpy", **config)
                    numpy.reset(seed)
                    for action, form in zip(actions, cycle(FORMS[1 + shift :])):
                        numpy.step(action, form=form)


def rely_on_defaults(stage: Stage) -> None:
    """No arguments, against every default spelt out."""
    for _ in range(6):
        with stage.script() as take:
            spelt_out, seed = take.make("spelt-out"), stage.rng.randrange(SEEDS)
            spelt_out.reset(seed)
            actions = wander(spelt_out, stage.rng, stage.environment.step_limit(spelt_out.config))
            bare = take.make_with("bare", {})
            bare.reset(seed)
            bare.step(*actions)


def inspect_python(stage: Stage) -> None:
    with stage.script() as take:
        env = take.make()
        env.get("global_generators")
        for seed in (stage.rng.randrange(SEEDS), None):
            env.reset(seed)
            wander(env, stage.rng)
        unseeded = take.make("unseeded")
        unseeded.reset()
        env.get("global_generators")
    with stage.script() as take:
        env = take.make()
        env.get("bases")
        env.get("check_env")


def change_process(stage: Stage) -> None:
    """The same episodes in three processes, since two may order a small set alike by chance."""
    with stage.script() as take:
        played = []
        for config, seed in _settings(stage, 3):
            env = take.make(**config)
            env.reset(seed)
            played.append((config, seed, wander(env, stage.rng)))
        for _ in range(EXTRA_PROCESSES):
            take.play([Restart()])
            for config, seed, actions in played:
                env = take.make(**config)
                env.reset(seed)
                env.step(*actions)


COMMON_PLAYS: tuple[Play, ...] = (
    repeat,
    reuse,
    interleave,
    ask_differently,
    rely_on_defaults,
    inspect_python,
)
