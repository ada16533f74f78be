"""Pinned cases: whole episodes whose results are written in the spec."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.core.findings import Finding, unless
from flightspec.conformance.core.trace import Episode, Trace
from flightspec.conformance.envs.flight4d.checks.registry import checks
from flightspec.conformance.envs.flight4d.exact.lockstep import has_close_call, lockstep_of
from flightspec.conformance.envs.flight4d.rounding import FLOAT32, rounding_of
from flightspec.conformance.envs.flight4d.table import SINGLE, STATE, FrameTable
from flightspec.reference.flight4d.constants import SPEC
from flightspec.spec import Tolerance


def outcome(table: FrameTable) -> dict[str, Any]:
    last = table.frames[-1]
    return {
        "steps": len(table.frames) - 1,
        "terminated": last.terminated,
        "truncated": last.truncated,
        "info": last.info,
        "return": float(table.reward.sum()),
        "headings": table.heading[-1],
    }


def playing(
    trace: Trace, config: dict[str, Any], seed: int, actions: list[int]
) -> Iterator[Episode]:
    """The episodes that followed this script to its end, or to an end of their own."""
    for episode in trace.episodes:
        if episode.seed == seed and not episode.settings:
            played = episode.actions
            whole = played == actions or (
                episode.frames[-1].ended and played == actions[: len(played)]
            )
            if whole and episode.config == SPEC.configure(config):
                yield episode


def matches(table: FrameTable, expected: dict[str, Any]) -> Finding:
    tolerance = SINGLE if SINGLE in (table.reward_tolerance, table.info_tolerance) else STATE
    if table.float32:
        tolerance = Tolerance(FLOAT32.absolute + rounding_of(table).seconds.max(), FLOAT32.relative)
    difference = first_difference(outcome(table), expected, "", tolerance)
    if difference and table.float32 and has_close_call(table):
        return Finding(0)
    return unless(difference, table.frames[-1].event)


def pinned_case(case: dict[str, Any], trace: Trace) -> Iterator[Finding]:
    for episode in playing(trace, case["config"], case["seed"], case["actions"]):
        # The same result by way of other states, as with no exit at all, shows nothing.
        table = FrameTable(episode)
        finding, alike = matches(table, case["expected"]), lockstep_of(table).in_step
        yield finding if alike[-1] else finding.uncounted()


WORLDS = SPEC.file("worlds.json")
_WORLDS_BY_SEED: dict[Any, list[dict[str, Any]]] = {
    seed: [world for run in WORLDS["policies"].values() for world in run if world["seed"] == seed]
    for seed in {world["seed"] for run in WORLDS["policies"].values() for world in run}
}


@checks.trace("case.sixty-four-worlds")
def pinned_worlds(trace: Trace) -> Iterator[Finding]:
    for seed in sorted(_WORLDS_BY_SEED.keys() & {episode.seed for episode in trace.episodes}):
        for world in _WORLDS_BY_SEED[seed]:
            result = world["result"]
            info = {key: result[key] for key in trace.model.info_keys if key in result}
            expected = {"steps": result["steps"], "info": info, "return": result["return"]}
            for episode in playing(trace, WORLDS["config"], seed, world["actions"]):
                yield matches(FrameTable(episode), expected)


for _name, _case in SPEC.cases.items():
    checks.trace(f"case.{_name}")(partial(pinned_case, _case))
