"""Which autoreset modes, partial resets and ways of seeding a vector environment offers."""

from dataclasses import replace

from flightspec.conformance.rules.vector.player import BatchPlayer, TrialStopped
from flightspec.conformance.rules.vector.probes.lanes import (
    AUTORESET_MODES,
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
)
from flightspec.conformance.rules.vector.runs import BatchRun
from flightspec.conformance.rules.vector.trial import Trial, TrialMove

FEATURES = {NEXT_STEP: "next-step", SAME_STEP: "same-step"}


def find_offers(player: BatchPlayer) -> set[str]:
    """Tell the player what is offered, and return the features that are not."""
    session = player.session
    trial = Trial(session.complete({}), 2, player.default_mode, seed=1, idle=None)
    facts = player.open(trial).facts
    player.default_mode = facts["declared_mode"] or NEXT_STEP
    player.in_subprocesses = facts["in_subprocesses"]
    trial, player.modes = replace(trial, mode=player.default_mode), [player.default_mode]
    if not facts["is_vec_env"]:
        others = [mode for mode in AUTORESET_MODES if mode != player.default_mode]
        player.modes += [mode for mode in others if _takes_mode(player, replace(trial, mode=mode))]
        player.takes_lists = _tried(player, replace(trial, seed=[1, 2])) is not None
        for mode in player.modes:
            if _resets_some(player, replace(trial, mode=mode)):
                player.partial_modes.add(mode)
    player.forget()
    offered = {feature: mode in player.modes for mode, feature in FEATURES.items()}
    offered |= {"seed-lists": player.takes_lists, "partial-resets": bool(player.partial_modes)}
    return {feature for feature, has in offered.items() if not has}


def _takes_mode(player: BatchPlayer, trial: Trial) -> bool:
    """A `**kwargs` that swallows the argument is no offer."""
    run = _tried(player, trial, opening_only=True)
    return run is not None and (run.facts["names_mode"] or run.facts["declared_mode"] == trial.mode)


def _resets_some(player: BatchPlayer, trial: Trial) -> bool:
    """A batch may refuse a `reset_mask`, or overlook it, unless it has no other way to go on."""
    step = TrialMove("step", [player.action_space.sample(player.session.rng)] * 2)
    partly, wholly = (
        _tried(player, replace(trial, moves=(step, TrialMove("reset", [True, both]))))
        for both in (False, True)
    )
    if partly is None or wholly is None or trial.mode == DISABLED:
        return partly is not None
    other = wholly.lanes[1][-1]
    left = other._replace(observation=partly.calls[-1].lanes[1].observation)
    return player.compare.outputs(left, other) is not None


def _tried(player: BatchPlayer, trial: Trial, opening_only: bool = False) -> BatchRun | None:
    try:
        return BatchRun(trial, player.open(trial).facts, []) if opening_only else player.run(trial)
    except TrialStopped as stopped:
        if stopped.outcome.rule == "api.responsive":
            raise
        return None
