"""Propose simpler scripts in place of a batch's that fails."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, islice

from flightspec.conformance.core.batches.script import BatchScript
from flightspec.conformance.core.script import Script, halves
from flightspec.conformance.core.session import Session
from flightspec.conformance.core.verdicts import Evidence

MOST_PAIRS, MOST_CUTS = 12, 16


def batch_simplifiers(session: Session) -> list[Callable[[Evidence], Iterable[Script]]]:
    """The ways in which to simplify a batch's script, in order."""
    lanes, defaults = partial(_fewer_lanes, session), partial(_with_defaults, session)
    ways = (lambda script: [script], lanes, lanes, defaults, _fewer_moves, _more_idle)
    return [partial(_simplified, simplify) for simplify in ways]


def _simplified(
    simplify: Callable[[BatchScript], Iterable[BatchScript]], failure: Evidence
) -> Iterator[Script]:
    """Simplify a failure's script, without the steps that follow the failure."""
    whole = BatchScript.of(failure.script)
    steps = [index for index, move in enumerate(whole.moves) if move.kind == "step"]
    cut = whole.until([*steps, len(whole.moves)][failure.step or 0])
    return (script.to_script() for script in simplify(cut) if script != whole)


def _fewer_lanes(session: Session, script: BatchScript) -> Iterator[BatchScript]:
    """Keep one lane, two, a half, or all but one. Lanes that are apart need a list of seeds."""
    count = script.num_envs
    some = sorted({*range(count)[:3], *range(count)[-3:]})
    choices = [*combinations(some, 1), *islice(combinations(some, 2), MOST_PAIRS)]
    choices += [tuple(part) for part in (range(count // 2), range(count // 2, count))]
    choices += [tuple(range(count - 1)), tuple(range(1, count))]
    for lanes in dict.fromkeys(choices):
        if 0 < len(lanes) < count:
            yield (fewer := script.with_lanes(lanes))
            apart = lanes[-1] - lanes[0] >= len(lanes)
            if apart and session.offers.takes_lists and not isinstance(script.seed, list):
                yield replace(fewer, seed=[script.seed_of(lane) for lane in lanes])


def _with_defaults(session: Session, script: BatchScript) -> Iterator[BatchScript]:
    """Use the default arguments, if the actions keep their meaning."""
    model, defaults = session.model, session.complete({})
    sizes = {model.count_actions(model.configure(c)) for c in (defaults, script.config)}
    if script.config != defaults and len(sizes) == 1 and not script.options:
        yield replace(script, config=defaults)


def _fewer_moves(script: BatchScript) -> Iterator[BatchScript]:
    for part in islice(halves(len(script.moves)), 1, MOST_CUTS):
        yield replace(script, moves=script.moves[: part.start] + script.moves[part.stop :])


def _more_idle(script: BatchScript) -> Iterator[BatchScript]:
    busy = script.busy(range(script.num_envs))
    return (script.with_values(dict(busy[part])) for part in halves(len(busy)))
