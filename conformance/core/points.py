"""What share of its points each rule earns, for the grader and for a student's own check."""

import math
from collections.abc import Mapping

from flightspec.conformance.core.crashes import Crashes
from flightspec.conformance.core.verdicts import Status
from flightspec.spec import Rule
from flightspec.spec.support.words import listed

KEPT_IN_A_CRASH = 0.3
"""The share of its points that a kept rule earns even if every episode crashes."""
KEPT_WITHOUT_AN_ESSENTIAL = 0.8
"""The share that it earns for each essential rule that did not pass."""
TOPICS_WITHOUT_STEPS = ("scenario", "surface")
"""Neither a crash in `step` nor an essential rule costs the rules of these anything."""


def earned_shares(
    statuses: Mapping[Rule, Status], crashes: Crashes, credit: Mapping[str, float] | None = None
) -> dict[str, float]:
    """From 0 to 1, by rule id. `statuses` has every rule that was judged.

    A rule earns if it passed. So does one whose situation need not arise and never did, unless
    its topic has a fault, which may have kept it away. Any other earns only its `credit`, by id.
    Most of that then follows how much ran, and how much of the environment there was to judge.
    """
    faulty = {rule.topic for rule, status in statuses.items() if status in ("failed", "blocked")}
    shares = dict.fromkeys((rule.id for rule in statuses), 0.0)
    played = KEPT_WITHOUT_AN_ESSENTIAL ** len(_unmet_essentials(statuses))
    for rule, status in statuses.items():
        excused = status == "unexercised" and not rule.owed and rule.topic not in faulty
        if kept := 1 if status == "passed" or excused else (credit or {}).get(rule.id):
            ran = crashes.share_started
            if rule.topic not in TOPICS_WITHOUT_STEPS:
                ran, kept = crashes.share_run, kept * played
            shares[rule.id] = kept * (1 - (1 - KEPT_IN_A_CRASH) * (1 - ran))
    return shares


def _unmet_essentials(statuses: Mapping[Rule, Status]) -> list[str]:
    """One whose `points` are 0 is not asked for or is hidden, and so scales nothing."""
    unmet = (rule for rule, status in statuses.items() if status in ("failed", "blocked"))
    return [rule.id for rule in unmet if rule.essential and rule.points]


def essential_cost(statuses: Mapping[Rule, Status]) -> str:
    """Tell a student what the essential rules that did not pass do to their score, if any."""
    if not (unmet := _unmet_essentials(statuses)):
        return ""
    return (
        f"The rules of play earn {KEPT_WITHOUT_AN_ESSENTIAL ** len(unmet):.0%} of their points "
        f"until it keeps the essential {listed(unmet, len(unmet))}."
    )


def crash_cost(crashes: Crashes) -> str:
    """Tell a student what their crashes do to their score."""
    percent = math.floor(1000 * crashes.share_run) / 10
    return (
        f"Counting each episode by its steps, {percent:g}% of the play ran without a crash. "
        "The rules that hold earn only part of their points until that is mended."
    )
