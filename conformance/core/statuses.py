"""Turn tallies into verdicts, so that one mistake fails a few rules and blocks the rest."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from flightspec.conformance.core.tallies import Tally
from flightspec.conformance.core.verdicts import Verdict
from flightspec.spec import Rule, Spec


class Statuses:
    """Each rule's verdict, worked out after those of the rules that it needs."""

    def __init__(
        self, spec: Spec, tallies: Mapping[str, Tally], lacks: Collection[str], cut_short: bool
    ) -> None:
        self.spec, self.tallies, self.lacks, self.cut_short = spec, tallies, lacks, cut_short
        self._verdicts: dict[str, Verdict] = {}

    def of(self, rule_id: str) -> Verdict:
        if rule_id not in self._verdicts:
            self._verdicts[rule_id] = self._decide(self.spec.rules[rule_id])
        return self._verdicts[rule_id]

    def _decide(self, rule: Rule) -> Verdict:
        if lacking := [feature for feature in rule.requires if feature in self.lacks]:
            return Verdict(rule, "skipped", reason=f"the candidate lacks {', '.join(lacking)}")
        tally = self.tallies.get(rule.name) or Tally()
        failure, count = tally.failure(), tally.count
        if count and not failure:
            return Verdict(rule, "passed", count)

        blamed = [f"{self.spec.name}.{name}" for name in sorted(tally.unreadable)]
        causes = [self.of(need) for need in (*rule.needs, *([] if failure else blamed))]
        if roots := [root for cause in causes for root in _roots(cause)]:
            return blocked(rule, count, roots)
        if failure:
            return Verdict(rule, "failed", count, failure)
        if skipped := [cause for cause in causes if cause.status == "skipped"]:
            return Verdict(rule, "skipped", reason=skipped[0].reason)
        return Verdict(rule, "unexercised")

    def all(self) -> list[Verdict]:
        verdicts = [self.of(rule_id) for rule_id in self.spec.rules]
        failed = [v.rule.id for v in verdicts if v.status == "failed" and v.rule.topic == "api"]
        if not failed:
            return verdicts
        # What a crash kept us from seeing has not passed.
        crashed = self.cut_short or any(name.endswith(_CRASHES) for name in failed)
        doubtful = {"passed", "unexercised"} if self.cut_short else {"unexercised"}
        return [
            blocked(v.rule, v.count, failed[:1]) if crashed and v.status in doubtful else v
            for v in verdicts
        ]


_CRASHES = ("api.responsive", "api.no-exceptions")


def blocked(rule: Rule, count: int, roots: list[str]) -> Verdict:
    causes = tuple(dict.fromkeys(roots))
    return Verdict(rule, "blocked", count, reason=f"{causes[0]} failed", blocked_by=causes)


def _roots(verdict: Verdict) -> tuple[str, ...]:
    return (verdict.rule.id,) if verdict.status == "failed" else verdict.blocked_by


def narrow(verdicts: list[Verdict], selected: Collection[str]) -> list[Verdict]:
    """Skip what the caller left out, but keep the failures that block what they asked for."""
    causes = {root for v in verdicts if v.rule.id in selected for root in v.blocked_by}
    return [
        replace(verdict, selected=verdict.rule.id in selected)
        if verdict.rule.id in selected or verdict.rule.id in causes
        else Verdict(verdict.rule, "skipped", reason="left out by the caller", selected=False)
        for verdict in verdicts
    ]
