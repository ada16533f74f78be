"""Climb and descend are swapped, so this is not the environment that is scored."""

from envs.flight_4d import FL_DEC, FL_INC, Flight4DEnv


class MyEnv(Flight4DEnv):
    def issue(self, i, clearance):
        super().issue(i, {FL_DEC: FL_INC, FL_INC: FL_DEC}.get(clearance, clearance))
