"""The plays of whole batches, which follow those of one lane."""

from functools import partial

from flightspec.conformance.checks.plan import Plan, rounds_of
from flightspec.conformance.checks.shards import ShardResult, statuses_of
from flightspec.conformance.common.vector.autoreset import OF_ONE_LANE
from flightspec.conformance.common.vector.plays import draw_scripts
from flightspec.conformance.core.batches.offers import fit_to_batches
from flightspec.conformance.core.batches.player import BatchPlayer
from flightspec.conformance.core.batches.script import BatchScript
from flightspec.conformance.core.evaluator import RuleEvaluator, Tally
from flightspec.conformance.core.findings import BatchStopped
from flightspec.conformance.core.session import RunStopped, Session
from flightspec.spec import InputError


def needs_batches(session: Session, result: ShardResult, plan: Plan) -> bool:
    """Whether the vector rules were asked for, or could explain a failure in `result`."""
    if result.stopped:
        return False
    if not session.is_vector:
        if plan.saved_batch or not plan.asked_of_one:
            name = session.client.candidate.name
            raise InputError(f"{name} is no vector environment, so has no vector rules.")
        return False
    if result.stopped_early or (plan.script and not plan.saved_batch):
        return False
    if plan.whole.invariants or len(plan.asked) > len(plan.asked_of_one):
        return True
    verdicts = statuses_of(session, result.tallies, behaviour_only=True).all(whole_suite=False)
    return any(verdict.status == "failed" for verdict in verdicts)


def play_batches(session: Session, result: ShardResult, plan: Plan) -> Session:
    """Add what batches show to `result`. Returns the session as it was fitted to them."""
    saved, before = plan.saved_batch, session.steps.total
    try:
        session = fit_to_batches(session)
        result.notes.append(f"autoreset modes checked: {', '.join(session.offers.modes)}")
        if saved and saved.mode not in session.offers.modes:
            raise InputError(f"The script needs {saved.mode} mode, which is not offered.")
        reuses = session.offers.in_subprocesses and not saved
        player = BatchPlayer(session, has_failed=saved is not None, reuses=reuses)
        for script in [saved] if saved else draw_scripts(player, rounds_of(plan.options)):
            tallies = _judge(player, script, result, plan)
            if player.reuses and _failed(tallies) and "api.responsive" not in _failed(tallies):
                player.stop_reusing()  # the fault may be left over from a batch's earlier use
                tallies = _judge(player, script, result, plan)
            result.extend(ShardResult(tallies))
            if "api.responsive" in _failed(tallies):
                break
    except BatchStopped as stopped:
        for finding in stopped.findings:
            result.tallies.setdefault(finding.rule, Tally()).add(finding)
    except RunStopped:
        pass
    steps = session.steps.total - before
    result.extend(ShardResult(steps=steps, breakdowns=session.client.breakdowns))
    return session


def _judge(
    player: BatchPlayer, script: BatchScript, so_far: ShardResult, plan: Plan
) -> dict[str, Tally]:
    """Run every check on a script, and if the batch repeats, some on its outer lanes alone."""
    evaluator = RuleEvaluator(plan.plugin.all_checks)
    evaluator.judge_batch(partial(player.play, script))
    failed = _failed(so_far.tallies) | _failed(evaluator.tallies())
    if script.num_envs > 1 and "vector.deterministic" not in failed:
        for lane in (0, script.num_envs - 1):
            evaluator.judge_batch(partial(player.play, script.with_lanes([lane])), OF_ONE_LANE)
    player.forget()
    return evaluator.tallies()


def _failed(tallies: dict[str, Tally]) -> set[str]:
    return {rule for rule, tally in tallies.items() if tally.failure()}
