"""A comparison as a page: each policy's worlds, the paired differences, and the replays."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from flightspec.conformance.comparison import Comparison, Contrast, Regression, Run, text
from flightspec.conformance.comparison.paired import CONFIDENCE
from flightspec.conformance.comparison.pins import describe_move
from flightspec.conformance.core.differences import first_difference
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.viewer import Ending, Viewer
from flightspec.conformance.output.html import render
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.conformance.timelines.branches import World
from flightspec.conformance.timelines.player import pack_players
from flightspec.conformance.timelines.text import amount
from flightspec.spec import InputError

MOST_CELLS = 1024  # for each policy
MOST_REPLAYS = 256
REFERENCE_DIFFERS = " (on the reference, which differs)"


class Cell(NamedTuple):
    seed: int
    outcome: Ending
    reward: str


class Grid(NamedTuple):
    run: Run
    cells: list[Cell]
    tally: list[tuple[Ending, int]]


def compare_page(
    comparison: Comparison, regressions: Sequence[Regression] = (), no_worse: bool = False
) -> str:
    viewer = get_plugin(comparison.task.spec.name).viewer
    return render(
        Path(__file__).with_name("compare.html"),
        comparison=comparison,
        task=comparison.task,
        grids=[_grid(run, comparison.seeds, viewer) for run in comparison.runs],
        players=pack_players(_worlds(comparison, regressions)),
        regressions=regressions,
        no_worse=no_worse,
        conclusion=text.conclusion_of(comparison, regressions, no_worse),
        confidence=f"{CONFIDENCE:.0%}",
        text=text,
        whisker=_whisker,
        describe_move=describe_move,
    )


def _grid(run: Run, seeds: Sequence[int], viewer: Viewer) -> Grid:
    results = zip(seeds, run.results, strict=True)
    cells = [Cell(seed, viewer.outcome(r), amount(r["return"])) for seed, r in results]
    return Grid(run, cells[:MOST_CELLS], Counter(cell.outcome for cell in cells).most_common())


def _worlds(
    comparison: Comparison, regressions: Sequence[Regression]
) -> Iterator[tuple[int, World | None]]:
    """The worlds to replay, first those that the page names, in case there is no room for all."""
    named = [regression.moved[0][0] for regression in regressions if regression.moved]
    named += [seed for pair in comparison.pairs for seed, _, _ in pair.widest]
    places = {seed: place for place, seed in enumerate(comparison.seeds)}
    for seed in dict.fromkeys([*named, *comparison.seeds[:MOST_REPLAYS]]):
        yield seed, _world(comparison, places[seed])


def _world(comparison: Comparison, place: int) -> World | None:
    """Replay one world on the reference, from a candidate's own scenario if there is one."""
    task, records = comparison.task, [run.records[place] for run in comparison.runs]
    scenario = comparison.impl and records[0]["scenario"]
    try:
        world = World(task, {"scenario": scenario} if scenario else records[0]["start"])
    except InputError:
        return None
    compared = ("steps", "reason", *(measure.name for measure in task.measures))
    for run, record in zip(comparison.runs, records, strict=True):
        branch = world.play(run.policy, actions_of(record))
        claimed, true = (
            {name: r[name] for name in compared} for r in (record["result"], branch.result)
        )
        if first_difference(claimed, true, tolerance=task.tolerance):
            branch.name += REFERENCE_DIFFERS
    return world


def _whisker(contrast: Contrast) -> list[int]:
    """The interval's ends and the mean, from -100 to 100 on the measure's own scale.

    Yes/no outcomes share one scale, on which a narrow interval looks narrow.
    """
    values = [*(contrast.interval or [contrast.difference] * 2), contrast.difference]
    reach = 1.0 if contrast.measure.yes_no else max(map(abs, values)) or 1.0
    return [round(100 * value / reach) for value in values]
