"""Record the episodes of every lane of a vector environment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.episodes.engines import opening_frame, step_frame
from flightspec.conformance.episodes.recorder import Recorder
from flightspec.conformance.episodes.starts import checked_seed, describe_generator
from flightspec.conformance.episodes.task import FilePath, Json, Task
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.records.writing import append_record, prepare_to_append
from flightspec.conformance.rules.vector.probes.batch import as_plain_data, declared_mode
from flightspec.conformance.rules.vector.probes.lanes import (
    SAME_STEP,
    LaneResult,
    layout_of,
    read_lanes,
)
from flightspec.reference.actions import read_action
from flightspec.spec import InputError


class RecordVectorEpisodes(gymnasium.vector.VectorWrapper):
    """`RecordEpisodes` for a `VectorEnv`: append each lane's episode to a file as it ends.

    It follows any autoreset mode. `policy` is a label for the records. `spec` and `config` are
    needed only if `get_attr` does not give the lanes' constructor arguments.
    """

    def __init__(
        self,
        env: "gymnasium.vector.VectorEnv[Any, Any, Any]",
        path: FilePath,
        *,
        policy: str | None = None,
        spec: str | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(env, gymnasium.vector.VectorEnv):
            raise InputError(
                f"RecordVectorEpisodes takes a gymnasium.vector.VectorEnv, not {env!r:.60}. "
                "Wrap a single environment, or each one inside a VecEnv, in RecordEpisodes."
            )
        super().__init__(env)
        self._path, self._label = Path(path).absolute(), policy and str(policy)
        self._given: Json = plain(dict(config or {}))
        self._same_step = declared_mode(env) == SAME_STEP
        self._layout = layout_of(env.single_observation_space)
        self._recorders: list[Recorder | None] = [None] * env.num_envs
        self._ended = [False] * env.num_envs
        first = self._lanes()[0]
        self._kind = choose_plugin(spec, settings=config or (), env=first).require_task()
        self._settings = self._read_settings(first)
        self._task = self._kind(self._settings)
        if missing := [n for n in self._task.config if n not in self._settings and config is None]:
            raise InputError(
                f"The lanes of {type(env.unwrapped).__name__} do not show {', '.join(missing)}. "
                "Pass spec= and config= to RecordVectorEpisodes; config={} stands for the defaults."
            )
        prepare_to_append(self._path)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        count, given = self.num_envs, "scenario" in (options or ())
        chosen = np.flatnonzero((options or {}).get("reset_mask", [True] * count)).tolist()
        before = self._generators(chosen)
        returned = self.env.reset(seed=seed, options=options)
        results, lanes = self._split(returned, "observation", "info"), self._lanes()
        seeds = [seed + i for i in range(count)] if isinstance(seed, int | np.integer) else seed
        for index in chosen:
            own = None if seeds is None else seeds[index]
            start = before[index] if own is None else {"seed": checked_seed(own)}
            self._begin(index, lanes[index], results[index], None if given else start)
        return returned

    def step(self, actions: Any) -> Any:
        before = self._generators(np.flatnonzero(self._ended).tolist())
        taken, returned = as_plain_data(actions), self.env.step(actions)
        results = self._split(returned, "observation", "reward", "terminated", "truncated", "info")
        lanes = self._lanes()
        for index, result in enumerate(results):
            if index in before:
                self._begin(index, lanes[index], result, before[index])
                continue
            self._add(index, taken[index], result)
            self._ended[index] = result.ended
            if result.ended and self._same_step:  # its generator was not seen between the two
                self._begin(index, lanes[index], result, None)
        return returned

    def close(self, **kwargs: Any) -> None:
        for index in range(len(getattr(self, "_recorders", ()))):
            self._write(index)
        super().close(**kwargs)

    def _begin(self, index: int, lane: Any, result: LaneResult, start: Json | None) -> None:
        self._write(index)
        self._ended[index], task = False, self._task_of(lane)
        opening = opening_frame(task, lane, (result.observation, result.info))
        if (scenario := task.scenario(opening)) is None:
            raise InputError("A record holds its scenario, and `get_attr` does not show a lane's.")
        self._recorders[index] = Recorder(task, start or {"scenario": scenario}, opening)

    def _add(self, index: int, action: Any, result: LaneResult) -> None:
        if (recorder := self._recorders[index]) is None:
            return
        seen, info = result.observation, result.info
        if result.ended and self._same_step:
            seen, info = result.final_observation, result.final_info or {}
        returned = seen, result.reward, result.terminated, result.truncated, info
        stateless: Any = None  # a lane that has restarted no longer has this step's state
        frame = step_frame(recorder.task, stateless, returned)
        recorder.add(read_action(action, recorder.task.n_actions), frame)
        if result.ended:
            self._write(index)

    def _write(self, index: int) -> None:
        """An episode that was left unfinished is written too, unless it never took a step."""
        recorder, self._recorders[index] = self._recorders[index], None
        if recorder and recorder.steps:
            append_record(recorder.record(self._label), self._path)

    def _split(self, returned: tuple[Any, ...], *names: str) -> list[LaneResult]:
        named = as_plain_data(dict(zip(names, returned, strict=True)))
        return read_lanes(named, self._layout, self.num_envs)

    def _lanes(self) -> list[Any]:
        columns: dict[str, Any] = {}
        return [_LaneAttributes(self.env.unwrapped, i, columns) for i in range(self.num_envs)]

    def _generators(self, indices: list[int]) -> dict[int, Json | None]:
        lanes = self._lanes() if indices else []
        states = {i: describe_generator(getattr(lanes[i], "np_random", None)) for i in indices}
        return {index: state and {"generator": state} for index, state in states.items()}

    def _task_of(self, lane: Any) -> Task:
        if (settings := self._read_settings(lane)) != self._settings:
            self._settings, self._task = settings, self._kind(settings)
        return self._task

    def _read_settings(self, lane: Any) -> Json:
        return {**self._given, **plain(self._kind.settings_of(lane))}


class _LaneAttributes:
    """One lane's attributes. The lanes share `columns`, so that each is fetched once."""

    def __init__(self, batch: Any, index: int, columns: dict[str, Any]) -> None:
        self._batch, self._index, self._columns = batch, index, columns

    def __getattr__(self, name: str) -> Any:
        if name not in self._columns:
            self._columns[name] = self._fetch(name)
        if self._columns[name] is None:
            raise AttributeError(name)
        return self._columns[name][self._index]

    def _fetch(self, name: str) -> Any:
        batch = self._batch
        if hasattr(batch, "processes") and not all(batch.call("has_wrapper_attr", name)):
            return None  # an error in a subprocess would end it
        try:
            return batch.get_attr(name)
        except (AttributeError, NotImplementedError):
            return None
