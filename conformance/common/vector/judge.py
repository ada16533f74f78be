"""Judge a vector environment's batches: run the checks, and replay and simplify their failures."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, islice
from typing import Any

from flightspec.conformance.common.vector import autoreset, independence, returns
from flightspec.conformance.common.vector.player import BatchPlayer, BatchStopped, Offers
from flightspec.conformance.common.vector.plays import draw_scripts
from flightspec.conformance.common.vector.probes.lanes import DISABLED, NEXT_STEP, SAME_STEP
from flightspec.conformance.common.vector.script import BatchScript, is_batch_script
from flightspec.conformance.common.vector.starts import Starts
from flightspec.conformance.common.vector.trace import BatchTrace
from flightspec.conformance.core.evidence import describe
from flightspec.conformance.core.findings import Checks, Finding
from flightspec.conformance.core.invariants import InvariantJudge
from flightspec.conformance.core.script import Script
from flightspec.conformance.core.session import Round, RunStopped, Session
from flightspec.conformance.core.shrink import Replayer, Simplifier, halves
from flightspec.conformance.core.statuses import blocked
from flightspec.conformance.core.verdicts import Evidence, Verdict
from flightspec.spec import InputError, Spec
from flightspec.spec.rules import INVARIANT

Check = Callable[[BatchPlayer, BatchTrace, Starts], Iterable[Finding]]
"""Judges one trace, and asks the player for any variations of it that it must compare."""


def check_invariants(player: BatchPlayer, trace: BatchTrace, starts: Starts) -> Iterator[Finding]:
    """Hold each lane to the caller's own rules."""
    if invariants := player.session.model.invariants:
        judge, instance = InvariantJudge(invariants), trace.opened.trace.made[-1]
        for frames in trace.lanes:
            yield from judge.judge_lane(
                frames, instance, lambda f: trace.place(f.event.step, f.lane)
            )


_ENDINGS = ("autoreset-timing", "final-observation", "final-info")
CHECKS: dict[Check, tuple[str, ...]] = {
    returns.check_shapes: ("no-exceptions", "spaces", "returns", "info-masks"),
    returns.check_buffers: ("fresh-buffers", "deterministic"),
    autoreset.check_timing: ("autoreset-timing", "autoreset-forgets"),
    returns.check_statistics: ("episode-statistics",),
    autoreset.check_ignored_action: ("ignored-action",),
    autoreset.check_finals: ("final-observation", "final-info"),
    autoreset.check_modes: ("modes-agree", *_ENDINGS),
    autoreset.check_against_resets: ("autoreset-forgets", "autoreset-seeds", *_ENDINGS),
    autoreset.check_reset: ("reset-forgets",),
    autoreset.check_partial_resets: ("partial-reset",),
    independence.check_variety: ("lanes-differ",),
    independence.check_independence: ("independent",),
    independence.check_alone: ("seed-list", "seed-offsets", "batch-size", "info-values"),
    check_invariants: (),
}
"""Each check, with the rules that it judges."""
OF_ONE_LANE = (autoreset.check_modes, autoreset.check_against_resets)
"""The checks that are also run on the first and last lanes of each script, alone."""
OF_DEPENDENT_LANES = ("vector.batch-size", "vector.info-values")
"""The rules that say nothing new once `vector.independent` is broken."""
MOST_PAIRS, MOST_CUTS = 12, 16
CALLS_TO_BUILD_A_LANE = 2


class BatchJudge:
    """Yields what the checks find in the batches of one player."""

    def __init__(self, player: BatchPlayer) -> None:
        self.player = player
        self._starts: dict[str, Starts] = {}
        self._broken: set[str] = set()

    def search(self, rounds: Iterable[Round]) -> Iterator[Finding]:
        """Draw scripts, with each round's own chance, and judge them."""
        self.player.reuses = self.player.offers.in_subprocesses
        for name in rounds:
            for trace in draw_scripts(self.player, random.Random(f"{name} vector")):
                yield from self._judge_drawn(trace.script)
                self.player.forget()
                if "api.responsive" in self._broken:
                    return

    def _judge_drawn(self, script: BatchScript) -> list[Finding]:
        """What a used batch shows may be left over from its use, so new ones must confirm it."""
        findings = list(self.judge(script))
        if not (self.player.reuses and self._broken) or "api.responsive" in self._broken:
            return findings
        self.player.reuses, self._starts, self._broken = False, {}, set()
        self.player.forget()
        return list(self.judge(script))

    def judge(self, script: BatchScript) -> Iterator[Finding]:
        """Run every check on a script, and some on its outer lanes alone."""
        if script.mode not in self.player.offers.modes:
            raise InputError(f"The script needs {script.mode} mode, which is not offered.")
        yield from self.findings(script, CHECKS)
        if script.num_envs > 1 and "vector.deterministic" not in self._broken:
            for lane in (0, script.num_envs - 1):
                yield from self.findings(script.with_lanes([lane]), OF_ONE_LANE)

    def findings(self, script: BatchScript, checks: Iterable[Check]) -> Iterator[Finding]:
        """Run some checks, until the batch stops or shows that it does not repeat."""
        starts = self._starts.setdefault(repr(script.config), Starts(self.player, script))
        broken: set[str] = set()
        try:
            trace = self.player.play(script)
            for check in checks:
                for finding in check(self.player, trace, starts):
                    if finding.violation:
                        broken.add(finding.rule)
                    if "vector.independent" not in broken or finding.rule not in OF_DEPENDENT_LANES:
                        yield finding
                if "vector.deterministic" in broken:
                    break
        except BatchStopped as stopped:
            broken.add(stopped.finding.rule)
            yield stopped.finding
        self._broken |= broken


