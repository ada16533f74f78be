"""Take what a vector environment returned apart, into what each lane saw."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

if "__file__" in globals():
    from flightspec.conformance.core.candidates.worker.environments import find_mask

NEXT_STEP, SAME_STEP, DISABLED = AUTORESET_MODES = ("NextStep", "SameStep", "Disabled")
FINAL_KEYS = ("final_obs", "final_info", "terminal_observation", "TimeLimit.truncated")
Layout = dict[str, Any]
"""A space as JSON: its `parts`, by key or in order, or its `shape` and `dtype`, or neither."""


class BatchError(ValueError):
    """What a vector environment returned cannot be taken apart into lanes."""


class LaneResult(NamedTuple):
    """One lane's share of a reset or step."""

    observation: Any
    info: dict[str, Any] | None
    """None if a `VecEnv` does not show the info of an episode that it began by itself."""
    mask: Any = None
    reward: Any = None
    terminated: bool = False
    truncated: bool = False
    final_observation: Any = None
    final_info: dict[str, Any] | None = None

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


def layout_of(space: Any) -> Layout | None:
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if "Dict" in kinds:
        return {"parts": {key: layout_of(part) for key, part in space.spaces.items()}}
    if "Tuple" in kinds:
        return {"parts": [layout_of(part) for part in space.spaces]}
    if getattr(space, "shape", None) is not None and "Text" not in kinds:
        return {"shape": [int(size) for size in space.shape], "dtype": str(space.dtype)}
    return None if space is None else {}


def has_lanes(values: Any, count: int) -> bool:
    if isinstance(values, np.ndarray):
        return bool(values.shape[:1] == (count,))
    return isinstance(values, list | tuple) and len(values) == count


def split_rows(values: Any, count: int, name: str) -> list[Any]:
    if not has_lanes(values, count):
        found = f"is of type {type(values).__name__}"
        if isinstance(values, np.ndarray):
            found = f"has shape {values.shape}"
        elif isinstance(values, list | tuple):
            found = f"has length {len(values)}"
        raise BatchError(f"{name} {found}, expected one entry a lane, with num_envs={count}")
    return [values[lane] for lane in range(count)]


def split_by_layout(values: Any, layout: Layout | None, count: int, name: str) -> list[Any]:
    """A batch of values of one space, as each lane's value."""
    parts = (layout or {}).get("parts")
    if layout is None and values is None:
        return [None] * count
    if parts is None:
        return split_rows(values, count, name)
    keys = list(parts) if isinstance(parts, dict) else range(len(parts))
    columns = []
    for key in keys:
        try:
            part = values[key]
        except (LookupError, TypeError):
            raise BatchError(f"{name} has no part {key!r}, which its space has") from None
        columns.append(split_by_layout(part, parts[key], count, f"{name}[{key!r}]"))
    rows = [tuple(column[lane] for column in columns) for lane in range(count)]
    return [dict(zip(keys, row, strict=True)) for row in rows] if isinstance(parts, dict) else rows


def is_info_mask(key: Any, info: Mapping[str, Any]) -> bool:
    return isinstance(key, str) and key.startswith("_") and key[1:] in info


def split_info(info: Any, count: int) -> list[dict[str, Any]]:
    """A key without a mask is every lane's, and so is a value that is not batched."""
    if not isinstance(info, Mapping):
        rows = split_rows(info, count, "info")
        if not all(isinstance(row, Mapping) for row in rows):
            raise BatchError("info is a sequence of something other than dicts")
        return [dict(row) for row in rows]
    lanes: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, values in info.items():
        if is_info_mask(key, info):
            continue
        if not has_lanes(values, count):
            values = split_info(values, count) if isinstance(values, Mapping) else [values] * count
        mask = info.get(f"_{key}")
        present = [] if mask is None else np.asarray(mask).ravel().tolist()
        for index, lane in enumerate(lanes):  # indexing an array is quicker than iterating it
            if len(present) != count or present[index]:
                lane[key] = values[index]
    return lanes


def _split_numbers(values: Any, count: int, name: str) -> list[Any]:
    """A column in place of a row is read past."""
    rows = split_rows(values, count, name)
    return [row.reshape(())[()] if getattr(row, "shape", ()) == (1,) else row for row in rows]


def _split_flags(values: Any, count: int, name: str) -> list[bool]:
    rows = _split_numbers(values, count, name)
    if any(np.ndim(row) for row in rows):
        raise BatchError(f"{name} has shape {np.shape(values)}, expected ({count},)")
    return [bool(row) for row in rows]


def read_lanes(returned: Mapping[str, Any], layout: Layout | None, count: int) -> list[LaneResult]:
    """Each lane's share of what a `BatchDriver` gave. `layout` is a lane's observation space's."""
    seen = split_by_layout(returned["observation"], layout, count, "the observation")
    infos = split_info(returned["info"], count)
    masks = list(map(find_mask, seen, infos))
    if returned.get("mask") is not None:
        masks = split_rows(returned["mask"], count, "action_masks()")
    if "reward" not in returned:
        return [LaneResult(*lane) for lane in zip(seen, infos, masks, strict=True)]

    rewards = _split_numbers(returned["reward"], count, "the reward")
    finals = [{key: info.pop(key, None) for key in FINAL_KEYS} for info in infos]
    lanes = [LaneResult(*lane) for lane in zip(seen, infos, masks, rewards, strict=True)]
    if "done" in returned:
        dones = _split_flags(returned["done"], count, "dones")
        return list(map(_vec_env_lane, lanes, dones, finals, returned["reset_infos"]))
    ends = [_split_flags(returned[name], count, name) for name in ("terminated", "truncated")]
    return [
        lane._replace(
            terminated=terminated,
            truncated=truncated,
            final_observation=final["final_obs"],
            final_info=_as_info(final),
        )
        for lane, terminated, truncated, final in zip(lanes, *ends, finals, strict=True)
    ]


def _as_info(final: Mapping[str, Any]) -> dict[str, Any] | None:
    return dict(final["final_info"]) if isinstance(final["final_info"], Mapping) else None


def _vec_env_lane(lane: LaneResult, done: bool, final: Mapping[str, Any], reset: Any) -> LaneResult:
    """In a `VecEnv`, the info is still that of the episode that ended."""
    if not done:
        return lane
    truncated = bool(final["TimeLimit.truncated"])
    return lane._replace(
        info=reset,
        terminated=not truncated,
        truncated=truncated,
        final_observation=final["terminal_observation"],
        final_info=lane.info,
    )


def stack_by_layout(values: Sequence[Any], layout: Layout | None) -> Any:
    """One value a lane, as a batch."""
    parts = (layout or {}).get("parts")
    if isinstance(parts, dict):
        return {key: stack_by_layout([v[key] for v in values], parts[key]) for key in parts}
    if parts is not None:
        return tuple(stack_by_layout([v[i] for v in values], p) for i, p in enumerate(parts))
    return tuple(values) if layout == {} else np.array(values, (layout or {}).get("dtype"))
