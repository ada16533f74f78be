"""The assignment to hand in an agent: an action trace, or a policy with a manifest."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Self

from flightspec.conformance.grading.agents.episodes import (
    COMPETITION,
    CONTEST,
    TASK,
    EpisodeResult,
    TracePolicy,
    add_up,
    play_all,
)
from flightspec.conformance.grading.agents.gate import pass_gate
from flightspec.conformance.grading.agents.manifest import (
    NAMES,
    RECORDED,
    find_manifests,
    is_manifest,
    read_manifest,
)
from flightspec.conformance.grading.agents.team import Team, TeamPolicy, read_team
from flightspec.conformance.grading.hashes import sha256
from flightspec.conformance.grading.results import Grades, Kind, Remark, Result, Stopped
from flightspec.conformance.grading.seeds import (
    read_salt,
    read_seeds,
)
from flightspec.conformance.grading.submissions import file_stem, files_in, list_entries
from flightspec.conformance.grading.workspace import GradedSubmission, Workspace
from flightspec.spec import InputError

TRACES = (".csv", ".tsv", ".csv.txt")
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
REPLAYED_EPISODES = 10
TOLD_IN_FULL = 3
MOST_TOLD = 100
SAME_TEAM = "Duplicate team name: another submission has the same one."
NOT_AN_AGENT = f"An agent is handed in as a .csv trace, or as a .zip or folder with {NAMES[0]}."
NO_SECRET_TRACES = "A trace holds actions for known seeds, so it cannot be graded on secret ones."


class Agents:
    """Each submission flies the reference on every seed, and is ranked by its totals.

    Seeds that are not public are secret, unless `published` says that students know them.
    """

    kind: Kind = "agents"
    max_score: float | None = None

    def __init__(
        self,
        seeds_file: str | Path | None = None,
        salt_file: str | Path | None = None,
        published: bool = False,
    ) -> None:
        if seeds_file and salt_file:
            raise InputError("Give --seeds or --salt-file, and not both.")
        self.spec, self.seeds = TASK.spec, CONTEST.public_seeds()
        if seeds_file:
            self.seeds = read_seeds(seeds_file)
        elif salt_file:
            self.seeds = CONTEST.seeds_from_salt(read_salt(salt_file))
        self.secret = not (published or set(self.seeds) <= set(CONTEST.public_seeds()))
        self.hashes = {
            "rubric": sha256(json.dumps(COMPETITION, sort_keys=True)),
            "seeds": sha256("".join(f"{seed}\n" for seed in self.seeds)),
        }

    @classmethod
    def for_autograder(
        cls, files: Mapping[str, Path], published: bool, terms: Mapping[str, Any]
    ) -> Self:
        return cls(files.get("seeds"), files.get("salt"), published, **terms)

    def conclude(self, grades: Grades) -> None:
        standings = sorted(r.figures.standing() for r in grades.results if r.figures)
        names = [" ".join(result.team.casefold().split()) for result in grades.results]
        teams = Counter(names)
        for result, name in zip(grades.results, names, strict=True):
            if result.figures:
                result.rank = 1 + bisect_left(standings, result.figures.standing())
            result.flags = [flag for flag in result.flags if flag != SAME_TEAM]
            result.flags += [SAME_TEAM] * bool(name and teams[name] > 1)

    def baselines(self) -> dict[str, Callable[[], GradedSubmission]]:
        return {name: partial(self._play_baseline, name) for name in TASK.policies}

    def is_one_submission(self, folder: Path) -> bool:
        """A manifest that strayed into the class's folder leaves the teams' own where they are."""
        entries = list_entries(folder)
        if not any(map(is_manifest, entries)):
            return False
        zips = [entry for entry in entries if entry.suffix.lower() == ".zip"]
        teams = [e for e in entries if e.is_dir() and any(map(is_manifest, list_entries(e)))]
        has_code = any(files_in(folder, ".py")) or (folder / COMPETITION["checkpoint"]).exists()
        return len(teams) < 2 and (len(zips) < 2 or (has_code and not teams))

    def recognises(self, files: Path) -> bool:
        return bool(find_manifests(files))

    def grade(self, desk: Workspace, outcome: GradedSubmission) -> None:
        workspace, result = desk, outcome.result  # the argument keeps its released name
        if self.recognises(workspace.files):
            episodes = self._play_team(workspace, result)
        else:
            episodes = self._play_trace(_only_trace(workspace), result)
        _enter(episodes, result)
        records = b"".join(episode.record for episode in episodes)
        outcome.files[f"records/{file_stem(result.submission)}.jsonl.gz"] = records

    def _play_baseline(self, name: str) -> GradedSubmission:
        result = Result(name, "baseline")
        _enter(play_all(self.seeds, TASK.policy(name), recorded=False), result)
        return GradedSubmission(result)

    def _play_trace(self, path: Path, result: Result) -> list[EpisodeResult]:
        if self.secret:
            raise Stopped("not-gradable", NO_SECRET_TRACES)
        trace = CONTEST.read_trace(path.read_bytes(), self.seeds, TASK)
        return play_all(self.seeds, TracePolicy(trace))

    def _play_team(self, workspace: Workspace, result: Result) -> list[EpisodeResult]:
        manifest = read_manifest(workspace.files)
        result.flags += manifest.flags
        result.recorded = {key: text for key, text in manifest.entries.items() if key in RECORDED}
        if "team" not in manifest.entries:
            raise InputError(f"{NAMES[0]} must name the team, as in `team: Red Arrows`.")
        result.team = manifest.entries["team"]
        team = read_team(manifest)
        if team.environment:
            pass_gate(team, workspace, result)
        with TeamPolicy(team, workspace) as policy:
            episodes = play_all(self.seeds, policy)
        result.flags += self._replay(team, workspace, episodes)
        return episodes

    def _replay(self, team: Team, workspace: Workspace, episodes: list[EpisodeResult]) -> list[str]:
        """A flag if a fresh process flies the first episodes differently."""
        with TeamPolicy(team, workspace) as policy:
            again = play_all(self.seeds[:REPLAYED_EPISODES], policy, recorded=False)
        for number, (first, second) in enumerate(zip(episodes, again, strict=False), start=1):
            if first.actions != second.actions:
                return [
                    f"Not repeatable: a replay of episode {number} took other actions, so another "
                    "run may score differently. Seed every generator that the policy makes."
                ]
        return []


def _only_trace(workspace: Workspace) -> Path:
    """Beside code or a checkpoint, a CSV file is more likely a training log."""
    traces = files_in(workspace.files, *TRACES)
    if len(traces) == 1 and not files_in(workspace.files, ".py", ".zip"):
        return traces[0]
    if workspace.was_zip:
        advice = " If it is a whole class's work, unzip it first." * (len(traces) > 1)
        raise InputError(f"There is no {NAMES[0]} in it, nor one trace alone.{advice}")
    if files_in(workspace.files, *WORKBOOKS):
        raise Stopped("not-gradable", f"{NOT_AN_AGENT} Save this one as CSV.")
    raise Stopped("not-gradable", NOT_AN_AGENT)


def _enter(episodes: list[EpisodeResult], result: Result) -> None:
    result.figures = add_up(episodes)
    result.failed_episodes = [n for n, episode in enumerate(episodes, start=1) if episode.failed]
    errors = [episode.error for episode in episodes if episode.error]
    if errors:
        result.status = "crashed" if len(errors) == len(episodes) else "graded"
        count = f"{len(errors)} of {len(episodes)} episodes ended in an error, and count as failed."
        result.message = f"{count} {errors[0].text}"
        brief = [Remark(m.text, withheld=m.withheld) for m in errors[TOLD_IN_FULL:MOST_TOLD]]
        result.remarks += [*errors[:TOLD_IN_FULL], *brief]
