"""The verdicts of a vector environment."""

from collections.abc import Mapping

from flightspec.conformance.core.batches.probes.lanes import DISABLED, NEXT_STEP, SAME_STEP
from flightspec.conformance.core.batches.script import BatchScript
from flightspec.conformance.core.evaluator import Tally
from flightspec.conformance.core.session import Session
from flightspec.conformance.core.statuses import Statuses, blocked
from flightspec.conformance.core.verdicts import Verdict


class VectorStatuses(Statuses):
    """The statuses of a lane's rules and of the vector rules. Only behaviour decides."""

    def __init__(self, session: Session, tallies: Mapping[str, Tally]) -> None:
        spec, offers = session.model.spec, session.offers
        super().__init__(spec.for_vectors, tallies, session.lacks, behaviour_only=True)
        self._lane_rules, self._lane_mode = spec.rules, offers.default_mode
        if self._lane_mode == SAME_STEP:  # which `OneLane` leaves if it can
            self._lane_mode = offers.first_of(NEXT_STEP, DISABLED) or SAME_STEP

    def final(self, whole_suite: bool, all_played: bool) -> list[Verdict]:
        """Block a lane's failures, if its batch makes a mistake in handing the lane over."""
        verdicts, names = super().final(whole_suite, all_played), self.spec.vector_file
        causes = [
            verdict.rule.id
            for verdict in verdicts
            if verdict.evidence
            and verdict.rule.name in names["explain_lanes"]
            and BatchScript.of(verdict.evidence.script).mode == self._lane_mode
        ]
        explained = {
            v.rule.id
            for v in verdicts
            if v.status == "failed" and v.rule.id in self._lane_rules
            if v.rule.name not in names["never_explained"]
        }
        return [
            blocked(v, causes[:1]) if causes and explained & {v.rule.id, *v.blocked_by} else v
            for v in verdicts
        ]
