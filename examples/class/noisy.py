"""Right, but with its debugging left in."""

import envs


class Flight4DEnv(envs.Flight4DEnv):
    def step(self, action):
        print("step", self.step_idx, "action", action)
        return super().step(action)
