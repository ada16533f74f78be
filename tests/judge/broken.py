"""Candidates that misbehave as processes."""

import ctypes
import os
import subprocess
import sys
import time

from flightspec.reference import Flight4DEnv


class Raises(Flight4DEnv):
    def __init__(self, **arguments):
        raise RuntimeError("no \x1b[31mradar [bold]")


class Hangs(Flight4DEnv):
    def step(self, action):
        time.sleep(600)


class CompilesFirst(Flight4DEnv):
    def __init__(self, **arguments):
        time.sleep(4)
        super().__init__(**arguments)


class Exits(Flight4DEnv):
    def reset(self, **arguments):
        sys.exit(0)


class Dies(Flight4DEnv):
    def step(self, action):
        os._exit(7)


class Crashes(Flight4DEnv):
    def step(self, action):
        ctypes.string_at(0)


class Floods(Flight4DEnv):
    def step(self, action):
        while True:
            print("x" * 10**6)


class ReadsStdin(Flight4DEnv):
    def __init__(self, **arguments):
        input("How many aircraft? ")


class LeavesAChild(Flight4DEnv):
    def __init__(self, pids, **arguments):
        super().__init__(**arguments)
        sleeper = [sys.executable, "-Sc", "import time; time.sleep(60)"]
        with open(pids, "a") as file:  # noqa: PTH123
            print(subprocess.Popen(sleeper, start_new_session=True).pid, file=file)


class Garbage(Flight4DEnv):
    """Well-formed tuples with nothing sensible in them."""

    def step(self, action):
        _, _, terminated, truncated, info = super().step(action)
        self.sim.flights[0].x = float("nan")
        return (
            "obs",
            10**400 if self.step_idx == 20 else float("nan"),
            terminated,
            truncated,
            dict.fromkeys(info, ("?", object())),
        )
