"""The assignment to hand in an agent: a policy, a checkpoint, weights or an action trace."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from flightspec.conformance.core.archives import files_in
from flightspec.conformance.core.candidates.confined import Sandbox
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Task
from flightspec.conformance.grading.agents import standings
from flightspec.conformance.grading.agents.points import award_points, read_points
from flightspec.conformance.grading.agents.scoring import EpisodeResult, Scorer, play_all
from flightspec.conformance.grading.agents.team import TeamPolicy, pass_gate
from flightspec.conformance.grading.hiding import existing_files
from flightspec.conformance.grading.instructor_files import read_salt, read_seeds
from flightspec.conformance.grading.results import Grades, Kind, Result, Stopped, sha256
from flightspec.conformance.grading.submissions import file_stem, list_entries
from flightspec.conformance.grading.workspace import GradedSubmission, Workspace
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.plugins.registry import load_plugin, source_of
from flightspec.conformance.policies.agent_files import (
    USUAL_CHECKPOINT,
    AgentFiles,
    agent_of_manifest,
    find_agent,
    holds_agent,
    is_checkpoint,
    is_statistics,
)
from flightspec.conformance.policies.loader import data_policy, open_policy
from flightspec.conformance.policies.manifest import (
    NAMES,
    RECORDED,
    find_manifests,
    is_manifest,
    read_manifest,
)
from flightspec.spec import InputError
from flightspec.spec.support.validation import as_list

WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
NOT_AN_AGENT = (
    f"An agent is handed in as a .zip or folder with {NAMES[0]}, "
    "or as one file: a checkpoint, a .csv trace or weights in .json."
)
NO_SECRET_TRACES = "A trace holds actions for known seeds, so it cannot be graded on secret ones."
SEED_TELLS_TOO_MUCH = (
    "A team's own environment needs each seed, and here a seed tells what is to come. "
    "So it cannot be graded on secret ones. Hand in a policy for the stock environment."
)
GIVEN_SEEDS = "Its own environment was given the secret seeds, each of which settles only a start."
TRACE_OUT_OF_PLACE = (
    "A trace cannot react, so it means little unless it was made on these settings."
)
LEFT_OWN_ENV = (
    "The policy took actions that its own environment masks. The scored environment flew them, "
    "so the two may have parted. Keep to the mask, as MaskablePPO does."
)


class Agents:
    """Each submission plays the reference on every seed, and is ranked by its totals."""

    kind: Kind = "agents"
    judged: tuple[object, ...] | None = None
    max_score: float | None = None

    def __init__(
        self,
        seeds_file: str | Path | None = None,
        salt_file: str | Path | None = None,
        published: bool = False,
        *,
        spec: str | None = None,
        config: Mapping[str, Any] | None = None,
        with_public: bool = False,
        post_mortem: bool = False,
        points: str | Path | None = None,
        baselines: Mapping[str, str | Result] | None = None,
        path: Sequence[str | Path] = (),
        sandbox: Sandbox = "auto",
    ) -> None:
        """The seeds are the public ones, those in `seeds_file`, or those that `salt_file` gives.

        Others than the public ones are secret, unless `published` says that students know them.
        `with_public` then scores the public ones too. `spec` and `config` name the environment and
        its settings. `post_mortem` adds figures under sampled and disturbed actions. `points` is a
        file that turns the board into points.

        `baselines` names the course's own policies, which are played at once, here. `path` and
        `sandbox` are for those alone.
        """
        if seeds_file and salt_file:
            raise InputError("Give --seeds or --salt-file, and not both.")
        plugin = choose_plugin(spec, settings=config or ())
        competition, task = plugin.require_competition(), plugin.require_task()(config or {})
        self.spec, self._plugin, self._arguments = (
            plugin.spec,
            source_of(plugin.name),
            task.arguments,
        )
        given = (seeds_file, salt_file, points, *(config or {}).values())
        self.private_files = existing_files(*given)
        self.seeds = public = competition.public_seeds()
        if seeds_file:
            self.seeds = read_seeds(seeds_file)
        elif salt_file:
            self.seeds = competition.seeds_from_salt(read_salt(salt_file))
        if with_public and self.seeds == public:
            raise InputError("--with-public adds a second board. Give --salt-file or --seeds too.")
        self.secret = not (published or set(self.seeds) <= set(public))
        self.with_public, self.post_mortem = with_public, post_mortem
        policies = _by_name(baselines or {}, task)
        names = [*task.policies, *policies]
        self.points = read_points(points, competition, names) if points else None
        self.late = self.points.late if self.points else None
        self.max_score = self.points.most if self.points else None
        usual = type(task)({}).config
        self.settings = {k: v for k, v in task.config.items() if v != usual.get(k)}
        self.hashes = {
            "rubric": competition.rules["fingerprint"],
            "seeds": sha256("".join(f"{seed}\n" for seed in self.seeds)),
        }
        if self.points:
            self.hashes["points"] = self.points.sha256
        if self.settings or with_public or post_mortem:
            terms = [self.settings, with_public, post_mortem]
            self.hashes["settings"] = sha256(json.dumps(terms, sort_keys=True))
        self.own_baselines = [
            self._play_own_baseline(name, policy, path, sandbox)
            if isinstance(policy, str)
            else policy
            for name, policy in policies.items()
        ]

    @classmethod
    def for_autograder(
        cls, files: Mapping[str, Path], published: bool, terms: Mapping[str, Any]
    ) -> Self:
        """`files` may have seeds, a salt, points and settings. `terms` are keyword arguments."""
        seeds, salt, points = files.get("seeds"), files.get("salt"), files.get("points")
        settings = {name: str(files[name]) for name in files.keys() - {"seeds", "salt", "points"}}
        terms = {**terms, "config": terms.get("config", {}) | settings}
        played = terms.pop("played", ())
        terms.setdefault("baselines", {row["submission"]: Result.from_json(row) for row in played})
        agents = cls(seeds, salt, published, points=points, **terms)
        if agents.points and any(award.rank for award in agents.points.awards):
            raise InputError(
                "An autograder sees one submission at a time, so it can give no points for a rank. "
                "Give those with `grade agents` on Gradescope's export."
            )
        return agents

    def __getstate__(self) -> Json:
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    @cached_property
    def _scorer(self) -> Scorer:
        plugin = load_plugin(self._plugin)
        competition, task = plugin.require_competition(), plugin.require_task()(self._arguments)
        return Scorer(competition, task, self.seeds, self.with_public, self.post_mortem)

    def baselines(self) -> dict[str, Callable[[], GradedSubmission]]:
        return {name: partial(self._play_baseline, name) for name in self._scorer.task.policies}

    def is_one_submission(self, folder: Path) -> bool:
        """A manifest that strayed into the class's folder leaves the teams' own where they are."""
        entries = list_entries(folder)
        zips = [entry for entry in entries if entry.suffix.lower() == ".zip"]
        teams = [e for e in entries if e.is_dir() and any(map(is_manifest, list_entries(e)))]
        if not any(map(is_manifest, entries)):
            is_pair = len(zips) == 1 and any(map(is_statistics, entries))
            return is_pair and not teams and is_checkpoint(zips[0])
        has_code = any(files_in(folder, ".py")) or (folder / USUAL_CHECKPOINT).exists()
        return len(teams) < 2 and (len(zips) < 2 or (has_code and not teams))

    def recognises(self, files: Path) -> bool:
        return holds_agent(files, self._scorer.task)

    def grade(self, workspace: Workspace, outcome: GradedSubmission) -> None:
        result = outcome.result
        agent = self._find_agent(workspace, result)
        if agent.runs_code:
            episodes = self._play_team(agent, workspace, result)
        elif agent.kind == "trace":
            episodes = self._play_trace(agent, result)
        else:
            episodes = self._play_here(data_policy(agent, self._scorer.task), result)
        records = b"".join(episode.record for episode in episodes)
        outcome.files[f"records/{file_stem(result.submission)}.jsonl.gz"] = records

    def conclude(self, grades: Grades) -> None:
        competition, task = self._scorer.competition, self._scorer.task
        grades.details.update(episodes=len(self.seeds), settings=self.settings)
        grades.details["remarks"] = competition.remarks(task)
        if self.with_public:
            grades.details["public_episodes"] = len(competition.public_seeds())
        grades.baselines.extend(self.own_baselines)
        standings.conclude(grades, competition)
        award_points(grades, self.points)

    def _find_agent(self, workspace: Workspace, result: Result) -> AgentFiles:
        files, task = workspace.files, self._scorer.task
        if find_manifests(files):
            manifest = read_manifest(files)
            result.flags += manifest.flags
            result.recorded = {k: text for k, text in manifest.entries.items() if k in RECORDED}
            if "team" not in manifest.entries:
                raise InputError(f"{NAMES[0]} must name the team, as in `team: Red Arrows`.")
            result.team = manifest.entries["team"]
            return agent_of_manifest(manifest, task)
        if agent := find_agent(files, task, traces_first=not self.secret):
            if agent.kind != "trace" and files_in(files, ".py"):
                result.flags.append(f"There is no {NAMES[0]}, so {agent.source} alone was graded.")
            return agent
        if workspace.was_zip:
            raise InputError(f"There is no {NAMES[0]} in it, nor a trace or a checkpoint.")
        advice = " Save this one as CSV." if files_in(files, *WORKBOOKS) else ""
        raise Stopped("not-gradable", NOT_AN_AGENT + advice)

    def _play_baseline(self, name: str) -> GradedSubmission:
        result = Result(name, "baseline")
        try:
            self._play_here(self._scorer.task.policy(name), result)
        except InputError as error:  # such as a network too large to plan on
            result = Result(name, "baseline", f"This baseline cannot play here. {error}")
        return GradedSubmission(result)

    def _play_own_baseline(
        self, name: str, policy: str, path: Sequence[str | Path], sandbox: Sandbox
    ) -> Result:
        result, folders = Result(name, "baseline"), [Path(each).resolve() for each in as_list(path)]
        try:
            with open_policy(policy, self._scorer.task, sandbox=sandbox, path=folders) as player:
                self._play_here(player, result)
        except InputError as error:
            raise InputError(f"The baseline {name} cannot play. {error}") from None
        return result

    def _play_here(self, policy: PolicyAdapter, result: Result) -> list[EpisodeResult]:
        """For a policy that runs none of a student's code."""
        scorer = self._scorer
        episodes = play_all(scorer.task, self.seeds, policy, recorded=result.status != "baseline")
        scorer.enter(episodes, result)
        scorer.add_extras(lambda: nullcontext(policy), result)
        return episodes

    def _play_trace(self, agent: AgentFiles, result: Result) -> list[EpisodeResult]:
        scorer = self._scorer
        seeds = [] if self.secret else list(self.seeds)
        if self.with_public:
            seeds += scorer.competition.public_seeds()
        if seeds:
            policy = data_policy(agent, scorer.task, list(dict.fromkeys(seeds)))
            if self.settings:
                result.flags.append(TRACE_OUT_OF_PLACE)
            if not self.secret:
                return self._play_here(policy, result)
            scorer.add_public(lambda: nullcontext(policy), result)
        raise Stopped("not-gradable", NO_SECRET_TRACES)

    def _play_team(
        self, agent: AgentFiles, workspace: Workspace, result: Result
    ) -> list[EpisodeResult]:
        scorer = self._scorer
        gets_secret_seeds = self.secret and agent.environment is not None
        if gets_secret_seeds and not scorer.competition.seed_gives_only_the_start:
            raise Stopped("not-gradable", SEED_TELLS_TOO_MUCH)
        if agent.environment:
            pass_gate(agent, scorer.competition, scorer.task, workspace, result)
        if gets_secret_seeds:
            result.details["given_seeds"] = True
            result.flags.append(GIVEN_SEEDS)
        afresh = partial(TeamPolicy, agent, scorer.task, workspace)
        with afresh() as policy:
            _enter_checkpoint(policy.load(), agent, result)
            episodes = play_all(scorer.task, self.seeds, policy, recorded=True)
        if policy.left_own_env:
            result.flags.append(LEFT_OWN_ENV)
        scorer.check_repeatable(afresh, episodes, result)
        scorer.enter(episodes, result)
        if result.status == "graded":
            scorer.add_extras(afresh, result)
        return episodes


def _by_name(baselines: Mapping[str, str | Result], task: Task) -> dict[str, str | Result]:
    """The course's baselines by their names in lower case, as a file of points reads them."""
    named: dict[str, str | Result] = {}
    for given, policy in baselines.items():
        name = given.strip().lower()
        if not re.fullmatch(r"\w[\w .-]{0,39}", name):
            raise InputError(f"A baseline's name is a word or two, and not {given!r:.60}.")
        if name in named or name in task.policies:
            raise InputError(f"There is a baseline {name} already. Give yours another name.")
        named[name] = os.fspath(policy) if isinstance(policy, os.PathLike) else policy
    return named


def _enter_checkpoint(facts: Json, agent: AgentFiles, result: Result) -> None:
    """Say how a checkpoint was loaded. It has seen no scored seed yet, so its words may be told."""
    if agent.kind == "checkpoint":
        name = "The checkpoint" if agent.source == "." else agent.source
        used = agent.statistics[:1] if facts.get("normalises") else ()
        loaded = f"{name} was loaded as {facts.get('algorithm')!s:.30}"
        result.details["loaded"] = ", with the statistics in ".join([loaded, *used]) + "."
