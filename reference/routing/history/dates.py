"""Settle whether a file's dates put the month or the day first."""

from collections.abc import Iterable
from datetime import date

from flightspec.reference.routing.history.spelling import (
    ORDERS,
    DateOrder,
    conventional_order,
    read_date,
)
from flightspec.spec import InputError


def read_dates(
    cells: Iterable[tuple[str, int | None]], stated: DateOrder | None, source: str
) -> dict[str, date]:
    """Each readable date by its text, from `cells`: pairs of that text and the month column.

    The order of day and month is the one that the file proves, else the `stated` one, else the one
    customary for the spelling. `source` names the file in an error's message.
    """
    readings: dict[str, dict[DateOrder, date]] = {}
    proofs: dict[DateOrder, str] = {}
    for text, month in cells:
        days = readings[text] = {order: day for order in ORDERS if (day := read_date(text, order))}
        fitting = [order for order, day in days.items() if month in (None, day.month)]
        if len(fitting) == 1:
            proofs.setdefault(fitting[0], text)
    if len(proofs) == 1:
        (order,) = proofs
    elif stated:
        order = stated
    elif proofs:
        raise InputError(
            f"{source} mixes dates with the month first ({proofs['month-first']!r}) and the day "
            f"first ({proofs['day-first']!r}). Download it again, or keep one kind with "
            "--date-order month-first or --date-order day-first."
        )
    else:
        order = _customary_order(readings, source)
    return {text: days[order] for text, days in readings.items() if order in days}


def _customary_order(readings: dict[str, dict[DateOrder, date]], source: str) -> DateOrder:
    unsettled = [text for text, days in readings.items() if len(set(days.values())) > 1]
    if not unsettled:
        return ORDERS[0]
    customs = {conventional_order(text) for text in unsettled}
    if len(customs) == 1 and (custom := customs.pop()):
        return custom
    either = " or ".join(f"{day.day} {day:%B %Y}" for day in readings[unsettled[0]].values())
    raise InputError(
        f"{source} has ambiguous dates: {unsettled[0]!r} could be {either}, and no other row "
        "settles it. Say which with --date-order month-first or --date-order day-first."
    )
