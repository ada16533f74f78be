"""Write a script as Python statements, with the exact calls and types."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import parse_code_name
from flightspec.conformance.core.candidates.worker.environments import AIDS
from flightspec.conformance.core.compared import Output
from flightspec.conformance.core.script import (
    SAMPLED,
    Call,
    Get,
    Invoke,
    Make,
    Reset,
    Restart,
    Script,
    Step,
)
from flightspec.conformance.reproducers.source import (
    Source,
    comment,
    dtype_name,
    indented,
    is_name,
    literal,
    names_in,
    with_runs,
)
from flightspec.spec.loader import SINGLE_ENV
from flightspec.spec.rules import MUTABLE_STATE

OF_A_RESET, OF_A_STEP = "observation, info", "observation, reward, terminated, truncated, info"
FORMS = {
    "int": "{}",
    "int64": "np.int64({})",
    "int32": "np.int32({})",
    "0-d array": "np.array({})",
    "one-element array": "np.array([{}])",
}
PROBES = {
    "check_env": [
        "from gymnasium.utils import env_checker",
        "env_checker.check_env({env}.unwrapped, skip_render_check=True)",
    ],
    "close": ["{env}.close()"],
    "global_generators": ["before.append(global_generators({env}))"],
    "overwrite_returned": ["_overwrite({env}.returned)"],
    "play_copy": ["copies.append(play_copy({env}, {args}))"],
    "rendered": ["frame = {env}.render()"],
    "transformations": ["result = call_in_each_way({env})"],
    "reset_with_options": ["{env}.reset(seed=1, options=None)"],
    **{name: [] for name in ("allocated_blocks", "bases", "sample_twice", "space_classes")},
}
"""The statements that do what a probe does. One that only looks needs none."""
FUNCTIONAL_PROBES = [
    Path(__file__).parents[1] / file
    for file in ("core/batches/probes/batch.py", "envs/gymnasium/functional_probes.py")
]
"""The files that play a functional environment. Its reproducer has the same keys and params."""
LISTS = {"global_generators": "before", "play_copy": "copies"}
FEWEST_IN_A_LOOP, FEWEST_EPISODES = 3, 5
Marks = Mapping[int, tuple[Output, Sequence[str]]]
"""For each call whose result is named, by its place in the script: the lines that follow it."""


def needed_calls(calls: Script) -> dict[int, Call]:
    """Those of the last process or of the last batch, by their places in the script."""
    places = range(len(calls))
    first = max((at + 1 for at in places if isinstance(calls[at], Restart)), default=0)
    if opened := [at for at in places if probe_of(calls[at]) == "vector_open"]:
        made = max(at for at in places[: opened[-1]] if isinstance(calls[at], Make))
        return {at: calls[at] for at in (made, *places[opened[-1] :])}
    return {at: calls[at] for at in places[first:]}


def probe_of(call: Call) -> str:
    return call.probe if isinstance(call, Get) else ""


def is_step(call: Call) -> bool:
    return isinstance(call, Step) or probe_of(call) == "vector_step"


def gives_frame(call: Call) -> bool:
    return is_step(call) or isinstance(call, Reset) or probe_of(call) == "vector_reset"


def is_written(call: Call) -> bool:
    """Whether statements can stand for a call. They cannot for a plug-in's own probe."""
    return not isinstance(call, Get) or call.probe in PROBES or call.probe.startswith("vector_")


