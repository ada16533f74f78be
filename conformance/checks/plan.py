"""Turn a caller's options into the plan of a check: which rules to judge, on which plays."""

import random
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from flightspec.conformance.checks.shards import Shard
from flightspec.conformance.common.exploration import explore
from flightspec.conformance.common.plays import COMMON_PLAYS, LAST_PLAYS
from flightspec.conformance.core.assertions import Invariant
from flightspec.conformance.core.batches.script import (
    BatchScript,
    is_batch_script,
    validate_batch_script,
)
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import as_candidate, require_name
from flightspec.conformance.core.effort import SearchOptions
from flightspec.conformance.core.invariants import Source, read_invariants
from flightspec.conformance.core.script import SAMPLED, Get, Make, Reset, Script, Step, load_script
from flightspec.conformance.core.selection import known_for, known_ids, select, with_needs
from flightspec.conformance.core.session import Play, Round, Session
from flightspec.conformance.discovery import options_for
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.plugins.plugin import Plugin
from flightspec.conformance.plugins.registry import (
    get_plugin,
    known_options,
    load_plugin,
    source_of,
)
from flightspec.spec import LEVELS, InputError, Rule, Spec
from flightspec.spec.rules import INVARIANT
from flightspec.spec.support.progress import Progress, unwatched
from flightspec.spec.support.words import did_you_mean

SEARCH_SEEDS = 10**9
EXAMPLES = 20
THOROUGH_ROUNDS = 8
THOROUGH_EXAMPLES = 500


@dataclass(frozen=True, kw_only=True)
class CheckOptions:
    """The keyword arguments of `check`."""

    level: str = LEVELS[-1]
    """The highest level to judge."""
    topics: Sequence[str] = ()
    """Judge only the rules of these topics."""
    rules: Sequence[str] = ()
    """Judge only the rules with these ids or patterns."""
    known_failures: Sequence[str] = ()
    """Ids of rules whose failure does not fail the run. `NAME: id` is for one environment."""
    invariants: Source | Sequence[Source] = ()
    """Functions that must hold after every step, or files of them."""
    script: Script | str | Path | None = None
    """A saved script or its file, to be played alone."""
    thorough: bool = False
    """Search for longer, from `seed` or from a random one."""
    seed: int | None = None
    """The seed of the search."""
    budget: int | None = None
    """The steps of the explorer's search. By default they follow from what a step costs."""
    policy: str | None = None
    """Names a policy whose episodes the explorer branches from."""
    seeded_only: bool = False
    """Leave Hypothesis out, so that every run plays the same scripts."""
    salt: str | None = None
    """Adds a round of plays on secret seeds."""
    shrinking: bool = True
    """Whether to shorten the script of each failure."""
    side_by_side: bool = True
    """Whether to use two cores. The verdicts are the same on one."""
    progress: Progress = unwatched
    """Called with how much is done, and the total."""
    behaviour: bool = False
    """Let only the rules of behaviour decide. A `command` or a vector environment implies it."""
    precision: str = "float64"
    """`float32` judges with the spec's tolerances for that arithmetic."""
    exitfirst: bool = False
    """Stop at the first failure that is not a known one."""
    as_handout: bool = False
    """Judge the levels below `exact` only on the plays that a handout has too."""
    plays: Sequence[Play] | None = None
    """Plays to make in place of the spec's own and its search, after the common ones."""
    of_plugin: Mapping[str, Any] = field(default_factory=dict)
    """The options that a plug-in declares, each of which adds a play."""

    @classmethod
    def of_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Sort `check`'s keywords into ours and the plug-ins'. Any other is a wrong call."""
        ours = {each.name for each in fields(cls)} - {"of_plugin"}
        others = {name: value for name, value in keywords.items() if name not in ours}
        for name in others.keys() - options_for("check", known_options()).keys():
            raise InputError(f"check has no argument {name!r}.{did_you_mean(name, ours)}")
        given = {name: value for name, value in others.items() if value is not None}
        return cls(**{name: keywords[name] for name in ours & keywords.keys()}, of_plugin=given)


@dataclass(frozen=True)
class Plan:
    """What one check plays and judges."""

    plugin: Plugin
    options: CheckOptions
    """With the seed drawn, and `behaviour` set where it is implied."""
    script: Script | None
    """The saved script that is played alone, if any."""
    asked: list[Rule]
    """The rules that the caller selected, with those that only a vector environment gets."""
    whole: Shard
    """All the plays on single environments, or on one lane."""

    @property
    def asked_of_one(self) -> list[Rule]:
        """The selected rules that a single environment gets."""
        rules = self.plugin.spec.rules
        return [rules[rule.id] for rule in self.asked if rule.id in rules]

    @property
    def saved_batch(self) -> BatchScript | None:
        """The saved script, if it is a batch's."""
        return BatchScript.of(self.script) if self.script and is_batch_script(self.script) else None

    @property
    def is_focused(self) -> bool:
        """Whether the plays of the selected rules may be enough."""
        narrowed = self.options.topics or self.options.rules
        if any(rule.topic == INVARIANT for rule in self.asked):
            return False  # any play may break one
        return bool(narrowed) and self.script is None and not self.options.thorough


