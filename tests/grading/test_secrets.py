"""With secret seeds, nothing that a student's code says reaches the student."""

from dataclasses import asdict

import pytest

from flightspec.conformance.core.candidates import WorkerError
from flightspec.conformance.grading import Agents
from flightspec.conformance.grading.agents import assignment
from flightspec.conformance.grading.redactor import Redactor
from tests.grading.handing_in import (
    MANIFEST,
    grade_one,
    grade_team,
    policy,
    seeds_file,
    team,
    trace,
    write_folder,
)

SEED = 987654321
SPY = """
import builtins
from flightspec.reference import Flight4DEnv
class Env(Flight4DEnv):
    def reset(self, *, seed=None, options=None):
        builtins.SEED = seed
        return super().reset(seed=seed)
"""


@pytest.mark.parametrize(
    ("predict", "told"),
    [
        (
            "raise KeyError(f'tell {SEED}')",
            "episode 1, the code raised KeyError (policy.py, line 4)",
        ),
        (
            "raise type(f'tell{SEED}', (Exception,), {})()",
            "raised an exception (policy.py, line 4)",
        ),
        ("exec(compile('1/0', f'tell{SEED}.py', 'exec'))", "ZeroDivisionError (policy.py, line 4)"),
        ("sys.exit(f'tell {SEED}')", "called exit (policy.py, line 4)"),
        ("return SEED, None", "not one whole number from 0 to 35."),
        ("os.write(2, b'tell %d' % SEED); os._exit(1)", "the code exited"),
    ],
)
def test_code_that_knows_the_seed_cannot_tell_it(tmp_path, monkeypatch, predict, told):
    monkeypatch.setattr(assignment, "pass_gate", lambda *arguments: None)
    files = team(policy(predict), MANIFEST + "env_entry_point: spy:Env", spy=SPY)
    result = grade_team(tmp_path, files, Agents(seeds_file(tmp_path, [SEED])))
    seen = str(asdict(result.for_student()))
    assert told in result.message
    assert str(SEED) not in seen
    assert "tell" not in seen
    assert str(SEED) in result.remarks[0].withheld


def test_only_names_and_lines_that_were_handed_in_are_told(tmp_path):
    write_folder(tmp_path, {"a.py": "class Stuck(Exception):\n    pass\n"})
    redactor = Redactor(tmp_path, [], secret=True)
    write_folder(tmp_path, {f"{SEED}.py": "pass\n"})
    places = [("a.py", 2), ("a.py", SEED), (f"{SEED}.py", 1)]
    frames = [[str(tmp_path / name), line] for name, line in places]
    error = WorkerError.from_reply({"type": "Stuck", "message": str(SEED), "frames": frames})
    remark = redactor.redact_error("It", error)
    assert (remark.text, remark.details) == ("It raised Stuck (a.py, line 2)", "")


def test_a_trace_is_not_gradable(tmp_path):
    write_folder(tmp_path, {"a.csv": trace(), "salt": "pepper"})
    result = grade_one(tmp_path / "a.csv", Agents(salt_file=tmp_path / "salt"))
    assert (result.status, result.figures) == ("not-gradable", None)
