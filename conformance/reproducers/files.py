"""What the reproducer of each kind of failure plays and asserts."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flightspec.conformance.core.assertions import REMEMBERED, Invariant
from flightspec.conformance.core.candidates import Candidate
from flightspec.conformance.core.candidates.candidate import STARTUP_FACTOR, parse_code_name
from flightspec.conformance.core.candidates.errors import ErrorKind
from flightspec.conformance.core.compared import Compared, Output
from flightspec.conformance.core.differences import EXACT
from flightspec.conformance.core.script import Get, Make, Restart
from flightspec.conformance.core.verdicts import Evidence, Report, Verdict
from flightspec.conformance.reproducers.calls import (
    OF_A_RESET,
    OF_A_STEP,
    CallWriter,
    Maker,
    gives_frame,
    is_step,
    is_written,
    needed_calls,
    probe_of,
)
from flightspec.conformance.reproducers.source import (
    NotPlain,
    Source,
    comment,
    function,
    indented,
    literal,
)
from flightspec.spec import Tolerance

TEST = "test_reproducer"
OPENING = "# Reproduces a failure. Run it from the folder in which that was found."
UNDECIDED = 125
"""The exit status of a file that asserts nothing. To `git bisect run`, it means just that."""
HASH_SEEDS = 12
_FLAGS = "assert isinstance({0}, (bool, np.bool_)), repr({0})"
_UNCHANGED = "assert_same({env}.returned, {env}.copies)"
_ANSWERED = 'assert "value" in result["{0}"], result["{0}"]["error"]["traceback"]'
_AS_EAGERLY = 'assert_same(result["{0}"]["value"], result["eager"], {{rounding}})'
ASSERTIONS = {
    "api.action-untouched": ["assert_same(action, {action})"],
    "api.fresh-buffers": [_UNCHANGED],
    "api.global-generators": ['assert before[-1] == before[0], "a global generator was used"'],
    "api.gymnasium-env": ['assert isinstance(getattr({env}, "unwrapped", {env}), gym.Env)'],
    "api.jit": [_ANSWERED.format("jit"), _AS_EAGERLY.format("jit")],
    "api.vmap": [_ANSWERED.format("vmap"), _AS_EAGERLY.format("vmap")],
    "api.pure": [
        'assert not result["changed"], result["changed"]',
        _ANSWERED.format("again"),
        'assert_same(result["again"]["value"], result["eager"])',
    ],
    "api.render": ["assert_frame(frame, {env}.render_mode)"],
    "api.reset-returns": ["assert isinstance(info, dict), repr(info)"],
    "api.space-seeding": [
        "expected = {env}.action_space.seed(1), [{env}.action_space.sample() for _ in range(24)]",
        "{env}.action_space.seed(1)",
        "assert_same([{env}.action_space.sample() for _ in range(24)], expected[1])",
    ],
    "api.spaces": [
        "assert isinstance({env}.action_space, gym.Space)",
        "assert isinstance({env}.observation_space, gym.Space)",
        "{env}.action_space.sample()",
    ],
    "api.step-returns": [
        'assert np.asarray(reward).dtype.kind in "biuf", repr(reward)',
        "assert not isinstance(reward, (list, tuple)) or len(reward) > 1, repr(reward)",
        *map(_FLAGS.format, ("terminated", "truncated")),
        "assert isinstance(info, dict), repr(info)",
    ],
    "mask.well-formed": [
        "result = {env}.action_masks()",
        "assert isinstance(result, np.ndarray), repr(result)",
        "assert (result.dtype, result.shape) == (bool, ({env}.action_space.n,)), repr(result)",
    ],
    "observation.in-space": ["assert {env}.observation_space.contains(observation), observation"],
    "observation.mask-tail": [
        "result = {env}.action_masks()",
        "assert_same(observation[-len(result) :], np.asarray(result, float))",
    ],
    "reward.finite": ["assert np.all(np.isfinite(reward)), reward"],
    "reward.shape": [
        "result = {{np.shape(returned[1]) for returned in {env}.copies if len(returned) == 5}}",
        'space = getattr({env}.unwrapped, "reward_space", None)',
        'assert len(result) == 1, f"the rewards have the shapes {{result}}"',
        "assert space is None or space.contains(np.asarray(reward, space.dtype)), reward",
    ],
    "vector.fresh-buffers": [_UNCHANGED],
    "vector.info-masks": ['assert_lanes(info, {env}.num_envs, "info")'],
}
"""By rule, the lines that follow the last call. Rules that compare two values need none."""
WITH_TRAIT = {
    ("api.step-returns", "flat-box"): ["assert np.isscalar(reward) and type(reward) is not bool"],
    ("observation.in-space", "flat-box"): [
        "assert observation.dtype == np.float32 and np.isfinite(observation).all(), observation"
    ],
}
"""More lines, for a spec with some trait."""
OF_A_BATCH_STEP = {
    "vector.returns": [
        'assert_lanes(observation, {env}.num_envs, "the observation")',
        "for result in (reward, terminated, truncated):",
        "    assert isinstance(result, np.ndarray) and len(result) == {env}.num_envs, repr(result)",
        "assert all(flag.dtype == bool and flag.ndim == 1 for flag in (terminated, truncated))",
    ],
}
RECORDING = ("api.fresh-buffers", "reward.shape", "vector.fresh-buffers")


class Reproducer(NamedTuple):
    text: str
    asserts: bool = True
    """False if the failure is no plain assertion, so that the file only makes the calls."""


def of_check(report: Report, verdict: Verdict) -> Reproducer:
    """The file that shows one failure of a check."""
    rule, evidence, candidate = verdict.rule, verdict.evidence, report.candidate
    assert evidence is not None
    assert candidate is not None
    compared = evidence.compared or Compared(Output(evidence.script, {}))
    has_masks = "masks" in report.spec.traits and "python" not in report.lacks
    asks_masks = has_masks and rule.name in ("mask.read-only", "api.caller-writes", *RECORDING)

    def writer() -> CallWriter:
        maker = Maker.of(candidate, report.lacks, source := Source())
        return CallWriter(source, maker, report.aid, asks_masks, rule.name in RECORDING)

    about = f"{rule.id} fails on {candidate.name}.\n{rule.statement}\n\n{evidence.summary}"
    try:
        _require_python(candidate)
        functions = _functions_of_check(calls := writer(), compared, report, verdict)
    except NotPlain as why:
        return _only_calls(writer(), compared.shown, about, why, candidate)
    return _test(calls.source, about, functions)


def _require_python(candidate: Candidate) -> None:
    if candidate.target is None:
        raise NotPlain("the implementation is a program, which Python cannot import")


def _test(source: Source, about: str, functions: Sequence[str]) -> Reproducer:
    heading = [OPENING, "# It fails while the fault is there, and passes once that is mended.", "#"]
    return Reproducer(source.text([*heading, *comment(about)], functions, [f"{TEST}()"]))


def _only_calls(
    calls: CallWriter, output: Output, about: str, why: NotPlain, candidate: Candidate
) -> Reproducer:
    said = f"This cannot be put as a plain assertion, as {why}. Use the rerun command to judge it."
    heading = [OPENING, "# It only makes the calls, and neither passes nor fails.", "#"]
    shown = ["print(observation, info)"] if any(map(gives_frame, output.calls[-1:])) else []
    body = calls.ending_with(output, shown)
    main = ["play()"] if candidate.target else []
    main += [f"print({literal(said)}, file=sys.stderr)", f"sys.exit({UNDECIDED})"]
    heading += comment(f"{about}\n\n{said}")
    return Reproducer(calls.source.text(heading, [function("play", body)], main), asserts=False)


def _functions_of_check(
    calls: CallWriter, compared: Compared, report: Report, verdict: Verdict
) -> list[str]:
    evidence, shown, other = verdict.evidence, compared.shown, compared.other
    assert evidence is not None
    assert report.candidate is not None
    if evidence.discrepancy:
        raise NotPlain("it is about the distribution of many episodes")
    if evidence.compared is None:
        raise NotPlain("the rule may be read in several ways")
    if verdict.rule.name == "api.loads":
        return [function(TEST, _loading(calls.maker))]
    if not is_written(shown.calls[-1]):
        raise NotPlain("it shows only to one of the check's own probes")
    if other and compared.path and not _is_one_play(other, shown):
        return _two_plays(calls, compared, evidence.repeats)
    body = _one_play(calls, compared, report, verdict)
    if (error := evidence.error) and (
        error.kind is not ErrorKind.RAISED or error.exception == "SystemExit"
    ):
        if not (error.died or error.kind in (ErrorKind.TIMED_OUT, ErrorKind.RAISED)):
            raise NotPlain(f"the process {error.kind.value}")
        seconds = report.candidate.timeout * (STARTUP_FACTOR + 1)
        return [function(TEST, [f"in_process(play, timeout={seconds:g})"]), function("play", body)]
    if evidence.repeats > 1:
        loop = [f"for _ in range({evidence.repeats}):  # it comes by chance", "    play()"]
        return [function(TEST, loop), function("play", body)]
    return [function(TEST, body)]


def _loading(maker: Maker) -> list[str]:
    if maker.first_argument:
        return [f"gym.spec({maker.first_argument})"]
    return [f"assert callable({maker.factory})"]


def _is_one_play(earlier: Output, later: Output) -> bool:
    """Whether the calls that lead to one output pass the other, in the same process and batch."""
    last = len(earlier.calls) - 1
    return (
        last in needed_calls(later.calls)
        and later.calls[last] is earlier.calls[last]
        and last < len(later.calls) - 1
    )


def _one_play(calls: CallWriter, compared: Compared, report: Report, verdict: Verdict) -> list[str]:
    shown, other, earlier = compared.shown, compared.other, list[str]()
    if compared.invariant:
        earlier, last = _invariant_lines(calls, compared.invariant, shown)
    elif compared.path and other:
        earlier = [f"expected = copy.deepcopy({_value(calls, compared, other)})"]
        last = [_comparison(_value(calls, compared, shown), "expected", compared)]
    elif compared.path:
        return _against_value(calls, compared)
    else:
        last = _lines_of_rule(calls, shown, report, verdict)
    marks = {len(shown.calls) - 1: (shown, last)} if last else {}
    if other and earlier:
        marks[len(other.calls) - 1] = other, earlier
    return calls.statements(shown, marks)


def _against_value(calls: CallWriter, compared: Compared) -> list[str]:
    """Make the calls, and compare the last one's result with a value that the file holds."""
    if not all(map(is_written, compared.shown.calls)):
        raise NotPlain("one of the check's own probes has a part in it")
    actual, expected = _value(calls, compared, compared.shown), _expected(calls.source, compared)
    return calls.ending_with(compared.shown, [_comparison(actual, expected, compared)])


