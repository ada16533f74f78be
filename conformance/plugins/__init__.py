"""What the author of a plug-in needs. Provisional: a later release may change these names."""

from flightspec.conformance.common.exploration import explore
from flightspec.conformance.common.plays import wander
from flightspec.conformance.core.findings import Checks, Finding, expect, require
from flightspec.conformance.core.session import Play, RemoteEnv, Session, play
from flightspec.conformance.core.trace import Episode, Frame, Trace, Unreadable
from flightspec.conformance.episodes.competition import Competition, Figures
from flightspec.conformance.episodes.task import Measure, PolicyAdapter, Task, Transition
from flightspec.conformance.episodes.viewer import Viewer
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import load_plugin

__all__ = [
    "Checks",
    "Competition",
    "Episode",
    "Figures",
    "Finding",
    "Frame",
    "Measure",
    "Play",
    "Plugin",
    "PolicyAdapter",
    "RemoteEnv",
    "Session",
    "Task",
    "Trace",
    "Transition",
    "Unreadable",
    "Viewer",
    "expect",
    "explore",
    "load_plugin",
    "play",
    "require",
    "wander",
]
