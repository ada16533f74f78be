"""The Flight4D plug-in."""

from dataclasses import replace
from typing import TYPE_CHECKING

from flightspec.conformance.core.script import Script
from flightspec.conformance.core.session import Session
from flightspec.conformance.envs.flight4d import documented, exact
from flightspec.conformance.envs.flight4d.action_csv import write_trace
from flightspec.conformance.envs.flight4d.competition import COMPETITION
from flightspec.conformance.envs.flight4d.exact.plays import PLAYS
from flightspec.conformance.envs.flight4d.ports import traffic
from flightspec.conformance.envs.flight4d.ports.adapter import adapter_for
from flightspec.conformance.envs.flight4d.ports.rules import own_draws
from flightspec.conformance.envs.flight4d.ports.scopes import judge_ports
from flightspec.conformance.envs.flight4d.recording import Flight4DTask
from flightspec.conformance.envs.flight4d.timeline import SectorViewer
from flightspec.reference.streams import numpy_streams_changed

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def _search() -> "SearchStrategy[Script]":
    from flightspec.conformance.envs.flight4d.strategies import scripts

    return scripts()


def _fit(session: Session) -> Session:
    lacking = frozenset(["pinned-numpy-streams"] if numpy_streams_changed() else [])
    return replace(session, adapter=adapter_for(session), found_lacking=lacking)


PLUGIN = replace(
    documented.PLUGIN,
    checks=judge_ports(exact.checks | traffic.checks),
    plays=(own_draws, *PLAYS, traffic.sample_the_traffic),
    search=_search,
    fit=_fit,
    task=Flight4DTask,
    writers={"csv": write_trace},
    viewer=SectorViewer(),
    competition=COMPETITION,
)
