"""Verdicts on records as a page."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, get_args

from flightspec.conformance.episodes.starts import KINDS
from flightspec.conformance.output.html import render
from flightspec.conformance.records import text
from flightspec.conformance.records.verdicts import RecordVerdict, Status
from flightspec.conformance.records.verifier import Verifier
from flightspec.conformance.timelines.branches import World
from flightspec.conformance.timelines.player import is_too_long, pack_players
from flightspec.spec.support.files import write_file

MOST_LISTED = 200  # of each status
MOST_REPLAYS = 64  # of each status


class Listed(NamedTuple):
    verdict: RecordVerdict
    earned: float | None
    finished: bool | None


def with_html_report(
    verdicts: Iterable[RecordVerdict], verifier: Verifier, path: Path
) -> Iterator[RecordVerdict]:
    """Pass the verdicts on, keeping only what the page shows, and write it after the last."""
    verifier.not_records.append(path)
    kept: dict[Status, list[Listed]] = {status: [] for status in get_args(Status)}
    for verdict in verdicts:
        alike = kept[verdict.status]
        if len(alike) < MOST_LISTED:
            light = verdict if len(alike) < MOST_REPLAYS else replace(verdict, record=None)
            alike.append(Listed(light, verdict.earned, verdict.finished))
        yield verdict
    write_file(path, _page(kept, verifier))


def _page(kept: dict[Status, list[Listed]], verifier: Verifier) -> str:
    """Render the page. Replays show the reference, so another implementation's get none."""
    return render(
        Path(__file__).with_name("verify.html"),
        kept=kept,
        summary=verifier.summary,
        conclusion=text.conclusion_of(verifier),
        impl=verifier.impl,
        players={} if verifier.impl else pack_players(_worlds(kept)),
        starts=KINDS,
        text=text,
    )


def _worlds(kept: dict[Status, list[Listed]]) -> Iterator[tuple[str, World]]:
    for status in ("rejected", "verified"):
        for place, listed in enumerate(kept[status]):
            task, record = listed.verdict.task, listed.verdict.record
            if task and record and not is_too_long(len(record["steps"]), task):
                world = World.of_record(task, record, text.dispute_text(listed.verdict))
                yield f"{status}-{place}", world
