"""Test whether two samples of episodes come from one distribution.

Every question is of one form: does some event hold in a larger share of one side's episodes? The
events are chosen from both samples pooled, without regard to sides, so Fisher's test of each is
exact. Bonferroni's bound then divides one chance of a false alarm among them all.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightspec.conformance.core.discrepancies import Bar, Discrepancy, Share

Array = NDArray[Any]
FALSE_ALARM = 5e-7
"""The most that a whole comparison of two equal distributions risks."""
POWER = 0.99
"""The chance with which a difference is found, if it is larger than a pass says it could be."""
MISSING = -math.inf
"""Stands for a value that is absent or not finite. NaN marks an episode that does not count."""
ROUNDING = 2e-6
"""The share of its size by which float32 may have moved a value."""

_TAILS = 2.0 ** -np.arange(5, 10)
_GRID = np.r_[np.linspace(0, 1, 25), _TAILS, 1 - _TAILS]
FEW_VALUES, FREQUENT = 16, 10
JOINT_BINS, MOST_JOINT, MOST_EQUALITIES, MOST_PAIRS = 6, 160, 120, 200
MOST_TOLD = 16  # of the pairs that differ
NOT_WORTH_TESTING = 20  # of the G statistic; Fisher's test is never significant below it
PLAINER = 1.1  # a one-sided range or a single value is shown, unless another is this much clearer
LAW_SIZE = 100_000


class Quantity(NamedTuple):
    """One number that is measured on each episode."""

    name: str
    """As the subject of a sentence: `the return`."""
    topic: str = ""
    slack: float = 0
    """How far two of its values may lie apart, beyond `ROUNDING`, and still be the same."""
    joint: bool = False
    """Whether its dependence on other such quantities is tested."""
    labels: tuple[str, ...] = ()
    """If its values number some categories: the name of each."""


Table = Mapping[Quantity, Array]
"""For each quantity, its value in each of some independent episodes."""
Sample = Mapping[str, Table]
"""A table for each group of episodes, under words that place it, such as `at the start`."""


class Reach(NamedTuple):
    """How small a difference the test of one group of episodes would find, with chance `POWER`."""

    episodes: int
    gap: float
    """Between the two sides' shares of episodes in which an event holds."""
    rare: float
    """The share of an event that happens on one side only."""

    def note(self, sampled: str) -> str:
        """What a check that passes says of a candidate's own generator."""
        return (
            f"its own generator matches the reference over {self.episodes:,} {sampled}; a gap of "
            f"under {100 * self.gap:.0f} points in how often an event holds could go unseen, as "
            f"could an event that one side alone has in under {self.rare:.1%}"
        )


@dataclass(frozen=True)
class Comparison:
    """What two samples differ in, and what their test could not have seen."""

    discrepancies: list[Discrepancy]
    """Group by group, with the clearest first."""
    reach: dict[str, Reach]


_Explanation = tuple[str, list[Bar], tuple[float, float] | None]
"""An event in words, both distributions, and both means if there are any."""


class _Question(NamedTuple):
    """The event that best tells the sides apart, of a family of `tried` events."""

    quantities: tuple[Quantity, ...]
    tried: int
    strength: float
    a: Share
    b: Share
    explain: Callable[[], _Explanation]


