"""Run the vector checks on trials, and turn what they find into tallies and evidence."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from flightspec.conformance.core.evidence import name_actions
from flightspec.conformance.core.session import Session
from flightspec.conformance.core.tallies import Reading, Tally
from flightspec.conformance.core.verdicts import Evidence
from flightspec.conformance.rules.vector import autoreset, independence, shapes
from flightspec.conformance.rules.vector.offers import find_offers
from flightspec.conformance.rules.vector.player import BatchPlayer, TrialStopped
from flightspec.conformance.rules.vector.plays import draw_trials
from flightspec.conformance.rules.vector.runs import BatchRun, Outcome
from flightspec.conformance.rules.vector.starts import Starts
from flightspec.conformance.rules.vector.trial import Trial
from flightspec.spec import InputError
from flightspec.spec.support.words import counted

Check = Callable[[BatchPlayer, BatchRun, Starts], Iterable[Outcome]]
_ENDINGS = ("autoreset-timing", "final-observation", "final-info")
CHECKS: dict[Check, tuple[str, ...]] = {
    shapes.check_shapes: ("no-exceptions", "spaces", "returns", "info-masks"),
    shapes.check_buffers: ("fresh-buffers", "deterministic"),
    autoreset.check_timing: ("autoreset-timing", "autoreset-forgets"),
    autoreset.check_ignored_action: ("ignored-action",),
    autoreset.check_finals: ("final-observation", "final-info"),
    autoreset.check_modes: ("modes-agree", *_ENDINGS),
    autoreset.check_against_resets: ("autoreset-forgets", "autoreset-seeds", *_ENDINGS),
    autoreset.check_reset: ("reset-forgets",),
    autoreset.check_partial_resets: ("partial-reset",),
    independence.check_variety: ("lanes-differ",),
    independence.check_independence: ("independent",),
    independence.check_alone: ("seed-list", "seed-offsets", "batch-size", "info-values"),
}
"""Each check, with the rules that it judges."""
OF_ONE_LANE = (autoreset.check_modes, autoreset.check_against_resets)
"""Those that are also run on some lanes of each trial, alone."""
SECONDS = 15
"""For a spec that works to a budget of time."""
MOST_LANES_SHOWN = 4


class VectorJudge:
    """Judges the batches of a session's candidate."""

    def __init__(self, session: Session) -> None:
        self.session, self.player = session, BatchPlayer(session)
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self._starts: dict[str, Starts] = {}

    def play(self, rounds: Iterable[int | str]) -> None:
        """Draw trials, with each round's own chance, and judge them."""
        self.allow_time()
        if not self._find_offers():
            return
        for name in rounds:
            try:
                for run in draw_trials(self.player, random.Random(f"{name} vector")):
                    self._judge(run.trial)
                    self.player.forget()
                    if not self.player.has_time() or "api.responsive" in self.tallies:
                        self.session.effort.cut_short = True
                        return
            except TrialStopped as stopped:
                self._enter(stopped.outcome)
                return

    def rerun(self, trial: Trial) -> None:
        """Judge one saved trial."""
        if self._find_offers():
            if trial.mode not in self.player.modes:
                raise InputError(f"The script needs {trial.mode} mode, which is not offered.")
            self.player.convicted = True
            self._judge(trial)

    def allow_time(self) -> None:
        if self.session.effort.deadline < math.inf:
            self.player.deadline = time.monotonic() + SECONDS

    def outcomes(self, trial: Trial, checks: Iterable[Check] = CHECKS) -> Iterator[Outcome]:
        """After a batch that does not repeat, no comparison would mean anything."""
        if (key := repr(trial.config)) not in self._starts:
            self._starts[key] = Starts(self.player, trial)
        try:
            run, broken = self.player.run(trial), set()
            for check in checks:
                if "vector.deterministic" in broken:
                    return
                for outcome in check(self.player, run, self._starts[key]):
                    broken |= {outcome.rule} if outcome.message else set()
                    if not ("vector.independent" in broken and outcome.rule in _SAID_ALREADY):
                        yield replace(outcome, trial=outcome.trial or run.trial)
        except TrialStopped as stopped:
            yield stopped.outcome

    def describe(self, outcome: Outcome) -> Evidence:
        trial, model, found = outcome.trial, self.session.model, outcome.difference
        assert trial is not None
        made, defaults = trial.moves[: outcome.move], model.configure({})
        step = sum(move.kind == "step" for move in made)
        seed = f"seed{'s' * isinstance(trial.seed, list)} {trial.seed}"
        place = [counted(trial.num_envs, "lane"), trial.mode, seed]
        named = [] if outcome.lane is None else [outcome.lane]
        shown = sorted([*dict.fromkeys([*named, *range(trial.num_envs)])][:MOST_LANES_SHOWN])
        return Evidence(
            message=outcome.message,
            place=", ".join([*place, f"step {step}" if step else "at reset"]),
            expected=found and found.expected,
            actual=found and found.actual,
            details=outcome.error.details.rstrip() if outcome.error else "",
            config=changed_arguments(trial.config, defaults),
            seed=trial.seed_of(outcome.lane or 0),
            step=step,
            actions="; ".join(
                f"lane {lane}: {self._name_moves(trial.until(outcome.move), lane)}"
                for lane in (shown if step else ())
            ),
            script=trial.to_script(),
            error=outcome.error,
        )

    def _name_moves(self, trial: Trial, lane: int) -> str:
        runs: list[list[object]] = [[]]
        for kind, values in trial.moves:
            if kind == "step":
                runs[-1].append(values[lane])
            elif values[lane]:
                runs.append([])
        named = ", reset, ".join(name_actions(run, self.session.model) for run in runs)
        return named.strip(", ").replace(", , ", ", ")

    def _find_offers(self) -> bool:
        try:
            self.session.lacks.update(find_offers(self.player))
        except TrialStopped as stopped:
            self._enter(stopped.outcome)
            return False
        return True

    def _judge(self, trial: Trial) -> None:
        for outcome in self.outcomes(trial):
            self._enter(outcome)
        repeats = not self.tallies["vector.deterministic"].failure()
        for lane in sorted({0, trial.num_envs - 1}) if repeats and trial.num_envs > 1 else ():
            for outcome in self.outcomes(trial.with_lanes([lane]), OF_ONE_LANE):
                self._enter(outcome)

    def _enter(self, outcome: Outcome) -> None:
        reading = self.tallies[outcome.rule].questions.setdefault("", {"": Reading()})[""]
        reading.count += outcome.count
        if outcome.message:
            reading.violations += 1
            reading.first = reading.first or self.describe(outcome)


_SAID_ALREADY = ("vector.batch-size", "vector.info-values")


def changed_arguments(config: dict[str, object], defaults: dict[str, object]) -> dict[str, object]:
    return {
        name: value.get("name", "{...}") if isinstance(value, dict) else value
        for name, value in config.items()
        if (tuple(value) if isinstance(value, list) else value) != defaults.get(name)
    }
