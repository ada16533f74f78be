"""What share of its points each rule earns, for the grader and for a student's own check."""

import math
from collections.abc import Mapping

from flightspec.conformance.core.crashes import Crashes
from flightspec.conformance.core.verdicts import Status
from flightspec.spec import Rule

KEPT_IN_A_CRASH = 0.3
"""The share of its points that a kept rule earns even if every episode crashes."""
TOPICS_WITHOUT_STEPS = ("scenario", "surface")
"""A crash in `step` costs the rules of these nothing."""


def earned_shares(
    statuses: Mapping[Rule, Status], crashes: Crashes, credit: Mapping[str, float] | None = None
) -> dict[str, float]:
    """From 0 to 1, by rule id. `statuses` has every rule that was judged.

    A rule earns if it passed. So does one whose situation need not arise and never did, unless
    its topic has a fault, which may have kept it away. Any other earns only its `credit`, by id.
    Most of that then follows how much ran.
    """
    faulty = {rule.topic for rule, status in statuses.items() if status in ("failed", "blocked")}
    shares = dict.fromkeys((rule.id for rule in statuses), 0.0)
    for rule, status in statuses.items():
        excused = status == "unexercised" and not rule.owed and rule.topic not in faulty
        if kept := 1 if status == "passed" or excused else (credit or {}).get(rule.id):
            ran = crashes.share_started if rule.topic in TOPICS_WITHOUT_STEPS else crashes.share_run
            shares[rule.id] = kept * (1 - (1 - KEPT_IN_A_CRASH) * (1 - ran))
    return shares


def crash_cost(crashes: Crashes) -> str:
    """Tell a student what their crashes do to their score."""
    percent = math.floor(1000 * crashes.share_run) / 10
    return (
        f"Counting each episode by its steps, {percent:g}% of the play ran without a crash. "
        "The rules that hold earn only part of their points until that is mended."
    )