def compare_samples(a: Sample, b: Sample, false_alarm: float = FALSE_ALARM) -> Comparison:
    """Find the quantities, and the pairs of them, whose distributions differ.

    Both samples have the same groups and quantities. If their episodes are independent draws from
    one distribution, the chance of finding anything is at most `false_alarm`.
    """
    asked = {
        group: [*filter(None, (_best_range(q, a[group][q], b[group][q]) for q in a[group]))]
        for group in a
    }
    # The quantities of one group share a part of the risk, and its pairs get as much again.
    risk = false_alarm / (2 * len(asked) or 1)
    pairs = {group: list(_best_pairs(a[group], b[group])) for group in a}
    events = sum(q.tried for questions in asked.values() for q in questions)
    events += sum(questions[0].tried for questions in pairs.values() if questions)
    found, reach = [], {}
    for group, questions in asked.items():
        each = (risk if pairs[group] else 2 * risk) / (len(questions) or 1)
        alone = [q for q in questions if _is_significant(q, each)]
        explained = {q.quantities[0] for q in alone}
        together = (q for q in pairs[group] if explained.isdisjoint(q.quantities))
        differing = alone + [q for q in islice(together, MOST_TOLD) if _is_significant(q, risk)]
        for question in sorted(differing, key=lambda q: -q.strength):
            topic, names = question.quantities[-1].topic, tuple(q.name for q in question.quantities)
            found.append(
                Discrepancy(
                    topic, group, names, question.a, question.b, events, *question.explain()
                )
            )
        sizes = [max(map(len, side[group].values()), default=0) for side in (a, b)]
        levels = [each / q.tried for q in questions] + [risk / q.tried for q in pairs[group][:1]]
        reach[group] = _reach(sizes[0], sizes[1], min(levels, default=each))
    return Comparison(found, reach)


