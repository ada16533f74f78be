"""Plays that suit any environment: each makes twins that differ in one respect."""

import random
from itertools import chain, cycle, islice
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates.worker.spaces import is_sample
from flightspec.conformance.core.model import Config
from flightspec.conformance.core.script import FORMS, Restart
from flightspec.conformance.core.session import Play, RemoteEnv, Session, play
from flightspec.conformance.core.statuses import ENDS_PLAY

SEEDS = 2**31 - 1
EXTRA_PROCESSES = 2
MEMORY_LOOKS = 3


def wander(
    env: RemoteEnv, rng: random.Random, steps: int | None = None, stickiness: float = 0
) -> list[Any]:
    """Take up to `steps` random actions on `env`, most of them legal, and return them.

    `stickiness` is the chance of repeating the last action, which reaches walls and limits sooner.
    """
    session, actions = env.run.session, list[Any]()
    most = min(session.effort.steps if steps is None else steps, session.effort.longest)
    while env.running and len(actions) < most:
        mask = env.frame.mask
        if stickiness and actions and rng.random() < stickiness and _allows(env, actions[-1]):
            action = actions[-1]
        elif not session.model.is_discrete:
            if (action := env.instance.action_space.sample(rng, mask)) is None:
                break
        elif mask is not None and mask.any() and rng.random() < 0.9:
            action = int(rng.choice(np.flatnonzero(mask).tolist()))
        else:
            action = rng.randrange(env.instance.n_actions)
        frame = env.step(action)
        actions.append(frame.action if is_sample(action) and not env.instance.broken else action)
    return actions


def _allows(env: RemoteEnv, action: Any) -> bool:
    if (mask := env.frame.mask) is None:
        return True
    discrete = env.run.session.model.is_discrete
    return bool(mask[action]) if discrete else env.instance.action_space.allows(action, mask)


def _settings(session: Session, count: int) -> list[tuple[Config, int]]:
    """Configurations with a seed each, the default one first."""
    configs: list[Config] = [{}] + [
        session.model.sample_config(session.rng) for _ in range(count - 1)
    ]
    settings = [(config, session.rng.randrange(1, SEEDS)) for config in configs]
    return settings[: session.effort.repeats(count)]


@play()
def repeat(session: Session) -> None:
    """The same seed twice, seed 0 among them, and then the same unseeded resets."""
    for config, seed in chain(_settings(session, 3), [({}, 0)]):
        with session.script() as run:
            first = run.make("first", **config)
            played = []
            for start in (seed, None, None):
                first.reset(start)
                played.append((start, wander(first, session.rng, None if start else 4)))
            second = run.make("second", **config)
            for start, actions in played:
                second.reset(start)
                second.step(*actions)


@play("api.reset-forgets", "api.resets-differ", "api.no-auto-reset", weight=2)
def reuse(session: Session) -> None:
    """A new instance, against one that was reset in the middle or at the end of other episodes."""
    for config, seed in _settings(session, 4):
        with session.script() as run:
            new = run.make("new", **config)
            new.reset(seed)
            actions = wander(new, session.rng)
            used = run.make("used", **config)
            for steps in (session.rng.randint(1, 4), session.model.step_limit(used.config)):
                used.reset(session.rng.randrange(SEEDS))
                wander(used, session.rng, steps)
                used.reset(seed)
                used.step(*actions)
            for start in (seed, seed, None, seed, None):  # with no step in between
                used.reset(start)
            used.reset(session.rng.randrange(SEEDS))
            used.reset(seed)
            used.step(*actions)