@dataclass(frozen=True)
class Maker:
    """How a reproducer builds one implementation."""

    factory: str
    """An expression for it."""
    first_argument: str = ""
    arguments: Mapping[str, Any] | None = None
    lacks: Collection[str] = ()

    @classmethod
    def of(
        cls, candidate: Candidate, lacks: Collection[str], source: Source, alias: str = ""
    ) -> "Maker":
        """Add the candidate's imports to a file."""
        if candidate.target is None:
            return cls("Program", arguments=candidate.arguments)
        source.add_folders(candidate.import_path())
        name = parse_code_name(candidate.target)
        if name.is_gymnasium_id or not name.attribute.replace(".", "_").isidentifier():
            source.import_name(name.module or "gymnasium", "")
            if MUTABLE_STATE not in lacks:
                factory = "make_batch" if SINGLE_ENV in lacks else "gym.make"
                return cls(factory, literal(name.attribute), candidate.arguments, lacks)
            factory = f'find_in_gymnax({literal(name.attribute)}, "gymnax")'
        else:
            factory = source.import_name(name.module or "__main__", name.attribute, alias)
        if MUTABLE_STATE in lacks:
            source.lenders[-2:-2] = FUNCTIONAL_PROBES
            factory = f"as_ordinary({factory})"
        return cls(factory, "", candidate.arguments, lacks)

    @property
    def is_vector(self) -> bool:
        return {SINGLE_ENV, "python"} <= {*self.lacks}

    def call(self, source: Source, kwargs: Mapping[str, Any], *more: str) -> str:
        """The expression that builds an instance. `more` are further arguments, as text."""
        given = {name: tuple(v) if isinstance(v, list) else v for name, v in kwargs.items()}
        given |= self.arguments or {}
        named = [
            f"{name}={literal(value)}" if is_name(name) else f"**{literal({name: value})}"
            for name, value in given.items()
        ]
        if self.factory == "gym.make":
            named.append("disable_env_checker=True")
        if len(", ".join(named)) > 60:
            pairs = [literal(pair) for pair in given.items()]
            named[: len(given)] = [f"**dict({source.listed(pairs, 'ARGUMENTS')})"] if given else []
        words = filter(None, [self.first_argument, *more, *named])
        if "both-flags" in self.lacks and not self.first_argument:
            return f"FromVecEnv({', '.join([self.factory, *words])})"
        return f"{self.factory}({', '.join(words)})"


