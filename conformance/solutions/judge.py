"""Judge a submission by an answer key: the common rules, and a verdict on each topic."""

import ast
import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from flightspec.conformance.checks.run import check
from flightspec.conformance.common.exploration import find_rare_episodes, replay
from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.discrepancies import Discrepancy
from flightspec.conformance.core.session import Play, RunStopped, Session
from flightspec.conformance.core.trace import Episode
from flightspec.conformance.core.verdicts import Evidence, Report, Verdict
from flightspec.conformance.plugins.choice import GENERAL_SPEC
from flightspec.conformance.solutions.census import (
    TRUNCATION,
    Census,
    Situation,
    count_steered,
    one_sided,
    roam,
)
from flightspec.conformance.solutions.key import AnswerKey
from flightspec.conformance.solutions.lockstep import OFTEN, Lockstep
from flightspec.conformance.solutions.sample import UNKNOWN_GROUND, SolutionSample, changes_outcomes
from flightspec.spec import LEVELS, InputError, Rule, Spec
from flightspec.spec.support.words import listed

TERMS = Spec(GENERAL_SPEC).file("../solution.toml")
RULES = {
    topic: Rule(f"{GENERAL_SPEC}.solution.{topic}", LEVELS[0], topic, **entry)
    for topic, entry in TERMS["rules"].items()
}
"""By topic, with causes before their effects."""
OF_THE_TASK = ("observations", "endings", "rewards")
STEERING = ("spaces", "starts", "masks", "observations", "endings")
"""The topics whose faults can keep a situation from arising."""
SHORT_SEARCHES, LONG_SEARCHES = (0.05, 0.2), (0.5, 1, 1)
"""Those of a submission, as shares of the solution's, while a situation has not been reached.

The long ones are for work with no fault yet that could explain it.
"""
FIRST_SEARCH, ROAMED_SHARE = 0.1, 0.2
"""The shares that work which draws otherwise always gets, since no script leads it anywhere."""
ANY_WRONG_REWARD, LATE_LIMIT = 0.25, 0.5
"""The shares of their topics' points that these slips cost."""
UNTOLD_SHARE = 0.5
"""The share of the rewards that is taken to be wrong, where only distributions show a fault."""
MOST_LISTED = 4
INERT = "the actions hardly change the observation, so the task cannot be played"
UNREACHED = "It earns nothing for these situations of the solution's, which it never reaches: {}."
UNSEEN = (
    "No search of it reached {}. That cost nothing, since searches of the solution often miss it "
    "too, but it could hide a slip."
)
BY_DISTRIBUTION = (
    "Its episodes part from the solution's in a way that other random draws could explain, so it "
    "was compared in distribution."
)
SELDOM_APART = (
    "It differs from the solution in a few episodes only. Chance could explain that, so it cost "
    "nothing, but a rare slip could too."
)


class SolutionSpec(Spec):
    """The common rules, as the one topic `api`, with those of the comparison and any invariants."""

    def __reduce__(self) -> tuple[Any, ...]:
        return SolutionSpec, (self.name, None, self.added)

    @cached_property
    def rules(self) -> dict[str, Rule]:
        common = Spec(self.name).rules.values()
        invariants = (replace(rule, hint=TERMS["invariant_hint"]) for rule in self.added)
        rules = [*(replace(rule, topic="api") for rule in common), *RULES.values(), *invariants]
        return {rule.id: rule for rule in rules}


def check_with(candidate: Candidate, key: AnswerKey, play: Play, **options: Any) -> Report:
    """Check the common rules under a key's arguments, with `play` in place of the usual search."""
    candidate = replace(candidate, arguments=ast.literal_eval(key.arguments))
    options |= {"plays": [play], "seeded_only": True, "side_by_side": False}
    return check(candidate, GENERAL_SPEC, **options)


def search(session: Session, budget: int) -> list[Episode]:
    """Search for rare states, and play the episodes that reach them."""
    found = find_rare_episodes(session, budget)
    suspects = [replay(session, [suspect["way"]]) for suspect in found.suspects]
    played = [replay(session, found.rare), *suspects, replay(session, found.varied)]
    return [episode for episodes in played for episode in episodes]


def judge(
    candidate: Candidate,
    keys: Sequence[AnswerKey],
    invariants: Sequence[Invariant] = (),
    salt: str | None = None,
) -> Report:
    """Each rule's worst verdict under any of the keys. The report's notes deserve a look."""
    reports = [_judge(candidate, key, invariants, salt) for key in keys]
    worst: dict[str, Verdict] = {}
    for verdict in (verdict for report in reports for verdict in report.verdicts):
        worst[verdict.rule.id] = min(worst.get(verdict.rule.id, verdict), verdict, key=_merit)
    most_crashed = min(reports, key=lambda r: r.crashes.share_run * r.further_crashes.share_run)
    notes = dict.fromkeys(note for report in reports for note in report.notes)
    return replace(most_crashed, verdicts=[*worst.values()], notes=tuple(notes))


