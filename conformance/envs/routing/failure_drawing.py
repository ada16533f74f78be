"""The trip at a failure, from the implementation's own infos, with its mistake marked."""

from collections.abc import Sequence
from contextlib import suppress

from flightspec.conformance.core.script import Make
from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.envs.routing.arguments import request_of
from flightspec.conformance.envs.routing.drawing import Dispute, Info, TripScene
from flightspec.reference.routing import Request, Row, bookable, start, trip_from_info
from flightspec.reference.routing.trip import take

# A candidate's info may be anything, and the failure's own words say how.
_UNREADABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
_DRAWN = ("ports", "arcs", "passenger", "board", "row", "spans", "marks")


def evidence_scene(evidence: Evidence) -> TripScene | None:
    made = [call.kwargs for call in evidence.script if isinstance(call, Make)]
    plain = {name: value for name, value in evidence.config.items() if name != "network"}
    fitting = [kwargs for kwargs in made if all(kwargs.get(n) == v for n, v in plain.items())]
    try:
        request, dispute = request_of(fitting[-1]), Dispute()
        with suppress(*_UNREADABLE):
            dispute = _dispute(request, evidence.infos)
        scene = TripScene(request, evidence.infos, dispute=dispute)
        for part in _DRAWN:  # so that it fails here, and not in the template
            getattr(scene, part)
    except _UNREADABLE:
        return None
    return scene


def _dispute(request: Request, infos: Sequence[Info]) -> Dispute:
    """The reference takes the last step from the implementation's own place, with its own row."""
    now = infos[-1]
    if len(infos) == 1:
        due = start(request, 0)
    elif now["leg"]:
        flight = request.network.flights[now["leg"]["flight"]]
        row = Row(*(now["outcome"][name] for name in Row._fields))
        due = take(trip_from_info(request, infos[-2]), flight, row)
    else:
        due = trip_from_info(request, infos[-2])._replace(reason=now["reason"])
    names = ("airport", "clock", "attempts", "reason")
    fields = {name: getattr(due, name) for name in names if getattr(due, name) != now[name]}
    if "airport" in fields or "clock" in fields:  # which explains any other board
        return Dispute(fields)
    flights, shown = bookable(due), [flight["id"] for flight in now["bookable"]]
    ids = {flight.id for flight in flights}
    missing = [flight for flight in flights if flight.id not in shown]
    return Dispute(fields, missing, [id_ for id_ in shown if id_ not in ids])