class CallWriter:
    """Writes the scripts of one implementation."""

    def __init__(
        self,
        source: Source,
        maker: Maker,
        aid: str | None = None,
        asks_masks: bool = False,
        records: bool = False,
    ) -> None:
        """`asks_masks` asks for each mask as the check did, and `records` keeps all results."""
        self.source, self.maker, self.aid = source, maker, aid
        self.asks_masks, self.records = asks_masks, records
        self._variables: dict[str, str] = {}
        self._space: Mapping[str, Any] = {}
        self._kwargs: Mapping[str, Any] = {}

    def variable(self, instance: str) -> str:
        """The name of an instance in Python: `env`, and then `env_2` and so on."""
        count = len(self._variables)
        return self._variables.setdefault(instance, f"env_{count + 1}" if count else "env")

    def statements(self, output: Output, marks: Marks) -> list[str]:
        """The calls that lead to an output, with runs of steps and of episodes as loops."""
        self._space, calls = output.action_space, needed_calls(output.calls)
        probes = set(map(probe_of, calls.values()))
        self.records |= "overwrite_returned" in probes
        lines = [f"{name} = []" for probe, name in LISTS.items() if probe in probes]
        if "vector_open" in probes:
            first = calls.pop(min(calls))
            self._kwargs = first.kwargs if isinstance(first, Make) else {}
        for is_marked, group in groupby(calls, marks.__contains__):
            if not is_marked:
                lines += self._unmarked([calls[at] for at in group])
                continue
            for at in group:
                lines += self._named(calls[at], *marks[at])
        return lines

    def ending_with(self, output: Output, lines: Sequence[str]) -> list[str]:
        """The calls that lead to an output, and then some lines that read it."""
        return self.statements(output, {len(output.calls) - 1: (output, lines)})

    def _unmarked(self, calls: Script) -> Iterator[str]:
        episodes: list[Script] = []
        for call in calls:
            if episodes and self._continues(episodes[-1][-1], call):
                episodes[-1].append(call)
            else:
                episodes.append([call])
        for instance, group in groupby(episodes, self._instance_of_plain):
            alike = list(group)
            if instance is not None and len(alike) >= FEWEST_EPISODES:
                yield from self._episodes(alike)
                continue
            for first, *rest in alike:
                if not self._kind(first):
                    yield from self._plain(first)
                yield from self._steps([first, *rest] if self._kind(first) else rest)

    def _kind(self, call: Call) -> tuple[Any, ...] | None:
        """What the steps of one loop have in common. None for any other call."""
        if isinstance(call, Step):
            return call.on, call.form, call.ask_mask
        return (call.on,) if is_step(call) else None

    def _continues(self, before: Call, call: Call) -> bool:
        """Whether a call is a step that follows its own reset, or a step like it."""
        if self._kind(call) is None:
            return False
        return (
            before.on == call.on
            if isinstance(before, Reset)
            else self._kind(before) == self._kind(call)
        )

    def _instance_of_plain(self, episode: Script) -> str | None:
        """Its instance, if an episode is no more than a seed and actions."""
        reset, last = episode[0], episode[-1]
        is_plain = isinstance(reset, Reset) and not (reset.options or self.aid or self.asks_masks)
        return reset.on if is_plain and getattr(last, "is_usual", True) else None

    def _episodes(self, episodes: list[Script]) -> list[str]:
        env, rows, step = self.variable(episodes[0][0].on), [], Step(episodes[0][0].on, 0)
        for reset, *steps in episodes:
            actions = self.source.listed(with_runs([self._action(s)[1] for s in steps]), "ACTIONS")
            rows.append(f"({getattr(reset, 'seed', None)}, {actions})")
            step = steps[0] if steps and isinstance(steps[0], Step) else step
        action = self._action(step)[0].replace("{}", "action")
        body = [f"{env}.reset(seed=seed)", "for action in actions:", f"    {env}.step({action})"]
        return [
            f"for seed, actions in {self.source.listed(with_runs(rows), 'EPISODES')}:",
            *indented(body),
        ]

    def _steps(self, steps: Script) -> list[str]:
        if len(steps) < FEWEST_IN_A_LOOP:
            return [line for step in steps for line in self._plain(step)]
        actions = self.source.listed(with_runs([self._action(s)[1] for s in steps]), "ACTIONS")
        action = self._action(steps[0])[0].replace("{}", "action")
        body = [f"{self.variable(steps[0].on)}.step({action})", *self._mask_asked(steps[0])]
        return [f"for action in {actions}:", *indented(body)]

    def _action(self, step: Call) -> tuple[str, str]:
        """What gives an action its type, with `{}` for the action; and the action."""
        env, space = self.variable(step.on), self._space
        if isinstance(step, Get):
            if _is_array(space):
                return f"np.array({{}}, {dtype_name(space['dtype'])})", literal(step.args[0])
            if _is_nest_of_arrays(space):
                lanes = ", ".join(_nest(action, space) for action in step.args[0])
                return f"stack({env}, {{}})", f"[{lanes}]"
            cast = f"[cast(each, {env}.single_action_space) for each in {{}}]"
            return f"stack({env}, {cast})", literal(step.args[0])
        assert isinstance(step, Step)
        if step.form != SAMPLED or self.maker.factory == "Program":
            return FORMS.get(step.form, "{}"), literal(step.action)
        if _is_array(space):
            return _typed("{}", space), literal(step.action)
        if _is_nest_of_arrays(space):
            return "{}", _nest(step.action, space)
        return f"cast({{}}, {env}.action_space)", literal(step.action)

    def action_of(self, step: Call) -> str:
        typed, action = self._action(step)
        return typed.replace("{}", action)

    def _plain(self, call: Call) -> list[str]:
        *before, expression = self._lines(call) or [""]
        return [*before, *filter(None, [expression]), *self._mask_asked(call)]

    def _named(self, call: Call, output: Output, after: Sequence[str]) -> list[str]:
        """A call, and the lines `after` it, which read its result."""
        if not gives_frame(call):
            return [*self._plain(call), *after]
        *lines, expression = self._lines(call)
        if is_step(call) and "action" in names_in("\n".join(after)):
            lines = [f"action = {self.action_of(call)}"]
            expression = f"{self.variable(call.on)}.step(action)"
        if output.lane is not None:
            lines.append(f"returned = {expression}")
            expression = f"lane_of(returned, {output.lane}{', ended=True' if output.ended else ''})"
        names = OF_A_STEP if is_step(call) else OF_A_RESET
        return [*lines, f"{names} = {expression}", *self._mask_asked(call), *after]

    def _mask_asked(self, call: Call) -> list[str]:
        asked = self.asks_masks and getattr(call, "ask_mask", False)
        return [f"{self.variable(call.on)}.action_masks()"] if asked else []

    def _lines(self, call: Call) -> list[str]:
        """The statements of one call. The last of a reset or step is an expression."""
        env = self.variable(call.on)
        match call:
            case Make(kwargs=kwargs) if self.maker.is_vector:
                return [f"{env} = OneLane({self.maker.call(self.source, kwargs, 'num_envs=1')})"]
            case Make(kwargs=kwargs):
                return [f"{env} = {self._recorded(self.maker.call(self.source, kwargs))}"]
            case Reset(seed=seed, options=options):
                aided = self.aid and seed is not None and not call.unaided
                seeding = (
                    [f"{AIDS[str(self.aid)].__name__}({env}.unwrapped, {seed})"] if aided else []
                )
                return [*seeding, _reset(env, seed, options and literal(options))]
            case Step() | Get(probe="vector_step"):
                return [f"{env}.step({self.action_of(call)})"]
            case Invoke(method=method, args=args):
                bound = f"{env}.get_wrapper_attr({literal(method)})"
                if is_name(method) and self.maker.factory != "gym.make":
                    bound = f"{env}.{method}"
                return [f"{bound}({', '.join(map(literal, args))})"]
            case Get(probe="vector_open", args=[count, mode, *_]):
                more = [f"num_envs={literal(count)}"]
                more += (
                    [f"autoreset_mode=gym.vector.AutoresetMode({literal(mode)})"] if mode else []
                )
                return [
                    f"{env} = {self._recorded(self.maker.call(self.source, self._kwargs, *more))}"
                ]
            case Get(probe="vector_reset", args=[seed, options, lanes]):
                given = [
                    f"{literal(key)}: {literal(value)}" for key, value in (options or {}).items()
                ]
                given += [f'"reset_mask": np.array({literal(lanes)})'] if lanes else []
                return [_reset(env, seed, f"{{{', '.join(given)}}}" if given else None)]
            case Get(probe=probe, args=args) if probe in PROBES:
                words = ", ".join(map(literal, args))
                return [line.format(env=env, args=words) for line in PROBES[probe]]
            case Get(probe=probe):
                return comment(f"Here the check ran its probe {probe!r} on {env}.")
        return []

    def _recorded(self, made: str) -> str:
        return f"Recorded({made})" if self.records else made