def _merit(verdict: Verdict) -> tuple[bool, float, bool]:
    return not verdict.counts_against, verdict.credit, verdict.status != "failed"


def _judge(
    candidate: Candidate, key: AnswerKey, invariants: Sequence[Invariant], salt: str | None
) -> Report:
    comparison = KeyComparison(key)

    def compare(session: Session) -> None:
        if (session.round == 0) == (salt is None):
            comparison.play(session)

    report = check_with(candidate, key, compare, invariants=invariants, salt=salt, shrinking=False)
    spec = SolutionSpec(GENERAL_SPEC, added=report.spec.added)
    broken = [v.rule.id for v in report.failures if v.evidence and v.evidence.error]
    verdicts = [replace(v, rule=spec.rules[v.rule.id]) for v in report.verdicts]
    verdicts += comparison.verdicts(broken)
    config = ast.literal_eval(key.arguments)
    for place, verdict in enumerate(verdicts):
        if told := verdict.evidence:
            verdicts[place] = replace(verdict, evidence=replace(told, config=config))
    return replace(report, spec=spec, verdicts=verdicts, notes=tuple(comparison.notes))


def _sentence(found: Discrepancy) -> str:
    return f"{found.group}, {found.sentence('the solution')}"


class KeyComparison:
    """The comparison of one submission with one key."""

    def __init__(self, key: AnswerKey) -> None:
        self.key, self.lockstep = key, Lockstep(key)
        self.census: Census = self.lockstep.census
        self.failures, self.wrong = self.lockstep.failures, self.lockstep.wrong
        self.notes: list[str] = []
        self.is_inert = self.is_complete = self.ends_alike_in_distribution = False

    def play(self, session: Session) -> None:
        lockstep, failures = self.lockstep.play(session), self.failures
        if lockstep.agreed < lockstep.episodes:
            has_parted = failures.keys() & {"starts", "observations"}
            steered = count_steered(session) if has_parted else math.inf
            self.is_inert = steered < self.key.steered / 2
            if lockstep.draws_otherwise:
                self._compare_in_distribution(session)
            elif not self.is_inert:
                self._search(session)
            if steered == self.key.steered / 2 > 0 and "observations" in failures:
                # As when the actions change a speed, and the speed changes nothing.
                self.is_inert = any(each.topic in OF_THE_TASK for each in self.unreached)
            if "observations" in failures and self._ends_alike:
                failures.pop("starts", None)  # the task is right, and only shown otherwise
            elif "observations" in failures or lockstep.draws_otherwise:
                for due, sentence in lockstep.arrivals.misplaced(self.key.places):
                    failures.setdefault(due.topic, Evidence(sentence))
                    self.wrong.add(due)
            self.notes += self._doubts()
        self.is_complete = True

    def _doubts(self) -> Iterator[str]:
        """What the instructor should know of work that is not the solution's step for step."""
        if unreached := [str(each) for each in self.unreached if each.topic != "info"]:
            yield UNREACHED.format(listed(unreached, MOST_LISTED))
        elif self.lockstep.draws_otherwise and not self.failures:
            if self.unseen:
                yield UNSEEN.format(listed([*map(str, self.unseen)], MOST_LISTED))
            if self.lockstep.agreed > (1 - OFTEN) * self.lockstep.episodes:
                yield SELDOM_APART

    @property
    def _ends_alike(self) -> bool:
        return self.lockstep.ends_alike or self.ends_alike_in_distribution

    @property
    def unseen(self) -> list[Situation]:
        """The solution's single events that never arose, owed or not."""
        events = (each for each in self.key.situations if each.value or not each.size)
        return [each for each in events if each not in self.census]

    @property
    def unreached(self) -> list[Situation]:
        """The owed situations that never arose, in topics that show no fault of their own."""
        if self.lockstep.agreed == self.lockstep.episodes:
            return []
        owed = (each for each in self.key.owed if each.topic not in self.failures)
        return [each for each in owed if each not in self.census]

    def _keep(self, episodes: Sequence[Episode]) -> None:
        self.census.add(episodes)
        self.lockstep.arrivals.add(episodes)

    def _search(self, session: Session) -> None:
        is_explained = self.failures.keys() & {"observations", "endings"}
        for share in SHORT_SEARCHES + (() if is_explained else LONG_SEARCHES):
            if self.unreached or (share < 1 and self.unseen and not self.failures):
                self._keep(search(session, int(share * self.key.budget)))

    def _compare_in_distribution(self, session: Session) -> None:
        """Set aside what the scripts showed, since it may be chance."""
        key, failures = self.key, self.failures
        self.notes.append(BY_DISTRIBUTION)
        self.wrong.clear()
        for topic in failures.keys() - {"spaces"}:
            del failures[topic]
        table = roam(session, key.routes, int(ROAMED_SHARE * key.budget), self._keep)
        for topic in ("starts", "masks", *OF_THE_TASK):
            is_effect = failures.keys() & {"observations", "endings"}
            if not is_effect and (found := one_sided(key.table, table, topic)):
                failures[topic] = Evidence(found[0], details=found[1])
        if "endings" in failures:
            self.wrong.add(Situation("endings", ""))
        if self.is_inert:
            self.is_inert = "observations" in failures or bool(self.unreached) or not key.survey
        if not self.is_inert:
            self._keep(search(session, int(FIRST_SEARCH * key.budget)))
            self._search(session)
            if key.survey and self.lockstep.takes_actions:
                self._survey(session)

    def _survey(self, session: Session) -> None:
        """Charge the first cause among the differences, as it changes every other distribution."""
        sample: SolutionSample = pickle.loads(self.key.survey)
        try:
            found = sample.discrepancies(session)
            starts = next((each for each in found if each.topic == "starts"), None)
            gross = next(sample.gross_differences(session), "") if starts else ""
        except InputError as error:
            self.failures.setdefault("observations", Evidence(str(error)))
            raise RunStopped from None
        self.ends_alike_in_distribution = not any(map(changes_outcomes, found))
        if starts:
            told = self.failures.setdefault("starts", Evidence(_sentence(starts)))
            if gross == UNKNOWN_GROUND:  # one slip, of which nobody can say whose topic it is
                gross = f"{told.summary}, and {gross}"
                del self.failures["starts"]
            if gross:
                self.failures.setdefault("observations", Evidence(gross))
            return
        known = {*self.failures, *(each.topic for each in self.unreached)} - {"spaces"}
        for topics in (["observations", "endings"], ["masks"], ["rewards"], ["info"]):
            if first := next((each for each in found if each.topic in topics), None):
                if known.isdisjoint(STEERING if first.topic != "info" else RULES):
                    self.failures.setdefault(first.topic, Evidence(_sentence(first)))
                return

    def verdicts(self, broken: Sequence[str]) -> list[Verdict]:
        """`broken` are the ids of the common rules that it failed by crashing."""
        verdicts: list[Verdict] = []
        causes = list(broken)
        for topic, rule in RULES.items():
            missed = [each for each in self.unreached if each.topic == topic]
            told, credit = self.failures.get(topic), 0.0
            if self.is_inert and topic == "observations":
                details = f"{told.summary}\n{told.details}" if told else ""
                told = replace(told or Evidence(""), place="", message=INERT, details=details)
            elif self.is_inert and topic in OF_THE_TASK:
                told = None
            if missed and not (causes or told):
                told = Evidence(f"no episode has {listed([*map(str, missed)], MOST_LISTED)}")
                told = replace(told, details=self._instead(topic))
            is_void = not self.is_complete or (self.is_inert and topic in OF_THE_TASK)
            if told:
                credit = 0 if is_void else self._credit(topic)
                verdicts.append(Verdict(rule, "failed", 1, told, credit=credit))
                causes += [rule.id] if topic in STEERING else []
            elif missed or is_void:
                owed = sum(each.topic == topic for each in self.key.owed)
                credit = 0 if is_void else 1 - len(missed) / owed
                reason = f"{causes[0]} failed" if causes else "the run was cut short"
                blocked = Verdict(rule, "blocked", reason=reason, blocked_by=tuple(causes[:1]))
                verdicts.append(replace(blocked, unreached=True, credit=credit))
            else:
                verdicts.append(Verdict(rule, "passed", self.lockstep.episodes))
        return verdicts

    def _novel(self, topic: str) -> list[Situation]:
        """What the submission does, and the solution was never seen to."""
        known = set(self.key.situations)
        own = (each for each in self.census.situations() if each.topic == topic)
        return [each for each in own if known.isdisjoint([each, each._replace(value="")])]

    def _instead(self, topic: str) -> str:
        novel = listed([*map(str, self._novel(topic))], MOST_LISTED)
        return f"Unlike the solution, it has {novel}." if novel else ""

    def _credit(self, topic: str) -> float:
        """What a topic with a fault still earns. A mechanic that is missing leaves nothing."""
        owed = [each for each in self.key.owed if each.topic == topic]
        missed = {each for each in owed if each not in self.census}
        wrong = {each for each in self.wrong if each.topic == topic}
        is_effect = self.failures.keys() & {"observations", "endings"}
        if topic == "rewards" and owed and (not missed or is_effect or self._novel(topic)):
            wrong |= {each._replace(value="") for each in wrong}
            share = len((missed | wrong) & {*owed}) / len(owed) if missed | wrong else UNTOLD_SHARE
            return max(1 - ANY_WRONG_REWARD - share, 0)
        has_limit = any(each.subject == TRUNCATION for each in self.census.values)
        if has_limit and {each.subject for each in missed | wrong} == {TRUNCATION}:
            return 1 - LATE_LIMIT
        return 0
