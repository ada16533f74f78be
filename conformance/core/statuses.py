"""Turn tallies into verdicts, so that one mistake fails a few rules and blocks the rest."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from flightspec.conformance.core.evaluator import Tally
from flightspec.conformance.core.verdicts import Evidence, Status, Verdict
from flightspec.spec import LEVELS, Rule, Spec

ENDS_RUN = ("api.loads", "api.responsive")
ENDS_PLAY = (
    *(*ENDS_RUN, "api.constructs", "api.no-exceptions"),
    *("api.reset-returns", "api.step-returns", "api.no-auto-reset"),
)
"""The rules whose failure can cut scripts short, and so keep any situation from arising."""
_STEERING_TOPICS = ("scenario", "dynamics", "mask", "termination")
AVOIDED = Evidence(
    "its situation never arose, though any faithful implementation meets it, so it is not passed",
    cause="avoided",
)


class Statuses:
    """Each rule's verdict, worked out after those of the rules that it needs."""

    def __init__(
        self,
        spec: Spec,
        tallies: Mapping[str, Tally],
        lacks: Collection[str],
        behaviour_only: bool = False,
    ) -> None:
        self.spec, self.tallies, self.lacks = spec, tallies, lacks
        self.behaviour_only = behaviour_only
        self._rules = {id: rule for id, rule in spec.rules.items() if rule.applies_to(lacks)}
        self._verdicts: dict[str, Verdict] = {}

    def of(self, rule: Rule) -> Verdict:
        """From its own evidence, and the failures that would explain it."""
        if rule.id not in self._verdicts:
            self._verdicts[rule.id] = replace(self._decide(rule), decides=self._decides(rule))
        return self._verdicts[rule.id]

    def all(self, whole_suite: bool) -> list[Verdict]:
        """Every verdict. The whole suite reaches each situation, unless a fault prevents it."""
        verdicts = [self.of(rule) for rule in self._rules.values()]
        unmet = [verdict for verdict in verdicts if _roots(verdict)]
        return [
            blocked(verdict, roots)
            if (roots := self._kept_away_by(verdict, unmet, whole_suite))
            else verdict
            for verdict in verdicts
        ]

    def final(self, whole_suite: bool, all_played: bool) -> list[Verdict]:
        """Every verdict at the end of a run, which may have stopped before it was `all_played`."""
        verdicts = self.all(whole_suite)
        return self.fail_avoided(verdicts) if whole_suite and all_played else verdicts

    def fail_avoided(self, verdicts: list[Verdict]) -> list[Verdict]:
        """Fail each rule whose situation is owed and never arose, once all plays have been made.

        One that is reached through another of them is blocked by it, or by a failure in its topic.
        """
        if "arguments" in self.lacks:  # our plays could not set the scene
            return verdicts
        avoided = [v.rule for v in verdicts if v.status == "unexercised" and v.rule.owed]
        leading = [rule for rule in avoided if not _ways_to(rule, avoided)]
        failed = [v.rule for v in verdicts if v.status == "failed" and v.decides]

        def judge(verdict: Verdict) -> Verdict:
            rule = verdict.rule
            partly = verdict.status == "passed" and self._tally(rule).has_unseen_part
            if not (partly or verdict.status == "unexercised"):
                return verdict
            causes = _ways_to(rule, leading)
            if rule in avoided:
                causes += [f.id for f in failed if f.topic == rule.topic]
                if not causes:
                    return replace(verdict, status="failed", evidence=AVOIDED)
            return blocked(verdict, causes[:1]) if causes else verdict

        return [judge(verdict) for verdict in verdicts]

    def advice(self) -> tuple[Verdict, ...]:
        """The advice to give, but for that which other advice explains."""
        given = [v for v in map(self.of, self.spec.advice.values()) if v.status == "failed"]
        return tuple(verdict for verdict in given if verdict.explained_by is None)

    def _decides(self, rule: Rule) -> bool:
        return rule.aspect == "behaviour" or not self.behaviour_only

    def _decide(self, rule: Rule) -> Verdict:
        if not rule.applies_to(self.lacks):
            return Verdict(rule, "skipped", reason=f"it is only for {rule.only_for}")
        if rule.withheld:
            return Verdict(rule, "skipped", reason="the grader's alone")
        if lacking := tuple(feature for feature in rule.requires if feature in self.lacks):
            reason = f"the candidate lacks {', '.join(lacking)}"
            return Verdict(rule, "skipped", reason=reason, lacking=lacking)
        tally = self._tally(rule)
        failure, count = tally.failure(), tally.count
        needs = [self._rules[need] for need in rule.needs if need in self._rules]
        if failure:
            # Only a broken rule explains a failure, and only one that decides the run if this does.
            causes = [need for need in needs if self._decides(need) or not self._decides(rule)]
            causes = [need for need in causes if self._tally(need).failure()]
            advice = (self.of(self.spec.advice[id]) for id in rule.needs if id in self.spec.advice)
            broken = next((each for each in advice if each.status == "failed"), None)
            verdict = Verdict(rule, "failed", count, failure, explained_by=broken)
        else:
            ids = [f"{self.spec.name}.{name}" for name in sorted(tally.unreadable - {rule.name})]
            unreadable = [self.spec.rules[id] for id in ids if id in self.spec.rules]
            if not count:
                causes = [*self._no_step(rule), *unreadable, *needs]
            else:
                causes = unreadable if tally.unread > tally.read else []
            status: Status = "passed" if count else "unexercised"
            verdict = Verdict(rule, status, count, unreached=not (count or unreadable))
        explained = [self.of(cause) for cause in causes]
        if roots := [root for cause in explained for root in _roots(cause)]:
            return blocked(verdict, roots)
        for cause in explained:
            if cause.status == "skipped" and verdict.status == "unexercised":
                return Verdict(rule, "skipped", reason=cause.reason, lacking=cause.lacking)
        return verdict

    def _kept_away_by(self, verdict: Verdict, unmet: list[Verdict], whole_suite: bool) -> list[str]:
        """The failures to blame for a situation, or a main part of one, that never arose."""
        rule, never = verdict.rule, _never_arose(verdict)
        if not (never or (verdict.status == "passed" and self._tally(rule).has_unseen_part)):
            return []
        earlier = [v for v in unmet if _is_not_above(v.rule, rule)]
        failed = [v for v in earlier if v.status == "failed"]
        suspects = [v for v in failed if v.rule.name in ENDS_RUN]
        if whole_suite:
            patterns = rule.reached_through
            suspects += [v for v in earlier if any(fnmatchcase(v.rule.id, p) for p in patterns)]
            suspects += [v for v in failed if v.rule.name in ENDS_PLAY and never]
        if whole_suite and never and not rule.may_not_arise:
            suspects += [
                v
                for v in failed
                if v.rule.topic in _STEERING_TOPICS and v.rule.aspect == "behaviour"
            ]
            suspects += [v for v in failed if v.rule.name == "surface.arguments"]
        return list(_roots(suspects[0])) if suspects else []

    def _no_step(self, rule: Rule) -> list[Rule]:
        """If every step raised, that comes before any other cause."""
        raising, returning = (
            self.spec.rules[f"{self.spec.name}.api.{name}"]
            for name in ("no-exceptions", "step-returns")
        )
        never = self._tally(raising).failure() and not self._tally(returning).count
        return [raising] if never and rule.id not in raising.needs else []

    def _tally(self, rule: Rule) -> Tally:
        return self.tallies.get(rule.name) or Tally()


