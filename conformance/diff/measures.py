"""Reduce episodes to the quantities whose distributions are compared.

A slip chance or the noise of a step hardly shows in any one number of an episode. So a pilot run
learns what usually follows each observation and action, and every episode is measured against that.
The forecast need not be good: both sides get the same one, so it decides only the test's power.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from flightspec.conformance.core.distributions import MISSING, ROUNDING, Array, Quantity, Table
from flightspec.conformance.core.trace import Episode
from flightspec.conformance.diff.leaves import as_rows, leaves_of, topic_of

Columns = Iterator[tuple[Quantity, Array]]
ENDINGS = ("termination", "truncation", "both at once", "a failed step", "not yet reached")
ENDING, FAILED_STEP, UNENDED = Quantity("the ending", "endings", labels=ENDINGS), 3, 4
MOST_ACTIONS, MOST_VALUES, MOST_DISCRETE, MOST_NOISY, MOST_SQUARED = 64, 512, 128, 12, 12
USUAL = "usual for the state and action"
FEWEST_VISITS = 5
CLIP = 4  # standard deviations
RIDGE = 1e-6


class Steps:
    """The frames of some episodes as arrays, with a row for each step and a column a leaf."""

    def __init__(self, episodes: Sequence[Episode], leaves: list[str]) -> None:
        self.episodes = episodes
        rows = as_rows([frame.state for e in episodes for frame in e.frames], leaves)
        self.lengths = np.array([len(episode.frames) - 1 for episode in episodes], int)
        resets = np.cumsum(self.lengths + 1) - self.lengths - 1
        self.starts, self.after = rows[resets], np.delete(rows, resets, axis=0)
        self.before = np.delete(rows, resets + self.lengths, axis=0)
        self.actions = [action for episode in episodes for action in episode.actions]

    @cached_property
    def change(self) -> Array:
        return np.asarray(self.after - self.before)

    def reduce(self, how: str, values: Array) -> Array:
        """One row an episode from one a step. It is NaN for an episode that took none."""
        lengths = self.lengths[self.lengths > 0]
        ends = np.cumsum(lengths)
        values = np.where(np.isfinite(values), values, MISSING)
        reduced = np.full((len(self.lengths), values.shape[1]), np.nan)
        if how in ("first", "last"):
            reduced[self.lengths > 0] = values[ends - lengths if how == "first" else ends - 1]
        elif len(lengths):
            ufunc = {"least": np.minimum, "greatest": np.maximum}.get(how, np.add)
            whole = ufunc.reduceat(values, ends - lengths)
            reduced[self.lengths > 0] = whole / lengths[:, None] if how == "mean" else whole
        return reduced


class Measures:
    """What is measured of each episode, as a pilot run has settled it."""

    def __init__(self, pilot: Sequence[Episode], leaves: list[str], tolerance: float) -> None:
        self.leaves, self.topics = leaves, np.array([topic_of(leaf) for leaf in leaves], str)
        self.observed = np.flatnonzero(self.topics == "observations")
        self.rewards = np.flatnonzero(self.topics == "rewards")
        steps = Steps(pilot, leaves)
        sizes = np.nan_to_num(np.abs(np.r_[steps.starts, steps.after]), posinf=0)
        self.slack = tolerance + ROUNDING * np.quantile(sizes, 0.9, axis=0)
        with np.errstate(all="ignore"):
            self.forecast = _Forecast(steps, self) if steps.actions else None

    def of_starts(self, episodes: Sequence[Episode]) -> Table:
        starts, table = Steps(episodes, self.leaves).starts, {}
        for column, (leaf, topic) in enumerate(zip(self.leaves, self.topics.tolist(), strict=True)):
            shown = topic == "observations"
            quantity = Quantity(
                _noun(leaf), "starts" if shown else topic, self.slack[column], shown
            )
            if topic != "rewards":
                table[quantity] = starts[:, column]
        return table

    def of_steps(self, episodes: Sequence[Episode], horizon: int) -> Table:
        steps = Steps(episodes, self.leaves)
        with np.errstate(all="ignore"):
            table = dict(self._outcomes(steps, horizon)) | dict(self._values(steps))
            return table | dict(self._surprises(steps))

    def _outcomes(self, steps: Steps, horizon: int) -> Columns:
        endings = np.array([_ending(episode) for episode in steps.episodes])
        yield ENDING, endings
        yield Quantity("the number of steps", "endings"), steps.lengths
        returns = steps.reduce("sum", steps.after[:, self.rewards])
        for column, values in zip(self.rewards, returns.T, strict=True):
            name = "the return" + self.leaves[column].removeprefix("reward")
            yield Quantity(name, "rewards", self.slack[column] * horizon), values

    def _values(self, steps: Steps) -> Columns:
        every, after = np.arange(len(self.leaves)), steps.after
        yield from self._each("{} after step 1", every, steps.reduce("first", after))
        yield from self._each("{} after the last step", every, steps.reduce("last", after))
        for how in ("mean", "least", "greatest"):
            yield from self._each(f"the episode's {how} {{}}", every, steps.reduce(how, after))
        for how in ("first", "least", "greatest"):
            change = steps.reduce(how, steps.change[:, self.observed])
            name, slack = f"the {how} change in {{}}", 2 * self.slack[self.observed]
            yield from self._each(name, self.observed, change, slack, joint=how == "first")

    def _surprises(self, steps: Steps) -> Columns:
        if (forecast := self.forecast) is None:
            return
        errors, where, slack = forecast.errors(steps), forecast.targets, forecast.slack
        for how in ("mean", "least", "greatest"):
            name = f"the {how} excess of {{}} over what is {USUAL}"
            yield from self._each(name, where, steps.reduce(how, errors), slack)
        name = f"the mean distance of {{}} from what is {USUAL}"
        yield from self._each(name, where, steps.reduce("mean", np.abs(errors)), slack)

        unusual = forecast.unusual(steps)
        name = f"the share of steps whose {{}} is not the one {USUAL}"
        yield from self._each(name, forecast.discrete, steps.reduce("mean", unusual), 0)
        anywhere = unusual[:, self.topics[forecast.discrete] == "observations"].any(
            1, keepdims=True
        )
        name = f"the share of steps whose observation is not the one {USUAL}"
        yield Quantity(name, "observations"), steps.reduce("mean", np.asarray(anywhere))[:, 0]

        noise = np.clip(errors / forecast.spread, -CLIP, CLIP)
        for i, j in combinations(forecast.noisy, 2):
            one, other = (_noun(self.leaves[where[k]]) for k in (i, j))
            name = f"the correlation of the noise in {one} and in {other}"
            margin = CLIP * (slack / forecast.spread)[[i, j]].sum()
            product = steps.reduce("mean", noise[:, [i]] * noise[:, [j]])[:, 0]
            yield Quantity(name, str(self.topics[where[j]]), margin), product

    def _each(
        self, name: str, where: Array, values: Array, slack: Any = None, joint: bool = False
    ) -> Columns:
        """A quantity for each of the leaves `where`, whose name goes into `name`."""
        slacks = np.broadcast_to(self.slack[where] if slack is None else slack, len(where))
        for column, margin, each in zip(where, slacks.tolist(), values.T, strict=True):
            words, topic = name.format(_noun(self.leaves[column])), str(self.topics[column])
            yield Quantity(words, topic, margin, joint), each


def _noun(leaf: str) -> str:
    return f"({leaf})" if " == " in leaf else leaf


def _ending(episode: Episode) -> int:
    last = episode.frames[-1]
    if last.ended:
        return last.terminated + 2 * last.truncated - 1
    return FAILED_STEP if episode.cut_by else UNENDED


class _Forecast:
    """What follows an observation and an action: by a regression, and by a table of few values."""

    def __init__(self, pilot: Steps, measures: Measures) -> None:
        self.observed, self.leaf_slack = measures.observed, measures.slack
        self.targets = np.r_[measures.observed, measures.rewards]
        actions = dict.fromkeys(map(repr, pilot.actions))
        few = len(actions) <= MOST_ACTIONS
        self.codes = {action: code for code, action in enumerate(actions, 1)} if few else {}
        self.action_leaves = [] if few else [*leaves_of(pilot.actions[0], "action")][:MOST_ACTIONS]
        self._fit_regression(pilot)
        few_values = min(MOST_VALUES, len(pilot.actions) / FEWEST_VISITS)
        discrete = [k for k in self.targets if 1 < len(np.unique(pilot.after[:, k])) <= few_values]
        self.discrete = np.array(discrete[:MOST_DISCRETE], int)
        self.tops = [np.unique(pilot.before[:, k]) + self.leaf_slack[k] for k in self.discrete]
        self.tables = [
            [_usual(context, outcomes) for context in contexts]
            for outcomes, contexts in self._moves(pilot)
        ]

    def errors(self, steps: Steps) -> Array:
        """By how much each target exceeds the regression's forecast, at each step."""
        return np.asarray(steps.after[:, self.targets] - self._terms(steps) @ self.weights)

    def unusual(self, steps: Steps) -> Array:
        """Whether each discrete leaf missed what is usual in the narrowest known context."""
        missed = np.zeros((len(steps.actions), len(self.discrete)), bool)
        for place, (outcomes, contexts) in enumerate(self._moves(steps)):
            expected = np.zeros(len(outcomes))
            for context, (known, usual) in zip(contexts, self.tables[place], strict=True):
                found = np.isin(context, known)
                expected[found] = usual[known.searchsorted(context[found])]
            missed[:, place] = abs(outcomes - expected) > 4 * self.leaf_slack[self.discrete[place]]
        return missed

    def _coded(self, steps: Steps) -> Array:
        return np.array([self.codes.get(repr(action), 0) for action in steps.actions], int)

    def _moves(self, steps: Steps) -> Iterator[tuple[Array, list[Array]]]:
        """For each discrete leaf: each step's change in it, or else its reward, and its contexts.

        Those are numbers for the action: alone, with the leaf's value, and with every leaf's.
        """
        action, shown = self._coded(steps), np.isin(self.discrete, self.observed)
        values = np.zeros((len(self.discrete), len(action)), np.int64)
        for place in np.flatnonzero(shown):
            values[place] = self.tops[place].searchsorted(steps.before[:, self.discrete[place]])
        state = np.random.default_rng(0).integers(2**32, size=len(values)) @ values
        for column, is_shown, value in zip(self.discrete, shown, values, strict=True):
            outcomes = np.nan_to_num((steps.change if is_shown else steps.after)[:, column])
            yield outcomes, [action + (MOST_ACTIONS + 1) * more for more in (0, value, state)]

    def _inputs(self, steps: Steps) -> Array:
        if self.codes:
            actions = np.eye(len(self.codes) + 1)[self._coded(steps)]
        else:
            distinct = {id(action): action for action in steps.actions}  # many are held
            leaves = {key: leaves_of(action, "action") for key, action in distinct.items()}
            actions = as_rows([leaves[id(action)] for action in steps.actions], self.action_leaves)
        inputs = np.c_[steps.before[:, self.observed], actions]
        return np.where(np.isfinite(inputs), inputs, 0)

    def _terms(self, steps: Steps, nudge: Any = 0) -> Array:
        """The standardised inputs, with their products if they are few."""
        inputs = ((self._inputs(steps) + nudge)[:, self.varying] - self.centre) / self.scale
        first, second = np.triu_indices(len(self.scale) if len(self.scale) <= MOST_SQUARED else 0)
        tame = np.clip(inputs, -CLIP, CLIP)
        return np.asarray(np.c_[np.ones(len(inputs)), inputs, tame[:, first] * tame[:, second]])

    def _fit_regression(self, pilot: Steps) -> None:
        inputs = self._inputs(pilot)
        rounding = np.zeros(inputs.shape[1])
        rounding[: len(self.observed)] = self.leaf_slack[self.observed]
        self.varying = inputs.std(axis=0) > 10 * rounding
        self.centre = inputs.mean(axis=0)[self.varying]
        self.scale = inputs.std(axis=0)[self.varying]
        terms, targets = self._terms(pilot), pilot.after[:, self.targets]
        targets = np.where(np.isfinite(targets), targets, 0)
        square = terms.T @ terms + RIDGE * len(terms) * np.eye(terms.shape[1])
        self.weights = np.linalg.solve(square, terms.T @ targets)
        self.spread = (targets - terms @ self.weights).std(axis=0)
        # Rounding of the observation moves the forecast too.
        nudge = rounding * np.random.default_rng(0).choice([-1, 1], inputs.shape)
        moved = np.abs((self._terms(pilot, nudge) - terms) @ self.weights).max(axis=0)
        self.slack = self.leaf_slack[self.targets] + moved
        self.noisy = np.flatnonzero(self.spread > 100 * self.slack)[:MOST_NOISY].tolist()


def _usual(contexts: Array, outcomes: Array) -> tuple[Array, Array]:
    """The contexts that were visited often enough, in order, and the median outcome of each."""
    order = np.lexsort((outcomes, contexts))
    known, first, visits = np.unique(contexts[order], return_index=True, return_counts=True)
    often = visits >= FEWEST_VISITS
    return known[often], outcomes[order][first + visits // 2][often]