def unevenness(
    quantity: Quantity, drawn: ArrayLike, choices: Sequence[float], false_alarm: float
) -> Discrepancy | None:
    """How some independent draws (side B) differ from a fair pick among `choices`, if they do."""
    fair = np.repeat(choices, LAW_SIZE // len(choices))
    sides = [{"": {quantity: np.asarray(values, float)}} for values in (fair, drawn)]
    return next(iter(compare_samples(sides[0], sides[1], false_alarm).discrepancies), None)


def _is_significant(question: _Question, risk: float) -> bool:
    if question.strength < NOT_WORTH_TESTING:
        return False
    from scipy.stats import fisher_exact  # it takes a second to import

    table = np.array([[held, total - held] for held, total in (question.a, question.b)])
    return bool(fisher_exact(table).pvalue <= risk / question.tried)


def _strength(in_a: Array, of_a: int, in_b: Array, of_b: int) -> Array:
    """The G statistic of each two-by-two table. It only chooses which of them to test."""

    def fit(count: Array, total: int) -> Array:
        parts = (np.asarray(part, float) for part in (count, total - count))
        return np.asarray(sum(part * np.log(np.maximum(part, 1) / total) for part in parts))

    return np.asarray(2 * (fit(in_a, of_a) + fit(in_b, of_b) - fit(in_a + in_b, of_a + of_b)))


def _reach(of_a: int, of_b: int, level: float) -> Reach:
    fewer = min(of_a, of_b)
    if not fewer:
        return Reach(0, 1, 1)
    normal = NormalDist()
    margin = normal.inv_cdf(POWER)
    gap = (margin - normal.inv_cdf(level / 2)) * math.sqrt((1 / of_a + 1 / of_b) / 4)
    needed = {size: math.log(level / 2) / math.log(size / (of_a + of_b)) for size in (of_a, of_b)}
    rare = max((math.sqrt(hits) + margin / 2) ** 2 / size for size, hits in needed.items())
    return Reach(fewer, min(gap, 1), min(rare, gap, 1))


def _slack(quantity: Quantity, values: Array) -> Array:
    return np.asarray(quantity.slack + ROUNDING * np.abs(np.nan_to_num(values, neginf=0)))


def _sorted(values: Array) -> Array:
    return np.sort(values[~np.isnan(values)]).astype(float)


def _quantiles(ordered: Array, levels: Array) -> Array:
    return np.unique(ordered[(levels * (len(ordered) - 1)).round().astype(int)])


def _count(ordered: Array, lows: Array, highs: Array) -> Array:
    return np.asarray(ordered.searchsorted(highs, "right") - ordered.searchsorted(lows))


def _best_range(quantity: Quantity, ours: Array, theirs: Array) -> _Question | None:
    """Try each frequent value, and each range between two quantiles."""
    a, b = _sorted(ours), _sorted(theirs)
    if not (len(a) and len(b)) or min(a[0], b[0]) == max(a[-1], b[-1]):
        return None
    pooled = np.sort(np.r_[a, b])
    values, times = np.unique(pooled, return_counts=True)
    ends = values if len(values) <= FEW_VALUES else _quantiles(pooled, _GRID)
    ends = ends[:0] if quantity.labels else ends[ends > MISSING]
    first, last = np.triu_indices(len(ends), 1)
    alone = values[(times >= FREQUENT) | (len(values) <= FEW_VALUES)]
    lows, highs = np.r_[alone, ends[first]], np.r_[alone, ends[last]]
    if not len(lows):
        return None
    # The side with the smaller share gets the benefit of the slack.
    wider = lows - _slack(quantity, lows), highs + _slack(quantity, highs)
    in_a, in_b = _count(a, lows, highs), _count(b, lows, highs)
    a_leads = in_a * len(b) > in_b * len(a)
    in_a = np.where(a_leads, in_a, _count(a, *wider))
    in_b = np.where(a_leads, _count(b, *wider), in_b)
    strength = _strength(in_a, len(a), in_b, len(b))
    strength[a_leads != (in_a * len(b) > in_b * len(a))] = 0
    plain = (lows == highs) | (lows == values[0]) | (highs == values[-1])
    best = int(np.argmax(strength.round(6) * np.where(plain, PLAINER, 1)))
    shares = Share(int(in_a[best]), len(a)), Share(int(in_b[best]), len(b))
    explain = partial(_explain_range, quantity, ours, theirs, lows[best], highs[best])
    return _Question((quantity,), len(lows), strength[best], *shares, explain)


def _explain_range(
    quantity: Quantity, ours: Array, theirs: Array, low: float, high: float
) -> _Explanation:
    """The range in words, and a histogram that has the range's ends among its edges."""
    a, b = _sorted(ours), _sorted(theirs)
    values = np.unique(np.r_[a, b])
    lows = highs = values
    if len(values) > FEW_VALUES and not quantity.labels:
        finite = values[values > MISSING]
        edges = np.linspace(finite[0], finite[-1], FEW_VALUES - 3)[:-1]
        cuts = np.r_[values.searchsorted([*edges, low]), values.searchsorted([high], "right"), 0]
        starts = np.unique(cuts[cuts < len(values)])
        lows, highs = values[starts], values[np.r_[starts[1:], len(values)] - 1]
    columns = lows, highs, _count(a, lows, highs) / len(a), _count(b, lows, highs) / len(b)
    bars = [
        Bar(
            _range_words(quantity, start, end), float(in_a), float(in_b), bool(low <= start <= high)
        )
        for start, end, in_a, in_b in zip(*columns, strict=True)
    ]
    means = None if quantity.labels or values[0] == MISSING else (a.mean(), b.mean())
    return f"{quantity.name} is {_range_words(quantity, low, high, values)}", bars, means


def _range_words(quantity: Quantity, low: float, high: float, among: Array | None = None) -> str:
    """`3`, `2 to 5`, or where it reaches an end of all the values seen, `at least 2`."""
    if high == MISSING:
        return "missing or not finite"
    if quantity.labels:
        return quantity.labels[int(low)]
    start, end = _number(low), _number(high)
    if start == end and high - low > _slack(quantity, np.array(low)):
        start, end = f"{low:.8g}", f"{high:.8g}"
    if start == end:
        return start
    if among is not None and (low == among[0] or high == among[-1]):
        return f"at most {end}" if low == among[0] else f"at least {start}"
    return f"{start} to {end}"


def _number(value: float) -> str:
    return f"{value + 0.0:.7g}" if abs(value) >= 1e4 or value == round(value, 6) else f"{value:.4g}"


class _Event(NamedTuple):
    """Something that holds in some of the pooled episodes."""

    quantities: tuple[Quantity, ...]
    words: str
    holds: Array


def _best_pairs(a: Table, b: Table) -> Iterator[_Question]:
    """Try each two events together, and each two quantities for rising together. Clearest first."""
    pooled = {q: np.r_[a[q], b[q]].astype(float) for q in a if q.joint and len(a[q]) and len(b[q])}
    varying = [(q, values) for q, values in pooled.items() if _varies(q, values)][:MOST_JOINT]
    if len(varying) < 2:
        return
    of_a = len(a[varying[0][0]])
    of_b = len(varying[0][1]) - of_a
    halves = [_upper_half(*each) for each in varying]
    cells = [*(cell for each in varying for cell in _cells(*each)), *_equalities(varying)]
    tried = math.comb(len(halves), 2) + math.comb(len(cells), 2)
    found = []
    for events, agreeing in ((halves, True), (cells, False)):
        holds = np.array([event.holds for event in events], np.float32)
        in_a, in_b = (
            side @ side.T + (1 - side) @ (1 - side).T if agreeing else side @ side.T
            for side in (holds[:, :of_a], holds[:, of_a:])
        )
        strength = np.triu(_strength(in_a, of_a, in_b, of_b), 1)
        clearest = np.argsort(-strength, axis=None)[:MOST_PAIRS]
        for i, j in zip(*np.unravel_index(clearest, strength.shape), strict=True):
            if len(quantities := dict.fromkeys(events[i].quantities + events[j].quantities)) > 1:
                shares = Share(int(in_a[i, j]), of_a), Share(int(in_b[i, j]), of_b)
                explain = partial(_explain_pair, events[i], events[j], of_a, agreeing)
                found.append(_Question(tuple(quantities), tried, strength[i, j], *shares, explain))
    seen = set()
    for question in sorted(found, key=lambda question: -question.strength):
        if frozenset(question.quantities) not in seen:
            seen.add(frozenset(question.quantities))
            yield question


def _varies(quantity: Quantity, values: Array) -> bool:
    """Whether it varies by so much more than its slack that no bin depends on rounding."""
    finite = values[np.isfinite(values)]
    return len(finite) > 0 and bool(np.ptp(finite) > 100 * _slack(quantity, finite).min())


def _upper_half(quantity: Quantity, values: Array) -> _Event:
    ordered = _sorted(values)
    middle = ordered[len(ordered) // 2]
    above, below = (middle + way * _slack(quantity, middle) for way in (1, -1))
    if (values > above).sum() >= (values < below).sum():
        return _Event((quantity,), f"{quantity.name} is above {_number(middle)}", values > above)
    return _Event((quantity,), f"{quantity.name} is at least {_number(middle)}", values >= below)


def _cells(quantity: Quantity, values: Array) -> Iterator[_Event]:
    """One event for each of a few values, or else for each of some equally likely ranges."""
    ordered = _sorted(values)
    tops = np.unique(ordered)
    if len(tops) > FEW_VALUES:
        tops = _quantiles(ordered, np.arange(1, JOINT_BINS + 1) / JOINT_BINS)
    bins = (tops + _slack(quantity, tops)).searchsorted(values)
    for number in range(len(tops)):
        if (holds := bins == number).any():
            words = _range_words(quantity, values[holds].min(), values[holds].max(), ordered)
            yield _Event((quantity,), f"{quantity.name} is {words}", holds)


def _equalities(varying: list[tuple[Quantity, Array]]) -> Iterator[_Event]:
    """Two quantities are equal, for those that often are: an agent that starts on its goal."""
    discrete = [(q, v) for q, v in varying if len(np.unique(v)) * FREQUENT < len(v)]
    for (q, ours), (r, theirs) in islice(combinations(discrete, 2), MOST_EQUALITIES):
        holds = np.isclose(ours, theirs, ROUNDING, q.slack + r.slack)
        if FREQUENT <= holds.sum() < len(holds):
            yield _Event((q, r), f"{q.name} equals {r.name}", holds)


def _explain_pair(one: _Event, other: _Event, of_a: int, agreeing: bool) -> _Explanation:
    cases = {
        "both": one.holds & other.holds,
        f"only that {one.words}": one.holds & ~other.holds,
        f"only that {other.words}": ~one.holds & other.holds,
        "neither": ~one.holds & ~other.holds,
    }
    marked = ("both", "neither") if agreeing else ("both",)
    bars = [
        Bar(name, float(holds[:of_a].mean()), float(holds[of_a:].mean()), name in marked)
        for name, holds in cases.items()
    ]
    both = f"{one.words} and {other.words}"
    return f"either {both}, or neither is" if agreeing else both, bars, None
