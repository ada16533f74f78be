"""The gate: a team's environment must fly as the scored one does, for as long as it flies.

The rules of `check` would hold a team to the whole mask and to every ending, and one that masks
more would block them all. So the two environments are played side by side, on the team's own mask.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from flightspec.conformance.core.candidates.remote import RemoteObject
from flightspec.conformance.envs.flight4d import gate_probes
from flightspec.conformance.episodes.competition import GateFailure
from flightspec.conformance.episodes.task import Env, Task, Transition
from flightspec.reference.flight4d.actions import IDLE, name_action
from flightspec.reference.flight4d.constants import SPEC

GATE = SPEC.file("competition.toml")["gate"]
COLUMNS = ("altitude", "speed", "x", "y")
# What shows the aircraft of an environment that has no `sim.flights`.
INFO = ("d_alt_exit", "dt_exit", "congestion_events")


def find_failure(team: RemoteObject, task: Task) -> GateFailure | None:
    """The first way in which `team`, which is built already, differs from the reference."""
    scored, rates = task.make_reference(), GATE["clearance_rates"]
    for seed in range(GATE["episodes"]):
        actions: list[int] = []
        for rule, what in _play(team, scored, seed, rates[seed % len(rates)], actions):
            when = f"step {len(actions)}, after {name_action(actions[-1])}" if actions else "reset"
            replay = f"reset(seed={seed}), then the actions {actions}" if actions else ""
            return GateFailure(rule, f"With seed {seed}, at {when}: {what}.", replay)
    return None


def _play(
    team: RemoteObject, scored: Env, seed: int, rate: float, actions: list[int]
) -> Iterator[tuple[str, str]]:
    """Yields the rule and the evidence of each difference. `actions` grows as they are played."""
    rng = np.random.default_rng(seed)
    theirs = team.reset(seed)._replace(state=team.probe("state"))
    info, ended = scored.reset(seed=seed)[1], False
    while True:
        ours = gate_probes.state(scored)
        rule = "dynamics.lockstep" if actions else "scenario.seed-for-seed"
        yield from ((rule, what) for what in _aircraft(theirs, ours["aircraft"], info))
        if actions and theirs.info.get("collided") is True and not info["collided"]:
            yield "termination.lockstep", "yours has a mid-air, and the scored one has none"
        if theirs.ended:
            return
        if ended:
            why = "in a mid-air" if info["collided"] else "at a limit"
            yield "termination.lockstep", f"yours goes on, and the scored episode has ended {why}"
        yield from _masks(theirs, ours["mask"])
        # A team may end an episode at a masked action, so most episodes have none.
        stray = seed % GATE["masked_every"] == 0 and rng.random() < GATE["masked_rate"]
        choices = np.flatnonzero(~ours["mask"] if stray else _own_mask(theirs, len(ours["mask"])))
        acts = len(choices) > 0 and (stray or rng.random() < rate)
        actions.append(int(rng.choice(choices)) if acts else IDLE)
        theirs = next(team.steps(actions[-1:], watch=["state"]))
        *_, terminated, truncated, info = scored.step(actions[-1])
        ended = terminated or truncated


def _shown(frame: Transition, name: str) -> Any:
    return frame.state.get(name) if isinstance(frame.state, dict) else None


def _own_mask(frame: Transition, size: int) -> Any:
    mask = _shown(frame, "mask")
    return mask if isinstance(mask, np.ndarray) else frame.observation[-size:] > 0


def _aircraft(theirs: Transition, ours: Any, info: dict[str, Any]) -> Iterator[str]:
    if (shown := _shown(theirs, "aircraft")) is None:
        for name in INFO:
            if not _close(theirs.info.get(name), info[name]):
                got = np.array2string(np.array(theirs.info.get(name), dtype=object))[:100]
                yield f"it has no sim.flights, and info[{name!r}] is {got}, not {info[name]}"
    elif not isinstance(shown, np.ndarray) or shown.shape != ours.shape:
        yield f"sim.flights does not hold {len(ours)} aircraft"
    else:
        for column, i in np.argwhere(~(abs(shown - ours) <= GATE["tolerance"]).T):
            values = f"{shown[i, column]:.9g}, and the scored one's {ours[i, column]:.9g}"
            yield f"aircraft {i}'s {COLUMNS[column]} is {values}"


def _close(got: Any, wanted: Any) -> bool:
    try:
        gap = abs(np.asarray(got, dtype=float).reshape(np.shape(wanted)) - wanted)
    except (TypeError, ValueError, OverflowError):
        return False
    return bool(np.all(gap <= GATE["tolerance"]))


def _masks(theirs: Transition, legal: Any) -> Iterator[tuple[str, str]]:
    seen, size = theirs.observation, len(legal)
    if not isinstance(seen, np.ndarray) or seen.ndim != 1 or seen.size < size:
        yield "observation.mask-tail", f"the observation is no flat array of {size} or more numbers"
    mask = _own_mask(theirs, size)
    if mask.shape != legal.shape:
        yield "mask.lockstep", f"the mask has {mask.size} entries, and not {size}"
    # A wrapper that masks more may leave the observation as it was.
    if not any(np.array_equal(seen[-size:], either) for either in (mask, legal)):
        yield "observation.mask-tail", f"the observation's last {size} numbers are not the mask"
    for action in np.flatnonzero((mask > 0) & ~legal).tolist():
        yield "mask.lockstep", f"yours allows {name_action(action)}, which the scored one masks"
