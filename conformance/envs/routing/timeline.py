"""A trip in a passenger's words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.envs.routing.drawing import TripScene, evidence_scene, short_clock
from flightspec.conformance.envs.routing.trip_map import TripMap
from flightspec.conformance.episodes.viewer import UNFINISHED, Ending, Moment, Note, Tone, Viewer
from flightspec.reference.routing import (
    FlightRoutingEnv,
    Leg,
    OverBudgetError,
    Trip,
    chances,
    describe,
)
from flightspec.spec import load

REASONS: dict[str, str] = load("routing").file("reasons.toml")
_ENDINGS = {
    "cancelled": ("cancelled", "C"),
    "unresolved_diversion": ("diverted", "D"),
    "no_candidates": ("stranded", "S"),
    "max_attempts": ("out of attempts", "A"),
    "horizon": ("out of time", "T"),
    "missed_departure": ("missed a flight", "M"),
    "missed_connection": ("missed a flight", "M"),
}


class TripViewer(Viewer):
    finisher = "optimal"
    template = Path(__file__).with_name("drawing.html")
    repeats_record = False  # a slot holds another flight once the trip has changed

    def opening(self, env: FlightRoutingEnv) -> Moment:
        return _moment(env.trip, f"ready at {env.trip.airport}", None)

    def after(self, env: FlightRoutingEnv, before: Moment, action: int) -> Moment:
        board, taken = before.scene.board, f"slot {action}, which is empty"
        if action < len(board):
            flight, origin = board[action], before.scene.infos[-1]["airport"]
            taken = f"take {flight.name}, {origin} {flight.depart} to {flight.dest} {flight.arrive}"
        return _moment(env.trip, taken, before.scene)

    def arrange(self, scenes: list[TripScene]) -> list[TripScene]:
        views = list(dict.fromkeys(tuple(scene.airports) for scene in scenes))
        shared = TripMap(scenes[0].request.network, views)
        return [replace(scene, shared_map=shared) for scene in scenes]

    def action_names(self, moment: Moment) -> dict[str, int]:
        board = moment.scene.board
        return {f.name: f.slot for f in board} | {f.id: f.slot for f in board}

    def outcome(self, result: dict[str, Any]) -> Ending:
        if not result["finished"]:
            return UNFINISHED
        if result["on_time"]:
            return Ending("on time", "✓", "good")
        if result["arrived"]:
            return Ending("late", "L", "warn")
        reason = str(result["reason"])
        return Ending(*_ENDINGS.get(reason, (reason.replace("_", " "), "✕")), "bad")

    def scene_of(self, evidence: Evidence) -> TripScene | None:
        return evidence_scene(evidence)


def _moment(trip: Trip, action: str, before: TripScene | None) -> Moment:
    notes, odds = [_leg_note(trip, trip.leg)] if trip.leg else [], []
    if before is None or before.chances:  # a plan that was refused once is not tried again
        try:
            odds = chances(trip)
        except OverBudgetError as error:
            notes.append(Note(f"Chances and other branches are left out. {error}", "warn"))
    scene = TripScene(trip.request, [*(before.infos if before else ()), describe(trip)], odds)
    notes += [_ending(trip)] if trip.finished else _options(scene)
    return Moment(scene.marks["now"][1], action, notes, scene, range(len(odds)))


def _options(scene: TripScene) -> Iterator[Note]:
    for flight in scene.board:
        route = f"{flight.name} to {flight.dest}, {flight.depart} to {flight.arrive}"
        chance = "" if flight.chance is None else f", chance {flight.chance_text}"
        yield Note(f"slot {flight.slot}: {route}{chance}", aside=True)
    if not scene.board:
        yield Note("nothing is bookable", "warn")


def _leg_note(trip: Trip, leg: Leg) -> Note:
    text, tone = _tell_leg(trip, leg)
    return Note(f"{text} (row {leg.row.id})", tone)


def _tell_leg(trip: Trip, leg: Leg) -> tuple[str, Tone]:
    flight, row, clock = leg.flight, leg.row, partial(short_clock, trip.request)
    diverted = f"diverted to {row.div_airport or 'an unknown airport'}"
    if row.cancelled:
        return "cancelled", "bad"
    if leg.departure is None:
        return f"{diverted}, and a time is missing" if row.diverted else "a time is missing", "bad"
    left = f"left at {clock(flight.origin, leg.departure)}"
    if trip.reason == "missed_departure":
        return f"{left}, without the passenger", "bad"
    if trip.reason == "invalid_outcome":
        return "its times have it land no later than it leaves", "bad"
    if row.diverted:
        left += f", {diverted}"
    if trip.reason == "unresolved_diversion":
        return left, "bad"
    assert leg.arrival is not None
    if leg.arrival > (horizon := trip.request.horizon):
        ended = f"the day ended at {clock(flight.origin, horizon)}"
        if leg.departure > horizon:
            return f"had not left when {ended}", "bad"
        where = "on its way" if row.diverted else "in the air"
        return f"{left}, and was still {where} when {ended}", "bad"
    delay = leg.arrival - flight.arrive
    landed = f"then reached {flight.dest}" if row.diverted else "landed"
    against = f"{abs(delay)} min {'late' if delay > 0 else 'early'}" if delay else "on schedule"
    tone: Tone = "warn" if delay > 0 or row.diverted else "plain"
    return f"{left}, {landed} at {clock(flight.dest, leg.arrival)}, {against}", tone


def _ending(trip: Trip) -> Note:
    if not trip.arrived:
        return Note(f"the trip ends ({trip.reason}). {REASONS[trip.reason]}", "bad")
    spare = trip.request.deadline - trip.clock
    when = f"{abs(spare)} min {'before' if spare > 0 else 'after'}" if spare else "exactly at"
    return Note(
        f"arrived at {trip.airport}, {when} the deadline", "good" if trip.on_time else "warn"
    )
