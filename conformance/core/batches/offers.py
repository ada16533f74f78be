"""Find out which autoreset modes, partial resets and ways of seeding a vector environment has."""

from collections.abc import Callable
from dataclasses import replace

from flightspec.conformance.core.batches.player import BatchPlayer
from flightspec.conformance.core.batches.probes.lanes import (
    AUTORESET_MODES,
    DISABLED,
    NEXT_STEP,
    SAME_STEP,
)
from flightspec.conformance.core.batches.script import BatchScript, Move
from flightspec.conformance.core.findings import BatchStopped
from flightspec.conformance.core.session import Offers, Session


def fit_to_batches(session: Session) -> Session:
    """A session that knows what its batches offer. Raises `BatchStopped` if none is built."""
    offers = _find_offers(session)
    offered = {
        "next-step": NEXT_STEP in offers.modes,
        "same-step": SAME_STEP in offers.modes,
        "seed-lists": offers.takes_lists,
        "partial-resets": offers.partial_modes,
    }
    lacks = {feature for feature, has in offered.items() if not has}
    return replace(session, offers=offers, found_lacking=session.found_lacking | lacks)


def _find_offers(session: Session) -> Offers:
    """Try a batch of two lanes out."""
    script = BatchScript(session.complete({}), 2, NEXT_STEP, seed=1, idle=None)
    player = BatchPlayer(session)
    facts = player.open(script).value
    default = facts["declared_mode"] or NEXT_STEP
    offers = Offers((default,), in_subprocesses=facts["in_subprocesses"])
    if facts["is_vec_env"]:
        return offers
    player.offers = offers
    in_mode = {mode: replace(script, mode=mode) for mode in (default, *AUTORESET_MODES)}
    modes = tuple(m for m in in_mode if m == default or _tried(_takes_mode, player, in_mode[m]))
    return replace(
        offers,
        modes=modes,
        takes_lists=_tried(BatchPlayer.play, player, replace(in_mode[default], seed=[1, 2])),
        partial_modes=frozenset(m for m in modes if _tried(_resets_some, player, in_mode[m])),
    )


def _tried(
    test: Callable[[BatchPlayer, BatchScript], object], player: BatchPlayer, script: BatchScript
) -> bool:
    """Whether a test comes out true. An exception in the batch is its way to refuse."""
    try:
        return bool(test(player, script))
    except BatchStopped as stopped:
        if stopped.findings[0].rule == "api.responsive":
            raise
        return False


def _takes_mode(player: BatchPlayer, script: BatchScript) -> bool:
    """Whether it has the script's mode. A `**kwargs` that swallows the argument is no offer."""
    facts = player.open(script).value
    return bool(facts["names_mode"] or facts["declared_mode"] == script.mode)


def _resets_some(player: BatchPlayer, script: BatchScript) -> bool:
    """Whether it heeds a `reset_mask`. It may overlook one, unless it has no other way to go on."""
    step = Move("step", [player.action_space.sample(player.session.rng)] * 2)
    partly = player.play(replace(script, moves=(step, Move("reset", [True, False]))))
    wholly = replace(script, moves=(step, Move("reset", [True, True])))
    if script.mode == DISABLED or not _tried(BatchPlayer.play, player, wholly):
        return True
    left, reset = partly.calls[-1].start_of(1), player.play(wholly).lanes[1][-1]
    return player.compare.only("observation").frames(left, reset) is not None
