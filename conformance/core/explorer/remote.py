"""Have a candidate searched: in its own worker if it is Python, or else through the protocol."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from flightspec.conformance.core.assertions import InvariantWatch
from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.core.candidates.client import Replies
from flightspec.conformance.core.candidates.transition import watched
from flightspec.conformance.core.explorer.outcome import Suspect, Way, search_for
from flightspec.conformance.core.explorer.player import Interrupted, Target
from flightspec.conformance.core.explorer.search import Settings
from flightspec.conformance.core.session import RemoteEnv, Session
from flightspec.conformance.core.spaces import ActionSpace

CORE = Path(__file__).parent.parent
EXPLORER = (
    *("actions", "features", "comparisons", "lines", "snapshots", "rollout", "player"),
    *("archive", "search", "feedback", "strategies", "outcome", "hosted"),
)
HOSTED = ("candidates/values", "spaces", *(f"explorer/{name}" for name in EXPLORER))
"""The modules that the worker is sent, each after those that it imports. It has no flightspec."""


@dataclass(frozen=True)
class Found:
    """What a search found. The fields are those of an `Outcome`."""

    suspects: list[Suspect] = field(default_factory=list)
    rare: list[Way] = field(default_factory=list)
    varied: list[Way] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    ran: str = ""
    lines: list[dict[str, Any]] = field(default_factory=list)
    """For each file of the candidate's own code, which of its lines never ran."""
    breakdown: WorkerError | None = None
    """How the process hung or crashed in the last suspect's last call, which ended the search."""
    problem: str = ""
    """Why the search itself failed, if it did."""


def search(env: RemoteEnv, settings: Settings) -> Found:
    """Search a new instance. Its process is then ended, as the search has changed its code."""
    client = env.run.session.client
    breakdowns = client.breakdowns
    try:
        found = _search_in_worker(env, settings) if client.candidate.target else None
        return found or _search_through_protocol(env, settings)
    finally:
        client.stop_process()
        client.breakdowns = breakdowns  # the replay counts them


def _space_of(env: RemoteEnv) -> dict[str, Any]:
    if env.run.session.model.is_discrete:
        return {"type": "Discrete", "n": env.instance.n_actions}
    return env.instance.space("action_space")


def _search_in_worker(
    env: RemoteEnv, settings: Settings, journal_from: int | None = None, snapshots: bool = True
) -> Found | None:
    """None if its Python has no Gymnasium. After a crash, it searches again to trace the cause."""
    session = env.run.session
    request = {
        "settings": asdict(settings),
        "space": _space_of(env),
        "cast": not session.model.is_discrete,
        "masks": session.model.has_masks or session.has_mask_method,
        "contains": not session.model.is_discrete,
        "aid": session.aid,
        "journal_from": journal_from,
        "snapshots": snapshots,
    }
    package = Session.__module__.rpartition(".")[0]
    files = {f"{package}.{name.replace('/', '.')}": CORE / f"{name}.py" for name in HOSTED}
    sources = {module: file.read_text(encoding="utf-8") for module, file in files.items()}
    steps, seed, actions, is_resumed = 0, None, [], False
    try:
        for reply in session.client.explore(env.name, sources, request):
            if "error" in reply:
                error = WorkerError.from_reply(reply["error"])
                return None if error.missing_module else Found(problem=error.message)
            if "more" not in reply:
                return Found(**reply["value"])
            if "steps" in (told := reply["value"]):
                session.progress(steps := told["steps"], settings.budget)
            elif "seed" in told:
                seed, actions, is_resumed = told["seed"], told["actions"], told["resumed"]
            else:
                actions += told["actions"]
    except WorkerError as breakdown:
        if journal_from is None or is_resumed:
            list(session.client.make(env.name, env.instance.kwargs))
        if journal_from is None:
            return _search_in_worker(env, settings, steps, snapshots)
        if seed is None:
            return Found(problem=breakdown.message)
        suspect = Suspect(way=(seed, actions), history=[], error=None)
        if is_resumed:  # a snapshot may be to blame, so only a replay can show it
            found = _search_in_worker(env, settings, snapshots=False) or Found()
            return replace(found, suspects=[suspect, *found.suspects])
        return Found([suspect], figures={"steps": steps}, breakdown=breakdown)
    return None


def _search_through_protocol(env: RemoteEnv, settings: Settings) -> Found:
    """Run the search here, with a message for each call."""
    session = env.run.session
    masks = session.model.has_masks or session.has_mask_method
    watch, latest = ["mask"] if masks else [], dict[str, Any]()
    way: list[Any] = []

    def answer(replies: Replies) -> Any:
        try:
            [reply] = replies
        except WorkerError as breakdown:
            raise Interrupted(breakdown) from None
        latest["mask"] = watched(reply, "mask")
        return reply.get("value")  # an error shows as nonsense, and the replay meets it again

    def reset(seed: int | None) -> Any:
        way[:] = seed, []
        return answer(session.client.reset(env.name, seed, None, watch))

    def step(action: Any) -> Any:
        way[1].append(action)
        return answer(session.client.step(env.name, [action], watch, not session.model.is_discrete))

    target = Target(reset, step, ActionSpace(_space_of(env)))
    if masks:
        target.masks = lambda: latest["mask"]
    breaches = InvariantWatch(session.model.invariants).screen(target, lambda action: action)
    try:
        outcome = search_for(target, settings, lambda n: session.progress(n, settings.budget))
        outcome["varied"][:0] = breaches.values()
        return Found(**outcome)
    except Interrupted as interrupted:
        suspect = Suspect(way=(way[0], way[1]), history=[], error=None)
        return Found([suspect], breakdown=interrupted.args[0])