class BatchReplayer(Replayer):
    """Replays and simplifies the scripts of batches, as well as those of one lane."""

    def __init__(self, session: Session, checks: Checks[Any], offers: Offers) -> None:
        super().__init__(session, checks)
        self.offers = offers
        self._judge = BatchJudge(BatchPlayer(session, offers, has_failed=True))

    def failure(self, rule: str, script: Script) -> Evidence | None:
        if not is_batch_script(script):
            return super().failure(rule, script)
        topic, _, name = rule.partition(".")
        checks = [check for check, names in CHECKS.items() if name in names]
        if topic == INVARIANT:
            checks = [check_invariants]
        self._judge.player.forget()
        findings = list(self._judge.findings(BatchScript.of(script), checks))
        if any(finding.rule == "api.responsive" for finding in findings):
            raise RunStopped
        found = (describe(f.violation) for f in findings if f.violation and f.rule == rule)
        return min(found, key=lambda evidence: evidence.step or 0, default=None)

    def simplifiers(self, script: Script) -> Sequence[Simplifier]:
        if not is_batch_script(script):
            return super().simplifiers(script)
        ways = (*[self._fewer_lanes] * 2, self._with_defaults, _fewer_moves, _more_idle)
        return [_as_far_as_failure, *(partial(_simplified, simplify) for simplify in ways)]

    def size(self, script: Script) -> int:
        if not is_batch_script(script):
            return super().size(script)
        batch = BatchScript.of(script)
        return batch.num_envs * (len(batch.moves) + CALLS_TO_BUILD_A_LANE)

    def _fewer_lanes(self, script: BatchScript) -> Iterator[BatchScript]:
        """Keep one lane, two, a half, or all but one. Lanes that are apart need a list of seeds."""
        count = script.num_envs
        some = sorted({*range(count)[:3], *range(count)[-3:]})
        choices = [*combinations(some, 1), *islice(combinations(some, 2), MOST_PAIRS)]
        choices += [tuple(part) for part in (range(count // 2), range(count // 2, count))]
        choices += [tuple(range(count - 1)), tuple(range(1, count))]
        for lanes in dict.fromkeys(choices):
            if 0 < len(lanes) < count:
                yield (fewer := script.with_lanes(lanes))
                apart = lanes[-1] - lanes[0] >= len(lanes)
                if apart and self.offers.takes_lists and not isinstance(script.seed, list):
                    yield replace(fewer, seed=[script.seed_of(lane) for lane in lanes])

    def _with_defaults(self, script: BatchScript) -> Iterator[BatchScript]:
        """Use the default arguments, if the actions keep their meaning."""
        model, defaults = self.session.model, self.session.complete({})
        sizes = {model.count_actions(model.configure(c)) for c in (defaults, script.config)}
        if script.config != defaults and len(sizes) == 1 and not script.options:
            yield replace(script, config=defaults)


def _cut_at(failure: Evidence) -> BatchScript:
    """A failure's script, without the steps that follow it."""
    script = BatchScript.of(failure.script)
    steps = [index for index, move in enumerate(script.moves) if move.kind == "step"]
    return script.until([*steps, len(script.moves)][failure.step or 0])


def _as_far_as_failure(failure: Evidence) -> Iterator[Script]:
    if (shorter := _cut_at(failure).to_script()) != failure.script:
        yield shorter


def _simplified(
    simplify: Callable[[BatchScript], Iterable[BatchScript]], failure: Evidence
) -> Iterator[Script]:
    return (script.to_script() for script in simplify(_cut_at(failure)))


def _fewer_moves(script: BatchScript) -> Iterator[BatchScript]:
    for part in islice(halves(len(script.moves)), 1, MOST_CUTS):
        yield replace(script, moves=script.moves[: part.start] + script.moves[part.stop :])


def _more_idle(script: BatchScript) -> Iterator[BatchScript]:
    busy = script.busy(range(script.num_envs))
    return (script.with_values(dict(busy[part])) for part in halves(len(busy)))


def blame_the_batch(verdicts: list[Verdict], spec: Spec, offers: Offers) -> list[Verdict]:
    """Block a lane's failures, if its batch makes a mistake in handing the lane over."""
    modes = [mode for mode in (offers.default_mode, NEXT_STEP, DISABLED) if mode != SAME_STEP]
    lanes_mode = next((mode for mode in modes if mode in offers.modes), SAME_STEP)
    causes = [
        verdict.rule.id
        for verdict in verdicts
        if verdict.evidence
        and verdict.rule.name in spec.vector_file["explain_lanes"]
        and BatchScript.of(verdict.evidence.script).mode == lanes_mode
    ]
    if not causes:
        return verdicts
    explained = {
        v.rule.id
        for v in verdicts
        if v.status == "failed" and v.rule.id in spec.rules
        if v.rule.name not in spec.vector_file["never_explained"]
    }
    return [
        blocked(v, causes[:1]) if explained & {v.rule.id, *v.blocked_by} else v for v in verdicts
    ]
