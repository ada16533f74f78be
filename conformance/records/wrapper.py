"""Record episodes from a user's own training or evaluation loop."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from flightspec.conformance.core.candidates.values import plain
from flightspec.conformance.episodes.engines import opening_frame, step_frame
from flightspec.conformance.episodes.recorder import Recorder
from flightspec.conformance.episodes.starts import checked_seed, describe_generator
from flightspec.conformance.episodes.task import Env, FilePath, Json
from flightspec.conformance.plugins.choice import choose_plugin
from flightspec.conformance.records.writing import append_record, prepare_to_append
from flightspec.reference.actions import read_action
from flightspec.spec import InputError


class RecordEpisodes(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Append each episode to a file as it ends. Wrap before anything that changes rewards or ends.

    `policy` is a label for the records. `spec` and `config` are needed only for an implementation
    that does not keep its constructor's arguments as attributes.
    """

    def __init__(
        self,
        env: Env,
        path: FilePath,
        *,
        policy: str | None = None,
        spec: str | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        if config is not None:  # `env.spec` keeps the arguments, and must go into JSON
            config = {
                k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in config.items()
            }
        self._given: Json | None = None if config is None else plain(config)
        RecordConstructorArgs.__init__(
            self, path=os.fspath(path), policy=policy and str(policy), spec=spec, config=self._given
        )
        gymnasium.Wrapper.__init__(self, env)
        self._path, self._label = Path(path).absolute(), policy and str(policy)
        self._kind = choose_plugin(spec, settings=config or (), env=env.unwrapped).require_task()
        self._recorder: Recorder | None = None
        self._settings = self._read_settings()
        self._task = self._kind(self._settings)
        if missing := [n for n in self._task.config if n not in self._settings and config is None]:
            raise InputError(
                f"{type(env.unwrapped).__name__} does not show {', '.join(missing)}. Pass spec= "
                "and config= to RecordEpisodes; config={} stands for the defaults."
            )
        prepare_to_append(self._path)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self._write()
        inner = self.env.unwrapped
        generator = describe_generator(getattr(inner, "np_random", None)) if seed is None else None
        returned = self.env.reset(seed=seed, options=options)
        if (settings := self._read_settings()) != self._settings:
            self._settings, self._task = settings, self._kind(settings)
        opening = opening_frame(self._task, inner, returned)
        start: Json = {"generator": generator} if seed is None else {"seed": checked_seed(seed)}
        if "scenario" in (options or ()) or (seed is None and generator is None):
            start = {"scenario": self._task.scenario(opening)}
        self._recorder = Recorder(self._task, start, opening)
        return returned

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if (recorder := self._recorder) is None:  # outside an episode, the environment decides
            return self.env.step(action)
        number = read_action(action, self._task.n_actions)
        returned = self.env.step(action)
        recorder.add(number, step_frame(self._task, self.env.unwrapped, returned))
        if recorder.frame.ended:
            self._write()
        return returned

    def close(self) -> None:
        self._write()
        super().close()

    def _write(self) -> None:
        """An episode that was left unfinished is written too, unless it never took a step."""
        recorder, self._recorder = self._recorder, None
        if recorder and recorder.steps:
            append_record(recorder.record(self._label), self._path)

    def _read_settings(self) -> Json:
        shown: Json = plain(self._kind.settings_of(self.env.unwrapped))
        return {**(self._given or {}), **shown}
