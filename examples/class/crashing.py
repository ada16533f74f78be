"""Uses an attribute that it never set."""

import envs


class Flight4DEnv(envs.Flight4DEnv):
    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        return super().reset(seed=seed, options=options)
