import copy
import json
from functools import cache

import numpy as np

from flightspec.conformance.envs.routing import lab_export
from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.plugins.choice import make_task
from flightspec.conformance.records import record, verify

VIA_DENVER = {"deadline": 475}


@cache
def _played(spec, seed):
    if spec == "routing":
        return next(record("lookahead", [seed], config=VIA_DENVER))
    return next(record("random", [seed], spec=spec, config={"max_steps": 6}))


def sample(spec="routing", seed=42):
    """A true record. At seed 42 it has two legs in routing, and six steps in Flight4D."""
    return copy.deepcopy(_played(spec, seed))


@cache
def _exported(seed):
    engine = ReferenceEngine(make_task("routing", VIA_DENVER))
    return next(lab_export.write(engine, [sample(seed=seed)]))


def lab_sample(seed=42):
    return json.loads(_exported(seed))


def save(folder, *records, name="records.jsonl"):
    path = folder / name
    path.write_text("".join(json.dumps(one) + "\n" for one in records))
    return path


def judge(folder, one, **options):
    [verdict] = verify(save(folder, one), **options).verdicts
    return verdict


def statuses(path, **options):
    return [verdict.status for verdict in verify(path, **options).verdicts]


def places(value, path=()):
    """The path and value of every part, containers too."""
    parts = value.items() if isinstance(value, dict) else ()
    for key, part in enumerate(value) if isinstance(value, list) else parts:
        yield (*path, key), part
        yield from places(part, (*path, key))


REMOVED = object()


def changed(original, path, value):
    result = parent = copy.deepcopy(original)
    for key in path[:-1]:
        parent = parent[key]
    if value is REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return result


def fly(env, **reset):
    env.reset(**reset)
    total, ended = 0.0, False
    while not ended:
        _, reward, terminated, truncated, _ = env.step(np.array([1]))
        total, ended = total + reward, terminated or truncated
    return total