def plan_check(impl: str | Candidate | None, spec: str | None, options: CheckOptions) -> Plan:
    """Settle all that needs no word from the candidate. Raises `InputError` for a wrong call."""
    plugin, script = plugin_and_script(spec, options.script, options.of_plugin)
    candidate = candidate_for(plugin, impl)
    invariants = invariants_for(candidate, options.invariants)
    plugin = plugin.with_invariants(invariants)
    asked = select(plugin.spec.for_vectors, options.level, options.topics, options.rules)
    options = replace(options, known_failures=known_for(candidate.name, options.known_failures))
    _require_playable(script or [], plugin)
    for name in candidate.arguments.keys() & {*plugin.arguments, *plugin.optional_arguments}:
        raise InputError(f"A check of {plugin.name} varies {name} itself, so it cannot be set.")
    if options.thorough and options.seed is None:
        options = replace(options, seed=random.SystemRandom().randrange(SEARCH_SEEDS))
    if candidate.command is not None:
        options = replace(options, behaviour=True)

    judged = with_needs(plugin.spec, select(plugin.spec, options.level, rules=["*"]))
    search = search_options(plugin, candidate, options.budget, options.policy, options.thorough)
    whole = Shard(
        source_of(plugin.name),
        candidate,
        read_precision(options.precision, plugin.spec),
        invariants=invariants,
        rules=judged | {rule.name for rule in plugin.spec.advice.values()},
        plays=_plays(plugin, options, search) if script is None else _rerun(script),
        examples=_examples(plugin, options) if script is None else 0,
        seed=options.seed or 0,
        stop_on=_stopping_rules(plugin.spec, asked, options),
        search=search,
        as_handout=options.as_handout,
        may_split=options.plays is None,
        spec_was_named=spec is not None or options.script is not None,
    )
    return Plan(plugin, options, script, asked, whole)


def invariants_for(
    candidate: Candidate, sources: Source | Sequence[Source]
) -> tuple[Invariant, ...]:
    """Read the caller's invariants. A submission neither sees them nor lends them its modules."""
    if candidate.is_confined:
        return read_invariants(sources, secret=True)
    return read_invariants(sources, candidate.import_path())


def rounds_of(options: CheckOptions) -> list[Round]:
    """Name the passes through the plays: the public one, and any of a salt or a seed."""
    rounds: list[Round] = [0]
    if options.salt is not None:
        rounds.append(f"salt {options.salt}")
    if options.seed is not None:
        count = THOROUGH_ROUNDS if options.thorough else 1
        rounds += [f"seed {options.seed} {number}" for number in range(count)]
    return rounds


def search_options(
    plugin: Plugin,
    candidate: Candidate,
    budget: int | None,
    policy: str | None,
    thorough: bool = False,
) -> SearchOptions:
    """What a caller asks of the explorer. A policy is loaded when the search begins."""
    search = SearchOptions(budget, thorough, has_invariants=bool(plugin.invariants))
    if policy is None:
        return search
    if plugin.spec.is_handout:
        raise InputError("A handout's check plays no policy, since the grader plays none.")
    opener = partial(_open_policy, require_name(policy), source_of(plugin.name), candidate.timeout)
    return replace(search, policy=opener)


def _open_policy(name: str, spec: str, timeout: float) -> AbstractContextManager[Any]:
    from flightspec.conformance.policies.loader import open_guide  # slow to import

    return open_guide(name, load_plugin(spec), timeout)


