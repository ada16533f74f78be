"""First contact: does the candidate load, which arguments does it take, and what does it lack?"""

from contextlib import suppress

from flightspec.conformance.checks.vector import probing_the_lane
from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.worker import AIDS
from flightspec.conformance.core.findings import HELD, Finding, Violation
from flightspec.conformance.core.script import Make, Reset, Restart, Script
from flightspec.conformance.core.session import Adapter, RunStopped, Session
from flightspec.conformance.core.trace import Event, Trace
from flightspec.conformance.plugins.choice import GENERAL_SPEC, choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.rules.determinism import frame_difference, info_keys
from flightspec.spec import InputError


def detect_capabilities(session: Session, plugin: Plugin) -> None:
    """Tell the session what its candidate can do. Raises `RunStopped` if it cannot be played."""
    session.refused, session.aid, session.adapter = set(), None, Adapter()  # each round finds them
    loads = session.evaluator.tallies()["api.loads"]
    try:
        session.client.start()
    except WorkerError as breakdown:
        who = f"loading {session.client.candidate.name}"
        nothing = Event(Trace(session.model), 0, Restart(), {})
        loads.add(Finding(1, Violation.of_error(nothing, who, breakdown)))
        raise RunStopped from None
    loads.add(HELD)

    _look_for_other_spec(session)
    if "arguments" in session.lacks:
        session.refused.update(session.model.spec.parameters)
    elif session.model.arguments:
        _find_refused_arguments(session)
    with probing_the_lane(session):
        session.lacks.update(plugin.find_lacks(session))
    _find_seeding_aid(session)


def _find_seeding_aid(session: Session) -> None:
    """An ignored seed fails one rule. After that, the worker seeds the generator itself."""
    if "python" in session.lacks or _starts_alike(session, unaided=True):
        return
    for session.aid in (*AIDS, None):
        if session.aid and _starts_alike(session, unaided=False):
            return


def _starts_alike(session: Session, unaided: bool) -> bool:
    script: Script = []
    for name in ("first", "second"):
        script += [Make(name, session.complete({})), Reset(name, seed=1, unaided=unaided)]
    trace = session.run(script, judged=unaided)
    starts = [episode.frames[0] for episode in trace.episodes]
    return len(starts) < 2 or not frame_difference(starts[0], starts[1], info_keys(trace))


def _look_for_other_spec(session: Session) -> None:
    """Refuse a candidate whose info is plainly another spec's, and note one that is like none."""
    trace = session.run([Make("env"), Reset("env", seed=1, unaided=True)])
    if not trace.made:
        raise RunStopped
    _refuse_batch_of_fixed_size(session)
    keys = trace.episodes[0].frames[0].info.keys() if trace.episodes else set()
    model, other = session.model, choose_plugin(info_keys=keys)
    own, theirs = (plugin.spec.info_schema["properties"].keys() for plugin in (model, other))
    if keys & own:
        return
    if len(keys & theirs) > len(theirs) / 2:
        session.likelier_spec = other.name
        if own:
            raise InputError(other_spec_hint(session))
    elif (
        model.is_discrete
        and trace.made[0].space("action_space").get("n") != trace.made[0].n_actions
    ):
        session.likelier_spec = GENERAL_SPEC


def _refuse_batch_of_fixed_size(session: Session) -> None:
    """Ask the instance `env` whether it is a vector environment that was not recognised."""
    if "python" not in session.lacks and not session.client.breakdowns:
        with suppress(WorkerError):
            [reply] = session.client.probe("env", "vector_size")
            if reply.get("value") is not None:
                raise InputError(
                    f"{session.client.candidate.name} builds a vector environment, but takes no "
                    "num_envs. Give it that argument, as in `def make(num_envs, **kwargs)`."
                )


def other_spec_hint(session: Session) -> str:
    name, ours, likelier = session.client.candidate.name, session.model.name, session.likelier_spec
    option = f"`--spec {likelier}`, or under pytest `--impl-spec {likelier}`."
    if likelier == GENERAL_SPEC:
        unlike = f"{name} has neither the actions nor the info of {ours}"
        return f"{unlike}. For the rules that any environment should keep, add {option}"
    like = f"{name} looks like an implementation of {likelier}"
    if ours == GENERAL_SPEC:
        return f"{like}. For its own rules too, use {option}"
    return f"{like}, not of {ours}. Add {option}"


def _find_refused_arguments(session: Session) -> None:
    """A missing argument fails one rule. After that, scripts do without it."""
    whole = session.complete({})
    session.run([Make("env", {name: whole[name] for name in session.model.essential_arguments})])
    if not session.run([Make("env", whole)]).made:
        for name, value in whole.items():
            if not session.run([Make("env", {name: value})], judged=False).made:
                session.refused.add(name)