def _is_not_above(other: Rule, rule: Rule) -> bool:
    return LEVELS.index(other.level) <= LEVELS.index(rule.level)


def _ways_to(rule: Rule, others: list[Rule]) -> list[str]:
    """The ids of those of `others` through which the situation of `rule` is reached."""
    return [
        other.id
        for other in others
        if other.id in rule.needs or any(fnmatchcase(other.id, p) for p in rule.reached_through)
        if other is not rule and _is_not_above(other, rule)
    ]


def blocked(verdict: Verdict, roots: list[str]) -> Verdict:
    """The verdict, put down to the failures of other rules."""
    causes = tuple(dict.fromkeys(roots))
    reason = f"{causes[0]} failed"
    return replace(
        verdict, status="blocked", evidence=None, reason=reason, blocked_by=causes, lacking=()
    )


def _never_arose(verdict: Verdict) -> bool:
    """Whether it is unexercised, or skipped only because a rule that it needs is Python's."""
    inherited = "python" in verdict.lacking and "python" not in verdict.rule.requires
    return verdict.status == "unexercised" or inherited


def _roots(verdict: Verdict) -> tuple[str, ...]:
    return (verdict.rule.id,) if verdict.status == "failed" else verdict.blocked_by


def narrow(verdicts: list[Verdict], selected: Collection[str]) -> list[Verdict]:
    """Skip what the caller left out, but for failures that stop or block what they asked for."""
    fatal = {v.rule.id for v in verdicts if v.status == "failed" and v.rule.name in ENDS_RUN}
    selected = {*selected, *fatal}
    causes = {root for v in verdicts if v.rule.id in selected for root in v.blocked_by}
    return [
        replace(verdict, selected=verdict.rule.id in selected)
        if verdict.rule.id in selected or verdict.rule.id in causes
        else Verdict(verdict.rule, "skipped", reason="left out by the caller", selected=False)
        for verdict in verdicts
    ]


def stop_early(verdicts: list[Verdict]) -> list[Verdict]:
    """A run that stopped at its first failure has shown only that failure."""
    return [
        verdict
        if verdict.status in ("failed", "skipped") and not _never_arose(verdict)
        else Verdict(verdict.rule, "skipped", reason="the run stopped at its first failure")
        for verdict in verdicts
    ]