def _lines_of_rule(calls: CallWriter, shown: Output, report: Report, verdict: Verdict) -> list[str]:
    """The rule's own assertions. An exception needs none, as the last call raises it."""
    name, last = verdict.rule.name, shown.calls[-1]
    assert verdict.evidence is not None
    lines = ASSERTIONS.get(name, [])
    if probe_of(last) == "vector_step":
        lines = OF_A_BATCH_STEP.get(name, lines)
    if name == "api.copies" and not verdict.evidence.error:
        return _copy_lines(shown)
    if not lines and (not verdict.evidence.error or name == "vector.returns"):
        raise NotPlain("the rule needs flightspec's own checks to work out what is right")
    for trait in report.spec.traits:
        lines = [*lines, *WITH_TRAIT.get((name, trait), ())]
    action = literal(getattr(last, "sent", None)) if "{action}" in "".join(lines) else ""
    rounding = ", ".join(_margins(report.spec.tolerances.get("compiled", EXACT)))
    return [
        line.format(env=calls.variable(last.on), action=action, rounding=rounding) for line in lines
    ]


def _copy_lines(shown: Output) -> list[str]:
    """Compare the source's last call with that of the first copy which took the same actions."""
    calls = list(needed_calls(shown.calls).values())
    copies = [at for at, call in enumerate(calls) if probe_of(call) == "play_copy"]
    for number, at in enumerate(copies):
        made = calls[at]
        assert isinstance(made, Get)
        later = [c for c in calls[at:] if c.on == made.on and not isinstance(c, Get)]
        actions = [call.action for call in later if hasattr(call, "action")]
        is_its_source = later and later[-1] is calls[-1] and Make not in map(type, later)
        if is_its_source and actions == list(made.args[1][: len(actions)]):
            parts = OF_A_STEP if is_step(calls[-1]) else OF_A_RESET
            return [f"assert_same(copies[{number}][{len(later) - 1}], ({parts}))"]
    raise NotPlain("the copy took other actions than its source")


