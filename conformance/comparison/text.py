"""A comparison in words and figures, which the terminal and the page share."""

from collections.abc import Sequence

from flightspec.conformance.comparison.paired import CONFIDENCE, Contrast, Pair
from flightspec.conformance.comparison.pins import Regression, describe_move
from flightspec.conformance.comparison.runs import Comparison
from flightspec.conformance.episodes.task import Measure
from flightspec.conformance.output.terminal import columns


def comparison_lines(comparison: Comparison) -> list[str]:
    task, seeds, runs = comparison.task, comparison.seeds, comparison.runs
    names = [measure.name for measure in task.measures]
    where = comparison.impl or "the reference"
    lines = [f"{task.spec.title} on {where}: {worlds_text(seeds)}.", *task.description(), ""]
    observed = [
        [
            run.policy,
            *(mean_text(m, run.means[m.name], len(seeds)) for m in task.measures),
            ", ".join(f"{reason} {count}" for reason, count in run.reasons.items()),
        ]
        for run in runs
    ]
    lines += columns([["Policy", *names, "Ended by"], *observed], words=(0, -1))
    exact = [
        [run.policy, *(measure_text(m, run.expected[m.name]) for m in task.measures)]
        for run in runs
        if run.expected
    ]
    if exact:
        lines += ["", "Exact expectation over all worlds", *columns([["Policy", *names], *exact])]
    if left_out := left_out_lines(comparison):
        lines += ["", *left_out]
    return lines + [line for pair in comparison.pairs for line in ("", *pair_lines(pair))]


def left_out_lines(comparison: Comparison) -> list[str]:
    """One line for each reason why an exact expectation is missing."""
    runs = comparison.runs
    return [
        f"The exact expectation is left out for "
        f"{', '.join(run.policy for run in runs if run.expected_left_out == why)}. {why}"
        for why in dict.fromkeys(run.expected_left_out for run in runs)
        if why
    ]


def tie_text(pair: Pair) -> str:
    """What to say of a pair that ties on every measure."""
    if pair.identical:
        return "identical results in every world."
    return f"every world ties on {', '.join(pair.contrasts)}, but some episodes differ otherwise."


def pair_lines(pair: Pair) -> list[str]:
    title = f"{pair.first} minus {pair.second}"
    if pair.all_tied:
        return [f"{title}: {tie_text(pair)}"]
    header = ["", "Mean", f"{CONFIDENCE:.0%} interval", "Wins", "Ties", "Losses", "Exact p", ""]
    rows = [_contrast_row(contrast) for contrast in pair.contrasts.values()]
    lines = columns([header, *rows], words=(0, -1))
    if pair.widest:
        worlds = (
            f"seed {seed} ({mine:.4g} against {theirs:.4g})" for seed, mine, theirs in pair.widest
        )
        lines.append(f"Returns differ most in {', '.join(worlds)}.")
    return [title, *(f"  {line}" for line in lines)]


def regression_lines(regression: Regression, worlds: int, no_worse: bool) -> list[str]:
    """How a policy stands against its pin. The last line is the verdict."""
    name, pinned = regression.pair.first, regression.pair.second
    if not regression.moved:
        return [f"{name} is as pinned in every world."]
    seed, found = regression.moved[0]
    moved = f"{name} moved in {len(regression.moved)} of {worlds} worlds."
    lines = [
        *pair_lines(regression.pair),
        f"{moved} The first is seed {seed}: {describe_move(found)}.",
    ]
    if no_worse and regression.worse:
        lines.append(
            f"{name} is significantly worse than {pinned} on {', '.join(regression.worse)}."
        )
    elif no_worse:
        lines.append(f"{name} is not significantly worse than {pinned}.")
    return lines


def _contrast_row(contrast: Contrast) -> list[str]:
    measure = contrast.measure
    return [
        measure.name,
        measure_text(measure, contrast.difference, "+"),
        interval_text(contrast) or "none",
        *map(str, (contrast.wins, contrast.ties, contrast.losses)),
        "" if contrast.p_value is None else f"{contrast.p_value:.2g}",
        contrast.verdict,
    ]


def interval_text(contrast: Contrast) -> str:
    return " to ".join(measure_text(contrast.measure, end, "+") for end in contrast.interval or ())


def worlds_text(seeds: Sequence[int]) -> str:
    if len(seeds) == 1:
        return f"1 world, seed {seeds[0]}"
    in_order = list(seeds) == list(range(seeds[0], seeds[0] + len(seeds)))
    return f"{len(seeds)} worlds" + (f", seeds {seeds[0]} to {seeds[-1]}" if in_order else "")


def mean_text(measure: Measure, mean: float, count: int) -> str:
    return f"{round(mean * count)}/{count}" if measure.yes_no else measure_text(measure, mean)


def measure_text(measure: Measure, value: float, sign: str = "") -> str:
    return f"{value:{sign}.1%}" if measure.yes_no else f"{value:{sign}.4f}"
