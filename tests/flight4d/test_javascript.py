"""The JavaScript port, which follows the spec's text, against the vectors and the reference."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ks_2samp

from flightspec.reference import Flight4DEnv
from tools.vectors.files import read

PORT = Path(__file__).parents[2] / "examples" / "flight4d-js"
pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def node(*arguments):
    return subprocess.run(["node", *arguments], cwd=PORT, capture_output=True, text=True)


def evaluate(program):
    """What a function body returns, with `Flight4D` in scope."""
    prelude = 'const { Flight4D } = require("./engine.js");'
    done = node("-e", f"{prelude} console.log(JSON.stringify((() => {{ {program} }})()))")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_it_plays_every_vector():
    done = node("vectors.js")
    assert done.returncode == 0, done.stderr
    counts = [f"{s}.json: {len(v['episodes'])} episodes agree" for s, v in read("flight4d").items()]
    assert done.stdout.splitlines() == counts


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("reward", lambda reward: reward + 1e-5),
        ("observation", lambda values: values[:-1]),
        ("mask", lambda mask: [0, *mask[1:]]),
        ("truncated", lambda flag: not flag),
        ("info", lambda info: info | {"collided": 0}),
    ],
)
def test_the_runner_names_a_difference(tmp_path, key, change):
    vectors = read("flight4d")["endings"]
    step = vectors["episodes"][0]["steps"][0]
    step[key] = change(step[key])
    (tmp_path / "changed.json").write_text(json.dumps(vectors))
    done = node("vectors.js", tmp_path)
    assert done.returncode == 1
    assert f"one-step, step 1: {key}" in done.stderr


def test_a_seed_decides_the_scenario_and_those_after_it():
    first, again, other = evaluate("""
        const env = new Flight4D();
        const twice = (seed) => [{ seed }, {}].map((given) => env.reset(given).observation);
        return [0, 0, 1].map(twice);
    """)
    assert first == again
    assert len({str(observation) for observation in first + other}) == 4


def test_its_scenarios_are_distributed_as_the_references():
    def measures(n, flights):
        x, y, level, speed, heading = np.transpose(flights)
        reach, track = np.maximum(abs(x), abs(y)), np.radians(heading)
        off_centre = abs(x * np.sin(track) - y * np.cos(track))
        each = np.stack([x, y, level, speed, heading, reach, off_centre])
        return [n, *each[:, 0], *each[:, -1], reach.max(), np.sum(level == level[0])]

    count = 1500
    ported = evaluate(f"""
        const env = new Flight4D();
        return Array.from({{ length: {count} }}, (_, seed) => [
          env.reset({{ seed }}).info.n,
          env.aircraft().map((a) => [a.x, a.y, a.altitude, a.velocity, a.heading]),
        ]);
    """)
    env = Flight4DEnv()
    drawn = [
        (env.reset(seed=seed)[1]["n"], [flight.get_5_tuple() for flight in env.sim.flights])
        for seed in range(count)
    ]
    ours, theirs = (np.array([measures(*each) for each in side]) for side in (ported, drawn))
    assert ks_2samp(ours, theirs, method="asymp").pvalue.min() > 1e-3
    lost = [np.mean(side[:, -2] >= env.AIRSPACE) for side in (ours, theirs)]
    assert lost[0] == pytest.approx(lost[1], abs=0.015)