def _invariant_lines(
    calls: CallWriter, invariant: Invariant, shown: Output
) -> tuple[list[str], list[str]]:
    """The lines after the call before the last, and those after the last."""
    if invariant.pickled:
        raise NotPlain("the invariant is not at the top level of a file that can be imported")
    name = calls.source.import_name(invariant.file, invariant.name)
    kept = [f"{w} = copy.deepcopy({REMEMBERED[w]})" for w in invariant.wants if w in REMEMBERED]
    given = {want: want for want in invariant.wants}
    if "env" in given:
        given["env"] = calls.variable(shown.calls[-1].on)
    if "action" in given and shown.lane is not None:
        given["action"] = f"lane_of((action, {{}}), {shown.lane})[0]"
    arguments = ", ".join(f"{want}={value}" for want, value in given.items())
    return kept, [f"result = {name}({arguments})", "assert result is None or np.all(result)"]


def _value(calls: CallWriter, compared: Compared, output: Output) -> str:
    """The expression for the part that differs, once its call's result has been named."""
    part, *key = compared.path
    if part == "mask":
        if output.lane is not None or calls.maker.is_vector:
            raise NotPlain("it is in the mask of one lane")
        env = calls.variable(output.calls[-1].on)
        method = (
            'get_wrapper_attr("action_masks")' if calls.maker.first_argument else "action_masks"
        )
        return f"np.asarray({env}.{method}(), bool)"
    if part in ("reward", "terminated", "truncated") and not is_step(output.calls[-1]):
        raise NotPlain("the two runs end an episode in different steps")
    return f'info.get({literal(key[0])}, "missing")' if key else str(part)


