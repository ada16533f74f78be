"""Print a digest of the engine's behaviour after each change to the spec named on stdin.

It runs in a copy of the package, rewrites that copy's spec, and imports the engine afresh.
"""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np

EDGE_CASES = [  # aircraft that keep their distance, skim an axis, and have exactly a pulse in hand
    [(0, 0, 290, 200, 0), (-20, 500, 290, 200.5, 0)],
    [(0, 9999, 290, 200, 1), (5999.9, 0, 350, 200, 0)],
    [(0, 0, 290, 300, 0), (4030, 500, 350, 300, 0)],
]


def behaviour():
    from flightspec.reference.flight4d import Flight4DEnv

    digest, rng = hashlib.sha256(), np.random.default_rng(0)
    env, pair = Flight4DEnv(), Flight4DEnv(n_flights=2, n_range=(1, 2))
    for scenario in EDGE_CASES:
        digest.update(pair.reset(options={"scenario": scenario})[0].tobytes())
        digest.update(pair.t_target.tobytes())
    for seed in (0, 1, 2, 48):
        digest.update(env.reset(seed=seed)[0].tobytes())
        digest.update(env.t_target.tobytes() + repr(env.sim.flights).encode())
        ended = False
        while not ended:
            action = rng.choice(np.flatnonzero(env.action_masks())) if seed else 0
            obs, reward, terminated, truncated, info = env.step(action)
            digest.update(
                obs.tobytes() + repr((reward, info["exit_miss"], info["congestion_total"])).encode()
            )
            ended = terminated or truncated
    return digest.hexdigest()


def afresh():
    for name in [name for name in sys.modules if name.startswith("flightspec.")]:
        del sys.modules[name]
    try:
        return behaviour()
    except ValueError as refusal:  # the change put a given scenario outside the limits
        return str(refusal)


if __name__ == "__main__":
    digests = {"unchanged": afresh()}
    for name, (file, text) in json.load(sys.stdin).items():
        path = Path("flightspec", file)
        original = path.read_text(encoding="utf-8")
        path.write_text(text, encoding="utf-8")
        digests[name] = afresh()
        path.write_text(original, encoding="utf-8")
    print(json.dumps(digests))