def _plays(
    plugin: Plugin, options: CheckOptions, search: SearchOptions
) -> list[tuple[Round, Play]]:
    rounds = rounds_of(options)
    own = plugin.plays if options.plays is None else options.plays
    each_round = [play for play in (*COMMON_PLAYS, *own) if play is not explore]
    plays = [(name, play) for name in rounds for play in each_round]
    if explore in own or (search.is_asked_for and options.plays is None):
        plays.append((rounds[-1], explore))  # one long search goes deeper than several
    plays += [(rounds[0], play) for play in LAST_PLAYS]
    plays += [(rounds[0], _option_play(plugin, *option)) for option in options.of_plugin.items()]
    return plays


def _examples(plugin: Plugin, options: CheckOptions) -> int:
    if options.seeded_only or not plugin.search:
        return 0
    return THOROUGH_EXAMPLES if options.thorough else EXAMPLES


def _stopping_rules(spec: Spec, asked: list[Rule], options: CheckOptions) -> frozenset[str]:
    if not options.exitfirst:
        return frozenset()
    deciding = {rule.id for rule in asked if rule.aspect == "behaviour" or not options.behaviour}
    return frozenset(deciding & spec.rules.keys() - known_ids(spec, options.known_failures).keys())


def read_precision(precision: str, spec: Spec) -> str:
    """Validate a precision. A spec takes float32 if it states tolerances for it."""
    offered = ["float64", *({"float32"} & spec.tolerances.keys())]
    if precision.strip().lower() not in offered:
        raise InputError(
            f"The precision of {spec.name} is {' or '.join(offered)}, not {precision!r}."
        )
    return precision.strip().lower()


def plugin_and_script(
    spec: str | None, script: Script | str | Path | None, plugin_options: Collection[str]
) -> tuple[Plugin, Script | None]:
    """The plug-in that a check's options mean, and the calls of any saved script."""
    plugin = choose_plugin(spec, settings=plugin_options)
    if not isinstance(script, str | Path):
        return plugin, script
    its_spec, calls = load_script(Path(script), lambda name: get_plugin(name).spec)
    if spec is not None and plugin.name != its_spec:
        raise InputError(f"{script} is a script for {its_spec}, not for {spec}.")
    return get_plugin(its_spec), calls


def candidate_for(
    plugin: Plugin,
    impl: str | Candidate | None,
    command: str | None = None,
    timeout: float | None = None,
) -> Candidate:
    """The candidate that a caller's options name: with neither name, the reference."""
    named = as_candidate(impl, command, timeout)
    return named or candidate_for(plugin, plugin.reference, timeout=timeout)


def _require_playable(script: Script, plugin: Plugin) -> None:
    """Refuse a step that a session would pass over, since the script would prove nothing."""
    if is_batch_script(script):
        validate_batch_script(script)
    actions: dict[str, int] = {}
    begun: set[str] = set()
    for number, call in enumerate(script, start=1):
        if isinstance(call, Make):
            actions[call.on] = plugin.count_actions(plugin.configure(call.kwargs))
            begun.discard(call.on)
        elif isinstance(call, Reset):
            begun.add(call.on)
        elif isinstance(call, Step) and call.on not in begun:
            raise InputError(f"Call {number} of the script steps {call.on!r} before any reset.")
        elif isinstance(call, Step) and plugin.is_discrete == (call.form == SAMPLED):
            raise InputError(
                f"Call {number} of the script has a form of action that {plugin.name} lacks."
            )
        elif isinstance(call, Step) and plugin.is_discrete and call.action >= actions[call.on]:
            space = f"the actions run from 0 to {actions[call.on] - 1}"
            raise InputError(f"Call {number} of the script takes {call.action}, and {space}.")


def _rerun(script: Script) -> list[tuple[Round, Play]]:
    """The play of a saved script. That of a batch is played with the batches."""

    def play(session: Session) -> None:
        try:
            session.run(script)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            if not any(isinstance(call, Get) for call in script):
                raise
            advice = "Leave each `get` as flightspec wrote it."
            raise InputError(
                f"A probe in the script has wrong arguments ({error}). {advice}"
            ) from None

    return [] if is_batch_script(script) else [(0, play)]


def _option_play(plugin: Plugin, name: str, value: Any) -> Play:
    if name not in plugin.option_plays:
        other = choose_plugin(settings=[name])
        advice = f" Add `--spec {other.name}`." if name in other.option_plays else ""
        raise InputError(f"{plugin.name} has no play for --{name.replace('_', '-')}.{advice}")
    return plugin.option_plays[name](value)