@play("api.reset-forgets", "api.steady-memory", weight=5)
def reset_often(session: Session) -> None:
    """Hundreds of short episodes on one instance, between long ones that must be the same."""
    with session.script(only=("api.reset-forgets", "api.steady-memory", *ENDS_PLAY)) as run:
        env, played, resets = run.make(), [], session.effort.resets
        for _ in range(3):  # so that no power of two brings the same seed round again
            env.reset(seed := session.rng.randrange(SEEDS))
            played.append((seed, wander(env, session.rng)))
        for count, (seed, actions) in enumerate(islice(cycle(played), resets), start=1):
            env.reset(seed)
            env.step(*actions[: 1 if count <= resets - len(played) else None])
            if count % (resets // MEMORY_LOOKS) == 0:
                env.get("allocated_blocks")


@play("api.caller-writes", "api.copies", weight=2)
def mutate_returned_values(session: Session) -> None:
    """A caller who writes into all that it gets, and one who plays on a copy first."""
    if "python" in session.lacks:
        return
    for config, seed in _settings(session, 3):
        with session.script(only=("api.caller-writes", "api.copies")) as run:
            alone = run.make("alone", **config)
            alone.reset(seed)
            actions = wander(alone, session.rng)
            alone.reset()
            written = run.make("written", **config)
            written.reset(seed)
            for action in actions:
                written.get("overwrite_returned")
                written.step(action)
            written.get("overwrite_returned")
            written.reset()
            fork = session.rng.randint(min(len(actions) // 2, 3), len(actions) // 2)
            scout = run.make("scout", **config)
            scout.reset(seed)
            scout.step(*actions[:fork])
            detour = wander(scout, session.rng, 2 * session.effort.steps)
            for how in ("deep copy", "pickle"):
                source = run.make("source", **config)
                source.reset(seed)
                source.step(*actions[:fork])
                source.get("play_copy", how, actions[fork:])
                source.get("play_copy", how, detour)  # shows state that changes late, or not alike
                source.step(*actions[fork:])
                source.reset()


@play("api.isolated")
def interleave(session: Session) -> None:
    """One instance alone, against one that takes turns with another of a different set-up."""
    for (config, seed), (other_config, other_seed) in zip(
        _settings(session, 3), _settings(session, 3)[::-1], strict=False
    ):
        with session.script() as run:
            alone = run.make("alone", **config)
            alone.reset(seed)
            actions = wander(alone, session.rng)
            alone.reset()
            shared, other = run.make("shared", **config), run.make("other", **other_config)
            shared.reset(seed)
            other.reset(other_seed)
            for action in actions:
                if not wander(other, session.rng, 1):
                    other.reset()
                shared.step(action)
            other.reset()
            shared.reset()


@play("mask.read-only", "api.action-types", "api.action-untouched", weight=2)
def ask_differently(session: Session) -> None:
    """Never ask for the mask, ask for it three times, and send actions as NumPy does."""
    if not session.model.is_discrete:
        return
    for config, seed in _settings(session, 3):
        with session.script() as run:
            usual = run.make("usual", **config)
            usual.reset(seed)
            actions = wander(usual, session.rng)
            if session.model.has_masks:
                quiet = run.make("quiet", **config)
                quiet.reset(seed, ask_mask=False)
                quiet.step(*actions, ask_mask=False)
                curious = run.make("curious", **config)
                curious.reset(seed)
                for action in actions:
                    curious.call("action_masks")
                    curious.call("action_masks")
                    curious.step(action)
            if "python" not in session.lacks:
                for shift in range(len(FORMS) - 1 if len(actions) < len(FORMS) else 1):
                    numpy = run.make("numpy", **config)
                    numpy.reset(seed)
                    for action, form in zip(actions, cycle(FORMS[1 + shift :])):
                        numpy.step(action, form=form)


@play("surface.defaults", "api.constructs", weight=2)
def rely_on_defaults(session: Session) -> None:
    """No arguments, against every default spelt out."""
    if not session.model.arguments:
        return
    for _ in range(6):
        with session.script() as run:
            spelt_out, seed = run.make("spelt-out"), session.rng.randrange(SEEDS)
            spelt_out.reset(seed)
            actions = wander(spelt_out, session.rng, session.model.step_limit(spelt_out.config))
            bare = run.make_with("bare", {})
            bare.reset(seed)
            bare.step(*actions)


@play(
    "api.global-generators",
    "api.gymnasium-env",
    "api.check-env",
    "api.reset-options",
    "api.space-seeding",
)
def inspect_python(session: Session) -> None:
    with session.script() as run:
        env = run.make()
        env.get("global_generators")
        for seed in (session.rng.randrange(SEEDS), None):
            env.reset(seed)
            wander(env, session.rng)
        unseeded = run.make("unseeded")
        unseeded.reset()
        env.get("global_generators")
    with session.script() as run:
        env = run.make()
        env.get("bases")
        env.get("sample_twice")
        env.get("reset_with_options")
    with session.script(only=["api.check-env"]) as run:
        env = run.make()
        env.get("bases")
        env.get("check_env")


@play("api.time-limit", "surface.arguments")
def construct(session: Session) -> None:
    for config, _ in _settings(session, 16 if session.model.arguments else 1):
        with session.script() as run:
            run.make(**config)


@play("api.closes-twice", "api.render-keeps-generator", "api.pickles")
def render_and_close(session: Session) -> None:
    with session.script(
        only=["api.closes-twice", "api.render-keeps-generator", "api.pickles"]
    ) as run:
        env = run.make()
        env.reset(session.rng.randrange(SEEDS))
        env.get("plain_pickle")
        env.get("generator_around_render")
        env.get("close")
        env.get("close")


@play("api.same-in-any-process", weight=6)
def change_process(session: Session) -> None:
    """The same episodes in three processes, since two may order a small set alike by chance."""
    session.client.warm_up(EXTRA_PROCESSES)
    with session.script() as run:
        played = []
        for config, seed in _settings(session, 3):
            env = run.make(**config)
            env.reset(seed)
            played.append((config, seed, wander(env, session.rng)))
        starts = []
        for _ in range(session.effort.starts):  # for a fault that shows on one seed in several
            env.reset(seed := session.rng.randrange(SEEDS))
            starts.append((seed, wander(env, session.rng, min(session.effort.steps // 10, 4))))
        for _ in range(EXTRA_PROCESSES):
            run.play([Restart()])
            for config, seed, actions in played:
                env = run.make(**config)
                env.reset(seed)
                env.step(*actions)
            for seed, actions in starts:
                env.reset(seed)
                env.step(*actions)


COMMON_PLAYS: tuple[Play, ...] = (
    repeat,
    reuse,
    interleave,
    ask_differently,
    rely_on_defaults,
    inspect_python,
    construct,
    mutate_returned_values,
    reset_often,
)
LAST_PLAYS: tuple[Play, ...] = (change_process, render_and_close)
"""Played once, however many rounds there are."""
