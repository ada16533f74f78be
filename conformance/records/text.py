"""Verdicts on records, for the terminal and as JSON."""

import json
from collections.abc import Iterator
from pathlib import Path

from flightspec.conformance.episodes.starts import KINDS
from flightspec.conformance.output.conclusion import Conclusion
from flightspec.conformance.records.verdicts import Configuration, RecordVerdict, Summary
from flightspec.conformance.records.verifier import Verifier
from flightspec.conformance.timelines.text import amount
from flightspec.spec.loader import format_of
from flightspec.spec.support.destinations import sole_writer
from flightspec.spec.support.files import replacing
from flightspec.spec.support.words import counted, listed

FORMAT = format_of("verification")
_SEEDS_SHOWN = 12
MOST_CONFIGURATIONS = 20


def verdict_line(verdict: RecordVerdict) -> str:
    """One record's verdict. Further lines are indented, so that none can pose as another."""
    return _describe(verdict).replace("\n", "\n    ")


def _describe(verdict: RecordVerdict) -> str:
    where = f"{verdict.status:10} {verdict.file}:{verdict.line}"
    if verdict.status == "verified":
        start = KINDS[str(verdict.start)] if verdict.seed is None else f"seed {verdict.seed}"
        ending = "" if verdict.finished else "unfinished, so it "
        if verdict.task and verdict.task.not_default:
            start += f" with {verdict.task.settings_text(with_defaults=False)}"
        if verdict.repeat:
            return f"{where}  from {start}, repeats an earlier record"
        return f"{where}  from {start}, {ending}earns {earned_text(verdict.earned)}"
    return f"{where}  {place_text(verdict)}{verdict.message}"


def place_text(verdict: RecordVerdict) -> str:
    """What goes before the message: the step, and the seed unless the message opens with it."""
    named = verdict.seed is None or verdict.message.startswith(f"seed {verdict.seed} ")
    seed = [] if named else [f"seed {verdict.seed}"]
    step = [] if verdict.step is None else [f"step {verdict.step}" if verdict.step else "the reset"]
    return f"{', '.join(seed + step)}: " if seed or step else ""


def dispute_text(verdict: RecordVerdict) -> str:
    """What a replay says of a record that is not verified."""
    if verdict.status == "verified":
        return ""
    step = verdict.step
    place = "" if step is None else f" at step {step}" if step else " at the reset"
    cut = verdict.record and not verdict.record["result"]["finished"]
    return (
        f"This record is {verdict.status}{place}: {verdict.message.rstrip('.')}. "
        f"The replay shows the true episode{', and stops there' if cut or step else ''}."
    )


def summary_lines(summary: Summary) -> list[str]:
    """What follows the verdicts in the terminal, before the conclusion."""
    return [*_configuration_lines(summary), *total_lines(summary)]


def _configuration_lines(summary: Summary) -> list[str]:
    """Two lines for each task that was played: its settings, and its figures."""
    lines, configurations = [], summary.configurations
    for each in configurations[:MOST_CONFIGURATIONS]:
        figures = figures_of(each)
        if len(configurations) > 1:
            figures.append(f"mean return earned {earned_text(each.mean_earned)}")
        lines += [
            f"{each.task.spec.title} with {each.task.settings_text()}",
            f"  {', '.join(figures)}",
        ]
    if (more := len(configurations) - MOST_CONFIGURATIONS) > 0:
        lines.append(f"... and {counted(more, 'more configuration')}, which --json lists")
    return lines


def figures_of(each: Configuration) -> list[str]:
    """The counts of one configuration, as phrases."""
    figures = [f"{counted(each.episodes, 'episode')} verified"]
    if each.different_starts < each.episodes:
        figures[0] += f" from only {counted(each.different_starts, 'start')}"
    if each.repeats:
        figures.append(f"{counted(each.repeats, 'repeat')} not counted again")
    if each.unfinished:
        figures[0] += f" ({each.unfinished:,} of them unfinished)"
    others = {name: getattr(each, name) for name in ("rejected", "unreadable")}
    return figures + [f"{count:,} {name}" for name, count in others.items() if count]


def total_lines(summary: Summary) -> list[str]:
    """The expected seeds that are missing, unfinished or repeated, and the mean if there is one."""
    gaps = summary.coverage.gaps if summary.coverage else {}
    lines = [
        f"{name.capitalize()} seeds: {listed(seeds, _SEEDS_SHOWN)}"
        for name, seeds in gaps.items()
        if seeds
    ]
    if summary.mean_earned is not None:
        lines.append(f"Mean return earned: {earned_text(summary.mean_earned)}")
    return lines


def conclusion_of(verifier: Verifier) -> Conclusion:
    """Whether every record is true and every expected seed has one, once all have been read."""
    summary, coverage = verifier.summary, verifier.summary.coverage
    others = {"rejected": summary.rejected, "unreadable": summary.unreadable}
    records = counted(summary.verified + sum(others.values()), "record")
    counts = "".join(f", {count:,} {status}" for status, count in others.items() if count)
    where = verifier.impl or "the reference"
    finding = f"{summary.verified:,} of {records} verified on {where}{counts}."
    said = []
    if coverage:
        share = f"{len(coverage.earned):,} of {len(coverage.seeds):,}"
        said.append(f"{share} expected seeds have a finished record.")
    said += _cautions(summary)
    if verifier.precision != "float64":
        said.append(f"Values were compared within {verifier.precision}'s tolerance.")
    if summary.first_unverified:
        next_step = f"Start with {summary.first_unverified}."
    elif summary.exit_code:
        next_step = "Record a whole episode for each of the others."
    elif coverage:
        next_step = "The mean can be reported."
    else:
        next_step = "To require certain settings and seeds too, add --expect."
    return Conclusion(not summary.exit_code, finding, said, next_step)


def _cautions(summary: Summary) -> list[str]:
    """Say how true records may still not be the ones that the reader takes them for."""
    said, tasks = [], [each.task for each in summary.configurations]
    if len(tasks) > 1:
        said.append(f"They are of {len(tasks):,} configurations, so they have no one mean.")
    elif tasks and tasks[0].not_default and not summary.coverage:
        said.append(f"The settings are not the default: {tasks[0].settings_text()}.")
    if summary.unfinished and not summary.coverage:
        so = ", so there is no mean" if summary.total_earned is None else ""
        said.append(f"{counted(summary.unfinished, 'episode')} stopped before the end{so}.")
    for kind, count in summary.starts.items():
        if kind != "seed":
            said.append(f"{counted(count, 'episode')} began from {KINDS[kind]}, not a seed.")
    if summary.repeats:
        episodes = counted(summary.episodes, "episode")
        said.append(f"Without {counted(summary.repeats, 'repeat')}, they hold {episodes}.")
    return said


def with_json_report(verifier: Verifier, path: Path) -> Iterator[RecordVerdict]:
    """Pass the verdicts on, and write each as it goes by, so that none need be kept."""
    verifier.not_records.append(path)
    with sole_writer(path), replacing(path) as file:
        header = {"format": FORMAT, "impl": verifier.impl, "precision": verifier.precision}
        file.write(f'{json.dumps(header)[:-1]}, "records": ['.encode())
        for index, verdict in enumerate(verifier):
            file.write(f"{',' if index else ''}\n{json.dumps(verdict.to_json())}".encode())
            yield verdict
        file.write(f'\n], "summary": {json.dumps(verifier.summary.to_json())}}}\n'.encode())


def earned_text(earned: float | None) -> str:
    return "no score" if earned is None else amount(earned)
