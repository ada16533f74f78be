"""The JavaScript port, which follows the spec's text, against the vectors and the reference."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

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