def _expected(source: Source, compared: Compared) -> str:
    value = compared.expected
    if getattr(value, "ndim", 0) or isinstance(value, list):
        rows = value if isinstance(value, list) else value.tolist()
        return source.listed(list(map(literal, rows)), "EXPECTED")
    return literal(value)


def _comparison(actual: str, expected: str, compared: Compared) -> str:
    return f"assert_same({', '.join([actual, expected, *_margins(compared.tolerance)])})"


def _margins(tolerance: Tolerance) -> list[str]:
    margins = {"atol": tolerance.absolute, "rtol": tolerance.relative}
    return [f"{name}={margin:g}" for name, margin in margins.items() if margin]


def _returning(calls: CallWriter, compared: Compared, output: Output) -> list[str]:
    return calls.ending_with(output, [f"return copy.deepcopy({_value(calls, compared, output)})"])


def _two_plays(calls: CallWriter, compared: Compared, repeats: int) -> list[str]:
    """Compare two batches, or two processes."""
    assert compared.other is not None
    first, second = (_returning(calls, compared, each) for each in (compared.other, compared.shown))
    if Restart() in compared.shown.calls:
        same = _comparison("in_process(play_again, hash_seed)", "expected", compared)
        seeds = f"for hash_seed in range(2, {2 + max(repeats, HASH_SEEDS)}):"
        test = ["expected = in_process(play, hash_seed=1)", seeds, f"    {same}"]
    else:
        test = [_comparison("play_again()", "play()", compared)]
        if repeats > 1:
            test = [f"for _ in range({repeats}):  # it comes by chance", *indented(test)]
    return [function(TEST, test), function("play", first), function("play_again", second)]


