"""`flightspec history`: from the Bureau's archives to a routing network."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flightspec.conformance.cli.settings import protect_inputs

if TYPE_CHECKING:
    from flightspec.reference.routing import Network

app = typer.Typer(help="Build routing networks from real US flight history.", no_args_is_help=True)

_DEPARTURES_SHOWN = 12


class Order(StrEnum):
    month_first = "month-first"
    day_first = "day-first"


def _time(meaning: str, default: str) -> Any:
    return typer.Option(metavar="TIME", help=meaning, show_default=default)


@app.command()
def ingest(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Zips or CSV files.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to make or add to.")],
    date_order: Annotated[
        Order | None,
        typer.Option(case_sensitive=False, help="How to read 1/2/2019 if a file does not show it."),
    ] = None,
) -> None:
    """Add on-time performance tables to a folder of Parquet files."""
    from flightspec.conformance.reports.text import say
    from flightspec.reference.routing.history.ingest import ingest

    def report(source: dict[str, Any]) -> None:
        say("\n".join(_source_lines(source)))

    store = ingest(files, out, date_order.value if date_order else None, done=report)
    months = {Path(part["path"]).parent for part in store.manifest["parts"]}
    say(f"{out} holds {_counted(store.rows, 'flight')} in {_counted(len(months), 'month')}.")


@app.command()
def network(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `history ingest` wrote.")],
    origin: Annotated[str, typer.Option("--from", metavar="CODE", help="The origin airport.")],
    destination: Annotated[str, typer.Option("--to", metavar="CODE", help="The destination.")],
    date: Annotated[str, typer.Option("--date", metavar="DATE", help="The travel date.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The network file to write.")],
    ready: Annotated[str | None, _time("The start, on the origin's clock.", "start of day")] = None,
    deadline: Annotated[str | None, _time("On the destination's clock.", "end of day")] = None,
    horizon: Annotated[
        str | None,
        _time(
            "When a trip is given up, on the destination's clock.", "some hours after the deadline"
        ),
    ] = None,
    buffer: Annotated[int | None, typer.Option(help="Minutes needed before a departure.")] = None,
    max_attempts: Annotated[int | None, typer.Option(help="The most flights to try.")] = None,
    fit: Annotated[
        str | None,
        typer.Option(metavar="FIRST..LAST", help="Plan on these dates, and draw from the others."),
    ] = None,
    slots: Annotated[
        int | None, typer.Option(help="How many flights are bookable at once.")
    ] = None,
    all_flights: Annotated[
        bool, typer.Option("--all-flights", help="Keep routes that cannot lead to --to.")
    ] = False,
) -> None:
    """Write one day's real schedule, with a pool of past outcomes for each flight."""
    from flightspec.conformance.reports.text import say
    from flightspec.reference.routing import save_network
    from flightspec.reference.routing.history.journey import read_journey
    from flightspec.reference.routing.history.local_times import typed_range
    from flightspec.reference.routing.history.network import build_network
    from flightspec.reference.routing.history.store import MANIFEST, open_store

    protect_inputs([out], [folder / MANIFEST])
    journey = read_journey(
        origin,
        destination,
        date,
        ready=ready,
        deadline=deadline,
        horizon=horizon,
        buffer=buffer,
        max_attempts=max_attempts,
    )
    dates = None if fit is None else typed_range(fit, "--fit")
    built = build_network(
        open_store(folder), journey, fit=dates, slots=slots, all_flights=all_flights
    )
    save_network(built, out)
    for lines in (_request_lines, _departure_lines, _pool_lines):
        say("\n".join(lines(built)))
    say(f"Wrote {out}, digest {built.digest[:12]}.")


def _source_lines(source: dict[str, Any]) -> Iterator[str]:
    yield (f"{source['file']}: {_counted(source['rows'], 'row')}, {source['added']:,} added")
    for reason, count in source["dropped"].items():
        yield (f"  {count:,} dropped as {reason}, such as {source['examples'][reason]}")
    if absent := source["absent_columns"]:
        yield (f"  It has no {', '.join(absent)}, so its diversions may count as unresolved.")


def _request_lines(built: "Network") -> Iterator[str]:
    request = built.request
    yield (
        f"{request['origin']} to {request['destination']}: {_counted(len(built.flights), 'flight')}"
        f" of the {built.source['flights_scheduled']:,} scheduled, {len(built.airports)} airports, "
        f"{request['buffer']}-minute buffer, {_counted(request['max_attempts'], 'attempt')}"
    )
    for name, end in (("ready", "origin"), ("deadline", "destination"), ("horizon", "destination")):
        yield (
            f"  {name:9}{built.clock_text(request[end], request[name])} (minute {request[name]})"
        )


def _departure_lines(built: "Network") -> Iterator[str]:
    from flightspec.reference.routing import bookable, chances, make_request, start

    trip = start(make_request(network=built), 0)
    choices = list(zip(bookable(trip), chances(trip), strict=True))
    best = sorted(choices, key=lambda choice: -choice[1])[:_DEPARTURES_SHOWN]
    yield (f"\n{'First flight':31}{'Departs':19}{'Arrives':19}Pool  Chance")
    for flight, chance in (choice for choice in choices if choice in best):
        departs = built.clock_text(flight.origin, flight.depart)
        arrives = built.clock_text(flight.dest, flight.arrive)
        size = len(flight.planning_pool.rows)
        yield (f"{flight.id:31}{departs:19}{arrives:19}{size:4}{chance:8.1%}")
    if len(choices) > len(best):
        yield (f"and {len(choices) - len(best)} more with no better chance")
    yield ("The chance is of making the deadline under a model of the past. It is not a forecast.")
    if crowded := [code for code, board in built.departures.items() if len(board) > built.slots]:
        yield (
            f"At {', '.join(crowded)}, only the next {built.slots} flights are bookable (--slots)."
        )


def _pool_lines(built: "Network") -> Iterator[str]:
    from flightspec.reference.routing.history.settings import POOLS

    flights = built.flights.values()
    drawn = Counter("low" if f.pool.low_support else f.pool.level for f in flights)
    planned = Counter(
        "low" if f.planning_pool.low_support else f.planning_pool.level for f in flights
    )
    yield (f"\n{'Flights by pool':36}Outcomes  Planning")
    labels = {"+".join(level): ", ".join(level) for level in POOLS["levels"]}
    for level, label in (labels | {"low": f"low support (under {POOLS['support']} rows)"}).items():
        yield (f"{label:36}{drawn[level]:8,}{planned[level]:10,}")
    if unknown := sum(not flight.planning_pool.rows for flight in flights):
        yield (f"No rows to plan on, and so no chance given: {_counted(unknown, 'flight')}.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
