"""First contact: does the candidate load, which arguments does it take, and what does it lack?"""

from contextlib import suppress
from dataclasses import replace

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.worker.environments import AIDS
from flightspec.conformance.core.comparer import exactly
from flightspec.conformance.core.script import Make, Reset, Script
from flightspec.conformance.core.session import RunStopped, Session
from flightspec.conformance.plugins.choice import GENERAL_SPEC, choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.spec import InputError

UNSUPPORTED = {
    "vector_size": "builds a vector environment, but takes no num_envs. "
    "Give it that argument, as in `def make(num_envs, **kwargs)`.",
    "is_multi_agent": "is a multi-agent environment, such as PettingZoo's, which is not supported. "
    "Name a Gymnasium environment that wraps it, or use PettingZoo's own `api_test`.",
    "is_func_env": "is a FuncEnv. Name a function that returns it wrapped in "
    "gymnasium.envs.functional_jax_env.FunctionalJaxEnv.",
    "takes_its_state": "is a functional environment. Those are supported under `--spec gymnasium`, "
    "with gymnax's reset(key, params) and step(key, state, action, params) for one agent. "
    "For any other, name a Gymnasium environment that wraps it.",
}
"""Probes that recognise what cannot be played, each with what the user is told."""


def guess_other_spec(session: Session) -> str | None:
    """Name the spec that the candidate seems to implement, if it is not the session's.

    Raises `InputError` if its info is plainly another's, and `RunStopped` if it cannot be built.
    """
    trace = session.run([Make("env"), Reset("env", seed=1, unaided=True)])
    if not trace.made:
        raise RunStopped
    _refuse_unsupported(session)
    keys = set(trace.episodes[0].frames[0].info) if trace.episodes else set()
    model, made = session.model, trace.made[0]
    if keys.intersection(model.info_keys):
        return None
    other = choose_plugin(info_keys=keys) if keys else model  # choosing loads every plug-in
    if len(keys.intersection(other.info_keys)) > len(other.info_keys) / 2:
        if model.info_keys:
            raise InputError(other_spec_hint(session, other.name))
        return other.name
    if model.is_discrete and made.space("action_space").get("n") != made.n_actions:
        return GENERAL_SPEC
    return None


def fit_session(session: Session, plugin: Plugin) -> Session:
    """Try a candidate out, and return a session that asks of it only what it can do."""
    session = plugin.fit(replace(session, refused=_refused_arguments(session)))
    return replace(session, aid=_seeding_aid(session))


def _refused_arguments(session: Session) -> frozenset[str]:
    """The arguments that the constructor refuses. They fail one rule, and are then left out."""
    if "arguments" in session.lacks:
        return frozenset(session.model.spec.parameters)
    if not (whole := session.complete({})):
        return frozenset()
    session.run([Make("env", {name: whole[name] for name in session.model.essential_arguments})])
    if session.run([Make("env", whole)]).made:
        return frozenset()
    alone = {name: session.run([Make("env", {name: whole[name]})], judged=False) for name in whole}
    return frozenset(name for name, trace in alone.items() if not trace.made)


def _seeding_aid(session: Session) -> str | None:
    """The generators that the worker must seed, once an ignored seed has failed its one rule."""
    if "python" in session.lacks or _starts_alike(session):
        return None
    return next((aid for aid in AIDS if _starts_alike(replace(session, aid=aid))), None)


def _starts_alike(session: Session) -> bool:
    script: Script = []
    unaided = session.aid is None
    for name in ("first", "second"):
        script += [Make(name, session.complete({})), Reset(name, seed=1, unaided=unaided)]
    trace = session.run(script, judged=unaided)
    starts = [episode.frames[0] for episode in trace.episodes]
    return len(starts) < 2 or not exactly(trace).frames(starts[0], starts[1])


def _refuse_unsupported(session: Session) -> None:
    """Ask the instance `env` whether it is of a kind that cannot be played."""
    if "python" in session.lacks or session.client.breakdowns:
        return
    for probe, problem in UNSUPPORTED.items():
        with suppress(WorkerError):
            [reply] = session.client.probe("env", probe)
            if reply.get("value"):
                raise InputError(f"{session.client.candidate.name} {problem}")


def other_spec_hint(session: Session, likelier: str) -> str:
    """Tell the user of a spec that suits their candidate better."""
    name, ours = session.client.candidate.name, session.model.name
    option = f"`--spec {likelier}`, or under pytest `--impl-spec {likelier}`."
    if likelier == GENERAL_SPEC:
        unlike = f"{name} has neither the actions nor the info of {ours}"
        return f"{unlike}. For the rules that any environment should keep, add {option}"
    like = f"{name} looks like an implementation of {likelier}"
    if ours == GENERAL_SPEC:
        return f"{like}. For its own rules too, use {option}"
    return f"{like}, not of {ours}. Add {option}"
