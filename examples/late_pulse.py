"""The reference with one classic mistake: a speed pulse's counter starts one short."""

from flightspec import reference


class Flight4DEnv(reference.Flight4DEnv):
    def _command(self, action):
        issued = super()._command(action)
        self.pulse_left[self.pulse_left == 2 * self.hold_steps + 1] -= 1
        return issued