def of_diff(
    sides: Sequence[tuple[Candidate, Collection[str]]], evidence: Evidence | None, space: str
) -> Reproducer:
    """The file that shows a diff's first difference.

    Args:
        sides: A and B, or B alone if A was saved. Each comes with the features that it lacks.
        evidence: That of the difference. Without it, the space named `space` differs.
        space: `action_space` or `observation_space`.
    """
    compared = (evidence and evidence.compared) or Compared(Output([Make("env")], {}))
    names = " and ".join(side.name for side, _ in sides)
    about = f"{names} differ{'' if sides[1:] else 's from its saved outputs'}.\n"
    about += evidence.summary if evidence else f"{space} differs"
    source, (last, lacks) = Source(), sides[-1]
    try:
        for side, _ in sides:
            _require_python(side)
        if sides[1:]:
            return _test(source, about, _both_sides(source, sides, compared, evidence, space))
        calls = CallWriter(source, Maker.of(last, lacks, source))
        if not compared.path:
            raise NotPlain("the other side was saved, and the two differ in no value")
        return _test(source, about, [function(TEST, _against_value(calls, compared))])
    except NotPlain as why:
        calls = CallWriter(source := Source(), Maker.of(last, lacks, source))
        return _only_calls(calls, compared.shown, about, why, last)


def _both_sides(
    source: Source,
    sides: Sequence[tuple[Candidate, Collection[str]]],
    compared: Compared,
    evidence: Evidence | None,
    space: str,
) -> list[str]:
    """One function plays the calls on whichever side it is given."""
    apart, functions, results = _must_be_apart(*(side for side, _ in sides)), [], []
    calls = CallWriter(source, Maker("make"))
    wrap: Callable[[str], str] = (
        "outcome_of(lambda: {})".format if evidence and not compared.path else str
    )
    for label, (side, lacks) in zip("ab", sides, strict=True):
        maker = Maker.of(side, lacks, source, alias=label.upper())
        made = maker.call(source, {}, *["num_envs=1"] * maker.is_vector, "**kwargs")
        made = f"OneLane({made})" if maker.is_vector else made
        body = [
            *(source.take_imports() if apart else []),
            f"return {wrap(f'play(lambda **kwargs: {made})')}",
        ]
        functions.append(function(f"side_{label}", body))
        python = f", python={literal(side.python)}" if side.python else ""
        results.append(f"in_process(side_{label}{python})" if apart else f"side_{label}()")
    if evidence is None:
        body, test = [f"return make().{space}"], ["assert a == b and repr(a) == repr(b), (a, b)"]
    elif compared.path:
        body, test = _returning(calls, compared, compared.shown), [_comparison("b", "a", compared)]
    elif evidence.details:
        body, test = calls.ending_with(compared.shown, []), ["assert a == b, (a, b)"]
    else:
        raise NotPlain("one side's step returns nonsense, or resets the environment")
    test.insert(0, f"a, b = {', '.join(results)}")
    return [function(TEST, test), "\n".join(["def play(make):", *indented(body)]), *functions]


def _must_be_apart(a: Candidate, b: Candidate) -> bool:
    """Whether the two may need different modules of one name."""
    modules = [parse_code_name(side.name).module for side in (a, b)]
    has_files = any(module.endswith(".py") and Path(module).parent != Path() for module in modules)
    setups = [replace(side, target="any", arguments={}) for side in (a, b)]
    return setups[0] != setups[1] or bool(a.python) or (has_files and modules[0] != modules[1])
