"""Record the episodes of every lane of a vector environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np

from flightspec.conformance.core.batches.probes.batch import as_plain_data, declared_mode
from flightspec.conformance.core.batches.probes.lanes import (
    SAME_STEP,
    LaneResult,
    layout_of,
    read_lanes,
)
from flightspec.conformance.episodes.engines import opening_frame, step_frame
from flightspec.conformance.episodes.recorder import Recorder
from flightspec.conformance.episodes.starts import checked_seed, describe_generator
from flightspec.conformance.episodes.task import FilePath, Json
from flightspec.conformance.records.wrapper import EpisodeLog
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
        self._same_step = declared_mode(env) == SAME_STEP
        self._layout = layout_of(env.single_observation_space)
        self._recorders: list[Recorder | None] = [None] * env.num_envs
        self._ended = [False] * env.num_envs
        name = f"A lane of {type(env.unwrapped).__name__}"
        self._log = EpisodeLog(path, policy, spec, config, self._lanes()[0], name)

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
        for index in range(self.num_envs if hasattr(self, "_log") else 0):
            self._write(index)
        super().close(**kwargs)

    def _begin(self, index: int, lane: Any, result: LaneResult, start: Json | None) -> None:
        self._write(index)
        self._ended[index], task = False, self._log.task_of(lane)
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
        recorder, self._recorders[index] = self._recorders[index], None
        self._log.add(recorder)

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
