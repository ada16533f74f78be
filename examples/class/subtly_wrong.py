"""Its speed pulses are one step short, which leaves the aircraft a little off schedule."""

import envs


class Flight4DEnv(envs.Flight4DEnv):
    def issue(self, i, clearance):
        super().issue(i, clearance)
        if self.pulse_left[i]:
            self.pulse_left[i] = 2 * self.hold_steps