def _reset(env: str, seed: Any, options: Any) -> str:
    given = [] if seed is None else [f"seed={literal(seed)}"]
    return f"{env}.reset({', '.join([*given, f'options={options}'] if options else given)})"


def _is_array(space: Mapping[str, Any]) -> bool:
    kinds = ("Discrete", "Box", "MultiBinary", "MultiDiscrete")
    return space.get("type") in kinds and not space.get("own_sample")


def _typed(action: str, space: Mapping[str, Any]) -> str:
    dtype = dtype_name(space["dtype"])
    return f"{dtype}({action})" if space["type"] == "Discrete" else f"np.array({action}, {dtype})"


def _is_nest_of_arrays(space: Mapping[str, Any]) -> bool:
    """Whether `_nest` can write its actions. A key that looks like a number may have been one."""
    if space.get("own_sample") or space.get("type") not in ("Dict", "Tuple"):
        return _is_array(space)
    parts = space["spaces"]
    if isinstance(parts, dict):
        return all(key.isidentifier() and _is_nest_of_arrays(parts[key]) for key in parts)
    return all(map(_is_nest_of_arrays, parts))


def _nest(action: Any, space: Mapping[str, Any]) -> str:
    if space["type"] == "Dict":
        parts = (f"{literal(key)}: {_nest(action[key], p)}" for key, p in space["spaces"].items())
        return f"{{{', '.join(parts)}}}"
    if space["type"] == "Tuple":
        return f"({', '.join(map(_nest, action, space['spaces']))},)"
    return _typed(literal(action), space)
