"""Deadlines, and what a course takes off for work that is late."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from flightspec.spec import InputError
from flightspec.spec.support.tables import read_number
from flightspec.spec.support.words import did_you_mean

SHOWN = "%Y-%m-%d %H:%M:%S %Z"
KEYS = ("per_day", "cap")
EXAMPLE = "[late] and then `per_day = 0.1`, and `cap = 0.5` if you wish"


@dataclass(frozen=True)
class LatePolicy:
    """The share of its score that late work loses."""

    per_day: float
    """For each day that has begun since the deadline."""
    cap: float = 1.0
    """The most that it loses."""

    def share(self, days: int) -> float:
        return min(self.cap, days * self.per_day)

    def __str__(self) -> str:
        most = f", up to {100 * self.cap:g}%" if self.cap < 1 else ""
        return f"Late work loses {100 * self.per_day:g}% of its score for each day begun{most}."


def read_late_policy(entries: Mapping[str, object]) -> LatePolicy | None:
    """The policy in the table `late` of a rubric or of a file of points, if it has one."""
    if (table := entries.get("late")) is None:
        return None
    if not isinstance(table, dict):
        raise InputError(f"`late` is a table. Write {EXAMPLE}.")
    shares = {}
    for written, value in table.items():
        key = re.sub("[- ]", "_", written.lower())
        if key not in KEYS or key in shares:
            hint = did_you_mean(key, KEYS) or " Put any other key above the first [table]."
            raise InputError(f"[late] has the keys per_day and cap, not {written!r:.60}.{hint}")
        shares[key] = _read_share(key, value)
    if "per_day" not in shares:
        raise InputError(f"[late] needs `per_day`. Write {EXAMPLE}.")
    return LatePolicy(**shares)


def _read_share(key: str, value: object) -> float:
    share = value
    if isinstance(value, str) and value.strip().endswith("%"):
        percent = read_number(value.strip()[:-1])
        share = None if percent is None else percent / 100
    if isinstance(share, bool) or not isinstance(share, int | float) or not 0 <= share <= 1:
        raise InputError(f'`{key}` is a share from 0 to 1, as in 0.1 or "10%", not {value!r:.60}.')
    return float(share)


def read_time(text: str) -> datetime:
    """A time in ISO form, which may have a space before its zone."""
    return datetime.fromisoformat(re.sub(r" (?=[Z+-])", "", text))


def read_deadline(text: str) -> datetime:
    """The end of the day or minute in `text`, in this computer's zone unless it names an offset."""
    minute = text.strip() if ":" in text else f"{text.strip()} 23:59"
    second = re.sub(r"(?<=\d[ T])\d?\d:\d\d(?!:)", lambda time: f"{time[0]:0>5}:59", minute)
    try:
        due = read_time(second)
        return due if due.tzinfo else due.astimezone()
    except (ValueError, OverflowError, OSError):
        examples = '"2026-03-01 23:59" or "2026-03-01 23:59-08:00"'
        raise InputError(f"--due is written as {examples}, not {text!r}.") from None


def days_after(due: datetime, submitted: str) -> int:
    """The days begun between the deadline and a download's time, which may share its zone."""
    time = datetime.fromisoformat(submitted).replace(microsecond=0)
    late_by = (time if time.tzinfo else time.replace(tzinfo=due.tzinfo)) - due
    return max(0, math.ceil(late_by / timedelta(days=1)))


def days_in_status(status: str) -> int | None:
    """The days begun in Moodle's `Submitted - 2 days 3 hours late`. None if it does not say."""
    seconds = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}
    parts = re.findall(rf"(\d{{1,4}}) ({'|'.join(seconds)})", status.lower().partition("late")[0])
    return math.ceil(sum(int(count) * seconds[unit] for count, unit in parts) / 86400) or None


def describe_deadline(due: datetime, submitted: Iterable[str]) -> str:
    """The deadline in the user's zone, and in those of the download's times."""
    zones = {datetime.fromisoformat(time).tzinfo for time in submitted if time}
    if not zones:
        return "--due has no effect, since no submission comes with a time."
    others = sorted({f"{due.astimezone(zone or UTC):{SHOWN}}" for zone in zones})
    sentence = f"Work is due at {due:{SHOWN}}, which is {' or '.join(others)}."
    if None in zones:
        return f"{sentence} The download's times have no zone, and are read as {due:%Z}."
    return sentence
