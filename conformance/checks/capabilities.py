"""First contact: does the candidate load, which arguments does it take, and what does it lack?"""

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.worker import AIDS
from flightspec.conformance.core.findings import HELD, Finding, Violation
from flightspec.conformance.core.script import Make, Reset, Restart, Script
from flightspec.conformance.core.session import RunStopped, Session
from flightspec.conformance.core.trace import Event, Trace
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.rules.determinism import frame_difference, info_keys
from flightspec.spec import InputError


def detect_capabilities(session: Session, plugin: Plugin) -> None:
    """Tell the session what its candidate can do. Raises `RunStopped` if it cannot be played."""
    loads = session.evaluator.tallies()["api.loads"]
    try:
        session.client.start()
    except WorkerError as breakdown:
        who = f"loading {session.client.candidate.name}"
        nothing = Event(Trace(session.model), 0, Restart(), {})
        loads.add(Finding(1, Violation.of_error(nothing, who, breakdown)))
        raise RunStopped from None
    loads.add(HELD)

    _refuse_other_environment(session)
    if "arguments" in session.lacks:
        session.refused.update(session.model.spec.parameters)
    else:
        _find_refused_arguments(session)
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


def _refuse_other_environment(session: Session) -> None:
    """Tell the caller if the info dict is plainly another spec's."""
    trace = session.run([Make("env"), Reset("env", seed=1, unaided=True)])
    if not trace.made:
        raise RunStopped
    keys = trace.episodes[0].frames[0].info.keys() if trace.episodes else set()
    if not keys or keys & session.model.spec.info_schema["properties"].keys():
        return
    other = choose_plugin(info_keys=keys)
    if keys & other.spec.info_schema["properties"].keys():
        likeliest = other.name
        raise InputError(
            f"{session.client.candidate.name} looks like an implementation of {likeliest}, not "
            f"of {session.model.spec.name}. Add `--spec {likeliest}`, or under pytest "
            f"`--impl-spec {likeliest}`."
        )


def _find_refused_arguments(session: Session) -> None:
    """A missing argument fails one rule. After that, scripts do without it."""
    whole = session.complete({})
    session.run([Make("env", {name: whole[name] for name in session.model.essential_arguments})])
    if not session.run([Make("env", whole)]).made:
        for name, value in whole.items():
            if not session.run([Make("env", {name: value})], judged=False).made:
                session.refused.add(name)
