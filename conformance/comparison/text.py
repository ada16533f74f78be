"""A comparison in words and figures, which the terminal and the page share."""

from collections.abc import Sequence

from flightspec.conformance.comparison.paired import CONFIDENCE, Contrast, Pair
from flightspec.conformance.comparison.pins import Regression, describe_move
from flightspec.conformance.comparison.runs import Comparison
from flightspec.conformance.episodes.task import RETURN, Measure
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.output.terminal import columns
from flightspec.spec.support.words import counted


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


def regression_lines(regression: Regression, worlds: int) -> list[str]:
    """How a policy has moved since it was pinned."""
    seed, found = regression.moved[0]
    moved = f"{regression.pair.first} moved in {len(regression.moved)} of {worlds} worlds."
    first = f"The first is seed {seed}: {describe_move(found)}."
    return [*pair_lines(regression.pair), f"{moved} {first}"]


def conclusion_of(
    comparison: Comparison, regressions: Sequence[Regression] = (), no_worse: bool = False
) -> Conclusion:
    """How the policies stand against their pin or, without one, against each other."""
    worlds = counted(len(comparison.seeds), "world")
    if not regressions:
        return _ranking(comparison, worlds)
    moved = [each for each in regressions if each.moved]
    failed = [each for each in regressions if each.fails(no_worse)]
    names = ", ".join(each.pair.first for each in failed or moved or regressions)
    pin_again = "If that was meant, pin this run with --save."
    if not moved:
        finding = f"{names} played as pinned in every world of {len(comparison.seeds)}."
        return Conclusion(True, finding, next_step="There is nothing to fix.")
    if not failed:
        finding = f"{names} moved, but did no significantly worse than pinned, over {worlds}."
        return Conclusion(True, finding, next_step=pin_again)
    finding = f"{names} moved from the pinned run, over {worlds}."
    if no_worse:
        measures = ", ".join(dict.fromkeys(name for each in failed for name in each.worse))
        finding = f"{names} did significantly worse than pinned on {measures}, over {worlds}."
    return Conclusion(
        False, finding, next_step=f"Look at seed {failed[0].moved[0][0]}. {pin_again}"
    )


def _ranking(comparison: Comparison, worlds: str) -> Conclusion:
    best = max(comparison.runs, key=lambda run: run.means[RETURN.name])
    mean = measure_text(RETURN, best.means[RETURN.name])
    rivals: dict[str, list[str]] = {"identical": [], "unclear": []}
    for pair in comparison.pairs:
        verdict = pair.contrasts[RETURN.name].verdict
        if best.policy in (pair.first, pair.second) and verdict in rivals:
            rivals[verdict].append(pair.second if pair.first == best.policy else pair.first)
    which = "the best" if comparison.pairs else "a"
    finding = f"{best.policy} has {which} mean return over {worlds}: {mean}."
    ties = [f"It ties with {', '.join(rivals['identical'])}."] if rivals["identical"] else []
    if rivals["unclear"]:
        chance = f"Its lead over {', '.join(rivals['unclear'])} could be chance."
        return Conclusion(None, finding, [*ties, chance], "To tell, play more worlds.")
    return Conclusion(
        None, finding, ties, "To judge a later run, give --against a pin of this one."
    )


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
