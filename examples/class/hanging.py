"""Waits for a moment that never comes."""

import envs


class Flight4DEnv(envs.Flight4DEnv):
    def step(self, action):
        while self.step_idx == 0:
            pass
        return super().step(action)
