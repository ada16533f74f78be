"""The files of vectors: generate, lay out and read them."""

import json
import math
import re
from pathlib import Path
from typing import Any

from flightspec.spec import load, schema
from tools.vectors import flight4d, routing
from tools.vectors.replay import Json

GENERATORS = {"flight4d": flight4d, "routing": routing}
FORMAT = schema("vectors")["properties"]["format"]["const"]


def folder_of(name: str) -> Path:
    return load(name).folder / "vectors"


def read(name: str) -> dict[str, Json]:
    """One spec's stored vectors, by the stem of their file."""
    paths = sorted(folder_of(name).glob("*.json"))
    return {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in paths}


def generate(name: str) -> dict[str, Json]:
    """What `read` should give, played afresh on the reference."""
    spec, generator = load(name), GENERATORS[name]
    tolerances = {
        key: {side: getattr(spec.tolerances[tolerance], side) for side in ("absolute", "relative")}
        for key, tolerance in generator.TOLERANCES.items()
    }
    stamp = {"name": name, "version": spec.version}
    head = {"format": FORMAT, "spec": stamp, "tolerances": tolerances}
    return {
        stem: head | body | {"episodes": [_shortened(e, tolerances) for e in body["episodes"]]}
        for stem, body in generator.files().items()
    }


def _shortened(episode: Json, tolerances: Json) -> Json:
    """Round what an episode expects to a hundredth of its tolerance, to keep the files small."""

    def frame(results: Json) -> Json:
        return results | {
            key: _rounded(results[key], tolerances[key]["absolute"] / 100)
            for key in results.keys() & tolerances.keys()
        }

    return episode | {"start": frame(episode["start"]), "steps": [*map(frame, episode["steps"])]}


def _rounded(value: Any, unit: float) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(part, unit) for key, part in value.items()}
    if isinstance(value, list):
        return [_rounded(part, unit) for part in value]
    if not isinstance(value, float):
        return value
    short = round(value, round(-math.log10(unit)))
    return int(short) if short.is_integer() else short


def as_text(vectors: Json) -> str:
    """JSON with a line for each step, so that a change shows in a diff."""
    text = json.dumps(vectors, separators=(",", ":"))
    for opening in ('"episodes":', '"start":', '{"action":'):
        text = text.replace(opening, f"\n{opening}")
    return re.sub(r'(?=\{"name":"[^"]*","description":)', "\n", text) + "\n"
